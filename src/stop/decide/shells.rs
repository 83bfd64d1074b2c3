//! What a shell's children are to it, and when the shell stays stopped for them.

use super::groups::{cannot_be_hung_up, is_linked};
use super::judge::{Judge, MOST_PARENTS_IN_LINE};
use super::relay_input::is_fed;
use crate::processes::{Kind, State, Stream};
use crate::stop::model::{Decision, Why};
use crate::stop::observe::Node;
use crate::sys::Signal;

/// A shell with more children than this has workers, not helpers.
const MOST_HELPERS: usize = 8;

/// Whether a shell has left it behind to run something else, outside any pipeline.
pub fn is_in_background(judge: &Judge, it: Node, shell: Node) -> bool {
    let is_own_pipe = |stream: Stream, shells| stream.is_unnamed_pipe() && stream != shells;
    let is_in_pipeline = is_own_pipe(it.stdin, shell.stdin)
        || (is_own_pipe(it.stdout, shell.stdout) && it.stdout != shell.stderr);
    let is_command = |&child: &Node| !judge.is_relay(child) && !judge.is_clean_up(child);
    let commands = || shell.children().filter(is_command).take(MOST_HELPERS + 2);
    let is_younger = |other: Node| (other.started, other.pid) > (it.started, it.pid);
    !is_in_pipeline
        && commands().count() <= MOST_HELPERS + 1
        && (serves_trap(judge, it, shell) || commands().any(is_younger))
}

/// After `server & wait` the server is the youngest child, and the trap begins without its end.
fn serves_trap(judge: &Judge, it: Node, shell: Node) -> bool {
    let is_not_awaited = || looks_backgrounded(it, shell) || judge.runs_clean_up(shell);
    judge.entry(it).conduct.has_message() || (it.listening.at_all() && is_not_awaited())
}

/// A script's `&` gives its command `/dev/null` as stdin, and has it ignore INT and QUIT. bash
/// ignores QUIT in any case.
pub fn looks_backgrounded(it: Node, shell: Node) -> bool {
    let ignores_keys = it.ignores(Signal::INT) || (!it.is_shell && it.ignores(Signal::QUIT));
    (it.stdin == Stream::Other && shell.stdin != Stream::Other)
        || (ignores_keys && !shell.ignores(Signal::INT))
}

/// On TERM, bash runs an EXIT trap without waiting for its foreground command. It catches SIGSYS only
/// if it has such a trap.
fn has_exit_trap(shell: Node) -> bool {
    shell.is_shell && shell.caught.contains(Signal::SYS)
}

/// Under a shell that ignores INT itself, a background command does not show as one.
pub fn is_overtaken_by_trap(judge: &Judge, it: Node) -> bool {
    it.parent().is_some_and(|shell| {
        has_exit_trap(shell)
            && !shell.ignores(Signal::INT)
            && !looks_backgrounded(it, shell)
            && !is_in_background(judge, it, shell)
    })
}

/// Why a shell is to stay stopped, with its trap yet to run.
pub fn reason_to_stay_stopped(judge: &Judge, it: Node, decision: &Decision) -> Option<Why> {
    if !it.is_shell || !can_stay_stopped(judge, it) {
        return None;
    }
    let has_taken_signal = match judge.entry(it).signalled {
        Some(signalled) => it.state != State::Suspended || !signalled.is_pending_in(it),
        None if decision.verdict.signal().is_some_and(|signal| it.may_trap(signal)) => false,
        None => return None,
    };
    if has_taken_signal {
        has_helpers_and_foreground(judge, it).then_some(Why::ForegroundGoesFirst)
    } else {
        would_overtake_inner_trap(judge, it).then_some(Why::InnerTrapGoesFirst)
    }
}

fn can_stay_stopped(judge: &Judge, shell: Node) -> bool {
    judge.tree.platform.shows_signals
        && judge.timeline.now() < judge.timeline.end_of_long_waits()
        && !judge.entry(shell).lineage.is_interactive
        // `nsenter` would suspend itself with it, and never reap it.
        && !shell.is_exec()
        && !shell.parent().is_some_and(|parent| is_linked(parent, shell))
        && cannot_be_hung_up(judge.tree, judge.ledger, shell)
}

/// Its trap runs when the foreground command ends. Only if jobinit chooses that moment can it see
/// which helpers the trap signals.
fn has_helpers_and_foreground(judge: &Judge, shell: Node) -> bool {
    let is_helper = |child: Node| judge.entry(child).last.manager == Some(shell.pid);
    let may_get_signal =
        |child: Node| !judge.is_relay(child) && !judge.entry(child).has_had_signal();
    let is_foreground = |child: Node| match judge.is_relay(child) {
        true => !is_fed(judge, child),
        false => !is_helper(child) && !judge.is_clean_up(child),
    };
    shell.children().any(|child| is_helper(child) && may_get_signal(child))
        && shell.children().any(is_foreground)
}

fn would_overtake_inner_trap(judge: &Judge, outer: Node) -> bool {
    let is_signalled_alone = judge.timeline.rules().single_child && judge.timeline.command_lives();
    has_exit_trap(outer)
        && !is_signalled_alone
        && outer.children().any(|inner| is_foreground_script_with_trap(judge, inner, outer))
        && outer.ancestors().nth(2 * usize::from(MOST_PARENTS_IN_LINE)).is_none()
        && !outer.ancestors().any(|it| may_have_set_timer(judge, it))
}

fn is_foreground_script_with_trap(judge: &Judge, it: Node, shell: Node) -> bool {
    let has_trap = match judge.entry(it).signalled {
        Some(signalled) => signalled.effect.is_trapped,
        None => it.may_trap(Signal::TERM) && !it.is_forbidden,
    };
    has_trap
        && it.group == shell.group
        && !judge.is_clean_up(it)
        && !looks_backgrounded(it, shell)
        && !is_in_background(judge, it, shell)
}

/// Such an ancestor could kill a shell that is kept stopped, before its trap has run.
fn may_have_set_timer(judge: &Judge, ancestor: Node) -> bool {
    if ancestor.is_shell {
        return judge.runs_clean_up(ancestor);
    }
    let signalled = judge.entry(ancestor).signalled;
    signalled.is_some_and(|it| it.effect.may_be_handled) && !ancestor.is(Kind::Forwarder)
}
