//! What delays the signal of a process that is due: a shell that has yet to come to rest, or a parent
//! that is to be watched.

use super::groups::is_linked;
use super::view::View;
use crate::processes::Kind;
use crate::stop::model::Verdict;
use crate::stop::observe::{Column, Node};
use crate::sys::Signal;

/// A shell that would run its command with the cut output of a `$(...)`, and only then its trap.
pub fn substituting_shell<'a>(view: &View<'a>) -> Option<Node<'a>> {
    let for_watch = frozen_for_watch(view);
    view.nodes().find(|&it| reads_substitution(view, it, for_watch.of(it)))
}

/// A shell reads a substitution from its youngest child, through a pipe that is nobody's stdin.
/// One that `is_frozen_for_watch` may get its signal in that watch.
pub fn reads_substitution(view: &View, shell: Node, is_frozen_for_watch: bool) -> bool {
    let signal = view.signal(shell).or(is_frozen_for_watch.then_some(Signal::TERM));
    if !signal.is_some_and(|signal| shell.may_trap(signal)) {
        return false;
    }
    let Some(child) = shell.children().max_by_key(|it| (it.started, it.pid)) else { return false };
    let is_shared = view.pipes.has_reader(child.stdout)
        || shell.writes_to(child.stdout)
        || view.tree.init.writes_to(child.stdout);
    !view.entry(shell).lineage.is_interactive && child.stdout.is_unnamed_pipe() && !is_shared
}

/// A running shell starts the command that it is busy with before it runs its trap, and that command
/// would pass for clean-up. If `expects_start`, those below a parent that is to be watched count too.
pub fn busy_shell<'a>(view: &View<'a>, expects_start: bool) -> Option<Node<'a>> {
    let for_watch = frozen_for_watch(view);
    let is_next = |it: Node| view.is_due(it) || (expects_start && for_watch.of(it));
    view.nodes().find(|&it| is_next(it) && it.is_shell && it.is_busy())
}

/// Those that are to be frozen so that a parent can be watched.
pub fn frozen_for_watch(view: &View) -> Column<bool> {
    let mut frozen = Column::new(view.tree);
    for it in view.nodes() {
        let Some(parent) = it.parent() else { continue };
        let survives = |signal| view.is_due(parent) && may_pass_on(view, parent, signal);
        let is_below = view.signal(parent).is_some_and(survives)
            || view.verdict(parent) == Verdict::Resume
            || frozen.of(parent);
        // An init that has set its command apart signals all of that, and may freeze it too.
        let is_another_inits = parent.is(Kind::Init) && parent.group != it.group;
        let is_spared = view.role(it).is_relay()
            || view.role(it).is_left_to_finish()
            || view.entry(it).lineage.is_interactive;
        frozen.set(it, is_below && !is_spared && !is_another_inits && !is_linked(parent, it));
    }
    frozen
}

pub fn may_pass_on(view: &View, it: Node, signal: Signal) -> bool {
    view.tree.platform.shows_signals
        && it.evidently_handles(signal)
        && !view.entry(it).lineage.is_interactive
}
