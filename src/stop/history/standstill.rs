//! Notices that the stop is waiting for itself: all that has had its signal is asleep, and waits for
//! a process that jobinit has yet to signal.

use std::time::Duration;

use super::ledger::Ledger;
use crate::processes::{Identity, Kind};
use crate::stop::model::limits::{
    NEXT_STANDSTILL_FOR_DAEMONS, NEXT_STANDSTILL_FOR_HELPER, NEXT_STANDSTILL_FOR_RELAYS,
    STANDSTILL_FOR_DAEMONS, STANDSTILL_FOR_HELPER, STANDSTILL_FOR_RELAYS,
};
use crate::stop::model::{NEVER, Role, Why};
use crate::stop::observe::{Node, Tree};
use crate::stop::time::Timeline;
use crate::sys::Pid;

#[derive(Default)]
pub struct Standstill {
    current: Option<Sighting>,
    /// An earlier one lasted long enough to let somebody go.
    has_been_long: bool,
    /// Helpers go one at a time, since a later one may need an earlier one.
    next_helper: Option<Identity>,
}

#[derive(Clone, Copy)]
struct Sighting {
    since: Duration,
    /// This changes whenever a shell has run a command, which a scan can easily miss.
    work_done: u64,
    /// A scan has shown that it lasted. The time alone does not: the next scan may come late.
    is_long: bool,
}

impl Standstill {
    /// For a scan between rounds.
    pub fn observe(&mut self, tree: &Tree, ledger: &Ledger, timeline: &Timeline) {
        let now = timeline.now();
        let seen = work_done_if_still(tree, ledger, timeline);
        self.next_helper = seen.and_then(|_| youngest_helper(tree, ledger));
        let is_long = now >= self.lets_children_go_at(timeline);
        if let Some(current) = self.current.as_mut().filter(|it| seen == Some(it.work_done)) {
            current.is_long = is_long;
            return;
        }
        self.end();
        self.current = seen.map(|work_done| Sighting { since: now, work_done, is_long: false });
    }

    /// A round's STOPs wake the shells, so only the work of another program ends a standstill then.
    pub fn observe_in_round(&mut self, tree: &Tree, ledger: &Ledger, timeline: &Timeline) {
        let is_at_work = |it: Node| {
            let has_ending_child = it.children().any(|child| ledger.entry(child).is_ending(child));
            ledger.entry(it).is_ending(it) && !it.is_shell && !has_ending_child
        };
        if self.current.is_some() && tree.nodes().any(|it| is_at_work(it) && !polls(it, timeline)) {
            self.end();
        }
    }

    fn end(&mut self) {
        self.has_been_long |= self.current.take().is_some_and(|it| it.is_long);
    }

    pub fn lets_helper_go_at(&self, helper: Node, shell: Node, timeline: &Timeline) -> Duration {
        match self.next_helper == Some(branch(helper, shell.pid).identity()) {
            true => self.lets_children_go_at(timeline),
            false => NEVER,
        }
    }

    pub fn lets_children_go_at(&self, timeline: &Timeline) -> Duration {
        self.lasts_until(STANDSTILL_FOR_HELPER, NEXT_STANDSTILL_FOR_HELPER, timeline)
    }

    pub fn lets_relays_go_at(&self, timeline: &Timeline) -> Duration {
        self.lasts_until(STANDSTILL_FOR_RELAYS, NEXT_STANDSTILL_FOR_RELAYS, timeline)
    }

    pub fn lets_daemons_go_at(&self, timeline: &Timeline) -> Duration {
        self.lasts_until(STANDSTILL_FOR_DAEMONS, NEXT_STANDSTILL_FOR_DAEMONS, timeline)
    }

    fn lasts_until(&self, first: Duration, next: Duration, timeline: &Timeline) -> Duration {
        let patience = if self.has_been_long { next } else { first };
        self.current.map_or(NEVER, |it| timeline.patience(it.since, patience, 2))
    }
}

/// The shell's child that it is, or descends from.
fn branch(it: Node, shell: Pid) -> Node {
    it.ancestors().take_while(|it| it.pid != shell).last().unwrap_or(it)
}

fn youngest_helper(tree: &Tree, ledger: &Ledger) -> Option<Identity> {
    let waiting_branch = |it| {
        let entry = ledger.entry(it);
        let waits = entry.last.verdict.waits_for(&[Why::ShellMayNeedIt])
            || (entry.last.role == Role::Helper && entry.last.verdict.is_due());
        let shell = entry.last.manager.filter(|_| waits && !entry.has_had_signal())?;
        Some(branch(it, shell).identity())
    };
    tree.nodes().filter_map(waiting_branch).max_by_key(|it| (it.started, it.pid))
}

fn work_done_if_still(tree: &Tree, ledger: &Ledger, timeline: &Timeline) -> Option<u64> {
    let mut work_done = None;
    for it in tree.nodes().filter(|&it| ledger.entry(it).is_ending(it)) {
        if polls(it, timeline) {
            work_done = Some(0);
        } else if !only_waits(ledger, it) {
            return None;
        } else if it.is_shell {
            work_done = Some(work_done.unwrap_or(0u64).wrapping_add(it.reaped_faults));
        }
    }
    work_done
}

fn polls(it: Node, timeline: &Timeline) -> bool {
    timeline.now() >= timeline.polling_ends() && (it.is_shell || it.is(Kind::Sleep))
}

fn only_waits(ledger: &Ledger, it: Node) -> bool {
    if it.is_busy() {
        false
    } else if it.is_shell {
        let has_something = it.has_children() || it.reads_pipe_of_its_own;
        has_something && !it.children().any(|child| child.is_forbidden)
    } else {
        // A launcher, whose child counts for it.
        it.children().any(|child| ledger.entry(child).is_ending(child))
    }
}
