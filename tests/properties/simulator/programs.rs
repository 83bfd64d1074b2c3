//! What a simulated process does when it gets its turn.

use std::time::Duration;

use jobinit::processes::{Listening, is_shell};
use jobinit::sys::Signal;

use super::choices::Choices;
use super::kernel::{Id, Kernel, Suspension};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Reaction {
    #[default]
    Dies,
    Ignores,
    /// Unless it waits for its children, it starts a clean-up and ends a little later.
    Traps,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Role {
    #[default]
    Worker,
    /// Reads data from its stdin, to the end.
    Reader,
    /// Passes on, to the end, what is written to this pipe.
    Relay(u64),
    /// An interactive shell.
    Prompt,
    /// `timeout` and `su` end with their last child, and `script` does not.
    Wrapper,
    /// `uv run` or go-task, which ends with its last child.
    Launcher,
    /// A shell that runs a foreground command, or sits in `wait`.
    Script,
    /// Any other part of an everyday line.
    Tool,
    CleanUp,
    /// What `eval $(ssh-agent)` leaves behind in a trap.
    LateDaemon,
}

#[derive(Clone, Debug, Default)]
pub struct Program {
    pub name: &'static str,
    pub role: Role,
    pub reaction: Reaction,
    pub ends_at: Option<Duration>,
    pub has_trapped: bool,
    /// By default it takes a few milliseconds.
    pub trap_takes: Option<Duration>,
    /// Its trap runs `sleep` for all that time.
    pub trap_sleeps: bool,
    /// It is bash with an EXIT trap, which does not wait for the foreground command.
    pub has_exit_trap: bool,
    pub ignores_int: bool,
    /// So long after its signal, it sends KILL to its children.
    pub kills_after: Option<Duration>,
    pub kills_at: Option<Duration>,
    /// Its trap signals, kills and waits for this child alone.
    pub stops_only: Option<Id>,
    /// It is the last of a foreground pipeline, and exits 0 at the end of its input.
    pub gives_status: bool,
    /// It needs so long once its input has ended.
    pub finishes_in: Option<Duration>,
    /// It takes signals with `sigwait`, and has no handler.
    pub uses_sigwait: bool,
    /// So long after its signal, it sends TERM to its children.
    pub passes_on_after: Option<Duration>,
    pub passes_on_at: Option<Duration>,
    /// Its trap ends in `wait`.
    pub waits_for_children: bool,
    /// A shell runs no trap before this child has ended.
    pub foreground: Option<Id>,
    pub has_put_trap_off: bool,
    pub is_about_to_go_on: bool,
    /// That child is a `$(...)`, whose command is started before any trap is run.
    pub reads_substitution: bool,
    /// How many more commands its script has.
    pub steps_left: usize,
    pub forks_left: usize,
    /// It sleeps between its forks.
    pub naps: bool,
    /// It blocks signals around a fork, so it can fork once more after a fatal one.
    pub blocks_to_fork: bool,
    /// It will move to a group or a session of its own.
    pub wants_to_leave: bool,
    /// How many more times it is slow to act on a signal.
    pub delays_left: usize,
    /// Like su, it suspends itself some time after a child was suspended.
    pub mirrors_children: bool,
    pub is_about_to_mirror: bool,
    /// Nothing ends it, not even KILL.
    pub is_frozen: bool,
    /// Its descriptors cannot be inspected.
    pub is_another_users: bool,
    /// Until then, jobinit may not signal it.
    pub forbidden_until: Duration,
    /// It is PID 1 of a namespace of its own.
    pub is_inner_init: bool,
    pub listening: Listening,
    /// It is a copy of its parent, and has not called `exec`.
    pub is_mere_fork: bool,
    /// Until then its shell's handler takes any signal, and nothing comes of it.
    pub is_about_to_exec: bool,
}

impl Program {
    pub fn has_trap(&self) -> bool {
        self.is_shell() && self.reaction == Reaction::Traps
    }

    pub fn sits_in_wait(&self) -> bool {
        self.waits_for_children || (self.foreground.is_some() && !self.reads_substitution)
    }

    pub fn forks_despite_signal(&self) -> bool {
        self.blocks_to_fork && self.forks_left > 0
    }

    pub fn is_clean_up(&self) -> bool {
        matches!(self.role, Role::CleanUp | Role::LateDaemon)
    }

    pub fn is_shell(&self) -> bool {
        is_shell(self.name.as_bytes())
    }
}

pub fn take_turn(kernel: &mut Kernel, id: Id, choices: &mut Choices) {
    let now = kernel.now;
    let task = &mut kernel.tasks[id];
    if task.has_ended() || task.program.is_frozen || task.suspension.is_some() {
        return;
    }
    let is_disturbed =
        task.stop_is_pending || task.pending.is_some() || task.program.is_about_to_mirror;
    if is_disturbed && task.program.delays_left > 0 {
        task.program.delays_left -= 1;
    } else if task.stop_is_pending {
        if task.pending.is_none() && task.program.forks_left > 0 && choices.one_in(2) {
            kernel.note("a fork is under way at the STOP", true);
            let child = fork(kernel, id, choices);
            kernel.tasks[child].stop_is_pending =
                kernel.tasks[id].is_stopped_with_others && kernel.tasks[child].moved_at.is_none();
        }
        suspend(kernel, id);
    } else if std::mem::take(&mut task.program.is_about_to_mirror) {
        task.suspension = Some(Suspension::ByJobinit(now));
        kernel.note("su suspends itself", true);
    } else if task.program.is_about_to_exec {
        start_command(kernel, id, choices);
    } else if task.pending.take().is_some() {
        task.taken += 1;
        react(kernel, id, choices);
    } else if task.program.ends_at.is_some_and(|at| at <= now) {
        kernel.end(id);
    } else if task.program.passes_on_at.take_if(|at| *at <= now).is_some() {
        pass_on(kernel, id);
    } else if task.program.kills_at.take_if(|at| *at <= now).is_some() {
        for child in children_to_stop(kernel, id) {
            kernel.tasks[child].was_killed_by_parent = true;
            kernel.raise(child, Signal::KILL);
        }
    } else if std::mem::take(&mut task.program.is_about_to_go_on) {
        go_on(kernel, id, choices);
    } else if task.program.foreground.is_none() {
        work(kernel, id, choices);
    }
}

fn start_command(kernel: &mut Kernel, id: Id, choices: &mut Choices) {
    let task = &mut kernel.tasks[id];
    if task.pending.take().is_some() {
        task.received.clear();
        task.asked_at = None;
        kernel.note("a signal is lost before exec", true);
    } else if choices.one_in(2) {
        task.program = Program { name: "child", ..Program::default() };
    }
}

fn suspend(kernel: &mut Kernel, id: Id) {
    let task = &mut kernel.tasks[id];
    (task.stop_is_pending, task.suspension) = (false, Some(Suspension::ByJobinit(kernel.now)));
    let parent = task.parent;
    for parent in kernel.tasks.iter_mut().filter(|task| task.pid == parent) {
        parent.program.is_about_to_mirror = parent.program.mirrors_children;
    }
}

fn react(kernel: &mut Kernel, id: Id, choices: &mut Choices) {
    let program = &mut kernel.tasks[id].program;
    if program.reaction != Reaction::Traps {
        if program.forks_despite_signal() {
            kernel.note("a fork comes after a fatal signal", true);
            fork(kernel, id, choices);
        }
        kernel.cut_pipes.extend(kernel.tasks[id].pipes[1]);
        kernel.broken_pipes.extend(kernel.tasks[id].pipes[0]);
        kernel.end(id);
    } else if program.foreground.is_none() || program.has_exit_trap {
        run_trap(kernel, id, choices);
    }
}

fn run_trap(kernel: &mut Kernel, id: Id, choices: &mut Choices) {
    let program = &mut kernel.tasks[id].program;
    program.passes_on_at = program.passes_on_after.map(|delay| kernel.now + delay);
    if std::mem::replace(&mut program.has_trapped, true) || program.waits_for_children {
        return;
    }
    // A clean-up that takes longer than the trap is one in the background.
    let takes = program.trap_takes.unwrap_or_else(|| choices.millis(&[10, 0, 25]));
    program.ends_at = Some(kernel.now + takes);
    program.kills_at = program.kills_after.map(|delay| kernel.now + delay);
    if program.trap_sleeps {
        let (role, ends_at) = (Role::CleanUp, program.kills_at);
        let sleep = Program { name: "sleep", role, ends_at, ..Program::default() };
        let sleep = kernel.fork(id, sleep, choices);
        kernel.tasks[sleep].born_at = Some(kernel.now);
        return;
    }
    program.forks_left = 1 + choices.below(2);
    fork(kernel, id, choices);
}

fn children_to_stop(kernel: &Kernel, id: Id) -> Vec<Id> {
    let only = kernel.tasks[id].program.stops_only;
    let mut children = kernel.child_ids(id);
    children.retain(|&it| only.is_none_or(|only| it == only));
    children.retain(|&it| {
        let program = &kernel.tasks[it].program;
        !matches!(program.role, Role::Relay(_)) && !program.is_clean_up()
    });
    children
}

fn pass_on(kernel: &mut Kernel, id: Id) {
    for child in children_to_stop(kernel, id) {
        kernel.note("a frozen child gets its parent's signal", kernel.tasks[child].is_paused());
        kernel.raise(child, Signal::TERM);
    }
}

/// A shell's foreground command has ended.
fn go_on(kernel: &mut Kernel, id: Id, choices: &mut Choices) {
    let task = &mut kernel.tasks[id];
    task.program.foreground = None;
    let was_substitution = std::mem::take(&mut task.program.reads_substitution);
    if task.program.has_exit_trap && task.program.has_trapped {
        return;
    }
    if task.taken > 0 && !was_substitution {
        task.program.has_put_trap_off = true;
        kernel.note("a trap has waited for the foreground", true);
        run_trap(kernel, id, choices);
    } else if task.program.steps_left > 0 {
        task.program.steps_left -= 1;
        let step = kernel.fork(id, Program { name: "next", ..Program::default() }, choices);
        kernel.tasks[step].born_at = Some(kernel.now);
        kernel.tasks[id].program.foreground = Some(step);
    } else {
        kernel.end(id);
    }
}

fn work(kernel: &mut Kernel, id: Id, choices: &mut Choices) {
    let task = &kernel.tasks[id];
    let reads = matches!(task.program.role, Role::Reader | Role::Relay(_));
    let has_ended = |pipe| !kernel.has_writer(pipe) && !kernel.is_kept(pipe, true);
    let ends_with_children = task.program.waits_for_children
        || (task.program.role == Role::Wrapper && task.program.name != "script");
    let has_waited = match task.program.stops_only {
        Some(child) => kernel.tasks[child].has_ended(),
        None => kernel.children_of(id).next().is_none(),
    };
    if ends_with_children && has_waited {
        kernel.end(id);
    } else if let Some(pipe) = task.pipes[0].filter(|&pipe| reads && has_ended(pipe)) {
        if kernel.cut_pipes.contains(&pipe) {
            kernel.cut_pipes.extend(task.pipes[1]);
        }
        let program = &mut kernel.tasks[id].program;
        match program.finishes_in {
            Some(needs) => _ = program.ends_at.get_or_insert(kernel.now + needs),
            None => kernel.end(id),
        }
    } else if task.program.wants_to_leave && choices.one_in(4) {
        leave(kernel, id, choices);
    } else if task.program.forks_left > 0 && choices.one_in(4) {
        fork(kernel, id, choices);
    }
}

fn leave(kernel: &mut Kernel, id: Id, choices: &mut Choices) {
    let is_childless = kernel.children_of(id).next().is_none();
    let task = &mut kernel.tasks[id];
    task.program.wants_to_leave = false;
    if task.group != task.pid && is_childless {
        task.moved_at = Some(kernel.now);
        kernel.lead(id, choices.one_in(2));
    }
}

fn fork(kernel: &mut Kernel, id: Id, choices: &mut Choices) -> Id {
    let parent = &mut kernel.tasks[id].program;
    parent.forks_left -= 1;
    let cleans_up = parent.has_trapped || parent.role == Role::CleanUp;
    if parent.has_trapped && choices.one_in(16) {
        return start_late_daemon(kernel, id, choices);
    }
    if parent.has_trap() && !cleans_up && choices.one_in(2) {
        let Program { name, reaction, .. } = *parent;
        let copy = Program {
            name,
            reaction,
            is_mere_fork: true,
            is_about_to_exec: true,
            ..Program::default()
        };
        let child = kernel.fork(id, copy, choices);
        kernel.tasks[child].born_at = Some(kernel.now);
        return child;
    }
    let program = Program {
        name: if choices.one_in(3) { "sh" } else { "child" },
        role: if cleans_up { Role::CleanUp } else { Role::Worker },
        reaction: if cleans_up { Reaction::Dies } else { parent.reaction },
        ends_at: cleans_up.then(|| kernel.now + clean_up_takes(choices)),
        forks_left: choices.below(2).min(parent.forks_left),
        wants_to_leave: choices.one_in(4),
        ..Program::default()
    };
    let child = kernel.fork(id, program, choices);
    kernel.tasks[child].born_at = Some(kernel.now);
    if choices.one_in(4) {
        leave(kernel, child, choices);
    }
    child
}

/// A few outlast the time that a clean-up's daemon has.
fn clean_up_takes(choices: &mut Choices) -> Duration {
    if choices.one_in(32) { Duration::from_secs(2) } else { choices.millis(&[5, 20, 30]) }
}

fn start_late_daemon(kernel: &mut Kernel, id: Id, choices: &mut Choices) -> Id {
    let program = Program { name: "agent", role: Role::LateDaemon, ..Program::default() };
    let daemon = kernel.fork(id, program, choices);
    kernel.lead(daemon, true);
    let task = &mut kernel.tasks[daemon];
    task.pipes = [None; 3];
    task.born_at = Some(kernel.now);
    task.moved_at = Some(kernel.now);
    daemon
}
