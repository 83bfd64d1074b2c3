//! The processes in scope at one scan, and how they are related.

use super::Process;
use crate::sys::{Pid, Signal};

/// A process's place in a `Table`. Its parent's is always lower.
pub type Index = usize;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Children {
    #[default]
    None,
    InItsGroup,
    /// At least one is in another group.
    Elsewhere,
}

#[derive(Debug, Default)]
pub struct Table {
    by_pid: Vec<Process>,
    /// Parents before their children.
    rows: Vec<Row>,
    /// jobinit itself, which is not among the rows.
    pub init: Process,
}

#[derive(Clone, Copy, Debug)]
struct Row {
    place: usize,
    parent: Option<Index>,
    children: Children,
}

/// A process with its relations.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub index: Index,
    /// In `Table::all`.
    pub place: usize,
    pub process: &'a Process,
    /// `None` for jobinit's own children, orphans and exec'd processes.
    pub parent: Option<Index>,
    pub children: Children,
}

impl Table {
    /// `by_pid` is in the order of the PIDs.
    pub fn new(init: Process, by_pid: Vec<Process>) -> Self {
        const CLIMBING: Index = Index::MAX;
        // A "parent" that is younger than its child holds a reused PID.
        let parent_of = |place: usize| {
            let child = by_pid.get(place)?;
            let found = find(&by_pid, child.parent)?;
            (by_pid.get(found)?.started <= child.started).then_some(found)
        };
        let mut rows = Vec::<Row>::with_capacity(by_pid.len());
        let (mut indexes, mut climbed) = (vec![None; by_pid.len()], Vec::new());
        for start in 0..by_pid.len() {
            // After the PIDs have wrapped around, a child may come before its ancestors.
            let mut next = Some(start);
            while let Some(place) = next
                && let Some(index @ None) = indexes.get_mut(place)
            {
                *index = Some(CLIMBING);
                climbed.push(place);
                next = parent_of(place);
            }
            while let Some(place) = climbed.pop() {
                let group_at = |place: usize| by_pid.get(place).map(|process| process.group);
                let parent = parent_of(place).and_then(|place| *indexes.get(place)?);
                if let Some(row) = parent.and_then(|index| rows.get_mut(index)) {
                    let is_here = group_at(row.place) == group_at(place);
                    let child = if is_here { Children::InItsGroup } else { Children::Elsewhere };
                    row.children = row.children.max(child);
                }
                indexes.get_mut(place).into_iter().for_each(|index| *index = Some(rows.len()));
                let parent = parent.filter(|&index| index != CLIMBING);
                rows.push(Row { place, parent, children: Children::None });
            }
        }
        Self { by_pid, rows, init }
    }

    /// In the order of their PIDs.
    pub fn all(&self) -> &[Process] {
        &self.by_pid
    }

    pub fn into_processes(self) -> Vec<Process> {
        self.by_pid
    }

    pub fn get(&self, pid: Pid) -> Option<&Process> {
        self.by_pid.get(find(&self.by_pid, pid)?)
    }

    /// `None` if that process has ended, even if another has its PID.
    pub fn place_of(&self, pid: Pid, started: u64) -> Option<usize> {
        find(&self.by_pid, pid)
            .filter(|&at| self.by_pid.get(at).is_some_and(|it| it.started == started))
    }

    /// Keeps a process from being signalled through its group.
    pub fn set_apart(&mut self, pid: Pid) {
        let process = find(&self.by_pid, pid).and_then(|at| self.by_pid.get_mut(at));
        process.into_iter().for_each(|it| it.shares_group = true);
    }

    pub fn at(&self, index: Index) -> Option<Entry<'_>> {
        let &Row { place, parent, children } = self.rows.get(index)?;
        Some(Entry { index, place, process: self.by_pid.get(place)?, parent, children })
    }

    pub fn parent_of(&self, entry: Entry) -> Option<&Process> {
        Some(self.at(entry.parent?)?.process)
    }

    pub fn parents_first(&self) -> impl DoubleEndedIterator<Item = Entry<'_>> + Clone {
        (0..self.rows.len()).filter_map(|index| self.at(index))
    }

    /// jobinit blocks every signal, so only gVisor shows it blocking none.
    pub fn shows_masks(&self) -> bool {
        self.init.blocked.0 != 0
    }

    pub fn may_trap(&self, process: &Process, signal: Signal) -> bool {
        process.is_shell && (process.caught.contains(signal) || !self.shows_masks())
    }
}

fn find(by_pid: &[Process], pid: Pid) -> Option<usize> {
    by_pid.binary_search_by_key(&pid, |process| process.pid).ok()
}
