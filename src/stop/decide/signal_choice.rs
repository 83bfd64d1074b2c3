//! Which signal a process gets.

use super::judge::Judge;
use crate::processes::Kind;
use crate::stop::model::Request;
use crate::stop::observe::{Disposition, Node};
use crate::sys::Signal;

/// The stop signal goes to the command's group or, if it is the image's, to the command and its
/// descendants. Everyone else gets TERM, as does a process that would ignore it. `None` if `--rewrite`
/// drops it.
pub fn signal_for(
    judge: &Judge,
    it: Node,
    gets_stop_signal: bool,
    request: Option<Request>,
) -> Option<Signal> {
    let rules = judge.timeline.rules();
    let comes_from_command = judge.entry(it).lineage.comes_from_command;
    let signal = match request {
        Some(request) if request.is_images && comes_from_command => request.signal,
        Some(request) if !request.is_images && gets_stop_signal => request.signal,
        None if gets_stop_signal => rules.rewritten_term?,
        _ => Signal::TERM,
    };
    if signal != Signal::TERM && would_act_on(it, signal) {
        return Some(signal);
    }
    let wants_int =
        rules.interrupts.contains(it.name()) || (it.runs(Kind::WantsInt) && !comes_from_command);
    Some(if wants_int && !it.ignores(Signal::INT) { Signal::INT } else { Signal::TERM })
}

fn would_act_on(it: Node, signal: Signal) -> bool {
    match it.disposition(signal) {
        Disposition::Unknown => !it.is_shell,
        Disposition::Caught => true,
        _ if it.blocked.contains(signal) => true,
        Disposition::Ignored => false,
        Disposition::Default => !signal.is_ignored_by_default(),
    }
}
