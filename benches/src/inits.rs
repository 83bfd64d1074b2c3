//! The inits under test and their command lines.

use crate::Result;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, OnceLock};
use std::time::Duration;

/// By the file name of its copy.
#[derive(Clone, Copy, PartialEq)]
pub struct Init(&'static str);

static ALL: OnceLock<Vec<Init>> = OnceLock::new();

/// In the order of the tables' columns.
pub fn inits() -> &'static [Init] {
    ALL.get().expect("the peers have been chosen")
}

/// Copies Debian's peers and the `further` ones beside jobinit, so the page cache treats all alike.
pub fn choose_peers(further: &[&str]) -> Result<()> {
    let search = std::env::var_os("PATH").unwrap_or_default();
    let find = |name| {
        let mut paths = std::env::split_paths(&search).map(|folder| folder.join(name));
        let missing = format!("{name} is missing: apt-get install tini catatonit dumb-init procps");
        paths.find(|path| path.exists()).ok_or(missing)
    };
    let found = Init::DEBIANS.iter().map(|init| find(init.0));
    let mut paths = found.collect::<std::result::Result<Vec<_>, _>>()?;
    paths.extend(further.iter().map(PathBuf::from));
    let mut all = vec![Init::JOBINIT];
    for path in paths {
        let name = path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
        if Path::new(&program(name)).exists() {
            return Err(format!("{}: a peer needs a file name of its own", path.display()).into());
        }
        let copied = std::fs::copy(&path, program(name));
        copied.map_err(|error| format!("{}: {error}", path.display()))?;
        all.push(Init(name.to_owned().leak()));
    }
    ALL.set(all).map_err(|_| "the peers were chosen twice".into())
}

impl Init {
    pub const JOBINIT: Self = Self("jobinit");
    pub const DUMB: Self = Self("dumb-init");
    pub const DEBIANS: [Self; 3] = [Self("tini-static"), Self("catatonit"), Self::DUMB];
    /// No package has it, so it is there only if `--peer` gives it.
    pub const DUMB_ON_MUSL: Self = Self("dumb-init-musl");
    /// The command itself is PID 1.
    pub const NONE: Self = Self("no init");

    pub fn name(self) -> &'static str {
        self.0
    }

    pub fn column(self) -> usize {
        inits().iter().position(|&init| init == self).expect("it has a column")
    }

    /// Another build of jobinit is there to be compared with, and sets no target.
    pub fn is_jobinit(self) -> bool {
        self.0.starts_with("jobinit")
    }

    pub fn with_defaults(self, command: &[&str]) -> Vec<String> {
        self.with_flags(&[], command)
    }

    /// jobinit with no settings, and each peer at its best: signalling the command's group.
    pub fn for_stop(self, command: &[&str]) -> Vec<String> {
        if self.0.contains("tini") || self.0.contains("catatonit") {
            self.with_flags(&["-g"], command)
        } else {
            self.with_defaults(command)
        }
    }

    /// No peer has a deadline of its own.
    pub fn with_grace(self, grace: Duration, command: &[&str]) -> Vec<String> {
        if self.is_jobinit() {
            self.with_flags(&["--grace", &format!("{grace:?}")], command)
        } else {
            self.for_stop(command)
        }
    }

    fn with_flags(self, flags: &[&str], command: &[&str]) -> Vec<String> {
        let path = program(self.0);
        let words = [&[path.as_str()], flags, &["--"], command].concat();
        let words = if self == Self::NONE { command } else { &words };
        words.iter().copied().map(String::from).collect()
    }
}

/// This binary, which also holds the workloads.
pub static WORKLOAD: LazyLock<String> = LazyLock::new(|| program("jobinit-bench"));

/// The path of a program beside this one.
pub fn program(name: &str) -> String {
    let this: PathBuf = std::env::current_exe().expect("/proc is mounted");
    this.with_file_name(name).display().to_string()
}
