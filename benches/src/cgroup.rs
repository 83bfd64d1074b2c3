//! A cgroup for one container, under v1 or v2.

use crate::Result;
use crate::container::{state_of, wait_until};
use nix::unistd::Pid;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Make it before the container, so that it is dropped after.
pub struct Cgroup {
    folder: PathBuf,
    is_v1: bool,
}

impl Cgroup {
    pub fn new(controller: &str) -> Result<Self> {
        static MADE: AtomicUsize = AtomicUsize::new(0);
        let own = fs::read_to_string("/proc/self/cgroup")?;
        let own_in_v1 = own.lines().find_map(|line| {
            let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
            controllers.split(',').any(|name| name == controller).then_some(path)
        });
        // Under v2, only the root can have both processes and children with a controller.
        let parent = own_in_v1.map_or(String::new(), |path| format!("{controller}{path}"));
        let name = format!("jobinit-bench.{}.{}", std::process::id(), MADE.fetch_add(1, Relaxed));
        let folder = Path::new("/sys/fs/cgroup").join(parent).join(name);
        let failure =
            |error| format!("cannot make {}, which takes root: {error}", folder.display());
        fs::create_dir(&folder).map_err(failure)?;
        Ok(Self { folder, is_v1: own_in_v1.is_some() })
    }

    pub fn add(&self, pid: Pid) -> Result<()> {
        self.write("cgroup.procs", &pid.to_string())
    }

    pub fn members(&self) -> Result<Vec<Pid>> {
        self.read("cgroup.procs")?.lines().map(|pid| Ok(Pid::from_raw(pid.parse()?))).collect()
    }

    /// Reads the harness's `/proc`. To read the container's would spare its init the kernel memory
    /// of the first look at each process.
    pub fn wait_until_idle(&self) -> Result<()> {
        let sleeps = |pid: &Pid| {
            fs::read_to_string(format!("/proc/{pid}/stat")).ok().and_then(state_of) == Some('S')
        };
        wait_until("every process to sleep", || Ok(self.members()?.iter().all(sleeps)))
    }

    /// Over the kernel's usual period of 100 ms, as Kubernetes does.
    pub fn limit_cpu(&self, millicores: u64) -> Result<()> {
        let file = if self.is_v1 { "cpu.cfs_quota_us" } else { "cpu.max" };
        self.write(file, &(millicores * 100).to_string())
    }

    /// Sets the limit this many bytes above what cannot be reclaimed, with no swap.
    pub fn leave_headroom(&self, bytes: u64) -> Result<()> {
        let [swap, reclaim, usage, limit] = if self.is_v1 {
            [
                "memory.swappiness",
                "memory.force_empty",
                "memory.usage_in_bytes",
                "memory.limit_in_bytes",
            ]
        } else {
            ["memory.swap.max", "memory.reclaim", "memory.current", "memory.max"]
        };
        // The first is missing on a kernel with no swap, and the second fails once all is reclaimed.
        let _ = self.write(swap, "0");
        let _ = self.write(reclaim, "1G");
        self.write(limit, &(self.read(usage)?.trim().parse::<u64>()? + bytes).to_string())
    }

    pub fn oom_kills(&self) -> Result<u64> {
        let counts = self.read(if self.is_v1 { "memory.oom_control" } else { "memory.events" })?;
        let count = counts.lines().find_map(|line| line.strip_prefix("oom_kill "));
        Ok(count.ok_or("this kernel does not count OOM kills")?.parse()?)
    }

    fn read(&self, file: &str) -> Result<String> {
        Ok(fs::read_to_string(self.folder.join(file))
            .map_err(|error| format!("{file}: {error}"))?)
    }

    fn write(&self, file: &str, value: &str) -> Result<()> {
        Ok(fs::write(self.folder.join(file), value).map_err(|error| format!("{file}: {error}"))?)
    }
}

impl Drop for Cgroup {
    fn drop(&mut self) {
        // It can stay busy for a moment after its last process has been reaped.
        let _ = wait_until("the cgroup to empty", || Ok(fs::remove_dir(&self.folder).is_ok()));
    }
}
