//! A scan together with what the stop knows of each process, and how to address those.

use super::member::Member;
use crate::processes::{Entry, Process, Table};
use crate::set::Set;
use crate::sys::{Signal, Target};

pub type Send<'a> = &'a mut dyn FnMut(Target, Signal);

/// The members of one scan, in the order of the table's entries.
pub struct Members<'a> {
    pub table: &'a Table,
    pub list: &'a mut [Member],
}

type Choice<'a, T> = &'a dyn Fn(Entry, &Member) -> T;

impl Members<'_> {
    pub fn all(&self) -> impl DoubleEndedIterator<Item = (Entry<'_>, &Member)> {
        self.table.parents_first().filter_map(|entry| Some((entry, self.list.get(entry.index)?)))
    }

    pub fn parent_of(&self, entry: Entry) -> Option<(&Process, &Member)> {
        self.table.parent_of(entry).zip(self.list.get(entry.parent?))
    }

    /// Sends each process its signal, through its group where that does the same. Readers of pipes
    /// go before their writers, and otherwise parents before their children.
    pub fn address(
        &self,
        signal_of: Choice<Option<Signal>>,
        is_apart: &dyn Fn(&Member) -> bool,
        send: Send,
    ) {
        let mut split = self.split_groups(signal_of);
        for (entry, _) in self.all().filter(|(_, member)| is_apart(member)) {
            split.insert(entry.process.group);
        }
        let mut sent = Set::default();
        for wants_readers in [true, false] {
            for (entry, member) in self.all() {
                let Process { pid, group, .. } = *entry.process;
                let Some(signal) = signal_of(entry, member) else { continue };
                if wants_readers != (member.is_fed && signal != Signal::STOP) {
                } else if split.contains(group) {
                    send(Target::Process(pid), signal);
                } else if sent.insert(group) {
                    send(Target::Group(group), signal);
                }
            }
        }
    }

    /// The groups that one signal cannot serve.
    pub fn split_groups(&self, signal_of: Choice<Option<Signal>>) -> Set {
        let (mut groups, mut pairs, mut split) = <(Set, Set, Set)>::default();
        for (Entry { process, .. }, signal) in
            self.all().map(|(it, member)| (it, signal_of(it, member)))
        {
            let pair = i64::from(process.group) << 8 | i64::from(signal.map_or(0, Signal::number));
            if pairs.insert(pair) != groups.insert(process.group) || process.shares_group {
                split.insert(process.group);
            }
        }
        split
    }
}
