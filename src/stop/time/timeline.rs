//! When: the phases of a stop, its holds, and its deadline. Times count from any fixed moment.

use std::time::Duration;

use crate::processes::MANY_PROCESSES;
use crate::stop::model::limits::{
    DAEMONS_LEAD, DEFAULT_LINGER, KILL_PATIENCE, LEAST_KILL_PATIENCE, LONGEST_MARGIN,
    MARGIN_PER_PROCESS, NEAR_DEADLINE, UNTIMED_WAIT, USUAL_PERIOD, USUAL_PERIOD_IN_POD,
};
use crate::stop::model::{Event, NEVER, Request, Rules};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Phase {
    #[default]
    Running,
    Holding,
    /// The command lives, and the stop reaches its group.
    Command,
    /// The command has ended, and the stop reaches the whole scope.
    Everyone,
    Killing,
    Done,
    /// Something has outlived KILL.
    GaveUp,
}

impl Phase {
    pub fn is_over(self) -> bool {
        matches!(self, Self::Done | Self::GaveUp)
    }
}

/// The KILL that is due, and the setting that it comes from.
#[derive(Clone, Copy, Debug)]
pub struct Deadline {
    pub at: Duration,
    pub allowed: Duration,
    pub from_grace: bool,
}

#[derive(Default)]
pub struct Timeline {
    rules: Rules,
    /// As of the last event.
    now: Duration,
    phase: Phase,
    phase_began: Duration,
    /// The usual grace period counts from here.
    period_began: Duration,
    /// The first stop signal, and when it came.
    request: Option<(Request, Duration)>,
    /// That signal, if the command outlived the hold.
    forwarded: Option<Request>,
    /// A further stop signal, yet to be forwarded.
    repeat: Option<Request>,
    command_lives: bool,
    waits_for_path: bool,
    waits_for_hook: bool,
    everyone_since: Option<Duration>,
    /// Since when only leftovers, and the relays that they hold open, have been left.
    leftovers_since: Option<Duration>,
    /// How many may outlast their signal, if they are too many for the usual margin; else 0.
    survivors: u32,
}

impl Timeline {
    pub fn new(rules: Rules) -> Self {
        Self {
            rules,
            command_lives: true,
            waits_for_path: rules.has_hold_path,
            waits_for_hook: rules.has_hook,
            ..Self::default()
        }
    }

    /// Every event in every phase.
    pub fn handle(&mut self, event: Event, now: Duration) {
        use Phase::{Command, Done, Everyone, GaveUp, Holding, Killing, Running};
        self.now = self.now.max(now);
        match event {
            Event::StopSignal(request) => match self.phase {
                Running => {
                    self.request = Some((request, self.now));
                    self.enter(Holding);
                }
                Holding => self.end_hold(),
                Command | Everyone if self.request.is_some() => self.repeat = Some(request),
                Command | Everyone => self.request = Some((request, self.now)),
                Killing | Done | GaveUp => {}
            },
            Event::CommandEnded => {
                self.command_lives = false;
                match self.phase {
                    Running if self.rules.wait_for_all => {}
                    Running | Holding | Command => self.enter(Everyone),
                    Everyone | Killing | Done | GaveUp => {}
                }
            }
            Event::NoChildrenLeft => match self.phase {
                Running | Holding => self.enter(Everyone),
                Command | Everyone | Killing | Done | GaveUp => {}
            },
            Event::HookEnded => self.waits_for_hook = false,
            Event::HoldPathGone => self.waits_for_path = false,
            Event::OtherProcessEnded | Event::FrozeEveryone | Event::TimePassed => {}
        }
        if self.phase == Holding && self.now >= self.hold_ends() {
            self.end_hold();
        }
    }

    pub fn enter(&mut self, phase: Phase) {
        // A command that has outlived the usual period has shown that the real one is longer.
        if self.phase != Phase::Command || self.now >= self.expected_end(self.period_began) {
            self.period_began = self.now;
        }
        self.phase = phase;
        self.phase_began = self.now;
        if phase == Phase::Everyone {
            self.everyone_since.get_or_insert(self.now);
        }
    }

    fn end_hold(&mut self) {
        self.forwarded = self.request.map(|(request, _)| request);
        let command_goes_first = self.command_lives && !self.rules.is_cancel();
        self.enter(if command_goes_first { Phase::Command } else { Phase::Everyone });
    }

    /// Takes from a scan the two things that move the deadline.
    pub fn note_who_is_left(&mut self, only_leftovers: bool, survivors: usize) {
        if only_leftovers {
            self.leftovers_since.get_or_insert(self.now);
        } else {
            self.leftovers_since = None;
        }
        self.survivors = if survivors < MANY_PROCESSES { 0 } else { survivors as u32 };
    }

    pub fn take_repeat(&mut self) -> Option<Request> {
        self.repeat.take()
    }

    pub fn rules(&self) -> &Rules {
        &self.rules
    }

    pub fn now(&self) -> Duration {
        self.now
    }

    pub fn phase(&self) -> Phase {
        self.phase
    }

    pub fn has_had_stop_signal(&self) -> bool {
        self.request.is_some()
    }

    pub fn forwarded(&self) -> Option<Request> {
        self.forwarded
    }

    pub fn repeat(&self) -> Option<Request> {
        self.repeat
    }

    pub fn command_lives(&self) -> bool {
        self.command_lives
    }

    pub fn waits_for_path(&self) -> bool {
        self.waits_for_path
    }

    pub fn waits_for_hook(&self) -> bool {
        self.waits_for_hook
    }

    pub fn has_many_survivors(&self) -> bool {
        self.survivors > 0
    }

