//! A scan as a tree: parents, children and groups.

use std::iter::successors;
use std::ops::Deref;

use crate::processes::{Platform, Process, Session, State, Table};
use crate::sys::{Pid, Signal};

pub struct Tree<'a> {
    pub init: &'a Process,
    pub platform: Platform,
    /// `None` once the command has ended and another process has its PID.
    pub command: Option<Pid>,
    processes: &'a [Process],
    /// By the place of each process in the table, as in a `Column`.
    links: Vec<Links>,
    parents_first: Vec<usize>,
}

#[derive(Clone, Copy, Default)]
struct Links {
    parent: Option<usize>,
    youngest_child: Option<usize>,
    older_sibling: Option<usize>,
}

/// One process of a tree.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    tree: &'a Tree<'a>,
    place: usize,
    process: &'a Process,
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
pub struct Column<T>(Vec<T>);

impl<'a> Tree<'a> {
    pub fn new(table: &'a Table, command: Option<Pid>) -> Self {
        let parents_first = table.parents_first();
        let mut links = vec![Links::default(); table.processes.len()];
        for &place in &parents_first {
            let parent = table.place_of_parent(place);
            let parents_links = parent.and_then(|parent| links.get_mut(parent));
            let older_sibling = parents_links.and_then(|it| it.youngest_child.replace(place));
            if let Some(own) = links.get_mut(place) {
                *own = Links { parent, older_sibling, youngest_child: None };
            }
        }
        let Table { init, processes } = table;
        Self { init, platform: Platform::of(init), command, processes, links, parents_first }
    }

    /// Parents before their children.
    pub fn nodes(&self) -> impl DoubleEndedIterator<Item = Node<'_>> {
        self.parents_first.iter().filter_map(|&place| self.node(Some(place)))
    }

    pub fn get(&self, pid: Pid) -> Option<Node<'_>> {
        self.node(self.processes.binary_search_by_key(&pid, |it| it.pid).ok())
    }

    fn node(&self, place: Option<usize>) -> Option<Node<'_>> {
        let place = place?;
        Some(Node { tree: self, place, process: self.processes.get(place)? })
    }
}

impl<'a> Node<'a> {
    /// `None` for jobinit's own children, orphans and exec'd processes.
    pub fn parent(self) -> Option<Self> {
        self.tree.node(self.links().parent)
    }

    /// The nearest first.
    pub fn ancestors(self) -> impl Iterator<Item = Self> {
        successors(self.parent(), |it| it.parent())
    }

    /// The youngest first.
    pub fn children(self) -> impl Iterator<Item = Self> {
        let youngest = self.tree.node(self.links().youngest_child);
        successors(youngest, |child| child.tree.node(child.links().older_sibling))
    }

    pub fn has_children(self) -> bool {
        self.links().youngest_child.is_some()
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
            Disposition::Default => self.blocked.contains(signal) || self.state != State::Suspended,
            Disposition::Ignored => false,
        }
    }

    /// Whether it is a shell that has a trap for `signal`, or may have one.
    pub fn may_trap(self, signal: Signal) -> bool {
        self.is_shell
            && matches!(self.disposition(signal), Disposition::Caught | Disposition::Unknown)
    }

    fn links(self) -> Links {
        self.tree.links.get(self.place).copied().unwrap_or_default()
    }
}

impl Deref for Node<'_> {
    type Target = Process;

    fn deref(&self) -> &Process {
        self.process
    }
}

impl<T: Copy + Default> Column<T> {
    pub fn new(tree: &Tree) -> Self {
        Self(vec![T::default(); tree.processes.len()])
    }

    pub fn of(&self, node: Node) -> T {
        self.0.get(node.place).copied().unwrap_or_default()
    }

    pub fn set(&mut self, node: Node, value: T) {
        if let Some(cell) = self.0.get_mut(node.place) {
            *cell = value;
        }
    }

    /// In the order of the processes' PIDs.
    pub fn values(&self) -> &[T] {
        &self.0
    }

    pub fn values_mut(&mut self) -> &mut [T] {
        &mut self.0
    }
}
