//! Which of the processes that appear during a stop are clean-up, and so get no signal.

use jobinit::sys::Target;

use super::case::{after_term, after_the_command};

#[test]
fn what_a_signalled_process_starts_is_clean_up() {
    let mut case = after_the_command();
    case.expect("20 bash catches");
    case.at(1.0).expect(
        "
        20 bash catches
          21 tofu new-session  | CleanUp: spared
            22 provider        | CleanUp: spared
        30 job exec            | Job: TERM at 1s",
    );
}

#[test]
fn what_a_waiting_process_starts_is_not() {
    let mut case = after_term();
    case.expect("20 tofu catches\n  21 provider listens");
    case.expect(
        "
        20 tofu catches
          21 provider listens
            22 child           | Managed: ParentGoesFirst until 19s",
    );
}

#[test]
fn a_child_that_is_forked_after_a_fatal_signal_is_not() {
    for (parent, child) in [
        ("20 bash blocks", "Job: TERM at 1s"),
        ("20 spawner blocks blocks=SEGV", "Job: TERM at 1s"),
        ("20 init inner-init", "Job: TERM at 1s"),
        ("20 waiter blocks", "CleanUp: spared"),
        ("20 spawner catches blocks blocks=SEGV", "CleanUp: spared"),
        ("20 init inner-init blocks", "CleanUp: spared"),
    ] {
        let mut case = after_the_command();
        case.expect(&format!("19 job catches\n{parent}"));
        case.at(1.0).expect(&format!("21 orphan new-group | {child}"));
    }
}

#[test]
fn nor_is_the_last_child_of_a_command_that_dies_unfrozen() {
    let mut case = after_term();
    case.expect("10 app outside-sigwait\n  11 worker new-group");
    case.command_ends().at(1.0).expect("12 worker new-group | Job: TERM at 1s");
}

#[test]
fn an_orphan_is_known_by_its_group_or_its_session() {
    let mut case = after_the_command();
    case.expect(
        "
        20 bash catches exec
        30 bash exec
        40 agent new-session",
    );
    case.at(1.0).expect(
        "
        20 bash catches exec
        21 rm session=20 group=20  | CleanUp: spared
        22 rm session=20 new-group | CleanUp: spared
        31 job session=30 group=30 | Job: TERM at 1s
        41 job session=40 group=40 | Daemon: JobMayNeedIt until 27s
        50 job exec                | Job: TERM at 1s
        51 job session=50 group=50 | Job: TERM at 1s",
    );
}

#[test]
fn a_daemon_that_a_clean_up_starts_outlives_the_job_by_a_second_and_a_half() {
    let mut case = after_the_command();
    case.expect("20 bash catches");
    case.at(1.0).expect(
        "
        20 bash catches
        30 agent new-session  | Daemon: JobMayNeedIt until 27s
          31 child            | Daemon: JobMayNeedIt until 27s",
    );
    case.at(2.0).expect("30 agent new-session | Daemon: MayEndByItself until 3.5s");
    case.at(3.5).expect("30 agent new-session catches | Daemon: TERM at 3.5s");
    case.at(4.0).expect(
        "
        30 agent new-session catches
          32 rm               | CleanUp: spared",
    );
}

#[test]
fn a_new_daemon_is_a_plain_one_if_nobody_could_have_started_a_clean_up() {
    let mut case = after_the_command();
    case.expect("20 bash");
    case.at(1.0).expect("30 agent new-session | Daemon: TERM at 1s");
}

#[test]
fn the_orphan_of_a_signalled_daemons_clean_up_is_clean_up() {
    let mut case = after_the_command();
    case.expect("30 database new-session catches | Daemon: TERM at 0s");
    case.at(1.0).expect("31 dump session=30 group=30 | CleanUp: spared");
}

