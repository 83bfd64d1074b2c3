//! How things stand with a relay's input.

use super::judge::{Judge, Left};
use crate::processes::{Kind, Stream};
use crate::stop::model::Why;
use crate::stop::observe::Node;

pub fn is_fed(judge: &Judge, relay: Node) -> bool {
    // The writer may be another user's, or have moved the pipe aside for a redirection.
    let mut may_be_fed = relay.input_is_open == Some(true) || relay.stdin == Stream::Unknown;
    let mut has_writer = judge.pipes.feeds(relay);
    if judge.entry(relay).last.ends_interrupted_pipeline {
        // A daemon waits for the trap, which waits for this pipeline.
        let is_writer = |it: Node| it.writes_to(relay.stdin) && !judge.entry(it).lineage.is_daemon;
        has_writer = has_writer && judge.tree.nodes().any(is_writer);
        may_be_fed |= judge.has_unreadable_job;
    }
    has_writer || (may_be_fed && judge.left != Left::Nobody)
}

/// Whether its input is an unnamed pipe with no writer left. `sleep` has only inherited that.
pub fn has_seen_end_of_input(relay: Node) -> bool {
    relay.input_is_open == Some(false) && !relay.is(Kind::Sleep)
}

/// Whether its status is that of a pipeline whose shell lives on after its signal. At the end of its
/// input it would exit 0, and the interrupted pipeline would pass for a success.
pub fn ends_interrupted_pipeline(judge: &Judge, relay: Node) -> bool {
    let Some(shell) = relay.parent() else { return false };
    let feeds = |next: Node| next.stdin == relay.stdout && next.stdin.is_unnamed_pipe();
    let is_last = || relay.stdout == shell.stdout || !shell.children().any(feeds);
    let lives_on = match judge.entry(shell).signalled {
        Some(signalled) => signalled.effect.is_trapped,
        None => judge.decision(shell).verdict.signal().is_some_and(|it| shell.may_trap(it)),
    };
    (relay.is(Kind::Tee) || relay.is(Kind::Cat))
        && relay.stdin.is_unnamed_pipe()
        && !relay.is_forbidden
        && !shell.writes_to(relay.stdin)
        && lives_on
        && is_last()
}

/// It counts only if an earlier scan showed that the writers had gone.
pub fn has_emptied_pipe(judge: &Judge, relay: Node) -> bool {
    relay.has_emptied_pipe && judge.entry(relay).last.verdict.waits_for(&[Why::RelayEmptiesPipe])
}
