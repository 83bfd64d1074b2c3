//! Lets shells run their traps while their children are still frozen. In
//! `cmd & trap 'kill $!' TERM`, the two signals of `cmd` then merge.

use std::time::Duration;

use super::freezing::Freeze;
use crate::processes::Identity;
use crate::set::Set;
use crate::stop::roles::Role;
use crate::stop::tree::{Column, Disposition, Node};
use crate::stop::view::{Plan, View};
use crate::sys::{Signal, Target};

/// How long children stay frozen while the traps above them run.
const TRAP_PATIENCE: Duration = Duration::from_millis(300);

pub struct Watch {
    since: Duration,
    shells: Set<Identity>,
    continued: Set<Identity>,
    /// One scan can miss a trap that is between two commands, so it takes two quiet ones.
    was_quiet: bool,
}

impl Watch {
    /// `None` if no trap is to go first.
    pub fn begin(view: &View, freezes: &Column<Freeze>, plan: &mut Plan) -> Option<Self> {
        let (mut shells, mut continued) = (Set::default(), Set::default());
        for it in view.nodes() {
            let is_caught = |signal| it.disposition(signal) == Disposition::Caught;
            let is_held = |parent: Node| {
                freezes.of(parent) == Freeze::Done || shells.contains(parent.identity())
            };
            // The shell's own end must not orphan a group with stopped members.
            let is_anchored = it.is_in_first_group_of_session()
                || it.parent().is_some_and(|parent| parent.group == it.group && is_held(parent));
            let keeps_children = it.has_children() && !it.has_child_in_other_group();
            if it.is_shell
                && view.signal(it).is_some_and(is_caught)
                && keeps_children
                && is_anchored
            {
                shells.insert(it.identity());
                if freezes.of(it) != Freeze::Done {
                    continued.insert(it.identity());
                }
            }
        }
        let watch = Self { since: view.timeline.now(), shells, continued, was_quiet: false };
        if watch.continued.is_empty() { watch.continue_outermost(view, plan) } else { Some(watch) }
    }

    /// `None` once it is over.
    pub fn next(self, view: &View, plan: &mut Plan) -> Option<Self> {
        if !view.timeline.is_within(self.since, TRAP_PATIENCE) {
            return None;
        }
        let is_in_trap =
            |it: Node| self.continued.contains(it.identity()) || view.role(it) == Role::CleanUp;
        let is_quiet = !view.any(&|it| is_in_trap(it) && it.is_busy());
        if is_quiet && self.was_quiet {
            Self { was_quiet: false, ..self }.continue_outermost(view, plan)
        } else {
            Some(Self { was_quiet: is_quiet, ..self })
        }
    }

    fn continue_outermost(mut self, view: &View, plan: &mut Plan) -> Option<Self> {
        let waits = |it: Node| {
            self.shells.contains(it.identity()) && !self.continued.contains(it.identity())
        };
        let is_outermost = |&it: &Node| waits(it) && !it.parent().is_some_and(waits);
        let outermost: Vec<Node> = view.nodes().rev().filter(is_outermost).collect();
        for it in &outermost {
            self.continued.insert(it.identity());
            plan.signals.push((Target::Process(it.pid), Signal::CONT));
        }
        if outermost.is_empty() { None } else { Some(self) }
    }
}
