//! Notices that the stop is waiting for itself: all that has had its signal is asleep, and waits for
//! a process that jobinit holds back.

use std::time::Duration;

use super::ledger::Ledger;
use super::roles::Role;
use super::tree::{Node, Tree};
use super::verdicts::Why;
use super::{Facts, NEVER, Timeline};
use crate::processes::{Group, Identity, Kind};
use crate::set::Set;
use crate::sys::Pid;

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
    /// Not during a round, whose STOPs wake the shells.
    pub fn observe(&mut self, tree: &Tree, ledger: &Ledger, timeline: &Timeline) {
        let now = timeline.now();
        let seen = work_done_if_still(tree, ledger, timeline);
        self.next_helper = seen.and_then(|_| youngest_helper(tree, ledger));
        let is_long = now >= self.lets_go_at(Held::Children, timeline);
        if let Some(current) = self.current.as_mut().filter(|it| seen == Some(it.work_done)) {
            current.is_long = is_long;
            return;
        }
        self.has_been_long |= self.current.is_some_and(|it| it.is_long);
        self.current = seen.map(|work_done| Sighting { since: now, work_done, is_long: false });
    }

    pub fn lets_helper_go_at(&self, helper: Node, shell: Node, timeline: &Timeline) -> Duration {
        match self.next_helper == Some(branch(helper, shell.pid).identity()) {
            true => self.lets_go_at(Held::Children, timeline),
            false => NEVER,
        }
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

/// In a long standstill, the shells whose children in other groups have all slept since the stop
/// began, as that of `timeout job &` may. No trap has signalled those.
pub fn shells_that_wait_in_vain(facts: &Facts) -> Option<Set<Pid>> {
    let Facts { tree, ledger, standstill, timeline, .. } = facts;
    if timeline.now() < standstill.lets_go_at(Held::Children, timeline) {
        return None;
    }
    let may_have_woken = |&it: &Node| ledger.entry(it).may_have_woken();
    let woken: Set<Group> = tree.nodes().filter(may_have_woken).map(|it| it.group).collect();
    let may_be_stopping = |child: Node| {
        !ledger.entry(child).is_reached()
            && child.has_parent_in_other_group()
            && woken.contains(child.group)
    };
    let waits_in_vain = |it: &Node| it.is_shell && !it.children().any(may_be_stopping);
    Some(tree.nodes().filter(waits_in_vain).map(|it| it.pid).collect())
}

/// The shell's child that it is, or descends from.
fn branch(it: Node, shell: Pid) -> Node {
    it.ancestors().take_while(|it| it.pid != shell).last().unwrap_or(it)
}

fn youngest_helper(tree: &Tree, ledger: &Ledger) -> Option<Identity> {
    let held_branch = |it| {
        let entry = ledger.entry(it);
        let is_held = entry.last.verdict.waits_for(&[Why::ShellMayNeedIt])
            || (entry.last.role == Role::Helper && entry.last.verdict.is_due());
        let shell = entry.last.manager.filter(|_| is_held && !entry.has_had_signal())?;
        Some(branch(it, shell).identity())
    };
    tree.nodes().filter_map(held_branch).max_by_key(|it| (it.started, it.pid))
}

fn work_done_if_still(tree: &Tree, ledger: &Ledger, timeline: &Timeline) -> Option<u64> {
    let takes_polling = timeline.now() >= timeline.polling_ends();
    let mut work_done = None;
    for it in tree.nodes().filter(|&it| ledger.entry(it).is_ending(it)) {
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
        it.children().any(|child| ledger.entry(child).is_ending(child))
    }
}
