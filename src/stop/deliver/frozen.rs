//! Who has had STOP in this round, and who of them has had CONT.

use std::collections::BTreeSet;
use std::mem::take;

use super::address::address;
use crate::processes::{Group, Identity, State};
use crate::stop::decide::View;
use crate::stop::model::Signals;
use crate::stop::observe::{Node, Tree};
use crate::sys::{Signal, Target};

#[derive(Default)]
pub struct Frozen {
    /// In the order of their STOPs, which is parents first.
    targets: Vec<Target>,
    stopped: BTreeSet<Identity>,
    /// Those of them that a scan has shown as stopped.
    seen_stopped: BTreeSet<Identity>,
    continued: BTreeSet<Identity>,
    /// Shells whose traps are to wait. These outlast the round.
    kept: Vec<Identity>,
    /// A scan has sent STOP to the whole namespace.
    has_everyone: bool,
}

impl Frozen {
    pub fn add(&mut self, view: &View, is_wanted: &dyn Fn(Node) -> bool) -> Signals {
        let stops = address(view, &|it| if is_wanted(it) { Some(Signal::STOP) } else { None });
        self.targets.extend(stops.iter().map(|&(target, _)| target));
        for it in view.nodes().filter(|&it| is_wanted(it)) {
            self.stopped.insert(it.identity());
        }
        stops
    }

    pub fn add_everyone(&mut self) {
        self.has_everyone = true;
    }

    pub fn note_who_has_stopped(&mut self, view: &View) {
        for it in view.nodes().filter(|it| it.state == State::Suspended) {
            if self.contains(it) {
                self.seen_stopped.insert(it.identity());
            }
        }
    }

    pub fn has_everyone(&self) -> bool {
        self.has_everyone
    }

    pub fn contains(&self, it: Node) -> bool {
        self.stopped.contains(&it.identity()) && !self.continued.contains(&it.identity())
    }

    pub fn is_at_rest(&self, it: Node) -> bool {
        self.contains(it) && it.state != State::Running
    }

    pub fn was_continued_by_another(&self, it: Node) -> bool {
        self.contains(it)
            && self.seen_stopped.contains(&it.identity())
            && it.state != State::Suspended
    }

    /// If everyone is frozen and the order of continuing is incomplete, one CONT to all is safer.
    pub fn give_up_order(&mut self) {
        if self.has_everyone {
            self.targets.clear();
        }
    }

    pub fn thaw_one(&mut self, it: Node) -> (Target, Signal) {
        self.continued.insert(it.identity());
        (Target::Process(it.pid), Signal::CONT)
    }

    /// It stays stopped when the round ends.
    pub fn keep_stopped(&mut self, shell: Node) {
        self.kept.push(shell.identity());
    }

    pub fn keeps_stopped(&self, it: Node) -> bool {
        self.kept.contains(&it.identity())
    }

    pub fn keeps_any_stopped(&self) -> bool {
        !self.kept.is_empty()
    }

    pub fn let_run(&mut self, shell: Node) {
        self.kept.retain(|&kept| kept != shell.identity());
    }

    /// Forgets the kept shells that have ended, or that somebody else has continued.
    pub fn note_who_runs_again(&mut self, tree: &Tree) {
        self.kept.retain(|kept| {
            tree.get(kept.pid)
                .is_some_and(|it| it.identity() == *kept && it.state != State::Sleeping)
        });
    }

    /// As `thaw_all`, but for the kept shells. Their groups are continued one by one.
    pub fn thaw(&mut self, view: &View) -> Signals {
        let kept = take(&mut self.kept);
        let is_kept = |it: &Node| kept.contains(&it.identity());
        let mut signals = Signals::new();
        for (target, signal) in self.thaw_all() {
            let is_reached = |it: &Node| match target {
                Target::Process(pid) => it.pid == pid,
                Target::Group(group) => it.group == Group(group),
                Target::Everyone => true,
            };
            if kept.iter().filter_map(|it| view.tree.get(it.pid)).any(|it| is_reached(&it)) {
                let others = view.nodes().rev().filter(|it| is_reached(it) && !is_kept(it));
                signals.extend(others.map(|it| (Target::Process(it.pid), signal)));
            } else {
                signals.push((target, signal));
            }
        }
        self.kept = kept;
        signals
    }

    /// Children go first: a shell with job control must not find its job stopped, and the kernel
    /// hangs up a newly orphaned group that has a stopped member.
    pub fn thaw_all(&mut self) -> Signals {
        let Self { targets, kept, has_everyone, .. } = take(self);
        let kept = kept.iter().map(|it| Target::Process(it.pid));
        let everyone = has_everyone.then_some(Target::Everyone);
        let targets = targets.into_iter().rev().chain(kept).chain(everyone);
        targets.map(|target| (target, Signal::CONT)).collect()
    }
}
