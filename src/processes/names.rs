//! Every program that jobinit knows by name, and why. All else is learnt by watching.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// Passes no signal on by itself, and runs a trap only between two commands.
    Shell,
    /// Spoils a signal: `timeout` sends it on twice, and the others kill their child after 2 s.
    Wrapper,
    /// Passes a signal on to its children alone, and waits. The inits put their child in a group that
    /// cannot be watched, and the others are named for kernels that show no pending signals.
    Forwarder,
    /// Stops its whole job by itself. jobinit also goes by the name of dumb-init.
    Init,
    /// Freezes its job too, and waits until the last process has had its signal.
    Jobinit,
    /// Runs the tools that do the work, and would kill them, abandon them or signal them unseen.
    TaskRunner,
    /// Cleans up on INT, and on TERM dies at once or, as postgres does, waits for its clients.
    WantsInt,
    /// jobinit above a GitLab stage, where it waits for a cancel.
    IdleGuard,
    /// The same while it stops that stage.
    CancellingGuard,
    /// May read a log and have no child yet, but is there to start workers.
    WorkerPool,
    /// Copies its input, so it is a relay even where that is nobody's stderr.
    Tee,
    /// Copies its input too, but is a relay only by the usual signs.
    Cat,
    /// What a shell runs between two looks at something that it waits for.
    Sleep,
}

/// The kernel keeps so many bytes of a name.
const LONGEST_NAME: usize = 15;

impl Kind {
    fn names(self) -> &'static [&'static str] {
        match self {
            Self::Shell => &[
                "sh", "ash", "bash", "busybox", "csh", "dash", "fish", "ksh", "ksh93", "mksh",
                "rbash", "tcsh", "yash", "zsh",
            ],
            Self::Wrapper => &["timeout", "su", "runuser", "script"],
            Self::Forwarder => &[
                "tini",
                "tini-static",
                "docker-init",
                "catatonit",
                "podman-init",
                "make",
                "gmake",
                "npm",
                "sudo",
            ],
            Self::Init => &["jobinit", "dumb-init"],
            Self::Jobinit => &["jobinit"],
            Self::TaskRunner => &["terragrunt", "tox", "ansible-playboo", "pnpm", "tsx"],
            Self::WantsInt => &["pytest", "py.test", "coverage", "postgres"],
            Self::IdleGuard => &["jobinit-guard"],
            Self::CancellingGuard => &["jobinit-cancel"],
            Self::WorkerPool => &["xargs", "parallel"],
            Self::Tee => &["tee"],
            Self::Cat => &["cat"],
            Self::Sleep => &["sleep"],
        }
    }

    pub fn includes(self, name: &[u8]) -> bool {
        self.names().iter().any(|known| known.as_bytes() == name)
    }
}

pub fn is_shell(name: &[u8]) -> bool {
    Kind::Shell.includes(name)
}

/// Python runs a handler only once its first thread is woken.
pub fn is_python(program: &[u8]) -> bool {
    program.starts_with(b"python") || program.starts_with(b"pypy")
}

/// npm and others add their arguments to their name.
pub fn first_word(name: &[u8]) -> &[u8] {
    name.split(|&byte| byte == b' ').next().unwrap_or_default()
}

/// Names that the user gave, each followed by a comma.
#[derive(Clone, Copy, Debug, Default)]
pub struct Names(pub &'static [u8]);

impl Names {
    pub fn contains(self, name: &[u8]) -> bool {
        self.0.split(|&byte| byte == b',').filter(|given| !given.is_empty()).any(|given| {
            let kept = given.get(..LONGEST_NAME).unwrap_or(given);
            kept == name || kept == first_word(name)
        })
    }
}
