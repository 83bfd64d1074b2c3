//! The simulated kernel as jobinit's loop sees it, and what goes on between the loop's calls.

use std::collections::BTreeSet;
use std::time::Duration;

use jobinit::processes::{Scan, Scope, Table};
use jobinit::stop::{Event, KeptEnd, KnownWithoutProc, NEVER, Stop};
use jobinit::supervise::{self, OnEvent};
use jobinit::sys::{Pid, Signal, Target};

use super::Run;
use super::choices::Choices;
use super::kernel::{COMMAND, Id, JOBINIT, Kernel, Origin, Task};
use super::proc;
use super::programs::{Program, take_turn};
use super::promises::Promises;
use super::scenario::{Outside, START, Scenario, Sight};
use super::trees::newcomer;

const SHORTEST_TURN: Duration = Duration::from_micros(50);
/// While jobinit waits, every process gets a turn at least this often.
const LONGEST_TURN: Duration = Duration::from_millis(4);
/// The same while no process has anything to do.
const LONGEST_REST: Duration = Duration::from_millis(100);

pub struct World<'a> {
    scenario: &'a Scenario,
    kernel: Kernel,
    choices: Choices,
    promises: Promises<'a>,
    outside: &'a [(Duration, Outside)],
    hook: Option<Id>,
    hold_path_exists: bool,
    /// Those that were jobinit's children when it last reaped, or have been since.
    children: BTreeSet<Id>,
    watched: Vec<Id>,
    table: Option<Table>,
    /// When a process last ended or got a signal, or jobinit last scanned.
    last_change: Duration,
}

impl<'a> World<'a> {
    pub fn new(scenario: &'a Scenario, kernel: Kernel, choices: Choices) -> Self {
        Self {
            scenario,
            promises: Promises::new(scenario, &kernel),
            kernel,
            choices,
            outside: &scenario.outside,
            hook: None,
            hold_path_exists: true,
            children: BTreeSet::from([COMMAND]),
            watched: Vec::new(),
            table: None,
            last_change: START,
        }
    }

    pub fn finish(mut self) -> Run {
        self.promises.check_exit(&mut self.kernel);
        let excuses = self.promises.races.used.take();
        Run { situations: self.kernel.situations, excuses, signals: self.promises.sent }
    }

    /// Gives each process a turn, with odds of one in `odds`.
    fn take_turns(&mut self, odds: usize) {
        for id in COMMAND..self.kernel.tasks.len() {
            if !self.kernel.tasks[id].has_ended() && (odds == 1 || self.choices.one_in(odds)) {
                let anchored = self.kernel.anchored_paused_groups();
                self.note_children();
                self.promises.note_turn(id, &mut self.kernel);
                let before = self.kernel.tasks[id].program.clone();
                take_turn(&mut self.kernel, id, &mut self.choices);
                self.promises.check_turn(id, &before, &mut self.kernel);
                if self.kernel.tasks[id].has_ended() {
                    self.last_change = self.kernel.now;
                    self.promises.check_end(id, &anchored, &mut self.kernel);
                }
            }
        }
    }

    /// Whether nothing will happen for a while, unless jobinit or the outside world acts.
    fn is_at_rest(&self) -> bool {
        let soon = self.kernel.now + LONGEST_REST;
        let is_idle = |(_, task): (Id, &Task)| {
            let program = &task.program;
            let alarms = [program.ends_at, program.passes_on_at, program.kills_at];
            let has_plans = program.forks_left > 0 || alarms.iter().flatten().any(|&at| at <= soon);
            program.is_frozen || !(task.is_busy() || has_plans)
        };
        self.kernel.now > self.last_change + LONGEST_TURN * 2 && self.kernel.living().all(is_idle)
    }

    fn note_children(&mut self) {
        let own = self.kernel.tasks[JOBINIT].pid;
        let children = self
            .kernel
            .living()
            .filter(|(_, it)| it.parent == own && it.origin != Origin::Stranger);
        self.children.extend(children.map(|(id, _)| id));
    }

    fn take_events(&mut self) -> Vec<Event> {
        self.note_children();
        let had_children = !self.children.is_empty();
        let ended;
        (ended, self.children) =
            self.children.iter().partition(|&&id| self.kernel.tasks[id].has_ended());
        let mut events = Vec::from_iter(ended.into_iter().map(|id| match id {
            COMMAND => Event::CommandEnded,
            _ if Some(id) == self.hook => Event::HookEnded,
            _ => Event::OtherProcessEnded,
        }));
        self.kernel.command_is_reaped |= events.contains(&Event::CommandEnded);
        events.extend((had_children && self.children.is_empty()).then_some(Event::NoChildrenLeft));
        events
    }

    fn tell(&mut self, events: &[Event], on_event: OnEvent) {
        for &event in events {
            self.promises.note_event(event, &mut self.kernel);
            on_event(event, self.kernel.now);
        }
        on_event(Event::TimePassed, self.kernel.now);
    }

    fn add_newcomer(&mut self) {
        let is_visitor = match self.scenario.rules.scope {
            Scope::Namespace => true,
            Scope::Cgroup(_) => self.choices.one_in(2),
            Scope::Descendants | Scope::Command(_) => false,
        };
        let reaction = self.choices.pick(self.scenario.reactions);
        let program = Program { name: "new", reaction, ..Program::default() };
        let id = newcomer(&mut self.kernel, is_visitor, program, &mut self.choices);
        self.kernel.tasks[id].born_at = Some(self.kernel.now);
    }
}

