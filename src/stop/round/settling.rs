//! Waits for shells to come to rest. One with a trap starts the command that it is busy with before
//! it runs the trap, and that command would pass for clean-up.

use std::time::Duration;

use super::watchable::to_hold;
use crate::processes::Stream;
use crate::stop::tree::Node;
use crate::stop::view::View;
use crate::sys::Signal;

/// Time to finish a `$(...)`, whose command would run with the cut output.
const SUBSTITUTION_PATIENCE: Duration = Duration::from_secs(1);
/// A running shell is about to start a command, or to become one whose role is yet to show.
const BUSY_SHELL_PATIENCE: Duration = Duration::from_millis(100);

#[derive(Clone, Copy)]
pub struct Settling {
    began: Duration,
    substitution_last_seen: Option<Duration>,
}

impl Settling {
    pub fn new(now: Duration) -> Self {
        Self { began: now, substitution_last_seen: None }
    }

    pub fn began(self) -> Duration {
        self.began
    }

    /// `None` if there is no substitution to wait for.
    pub fn awaiting_substitution(self, view: &View) -> Option<Self> {
        let held = to_hold(view);
        let must_wait = view.timeline.is_within(self.began, SUBSTITUTION_PATIENCE)
            && view.any(&|it| reads_substitution(view, it, held.of(it)));
        if must_wait {
            return Some(Self { substitution_last_seen: Some(view.timeline.now()), ..self });
        }
        // The shell may show as due only once its parent is frozen, and be about to start its command.
        let is_going_on = self.substitution_last_seen.is_some() && self.awaits_busy_shell(view);
        if is_going_on { Some(self) } else { None }
    }

    pub fn awaits_busy_shell(self, view: &View) -> bool {
        let (timeline, last_seen) = (view.timeline, self.substitution_last_seen);
        // Here a start is to be expected: of the command after a substitution, or of a filter.
        let is_starting = last_seen.is_some() || !timeline.has_had_stop_signal();
        let has_time = timeline.is_within(last_seen.unwrap_or(self.began), BUSY_SHELL_PATIENCE)
            || (is_starting && timeline.is_within(self.began, SUBSTITUTION_PATIENCE));
        let held = to_hold(view);
        let is_next = |it: Node| view.is_due(it) || (is_starting && held.of(it));
        has_time && view.any(&|it| is_next(it) && it.is_shell && it.is_busy())
    }
}

/// A shell reads a substitution from its youngest child, through a pipe that is nobody's stdin.
/// One that `is_held` for a watch may get its signal in that watch.
pub fn reads_substitution(view: &View, shell: Node, is_held: bool) -> bool {
    let signal = view.signal(shell).or(if is_held { Some(Signal::TERM) } else { None });
    let traps = signal.is_some_and(|signal| shell.may_trap(signal));
    let Some(child) = shell.children().max_by_key(|it| (it.started, it.pid)) else { return false };
    let is_shared = view.pipes.has_reader(child.stdout)
        || shell.writes_to(child.stdout)
        || view.tree.init.writes_to(child.stdout);
    traps
        && !view.entry(shell).lineage.is_interactive
        && matches!(child.stdout, Stream::Pipe(0..))
        && !is_shared
}
