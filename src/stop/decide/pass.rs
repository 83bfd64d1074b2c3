//! The walk over the tree, parents first.

use super::facts::Facts;
use super::judge::{Judge, Left};
use super::relay_input::{ends_interrupted_pipeline, has_seen_end_of_input};
use super::relays::{self, Relays};
use super::view::Decisions;
use super::{managers, reach, roles, shells, signal_choice, verdicts};
use crate::processes::{PipeSet, Stream};
use crate::stop::model::{Decision, Role, Verdict};
use crate::stop::observe::{Column, Node};

pub fn decide(facts: Facts) -> Decisions {
    let relays = relays::find(&facts);
    let mut judge = Judge {
        facts,
        left: who_is_left(&facts, &relays),
        has_unreadable_job: has_unreadable_job(&facts, &relays),
        relays,
        decisions: Decisions { column: Column::new(facts.tree), cut: PipeSet::default() },
        shells_that_wait_in_vain: reach::shells_that_wait_in_vain(&facts),
    };
    loop {
        let mut has_cut_more = false;
        for it in facts.tree.nodes() {
            let decision = decide_one(&judge, it);
            let Decisions { column, cut } = &mut judge.decisions;
            column.set(it, decision);
            let passes_cut_on = decision.role.is_relay() && cut.contains(it.stdin);
            if decision.verdict.is_due() || passes_cut_on {
                has_cut_more |= cut.insert(it.stdout);
            }
        }
        // The reader of a cut stream is due with its writer, and may have been passed already.
        if !has_cut_more {
            return judge.decisions;
        }
    }
}

fn decide_one(judge: &Judge, it: Node) -> Decision {
    let gets_stop_signal = reach::gets_stop_signal(judge, it);
    let is_reached = gets_stop_signal || reach::is_reached_otherwise(judge, it);
    let manager = managers::manager(judge, it, is_reached);
    let role = roles::role(judge, it, manager);
    let is_reached = is_reached || manager.is_some();
    let mut decision = Decision {
        role,
        is_reached,
        gets_stop_signal,
        manager: manager.map(|manager| manager.pid),
        wrapper: managers::named_wrapper(judge, it),
        depth: managers::depth(judge, it, manager),
        signal: signal_choice::signal_for(judge, it, gets_stop_signal, judge.timeline.forwarded()),
        ends_interrupted_pipeline: role.is_relay()
            && is_reached
            && ends_interrupted_pipeline(judge, it),
        is_overtaken_by_trap: shells::is_overtaken_by_trap(judge, it),
        verdict: Verdict::default(),
        stays_stopped: None,
    };
    decision.verdict = verdicts::verdict(judge, it, &decision);
    decision.stays_stopped = shells::reason_to_stay_stopped(judge, it, &decision);
    decision
}

fn has_unreadable_job(facts: &Facts, relays: &Relays) -> bool {
    facts.tree.nodes().any(|it| {
        let entry = facts.ledger.entry(it);
        let waits_for_job = entry.lineage.is_daemon || entry.last.role == Role::Helper;
        it.stdout == Stream::Unknown && relays.of(it).is_none() && !waits_for_job
    })
}

fn who_is_left(facts: &Facts, relays: &Relays) -> Left {
    let mut left = Left::Nobody;
    let is_at_work = |&it: &Node| relays.of(it).is_none() || has_seen_end_of_input(it);
    for it in facts.tree.nodes().filter(is_at_work) {
        let entry = facts.ledger.entry(it);
        if !entry.lineage.is_daemon && !entry.cannot_react(it) {
            return Left::Job;
        }
        left = Left::DaemonsOrLeftovers;
    }
    left
}
