//! Draws the settings, the process tree, and what the outside world will do.

use std::time::Duration;

use jobinit::processes::Scope;
use jobinit::stop::{NEVER, Order, Request, Rules};
use jobinit::sys::{Pid, Signal};

use super::choices::Choices;
use super::kernel::{COMMAND, Kernel};
use super::programs::Reaction;
use super::trees::{Builder, add_daemon};

/// When the tree has been built and starts to run.
pub const START: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sight {
    Clear,
    /// Some scans give no table.
    Patchy,
    Blind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outside {
    StopSignal,
    /// Somebody execs into the container, or a stranger starts.
    Newcomer,
    HoldPathGoes,
}

#[derive(Debug)]
pub struct Scenario {
    pub rules: Rules,
    pub request: Request,
    /// Every program ends on its signal, jobinit sees them all, and there is plenty of time.
    pub cooperates: bool,
    /// gVisor has neither.
    pub shows_masks: bool,
    pub has_pidfd: bool,
    /// `/proc` names the call in which a process sleeps.
    pub shows_wchan: bool,
    /// The first scan meets many running processes.
    pub is_busy: bool,
    pub sight: Sight,
    pub scan_takes: Duration,
    pub hook_takes: Duration,
    /// In the order of their times.
    pub outside: Vec<(Duration, Outside)>,
    /// The reactions that workers are drawn from.
    pub reactions: &'static [Reaction],
}

pub fn draw(choices: &mut Choices) -> (Scenario, Kernel) {
    use Reaction::{Dies, Ignores, Traps};
    let scope = choices.pick(&[Scope::Namespace, Scope::Cgroup(b""), Scope::Descendants]);
    let single_child = choices.one_in(4);
    let cooperates = choices.one_in(3);
    let reactions = match !cooperates && choices.one_in(3) {
        true => &[Dies, Traps, Ignores],
        false => choices.pick(&[&[Dies, Traps][..], &[Dies, Dies, Traps], &[Dies]]),
    };
    let sight = if !cooperates && choices.one_in(4) {
        choices.pick(&[Sight::Patchy, Sight::Patchy, Sight::Blind])
    } else {
        Sight::Clear
    };

    // A group that was paused before a failed scan is continued on trust.
    let reuses_pids = choices.one_in(3) && sight != Sight::Patchy;
    let mut kernel = Kernel { reuses_pids, ..Kernel::default() };
    let mut builder = Builder { kernel: &mut kernel, choices, reactions, cooperates };
    builder.build(scope, single_child);
    kernel.now = START;

    let is_slow = !cooperates && choices.one_in(16);
    let (command, is_alone) =
        (kernel.tasks[COMMAND].pid, single_child && scope == Scope::Descendants);
    let mut rules = Rules {
        command,
        scope: if is_alone { Scope::Command(command) } else { scope },
        single_child,
        order: match choices.below(4) {
            0 => Order::ParentsFirst,
            1 | 2 if !single_child => Order::ClaimedChildrenWait,
            _ => Order::WholeGroup,
        },
        is_in_pod: choices.one_in(2),
        wait_for_all: choices.one_in(8),
        grace: match choices.one_in(4) {
            true => NEVER,
            false if is_slow => choices.millis(&[1000, 30_000]),
            false => choices.millis(&[3000, 3000, 3000, 600, 40, 0]),
        },
        linger: choices.one_in(3).then(|| match choices.one_in(8) {
            true => NEVER,
            false => choices.millis(&[2500, 2500, 250, 10, 0]),
        }),
        stop_delay: choices.millis(&[0, 0, 0, 0, 0, 0, 30, 900]),
        has_hold_path: choices.one_in(10),
        has_hook: choices.one_in(10),
        rewritten_term: match choices.one_in(6) {
            true => choices.pick(&[Some(Signal::INT), None]),
            false => Some(Signal::TERM),
        },
        ..Rules::default()
    };
    let has_leftover = kernel.tasks.iter().any(|it| it.program.name == "left");
    if has_leftover && choices.one_in(3) {
        // As in a GitLab job's pod, where the linger binds leftovers alone.
        rules.grace = Duration::from_secs(30);
        rules.linger = None;
    }
    if cooperates {
        rules.grace = choices.pick(&[Duration::from_secs(60), NEVER]);
        rules.linger = Some(NEVER);
        rules.has_hold_path = false;
        rules.rewritten_term = Some(Signal::TERM);
    }
    let has_no_settings = choices.one_in(3) && !is_slow;
    if has_no_settings {
        rules.grace = NEVER;
        rules.linger = None;
    }
    let is_cancel = rules.scope == Scope::Descendants && choices.one_in(3);
    if is_cancel {
        let millis: &[u64] = if cooperates { &[600_000] } else { &[600_000, 5000, 2000] };
        rules = cancel_rules(command, choices.millis(millis));
        if choices.one_in(2) {
            add_daemon(&mut kernel, choices);
        }
    }
    let signal =
        rules.rewritten_term.filter(|_| is_cancel || !choices.one_in(8)).unwrap_or(Signal::QUIT);
    let scan_takes = if is_slow { 400_000 } else { choices.pick(&[100, 1000, 3000]) };
    let scenario = Scenario {
        rules,
        request: Request { signal, is_images: signal == Signal::QUIT && choices.one_in(2) },
        cooperates,
        shows_masks: cooperates || !choices.one_in(6),
        has_pidfd: !choices.one_in(4),
        is_busy: choices.one_in(8),
        sight,
        scan_takes: Duration::from_micros(scan_takes),
        hook_takes: choices.millis(&[20, 5000]),
        outside: draw_outside(&mut kernel, is_cancel || (cooperates && has_no_settings), choices),
        reactions,
        shows_wchan: choices.one_in(2),
    };
    (scenario, kernel)
}

fn cancel_rules(command: Pid, timeout: Duration) -> Rules {
    Rules {
        command,
        scope: Scope::Descendants,
        order: Order::ParentsFirst,
        grace: NEVER,
        cancel_timeout: Some(timeout),
        rewritten_term: Some(Signal::TERM),
        ..Rules::default()
    }
}

fn draw_outside(
    kernel: &mut Kernel,
    needs_stop_signal: bool,
    choices: &mut Choices,
) -> Vec<(Duration, Outside)> {
    let mut outside = Vec::new();
    let stop_at = START + choices.millis(&[1, 5, 12]);
    let around_the_stop = |choices: &mut Choices| stop_at + choices.millis(&[0, 1, 3, 11, 20, 45]);
    let ends_by_itself = choices.one_in(4);
    if ends_by_itself {
        kernel.tasks[COMMAND].program.ends_at = Some(around_the_stop(choices));
    }
    if !ends_by_itself || needs_stop_signal || choices.one_in(2) {
        outside.push((stop_at + choices.millis(&[0, 0, 8]), Outside::StopSignal));
    }
    for _ in 0..choices.below(4) {
        use Outside::{HoldPathGoes, Newcomer, StopSignal};
        let event = choices.pick(&[Newcomer, Newcomer, Newcomer, HoldPathGoes, StopSignal]);
        outside.push((around_the_stop(choices), event));
    }
    outside.sort_by_key(|(at, _)| *at);
    outside
}
