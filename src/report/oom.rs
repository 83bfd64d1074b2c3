//! Whether the OOM killer has struck in this container. None of it allocates.
//!
//! The kernel counts its victims for each cgroup. A runtime makes a new cgroup for every start of a
//! container, so the count begins at zero, and nothing has to be read at the start.

use std::ffi::CStr;
use std::fmt;
use std::time::Duration;

use nix::fcntl::{AT_FDCWD, OFlag, openat};
use nix::sys::stat::Mode;
use nix::unistd::read;

use crate::sys::process::Status;
use crate::text::{Text, number};

/// Too short for a job to fill its memory, lose a process and get over it. Only in so short a run
/// would the reading be a noticeable part of the time.
const BRIEF_RUN: Duration = Duration::from_millis(2);
/// cgroup v1 shows "no limit" as a number near 2^63.
const LARGEST_LIMIT: u64 = 1 << 60;

/// Where a version of cgroups keeps its memory controller.
struct Version {
    mount: &'static str,
    kills_file: &'static str,
    limit_file: &'static str,
}

const V1: Version = Version {
    mount: "/sys/fs/cgroup/memory",
    kills_file: "memory.oom_control",
    limit_file: "memory.limit_in_bytes",
};
const V2: Version =
    Version { mount: "/sys/fs/cgroup", kills_file: "memory.events", limit_file: "memory.max" };

/// Shows as one line of a report.
pub struct OomKills {
    count: u64,
    limit: Option<u64>,
    /// The cgroup is the root of its mount, as a runtime arranges it.
    is_mounted_alone: bool,
}

impl OomKills {
    /// `status` is the command's, once it has ended.
    pub fn find(is_container_init: bool, status: Option<Status>, ran: Duration) -> Option<Self> {
        let was_killed = status.is_some_and(|status| status.code() == Status::KILLED.code());
        if !was_killed && (!is_container_init || ran < BRIEF_RUN) {
            return None;
        }
        let kills = Self::of_own_cgroup().filter(|kills| kills.count > 0)?;
        // Any other cgroup may be a login session's, whose count is older than this run.
        let is_a_containers = kills.is_mounted_alone || kills.limit.is_some();
        (was_killed || is_a_containers).then_some(kills)
    }

    /// Most containers see only their own cgroup. A privileged one may see the node's whole tree,
    /// whose root has no count under v2, and the wrong one under v1.
    fn of_own_cgroup() -> Option<Self> {
        Self::of(&V2, "")
            .or_else(|| {
                let mut buffer = [0; 2048];
                let (version, path) = memory_cgroup(read_text(c"/proc/self/cgroup", &mut buffer)?)?;
                Self::of(version, path)
            })
            .or_else(|| Self::of(&V1, ""))
    }

    fn of(version: &Version, cgroup: &str) -> Option<Self> {
        let figure = |file: &str, label: &str| {
            let path = Text::<512>::of(format_args!("{}{cgroup}/{file}\0", version.mount));
            let mut buffer = [0; 256];
            let text = read_text(path.as_c_str(), &mut buffer)?;
            number::<u64>(text.split('\n').find_map(|line| line.strip_prefix(label))?.as_bytes())
        };
        let count = figure(version.kills_file, "oom_kill ")?;
        let limit = if count > 0 { figure(version.limit_file, "") } else { None };
        let limit = limit.filter(|&bytes| bytes < LARGEST_LIMIT);
        Some(Self { count, limit, is_mounted_alone: matches!(cgroup, "" | "/") })
    }
}

/// Reads lines of `ID:CONTROLLERS:PATH`. The last is v2's, which has the controller if no other does.
fn memory_cgroup(lines: &str) -> Option<(&'static Version, &str)> {
    lines.split_inclusive('\n').find_map(|line| {
        let (controllers, path) = line.strip_suffix('\n')?.split_once(':')?.1.split_once(':')?;
        let is_v1 = controllers.split(',').any(|controller| controller == "memory");
        if is_v1 { Some((&V1, path)) } else { controllers.is_empty().then_some((&V2, path)) }
    })
}

fn read_text<'a>(path: &CStr, buffer: &'a mut [u8]) -> Option<&'a str> {
    let file = openat(AT_FDCWD, path, OFlag::O_RDONLY | OFlag::O_CLOEXEC, Mode::empty()).ok()?;
    let length = read(file, buffer).ok()?;
    str::from_utf8(buffer.get(..length)?).ok()
}

impl fmt::Display for OomKills {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (count, plural) = (self.count, if self.count == 1 { "" } else { "es" });
        write!(out, "the OOM killer has killed {count} process{plural} in this container, ")?;
        match self.limit {
            Some(bytes) if bytes % (1 << 30) == 0 => {
                write!(out, "whose memory limit is {} GiB", bytes >> 30)
            }
            Some(bytes) => write!(out, "whose memory limit is {} MiB", (bytes + (1 << 19)) >> 20),
            None => out.write_str("which has no memory limit: its pod or its node ran out"),
        }
    }
}
