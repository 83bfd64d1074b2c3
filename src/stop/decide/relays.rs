//! Which processes pass a log on.

use super::facts::Facts;
use crate::processes::{Kind, PipeSet, Stream};
use crate::stop::model::{Relay, Role};
use crate::stop::observe::{Column, Node};

pub type Relays = Column<Option<Relay>>;

pub fn find(facts: &Facts) -> Relays {
    // A log is a pipe that carries somebody's stderr, or a relay's copy of one.
    let mut logs: PipeSet = facts.tree.nodes().map(|it| it.stderr).collect();
    // What the filters of a job that has ended are still writing to.
    let mut draining = PipeSet::default();
    loop {
        let (mut relays, mut found_log) = (Relays::new(facts.tree), false);
        for it in facts.tree.nodes() {
            let relay = match facts.settled_role(it) {
                Some(Role::Relay(relay)) => Some(relay),
                Some(_) => None,
                None => recognise(facts, it, &logs, &draining, &relays),
            };
            relays.set(it, relay);
            if relay.is_some() && logs.contains(it.stdin) {
                found_log |= logs.insert(it.stdout);
            }
            if relay == Some(Relay::OutlivesWriters) {
                found_log |= draining.insert(it.stdout);
            }
        }
        // The reader of a new log may have been passed already.
        if !found_log {
            return relays;
        }
    }
}

fn recognise(
    facts: &Facts,
    it: Node,
    logs: &PipeSet,
    draining: &PipeSet,
    relays: &Relays,
) -> Option<Relay> {
    if it.is_command() || it.is_exec() {
        return None;
    }
    // In `| sudo tee log`, sudo would pass a signal on to the relay.
    let has_workers = it.has_children() && !it.is(Kind::Forwarder);
    let starts_workers = it.is_shell || has_workers || it.is(Kind::WorkerPool);
    if logs.contains(it.stdin) && !starts_workers && !it.writes_to(it.stdin) {
        return Some(Relay::ReadsLog);
    }
    if it.is(Kind::Tee) && matches!(it.stdin, Stream::Pipe(_) | Stream::Unknown) {
        return Some(Relay::CopiesPipe);
    }
    if let Some(relay) = it.parent().filter(|&parent| relays.of(parent).is_some()) {
        // A tee that is spared for its name alone may carry data, so what it feeds is not spared.
        let may_carry_data = relay.is(Kind::Tee) && !logs.contains(relay.stdin);
        if !may_carry_data && !it.writes_to(relay.stdin) {
            return Some(Relay::WorksForOne);
        }
    }
    let has_no_writer = it.input_is_open.is_some() && !facts.pipes.feeds(it);
    let writers_have_ended =
        has_no_writer || it.input_is_open == Some(false) || draining.contains(it.stdin);
    // After a stop signal this would be `echo yes | terraform`, which must not wait.
    if writers_have_ended && it.is_orphan() && !facts.timeline.has_had_stop_signal() {
        return Some(Relay::OutlivesWriters);
    }
    None
}
