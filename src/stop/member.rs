//! What a stop knows of each process, from one scan to the next.

use std::time::Duration;

use super::{freeze::Freeze, roles::Role};
use crate::processes::Process;
use crate::set::{Key, Set};
use crate::sys::{Pid, Signal};

#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub enum Progress {
    /// The stop has yet to come to it.
    #[default]
    OutOfReach,
    /// Its role holds its signal back.
    Waiting,
    Due,
    Told,
    /// A prompt that has also had HUP.
    HungUp,
}

#[derive(Clone, Copy, Default)]
pub struct Member {
    pub process: Process,
    /// `None` for jobinit's own children, orphans and exec'd processes.
    pub parent_at: Option<usize>,
    /// Its parent is in another group.
    pub is_in_other_group: bool,
    pub role: Role,
    /// The role and why, as `--verbose` prints it.
    pub reason: &'static str,
    pub logged: Option<Role>,
    pub progress: Progress,
    /// What it is to get now: its one signal, or a further stop signal.
    pub signal: Option<Signal>,
    /// When its role stops holding the signal back, if that is a matter of time.
    pub due_at: Option<Duration>,
    pub freeze: Freeze,
    /// It is the command, or descends from it.
    pub is_family: bool,
    pub is_daemon: bool,
    pub is_leftover: bool,
    /// It is where the stop signal goes: in the command's group, or in the command's place.
    pub is_addressee: bool,
    /// Once told, it is trusted to stop its own children.
    pub manages: bool,
    /// The progress of the living process that manages it, if there is one.
    pub manager: Option<Progress>,
    /// It was told, and could start a clean-up.
    pub may_clean_up: bool,
    /// It has no handler, but may have forked after its last scan. That child is no clean-up.
    pub may_fork_unseen: bool,
}

impl std::ops::Deref for Member {
    type Target = Process;

    fn deref(&self) -> &Process {
        &self.process
    }
}

#[derive(Default)]
pub struct Members {
    /// Parents before their children.
    pub list: Vec<Member>,
    places_by_pid: Vec<(Pid, usize)>,
}

impl Members {
    pub fn begin_anew(&mut self, count: usize) {
        self.places_by_pid.clear();
        self.list.clear();
        self.list.reserve_exact(count);
    }

    pub fn push(&mut self, member: Member) {
        let at = self.places_by_pid.partition_point(|&(pid, _)| pid < member.pid);
        self.places_by_pid.insert(at, (member.pid, self.list.len()));
        self.list.push(member);
    }

    pub fn place_of(&self, pid: Pid) -> Option<usize> {
        let at = self.places_by_pid.binary_search_by_key(&pid, |&(pid, _)| pid).ok()?;
        Some(self.places_by_pid.get(at)?.1)
    }

    pub fn parent_of(&self, child: &Member) -> Option<&Member> {
        self.list.get(child.parent_at?)
    }

    pub fn any(&self, is_wanted: impl FnMut(&Member) -> bool) -> bool {
        self.list.iter().any(is_wanted)
    }

    pub fn set_of<K: Key>(&self, key: impl Fn(&Member) -> K) -> Set {
        self.list.iter().map(key).collect()
    }

    /// Changes each member in turn, with a view of its parent as that now is.
    pub fn update(&mut self, change: &mut dyn FnMut(&mut Member, Option<&Member>)) {
        for at in 0..self.list.len() {
            if let Some((earlier, [it, ..])) = self.list.split_at_mut_checked(at) {
                change(it, it.parent_at.and_then(|at| earlier.get(at)));
            }
        }
    }
}
