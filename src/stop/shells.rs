//! What a shell's children are to it, and when the shell stays stopped for them.

use super::decisions::{Decision, Judge, MOST_IN_TURN};
use super::round::{is_linked, is_safe_to_hold};
use super::tree::{Disposition, Node};
use super::verdicts::Why;
use crate::processes::{Kind, State, Stream};
use crate::sys::Signal;

/// A shell with more children than this has workers, not helpers.
const MOST_HELPERS: usize = 8;

impl Judge<'_> {
    /// Whether a shell has left it behind to run something else, outside any pipeline.
    pub fn is_in_background(&self, it: Node, shell: Node) -> bool {
        let is_own_pipe = |stream: Stream, shells| stream.is_unnamed_pipe() && stream != shells;
        let is_in_pipeline = is_own_pipe(it.stdin, shell.stdin)
            || (is_own_pipe(it.stdout, shell.stdout) && it.stdout != shell.stderr);
        let is_command =
            |&child: &Node| self.relays.of(child).is_none() && !self.is_clean_up(child);
        let commands = || shell.children().filter(is_command).take(MOST_HELPERS + 2);
        let is_younger = |other: Node| (other.started, other.pid) > (it.started, it.pid);
        // After `server & wait` it is the youngest, and the trap begins without its end.
        let trap_has_begun = || shell.children().any(|child| self.is_clean_up(child));
        let serves_trap = || {
            self.facts.ledger.entry(it).has_message()
                || (it.listening.at_all() && (looks_backgrounded(it, shell) || trap_has_begun()))
        };
        !is_in_pipeline
            && commands().count() <= MOST_HELPERS + 1
            && (serves_trap() || commands().any(is_younger))
    }

    /// Whether its status is that of a pipeline whose shell lives on after its signal. At the end
    /// of its input it would exit 0, and the stopped pipeline would pass for a success.
    pub fn ends_stopped_pipeline(&self, relay: Node) -> bool {
        let Some(shell) = relay.parent() else { return false };
        let feeds = |next: Node| next.stdin == relay.stdout && next.stdin.is_unnamed_pipe();
        let is_last = || relay.stdout == shell.stdout || !shell.children().any(feeds);
        let lives_on = match self.facts.ledger.entry(shell).signalled {
            Some(signalled) => signalled.effect.is_trapped,
            None => self.decisions.of(shell).verdict.signal().is_some_and(|it| shell.may_trap(it)),
        };
        (relay.is(Kind::Tee) || relay.is(Kind::Cat))
            && relay.stdin.is_unnamed_pipe()
            && !shell.writes_to(relay.stdin)
            && lives_on
            && is_last()
    }

    /// Why a shell is to stay stopped, with its trap yet to run.
    pub fn reason_to_stay_stopped(&self, it: Node, decision: &Decision) -> Option<Why> {
        let entry = self.facts.ledger.entry(it);
        if !it.is_shell || !self.can_stay_stopped(it) {
            return None;
        }
        let has_taken_signal = match entry.signalled {
            Some(signalled) => it.state != State::Suspended || !signalled.is_pending_in(it),
            None if decision.verdict.signal().is_some_and(|signal| it.may_trap(signal)) => false,
            None => return None,
        };
        if has_taken_signal {
            self.has_helpers_and_foreground(it).then_some(Why::ForegroundGoesFirst)
        } else {
            self.would_overtake_inner_trap(it).then_some(Why::InnerTrapGoesFirst)
        }
    }

    fn can_stay_stopped(&self, shell: Node) -> bool {
        let (facts, entry) = (self.facts, self.facts.ledger.entry(shell));
        facts.tree.platform.shows_signals
            && facts.timeline.now() < facts.timeline.last_resort()
            && !entry.lineage.is_interactive
            // `nsenter` would suspend itself with it, and never reap it.
            && !shell.is_exec()
            && !shell.parent().is_some_and(|parent| is_linked(parent, shell))
            && is_safe_to_hold(facts.tree, facts.ledger, shell)
    }

    /// Its trap runs when the foreground command ends. Only if jobinit chooses that moment can it
    /// see which helpers the trap signals.
    fn has_helpers_and_foreground(&self, shell: Node) -> bool {
        let entry = |child: Node| self.facts.ledger.entry(child);
        let is_helper = |child: Node| entry(child).last.manager == Some(shell.pid);
        let is_foreground = |child: Node| match self.relays.of(child) {
            Some(_) => !self.is_fed(child),
            None => !is_helper(child) && !self.is_clean_up(child),
        };
        let may_get_signal =
            |child: Node| self.relays.of(child).is_none() && !entry(child).has_had_signal();
        shell.children().any(|child| is_helper(child) && may_get_signal(child))
            && shell.children().any(is_foreground)
    }

    /// On TERM, bash runs an EXIT trap without waiting for its foreground command. It catches
    /// SIGSYS only if it has such a trap.
    fn would_overtake_inner_trap(&self, outer: Node) -> bool {
        let timeline = self.facts.timeline;
        let is_signalled_alone = timeline.rules().single_child && timeline.command_lives();
        let is_inner_script = |inner: Node| {
            let has_trap = match self.facts.ledger.entry(inner).signalled {
                Some(signalled) => signalled.effect.is_trapped,
                None => inner.may_trap(Signal::TERM) && !inner.is_forbidden,
            };
            has_trap
                && inner.group == outer.group
                && !self.is_clean_up(inner)
                && !looks_backgrounded(inner, outer)
                && !self.is_in_background(inner, outer)
        };
        outer.caught.contains(Signal::SYS)
            && !is_signalled_alone
            && outer.children().any(is_inner_script)
            && outer.ancestors().nth(2 * usize::from(MOST_IN_TURN)).is_none()
            && !outer.ancestors().any(|it| self.may_have_set_timer(it))
    }

    /// Such an ancestor could kill a shell that is kept stopped, before its trap has run.
    fn may_have_set_timer(&self, ancestor: Node) -> bool {
        let signalled = self.facts.ledger.entry(ancestor).signalled;
        if ancestor.is_shell {
            ancestor.children().any(|child| self.is_clean_up(child))
        } else {
            signalled.is_some_and(|it| it.effect.may_be_handled) && !ancestor.is(Kind::Forwarder)
        }
    }

    fn is_clean_up(&self, it: Node) -> bool {
        self.facts.ledger.entry(it).lineage.is_clean_up
    }
}

/// A script's `&` gives its command `/dev/null` as stdin, and has it ignore INT and QUIT. bash
/// ignores QUIT in any case.
pub fn looks_backgrounded(it: Node, shell: Node) -> bool {
    let ignores = |it: Node, signal| it.disposition(signal) == Disposition::Ignored;
    let ignores_keys = ignores(it, Signal::INT) || (!it.is_shell && ignores(it, Signal::QUIT));
    (it.stdin == Stream::Other && shell.stdin != Stream::Other)
        || (ignores_keys && !ignores(shell, Signal::INT))
}
