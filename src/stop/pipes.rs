//! Which processes only pass a log along.

use std::collections::{BTreeMap, BTreeSet};

use super::table::{Pids, Process, Stream, Table};
use crate::sys::Pid;

/// The log relays. A signal to one would leave the job's clean-up writing to a broken pipe.
pub fn relays(table: &Table, command: Option<Pid>) -> Pids {
    let mut never = readers_of_own_family(table);
    never.extend(command);
    let mut logs = BTreeSet::new();
    logs.extend(table.all().iter().filter_map(|writer| writer.stderr.pipe()));

    let mut relays = table.gather(&mut |process, _| {
        let is_relay = !never.contains(&process.pid)
            && process.stdin.pipe().is_some_and(|pipe| logs.contains(&pipe));
        logs.extend(process.stdout.pipe().filter(|_| is_relay));
        is_relay
    });
    // A tee that is spared for its name alone may carry data, so its readers are not spared.
    let tees = table.all().iter().filter(|process| is_piped_tee(process));
    relays.extend(tees.map(|tee| tee.pid).filter(|pid| !never.contains(pid)));
    relays
}

/// Those whose stdin is written by themselves or by a descendant.
fn readers_of_own_family(table: &Table) -> Pids {
    let mut read_since = BTreeMap::<u64, u64>::new();
    for reader in table.all() {
        if let Some(pipe) = reader.stdin.pipe() {
            let since = read_since.entry(pipe).or_insert(reader.started);
            *since = reader.started.min(*since);
        }
    }
    let mut readers = Pids::new();
    for writer in table.all() {
        for output in [writer.stdout, writer.stderr] {
            let Some(&since) = output.pipe().and_then(|pipe| read_since.get(&pipe)) else {
                continue;
            };
            // A script that calls itself can be thousands deep, so the climb ends above the oldest
            // reader, or at another writer, who has a climb of its own.
            let above = ancestors(table, writer).take_while(|ancestor| {
                ancestor.started >= since && ancestor.stdout != output && ancestor.stderr != output
            });
            let family = above.chain([writer]);
            readers.extend(family.filter(|member| member.stdin == output).map(|member| member.pid));
        }
    }
    readers
}

fn is_piped_tee(process: &Process) -> bool {
    process.name.as_bytes() == b"tee" && process.stdin != Stream::Other
}

fn ancestors<'a>(table: &'a Table, process: &Process) -> impl Iterator<Item = &'a Process> {
    // The bound guards against a loop, which PIDs reused during a look could fake.
    std::iter::successors(table.parent_of(process), |child| table.parent_of(child))
        .take(table.all().len())
}
