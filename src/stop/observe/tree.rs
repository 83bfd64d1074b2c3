//! A scan as a tree: parents, children and groups.

use std::iter::successors;
use std::ops::Deref;

use crate::processes::{Kind, Platform, Process, Session, State, Table};
use crate::sys::{Pid, Signal};

pub struct Tree<'a> {
    pub init: &'a Process,
    pub platform: Platform,
    /// `None` once the command has ended and another process has its PID.
    pub command: Option<Pid>,
    table: &'a Table,
    /// Parents before their children.
    rows: Vec<Row<'a>>,
    /// The row of each place in the table.
    row_at: Vec<usize>,
}

/// A process, and the rows of its kin.
struct Row<'a> {
    process: &'a Process,
    /// In the table, and in a `Column`.
    place: usize,
    parent: Option<usize>,
    youngest_child: Option<usize>,
    older_sibling: Option<usize>,
}

/// One process of a tree.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    tree: &'a Tree<'a>,
    row: &'a Row<'a>,
}

/// What a process does with a signal.
#[derive(Clone, Copy, PartialEq)]
pub enum Disposition {
    Default,
    Caught,
    Ignored,
    Unknown,
}

/// A value for each process of a tree.
#[derive(Default)]
pub struct Column<T> {
    values: Vec<T>,
    /// Stands in for a node of another tree, so that there is no panic.
    default: T,
}

impl<'a> Tree<'a> {
    pub fn new(table: &'a Table, command: Option<Pid>) -> Self {
        let count = table.processes.len();
        let (mut rows, mut row_at) = (Vec::<Row>::with_capacity(count), vec![usize::MAX; count]);
        for place in table.parents_first() {
            let own = rows.len();
            let parent = table.place_of_parent(place).and_then(|at| row_at.get(at)).copied();
            let parents_row = parent.and_then(|parent| rows.get_mut(parent));
            let older_sibling = parents_row.and_then(|row| row.youngest_child.replace(own));
            if let (Some(process), Some(cell)) = (table.processes.get(place), row_at.get_mut(place))
            {
                *cell = own;
                rows.push(Row { process, place, parent, youngest_child: None, older_sibling });
            }
        }
        let init = &table.init;
        Self { init, platform: Platform::of(init), command, table, rows, row_at }
    }

    /// Parents before their children.
    pub fn nodes(&self) -> impl DoubleEndedIterator<Item = Node<'_>> {
        self.rows.iter().map(|row| Node { tree: self, row })
    }

    pub fn get(&self, pid: Pid) -> Option<Node<'_>> {
        self.node(self.row_at.get(self.table.place_of(pid)?).copied())
    }

    /// How many will outlast a TERM.
    pub fn count_survivors(&self) -> usize {
        let survives = |it: &Node| {
            matches!(it.disposition(Signal::TERM), Disposition::Caught | Disposition::Ignored)
        };
        self.nodes().filter(survives).count()
    }

    fn node(&self, row: Option<usize>) -> Option<Node<'_>> {
        Some(Node { tree: self, row: self.rows.get(row?)? })
    }
}

impl<'a> Node<'a> {
    /// `None` for jobinit's own children, orphans and exec'd processes.
    pub fn parent(self) -> Option<Self> {
        self.tree.node(self.row.parent)
    }

    /// The nearest first.
    pub fn ancestors(self) -> impl Iterator<Item = Self> {
        successors(self.parent(), |it| it.parent())
    }

    /// The youngest first.
    pub fn children(self) -> impl Iterator<Item = Self> {
        let youngest = self.tree.node(self.row.youngest_child);
        successors(youngest, |child| child.tree.node(child.row.older_sibling))
    }

    pub fn has_children(self) -> bool {
        self.row.youngest_child.is_some()
    }

    pub fn is_command(self) -> bool {
        self.tree.command == Some(self.pid)
    }

    pub fn is_in_commands_group(self) -> bool {
        self.tree.command == Some(self.group.0)
    }

    pub fn is_orphan(self) -> bool {
        self.parent().is_none() && !self.is_exec() && !self.is_command()
    }

    /// Whether it is known to do nothing but run its children and wait for them.
    pub fn is_launcher(self) -> bool {
        !self.is_shell && (self.is(Kind::Forwarder) || self.is(Kind::Wrapper))
    }

    /// Whether it is an orphan, or only launchers lie between it and one.
    pub fn is_left_alone(self) -> bool {
        let top = self.ancestors().take_while(|it| it.is_launcher()).last();
        top.unwrap_or(self).is_orphan()
    }

    pub fn has_parent_in_other_group(self) -> bool {
        self.parent().is_some_and(|parent| parent.group != self.group)
    }

    pub fn has_child_in_other_group(self) -> bool {
        self.children().any(|child| child.group != self.group)
    }

    pub fn is_in_first_group_of_session(self) -> bool {
        Session(self.group.0) == self.session
    }

    pub fn disposition(self, signal: Signal) -> Disposition {
        if !self.tree.platform.shows_signals {
            Disposition::Unknown
        } else if self.caught.contains(signal) {
            Disposition::Caught
        } else if self.ignored.contains(signal) {
            Disposition::Ignored
        } else {
            Disposition::Default
        }
    }

    pub fn ignores(self, signal: Signal) -> bool {
        self.disposition(signal) == Disposition::Ignored
    }

    /// Whether it has a handler, or blocks the signal in order to wait for it.
    pub fn evidently_handles(self, signal: Signal) -> bool {
        match self.disposition(signal) {
            Disposition::Caught => true,
            Disposition::Default => self.blocked.contains(signal),
            Disposition::Ignored | Disposition::Unknown => false,
        }
    }

    /// A process in `sigwait` shows what it blocks only while it is stopped.
    pub fn may_handle(self, signal: Signal) -> bool {
        match self.disposition(signal) {
            Disposition::Caught | Disposition::Unknown => true,
            Disposition::Default => {
                let mask_shows = self.state == State::Suspended || self.is_outside_sigwait;
                self.blocked.contains(signal) || !mask_shows
            }
            Disposition::Ignored => false,
        }
    }

    /// Whether it is a shell that has a trap for `signal`, or may have one.
    pub fn may_trap(self, signal: Signal) -> bool {
        self.is_shell
            && matches!(self.disposition(signal), Disposition::Caught | Disposition::Unknown)
    }
}

impl Deref for Node<'_> {
    type Target = Process;

    fn deref(&self) -> &Process {
        self.row.process
    }
}

impl<T: Copy + Default> Column<T> {
    pub fn new(tree: &Tree) -> Self {
        Self { values: vec![T::default(); tree.rows.len()], default: T::default() }
    }

    pub fn of(&self, node: Node) -> T {
        *self.get(node)
    }

    pub fn get(&self, node: Node) -> &T {
        self.values.get(node.row.place).unwrap_or(&self.default)
    }

    pub fn set(&mut self, node: Node, value: T) {
        if let Some(cell) = self.values.get_mut(node.row.place) {
            *cell = value;
        }
    }

    /// In the order of the processes' PIDs.
    pub fn values(&self) -> &[T] {
        &self.values
    }

    pub fn values_mut(&mut self) -> &mut [T] {
        &mut self.values
    }
}
