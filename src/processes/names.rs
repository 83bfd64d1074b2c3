//! Every program that jobinit knows by name. All else is learnt by watching.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// Passes no signal on by itself, and runs a trap only between two commands.
    Shell,
    /// `timeout` sends a signal on twice, and `su` kills its child 2 s after one.
    Wrapper,
    /// Passes a signal on to its children alone, and waits.
    Forwarder,
    /// May read a log and have no child yet, but is there to start workers.
    WorkerPool,
    /// Copies its input, so it is a relay even where that is nobody's stderr.
    Tee,
}

const NAMES: [(Kind, &str); 5] = [
    (Kind::Shell, "sh ash bash busybox csh dash fish ksh ksh93 mksh rbash tcsh yash zsh"),
    (Kind::Wrapper, "timeout su runuser"),
    (Kind::Forwarder, "make gmake npm sudo tini tini-static"),
    (Kind::WorkerPool, "xargs parallel"),
    (Kind::Tee, "tee"),
];

impl Kind {
    pub fn of(name: &[u8]) -> Option<Self> {
        let has_name = |names: &str| names.split(' ').any(|known| known.as_bytes() == name);
        NAMES.iter().find(|(_, names)| has_name(names)).map(|&(kind, _)| kind)
    }
}

pub fn is_shell(name: &[u8]) -> bool {
    Kind::of(name) == Some(Kind::Shell)
}
