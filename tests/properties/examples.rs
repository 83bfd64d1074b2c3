//! Corners that few seeds reach, each with the exact signals that are right.

use std::time::{Duration, Instant};

use jobinit::processes::{self, Process, Scope, Session, State, Stream, Table};
use jobinit::stop::{Event, KnownWithoutProc, NEVER, Order, Phase, Request, Rules, Stop, Timeline};
use jobinit::sys::Target::{Group, Process as One};
use jobinit::sys::{Pid, Signal, SignalSet, Target};

use crate::simulator::proc::comm;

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
            grace: NEVER,
            rewritten_term: Some(TERM),
            ..Rules::default()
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
        self.stop.handle(Event::TimePassed, self.now);
        self
    }

    /// Scans until a round is over, and returns what was sent besides STOP and CONT.
    fn scan(&mut self, processes: &[Process]) -> Vec<(Target, Signal)> {
        let mut sent = self.scan_once(processes);
        let limit = self.now + Duration::from_secs(5);
        while !self.stop.is_between_rounds() {
            assert!(self.now < limit, "the round never ends");
            sent.extend(self.later(1).scan_once(processes));
        }
        sent.retain(|(_, signal)| ![Signal::STOP, Signal::CONT].contains(signal));
        sent
    }

    fn scan_once(&mut self, processes: &[Process]) -> Vec<(Target, Signal)> {
        let (start, _) = self.stop.begin_scan();
        self.stop.step(start, &table(processes)).signals
    }

    fn act_blind(&mut self, command: Option<Target>) -> Vec<(Target, Signal)> {
        let (start, _) = self.stop.begin_scan();
        let known = KnownWithoutProc { command, command_is_suspended: false };
        self.stop.step_without_proc(start, known).signals
    }
}

fn table(processes: &[Process]) -> Table {
    let mut processes = processes.to_vec();
    processes.sort_by_key(|process| process.pid);
    Table { init: Process { pid: 1, blocked: SignalSet::ALL, ..Process::default() }, processes }
}

fn request(signal: Signal) -> Event {
    Event::StopSignal(Request { signal, is_images: false })
}

/// A child of jobinit, in the command's session. Its PID is also the tick of its start.
fn process(pid: Pid, group: Pid) -> Process {
    let (started, [stdin, stdout]) = (pid as u64, [Stream::Other; 2]);
    Process {
        pid,
        parent: 1,
        group: processes::Group(group),
        session: Session(COMMAND),
        started,
        stdin,
        stdout,
        ..Process::default()
    }
}

fn trapping(pid: Pid, group: Pid) -> Process {
    Process { caught: SignalSet::of(TERM), ..process(pid, group) }
}

fn tee(pid: Pid, group: Pid) -> Process {
    Process { comm: comm("tee"), ..process(pid, group) }
}

fn piped(input: Option<i64>, process: Process, output: Option<i64>) -> Process {
    let [stdin, stdout] = [input, output].map(|pipe| pipe.map_or(Stream::Other, Stream::Pipe));
    Process { stdin, stdout, ..process }
}

#[test]
fn a_single_child_is_never_addressed_through_its_group() {
    let mut case =
        Case::new(|rules| (rules.scope, rules.single_child) = (Scope::Command(COMMAND), true));
    let table = [process(COMMAND, COMMAND), piped(Some(1), tee(11, COMMAND), None)];
    assert_eq!(case.after(request(TERM)).scan(&table), [(One(COMMAND), TERM)]);
}

#[test]
fn the_rest_of_a_single_childs_group_gets_a_plain_term() {
    let mut case = Case::new(|rules| rules.single_child = true);
    case.after(request(Signal::QUIT)).act_blind(Some(One(COMMAND)));
    let sent = case.after(Event::CommandEnded).scan(&[trapping(11, COMMAND)]);
    assert_eq!(sent, [(Group(COMMAND), TERM)]);
}

#[test]
fn a_group_under_the_commands_reused_pid_is_not_rewritten_for() {
    let mut case = Case::new(|rules| rules.rewritten_term = None);
    let sent = case.after(Event::CommandEnded).scan(&[process(COMMAND, COMMAND)]);
    assert_eq!(sent, [(Group(COMMAND), TERM)]);
}

