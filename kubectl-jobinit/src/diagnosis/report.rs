//! Reads jobinit's report, as `docs/reference.md` gives it.

use jiff::SignedDuration;
use serde::Serialize;

const AWAITING: &str = " into the stop, still waiting for ";

/// How a container's stop went. Its JSON is an interface: see `docs/plugin.md`.
#[derive(Debug, Serialize)]
pub struct Stop {
    outcome: Outcome,
    /// `None` if the stop began with the command's own end.
    signal: Option<String>,
    /// For a stop that was cut off, until the report's last version.
    seconds: Option<f64>,
    /// Who was killed, or waited for. The report names only the first few.
    left: Vec<Leftover>,
    unnamed: u64,
    /// The options that were holding the stop when it was cut off.
    hold: Option<String>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Outcome {
    Finished,
    /// By jobinit, at its own deadline.
    Killed,
    /// By the runtime, while jobinit waited.
    CutOff,
}

#[derive(Debug, Serialize)]
struct Leftover {
    name: String,
    pid: u32,
    remark: Option<String>,
}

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
        Some(self.last_line().split_once(AWAITING)?.1)
    }

    /// Whether all who were left ignore SIGTERM.
    pub fn only_waited_for_the_deaf(&self) -> bool {
        let is_deaf =
            |it: &Leftover| it.remark.as_ref().is_some_and(|it| it.starts_with("ignores SIGTERM"));
        self.stop().is_some_and(|stop| !stop.left.is_empty() && stop.left.iter().all(is_deaf))
    }

    /// `None` if it tells of no stop, as after a failed start.
    pub fn stop(&self) -> Option<Stop> {
        let (outcome, took, names) = match self.last_line().split_once(AWAITING) {
            Some((took, awaited)) => (Outcome::CutOff, took, awaited),
            None => {
                let tally = self.last_line().split(';').next()?;
                let (_, took) = tally.split_once(" ended in ").or(tally.split_once("stop took "))?;
                match self.killed() {
                    Some(victims) => (Outcome::Killed, took, victims),
                    None => (Outcome::Finished, took, ""),
                }
            }
        };
        // Those who outlived the kill are among its victims.
        let (left, unnamed) = leftovers(names.split("; outlived SIGKILL: ").next()?);
        Some(Stop {
            outcome,
            signal: self.stop_signal().and_then(|it| it.split(' ').next()).map(String::from),
            seconds: took.parse().ok().map(|it: SignedDuration| it.as_millis_f64() / 1000.0),
            left,
            unnamed,
            hold: names.strip_prefix("the hold of ").map(String::from),
        })
    }

    fn last_line(&self) -> &'a str {
        self.0.lines().last().unwrap_or_default()
    }
}

/// Reads such as `sh (pid 7), tee (pid 9, a remark) and 3 more`.
fn leftovers(mut names: &str) -> (Vec<Leftover>, u64) {
    let mut left = Vec::new();
    while let Some((name, rest)) = names.split_once(" (pid ") {
        let (inside, after) = split_at_the_closing_bracket(rest);
        let (pid, remark) = match inside.split_once(", ") {
            Some((pid, remark)) => (pid, Some(remark.into())),
            None => (inside, None),
        };
        left.extend(pid.parse().map(|pid| Leftover { name: name.into(), pid, remark }));
        names = after.strip_prefix(", ").unwrap_or(after);
    }
    let more = names.strip_prefix(" and ").and_then(|rest| rest.strip_suffix(" more"));
    (left, more.and_then(|count| count.parse().ok()).unwrap_or(0))
}

/// A remark may hold brackets of its own, and a long report is cut short.
fn split_at_the_closing_bracket(text: &str) -> (&str, &str) {
    let mut depth = 1;
    for (index, character) in text.char_indices() {
        match character {
            '(' => depth += 1,
            ')' if depth == 1 => return (&text[..index], &text[index + 1..]),
            ')' => depth -= 1,
            _ => {}
        }
    }
    (text, "")
}
