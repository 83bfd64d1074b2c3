//! What a simulated process does when it gets its turn.

use std::time::Duration;

use super::choices::Choices;
use super::kernel::{Id, Kernel, Suspension};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Reaction {
    #[default]
    Dies,
    Ignores,
    /// Starts a clean-up, and ends a little later.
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
    /// `timeout` or `su`, which ends with its last child.
    Wrapper,
    CleanUp,
}

#[derive(Clone, Debug, Default)]
pub struct Program {
    pub name: &'static str,
    pub role: Role,
    pub reaction: Reaction,
    pub ends_at: Option<Duration>,
    pub has_trapped: bool,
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
}

pub fn take_turn(kernel: &mut Kernel, id: Id, choices: &mut Choices) {
    let now = kernel.now;
    let task = &mut kernel.tasks[id];
    if task.has_ended || task.program.is_frozen || task.suspension.is_some() {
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
    } else if task.pending.take().is_some() {
        react(kernel, id, choices);
    } else if task.program.ends_at.is_some_and(|at| at <= now) {
        kernel.end(id);
    } else {
        work(kernel, id, choices);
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
        if program.blocks_to_fork && program.forks_left > 0 {
            kernel.note("a fork comes after a fatal signal", true);
            fork(kernel, id, choices);
        }
        kernel.cut_pipes.extend(kernel.tasks[id].pipes[1]);
        kernel.broken_pipes.extend(kernel.tasks[id].pipes[0]);
        kernel.end(id);
    } else if !std::mem::replace(&mut program.has_trapped, true) {
        // A clean-up that takes longer than the trap is one in the background.
        program.ends_at = Some(kernel.now + choices.millis(&[10, 0, 25]));
        program.forks_left = 1 + choices.below(2);
        fork(kernel, id, choices);
    }
}

fn work(kernel: &mut Kernel, id: Id, choices: &mut Choices) {
    let task = &kernel.tasks[id];
    let reads = matches!(task.program.role, Role::Reader | Role::Relay(_));
    let has_ended = |pipe| !kernel.has_writer(pipe) && !kernel.is_kept(pipe, true);
    if task.program.role == Role::Wrapper && kernel.children_of(id).next().is_none() {
        kernel.end(id);
    } else if let Some(pipe) = task.pipes[0].filter(|&pipe| reads && has_ended(pipe)) {
        if kernel.cut_pipes.contains(&pipe) {
            kernel.cut_pipes.extend(task.pipes[1]);
        }
        kernel.end(id);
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
    let program = Program {
        name: if choices.one_in(3) { "sh" } else { "child" },
        role: if cleans_up { Role::CleanUp } else { Role::Worker },
        reaction: if cleans_up { Reaction::Dies } else { parent.reaction },
        ends_at: cleans_up.then(|| kernel.now + choices.millis(&[5, 20, 30])),
        forks_left: choices.below(2).min(parent.forks_left),
        wants_to_leave: choices.one_in(4),
        ..Program::default()
    };
    let child = kernel.fork(id, program, choices);
    kernel.tasks[child].born_at = Some(kernel.now);
    kernel.tasks[child].has_raced = kernel.tasks[id].has_raced;
    if choices.one_in(4) {
        leave(kernel, child, choices);
    }
    child
}
