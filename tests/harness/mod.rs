//! Runs the real binary in a new PID and mount namespace (and a user namespace, when not root).
//!
//! Scripts are bash. They find the init in `$INIT` and the workloads in `$W`, and report with
//! `note TEXT`. `JOBINIT_BINARY` points the tests at another build. `JOBINIT_PATIENCE`, in
//! seconds, makes a test that waits in vain fail sooner.
#![allow(dead_code)]

mod cases;
mod container;
mod outcome;
mod rest;

use std::ffi::{OsStr, OsString};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

#[allow(unused_imports)]
pub use cases::side_by_side;
pub use container::Container;
pub use outcome::Outcome;
use tempfile::TempDir;

/// How long any one event may take. Tests that must end promptly set deadlines far beyond it.
static PATIENCE: LazyLock<Duration> = LazyLock::new(|| {
    let seconds = env::var("JOBINIT_PATIENCE").map_or(30, |text| text.parse().unwrap());
    Duration::from_secs(seconds)
});

/// What a watcher notes when it gets one TERM and finishes its clean-up.
pub const ONCE: &[&str] = &["TERM", "done"];

/// `idle` blocks until a signal comes, and leaves no child behind that a trap would wait for.
const FUNCTIONS: &str = r#"
note() { echo "$*" >>"$EVENTS"; }
await() { until grep -qxF -- "$1" "$EVENTS"; do sleep 0.01; done; }
idle() { while :; do read -r -t 0.05 <>"$IDLE" || :; done; }
"#;

pub fn binary() -> PathBuf {
    let path = env::var_os("JOBINIT_BINARY").unwrap_or(env!("CARGO_BIN_EXE_jobinit").into());
    fs::canonicalize(&path).unwrap_or_else(|error| panic!("no binary at {path:?}: {error}"))
}

/// Built here, because `cargo test --test NAME` would leave it missing or stale. A machine with no
/// cargo names it in `JOBINIT_WORKLOAD`.
fn workload() -> &'static Path {
    static BUILT: LazyLock<PathBuf> = LazyLock::new(|| {
        if let Some(path) = env::var_os("JOBINIT_WORKLOAD") {
            return path.into();
        }
        let arguments = ["build", "--quiet", "--example", "workload", "--message-format=json"];
        let output = Command::new(env!("CARGO")).args(arguments).output().unwrap();
        assert!(output.status.success(), "cannot build the workloads: {output:?}");
        let messages = String::from_utf8(output.stdout).unwrap();
        let (_, path) = messages.rsplit_once(r#""executable":""#).unwrap();
        path.split('"').next().unwrap().into()
    });
    &BUILT
}

pub fn is_root() -> bool {
    fs::metadata("/proc/self").unwrap().uid() == 0
}

pub fn require_root() {
    assert!(is_root(), "this test needs root");
}

/// Polls until `check` gives something, or `PATIENCE` runs out.
pub fn eventually<T>(mut check: impl FnMut() -> Option<T>) -> Option<T> {
    let began = Instant::now();
    loop {
        let found = check();
        if found.is_some() || began.elapsed() > *PATIENCE {
            return found;
        }
        thread::sleep(Duration::from_millis(2));
    }
}

/// A container yet to be started.
pub struct Spec {
    folder: TempDir,
    init: PathBuf,
    flags: Vec<OsString>,
    variables: Vec<(OsString, OsString)>,
    launcher: String,
    setup: String,
    has_terminal: bool,
    has_own_network: bool,
}

