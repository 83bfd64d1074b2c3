//! The stop when its scans fail.

use jobinit::processes::Scope;
use jobinit::stop::KnownWithoutProc;
use jobinit::sys::Target;

use super::case::{Case, after_term, after_term_with, after_the_command, describe_signals};

const GROUP: Option<Target> = Some(Target::Group(10));
const GONE: Option<Target> = None;

#[test]
fn the_commands_group_gets_its_signal_and_everyone_once_that_is_gone() {
    let mut case = after_term();
    case.expect_failed_scan(GROUP, "TERM -10").expect_failed_scan(GROUP, "");
    case.stop_signal("INT").expect_failed_scan(GROUP, "INT -10").expect_failed_scan(GROUP, "");
    case.command_ends().expect_failed_scan(GROUP, "");
    case.expect_failed_scan(GONE, "TERM -1").expect_failed_scan(GONE, "");
    case.at(29.0).expect_failed_scan(GONE, "KILL -1");
}

#[test]
fn one_term_serves_all_if_the_command_has_ended_and_nobody_has_had_a_signal() {
    after_the_command().expect_failed_scan(GROUP, "TERM -1");
    Case::with(|_| {}).stop_signal("INT").command_ends().expect_failed_scan(GROUP, "INT -10");
}

#[test]
fn only_pid_1_signals_everyone() {
    let mut case = after_term_with(|rules| rules.scope = Scope::Descendants);
    case.command_ends().expect_failed_scan(GROUP, "TERM -10").expect_failed_scan(GONE, "");
    case.at(29.0).expect_failed_scan(GROUP, "KILL -10");
}

#[test]
fn what_a_scan_has_signalled_is_not_signalled_again() {
    after_term()
        .expect("10 app\n  11 job")
        .expect_failed_scan(GROUP, "")
        .command_ends()
        .expect_failed_scan(GONE, "TERM -1");
    after_the_command().expect("20 job exec").expect_failed_scan(GONE, "");
}

#[test]
fn a_suspended_command_is_continued() {
    let mut case = after_term();
    let (start, _) = case.stop.begin_scan();
    let known = KnownWithoutProc { command: GROUP, command_is_suspended: true };
    let signals = case.stop.step_without_proc(start, known).signals;
    assert_eq!(describe_signals(&signals), "TERM -10, CONT -10");
}
