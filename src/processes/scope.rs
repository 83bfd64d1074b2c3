//! Whom a stop may touch.

use std::collections::BTreeSet;

use nix::unistd::getppid;

use super::{Proc, Process, Table};
use crate::sys::{Pid, process::own_pid};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Scope {
    #[default]
    Namespace,
    /// With the content of `/proc/self/cgroup`.
    Cgroup(&'static [u8]),
    Descendants,
    Command(Pid),
}

impl Scope {
    pub(crate) fn find() -> Self {
        match own_pid() {
            1 => Self::Namespace,
            _ => Self::cgroup_founded_by_us().unwrap_or(Self::Descendants),
        }
    }

    fn cgroup_founded_by_us() -> Option<Self> {
        let proc = (getppid().as_raw() == 0).then(Proc::open)?.ok()?;
        let cgroup = proc.cgroup(own_pid())?;
        let oldest = || proc.oldest(&|it| proc.is_in_cgroup(it.pid, &cgroup));
        let founded = proc.cgroup(1)? != cgroup && oldest()?.pid == own_pid();
        founded.then(|| Self::Cgroup(cgroup.leak()))
    }

    /// Drops the processes that are outside, and jobinit.
    pub(super) fn narrow(self, proc: &Proc, table: &mut Table) {
        let init = table.init.pid;
        let own = if self == Self::Namespace { BTreeSet::new() } else { descendants(table) };
        let mut shared = BTreeSet::new();
        table.processes.retain(|&Process { pid, group, .. }| {
            let is_inside = match self {
                _ if pid == init => false,
                Self::Namespace => true,
                Self::Cgroup(cgroup) => own.contains(&pid) || proc.is_in_cgroup(pid, cgroup),
                Self::Descendants => own.contains(&pid),
                Self::Command(command) => own.contains(&pid) && pid == command,
            };
            // Groups 0 and 1 cannot be named to kill(2).
            if !is_inside || group.0 < 2 {
                shared.insert(group);
            }
            is_inside
        });
        table.processes.iter_mut().for_each(|it| it.shares_group = shared.contains(&it.group));
    }
}

fn descendants(table: &Table) -> BTreeSet<Pid> {
    let pid_at = |place: usize| table.processes.get(place).map(|it| it.pid);
    let mut own = BTreeSet::new();
    for place in table.parents_first() {
        if let (Some(pid), Some(parent)) =
            (pid_at(place), table.place_of_parent(place).and_then(pid_at))
            && (parent == table.init.pid || own.contains(&parent))
        {
            own.insert(pid);
        }
    }
    own
}
