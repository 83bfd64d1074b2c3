//! Reads jobinit's report, as `docs/reference.md` gives it.

pub struct Report<'a>(&'a str);

impl<'a> Report<'a> {
    /// `None` if the termination message is someone else's.
    pub fn in_message(message: &'a str) -> Option<Self> {
        message.starts_with("jobinit: ").then(|| Self(message.trim_end()))
    }

    pub fn text(&self) -> &'a str {
        self.0
    }

    pub fn refused_a_setting(&self) -> bool {
        self.0.starts_with("jobinit: did not start")
    }

    pub fn could_not_run(&self) -> bool {
        self.0.starts_with("jobinit: cannot run ")
    }

    pub fn saw_the_oom_killer(&self) -> bool {
        self.0.lines().any(|line| line.starts_with("the OOM killer has killed "))
    }

    /// Such as "SIGTERM from outside the container". `None` if the command ended by itself.
    pub fn stop_signal(&self) -> Option<&'a str> {
        let (cause, _) = self.0.strip_prefix("jobinit: stopped by ")?.split_once(" after ")?;
        cause.contains(" from ").then_some(cause)
    }

    /// Whom jobinit killed at its own deadline.
    pub fn killed(&self) -> Option<&'a str> {
        let (_, rest) = self.last_line().split_once("killed at the ")?;
        Some(rest.split_once(" deadline: ")?.1)
    }

    /// Whom jobinit was waiting for when the runtime killed it.
    pub fn awaited(&self) -> Option<&'a str> {
        Some(self.last_line().split_once(" into the stop, still waiting for ")?.1)
    }

    fn last_line(&self) -> &'a str {
        self.0.lines().last().unwrap_or_default()
    }
}
