//! Draws the settings, the process tree, and what the outside world will do.

use std::time::Duration;

use jobinit::processes::Scope;
use jobinit::stop::{NEVER, Request, Rules};
use jobinit::sys::{Pid, Signal};

use super::choices::Choices;
use super::kernel::{COMMAND, Id, JOBINIT, Kernel, Origin, Suspension, Task};
use super::programs::{Program, Reaction, Role};

/// When the tree has been built and starts to run.
const START: Duration = Duration::from_secs(10);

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
    /// gVisor has neither.
    pub shows_masks: bool,
    pub has_pidfd: bool,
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
    let reactions =
        choices.pick(&[&[Dies, Traps][..], &[Dies, Dies, Traps], &[Dies], &[Dies, Traps, Ignores]]);
    let sight = if choices.one_in(5) {
        choices.pick(&[Sight::Patchy, Sight::Patchy, Sight::Blind])
    } else {
        Sight::Clear
    };

    // A group that was paused before a failed scan is continued on trust.
    let reuses_pids = choices.one_in(3) && sight != Sight::Patchy;
    let mut kernel = Kernel { reuses_pids, ..Kernel::default() };
    let mut builder = Builder { kernel: &mut kernel, choices, reactions };
    builder.build(scope, single_child);
    kernel.now = START;

    let is_slow = choices.one_in(16);
    let (command, is_alone) =
        (kernel.tasks[COMMAND].pid, single_child && scope == Scope::Descendants);
    let rules = Rules {
        command,
        scope: if is_alone { Scope::Command(command) } else { scope },
        single_child,
        parents_first: choices.one_in(4),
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
    let signal = rules.rewritten_term.filter(|_| !choices.one_in(8)).unwrap_or(Signal::QUIT);
    let scan_takes = if is_slow { 400_000 } else { choices.pick(&[100, 1000, 3000]) };
    let scenario = Scenario {
        rules,
        request: Request { signal, is_images: signal == Signal::QUIT && choices.one_in(2) },
        shows_masks: !choices.one_in(8),
        has_pidfd: !choices.one_in(4),
        is_busy: choices.one_in(8),
        sight,
        scan_takes: Duration::from_micros(scan_takes),
        hook_takes: choices.millis(&[20, 5000]),
        outside: draw_outside(&mut kernel, choices),
        reactions,
    };
    (scenario, kernel)
}

