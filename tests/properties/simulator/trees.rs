//! Draws the process tree.

use std::time::Duration;

use jobinit::processes::Scope;
use jobinit::stop::NEVER;
use jobinit::sys::Pid;

use super::choices::Choices;
use super::kernel::{COMMAND, Id, JOBINIT, Kernel, Origin, Suspension, Task};
use super::lines::{LINES, LineBuilder};
use super::programs::{Program, Reaction, Role};
use super::scenario::START;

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

/// `eval $(ssh-agent)`
pub fn add_daemon(kernel: &mut Kernel, choices: &mut Choices) {
    let daemon = kernel.fork(COMMAND, Program { name: "agent", ..Program::default() }, choices);
    kernel.lead(daemon, true);
    kernel.tasks[daemon].parent = kernel.tasks[JOBINIT].pid;
    kernel.tasks[daemon].pipes = [None; 3];
}

pub struct Builder<'a> {
    pub kernel: &'a mut Kernel,
    pub choices: &'a mut Choices,
    pub reactions: &'static [Reaction],
    /// Every process is to end on its signal, and to wait only for those that are bound to get one.
    pub cooperates: bool,
}

impl Builder<'_> {
    pub fn build(&mut self, scope: Scope, single_child: bool) {
        let pid: Pid = if scope == Scope::Namespace { 1 } else { 7 };
        let origin = Origin::Stranger;
        let jobinit = Task { pid, group: pid, session: pid, origin, ..Task::default() };
        self.kernel.tasks.push(jobinit);

        let may_wait = !(self.cooperates && single_child);
        let has_visitors = matches!(scope, Scope::Namespace | Scope::Cgroup(_));
        let command_is_line = !single_child && self.choices.one_in(6);
        let command = match self.choices.below(8) {
            _ if command_is_line => Program { role: Role::Tool, ..Program::default() },
            7 if may_wait => prompt(),
            5 | 6 if may_wait => self.waiting_parent(),
            4 if !self.cooperates && self.choices.one_in(3) => unkillable(),
            _ => self.worker(),
        };
        self.fork(JOBINIT, Program { wants_to_leave: false, ..command });
        self.kernel.tasks[COMMAND].origin = Origin::Descendant;
        if !single_child || self.choices.one_in(2) {
            self.kernel.lead(COMMAND, !single_child && !self.choices.one_in(4));
        }
        self.add_awaited(COMMAND, 2);
        if scope != Scope::Namespace {
            self.fork(JOBINIT, Program::default());
            self.kernel.tasks.last_mut().unwrap().parent = 0;
            newcomer(self.kernel, false, Program::default(), self.choices);
        }
        for _ in 0..self.choices.below(7) {
            self.add_step(has_visitors);
        }
        if self.choices.one_in(5) {
            self.add_script_with_helper();
        }
        if !self.cooperates && self.choices.one_in(3) {
            self.add_leftover();
        }
        self.settle();
        if command_is_line {
            self.add_line(COMMAND);
        }
        if self.choices.one_in(3) {
            let top = self.place_for_line(has_visitors);
            self.add_line(top);
        }
    }

    /// As GitLab runs a job in exec mode or in attach mode, or under the command.
    fn place_for_line(&mut self, has_visitors: bool) -> Id {
        let shell = Program { name: "sh", role: Role::Script, ..Program::default() };
        if has_visitors && self.choices.one_in(3) {
            let exec = self.kernel.spawn(
                Task { origin: Origin::Visitor, program: shell, ..Task::default() },
                self.choices,
            );
            self.kernel.lead(exec, true);
            let top = self.fork(exec, Program::default());
            self.kernel.tasks[exec].program.foreground = Some(top);
            return top;
        }
        let top = self.fork(COMMAND, Program::default());
        self.kernel.tasks[top].pipes = [None; 3];
        if self.kernel.tasks[COMMAND].program.role != Role::Worker || self.choices.one_in(2) {
            self.kernel.tasks[top].parent = self.kernel.tasks[JOBINIT].pid;
        }
        top
    }

    fn add_line(&mut self, top: Id) {
        let line = self.choices.pick(LINES);
        let Self { kernel, choices, cooperates, .. } = self;
        line(&mut LineBuilder { kernel, choices, cooperates: *cooperates }, top);
    }

    fn add_step(&mut self, has_visitors: bool) {
        let can_be_parent = |task: &Task| {
            task.origin != Origin::Stranger
                && matches!(task.program.role, Role::Worker | Role::Prompt)
                && task.pipes == [None; 3]
        };
        let parents = self.kernel.living().filter(|(_, task)| can_be_parent(task));
        let parents: Vec<Id> = parents.map(|(id, _)| id).collect();
        if parents.is_empty() {
            return;
        }
        let parent = self.choices.pick(&parents);
        let program = if self.choices.one_in(10) { prompt() } else { self.worker() };
        let is_prompt = program.role == Role::Prompt;
        if has_visitors && self.choices.one_in(5) {
            self.kernel.now += Duration::from_millis(10);
            newcomer(self.kernel, true, program, self.choices);
            return;
        }
        let parent =
            if !is_prompt && self.choices.one_in(6) { self.add_wrapper(parent) } else { parent };
        // A parent that links its group to another cannot be watched, so its steps wait.
        let is_job = self.kernel.tasks[parent].program.role == Role::Prompt;
        let is_unwatched = is_job || self.is_apart_from_its_exec(parent);
        // Each launcher in a line may hold the stop for over a second.
        let is_deep = self.kernel.tasks[parent].depth > 3;
        let may_wait = !(self.cooperates && (is_unwatched || is_deep));
        let program =
            if may_wait && self.choices.one_in(5) { self.waiting_parent() } else { program };
        let is_worker = program.role == Role::Worker;
        let is_waiting = matches!(program.role, Role::Launcher | Role::Script);
        let step = self.fork(parent, program);
        let must_be_watched = self.cooperates && is_waiting;
        let may_leave = !must_be_watched || self.kernel.tasks[step].origin != Origin::Visitor;
        if is_job {
            self.kernel.lead(step, false);
        } else if self.choices.one_in(3) && may_leave {
            self.kernel.lead(step, must_be_watched || self.choices.one_in(2));
        }
        self.add_awaited(step, 2);
        match self.choices.below(6) {
            _ if !is_worker => {}
            1 | 2 => self.add_relays(parent, step),
            3 => self.add_readers(parent, step),
            4 => self.add_captured_child(step),
            _ => {}
        }
    }

    /// An exec's jobs in other groups are never frozen, so they cannot be watched.
    fn is_apart_from_its_exec(&self, id: Id) -> bool {
        let task = &self.kernel.tasks[id];
        self.kernel.line_of(task).any(|it| it.parent == 0 && it.group != task.group)
    }

    /// `server & trap ... TERM; job`, outside the command's family as in a GitLab job.
    fn add_script_with_helper(&mut self) {
        let program = Program {
            name: "bash",
            role: Role::Script,
            reaction: Reaction::Traps,
            waits_for_children: self.choices.one_in(2),
            ..Program::default()
        };
        let script = self.fork(COMMAND, program);
        self.kernel.tasks[script].parent = self.kernel.tasks[JOBINIT].pid;
        self.kernel.tasks[script].pipes = [None; 3];
        if self.choices.one_in(3) {
            self.add_own_logger(script);
        }
        self.add_awaited_child(script, 0);
        self.kernel.tasks[script].program.foreground = Some(self.add_awaited_child(script, 0));
    }

    /// `ssh-agent` that ignores TERM, `sudo ssh-agent`, `runc init`, or `unshare --pid --fork sleep`.
    fn add_leftover(&mut self) {
        let plain = Program { name: "left", ..Program::default() };
        let program = match self.choices.below(5) {
            0 | 1 => Program { reaction: Reaction::Ignores, ..plain },
            2 => Program { forbidden_until: NEVER, is_another_users: true, ..plain },
            3 => Program { forbidden_until: START + Duration::from_millis(60), ..plain },
            _ => Program { is_inner_init: true, ..plain },
        };
        let leftover = self.fork(COMMAND, program);
        self.kernel.tasks[leftover].parent = self.kernel.tasks[JOBINIT].pid;
    }

    /// A launcher or a script. Either may pass its signal on.
    fn waiting_parent(&mut self) -> Program {
        let choices = &mut *self.choices;
        let (name, role, reaction) = choices.pick(&[
            ("uv", Role::Launcher, Reaction::Traps),
            ("task", Role::Launcher, Reaction::Traps),
            ("bash", Role::Script, Reaction::Traps),
            ("bash", Role::Script, Reaction::Dies),
        ]);
        let is_trap = role == Role::Script && reaction == Reaction::Traps;
        let passes_on = name == "uv" || (is_trap && choices.one_in(3));
        let delays: &[u64] = if is_trap { &[0] } else { &[0, 0, 20, 150] };
        Program {
            name,
            role,
            reaction,
            passes_on_after: passes_on.then(|| choices.millis(delays)),
            waits_for_children: role == Role::Launcher || passes_on || choices.one_in(3),
            uses_sigwait: role == Role::Launcher && choices.one_in(4),
            steps_left: 1,
            delays_left: choices.pick(&[0, 0, 1, 3]),
            ..Program::default()
        }
    }

    /// Gives a launcher or a script its children. At most `depth` more such parents follow.
    fn add_awaited(&mut self, parent: Id, depth: usize) {
        let Program { role, waits_for_children, .. } = self.kernel.tasks[parent].program;
        let has_no_pipes = self.kernel.tasks[parent].pipes == [None; 3];
        // With a stderr of its own it is no step, and waits for a launcher that waits for it.
        let is_launcher = |it: Id| self.kernel.tasks[it].program.role == Role::Launcher;
        let may_log = !(self.cooperates && self.kernel.ancestors_of(parent).any(is_launcher));
        if role == Role::Script && has_no_pipes && may_log && self.choices.one_in(6) {
            self.add_own_logger(parent);
        }
        if role == Role::Script && self.choices.one_in(2) {
            self.add_awaited_child(parent, 0);
        }
        match role {
            Role::Launcher => {
                let child = self.add_awaited_child(parent, depth);
                self.kernel.tasks[child].program.listening.on_network =
                    !self.cooperates && self.choices.one_in(4);
            }
            Role::Script if waits_for_children && self.choices.one_in(2) => {
                self.add_awaited_child(parent, depth);
            }
            Role::Script if self.choices.one_in(4) => self.add_substitution(parent),
            Role::Script => {
                let child = self.add_awaited_child(parent, depth);
                self.kernel.tasks[parent].program.foreground = Some(child);
            }
            _ => {}
        }
    }

    fn add_awaited_child(&mut self, parent: Id, depth: usize) -> Id {
        let program = match depth > 0 && self.choices.one_in(2) {
            true => self.waiting_parent(),
            false => Program {
                trap_takes: Some(Duration::from_millis(300)),
                wants_to_leave: false,
                ..self.worker()
            },
        };
        // With one name they would be a server and its worker, which may wait for each other.
        let is_namesake =
            program.name == "task" && self.kernel.tasks[parent].program.name == "task";
        let name = if is_namesake { "cmake" } else { program.name };
        let child = self.fork(parent, Program { name, ..program });
        if !self.cooperates && self.choices.one_in(6) {
            self.kernel.lead(child, self.choices.one_in(2));
        }
        self.add_awaited(child, depth.saturating_sub(1));
        child
    }

    /// `exec > >(tee log) 2>&1`: a `wait` then waits for a process that waits for the shell.
    fn add_own_logger(&mut self, shell: Id) {
        let log = shell as u64;
        let tee =
            self.fork(shell, Program { name: "tee", role: Role::Relay(log), ..Program::default() });
        self.kernel.tasks[tee].pipes[0] = Some(log);
        self.kernel.tasks[shell].pipes = [None, Some(log), Some(log)];
    }

    /// `deploy "$(render)"`
    fn add_substitution(&mut self, shell: Id) {
        let ends_at = Some(START + self.choices.millis(&[15, 60, 400]));
        let child = self.fork(shell, Program { name: "render", ends_at, ..Program::default() });
        self.kernel.tasks[child].pipes[1] = Some(child as u64);
        let program = &mut self.kernel.tasks[shell].program;
        program.foreground = Some(child);
        program.reads_substitution = true;
    }

    fn add_wrapper(&mut self, parent: Id) -> Id {
        let name = self.choices.pick(&["timeout", "su", "script"]);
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
            let is_plain = task.pipes == [None; 3]
                && task.origin != Origin::Stranger
                && !matches!(task.program.role, Role::Launcher | Role::Script);
            let is_in_substitution =
                task.program.reads_substitution || task.program.name == "render";
            let may_be_suspended = task.program.forbidden_until.is_zero() && !is_in_substitution;
            if task.program.role == Role::Prompt {
                self.kernel.lead(id, false);
            } else if id != COMMAND && is_plain && self.choices.one_in(4) {
                self.kernel.end(id);
            } else if may_be_suspended && self.choices.one_in(12) {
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
        let name = choices.pick(&["job", "bash"]);
        Program {
            name,
            reaction,
            uses_sigwait: reaction == Reaction::Traps && name == "job" && choices.one_in(6),
            naps: choices.one_in(2),
            forks_left: choices.pick(&[0, 0, 0, 2, 6]),
            blocks_to_fork: reaction == Reaction::Dies && choices.one_in(4),
            wants_to_leave: choices.one_in(10),
            delays_left: choices.pick(&[0, 0, 1, 3]),
            mirrors_children: choices.one_in(5),
            is_frozen: reaction == Reaction::Ignores && choices.one_in(3),
            ..Program::default()
        }
    }
}

fn prompt() -> Program {
    Program { name: "bash", role: Role::Prompt, reaction: Reaction::Ignores, ..Program::default() }
}

/// In state D, or frozen by its cgroup.
fn unkillable() -> Program {
    Program { name: "job", reaction: Reaction::Ignores, is_frozen: true, ..Program::default() }
}
