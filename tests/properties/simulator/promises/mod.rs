//! What `docs/stop.md` promises. An exception here is a limit there, or a race in `docs/design.md`.

use std::collections::BTreeSet;
use std::time::Duration;

use jobinit::processes::Scope;
use jobinit::stop::{Event, NEVER, Rules};
use jobinit::sys::{Pid, Signal, Target};

use super::kernel::{COMMAND, Id, JOBINIT, Kernel, Origin, Suspension, Task, is_request};
use super::programs::{Reaction, Role};
use super::scenario::{Scenario, Sight};
use super::times::Times;
pub use races::Race;
use races::Races;

const KILL_PATIENCE: Duration = Duration::from_millis(200);
/// Coming to rest, and then the parents that are watched.
const LONGEST_FREEZE: Duration = Duration::from_millis(1750);
/// A stop in which all cooperate has a few waits of a second, and none for the deadline.
const LONGEST_GOOD_STOP: Duration = Duration::from_secs(10);
/// Shells get this long to settle, and an end that nothing announces to be noticed.
const LONGEST_DELAY: Duration = Duration::from_millis(1100);
/// How long a run with no deadline is followed.
const HORIZON: Duration = Duration::from_secs(32);

/// Panics with the whole state unless `$holds`.
macro_rules! promise {
    ($self:ident, $kernel:ident, $holds:expr, $($broken:tt)+) => {
        assert!($holds, "{}\n{}", format_args!($($broken)+), $self.describe($kernel))
    };
}

mod account;
mod cancel;
mod census;
mod parents;
mod races;
mod roles;
mod standstill;
mod work;

pub struct Promises<'a> {
    scenario: &'a Scenario,
    rules: &'a Rules,
    times: Times<'a>,
    start: Duration,
    scans: Vec<Duration>,
    /// What the slow handlers and relays need, one after the other.
    slow_work: Duration,
    was_blind: bool,
    /// jobinit has sent KILL, or the runtime has.
    has_killed: bool,
    /// The last time that anything in scope was known to live.
    last_life: Duration,
    /// One that was not jobinit's child has ended during the last scan, too early to be awaited.
    has_silent_end: bool,
    census: census::Census,
    /// A scan has shown no job, only daemons and the like.
    job_was_gone: bool,
    /// Those that a shell with a trap had in the background when it got its signal.
    helpers: BTreeSet<Id>,
    pub races: Races,
    standstill: standstill::Standstill,
    pub sent: Vec<(Duration, Target, Signal)>,
}

impl<'a> Promises<'a> {
    pub fn new(scenario: &'a Scenario, kernel: &Kernel) -> Self {
        Self {
            scenario,
            rules: &scenario.rules,
            times: Times::new(&scenario.rules),
            start: kernel.now,
            scans: Vec::new(),
            slow_work: kernel
                .tasks
                .iter()
                .filter_map(|it| it.program.trap_takes.or(it.program.finishes_in))
                .filter(|&it| it > LONGEST_DELAY)
                .sum(),
            was_blind: false,
            has_killed: false,
            last_life: kernel.now,
            has_silent_end: false,
            census: census::Census::default(),
            job_was_gone: false,
            helpers: BTreeSet::new(),
            races: Races::default(),
            standstill: standstill::Standstill::default(),
            sent: Vec::new(),
        }
    }

    pub fn note_event(&mut self, event: Event, kernel: &mut Kernel) {
        let was_held = !self.times.stop_signals.is_empty() && kernel.now < self.times.hold_ends();
        if !self.has_killed {
            self.times.note(event, kernel.now);
        }
        kernel.note("a hold is cut short", was_held && kernel.now >= self.times.hold_ends());
    }

    pub fn note_scan(&mut self, can_see: bool, kernel: &mut Kernel) {
        kernel.note("sight comes back", can_see && self.was_blind);
        self.was_blind |= !can_see;
        self.has_silent_end = false;
        let is_first = self.scans.is_empty() && !self.sent.iter().any(|it| is_request(it.2));
        self.take_census(is_first, kernel);
        if can_see {
            self.note_races_at_scan(kernel);
            let now = kernel.now;
            for task in kernel.tasks.iter_mut().filter(|it| !it.has_ended()) {
                task.seen_at.get_or_insert(now);
                task.seen_in_group = task.group;
                task.seen_in_session = task.session;
            }
        }
        self.job_was_gone |= !self.job_lives(kernel);
        self.scans.push(kernel.now);
        let is_calm = self.scans.len() < 1500 + (kernel.now - self.start).as_millis() as usize / 4;
        promise!(self, kernel, is_calm, "it scans all the time");
    }