fn draw_outside(kernel: &mut Kernel, choices: &mut Choices) -> Vec<(Duration, Outside)> {
    let mut outside = Vec::new();
    let stop_at = START + choices.millis(&[1, 5, 12]);
    let around_the_stop = |choices: &mut Choices| stop_at + choices.millis(&[0, 1, 3, 11, 20, 45]);
    let ends_by_itself = choices.one_in(4);
    if ends_by_itself {
        kernel.tasks[COMMAND].program.ends_at = Some(around_the_stop(choices));
    }
    if !ends_by_itself || choices.one_in(2) {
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

/// A process that the runtime starts: in the container if `is_visitor`, or else beside it.
pub fn newcomer(
    kernel: &mut Kernel,
    is_visitor: bool,
    program: Program,
    choices: &mut Choices,
) -> Id {
    let origin = if is_visitor { Origin::Visitor } else { Origin::Stranger };
    let id = kernel.spawn(Task { origin, program, ..Task::default() }, choices);
    // crun leaves the group and the session reading 0.
    if !choices.one_in(4) {
        kernel.lead(id, true);
    }
    id
}

struct Builder<'a> {
    kernel: &'a mut Kernel,
    choices: &'a mut Choices,
    reactions: &'static [Reaction],
}

impl Builder<'_> {
    fn build(&mut self, scope: Scope, single_child: bool) {
        let pid: Pid = if scope == Scope::Namespace { 1 } else { 7 };
        let origin = Origin::Stranger;
        let jobinit = Task { pid, group: pid, session: pid, origin, ..Task::default() };
        self.kernel.tasks.push(jobinit);

        let command = if self.choices.one_in(8) { prompt() } else { self.worker() };
        self.fork(JOBINIT, Program { wants_to_leave: false, ..command });
        self.kernel.tasks[COMMAND].origin = Origin::Descendant;
        if !single_child || self.choices.one_in(2) {
            self.kernel.lead(COMMAND, !single_child && !self.choices.one_in(4));
        }
        if scope != Scope::Namespace {
            self.fork(JOBINIT, Program::default());
            self.kernel.tasks.last_mut().unwrap().parent = 0;
            newcomer(self.kernel, false, Program::default(), self.choices);
        }
        for _ in 0..self.choices.below(7) {
            self.add_step(matches!(scope, Scope::Namespace | Scope::Cgroup(_)));
        }
        if self.choices.one_in(8) {
            let program =
                Program { name: "left", reaction: Reaction::Ignores, ..Program::default() };
            let leftover = self.fork(COMMAND, program);
            self.kernel.tasks[leftover].parent = pid;
        }
        self.settle();
    }

    fn add_step(&mut self, has_visitors: bool) {
        let can_be_parent = |task: &Task| {
            task.origin != Origin::Stranger
                && matches!(task.program.role, Role::Worker | Role::Prompt)
                && task.pipes == [None; 3]
        };
        let parents = self.kernel.living().filter(|(_, task)| can_be_parent(task));
        let parent = self.choices.pick(&parents.map(|(id, _)| id).collect::<Vec<_>>());
        let program = if self.choices.one_in(10) { prompt() } else { self.worker() };
        let is_prompt = program.role == Role::Prompt;
        if has_visitors && self.choices.one_in(5) {
            self.kernel.now += Duration::from_millis(10);
            newcomer(self.kernel, true, program, self.choices);
            return;
        }
        let parent =
            if !is_prompt && self.choices.one_in(6) { self.add_wrapper(parent) } else { parent };
        let step = self.fork(parent, program);
        if self.kernel.tasks[parent].program.role == Role::Prompt || self.choices.one_in(3) {
            self.kernel.lead(step, self.choices.one_in(2));
        }
        match self.choices.below(6) {
            _ if is_prompt => {}
            1 | 2 => self.add_relays(parent, step),
            3 => self.add_readers(parent, step),
            4 => self.add_captured_child(step),
            _ => {}
        }
    }

    fn add_wrapper(&mut self, parent: Id) -> Id {
        let name = self.choices.pick(&["timeout", "su"]);
        let (role, reaction, mirrors_children) = (Role::Wrapper, Reaction::Traps, name == "su");
        let program = Program { name, role, reaction, mirrors_children, ..Program::default() };
        let wrapper = self.fork(parent, program);
        if name == "timeout" {
            self.kernel.lead(wrapper, false);
        }
        wrapper
    }

    /// `job 2>&1 | tee | cat`
    fn add_relays(&mut self, parent: Id, job: Id) {
        let log = job as u64;
        self.kernel.tasks[job].pipes[2] = Some(log);
        let mut writer = job;
        for _ in 0..=self.choices.below(2) {
            let name = self.choices.pick(&["tee", "cat"]);
            let program = Program { name, role: Role::Relay(log), ..Program::default() };
            writer = self.pipe_into(parent, writer, program);
        }
        let last = &mut self.kernel.tasks[writer].program;
        last.is_another_users = last.name == "tee" && self.choices.one_in(4);
    }

    /// `tar | gzip | tee copy | timeout upload`
    fn add_readers(&mut self, parent: Id, mut writer: Id) {
        for _ in 0..=self.choices.below(4) {
            let program = match self.choices.one_in(4) {
                true => {
                    Program { name: "tee", role: Role::Relay(writer as u64), ..Program::default() }
                }
                false => Program { name: "upload", role: Role::Reader, ..Program::default() },
            };
            writer = self.pipe_into(parent, writer, program);
        }
    }

    /// `while read line; do ...; done < <(job 2>&1)`: the reader is an ancestor, so no relay.
    fn add_captured_child(&mut self, reader: Id) {
        let job = self.fork(reader, Program { name: "job", ..Program::default() });
        self.kernel.tasks[job].pipes = [None, Some(job as u64), Some(job as u64)];
        self.kernel.tasks[reader].pipes[0] = Some(job as u64);
    }

    /// The pipe is numbered after its writer.
    fn pipe_into(&mut self, parent: Id, writer: Id, program: Program) -> Id {
        let reader = self.fork(parent, program);
        let Task { group, session, .. } = self.kernel.tasks[writer];
        self.kernel.tasks[writer].pipes[1] = Some(writer as u64);
        let task = &mut self.kernel.tasks[reader];
        task.pipes[0] = Some(writer as u64);
        if session == task.session && self.choices.below(4) < 3 {
            task.group = group;
        } else if self.choices.one_in(2) {
            self.kernel.lead(reader, false);
        }
        reader
    }

    /// Some parents have ended, which leaves daemons, and some processes have been suspended.
    fn settle(&mut self) {
        for id in COMMAND..self.kernel.tasks.len() {
            let task = &mut self.kernel.tasks[id];
            let is_plain = task.pipes == [None; 3] && task.origin != Origin::Stranger;
            if task.program.role == Role::Prompt {
                self.kernel.lead(id, false);
            } else if id != COMMAND && is_plain && self.choices.one_in(4) {
                self.kernel.end(id);
            } else if self.choices.one_in(12) {
                task.suspension = Some(Suspension::ByUser);
            }
        }
    }

    fn fork(&mut self, parent: Id, program: Program) -> Id {
        self.kernel.now += self.choices.millis(&[10, 0]);
        // A prompt leads a group before it starts any job.
        if self.kernel.tasks[parent].program.role == Role::Prompt {
            self.kernel.lead(parent, false);
        }
        self.kernel.fork(parent, program, self.choices)
    }

    fn worker(&mut self) -> Program {
        let choices = &mut *self.choices;
        let reaction = choices.pick(self.reactions);
        Program {
            name: choices.pick(&["job", "bash"]),
            reaction,
            naps: choices.one_in(2),
            forks_left: choices.pick(&[0, 0, 0, 2, 6]),
            blocks_to_fork: reaction == Reaction::Dies && choices.one_in(4),
            wants_to_leave: choices.one_in(10),
            delays_left: choices.pick(&[0, 0, 1, 3]),
            mirrors_children: choices.one_in(5),
            is_frozen: reaction == Reaction::Ignores && choices.one_in(4),
            ..Program::default()
        }
    }
}

fn prompt() -> Program {
    Program { name: "bash", role: Role::Prompt, reaction: Reaction::Ignores, ..Program::default() }
}