impl supervise::Kernel for World<'_> {
    fn wait(&mut self, until: Duration, on_event: OnEvent) {
        loop {
            let next = self.outside.first().map_or(NEVER, |(at, _)| *at);
            let now = self.kernel.now;
            let longest = if self.is_at_rest() { LONGEST_REST } else { LONGEST_TURN };
            self.kernel.now = next.min(until).clamp(now + SHORTEST_TURN, now + longest);
            self.take_turns(1);
            self.promises.check_time(&mut self.kernel);
            if self.promises.is_abandoned(&mut self.kernel) {
                // The runtime's KILL, as far as the loop can see it.
                let left = Vec::from_iter(self.kernel.living().map(|(id, _)| id));
                left.into_iter().filter(|&id| id != JOBINIT).for_each(|id| self.kernel.end(id));
                self.outside = &[];
            }

            let mut events = self.take_events();
            if self.watched.iter().any(|&id| self.kernel.tasks[id].has_ended()) {
                self.watched.clear();
                events.push(Event::OtherProcessEnded);
            }
            if next <= self.kernel.now {
                match self.outside.split_off_first().map(|(_, what)| what) {
                    Some(Outside::StopSignal) => {
                        events.push(Event::StopSignal(self.scenario.request))
                    }
                    Some(Outside::Newcomer) => self.add_newcomer(),
                    Some(Outside::HoldPathGoes) => self.hold_path_exists = false,
                    None => {}
                }
            }
            if !events.is_empty() || self.kernel.now >= until {
                return self.tell(&events, on_event);
            }
        }
    }

    fn has_company(&self, in_namespace: bool) -> bool {
        let is_pid_1 = self.scenario.rules.scope == Scope::Namespace;
        !self.children.is_empty() || (in_namespace && is_pid_1 && self.kernel.living().count() > 1)
    }

    fn without_proc(&self) -> KnownWithoutProc {
        let (kernel, rules) = (&self.kernel, &self.scenario.rules);
        let is_addressed =
            |task: &&Task| if rules.single_child { task.pid } else { task.group } == rules.command;
        let addressed = || kernel.children_of(JOBINIT).filter(is_addressed);
        let command = match (rules.single_child, kernel.command_is_reaped) {
            (true, has_ended) => (!has_ended).then_some(Target::Process(rules.command)),
            (false, _) => addressed().next().map(|_| Target::Group(rules.command)),
        };
        KnownWithoutProc {
            command,
            command_is_suspended: addressed().any(|it| it.suspension.is_some()),
        }
    }

    fn scan(&mut self, scan: Scan, on_event: OnEvent) {
        self.table = None;
        self.watched.clear();
        self.kernel.now += SHORTEST_TURN;
        let can_see = match self.scenario.sight {
            Sight::Clear => true,
            Sight::Patchy => self.choices.one_in(2),
            Sight::Blind => false,
        };
        if scan.may_freeze && can_see && self.scenario.is_busy && self.scenario.shows_masks {
            self.kernel.note("everyone is frozen", true);
            self.send(Target::Everyone, Signal::STOP);
            on_event(Event::FrozeEveryone, self.kernel.now);
        }
        let is_in_scope = &|id, task: &Task| self.promises.is_in_scope(id, task);
        self.table = can_see
            .then(|| proc::table(&self.kernel, is_in_scope, self.scenario, &scan.kept_pipes));
        self.promises.note_scan(can_see, &mut self.kernel);

        // The table is stale from here on.
        self.kernel.now += self.scenario.scan_takes;
        self.take_turns(2);
        let events = self.take_events();
        self.tell(&events, on_event);
    }

    fn table(&self) -> Option<&Table> {
        self.table.as_ref()
    }

    fn send(&mut self, target: Target, signal: Signal) {
        if let (Target::Process(pid) | Target::Group(pid), Some(table)) = (target, &self.table)
            && let Some(holder) = self.kernel.holder_of(pid)
            && (pid != self.scenario.rules.command || self.kernel.command_is_reaped)
            && table.get(pid).is_none_or(|known| known.started != holder.started)
        {
            return self.kernel.note("a signal to a reused PID is held back", true);
        }
        self.last_change = self.kernel.now;
        self.promises.check_signal(target, signal, &mut self.kernel);
        for id in self.kernel.recipients(target) {
            self.note_children();
            self.kernel.tasks[id].is_stopped_with_others = !matches!(target, Target::Process(_));
            self.kernel.deliver(id, signal);
        }
        if self.choices.one_in(2) {
            self.take_turns(2);
        }
    }

    fn wake_on_end(&mut self, pids: &[Pid]) -> bool {
        let holder = |pid| self.kernel.living().find(|(_, task)| task.pid == pid);
        let ids = pids
            .iter()
            .map(|&pid| holder(pid).filter(|_| self.scenario.has_pidfd).map(|(id, _)| id));
        let ids: Option<Vec<Id>> = ids.collect();
        self.watched = ids.clone().unwrap_or_default();
        ids.is_some()
    }

    fn keep(&mut self, ends: &[KeptEnd]) {
        self.last_change = self.kernel.now;
        self.kernel.kept_ends = ends.to_vec();
    }

    fn start_hook(&mut self) -> bool {
        let ends_at = Some(self.kernel.now + self.scenario.hook_takes);
        let hook =
            self.kernel.fork(JOBINIT, Program { ends_at, ..Program::default() }, &mut self.choices);
        self.kernel.tasks[hook].origin = Origin::Descendant;
        self.kernel.lead(hook, true);
        self.hook = Some(hook);
        true
    }

    fn hold_path_exists(&mut self) -> bool {
        if !self.hold_path_exists {
            self.promises.note_event(Event::HoldPathGone, &mut self.kernel);
        }
        self.hold_path_exists
    }

    fn report(&mut self, stop: &Stop) {
        self.promises.check_reasons(stop, &self.kernel);
    }
}
