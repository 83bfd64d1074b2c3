//! What a stop would do if it began now, by the same passes as the stop itself.

use std::time::Duration;

use super::delays::{busy_shell, frozen_for_watch, substituting_shell};
use super::facts::Facts;
use super::pass::decide;
use super::view::View;
use crate::processes::Table;
use crate::stop::history::{Ledger, Seen, Standstill};
use crate::stop::model::limits::{
    BUSY_SHELL_PATIENCE, SUBSTITUTION_PATIENCE, WATCH, WATCH_OF_SLEEPING_TRAP,
};
use crate::stop::model::{Decision, Event, Request, Role, Rules, Verdict, Wait, Why};
use crate::stop::observe::{Column, Node, Pipes, Tree};
use crate::stop::time::Timeline;
use crate::sys::{Pid, Signal};

/// Its times count from the stop signal, with no hold and a command that ends at once.
pub struct Forecast {
    pub pid: Pid,
    /// How many ancestors it has in scope.
    pub depth: usize,
    pub role: Role,
    pub verdict: Verdict,
    /// That of its verdict or, if it is due, what would delay its signal or its trap.
    pub wait: Option<Wait>,
    /// `None` if `--rewrite` drops it.
    pub signal: Option<Signal>,
    pub waits_for_command: bool,
}

/// For a TERM. Each process comes right after its parent, or after its older sibling's descendants.
pub fn forecast(rules: Rules, table: &Table) -> Vec<Forecast> {
    let tree = &Tree::new(table, Some(rules.command));
    let no_holds =
        Rules { stop_delay: Duration::ZERO, has_hold_path: false, has_hook: false, ..rules };
    let mut timeline = Timeline::new(no_holds);
    let signal = rules.rewritten_term.unwrap_or(Signal::TERM);
    timeline.handle(Event::StopSignal(Request { signal, is_images: false }), Duration::ZERO);
    let mut ledger = Ledger::default();
    ledger.admit(tree, &timeline, &|_| Seen::default());
    let first = foresee(tree, &ledger, &timeline);
    timeline.handle(Event::CommandEnded, Duration::ZERO);
    let then = foresee(tree, &ledger, &timeline);

    let mut forecasts = Vec::new();
    let mut to_visit: Vec<Node> = tree.nodes().rev().filter(|it| it.parent().is_none()).collect();
    while let Some(it) = to_visit.pop() {
        let waits_for_command = !first.of(it).0.is_reached;
        let (Decision { role, verdict, signal, .. }, wait) =
            if waits_for_command { then.of(it) } else { first.of(it) };
        let (pid, depth) = (it.pid, it.ancestors().count());
        forecasts.push(Forecast { pid, depth, role, verdict, wait, signal, waits_for_command });
        to_visit.extend(it.children());
    }
    forecasts
}

fn foresee(tree: &Tree, ledger: &Ledger, timeline: &Timeline) -> Column<(Decision, Option<Wait>)> {
    let (pipes, standstill) = (&Pipes::new(tree), &Standstill::default());
    let decisions = &decide(Facts { tree, ledger, pipes, standstill, timeline });
    let view = &View { tree, ledger, pipes, timeline, decisions };
    let delay = |why, cause: Node, longest| {
        let until = timeline.end_of_stage(Duration::ZERO, longest);
        Wait { why, cause: Some(cause.pid), until }
    };
    let settling = match substituting_shell(view) {
        Some(shell) => Some(delay(Why::SubstitutionRuns, shell, SUBSTITUTION_PATIENCE)),
        None => busy_shell(view, false).map(|it| delay(Why::ShellIsBusy, it, BUSY_SHELL_PATIENCE)),
    };
    let for_watch = frozen_for_watch(view);
    let watch_above = |it: Node| {
        let is_watched = |&it: &Node| {
            view.is_due(it)
                && it.evidently_handles(Signal::TERM)
                && view.decision(it).stays_stopped.is_none()
        };
        let parent = it.ancestors().find(is_watched).filter(|_| for_watch.of(it))?;
        let longest = if parent.is_shell { WATCH_OF_SLEEPING_TRAP } else { WATCH };
        Some(delay(Why::ParentIsWatched, parent, longest))
    };
    let mut column = Column::new(tree);
    for it in view.nodes() {
        let until = timeline.end_of_long_waits();
        let stays_stopped =
            view.decision(it).stays_stopped.map(|why| Wait { why, cause: None, until });
        let wait = match view.is_due(it) {
            true => settling.or(stays_stopped).or_else(|| watch_above(it)),
            false if view.decision(it).ends_interrupted_pipeline => {
                view.wait(it).map(|wait| Wait { why: Why::RelayEmptiesPipe, ..wait })
            }
            false => view.wait(it),
        };
        column.set(it, (*view.decision(it), wait));
    }
    column
}