    /// Before a process's turn: a clean-up must still be able to print.
    pub fn note_turn(&self, id: Id, kernel: &mut Kernel) {
        let task = &kernel.tasks[id];
        let output =
            task.pipes[1].filter(|it| task.program.has_trapped && kernel.broken_pipes.contains(it));
        if let Some(pipe) = output.filter(|_| !self.was_blind && !self.has_killed) {
            let is_read = kernel.living().any(|(_, it)| it.pipes[0] == Some(pipe));
            promise!(
                self,
                kernel,
                is_read || kernel.is_kept(pipe, false),
                "task {id} gets SIGPIPE"
            );
            kernel.note("a pipe is kept for a clean-up", !is_read);
        }
    }

    /// What a limit can be missed by: scans that are under way, and the simulator's own steps.
    fn slack(&self) -> Duration {
        self.scenario.scan_takes * 4 + Duration::from_millis(8)
    }

    /// Whether jobinit sees all, and has the time for a stage that takes up to `needed`.
    fn is_at_ease(&self, needed: Duration, kernel: &Kernel) -> bool {
        let deadline = self.times.nearest_deadline();
        self.scenario.shows_masks
            && !self.was_blind
            && !self.has_killed
            && deadline.saturating_sub(kernel.now) / 4 > needed + self.slack() * 2
            && self.slack() < KILL_PATIENCE
    }

    /// The end of a wait that takes `longest`, or half of the time that is left.
    fn patience(&self, since: Duration, longest: Duration) -> Duration {
        let deadline = self.times.nearest_deadline_since(since);
        since.saturating_add(longest.min(deadline.saturating_sub(since) / 2))
    }

    pub fn is_in_scope(&self, id: Id, task: &Task) -> bool {
        task.origin != Origin::Stranger
            && (!matches!(self.rules.scope, Scope::Command(_)) || id == COMMAND)
    }