    pub fn hold_ends(&self) -> Duration {
        let waits = self.waits_for_path || self.waits_for_hook;
        let delay = if waits { NEVER } else { self.rules.stop_delay };
        self.phase_began.saturating_add(delay).min(before(
            self.deadline().at,
            NEAR_DEADLINE,
            self.phase_began,
        ))
    }

    pub fn deadline(&self) -> Deadline {
        self.deadline_for(self.leftovers_since)
    }

    fn deadline_for(&self, leftovers_since: Option<Duration>) -> Deadline {
        let Rules { grace, linger, wait_for_all, .. } = self.rules;
        let requested_at = self.request.map_or(NEVER, |(_, at)| at);
        let usable = match self.rules.cancel_timeout {
            Some(timeout) => timeout,
            None if grace == NEVER => NEVER,
            None => grace.saturating_sub(self.margin()),
        };
        let by_grace = requested_at.saturating_add(usable);
        // After a stop signal, the default linger binds only what cannot react.
        let is_graced = linger.is_none() && self.has_had_stop_signal();
        let leftovers_since = leftovers_since.filter(|_| !wait_for_all);
        let linger_from = if is_graced { leftovers_since } else { self.everyone_since };
        let linger = linger.unwrap_or(DEFAULT_LINGER);
        let by_linger = linger_from.unwrap_or(NEVER).saturating_add(linger);
        let from_grace = by_grace <= by_linger;
        let allowed = if from_grace { usable } else { linger };
        Deadline { at: by_grace.min(by_linger), allowed, from_grace }
    }

    /// Whether the runtime's KILL is the deadline, and nobody has said when that comes.
    pub fn is_period_unknown(&self) -> bool {
        self.has_had_stop_signal() && self.rules.grace == NEVER && self.rules.linger.is_none()
    }

    /// While the command lives, this extends the stop to all that do not descend from it.
    pub fn near_deadline(&self) -> Duration {
        before(self.expected_end(self.period_began), NEAR_DEADLINE, self.phase_began)
    }

    /// From then on, a loop of `sleep` counts as waiting. Nothing else would end it.
    pub fn polling_ends(&self) -> Duration {
        match self.deadline().at == NEVER || self.rules.is_cancel() {
            true => self.phase_began.saturating_add(UNTIMED_WAIT),
            false => NEVER,
        }
    }

    /// When children stop waiting for their parents, with or without a deadline.
    pub fn end_of_long_waits(&self) -> Duration {
        or_untimed(self.near_deadline(), self.phase_began)
    }

    /// A cancel has no KILL to fear, so a clean-up keeps its helpers until the guard gives up.
    pub fn end_of_helpers_wait(&self) -> Duration {
        match self.rules.is_cancel() {
            true => before(self.deadline().at, NEAR_DEADLINE, self.phase_began),
            false => self.end_of_long_waits(),
        }
    }

    /// For a long wait that begins now. Who has just begun to work ends the leftovers' deadline.
    pub fn end_of_new_long_wait(&self) -> Duration {
        let end = self.deadline_for(None).at.min(self.usual_end(self.now));
        or_untimed(before(end, NEAR_DEADLINE, self.now), self.now)
    }

    /// When daemons stop waiting for the job. A guess takes none from a command that lives, since
    /// other inits leave it its daemons to the end.
    pub fn end_of_daemons_wait(&self) -> Duration {
        let since = self.phase_began;
        let end = if self.command_lives {
            self.deadline().at
        } else {
            self.expected_end(self.period_began)
        };
        before(end, DAEMONS_LEAD, since)
    }

    /// The end of a wait that began at `since`: it takes at most `1 / share` of the time left.
    pub fn patience(&self, since: Duration, longest: Duration, share: u32) -> Duration {
        since.saturating_add(longest.min(self.deadline().at.saturating_sub(since) / share))
    }

    /// No stage of a round takes more than a quarter of the time left.
    pub fn end_of_stage(&self, since: Duration, longest: Duration) -> Duration {
        self.patience(since, longest, 4)
    }

    /// Whether such a stage still has time.
    pub fn is_within(&self, since: Duration, longest: Duration) -> bool {
        self.now < self.end_of_stage(since, longest)
    }

    pub fn give_up_at(&self) -> Duration {
        let patience = (self.margin() / 2).min(KILL_PATIENCE).max(LEAST_KILL_PATIENCE);
        self.phase_began.saturating_add(patience)
    }

    /// The deadline or, if that is unknown, what it would be under the usual grace period.
    fn expected_end(&self, since: Duration) -> Duration {
        self.deadline().at.min(self.usual_end(since))
    }

    fn usual_end(&self, since: Duration) -> Duration {
        let period = match self.rules.is_in_pod {
            _ if !self.is_period_unknown() => NEVER,
            true => USUAL_PERIOD_IN_POD - LONGEST_MARGIN,
            false => USUAL_PERIOD - LONGEST_MARGIN,
        };
        since.saturating_add(period)
    }

    /// The end of the grace, which is kept for the KILL and the exit.
    fn margin(&self) -> Duration {
        let for_survivors =
            MARGIN_PER_PROCESS.saturating_mul(self.survivors).min(self.rules.grace / 2);
        (self.rules.grace / 5).min(LONGEST_MARGIN).max(for_survivors)
    }
}

/// `lead` before `end`, but no sooner than halfway there from `since`.
fn before(end: Duration, lead: Duration, since: Duration) -> Duration {
    match end {
        NEVER => NEVER,
        _ => end.saturating_sub(lead.min(end.saturating_sub(since) / 2)),
    }
}

fn or_untimed(end: Duration, since: Duration) -> Duration {
    if end == NEVER { since.saturating_add(UNTIMED_WAIT) } else { end }
}
