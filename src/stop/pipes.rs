//! Which processes only pass a log along.

use std::collections::BTreeSet;

use super::table::{Pid, Pids, Process, Stream, Table};

/// The log relays. A signal to one would leave the job's clean-up writing to a broken pipe.
pub fn relays(table: &Table, command: Option<Pid>) -> Pids {
    let mut inputs = BTreeSet::new();
    inputs.extend(table.all().iter().filter_map(|process| process.stdin.pipe()));
    let mut logs = BTreeSet::new();
    let mut never = Pids::new();
    never.extend(command);
    for writer in table.all() {
        for output in [writer.stdout, writer.stderr] {
            if output.pipe().is_some_and(|pipe| inputs.contains(&pipe)) {
                let readers = ancestors(table, writer).filter(|reader| reader.stdin == output);
                never.extend(readers.map(|reader| reader.pid));
            }
        }
        logs.extend(writer.stderr.pipe().filter(|_| writer.stderr != writer.stdin));
    }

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

fn is_piped_tee(process: &Process) -> bool {
    process.name.as_bytes() == b"tee" && process.stdin != Stream::Other
}

fn ancestors<'a>(table: &'a Table, process: &Process) -> impl Iterator<Item = &'a Process> {
    // The bound guards against a loop, which PIDs reused during a look could fake.
    std::iter::successors(table.parent_of(process), |child| table.parent_of(child))
        .take(table.all().len())
}