    fn left<'k>(&self, kernel: &'k Kernel) -> impl Iterator<Item = (Id, &'k Task)> {
        kernel.living().filter(|(id, task)| self.is_in_scope(*id, task))
    }

    fn is_unseen(&self, task: &Task) -> bool {
        task.born_at
            .max(task.moved_at)
            .is_some_and(|at| self.scans.last().is_none_or(|&scan| at >= scan))
    }

    /// Whether a stop with no deadline has gone on for long enough.
    pub fn is_abandoned(&mut self, kernel: &mut Kernel) -> bool {
        let is_over = self.times.deadline() > self.start + HORIZON * 2
            && kernel.now > self.start + HORIZON + self.slack() * 4;
        if is_over && !self.has_killed {
            self.check_rest(kernel);
            kernel.note("it waits with no deadline", true);
            self.has_killed = true;
        }
        is_over
    }

    pub fn check_time(&mut self, kernel: &mut Kernel) {
        self.times.note(Event::TimePassed, kernel.now);
        let (now, slack) = (kernel.now, self.slack());
        let limit = self.times.deadline().saturating_add(KILL_PATIENCE + slack);
        promise!(self, kernel, now <= limit, "it runs past its deadline");
        if let Some(&signalled) = self.times.stop_signals.first() {
            let grace = self.rules.grace.max(Duration::from_millis(50)).saturating_add(slack);
            promise!(self, kernel, now - signalled <= grace, "it outlasts the grace");
        }

        self.note_standstill(kernel);
        if self.scenario.cooperates && !self.has_killed {
            let limit =
                self.times.signals_begin().saturating_add(LONGEST_GOOD_STOP + self.slow_work);
            promise!(
                self,
                kernel,
                now <= limit || self.is_held_by_race(kernel),
                "all cooperate, and yet the stop drags on"
            );
        }

        let is_spared = |(id, task): &(Id, &Task)| {
            let is_relay = matches!(task.program.role, Role::Relay(_));
            (is_relay && task.program.ends_at.is_none())
                || kernel.is_launcher(task)
                || self.census.cannot_react.contains(id)
                || task.seen_at.is_none()
        };
        let has_leftovers =
            self.census.cannot_react.iter().any(|&id| !kernel.tasks[id].has_ended());
        let is_finished = has_leftovers && self.left(kernel).all(|it| is_spared(&it));
        self.times.leftovers_since =
            if is_finished { self.times.leftovers_since.min(now) } else { NEVER };
        let limit = self.times.leftovers_deadline().saturating_add(LONGEST_DELAY + slack);
        let is_graced = !self.was_blind && !self.has_killed && self.rules.rewritten_term.is_some();
        promise!(self, kernel, now <= limit || !is_graced, "a leftover holds the stop");

        if self.left(kernel).next().is_some() || now < self.times.signals_begin() {
            self.last_life = now;
        }
        let is_watching = self.scenario.has_pidfd
            && !self.was_blind
            && !self.has_silent_end
            && kernel.tasks.iter().all(|it| it.born_at.is_none() || it.origin != Origin::Visitor);
        let latency = if is_watching { Duration::from_millis(10) } else { LONGEST_DELAY };
        let is_prompt = self.has_killed
            || now <= self.last_life.max(self.times.signals_begin().min(now)) + latency + slack;
        promise!(self, kernel, is_prompt, "it stays after the last process");

        // su may suspend itself where a blind jobinit cannot see it.
        for (id, task) in
            kernel.living().filter(|(_, it)| !(self.was_blind && it.program.mirrors_children))
        {
            if let Some(Suspension::ByJobinit(since)) = task.suspension {
                let since = since.max(self.is_kept_stopped_until(task, kernel));
                let longest = LONGEST_FREEZE + LONGEST_DELAY * task.program.mirrors_children.into();
                promise!(
                    self,
                    kernel,
                    now <= since + longest + slack * 3,
                    "task {id} stays frozen"
                );
            }
        }
    }

    /// A shell whose trap is to wait for its foreground command may stay stopped until that has ended.
    fn is_kept_stopped_until(&self, shell: &Task, kernel: &Kernel) -> Duration {
        if shell.program.reaction != Reaction::Traps || shell.asked_at.is_none() {
            return Duration::ZERO;
        }
        // Nothing shows whether it waits for that command, or is inside `wait`.
        let is_command = |it: &&Task| it.parent == shell.pid && !it.program.is_clean_up();
        let mut ends =
            kernel.tasks.iter().filter(is_command).map(|it| it.ended_at.unwrap_or(kernel.now));
        ends.next_back().unwrap_or_default().min(self.times.end_of_long_waits())
    }

    pub fn check_signal(&mut self, target: Target, signal: Signal, kernel: &mut Kernel) {
        self.times.note(Event::TimePassed, kernel.now);
        self.sent.push((kernel.now, target, signal));
        let can_be_named = match target {
            Target::Process(pid) | Target::Group(pid) => pid > 1,
            Target::Everyone => self.rules.scope == Scope::Namespace,
        };
        promise!(self, kernel, can_be_named, "{target} must never be addressed");
        promise!(
            self,
            kernel,
            kernel.now >= self.times.signals_begin(),
            "a signal during the hold"
        );
        if signal == Signal::KILL && !self.has_killed {
            let is_in_vain = self.scenario.cooperates && !self.is_held_by_race(kernel);
            promise!(self, kernel, !is_in_vain, "all cooperate, and yet it kills");
            let is_early = kernel.now < self.times.deadline();
            let is_hidden = |(id, it): (Id, &Task)| self.may_be_left(id, it, kernel);
            let has_leftovers = !self.census.cannot_react.is_empty()
                || (self.rules.scope != Scope::Namespace && self.has_only_just_seen(kernel));
            let may_be_early =
                has_leftovers && self.rules.linger.is_none() && !self.rules.wait_for_all;
            promise!(
                self,
                kernel,
                !is_early || (may_be_early && self.left(kernel).all(is_hidden)),
                "KILL before the deadline"
            );
            kernel.note("a leftover is killed early", is_early);
            self.check_rest(kernel);
            self.has_killed = true;
        }
        let is_sweep = (target, signal) == (Target::Everyone, Signal::TERM);
        kernel.note("kill(-1) stands in for a scan", is_sweep);

        if let Target::Group(group) = target
            && signal != Signal::CONT
        {
            self.note_who_has_left(group, kernel);
        }
        let recipients = kernel.recipients(target);
        for &id in &recipients {
            let task = kernel.tasks[id].clone();
            promise!(self, kernel, self.is_in_scope(id, &task), "task {id} is outside the scope");
            if self.rules.is_cancel() {
                self.check_signal_of_cancel(id, signal, kernel);
            }
            if kernel.is_forbidden(&task) {
                continue;
            }
            if signal == Signal::HUP {
                let is_job = |job: &Task| {
                    job.born_at.is_none()
                        && !matches!(job.program.role, Role::Relay(_) | Role::Reader)
                };
                let has_job = !matches!(self.rules.scope, Scope::Command(_))
                    && kernel.children_of(id).any(is_job);
                let is_due = task.program.role == Role::Prompt && !has_job;
                promise!(self, kernel, is_due, "task {id} gets HUP, and is no idle prompt");
                kernel.note("a prompt is hung up", true);
            } else if is_request(signal) {
                self.check_count(id, &task, kernel);
                if task.requests() == 0 && !self.was_blind {
                    self.check_role(id, &task, signal, kernel);
                }
                self.check_children_are_known(id, &recipients, kernel);
                self.note_helpers(id, kernel);
                self.note_races_at_signal(id, kernel);
            }
            let was_suspended = task.suspension == Some(Suspension::ByUser);
            kernel
                .note("a suspended process is continued", was_suspended && signal == Signal::CONT);
        }
    }

    /// Whether every scan but the last has failed. What jobinit cannot see counts as a leftover.
    fn has_only_just_seen(&self, kernel: &Kernel) -> bool {
        self.was_blind && kernel.tasks[JOBINIT].seen_at >= self.scans.last().copied()
    }

    /// Whether jobinit need not wait for it once the rest have ended.
    fn may_be_left(&self, id: Id, task: &Task, kernel: &Kernel) -> bool {
        self.is_unseen(task)
            || self.census.cannot_react.contains(&id)
            || (task.pipes[0].is_some() && task.program.ends_at.is_none())
            || kernel.is_launcher(task)
            || self.outlives_cancel(task, kernel)
            || self.was_blind
    }

    /// For a process that has just ended by itself or of a signal.
    pub fn check_end(&mut self, id: Id, anchored: &[Pid], kernel: &mut Kernel) {
        let task = kernel.tasks[id].clone();
        let scan_ends = self.scans.last().map(|&at| at + self.scenario.scan_takes);
        self.has_silent_end |=
            Some(kernel.now) <= scan_ends && task.parent != kernel.tasks[JOBINIT].pid;
        // With too little time to wait for the frozen, jobinit signals them regardless.
        if !self.was_blind
            && !self.has_killed
            && self.times.nearest_deadline().saturating_sub(kernel.now) > KILL_PATIENCE
            && self.slack() < KILL_PATIENCE
        {
            // An exec is not frozen, and its child may have left its group since the scan that chose it.
            let may_be_hung_up = |it: &Task| {
                it.program.mirrors_children || (task.parent == 0 && it.moved_at.is_some())
            };
            let paused = kernel.living().filter(|(_, it)| it.is_paused() && !may_be_hung_up(it));
            let mut groups = paused.map(|(_, it)| it.group);
            let is_hung_up =
                groups.any(|group| anchored.contains(&group) && !kernel.is_anchored(group));
            let holds = !is_hung_up || self.races.excuse(id, &[Race::LeftGroupUnseen], kernel);
            promise!(self, kernel, holds, "the end of task {id} hangs up a frozen group");
        }
        let was_cut = task.pipes[0].is_some_and(|pipe| kernel.cut_pipes.contains(&pipe));
        let can_tell =
            !self.was_blind && !self.rules.single_child && self.rules.rewritten_term.is_some();
        if task.program.role == Role::Reader && can_tell && !self.has_killed {
            promise!(
                self,
                kernel,
                !was_cut || task.requests() > 0,
                "task {id} takes a cut stream for a whole one"
            );
            let writer = &kernel.tasks[task.pipes[0].unwrap() as Id];
            kernel.note(
                "a reader in another group is told",
                task.requests() > 0 && writer.group != task.group,
            );
        }
        if task.requests() == 0 && !self.scans.is_empty() {
            let role = task.program.role;
            kernel.note("a relay ends at end of file", matches!(role, Role::Relay(_)));
            kernel.note("a wrapper ends with its child", role == Role::Wrapper);
            kernel.note(
                "a clean-up ends in a new group",
                role == Role::CleanUp && task.moved_at.is_some(),
            );
        }
    }

    pub fn check_exit(&self, kernel: &mut Kernel) {
        if self.rules.is_cancel() {
            self.check_end_of_cancel(kernel);
        }
        let left: Vec<_> = self.left(kernel).map(|(id, task)| (id, task.clone())).collect();
        for (id, task) in &left {
            let was_killed = task.received.contains(&Signal::KILL)
                || self.rules.is_cancel()
                || self.is_unseen(task)
                || kernel.is_forbidden(task);
            // Blind, jobinit knows only of the command's group, unless it is PID 1.
            let is_hidden =
                self.was_blind && self.rules.scope != Scope::Namespace && *id != COMMAND;
            promise!(self, kernel, was_killed || is_hidden, "it exits while task {id} lives");
            let is_paused = task.stop_is_pending || task.is_paused();
            let is_hidden = self.was_blind && task.program.mirrors_children;
            promise!(self, kernel, !is_paused || is_hidden, "it leaves task {id} frozen");
            kernel.note("the command outlives KILL", *id == COMMAND);
        }
        kernel.note(if self.has_killed { "it kills" } else { "it ends with no KILL" }, true);
        kernel.note("all cooperate", self.scenario.cooperates && !self.has_killed);
        kernel.note("it never has a table", self.scenario.sight == Sight::Blind);
        let scope = match self.rules.scope {
            Scope::Namespace => "the scope is the namespace",
            Scope::Cgroup(_) => "the scope is the cgroup",
            Scope::Descendants => "the scope is the descendants",
            Scope::Command(_) => "the scope is the command",
        };
        kernel.note(scope, true);
    }
}
