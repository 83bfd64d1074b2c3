//! Corners that few seeds reach, each with the exact signals that are right.

use std::time::{Duration, Instant};

use jobinit::stop::{
    Event, NEVER, Phase, Process, ProcessName, Rules, Scope, State, Stop, Stream, Table, Unseen,
};
use jobinit::sys::Target::{Group, Process as One};
use jobinit::sys::{Pid, Signal, SignalSet, Target};

const COMMAND: Pid = 10;
const TERM: Signal = Signal::TERM;

struct Case {
    stop: Stop,
    now: Duration,
}

impl Case {
    fn new(adjust: fn(&mut Rules)) -> Self {
        let mut rules = Rules {
            command: COMMAND,
            scope: Scope::Namespace,
            single_child: false,
            wait_for_all: false,
            grace: NEVER,
            linger: None,
            stop_delay: Duration::ZERO,
            holds_for_path: false,
            holds_for_hook: false,
            rewritten_term: Some(TERM),
        };
        adjust(&mut rules);
        Self { stop: Stop::new(rules), now: Duration::ZERO }
    }

    fn after(&mut self, event: Event) -> &mut Self {
        self.stop.handle(event, self.now);
        self.later(1)
    }

    fn later(&mut self, millis: u64) -> &mut Self {
        self.now += Duration::from_millis(millis);
        self
    }

    fn look(&mut self, processes: &[Process]) -> Vec<(Target, Signal)> {
        self.look_at(Some(&Table::new(processes.to_vec())), Unseen::default())
    }

    fn look_blind(&mut self, command: Option<Target>) -> Vec<(Target, Signal)> {
        self.look_at(None, Unseen { command, command_suspended: false, anyone_left: true })
    }

    fn look_at(&mut self, table: Option<&Table>, unseen: Unseen) -> Vec<(Target, Signal)> {
        let mut sent = Vec::new();
        let send = &mut |target, signal| sent.push((target, signal));
        self.stop.look(table, unseen, (self.now, self.now), send);
        sent
    }
}

/// A child of jobinit, in the command's session. Its PID is also the tick of its start.
fn process(pid: Pid, group: Pid) -> Process {
    let (started, stdin) = (pid as u64, Stream::Other);
    Process { pid, parent: 1, group, session: COMMAND, started, stdin, ..Process::default() }
}

fn trapping(pid: Pid, group: Pid) -> Process {
    Process { caught: SignalSet::of(TERM), ..process(pid, group) }
}

fn tee(pid: Pid, group: Pid) -> Process {
    Process { name: ProcessName::new(b"tee"), ..process(pid, group) }
}

fn piped(input: Option<u64>, process: Process, output: Option<u64>) -> Process {
    let [stdin, stdout] = [input, output].map(|pipe| pipe.map_or(Stream::Other, Stream::Pipe));
    Process { stdin, stdout, ..process }
}

#[test]
fn a_single_child_is_never_addressed_through_its_group() {
    let mut case = Case::new(|rules| (rules.scope, rules.single_child) = (Scope::Command, true));
    let table = [process(COMMAND, COMMAND), piped(Some(1), tee(11, COMMAND), None)];
    assert_eq!(case.after(Event::StopSignal(TERM)).look(&table), [(One(COMMAND), TERM)]);
}

#[test]
fn the_rest_of_a_single_childs_group_gets_a_plain_term() {
    let mut case = Case::new(|rules| rules.single_child = true);
    case.after(Event::StopSignal(Signal::QUIT)).look_blind(Some(One(COMMAND)));
    let sent = case.after(Event::CommandEnded).look(&[trapping(11, COMMAND)]);
    assert_eq!(sent, [(Group(COMMAND), TERM)]);
}

#[test]
fn a_group_under_the_commands_reused_pid_is_not_rewritten_for() {
    let mut case = Case::new(|rules| rules.rewritten_term = None);
    let sent = case.after(Event::CommandEnded).look(&[process(COMMAND, COMMAND)]);
    assert_eq!(sent, [(Group(COMMAND), TERM)]);
}

#[test]
fn a_command_that_ends_during_a_look_keeps_its_group() {
    let mut case = Case::new(|rules| rules.rewritten_term = Some(Signal::INT));
    case.stop.handle(Event::CommandEnded, case.now);
    let sent = case.look(&[process(COMMAND, COMMAND), process(11, COMMAND)]);
    assert_eq!(sent, [(Group(COMMAND), Signal::INT)]);
}

#[test]
fn clean_up_stays_clean_up_after_a_second_stop_signal() {
    let mut case = Case::new(|_| {});
    let table = [process(COMMAND, COMMAND), trapping(11, COMMAND)];
    case.after(Event::StopSignal(TERM)).look(&table);
    let table = [trapping(11, COMMAND), Process { parent: 11, ..process(12, 12) }];
    case.after(Event::CommandEnded).after(Event::StopSignal(TERM));
    assert_eq!(case.look(&table), [(Group(COMMAND), TERM)]);
    assert_eq!(case.look(&table), []);
}

