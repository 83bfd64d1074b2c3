//! A process tree as text, with a line for each process:
//!
//! ```text
//! PID NAME FACT...      | what is expected of it
//!   PID NAME FACT...    | the same for its child
//! ```
//!
//! PID 10 is the command. Any other line that is not indented is a child of jobinit in the command's
//! group, as a GitLab job is. A child has its parent's group, session and streams. A process is asleep
//! and has no handler, unless a fact says otherwise. `Row::add_fact` lists the facts.

use jobinit::processes::{Group, Process, Session, State, Stream, Table, is_shell};
use jobinit::sys::{Pid, Signal, SignalSet};

use crate::simulator::proc::comm;

pub const COMMAND: Pid = 10;
const JOBINIT: Pid = 1;
/// jobinit's own stdout, which the runtime reads.
const CONTAINER_LOG: Stream = Stream::Pipe(100);

#[derive(Clone, Default)]
pub struct Row {
    pub process: Process,
    /// It passes TERM on to its children as soon as it runs.
    pub forwards: bool,
    /// It passes CONT on as well, as sudo does.
    pub forwards_cont: bool,
    /// It does not come to rest after a STOP.
    pub is_slow_to_stop: bool,
    /// It takes TERM with `sigwait`, which shows only while it is stopped.
    pub uses_sigwait: bool,
    has_unseen_writer: bool,
    pub expected: Option<String>,
}

pub fn parse(tree: &str) -> Vec<Row> {
    let mut rows = Vec::new();
    let mut ancestors: Vec<(usize, Process)> = Vec::new();
    for line in tree.lines().filter(|line| !line.trim().is_empty()) {
        let indent = line.len() - line.trim_start().len();
        ancestors.retain(|&(above, _)| above < indent);
        let row = Row::parse(line, ancestors.last().map(|(_, parent)| parent));
        ancestors.push((indent, row.process));
        rows.push(row);
    }
    let outputs: Vec<_> =
        rows.iter().flat_map(|row| [row.process.stdout, row.process.stderr]).collect();
    for Row { process, has_unseen_writer, .. } in &mut rows {
        if matches!(process.stdin, Stream::Pipe(0..)) && process.stdin != CONTAINER_LOG {
            process.input_is_open = Some(*has_unseen_writer || outputs.contains(&process.stdin));
        }
    }
    rows
}

pub fn table(processes: impl Iterator<Item = Process>) -> Table {
    let mut processes: Vec<_> = processes.collect();
    processes.sort_by_key(|it| it.pid);
    let init = Process {
        pid: JOBINIT,
        group: Group(JOBINIT),
        session: Session(JOBINIT),
        blocked: SignalSet::ALL,
        stdout: CONTAINER_LOG,
        ..Process::default()
    };
    Table { init, processes }
}

/// `count` lines, with PIDs from `first`. Each is indented by `step` more than the last.
pub fn many(count: usize, first: Pid, step: usize, name_and_facts: &str) -> String {
    let line = |(place, pid)| format!("{}{pid} {name_and_facts}\n", " ".repeat(1 + place * step));
    (first..).take(count).enumerate().map(line).collect()
}

pub fn signal(name: &str) -> Signal {
    let is_named = |signal: &Signal| signal.to_string() == format!("SIG{name}");
    Signal::all().find(is_named).unwrap_or_else(|| panic!("{name} is no signal"))
}

fn stream(name: &str) -> Stream {
    let kind = name.trim_end_matches(|it: char| it.is_ascii_digit());
    let number = || name[kind.len()..].parse::<i64>().unwrap();
    match kind {
        "pipe" => Stream::Pipe(number()),
        "fifo" => Stream::Pipe(-number()),
        "socket" => Stream::Socket(number()),
        "container-log" => CONTAINER_LOG,
        "file" => Stream::File(1),
        "null" => Stream::Other,
        "unknown" => Stream::Unknown,
        _ => panic!("{name} is no stream"),
    }
}