/// jobinit as PID 1 with `flags`, which are split at blanks.
pub fn jobinit(flags: &str) -> Spec {
    let folder = tempfile::tempdir().unwrap();
    fs::set_permissions(&folder, fs::Permissions::from_mode(0o777)).unwrap();
    let spec = Spec {
        folder,
        init: binary(),
        flags: flags.split_whitespace().map(Into::into).collect(),
        variables: Vec::new(),
        launcher: r#"exec env --block-signal=TERM "$@""#.into(),
        setup: String::new(),
        has_terminal: false,
        has_own_network: false,
    };
    nix::unistd::mkfifo(&spec.path("idle"), nix::sys::stat::Mode::S_IRWXU).unwrap();
    fs::set_permissions(spec.path("idle"), fs::Permissions::from_mode(0o666)).unwrap();
    spec.file("events", "", 0o666).file("functions", FUNCTIONS, 0o644)
}

impl Spec {
    /// A file in the starting folder.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn file(self, name: &str, content: impl AsRef<[u8]>, mode: u32) -> Self {
        // Written by a child: a descriptor of ours could leak into another test's fork, and the
        // file would be busy when it is run.
        fs::write(self.path("draft"), content).unwrap();
        let mut install = Command::new("install");
        install.args(["-D", "-m", &format!("{mode:o}")]).arg(self.path("draft"));
        assert!(install.arg(self.path(name)).status().unwrap().success());
        self
    }

    /// Runs jobinit through a link with this file name.
    pub fn named(mut self, name: &str) -> Self {
        std::os::unix::fs::symlink(&self.init, self.path(name)).unwrap();
        self.init = self.path(name);
        self
    }

    /// Runs another init in jobinit's place.
    pub fn peer(mut self, path: &str) -> Self {
        assert!(Path::new(path).exists(), "{path} is missing: install Debian's package");
        self.init = path.into();
        self
    }

    pub fn flag(mut self, word: impl AsRef<OsStr>) -> Self {
        self.flags.push(word.as_ref().into());
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.variables.push((name.into(), value.as_ref().into()));
        self
    }

    /// Runs as PID 1 before the launcher does.
    pub fn setup(mut self, script: &str) -> Self {
        self.setup += &format!("{script}\n");
        self
    }

    /// Replaces the script that starts the init, whose command line is `"$@"`.
    pub fn launcher(mut self, script: &str) -> Self {
        self.launcher = script.into();
        self
    }

    /// A shell is PID 1, and the init its child. The shell notes `init exited N`, and stays until
    /// `Container::release`.
    pub fn under_a_shell(self) -> Self {
        self.launcher(
            r#"exec 9<&0; env --default-signal "$@" <&9 9<&- & echo $! >init.pid; wait $!; status=$?
               note "init exited $status"; await release; exit $status"#,
        )
    }

    /// No machine can reach its servers, and no other test sees its sockets. It has no loopback.
    pub fn own_network(mut self) -> Self {
        self.has_own_network = true;
        self
    }

    pub fn terminal(mut self) -> Self {
        self.has_terminal = true;
        self
    }

    pub fn start(self, script: &str) -> Container {
        self.start_words(&["--", "bash", "-c", script])
    }

    /// As GitLab starts a job's container: a shell that waits on stdin.
    pub fn start_idle_shell(self) -> Container {
        let mut container = self.start_words(&["--", "sh", "-c", "exec bash"]);
        container.type_in("note shell ready\n");
        container.wait_for("shell ready");
        container
    }

    /// `words` follow the flags.
    pub fn start_words(self, words: &[impl AsRef<OsStr>]) -> Container {
        Container::start(self, words)
    }

    pub fn run(self, script: &str) -> Outcome {
        self.start(script).finish()
    }

    pub fn run_words(self, words: &[&str]) -> Outcome {
        self.start_words(words).finish()
    }

    fn prepare(&self, command: &mut Command) {
        command.env_clear().current_dir(&self.folder);
        command.env("PATH", "/usr/sbin:/usr/bin:/sbin:/bin").env("HOME", self.folder.path());
        command.env("INIT", &self.init).env("JOBINIT", binary()).env("W", workload());
        command.env("EVENTS", self.path("events")).env("IDLE", self.path("idle"));
        command.env("BASH_ENV", self.path("functions")).envs(self.variables.iter().cloned());
    }
}