#[test]
fn a_command_that_ends_during_a_scan_keeps_its_group() {
    let mut case = Case::new(|rules| rules.rewritten_term = Some(Signal::INT));
    let table = table(&[process(COMMAND, COMMAND), process(11, COMMAND)]);
    let (start, _) = case.stop.begin_scan();
    assert_eq!(
        case.after(Event::CommandEnded).stop.step(start, &table).signals,
        [(Group(COMMAND), Signal::INT)]
    );
}

#[test]
fn clean_up_stays_clean_up_after_a_second_stop_signal() {
    let mut case = Case::new(|_| {});
    let table = [process(COMMAND, COMMAND), Process { parent: COMMAND, ..trapping(11, COMMAND) }];
    case.after(request(TERM)).scan(&table);
    let table = [trapping(11, COMMAND), Process { parent: 11, ..process(12, 12) }];
    case.after(Event::CommandEnded).after(request(TERM));
    assert_eq!(case.scan(&table), [(Group(COMMAND), TERM)]);
    assert_eq!(case.scan(&table), []);
}

#[test]
fn clean_up_is_spared_under_the_number_of_an_old_group() {
    let mut case = Case::new(|_| {});
    case.after(request(TERM)).scan(&[trapping(COMMAND, COMMAND), process(11, 11)]);
    let clean_up = Process { started: 20, ..process(11, 11) };
    assert_eq!(case.after(Event::CommandEnded).scan(&[clean_up]), []);
}

#[test]
fn a_suspended_relay_is_continued() {
    let relay = Process { state: State::Suspended, ..piped(Some(1), tee(11, 11), None) };
    let sent = Case::new(|_| {}).after(Event::CommandEnded).scan_once(&[relay]);
    assert_eq!(sent, [(One(11), Signal::CONT)]);
}

#[test]
fn a_parent_in_another_group_is_frozen_first_and_continued_last() {
    // The command's reader runs under su, which the stop has yet to reach.
    let command = piped(None, process(COMMAND, COMMAND), Some(1));
    let reader = piped(Some(1), Process { parent: 11, ..process(12, 12) }, None);
    let table = [process(11, 11), command, reader];
    let mut case = Case::new(|_| {});
    assert_eq!(case.after(request(TERM)).scan_once(&table), [(Group(11), Signal::STOP)]);
    assert_eq!(case.scan_once(&table), [(Group(12), Signal::STOP)]);
    let expected = [(12, TERM), (COMMAND, TERM), (12, Signal::CONT), (11, Signal::CONT)];
    assert_eq!(case.scan_once(&table), expected.map(|(group, signal)| (Group(group), signal)));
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
    let sent = Case::new(|_| {}).after(Event::CommandEnded).scan(&table);
    assert_eq!(sent, [12, 14, 11].map(|group| (Group(group), TERM)));
}

#[test]
fn a_child_is_managed_after_the_pids_have_wrapped_around() {
    let tool = Process { started: 5, ..trapping(30, 30) };
    let provider = Process { parent: 30, started: 5, ..process(20, 30) };
    let sent = Case::new(|_| {}).after(Event::CommandEnded).scan(&[provider, tool]);
    assert_eq!(sent, [(One(30), TERM)]);
}

#[test]
fn a_child_that_an_unfrozen_exec_forks_after_the_scan_is_no_clean_up() {
    let in_exec = |pid, parent| Process { parent, session: Session(20), ..process(pid, 20) };
    let mut case = Case::new(|_| {});
    let sent = case.after(Event::CommandEnded).scan(&[in_exec(20, 0), in_exec(21, 20)]);
    assert_eq!(sent, [(One(20), TERM)]);
    assert_eq!(case.scan(&[in_exec(21, 1), in_exec(22, 1)]), [(Group(20), TERM)]);
}

#[test]
fn an_orphan_of_a_told_group_is_not_told_for_a_forker_beside_it() {
    let in_exec = |process| Process { session: Session(20), ..process };
    let forker = Process { parent: 0, ..in_exec(process(20, 20)) };
    let (child, tool) =
        (Process { parent: 20, ..in_exec(process(21, 20)) }, in_exec(trapping(22, 22)));
    let mut case = Case::new(|_| {});
    assert_eq!(
        case.after(Event::CommandEnded).scan(&[forker, child, tool]),
        [(One(20), TERM), (Group(22), TERM)]
    );
    assert_eq!(case.scan(&[in_exec(process(23, 22))]), []);
}

