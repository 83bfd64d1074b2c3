//! What a stop would do if it began now, by the same passes as the stop itself.

use std::time::Duration;

use super::decisions::{Decision, decide};
use super::ledger::{Ledger, Seen};
use super::pipes::Pipes;
use super::standstill::Standstill;
use super::tree::{Node, Tree};
use super::{Event, Facts, Request, Role, Rules, Timeline, Verdict};
use crate::processes::Table;
use crate::sys::{Pid, Signal};

pub struct Forecast {
    pub pid: Pid,
    /// How many ancestors it has in scope.
    pub depth: usize,
    pub role: Role,
    /// Its times count from the stop signal, with no hold and a command that ends at once.
    pub verdict: Verdict,
    /// `None` if `--rewrite` drops it.
    pub signal: Option<Signal>,
    pub waits_for_command: bool,
}

/// For a TERM. Each process comes right after its parent, or after its older sibling's family.
pub fn forecast(rules: Rules, table: &Table) -> Vec<Forecast> {
    let tree = &Tree::new(table, Some(rules.command));
    let (mut ledger, pipes, standstill) =
        (Ledger::default(), &Pipes::new(tree), &Standstill::default());
    let no_holds =
        Rules { stop_delay: Duration::ZERO, has_hold_path: false, has_hook: false, ..rules };
    let mut timeline = Timeline::new(no_holds);
    let signal = rules.rewritten_term.unwrap_or(Signal::TERM);
    timeline.handle(Event::StopSignal(Request { signal, is_images: false }), Duration::ZERO);
    ledger.admit(tree, &timeline, &|_| Seen::default());
    let first = decide(&Facts { tree, ledger: &ledger, pipes, standstill, timeline: &timeline });
    timeline.handle(Event::CommandEnded, Duration::ZERO);
    let then = decide(&Facts { tree, ledger: &ledger, pipes, standstill, timeline: &timeline });

    let mut forecasts = Vec::new();
    let mut to_visit: Vec<Node> = tree.nodes().rev().filter(|it| it.parent().is_none()).collect();
    while let Some(it) = to_visit.pop() {
        let waits_for_command = !first.of(it).is_reached;
        let &Decision { role, verdict, signal, .. } =
            if waits_for_command { then.of(it) } else { first.of(it) };
        let depth = it.ancestors().count();
        forecasts.push(Forecast { pid: it.pid, depth, role, verdict, signal, waits_for_command });
        to_visit.extend(it.children());
    }
    forecasts
}