impl Row {
    fn parse(line: &str, parent: Option<&Process>) -> Self {
        let mut columns = line.split('|');
        let mut words = columns.next().unwrap().split_whitespace();
        let pid: Pid = words.next().unwrap().parse().unwrap();
        let name = words.next().unwrap();
        let process = Process {
            pid,
            parent: parent.map_or(JOBINIT, |it| it.pid),
            group: parent.map_or(Group(COMMAND), |it| it.group),
            session: parent.map_or(Session(COMMAND), |it| it.session),
            stdin: parent.map_or(Stream::Other, |it| it.stdin),
            stdout: parent.map_or(Stream::Other, |it| it.stdout),
            stderr: parent.map_or(Stream::Other, |it| it.stderr),
            started: pid as u64,
            comm: comm(name),
            program: name.bytes().fold(0, |sum, byte| sum << 8 | u64::from(byte)),
            is_shell: is_shell(name.as_bytes()),
            threads: 1,
            has_execd: true,
            ..Process::default()
        };
        let expected = columns.next().map(|text| text.trim().to_owned());
        let mut row = Self { process, expected, ..Self::default() };
        words.for_each(|fact| row.add_fact(fact));
        row
    }

    fn add_fact(&mut self, fact: &str) {
        let it = &mut self.process;
        let (key, value) = fact.split_once('=').unwrap_or((fact, "TERM"));
        match key {
            // Signals: TERM, or the one that is named, as in `catches=INT`.
            "catches" => it.caught = it.caught.with(signal(value)),
            "ignores" => it.ignored = it.ignored.with(signal(value)),
            "blocks" => it.blocked = it.blocked.with(signal(value)),
            "pending" => it.pending = it.pending.with(signal(value)),
            "sigwait" => self.uses_sigwait = true,
            "forwards" => self.forwards = true,
            "forwards-cont" => self.forwards_cont = true,
            "forbidden" => it.is_forbidden = true,
            "inner-init" => it.is_inner_init = true,
            "threads" => it.threads = 4,
            "needs-first-thread" => it.needs_first_thread = true,

            // Where it stands.
            "group" => it.group = Group(value.parse().unwrap()),
            "session" => it.session = Session(value.parse().unwrap()),
            "new-group" => it.group = Group(it.pid),
            "new-session" | "exec" => {
                it.group = Group(it.pid);
                it.session = Session(it.pid);
                if key == "exec" {
                    it.parent = 0;
                }
            }
            "shares-group" => it.shares_group = true,
            "started" => it.started = value.parse().unwrap(),

            // What it is doing.
            "running" => it.state = State::Running,
            "outside-sigwait" => it.is_outside_sigwait = true,
            "suspended" => it.state = State::Suspended,
            "slow-to-stop" => self.is_slow_to_stop = true,
            "mere-fork" => it.has_execd = false,
            "script" => it.is_shell = true,
            "interactive" => it.is_interactive = true,
            "sleeps" => it.sleeps = value.parse().ok(),
            "terminal" => it.has_terminal = true,
            "listens" => match value {
                "unix" => it.listening.on_unix = true,
                "loopback" => it.listening.on_loopback = true,
                _ => it.listening.on_network = true,
            },
            "in-wait" => it.waits_for_child = true,
            "module" => it.module = comm(value),
            "emptied" => it.has_emptied_pipe = true,
            "unread" => it.unread = value.parse().unwrap(),
            "reaped" => it.reaped_faults = value.parse().unwrap(),

            // Streams, as in `out=pipe1`. `log` is stdout and stderr.
            "in" => it.stdin = stream(value),
            "out" => it.stdout = stream(value),
            "err" => it.stderr = stream(value),
            "log" => [it.stdout, it.stderr] = [stream(value); 2],
            "opened" => it.fifo = stream(value),
            "unseen-writer" => self.has_unseen_writer = true,
            "reads-own-pipe" => it.reads_pipe_of_its_own = true,
            _ => panic!("{fact} is no fact"),
        }
    }
}
