//! The times that `docs/stop.md` gives, worked out afresh and not asked of the rules.

use std::collections::BTreeMap;
use std::time::Duration;

use jobinit::stop::{Event, NEVER, Rules};

pub const DEFAULT_LINGER: Duration = Duration::from_millis(750);

const LONGEST_WAIT: Duration = Duration::from_secs(20);

pub struct Times<'a> {
    rules: &'a Rules,
    pub stop_signals: Vec<Duration>,
    command_has_ended: bool,
    /// When the stop began to reach the whole scope.
    pub everyone_since: Duration,
    /// Since when, in truth, only leftovers and relays have been left.
    pub leftovers_since: Duration,
    /// A daemon that became due stays so, although the command's end begins a new phase.
    pub daemons_wait_is_over: bool,
    /// Each deadline that has stood, and when it last did.
    deadlines: BTreeMap<Duration, Duration>,
    /// When each hold is over, or `NEVER` while that is not known.
    path_gone: Duration,
    hook_ended: Duration,
}

impl<'a> Times<'a> {
    pub fn new(rules: &'a Rules) -> Self {
        let never_if = |holds| if holds { NEVER } else { Duration::ZERO };
        Self {
            rules,
            stop_signals: Vec::new(),
            command_has_ended: false,
            everyone_since: NEVER,
            leftovers_since: NEVER,
            daemons_wait_is_over: false,
            deadlines: BTreeMap::new(),
            path_gone: never_if(rules.has_hold_path),
            hook_ended: never_if(rules.has_hook),
        }
    }

    pub fn note(&mut self, event: Event, now: Duration) {
        self.deadlines.insert(self.nearest_deadline(), now);
        self.daemons_wait_is_over |= now >= self.end_of_daemons_wait();
        match event {
            Event::StopSignal(_) => self.stop_signals.push(now),
            Event::CommandEnded => self.command_has_ended = true,
            Event::HookEnded => self.hook_ended = self.hook_ended.min(now),
            Event::HoldPathGone => self.path_gone = self.path_gone.min(now),
            _ => {}
        }
        let reaches_everyone = match event {
            Event::CommandEnded => !self.rules.wait_for_all || !self.stop_signals.is_empty(),
            Event::NoChildrenLeft => true,
            Event::StopSignal(_) if self.rules.is_cancel() => true,
            _ => self.command_has_ended && now >= self.hold_ends(),
        };
        if reaches_everyone {
            self.everyone_since = self.everyone_since.min(now);
        }
    }

    /// Leaves the rule for leftovers aside.
    pub fn deadline(&self) -> Duration {
        let grace = self.rules.grace;
        let signalled = self.stop_signals.first();
        if let Some((&at, timeout)) = signalled.zip(self.rules.cancel_timeout) {
            return at + timeout;
        }
        let margin = (grace / 5).min(Duration::from_secs(1));
        let linger = self.rules.linger.unwrap_or(signalled.map_or(DEFAULT_LINGER, |_| NEVER));
        let by_linger = self.everyone_since.saturating_add(linger);
        signalled.filter(|_| grace != NEVER).map_or(NEVER, |&at| at + grace - margin).min(by_linger)
    }

    pub fn leftovers_deadline(&self) -> Duration {
        let applies = self.rules.linger.is_none() && !self.rules.wait_for_all;
        if applies { self.leftovers_since.saturating_add(DEFAULT_LINGER) } else { NEVER }
    }

    pub fn nearest_deadline(&self) -> Duration {
        self.deadline().min(self.leftovers_deadline())
    }

    /// A wait that was cut short for one deadline does not grow when that moves.
    pub fn nearest_deadline_since(&self, since: Duration) -> Duration {
        let earlier = self.deadlines.iter().find(|&(_, &stood)| stood >= since);
        earlier.map_or(NEVER, |(&at, _)| at).min(self.nearest_deadline())
    }

    /// Whether the runtime's KILL is the deadline.
    pub fn is_period_unknown(&self) -> bool {
        !self.stop_signals.is_empty() && self.rules.grace == NEVER && self.rules.linger.is_none()
    }

    /// The deadline, or else the one that the usual grace period would give.
    fn expected_end(&self, from: Duration) -> Duration {
        let usual = Duration::from_secs(if self.rules.is_in_pod { 29 } else { 9 });
        if self.is_period_unknown() {
            from.saturating_add(usual).min(self.deadline())
        } else {
            self.deadline()
        }
    }

    pub fn hold_ends(&self) -> Duration {
        let Some(&began) = self.stop_signals.first() else { return NEVER };
        let all_done = (began + self.rules.stop_delay).max(self.path_gone).max(self.hook_ended);
        let second_signal = self.stop_signals.get(1).copied().unwrap_or(NEVER);
        all_done.min(before(self.deadline(), 10, began)).min(second_signal).min(self.everyone_since)
    }

    pub fn signals_begin(&self) -> Duration {
        self.hold_ends().min(self.everyone_since)
    }

    fn phase_began(&self) -> Duration {
        if self.everyone_since == NEVER { self.hold_ends() } else { self.everyone_since }
    }

    /// A command that outlives the usual period has shown that the real one is longer.
    fn period_began(&self) -> Duration {
        let (first, last) = (self.signals_begin(), self.phase_began());
        if last < self.expected_end(first) { first } else { last }
    }

    /// When children stop waiting for their parents. With no deadline at all, that is after 20 s.
    pub fn end_of_long_waits(&self) -> Duration {
        self.end_of_long_wait(self.period_began(), self.phase_began())
    }

    /// By the nearest deadline that has stood since then.
    pub fn earliest_end_of_long_wait_from(&self, since: Duration) -> Duration {
        self.end_of_long_wait(since, since)
            .min(self.end_of_long_wait(self.period_began(), since))
            .min(before(self.nearest_deadline_since(since), 10, since))
    }

    fn end_of_long_wait(&self, period_began: Duration, since: Duration) -> Duration {
        match before(self.expected_end(period_began), 10, since) {
            NEVER => since.saturating_add(LONGEST_WAIT),
            at => at,
        }
    }

    /// From then on, shells count as waiting whatever they do.
    pub fn polling_ends(&self) -> Duration {
        if self.deadline() == NEVER || self.rules.is_cancel() {
            self.phase_began().saturating_add(LONGEST_WAIT)
        } else {
            NEVER
        }
    }

    fn end_of_daemons_wait(&self) -> Duration {
        let from = self.phase_began();
        let end = if self.command_has_ended {
            self.expected_end(self.period_began())
        } else {
            self.deadline()
        };
        before(end, 2, from)
    }
}

/// `seconds` before `end`, or at half of the time that was left `from` then.
fn before(end: Duration, seconds: u64, from: Duration) -> Duration {
    match end {
        NEVER => NEVER,
        at => at - (at.saturating_sub(from) / 2).min(Duration::from_secs(seconds)),
    }
}