#[test]
fn clean_up_is_spared_under_the_number_of_an_old_group() {
    let mut case = Case::new(|_| {});
    case.after(Event::StopSignal(TERM)).look(&[trapping(COMMAND, COMMAND), process(11, 11)]);
    let clean_up = Process { started: 20, ..process(11, 11) };
    assert_eq!(case.after(Event::CommandEnded).look(&[clean_up]), []);
}

#[test]
fn a_suspended_relay_is_continued() {
    let relay = Process { state: State::Suspended, ..piped(Some(1), tee(11, 11), None) };
    let sent = Case::new(|_| {}).after(Event::CommandEnded).look(&[relay]);
    assert_eq!(sent, [(One(11), Signal::CONT)]);
}

#[test]
fn su_is_continued_even_where_the_wave_does_not_reach() {
    // su's child reads from the command, in one group with a tee.
    let command = piped(None, process(COMMAND, COMMAND), Some(1));
    let reader = piped(Some(1), Process { parent: 11, ..process(12, 12) }, Some(2));
    let mut table = [process(11, 11), command, reader, piped(Some(2), tee(13, 12), None)];
    let mut case = Case::new(|_| {});
    assert_eq!(case.after(Event::StopSignal(TERM)).look(&table), [(Group(12), Signal::STOP)]);
    case.look(&table);
    table[0].state = State::Suspended;
    assert_eq!(case.look(&table), [(One(11), Signal::CONT)]);
}

#[test]
fn a_reader_goes_first_with_a_tee_between() {
    // 11 | 14 | tee | 12, each in a group of its own.
    let table = [
        piped(None, process(11, 11), Some(1)),
        piped(Some(1), process(14, 14), Some(2)),
        piped(Some(2), tee(13, 13), Some(3)),
        piped(Some(3), process(12, 12), None),
    ];
    let mut case = Case::new(|_| {});
    assert_eq!(case.after(Event::CommandEnded).look(&table), [(Group(14), Signal::STOP)]);
    let expected = [(12, TERM), (14, TERM), (14, Signal::CONT), (11, TERM)];
    assert_eq!(case.look(&table), expected.map(|(group, signal)| (Group(group), signal)));
}

#[test]
fn a_blind_look_does_not_signal_a_reader_again() {
    let mut case = Case::new(|_| {});
    let table =
        [piped(None, process(COMMAND, COMMAND), Some(1)), piped(Some(1), trapping(11, 11), None)];
    let sent = case.after(Event::StopSignal(TERM)).look(&table);
    assert_eq!(sent, [(Group(11), TERM), (Group(COMMAND), TERM)]);
    assert_eq!(case.after(Event::CommandEnded).look_blind(None), []);
}

#[test]
fn the_last_look_kills_what_it_finds() {
    let mut case = Case::new(|rules| rules.scope = Scope::Descendants);
    let sent = case.after(Event::CommandEnded).later(750).look(&[process(11, 11)]);
    assert_eq!(sent, [(Group(11), Signal::KILL)]);
    assert_eq!(case.later(200).look(&[process(12, 12)]), [(Group(12), Signal::KILL)]);
    assert_eq!(case.stop.phase(), Phase::Done);
}

#[test]
fn a_kill_for_the_linger_still_ends_inside_the_grace() {
    let mut case = Case::new(|rules| {
        (rules.grace, rules.linger) = (Duration::from_secs(1), Some(Duration::from_millis(790)));
    });
    let frozen = [process(11, 11)];
    case.after(Event::StopSignal(TERM)).after(Event::CommandEnded).later(790).look(&frozen);
    assert_eq!(case.stop.phase(), Phase::Killing);
    case.later(100).look(&frozen);
    assert_eq!(case.stop.phase(), Phase::Done);
}

#[test]
fn a_script_that_calls_itself_is_stopped_in_good_time() {
    const DEPTH: Pid = 10_000;
    // Each level's stderr goes to one tee, and its stdout to a reader of its own.
    let mut table = vec![piped(Some(0), tee(9, 9), None)];
    for pid in (COMMAND..).step_by(2).take(DEPTH as usize) {
        let (parent, pipe) = (pid - 2, Some(pid as u64));
        let script = Process { parent, stderr: Stream::Pipe(0), ..process(pid, COMMAND) };
        let reader = Process { parent, ..process(pid + 1, COMMAND) };
        table.extend([piped(None, script, pipe), piped(pipe, reader, None)]);
    }
    let began = Instant::now();
    let sent = Case::new(|_| {}).after(Event::StopSignal(TERM)).look(&table);
    assert_eq!(sent, [(Group(COMMAND), TERM)]);
    // Loose enough for a busy machine: a climb to the top from every level takes a minute.
    assert!(began.elapsed() < Duration::from_secs(20));
}

#[test]
fn only_a_crowd_that_needs_more_than_the_margin_moves_the_deadline() {
    for (count, millis) in [(1000, 1600), (5000, 1500), (20_000, 1000)] {
        let mut case = Case::new(|rules| rules.grace = Duration::from_secs(2));
        let crowd: Vec<_> = (0..count).map(|index| trapping(COMMAND + index, COMMAND)).collect();
        case.after(Event::StopSignal(TERM)).look(&crowd);
        assert_eq!(case.stop.deadline().at, Duration::from_millis(millis));
    }
}