#[test]
fn clean_up_follows_its_parent_into_a_new_session() {
    let mut case = Case::new(|_| {});
    case.after(Event::CommandEnded).scan(&[trapping(11, COMMAND)]);
    case.scan(&[Process { session: Session(11), ..trapping(11, 11) }]);
    assert_eq!(case.scan(&[Process { session: Session(11), ..process(12, 12) }]), []);
}

#[test]
fn su_is_continued_after_a_freeze_of_everyone_although_it_is_out_of_reach() {
    let table = [trapping(COMMAND, COMMAND), Process { parent: 0, ..process(20, 20) }];
    let mut case = Case::new(|_| {});
    case.after(request(TERM)).after(Event::FrozeEveryone).scan(&table);
    let su = Process { state: State::Suspended, ..table[1] };
    assert_eq!(case.scan_once(&[table[0], su]), [(One(20), Signal::CONT)]);
}

#[test]
fn a_freeze_of_everyone_that_runs_out_of_time_ends_with_one_cont() {
    let parent = Process { state: State::Running, ..process(COMMAND, COMMAND) };
    let table = [parent, Process { parent: COMMAND, ..process(11, 11) }];
    let mut case = Case::new(|_| {});
    let sent = case.after(request(TERM)).after(Event::FrozeEveryone).scan_once(&table);
    assert_eq!(sent, [(Group(COMMAND), Signal::STOP)]);
    let sent = case.later(200).scan_once(&table);
    assert_eq!(sent, [(Group(COMMAND), TERM), (Target::Everyone, Signal::CONT)]);
}

#[test]
fn clean_up_is_spared_after_a_blind_signal_to_everyone() {
    let exec = Process { parent: 0, session: Session(20), ..trapping(20, 20) };
    let mut case = Case::new(|_| {});
    assert_eq!(case.after(Event::CommandEnded).act_blind(None), [(Target::Everyone, TERM)]);
    assert_eq!(case.scan(&[exec]), []);
    assert_eq!(case.scan(&[exec, Process { session: Session(20), ..process(21, 21) }]), []);
}

#[test]
fn a_filter_that_is_slow_to_start_is_still_a_relay() {
    let mut case = Case::new(|rules| rules.linger = Some(NEVER));
    let starting = Process { is_shell: true, state: State::Running, ..process(11, COMMAND) };
    assert_eq!(case.after(Event::CommandEnded).scan_once(&[starting]), []);
    assert_eq!(case.later(500).scan_once(&[starting]), []);
    let filter =
        Process { input_is_open: Some(false), ..piped(Some(1), process(11, COMMAND), None) };
    assert_eq!(case.scan(&[filter]), []);
}

#[test]
fn a_shell_that_is_slow_to_go_on_after_a_substitution_is_waited_for() {
    let mut case = Case::new(|_| {});
    let shell = Process { is_shell: true, ..trapping(COMMAND, COMMAND) };
    let step = piped(None, Process { parent: COMMAND, ..process(11, COMMAND) }, Some(1));
    assert_eq!(case.after(request(TERM)).scan_once(&[shell, step]), []);
    assert_eq!(case.later(100).scan_once(&[shell, step]), []);
    let busy = [Process { state: State::Running, ..shell }];
    assert_eq!(case.later(500).scan_once(&busy), []);
    assert_eq!(case.later(400).scan_once(&busy), [(Group(COMMAND), Signal::STOP)]);
}

#[test]
fn a_shell_that_goes_on_after_a_substitution_is_waited_for_under_a_frozen_parent() {
    let mut case = Case::new(|rules| rules.order = Order::ParentsFirst);
    let parent = process(COMMAND, COMMAND);
    let frozen = Process { state: State::Suspended, ..parent };
    let shell = Process { parent: COMMAND, is_shell: true, ..trapping(11, COMMAND) };
    let step = piped(None, Process { parent: 11, ..process(12, COMMAND) }, Some(1));
    let busy = Process { state: State::Running, ..shell };
    case.after(request(TERM)).scan_once(&[parent, shell, step]);
    case.scan_once(&[frozen, shell, step]);
    assert_eq!(case.scan_once(&[parent, busy]), [(One(COMMAND), Signal::STOP)]);
    assert_eq!(case.scan_once(&[frozen, busy]), [(One(COMMAND), Signal::CONT)]);
}

