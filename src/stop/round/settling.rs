//! Waits for shells to come to rest. One with a trap starts the command that it is busy with before
//! it runs the trap, and that command would pass for clean-up.

use std::time::Duration;

use crate::processes::Stream;
use crate::stop::tree::Node;
use crate::stop::view::View;

/// Time to finish a `$(...)`, whose command would run with the cut output.
const SUBSTITUTION_PATIENCE: Duration = Duration::from_secs(1);
/// A running shell is about to start a command, or to become one whose role is yet to show.
const BUSY_SHELL_PATIENCE: Duration = Duration::from_millis(100);

pub fn awaits_substitution(view: &View, round_began: Duration) -> bool {
    view.timeline.is_within(round_began, SUBSTITUTION_PATIENCE)
        && view.any(&|it| reads_substitution(view, it))
}

/// `substitution_seen` is the last time that one was waited for.
pub fn awaits_busy_shell(
    view: &View,
    round_began: Duration,
    substitution_seen: Option<Duration>,
) -> bool {
    let timeline = view.timeline;
    // Here a start is to be expected: of the command after a substitution, or of a filter.
    let is_starting = substitution_seen.is_some() || !timeline.has_had_stop_signal();
    let has_time = timeline
        .is_within(substitution_seen.unwrap_or(round_began), BUSY_SHELL_PATIENCE)
        || (is_starting && timeline.is_within(round_began, SUBSTITUTION_PATIENCE));
    has_time && view.any(&|it| view.is_due(it) && it.is_shell && it.is_busy())
}

/// A shell reads a substitution from its youngest child, through a pipe that is nobody's stdin.
fn reads_substitution(view: &View, shell: Node) -> bool {
    let traps = view.signal(shell).is_some_and(|signal| shell.may_trap(signal));
    let Some(child) = shell.children().next() else { return false };
    let is_shared = view.pipes.has_reader(child.stdout)
        || shell.writes_to(child.stdout)
        || view.tree.init.writes_to(child.stdout);
    traps
        && !view.entry(shell).lineage.is_interactive
        && matches!(child.stdout, Stream::Pipe(0..))
        && !is_shared
}