/// It may be the command that the shell was about to start, and never end.
#[test]
fn the_orphan_of_a_shell_that_was_busy_at_its_signal_gets_a_signal_in_the_end() {
    let mut case = after_the_command();
    case.expect("20 bash catches running");
    case.at(1.0).expect("21 next | Daemon: MayEndByItself until 2.5s");

    // This one was seen asleep, but has run a command since.
    let mut case = after_the_command();
    case.expect_scan("20 bash catches", "STOP -10").expect("20 bash catches reaped=1");
    case.at(1.0).expect("21 next | Daemon: MayEndByItself until 2.5s");

    for at_rest in ["20 bash catches reaped=1", "20 job catches running"] {
        let mut case = after_the_command();
        case.expect(at_rest).at(1.0).expect("21 rm | CleanUp: spared");
    }
}

#[test]
fn a_signal_that_was_lost_between_fork_and_exec_is_sent_again() {
    let (again, once) = ("TERM at 0.1s, TERM at 1s", "TERM at 0.1s");
    for (before, after, signals) in [
        ("bash mere-fork catches running", "sleep", again),
        ("bash mere-fork catches running", "job catches", again),
        ("bash mere-fork catches running", "bash mere-fork", again),
        ("bash mere-fork catches running", "bash mere-fork catches", once),
        ("bash mere-fork catches catches=INT running", "sleep", once),
        ("bash catches running", "sleep", once),
    ] {
        let mut case = after_term();
        case.expect_scan(&format!("10 app catches\n  11 {before}"), "").at(0.1);
        case.expect_scan(&format!("10 app catches\n  11 {before}"), "STOP -10");
        case.expect_scan(&format!("10 app catches\n  11 {before}"), "TERM 10, CONT 10");
        case.expect(&format!("11 {before}"));
        case.at(1.0).expect(&format!("11 {after} | Job: {signals}"));
    }
}

#[test]
fn so_it_is_if_the_parents_handlers_have_changed_or_were_not_all_read() {
    let child = "  11 bash mere-fork catches running";
    for (parent, later) in [("catches", "ignores"), ("catches catches=RTMIN", "catches")] {
        let mut case = after_term();
        case.expect_scan(&format!("10 app {parent}\n{child}"), "").at(0.1);
        case.expect_scan(&format!("10 app {parent}\n{child}"), "STOP -10");
        case.expect_scan(&format!("10 app {parent}\n{child}"), "TERM 10, CONT 10");
        case.scan(&format!("10 app {later} catches=INT\n{child}"));
        case.expect(child.trim());
        case.at(1.0).expect("11 sleep | Job: TERM at 0.1s, TERM at 1s");
    }
}

#[test]
fn a_fork_that_has_slept_or_is_no_shell_has_not_lost_its_signal() {
    for (before, after) in
        [("app mere-fork catches", "rm"), ("app mere-fork catches running", "app mere-fork")]
    {
        let mut case = after_term();
        case.expect(&format!("10 app catches\n  11 {before}"));
        case.at(1.0).expect(&format!("11 {after} | Job: TERM at 0.2s"));
    }
}

#[test]
fn a_further_stop_signal_can_start_a_clean_up_too() {
    let mut case = after_term();
    case.expect("10 bash ignores");
    case.stop_signal("TERM").expect("10 bash catches").expect("10 bash catches");
    case.command_ends().expect("11 rm | CleanUp: spared");

    let mut case = after_term();
    case.expect("10 bash catches");
    case.stop_signal("TERM").expect("10 bash ignores");
    case.command_ends().expect("11 rm | CleanUp: spared");
}

#[test]
fn a_signal_that_was_sent_with_no_scan_can_start_one() {
    let mut case = after_term();
    case.expect_failed_scan(Some(Target::Group(10)), "TERM -10");
    case.expect("10 bash catches\n20 job exec");
    case.command_ends().expect(
        "
        11 rm new-group  | CleanUp: spared
        20 job exec      | Job: TERM at 0s",
    );
}

#[test]
fn what_a_fork_starts_after_it_has_lost_its_signal_is_no_clean_up() {
    let fork = "11 bash mere-fork catches running";
    let mut case = after_term();
    case.expect(&format!("10 bash catches\n  {fork}"));
    case.at(1.0).expect(&format!("{fork}\n  12 sleep | CleanUp: spared"));
    case.at(2.0).expect("11 bash mere-fork\n  12 sleep | Job: TERM at 2s");
}
