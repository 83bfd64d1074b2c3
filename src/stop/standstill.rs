//! Notices that the stop is waiting for itself: all that has had its signal is asleep, and waits for
//! a process that jobinit holds back.

use std::time::Duration;

use super::ledger::Ledger;
use super::tree::{Node, Tree};
use super::{Facts, NEVER, Timeline};
use crate::processes::{Group, Kind};
use crate::set::Set;

/// Who is let go in a standstill, in this order.
#[derive(Clone, Copy)]
pub enum Held {
    Children,
    Relays,
    Daemons,
}

#[derive(Default)]
pub struct Standstill {
    current: Option<Sighting>,
    /// An earlier one lasted long enough to let somebody go.
    has_been_long: bool,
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
    /// Not during a round, whose STOPs wake the shells.
    pub fn observe(&mut self, tree: &Tree, ledger: &Ledger, timeline: &Timeline) {
        let now = timeline.now();
        let seen = work_done_if_still(tree, ledger, timeline);
        let is_long = now >= self.lets_go_at(Held::Children, timeline);
        if let Some(current) = self.current.as_mut().filter(|it| seen == Some(it.work_done)) {
            current.is_long = is_long;
            return;
        }
        self.has_been_long |= self.current.is_some_and(|it| it.is_long);
        self.current = seen.map(|work_done| Sighting { since: now, work_done, is_long: false });
    }

    /// The first wait is the longest: a trap may have signalled its child, and be waiting for that.
    /// All three together take at most 2 s.
    pub fn lets_go_at(&self, held: Held, timeline: &Timeline) -> Duration {
        let millis = match (held, self.has_been_long) {
            (Held::Children, false) => 1000,
            (Held::Relays, false) => 1400,
            (Held::Daemons, false) => 1800,
            (Held::Children, true) => 200,
            (Held::Relays, true) => 400,
            (Held::Daemons, true) => 600,
        };
        let patience = Duration::from_millis(millis);
        self.current.map_or(NEVER, |it| timeline.patience(it.since, patience, 2))
    }
}

/// In a long standstill, the groups in which somebody may have woken. A trap may have signalled
/// those. For any other, as for that of `timeout job &`, it waits in vain.
pub fn stirred_groups(facts: &Facts) -> Option<Set<Group>> {
    let Facts { tree, ledger, standstill, timeline, .. } = facts;
    if timeline.now() < standstill.lets_go_at(Held::Children, timeline) {
        return None;
    }
    Some(tree.nodes().filter(|&it| ledger.entry(it).may_have_woken()).map(|it| it.group).collect())
}

/// Whether it is to end by itself: it has had its signal, or is clean-up.
pub fn is_on_its_way(ledger: &Ledger, it: Node) -> bool {
    let entry = ledger.entry(it);
    let cleans_up = entry.lineage.is_clean_up && !entry.lineage.is_late_daemon;
    (entry.has_had_signal() || cleans_up || entry.lineage.is_cancelled) && !entry.cannot_react(it)
}

fn work_done_if_still(tree: &Tree, ledger: &Ledger, timeline: &Timeline) -> Option<u64> {
    let takes_polling = timeline.now() >= timeline.polling_ends();
    let mut work_done = None;
    for it in tree.nodes().filter(|&it| is_on_its_way(ledger, it)) {
        if takes_polling && (it.is_shell || it.is(Kind::Sleep)) {
            work_done = Some(0);
        } else if !only_waits(ledger, it) {
            return None;
        } else if it.is_shell {
            work_done = Some(work_done.unwrap_or(0u64).wrapping_add(it.reaped_faults));
        }
    }
    work_done
}

fn only_waits(ledger: &Ledger, it: Node) -> bool {
    if it.is_busy() {
        false
    } else if it.is_shell {
        let has_something = it.has_children() || it.reads_pipe_of_its_own;
        has_something && !it.children().any(|child| child.is_forbidden)
    } else {
        // A launcher, whose child counts for it.
        it.children().any(|child| is_on_its_way(ledger, child))
    }
}