#[test]
fn a_suspended_child_that_jobinit_has_continued_has_had_no_signal_from_its_parent() {
    let mut case = Case::new(|rules| rules.order = Order::ParentsFirst);
    let parent = trapping(COMMAND, COMMAND);
    let child = |state| Process { parent: COMMAND, state, ..process(11, COMMAND) };
    case.after(request(TERM)).scan_once(&[parent, child(State::Suspended)]);
    case.scan(&[parent, child(State::Uninterruptible)]);
    assert_eq!(case.stop.standing(11).unwrap().signalled_at, None);
}

#[test]
fn a_failed_scan_does_not_signal_a_reader_again() {
    let mut case = Case::new(|_| {});
    let table =
        [piped(None, process(COMMAND, COMMAND), Some(1)), piped(Some(1), trapping(11, 11), None)];
    let sent = case.after(request(TERM)).scan(&table);
    assert_eq!(sent, [(Group(11), TERM), (Group(COMMAND), TERM)]);
    assert_eq!(case.after(Event::CommandEnded).act_blind(None), []);
}

#[test]
fn a_job_that_was_orphaned_before_the_first_good_scan_keeps_its_grace() {
    let mut case = Case::new(|rules| rules.grace = Duration::from_secs(30));
    case.after(request(TERM)).act_blind(Some(Group(COMMAND)));
    let job = Process { ignored: SignalSet::of(TERM), ..process(11, COMMAND) };
    case.after(Event::CommandEnded).scan(&[job]);
    assert_eq!(case.stop.timeline().deadline().at, Duration::from_secs(29));
}

#[test]
fn an_inner_init_that_was_signalled_with_no_scan_keeps_its_grace() {
    let mut case = Case::new(|rules| rules.grace = Duration::from_secs(30));
    case.after(request(TERM)).act_blind(Some(Group(COMMAND)));
    let init = Process { is_inner_init: true, ..trapping(11, COMMAND) };
    case.after(Event::CommandEnded).scan(&[init]);
    assert_eq!(case.stop.timeline().deadline().at, Duration::from_secs(29));
}

#[test]
fn a_kill_for_the_linger_still_ends_inside_the_grace() {
    let case = Case::new(|rules| {
        (rules.grace, rules.linger) = (Duration::from_secs(1), Some(Duration::from_millis(790)));
    });
    let mut timeline = Timeline::new(*case.stop.timeline().rules());
    timeline.handle(request(TERM), Duration::ZERO);
    timeline.handle(Event::CommandEnded, Duration::from_millis(1));
    timeline.handle(Event::TimePassed, timeline.deadline().at);
    timeline.enter(Phase::Killing);
    assert_eq!(timeline.give_up_at(), Duration::from_millis(891));
}

#[test]
fn a_script_that_calls_itself_is_stopped_in_good_time() {
    const DEPTH: Pid = 10_000;
    // Each level's stderr goes to one tee, and its stdout to a reader of its own.
    let mut table = vec![piped(Some(0), tee(9, 9), None)];
    for pid in (COMMAND..).step_by(2).take(DEPTH as usize) {
        let (parent, pipe) = (pid - 2, Some(pid.into()));
        let script = Process { parent, stderr: Stream::Pipe(0), ..process(pid, COMMAND) };
        let reader = Process { parent, ..process(pid + 1, COMMAND) };
        table.extend([piped(None, script, pipe), piped(pipe, reader, None)]);
    }
    let began = Instant::now();
    let sent = Case::new(|_| {}).after(request(TERM)).scan(&table);
    assert_eq!(sent, [(Group(COMMAND), TERM)]);
    // Loose enough for a busy machine: a climb to the top from every level takes a minute.
    assert!(began.elapsed() < Duration::from_secs(20));
}

#[test]
fn only_a_crowd_that_needs_more_than_the_margin_moves_the_deadline() {
    for (count, millis) in [(1000, 1600), (5000, 1500), (20_000, 1000)] {
        let mut case = Case::new(|rules| rules.grace = Duration::from_secs(2));
        let crowd: Vec<_> = (0..count).map(|index| trapping(COMMAND + index, COMMAND)).collect();
        case.after(request(TERM)).scan(&crowd);
        assert_eq!(case.stop.timeline().deadline().at, Duration::from_millis(millis));
    }
}
