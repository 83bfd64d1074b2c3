//! Processes, their PIDs and their signals, as Linux treats them.

use std::collections::BTreeSet;
use std::time::Duration;

use jobinit::processes::Stream;
use jobinit::stop::KeptEnd;
use jobinit::sys::{Pid, Signal, Target};

use super::choices::Choices;
use super::programs::{Program, Reaction, Role};

/// An index into `Kernel::tasks`. Unlike a PID, it is never reused.
pub type Id = usize;
pub const JOBINIT: Id = 0;
pub const COMMAND: Id = 1;
const TICK: Duration = Duration::from_millis(10);

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Origin {
    #[default]
    Descendant,
    /// Exec'd into the container, or forked by one that was.
    Visitor,
    Stranger,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Suspension {
    ByUser,
    ByJobinit(Duration),
}

#[derive(Clone, Debug, Default)]
pub struct Task {
    pub pid: Pid,
    pub parent: Pid,
    pub group: Pid,
    pub session: Pid,
    pub started: u64,
    pub origin: Origin,
    /// How many forks lie between it and jobinit or the runtime.
    pub depth: usize,
    pub program: Program,
    /// The pipes at descriptors 0, 1 and 2.
    pub pipes: [Option<u64>; 3],
    pub ended_at: Option<Duration>,
    pub suspension: Option<Suspension>,
    pub stop_is_pending: bool,
    /// Such a STOP also reaches a child that is being forked.
    pub is_stopped_with_others: bool,
    pub pending: Option<Signal>,
    /// Every signal that jobinit has sent it.
    pub received: Vec<Signal>,
    /// How many signals it has acted on, whoever sent them.
    pub taken: usize,
    /// How many of its children have ended.
    pub reaped: u64,
    /// When it first got a signal that asks it to end, from anybody.
    pub asked_at: Option<Duration>,
    /// When it last changed its group.
    pub moved_at: Option<Duration>,
    /// `None` if it was there from the start.
    pub born_at: Option<Duration>,
    pub was_killed_by_parent: bool,
    /// Unlike `parent`, this outlasts the parent.
    pub forked_by: Option<Id>,
    /// When a scan first showed it.
    pub seen_at: Option<Duration>,
    /// As the last scan showed it.
    pub seen_in_group: Pid,
    pub seen_in_session: Pid,
}

impl Task {
    pub fn has_ended(&self) -> bool {
        self.ended_at.is_some()
    }

    pub fn is_paused(&self) -> bool {
        matches!(self.suspension, Some(Suspension::ByJobinit(_)))
    }

    /// Whether it has something to do at once.
    pub fn is_busy(&self) -> bool {
        self.stop_is_pending
            || self.pending.is_some()
            || self.program.is_about_to_mirror
            || self.program.is_about_to_go_on
            || (self.program.forks_left > 0 && !self.program.naps)
            || self.program.wants_to_leave
            || self.program.is_about_to_exec
    }

    /// How many signals jobinit has sent it that ask it to end.
    pub fn requests(&self) -> usize {
        self.received.iter().filter(|&&signal| is_request(signal)).count()
    }
}

pub fn is_request(signal: Signal) -> bool {
    ![Signal::STOP, Signal::CONT, Signal::HUP, Signal::KILL].contains(&signal)
}

#[derive(Default)]
pub struct Kernel {
    pub now: Duration,
    pub tasks: Vec<Task>,
    pub reuses_pids: bool,
    pub command_is_reaped: bool,
    /// Pipes whose stream was cut short by a signal.
    pub cut_pipes: BTreeSet<u64>,
    /// Pipes that have lost a reader to a signal.
    pub broken_pipes: BTreeSet<u64>,
    pub kept_ends: Vec<KeptEnd>,
    pub situations: BTreeSet<&'static str>,
}

impl Kernel {
    pub fn living(&self) -> impl Iterator<Item = (Id, &Task)> {
        self.tasks.iter().enumerate().filter(|(_, task)| !task.has_ended())
    }

    pub fn holder_of(&self, pid: Pid) -> Option<&Task> {
        self.living().map(|(_, task)| task).find(|task| task.pid == pid)
    }

    pub fn parent_of(&self, id: Id) -> Option<Id> {
        let is_parent = |(_, it): &(Id, &Task)| {
            it.pid == self.tasks[id].parent && it.origin != Origin::Stranger
        };
        self.living().find(is_parent).map(|(id, _)| id)
    }

    /// The nearest first, without jobinit.
    pub fn ancestors_of(&self, id: Id) -> impl Iterator<Item = Id> {
        std::iter::successors(self.parent_of(id), |&it| self.parent_of(it))
    }

    pub fn child_ids(&self, id: Id) -> Vec<Id> {
        let children = self.living().filter(|(_, task)| task.parent == self.tasks[id].pid);
        children.map(|(id, _)| id).collect()
    }

    pub fn children_of(&self, id: Id) -> impl Iterator<Item = &Task> {
        self.living().map(|(_, task)| task).filter(move |task| task.parent == self.tasks[id].pid)
    }

    pub fn has_writer(&self, pipe: u64) -> bool {
        self.living().any(|(_, task)| task.pipes[1..].contains(&Some(pipe)))
    }

    pub fn is_kept(&self, pipe: u64, write_end: bool) -> bool {
        self.kept_ends.iter().any(|end| end.id() == (Stream::Pipe(pipe as i64), write_end))
    }

    /// `task`, its parent, and so on, without jobinit.
    pub fn line_of<'a>(&'a self, task: &'a Task) -> impl Iterator<Item = &'a Task> {
        let parent =
            |task: &&Task| self.holder_of(task.parent).filter(|it| it.origin != Origin::Stranger);
        std::iter::successors(Some(task), parent)
    }

    /// Whether it is a clean-up that has outlived the process that started it.
    pub fn is_left_behind(&self, task: &Task) -> bool {
        self.line_of(task).all(|it| it.program.is_clean_up())
    }

    /// Whether it is known by its name to do nothing but wait for its children.
    pub fn is_launcher(&self, task: &Task) -> bool {
        task.program.role == Role::Wrapper && self.living().any(|(_, it)| it.parent == task.pid)
    }

    /// Whether it is an orphan, or only launchers lie between it and one.
    pub fn is_left_alone(&self, task: &Task) -> bool {
        let is_adopted = |it: &Task| it.parent != 0 && !std::ptr::eq(it, &self.tasks[COMMAND]);
        self.line_of(task).all(is_adopted)
            && self.line_of(task).skip(1).all(|it| self.is_launcher(it))
    }

    pub fn note(&mut self, situation: &'static str, has_come_up: bool) {
        self.situations.extend(has_come_up.then_some(situation));
    }

    /// Adds `task` under a free PID.
    pub fn spawn(&mut self, mut task: Task, choices: &mut Choices) -> Id {
        task.started = (self.now.as_millis() / TICK.as_millis()) as u64;
        task.pid = 1000 + self.tasks.len() as Pid;
        // The rules take it that PIDs rise within one tick.
        if self.reuses_pids && self.tasks.iter().all(|other| other.started < task.started) {
            let former = self.tasks[choices.below(self.tasks.len())].pid;
            let free = [former, 100 + choices.below(256) as Pid];
            task.pid = free.into_iter().find(|&pid| self.is_free(pid)).unwrap_or(task.pid);
            self.note("a PID is reused", task.pid == former);
        }
        self.tasks.push(task);
        self.tasks.len() - 1
    }

    pub fn is_reused(&self, pid: Pid) -> bool {
        self.tasks.iter().filter(|task| task.pid == pid).count() > 1
    }

    fn is_free(&self, pid: Pid) -> bool {
        let is_zombie = self.tasks.get(COMMAND).is_some_and(|command| command.pid == pid)
            && !self.command_is_reaped;
        let holds = |task: &Task| [task.pid, task.group, task.session].contains(&pid);
        !is_zombie && !self.living().any(|(_, task)| holds(task))
    }

    pub fn fork(&mut self, parent: Id, program: Program, choices: &mut Choices) -> Id {
        let (depth, forked_by) = (self.tasks[parent].depth + 1, Some(parent));
        let Task { pid: parent, group, session, origin, pipes, .. } = self.tasks[parent];
        let pipes = [None, pipes[1], pipes[2]];
        let task = Task {
            parent,
            group,
            session,
            origin,
            depth,
            program,
            pipes,
            forked_by,
            ..Task::default()
        };
        self.spawn(task, choices)
    }

    /// `setpgid(0, 0)`, or `setsid()`.
    pub fn lead(&mut self, id: Id, new_session: bool) {
        let task = &mut self.tasks[id];
        task.group = task.pid;
        if new_session {
            task.session = task.pid;
        }
    }

    pub fn end(&mut self, id: Id) {
        if let Some(parent) = self.parent_of(id) {
            let parent = &mut self.tasks[parent];
            parent.reaped += 1;
            parent.program.is_about_to_go_on |= parent.program.foreground == Some(id);
        }
        self.tasks[id].ended_at = Some(self.now);
        let Task { pid, origin, .. } = self.tasks[id];
        let reaper = if origin == Origin::Descendant { self.tasks[JOBINIT].pid } else { 1 };
        for child in self.tasks.iter_mut().filter(|task| task.parent == pid) {
            child.parent = reaper;
        }
    }

    /// The groups that jobinit has suspended, and that Linux would hang up if they were orphaned.
    pub fn anchored_paused_groups(&self) -> Vec<Pid> {
        let paused = self.living().filter(|(_, task)| task.is_paused());
        paused.map(|(_, task)| task.group).filter(|&group| self.is_anchored(group)).collect()
    }

    /// Whether a parent in the same session keeps `group` from being an orphaned group.
    pub fn is_anchored(&self, group: Pid) -> bool {
        self.living().filter(|(_, task)| task.group == group).any(|(_, member)| {
            let parent = self.holder_of(member.parent);
            parent.is_some_and(|parent| parent.group != group && parent.session == member.session)
        })
    }

    pub fn recipients(&self, target: Target) -> Vec<Id> {
        let is_addressed = |&(id, task): &(Id, &Task)| match target {
            Target::Process(pid) => task.pid == pid,
            Target::Group(group) => task.group == group,
            Target::Everyone => id != JOBINIT,
        };
        self.living().filter(is_addressed).map(|(id, _)| id).collect()
    }

    /// A signal from jobinit.
    pub fn deliver(&mut self, id: Id, signal: Signal) {
        if !self.is_forbidden(&self.tasks[id]) {
            self.tasks[id].received.push(signal);
            self.raise(id, signal);
        }
    }

    /// A signal from anybody. Two that are pending together count as one.
    pub fn raise(&mut self, id: Id, signal: Signal) {
        let task = &mut self.tasks[id];
        if is_request(signal) {
            task.asked_at.get_or_insert(self.now);
        }
        match signal {
            Signal::KILL if task.program.is_frozen => {}
            Signal::KILL => self.end(id),
            Signal::STOP => task.stop_is_pending = task.suspension.is_none(),
            Signal::CONT => (task.stop_is_pending, task.suspension) = (false, None),
            Signal::INT if task.program.ignores_int => {}
            _ if task.program.reaction == Reaction::Ignores && signal != Signal::HUP => {}
            _ if task.program.reaction == Reaction::Dies && task.program.is_inner_init => {}
            _ => task.pending = task.pending.or(Some(signal)),
        }
    }

    pub fn is_forbidden(&self, task: &Task) -> bool {
        self.now < task.program.forbidden_until
    }
}
