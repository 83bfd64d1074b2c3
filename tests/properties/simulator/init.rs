//! jobinit's loop, as in `src/supervise/stopping.rs`, on the simulated kernel.

use std::collections::BTreeSet;
use std::time::Duration;

use jobinit::stop::{Event, Phase, Scope, Stop, Table, Unseen};
use jobinit::sys::{Signal, Target};

use super::choices::Choices;
use super::kernel::{COMMAND, Id, JOBINIT, Kernel, Origin, Task};
use super::programs::{Program, take_turn};
use super::promises::Promises;
use super::scenario::{Outside, Scenario, Sight, newcomer};

const SHORTEST_TURN: Duration = Duration::from_micros(50);
/// While jobinit waits, every process gets a turn at least this often.
const LONGEST_TURN: Duration = Duration::from_millis(4);

pub struct Init<'a> {
    stop: Stop,
    world: World<'a>,
    outside: &'a [(Duration, Outside)],
    hook: Option<Id>,
    hold_path_exists: bool,
    has_children: bool,
}

/// What goes on while the rules are at work.
struct World<'a> {
    scenario: &'a Scenario,
    kernel: Kernel,
    choices: Choices,
    promises: Promises<'a>,
}

impl<'a> Init<'a> {
    pub fn new(scenario: &'a Scenario, kernel: Kernel, choices: Choices) -> Self {
        Self {
            stop: Stop::new(scenario.rules.clone()),
            world: World { scenario, promises: Promises::new(scenario, &kernel), kernel, choices },
            outside: &scenario.outside,
            hook: None,
            hold_path_exists: true,
            has_children: true,
        }
    }

    pub fn run(mut self) -> BTreeSet<&'static str> {
        while self.stop.phase() != Phase::Done {
            if self.world.promises.may_wait_for_ever(&self.world.kernel) {
                self.world.promises.check_rest(&mut self.world.kernel);
                return self.world.kernel.situations;
            }
            self.wait();
            if self.stop.phase() == Phase::Holding {
                self.tend_holds();
            }
            let is_due = self.world.kernel.now >= self.stop.wake_at();
            if is_due && self.stop.phase() != Phase::Holding {
                self.look();
            }
            self.world.promises.check_time(&self.world.kernel);
        }
        self.world.promises.check_exit(&mut self.world.kernel);
        self.world.kernel.situations
    }

    fn tell(&mut self, event: Event) {
        self.world.promises.note_event(event, &mut self.world.kernel);
        self.stop.handle(event, self.world.kernel.now);
    }

    fn wait(&mut self) {
        let now = self.world.kernel.now;
        let next = self.outside.first().map_or(Duration::MAX, |(at, _)| *at);
        let until = next.min(self.stop.wake_at());
        self.world.kernel.now = until.clamp(now + SHORTEST_TURN, now + LONGEST_TURN);
        self.world.take_turns(1);
        self.reap();
        if next <= self.world.kernel.now {
            match self.outside.split_off_first().unwrap().1 {
                Outside::StopSignal => self.tell(Event::StopSignal(self.world.scenario.signal)),
                Outside::Newcomer => self.world.add_newcomer(),
                Outside::HoldPathGoes => self.hold_path_exists = false,
            }
        }
    }

    fn reap(&mut self) {
        let kernel = &mut self.world.kernel;
        if kernel.tasks[COMMAND].has_ended && !kernel.command_is_reaped {
            kernel.command_is_reaped = true;
            self.tell(Event::CommandEnded);
        }
        if self.hook.take_if(|hook| self.world.kernel.tasks[*hook].has_ended).is_some() {
            self.tell(Event::HookEnded);
        }
        let has_children = self.world.kernel.children_of(JOBINIT).next().is_some();
        if std::mem::replace(&mut self.has_children, has_children) && !has_children {
            self.tell(Event::NoChildrenLeft);
        }
    }

    fn tend_holds(&mut self) {
        if self.stop.rules().holds_for_hook && self.hook.is_none() {
            let World { kernel, choices, scenario, .. } = &mut self.world;
            let ends_at = Some(kernel.now + scenario.hook_takes);
            let hook = kernel.fork(JOBINIT, Program { ends_at, ..Program::default() }, choices);
            kernel.tasks[hook].origin = Origin::Descendant;
            kernel.lead(hook, true);
            self.hook = Some(hook);
        }
        if self.stop.rules().holds_for_path && !self.hold_path_exists {
            self.tell(Event::HoldPathGone);
        }
        self.tell(Event::TimePassed);
    }

    fn look(&mut self) {
        self.world.kernel.now += SHORTEST_TURN;
        let began = self.world.kernel.now;
        let World { kernel, choices, scenario, promises } = &mut self.world;
        let is_alone = kernel.living().count() == 1;
        let is_surely_over = kernel.command_is_reaped
            && match scenario.rules.scope {
                Scope::Namespace => is_alone,
                Scope::Cgroup => false,
                Scope::Descendants => !self.has_children,
                Scope::Command => true,
            };
        if is_surely_over {
            return self.stop.look(None, Unseen::default(), (began, began), &mut |_, _| {});
        }

        let can_see = match scenario.sight {
            Sight::Clear => true,
            Sight::Patchy => choices.one_in(2),
            Sight::Blind => false,
        };
        let table = can_see.then(|| kernel.table(&|process| self.stop.needs_details_of(process)));
        promises.note_look(can_see, kernel);

        // The table is stale from here on.
        kernel.now += scenario.look_takes;
        self.world.take_turns(2);
        self.reap();
        let (unseen, now) = (self.unseen(can_see), self.world.kernel.now);
        self.stop.look(table.as_ref(), unseen, (began, now), &mut |target, signal| {
            self.world.send(table.as_ref(), target, signal);
        });
    }

    fn unseen(&self, can_see: bool) -> Unseen {
        let (kernel, rules) = (&self.world.kernel, &self.world.scenario.rules);
        let is_addressed =
            |task: &&Task| if rules.single_child { task.pid } else { task.group } == rules.command;
        let addressed = || kernel.children_of(JOBINIT).filter(is_addressed);
        let command = match (rules.single_child, kernel.command_is_reaped) {
            (true, has_ended) => (!has_ended).then_some(Target::Process(rules.command)),
            (false, _) => addressed().next().map(|_| Target::Group(rules.command)),
        };
        let namespace_has_others = rules.scope == Scope::Namespace && kernel.living().count() > 1;
        Unseen {
            command,
            command_suspended: !can_see && addressed().any(|task| task.suspension.is_some()),
            anyone_left: self.has_children || (!can_see && namespace_has_others),
        }
    }
}

