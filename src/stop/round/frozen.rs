//! Who has had STOP in this round.

use crate::processes::{Identity, State};
use crate::set::Set;
use crate::stop::address::address;
use crate::stop::tree::Node;
use crate::stop::view::{Signals, View};
use crate::sys::{Signal, Target};

#[derive(Default)]
pub struct Frozen {
    /// In the order of their STOPs, which is parents first.
    targets: Vec<Target>,
    processes: Set<Identity>,
    /// A scan has sent STOP to the whole namespace.
    has_everyone: bool,
}

impl Frozen {
    pub fn add(&mut self, view: &View, is_wanted: &dyn Fn(Node) -> bool) -> Signals {
        let stops = address(view, &|it| if is_wanted(it) { Some(Signal::STOP) } else { None });
        self.targets.extend(stops.iter().map(|&(target, _)| target));
        for it in view.nodes().filter(|&it| is_wanted(it)) {
            self.processes.insert(it.identity());
        }
        stops
    }

    pub fn add_everyone(&mut self) {
        self.has_everyone = true;
    }

    pub fn has_everyone(&self) -> bool {
        self.has_everyone
    }

    pub fn contains(&self, it: Node) -> bool {
        self.processes.contains(it.identity())
    }

    pub fn is_at_rest(&self, it: Node) -> bool {
        self.contains(it) && it.state != State::Running
    }

    /// If everyone is frozen and the order of continuing is incomplete, one CONT to all is safer.
    pub fn give_up_order(&mut self) {
        if self.has_everyone {
            self.targets.clear();
        }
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
