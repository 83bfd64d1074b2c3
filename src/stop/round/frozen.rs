//! Who has had STOP in this round, and who of them has had CONT.

use crate::processes::{Group, Identity, State};
use crate::set::Set;
use crate::stop::address::address;
use crate::stop::tree::Node;
use crate::stop::view::{Signals, View};
use crate::sys::{Signal, Target};

#[derive(Default)]
pub struct Frozen {
    /// In the order of their STOPs, which is parents first.
    targets: Vec<Target>,
    stopped: Set<Identity>,
    /// Those of them that a scan has shown as stopped.
    seen_stopped: Set<Identity>,
    continued: Set<Identity>,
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
            if self.holds(it) {
                self.seen_stopped.insert(it.identity());
            }
        }
    }

    pub fn has_everyone(&self) -> bool {
        self.has_everyone
    }

    pub fn holds(&self, it: Node) -> bool {
        self.stopped.contains(it.identity()) && !self.continued.contains(it.identity())
    }

    pub fn is_at_rest(&self, it: Node) -> bool {
        self.holds(it) && it.state != State::Running
    }

    pub fn was_continued_by_another(&self, it: Node) -> bool {
        self.holds(it) && self.seen_stopped.contains(it.identity()) && it.state != State::Suspended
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

    /// As `thaw`, but for those that are `kept`.
    pub fn thaw_all_but(&mut self, view: &View, is_kept: &dyn Fn(Node) -> bool) -> Signals {
        let (mut signals, mut kept_targets) = (Signals::new(), Vec::new());
        let kept_groups: Set<Group> =
            view.nodes().filter(|&it| is_kept(it)).map(|it| it.group).collect();
        for &target in self.targets.iter().rev() {
            match target {
                Target::Process(pid) if view.tree.get(pid).is_some_and(is_kept) => {
                    kept_targets.push(target);
                }
                Target::Group(group) if kept_groups.contains(Group(group)) => {
                    let members = view.nodes().rev().filter(|it| it.group == Group(group));
                    let others = members.filter(|&it| !is_kept(it));
                    signals.extend(others.map(|it| (Target::Process(it.pid), Signal::CONT)));
                    kept_targets.push(target);
                }
                _ => signals.push((target, Signal::CONT)),
            }
        }
        kept_targets.reverse();
        self.targets = kept_targets;
        for it in view.nodes().filter(|&it| !is_kept(it)) {
            self.continued.insert(it.identity());
        }
        signals
    }

    /// Children go first: a shell with job control must not find its job stopped, and the kernel
    /// hangs up a newly orphaned group that has a stopped member.
    pub fn thaw(self) -> Signals {
        let mut signals: Signals =
            self.targets.iter().rev().map(|&it| (it, Signal::CONT)).collect();
        if self.has_everyone {
            signals.push((Target::Everyone, Signal::CONT));
        }
        signals
    }
}
