//! Whom the stop has come to. Until the command has ended, that is little more than its group.

use std::collections::BTreeSet;

use super::facts::Facts;
use super::judge::Judge;
use crate::processes::Group;
use crate::stop::model::Role;
use crate::stop::observe::Node;
use crate::stop::time::Phase;
use crate::sys::Pid;

/// Whether it is in the command's group, or stands in the place of a process that is.
pub fn gets_stop_signal(judge: &Judge, it: Node) -> bool {
    let takes_group = !judge.timeline.rules().single_child;
    if judge.entry(it).last.gets_stop_signal
        || it.is_command()
        || (takes_group && it.is_in_commands_group())
    {
        return true;
    }
    let Some(parent) = it.parent() else { return false };
    let (above, lineage) = (judge.decision(parent), judge.entry(parent).lineage);
    let is_its_job =
        lineage.is_interactive && lineage.comes_from_command && parent.session == it.session;
    let is_in_its_group = takes_group && parent.group == it.group;
    let is_awaited = takes_group && judge.shells_that_wait_in_vain.contains(&parent.pid);
    above.gets_stop_signal
        && (above.role == Role::Wrapper || is_its_job || is_in_its_group || is_awaited)
}

pub fn is_reached_otherwise(judge: &Judge, it: Node) -> bool {
    let (timeline, entry) = (judge.timeline, judge.entry(it));
    if entry.is_reached() || timeline.phase() == Phase::Everyone {
        return true;
    }
    let is_late = !entry.lineage.comes_from_command && timeline.now() >= timeline.near_deadline();
    !timeline.rules().single_child && (is_late || judge.decisions.cut.contains(it.stdin))
}

/// In a long standstill, the shells whose children in other groups have all slept since the stop
/// began, as that of `timeout job &` may. No trap has signalled those.
pub fn shells_that_wait_in_vain(facts: &Facts) -> BTreeSet<Pid> {
    let Facts { tree, ledger, standstill, timeline, .. } = facts;
    if timeline.now() < standstill.lets_children_go_at(timeline) {
        return BTreeSet::new();
    }
    let may_have_woken = |&it: &Node| ledger.entry(it).conduct.may_have_woken();
    let woken: BTreeSet<Group> = tree.nodes().filter(may_have_woken).map(|it| it.group).collect();
    let may_be_stopping = |child: Node| {
        !ledger.entry(child).is_reached()
            && child.has_parent_in_other_group()
            && woken.contains(&child.group)
    };
    let waits_in_vain = |it: &Node| it.is_shell && !it.children().any(may_be_stopping);
    tree.nodes().filter(waits_in_vain).map(|it| it.pid).collect()
}
