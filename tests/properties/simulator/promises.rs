//! What a stop promises. The times are worked out afresh here, not asked of the rules.

use std::collections::BTreeSet;
use std::time::Duration;

use jobinit::stop::{Event, NEVER, Rules, Scope};
use jobinit::sys::{Pid, Signal, Target};

use super::kernel::{COMMAND, Id, Kernel, Origin, Suspension, Task, is_request};
use super::programs::{Reaction, Role};
use super::scenario::{Scenario, Sight};

const KILL_PATIENCE: Duration = Duration::from_millis(200);
const LONGEST_SUSPENSION: Duration = Duration::from_millis(100);
/// Every obedient program of the simulator needs less than this.
const TIME_TO_OBEY: Duration = Duration::from_millis(230);
/// How long a run with no deadline is followed.
const HORIZON: Duration = Duration::from_millis(400);

/// Panics with the whole state unless `$holds`.
macro_rules! promise {
    ($self:ident, $kernel:ident, $holds:expr, $($broken:tt)+) => {
        assert!($holds, "{}\n{}", format_args!($($broken)+), $self.describe($kernel))
    };
}

pub struct Promises<'a> {
    scenario: &'a Scenario,
    rules: &'a Rules,
    start: Duration,
    stop_signals: Vec<Duration>,
    command_ended: Option<Duration>,
    /// When the command's end, or with `--wait-for-all` what follows it, began the second wave.
    second_wave: Option<Duration>,
    /// When each hold is over, or `NEVER` while that is not known.
    path_gone: Duration,
    hook_ended: Duration,
    looks: Vec<Duration>,
    was_blind: bool,
    has_killed: bool,
    /// The last time that anything in scope was known to live.
    last_life: Duration,
    /// Groups that got a signal member by member, with no pause.
    split_groups: BTreeSet<Pid>,
    sent: Vec<(Duration, Target, Signal)>,
}

impl<'a> Promises<'a> {
    pub fn new(scenario: &'a Scenario, kernel: &Kernel) -> Self {
        let rules = &scenario.rules;
        let never_if = |holds| if holds { NEVER } else { Duration::ZERO };
        Self {
            scenario,
            rules,
            start: kernel.now,
            stop_signals: Vec::new(),
            command_ended: None,
            second_wave: None,
            path_gone: never_if(rules.holds_for_path),
            hook_ended: never_if(rules.holds_for_hook),
            looks: Vec::new(),
            was_blind: false,
            has_killed: false,
            last_life: kernel.now,
            split_groups: BTreeSet::new(),
            sent: Vec::new(),
        }
    }

    pub fn note_event(&mut self, event: Event, kernel: &mut Kernel) {
        let now = kernel.now;
        let was_held = !self.stop_signals.is_empty() && now < self.hold_ends();
        match event {
            Event::StopSignal(_) if !self.has_killed => self.stop_signals.push(now),
            Event::CommandEnded => self.command_ended = Some(now),
            Event::HookEnded => self.hook_ended = now,
            Event::HoldPathGone => self.path_gone = now,
            _ => {}
        }
        let begins_second_wave = match event {
            Event::CommandEnded => !self.rules.wait_for_all || !self.stop_signals.is_empty(),
            Event::NoChildrenLeft => true,
            _ => self.command_ended.is_some() && now >= self.hold_ends(),
        };
        if begins_second_wave && !self.has_killed {
            self.second_wave.get_or_insert(now);
        }
        kernel.note("a hold is cut short", was_held && now >= self.hold_ends());
    }

    pub fn note_look(&mut self, can_see: bool, kernel: &mut Kernel) {
        kernel.note("sight comes back", can_see && self.was_blind);
        self.was_blind |= !can_see;
        self.looks.push(kernel.now);
        self.check_time(kernel);
    }

    fn deadline(&self) -> Duration {
        let grace = self.rules.grace;
        let signalled = self.stop_signals.first().filter(|_| grace != NEVER);
        let margin = (grace / 5).min(Duration::from_secs(1));
        let default_linger = signalled.map_or(Duration::from_millis(750), |_| NEVER);
        let linger = self.rules.linger.unwrap_or(default_linger);
        let by_linger = self.second_wave.map_or(NEVER, |at| at.saturating_add(linger));
        signalled.map_or(NEVER, |&at| at + grace - margin).min(by_linger)
    }