impl World<'_> {
    /// Gives each process a turn, with odds of one in `odds`.
    fn take_turns(&mut self, odds: usize) {
        for id in COMMAND..self.kernel.tasks.len() {
            if !self.kernel.tasks[id].has_ended && (odds == 1 || self.choices.one_in(odds)) {
                let anchored = self.kernel.anchored_paused_groups();
                take_turn(&mut self.kernel, id, &mut self.choices);
                if self.kernel.tasks[id].has_ended {
                    self.promises.check_end(id, &anchored, &mut self.kernel);
                }
            }
        }
    }

    fn add_newcomer(&mut self) {
        let is_visitor = match self.scenario.rules.scope {
            Scope::Namespace => true,
            Scope::Cgroup => self.choices.one_in(2),
            Scope::Descendants | Scope::Command => false,
        };
        let reaction = self.choices.pick(self.scenario.reactions);
        let program = Program { name: "new", reaction, ..Program::default() };
        let id = newcomer(&mut self.kernel, is_visitor, program, &mut self.choices);
        self.kernel.tasks[id].born_at = Some(self.kernel.now);
    }

    fn send(&mut self, table: Option<&Table>, target: Target, signal: Signal) {
        if let (Target::Process(pid) | Target::Group(pid), Some(table)) = (target, table)
            && let Some(holder) = self.kernel.holder_of(pid)
            && table.get(pid).is_none_or(|known| known.started != holder.started)
        {
            return self.kernel.note("a signal to a reused PID is held back", true);
        }
        self.promises.check_signal(target, signal, &mut self.kernel);
        for id in self.kernel.addressees(target) {
            self.kernel.deliver(id, signal);
        }
        if self.choices.one_in(2) {
            self.take_turns(2);
        }
    }
}
