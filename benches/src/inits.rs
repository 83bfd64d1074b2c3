//! The inits under test and their command lines.

use std::path::PathBuf;
use std::sync::LazyLock;

#[derive(Clone, Copy, PartialEq)]
pub enum Init {
    Jobinit,
    Tini,
    Catatonit,
    Dumb,
}

/// In the order of the tables' columns.
pub const INITS: [Init; 4] = [Init::Jobinit, Init::Tini, Init::Catatonit, Init::Dumb];

impl Init {
    pub fn name(self) -> &'static str {
        ["jobinit", "tini-static", "catatonit", "dumb-init"][self as usize]
    }

    pub fn with_defaults(self, command: &[&str]) -> Vec<String> {
        self.with_flags(&[], command)
    }

    /// Each init at its best for a stop: jobinit knows the grace, the others signal the group.
    pub fn for_stop(self, grace: &str, command: &[&str]) -> Vec<String> {
        match self {
            Self::Jobinit => self.with_flags(&["--grace", grace], command),
            Self::Tini | Self::Catatonit => self.with_flags(&["-g"], command),
            Self::Dumb => self.with_defaults(command),
        }
    }

    fn with_flags(self, flags: &[&str], command: &[&str]) -> Vec<String> {
        let path = program(self.name());
        let words = [&[path.as_str()], flags, &["--"], command].concat();
        words.into_iter().map(String::from).collect()
    }
}

/// This binary, which also holds the workloads.
pub static WORKLOAD: LazyLock<String> = LazyLock::new(|| program("jobinit-bench"));

/// The path of a program that `build-and-start` has put beside this one.
pub fn program(name: &str) -> String {
    let this: PathBuf = std::env::current_exe().expect("/proc is mounted");
    this.with_file_name(name).display().to_string()
}
