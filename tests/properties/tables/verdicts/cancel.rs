//! The cancel of a GitLab stage, as its guard sees it and as PID 1 does.

use std::time::Duration;

use jobinit::processes::Scope;
use jobinit::stop::{NEVER, Order, Phase};

use crate::tables::case::{Case, after_term_with, after_the_command};

fn cancel() -> Case {
    after_term_with(|rules| {
        rules.scope = Scope::Descendants;
        rules.order = Order::ParentsFirst;
        rules.grace = NEVER;
        rules.is_in_pod = true;
        rules.cancel_timeout = Some(Duration::from_secs(600));
    })
}

#[test]
fn the_guard_stops_the_whole_stage_at_once_and_leaves_its_daemons() {
    cancel().expect(
        "
        10 bash                 | Job: TERM at 0s
          11 pytest new-group   | Job: INT at 0s
        30 agent new-session    | Daemon: spared
          31 child              | Daemon: spared",
    );
}

#[test]
fn a_helper_waits_until_ten_seconds_before_the_guard_gives_up() {
    cancel().expect(
        "
        10 bash catches
          11 database  | Helper: ShellMayNeedIt until 590s
          12 step catches",
    );
}

#[test]
fn it_gives_up_with_no_kill() {
    let mut case = cancel();
    case.expect("10 app catches").at(600.0).expect_scan("10 app catches", "");
    assert_eq!(case.stop.timeline().phase(), Phase::GaveUp);
}

#[test]
fn it_leaves_nobody_suspended_when_it_gives_up() {
    let mut case = cancel();
    case.expect("10 app catches").at(600.0).expect_scan("10 app catches suspended", "CONT -10");
}

#[test]
fn a_relay_has_its_time_though_a_daemon_was_its_last_writer() {
    let mut case = cancel();
    case.expect("10 job err=pipe1\n11 upload in=pipe1\n30 agent new-session err=pipe1")
        .command_ends();
    case.at(1.0).expect("11 upload in=pipe1\n30 agent new-session err=pipe1");
    case.at(1.5).expect("11 upload in=pipe1 | Relay(ReadsLog): RelayFinishes until 20.5s");
}

#[test]
fn it_waits_for_a_background_clean_up_of_a_shell_that_was_busy() {
    let mut case = cancel();
    case.expect("10 bash catches running").command_ends();
    case.at(1.0).expect("11 upload").expect_deadline("600s");
}

#[test]
fn to_pid_1_an_idle_guard_is_a_wrapper() {
    after_the_command().expect(
        "
        20 jobinit-guard blocks  | Wrapper: ChildrenGoFirst
          21 bash                | Job: TERM at 0s",
    );
}

#[test]
fn pid_1_sends_nothing_to_a_stage_that_is_being_cancelled() {
    after_the_command().expect_signals(
        "20 jobinit-cancel blocks\n  21 bash catches suspended\n    22 tofu catches",
        &[],
    );
}

#[test]
fn it_takes_over_once_that_guard_has_gone() {
    let mut case = after_the_command();
    case.expect("20 jobinit-cancel blocks\n  21 agent new-session | Cancelled: spared");
    case.at(1.0).expect("21 agent new-session | Job: TERM at 1s");
}
