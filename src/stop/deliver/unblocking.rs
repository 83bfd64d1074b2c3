//! CONT for those that are suspended, and HUP for interactive shells.

use super::plan::Plan;
use crate::processes::{Kind, State};
use crate::stop::decide::View;
use crate::stop::history::Act;
use crate::stop::model::Role;
use crate::stop::observe::Node;
use crate::sys::{Signal, Target};

pub fn unblock(view: &View, bystander_was_frozen: bool, plan: &mut Plan) {
    for it in view.nodes().filter(|&it| view.role(it) != Role::Cancelled) {
        // su and sudo suspend themselves when a child stops, maybe after it was continued.
        let is_touched = view.decision(it).is_reached || bystander_was_frozen;
        let is_meant_to_run = !view.is_due(it) && !view.entry(it).is_kept_stopped;
        if it.state == State::Suspended
            && is_touched
            && is_meant_to_run
            && !is_inner_inits(view, it)
        {
            plan.signals.push((Target::Process(it.pid), Signal::CONT));
        }
        if needs_hang_up(view, it) {
            plan.signals.push((Target::Process(it.pid), Signal::HUP));
            plan.record(it, Act::HungUp);
        }
    }
}

/// An inner jobinit that is stopping its job would take a CONT for a parent's signal.
fn is_inner_inits(view: &View, it: Node) -> bool {
    it.ancestors().any(|above| above.is(Kind::Jobinit) && view.entry(above).has_had_signal())
}

/// An interactive shell ignores TERM, so it gets HUP once its jobs have ended.
fn needs_hang_up(view: &View, it: Node) -> bool {
    let entry = view.entry(it);
    let Some(signalled) = entry.signalled.filter(|_| entry.lineage.is_interactive) else {
        return false;
    };
    let mut roles = it.children().map(|child| view.role(child)).filter(|role| !role.is_relay());
    if signalled.is_hung_up {
        // It can miss a HUP that comes just before it reads the terminal.
        roles.next().is_none() && it.state == State::Sleeping
    } else {
        roles.all(|role| role == Role::CleanUp)
    }
}