    fn last_call(&self, from: Duration) -> Duration {
        match self.deadline() {
            NEVER => NEVER,
            at => at - (at.saturating_sub(from) / 2).min(Duration::from_secs(10)),
        }
    }

    fn hold_ends(&self) -> Duration {
        let Some(&began) = self.stop_signals.first() else { return NEVER };
        let all_done = (began + self.rules.stop_delay).max(self.path_gone).max(self.hook_ended);
        let cut_short = self.stop_signals.get(1).copied().into_iter().chain(self.second_wave);
        cut_short.fold(all_done.min(self.last_call(began)), Duration::min)
    }

    fn waves_begin(&self) -> Duration {
        self.hold_ends().min(self.second_wave.unwrap_or(NEVER))
    }

    /// What a limit can be missed by: looks that are under way, and the simulator's own steps.
    fn slack(&self) -> Duration {
        self.scenario.look_takes * 4 + Duration::from_millis(5)
    }

    fn is_in_scope(&self, id: Id, task: &Task) -> bool {
        task.origin != Origin::Stranger && (self.rules.scope != Scope::Command || id == COMMAND)
    }

    fn left<'k>(&self, kernel: &'k Kernel) -> impl Iterator<Item = (Id, &'k Task)> {
        kernel.living().filter(|(id, task)| self.is_in_scope(*id, task))
    }

    pub fn may_wait_for_ever(&self, kernel: &Kernel) -> bool {
        self.deadline() == NEVER && kernel.now > self.start + HORIZON + self.slack() * 4
    }

    pub fn check_time(&mut self, kernel: &Kernel) {
        let (now, slack) = (kernel.now, self.slack());
        let limit = self.deadline().saturating_add(KILL_PATIENCE + slack);
        promise!(self, kernel, now <= limit, "it runs past its deadline");
        if let Some(&signalled) = self.stop_signals.first() {
            let grace = self.rules.grace.max(Duration::from_millis(50));
            promise!(
                self,
                kernel,
                now - signalled <= grace.saturating_add(slack),
                "it outlasts the grace"
            );
        }

        if self.left(kernel).next().is_some() || now < self.waves_begin() {
            self.last_life = now;
        }
        let is_prompt = now <= self.last_life + Duration::from_millis(10) + slack;
        promise!(self, kernel, is_prompt, "it stays after the last process");

        // su may suspend itself where a blind jobinit cannot see it.
        let visible = |task: &Task| !(self.was_blind && task.program.mirrors_children);
        for (id, task) in kernel.living().filter(|(_, task)| visible(task)) {
            if let Some(Suspension::ByJobinit(since)) = task.suspension {
                let is_brief = now <= since + LONGEST_SUSPENSION + slack * 3;
                promise!(self, kernel, is_brief, "task {id} stays suspended");
            }
        }
    }

    pub fn check_signal(&mut self, target: Target, signal: Signal, kernel: &mut Kernel) {
        self.sent.push((kernel.now, target, signal));
        let can_be_named = match target {
            Target::Process(pid) | Target::Group(pid) => pid > 1,
            Target::Everyone => self.rules.scope == Scope::Namespace,
        };
        promise!(self, kernel, can_be_named, "{target} must never be addressed");
        promise!(self, kernel, kernel.now >= self.waves_begin(), "a signal during the hold");
        if signal == Signal::KILL {
            promise!(self, kernel, kernel.now >= self.deadline(), "KILL before the deadline");
            if !std::mem::replace(&mut self.has_killed, true) {
                self.check_rest(kernel);
            }
        }
        kernel.note(
            "kill(-1) stands in for a wave",
            (target, signal) == (Target::Everyone, Signal::TERM),
        );

        for id in kernel.addressees(target) {
            let task = kernel.tasks[id].clone();
            promise!(self, kernel, self.is_in_scope(id, &task), "task {id} is outside the scope");
            if signal == Signal::HUP {
                let has_job =
                    kernel.children_of(id).any(|job| job.group != task.group && self.is_old(job));
                let is_due = task.program.role == Role::Prompt && !has_job;
                promise!(self, kernel, is_due, "task {id} gets HUP, and is no idle prompt");
                kernel.note("a prompt is hung up", true);
            } else if is_request(signal) {
                self.check_request(id, &task, signal, kernel);
                if matches!(target, Target::Process(_)) && !task.received.contains(&Signal::STOP) {
                    self.split_groups.insert(task.group);
                }
            }
            let was_suspended = task.suspension == Some(Suspension::ByUser);
            kernel
                .note("a suspended process is continued", was_suspended && signal == Signal::CONT);
        }
    }

    fn check_request(&self, id: Id, task: &Task, signal: Signal, kernel: &mut Kernel) {
        let rules = self.rules;
        let is_repeat = self.stop_signals.len() > 1;
        // A second fatal signal is one with the first, which the process has yet to die of.
        let is_dying = task.program.reaction == Reaction::Dies && task.pending.is_some();
        let has_escaped_notice =
            self.was_blind && kernel.tasks.iter().any(|task| task.moved_at.is_some());
        let is_one_too_many = task.requests() >= self.stop_signals.len().max(1);
        let is_fine = !is_one_too_many || is_dying || has_escaped_notice;
        promise!(self, kernel, is_fine, "task {id} gets the signal twice");
        kernel.note("a second stop signal is forwarded", is_repeat && task.requests() > 0);

        let command = &kernel.tasks[COMMAND];
        let is_job = command.program.role == Role::Prompt && task.session == command.session;
        let was_in_group = task.group == rules.command || task.moved_at.is_some();
        let is_commands = id == COMMAND || is_job || (was_in_group && !rules.single_child);
        promise!(self, kernel, is_commands || signal == Signal::TERM, "task {id} gets {signal}");
        if id == COMMAND {
            promise!(self, kernel, signal == self.scenario.signal, "the command gets {signal}");
        }
        if self.was_blind {
            return;
        }

        let is_reader = |other: &Task| other.group == task.group && other.pipes[0].is_some();
        if self.second_wave.is_none() && !is_commands && !kernel.tasks.iter().any(is_reader) {
            let is_last_call =
                kernel.now >= self.last_call(self.hold_ends()) && !rules.single_child;
            promise!(self, kernel, is_last_call, "task {id} is signalled while the command lives");
            kernel.note("the last call comes", true);
        }
        match task.program.role {
            Role::Relay(log) => {
                promise!(self, kernel, !kernel.has_writer(log), "task {id} is a relay at work");
            }
            Role::CleanUp => {
                promise!(self, kernel, is_repeat && is_commands, "task {id} is clean-up");
            }
            _ => {}
        }
        let is_new = task.born_at >= self.looks.last().copied();
        kernel.note("a signal reaches one that the look missed", is_new);
    }

    /// For a process that has just ended by itself or of a signal.
    pub fn check_end(&self, id: Id, anchored: &[Pid], kernel: &mut Kernel) {
        let task = kernel.tasks[id].clone();
        // jobinit cannot time an end at another moment, and a reader must go before the paused.
        let is_reader = |other: &Task| other.group == task.group && other.pipes[0].is_some();
        if task.asked_at == Some(kernel.now) && !kernel.tasks.iter().any(is_reader) {
            let paused = kernel
                .living()
                .filter(|(_, task)| task.is_paused() && !task.program.mirrors_children);
            let mut groups = paused.map(|(_, task)| task.group);
            let orphaned =
                groups.find(|group| anchored.contains(group) && !kernel.is_anchored(*group));
            promise!(
                self,
                kernel,
                orphaned.is_none(),
                "the end of task {id} hangs up a paused group"
            );
        }
        let was_cut = task.pipes[0].is_some_and(|pipe| kernel.cut_pipes.contains(&pipe));
        if task.program.role == Role::Reader
            && !self.was_blind
            && !self.rules.single_child
            && self.rules.rewritten_term.is_some()
        {
            let is_fooled = was_cut && task.requests() == 0;
            promise!(self, kernel, !is_fooled, "task {id} takes a cut stream for a whole one");
            let writer = &kernel.tasks[task.pipes[0].unwrap() as Id];
            kernel.note(
                "a reader in another group goes first",
                task.requests() > 0 && writer.group != task.group,
            );
        }
        if task.requests() == 0 && !self.looks.is_empty() {
            let role = task.program.role;
            kernel.note("a relay ends at end of file", matches!(role, Role::Relay(_)));
            kernel.note(
                "a clean-up ends in a new group",
                role == Role::CleanUp && task.moved_at.is_some(),
            );
        }
    }

    /// Whether it was there, in the group it is in now, at the first look.
    fn is_old(&self, task: &Task) -> bool {
        task.born_at.max(task.moved_at) < self.looks.first().copied()
    }

    /// Whether it cannot be taken for somebody's clean-up, and so must get a signal.
    fn is_unmistakable(&self, task: &Task, kernel: &Kernel) -> bool {
        let nobody_survives =
            kernel.tasks.iter().all(|task| task.program.reaction == Reaction::Dies);
        let is_in_group = |other: &&Task| other.group == task.group;
        let mut members = kernel.tasks.iter().filter(is_in_group);
        // Only a signal to a whole group is atomic against a fork.
        let group_is_orderly = !self.split_groups.contains(&task.group)
            && !kernel.is_shared(task.group)
            && members.clone().any(|member| self.is_old(member))
            && members.all(|member| !member.program.blocks_to_fork && member.moved_at.is_none());
        let is_spawn_of_survivor = task.program.reaction == Reaction::Ignores;
        self.is_old(task) || nobody_survives || (group_is_orderly && !is_spawn_of_survivor)
    }

    /// For a stop that has come to rest: at the deadline, or long into one that has none.
    pub fn check_rest(&self, kernel: &mut Kernel) {
        let has_had_time = |since: Duration| {
            since.saturating_add(TIME_TO_OBEY) <= kernel.now && self.slack() < TIME_TO_OBEY
        };
        if !has_had_time(self.waves_begin()) {
            return;
        }
        let command = &kernel.tasks[COMMAND];
        promise!(
            self,
            kernel,
            command.has_ended || command.requests() > 0,
            "the command is missed"
        );
        if self.was_blind || self.rules.rewritten_term.is_none() {
            return;
        }
        let is_second_wave = self.second_wave.is_some_and(has_had_time);
        let mut is_excused = !is_second_wave;
        for (id, task) in self.left(kernel) {
            let is_due =
                is_second_wave || (task.group == self.rules.command && !self.rules.single_child);
            let is_unasked = task.requests() == 0
                && !matches!(task.program.role, Role::Relay(_) | Role::CleanUp);
            if is_due {
                let is_missed = is_unasked && self.is_unmistakable(task, kernel);
                promise!(self, kernel, !is_missed, "task {id} is missed");
                let is_asleep = task.suspension == Some(Suspension::ByUser) && !is_unasked;
                promise!(self, kernel, !is_asleep, "task {id} was never continued");
            }
            let is_stubborn =
                task.program.reaction == Reaction::Ignores && task.program.role != Role::Prompt;
            is_excused |= is_unasked || is_stubborn;
        }
        promise!(self, kernel, is_excused, "a job that obeys has not ended");
        kernel.note("it waits with no deadline", !self.has_killed);
    }

    pub fn check_exit(&self, kernel: &mut Kernel) {
        let left: Vec<_> = self.left(kernel).map(|(id, task)| (id, task.clone())).collect();
        for (id, task) in &left {
            let was_killed = task.received.contains(&Signal::KILL)
                || task.born_at.max(task.moved_at) >= self.looks.last().copied();
            // Blind, jobinit knows only of the command's group, unless it is PID 1.
            let is_hidden =
                self.was_blind && self.rules.scope != Scope::Namespace && *id != COMMAND;
            promise!(self, kernel, was_killed || is_hidden, "it exits while task {id} lives");
            let is_paused = task.stop_is_pending || task.is_paused();
            let is_hidden = self.was_blind && task.program.mirrors_children;
            promise!(self, kernel, !is_paused || is_hidden, "it leaves task {id} suspended");
            kernel.note("the command outlives KILL", *id == COMMAND);
        }
        kernel.note(if self.has_killed { "it kills" } else { "it ends with no KILL" }, true);
        kernel.note("it never has a table", self.scenario.sight == Sight::Blind);
        let scope = match self.rules.scope {
            Scope::Namespace => "the scope is the namespace",
            Scope::Cgroup => "the scope is the cgroup",
            Scope::Descendants => "the scope is the descendants",
            Scope::Command => "the scope is the command",
        };
        kernel.note(scope, true);
    }

    fn describe(&self, kernel: &Kernel) -> String {
        let tasks =
            kernel.tasks.iter().enumerate().map(|(id, task)| format!("task {id}: {task:?}\n"));
        let sent =
            self.sent.iter().map(|(at, target, signal)| format!("{at:?}: {signal} to {target}\n"));
        let state: String = tasks.chain(sent).collect();
        format!(
            "{:?}\n{state}first look: {:?}; now: {:?}",
            self.scenario,
            self.looks.first(),
            kernel.now
        )
    }
}
