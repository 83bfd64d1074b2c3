//! Orphans in sessions of their own.

use crate::tables::case::after_the_command;

#[test]
fn a_daemon_waits_for_the_job() {
    let mut case = after_the_command();
    case.expect(
        "
        20 job exec catches             | Job: TERM at 0s
        21 orphan session=20 new-group  | Job: TERM at 0s
        22 orphan session=1 new-group   | Job: TERM at 0s
        30 agent new-session            | Daemon: JobMayNeedIt until 27s
          31 child                      | Daemon: JobMayNeedIt until 27s",
    );
    case.at(2.0).expect("30 agent new-session | Daemon: TERM at 2s");
}

#[test]
fn it_waits_until_two_seconds_before_the_deadline_at_the_most() {
    after_the_command().at(27.0).expect(
        "
        20 job catches
        30 agent new-session  | Daemon: TERM at 27s",
    );
}

#[test]
fn it_waits_for_no_relay_and_for_nothing_that_cannot_react() {
    after_the_command().expect(
        "
        20 tee in=pipe1
        21 root forbidden
        30 agent new-session err=pipe1  | Daemon: TERM at 0s",
    );
}

#[test]
fn a_process_does_not_become_one_because_the_stop_has_ended_its_parent() {
    let mut case = after_the_command();
    case.expect("20 job catches\n21 tofu catches\n  22 provider new-session");
    case.at(1.0).expect(
        "
        20 job catches
        22 provider new-session  | Managed: TERM at 1s",
    );
}
