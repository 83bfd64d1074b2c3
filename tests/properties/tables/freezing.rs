//! Who is frozen before a signal is sent, and in what order. `-10` is the command's group.

use jobinit::processes::Scope;
use jobinit::stop::Event;

use super::case::{Case, after_term, after_term_with, after_the_command};
use super::notation::many;

#[test]
fn a_group_that_sleeps_and_is_due_as_a_whole_is_not_frozen() {
    after_term().expect_signals("10 app\n20 job catches", &["0s: TERM -10"]);
}

#[test]
fn nor_is_a_command_that_is_an_idle_shell_with_no_trap() {
    after_term().expect_signals("10 bash", &["0s: TERM -10"]);
}

#[test]
fn nor_is_a_command_with_a_child_apart_if_it_just_dies_and_nobody_else_is_signalled() {
    let alone = "10 app outside-sigwait\n  11 backend new-session";
    after_term().expect_scan(alone, "TERM 10");
    after_term().expect_scan(&format!("{alone}\n20 job catches"), "STOP -10");
    for fact in ["catches", "ignores=TERM", "running"] {
        after_term().expect_scan(&alone.replace("app", &format!("app {fact}")), "STOP -10");
    }
    after_the_command().expect_scan(&alone.replace('1', "2"), "STOP -10");
}

#[test]
fn a_group_that_may_fork_or_has_a_pipe_is_frozen() {
    for tree in [
        "10 bash catches",
        "20 bash",
        "10 app running\n20 job",
        "10 tar out=pipe1\n20 upload in=pipe1",
    ] {
        after_term().expect_signals(tree, &["0s: STOP -10", "0s: TERM -10, CONT -10"]);
    }
    let with_child_apart = "10 app\n  11 backend new-session";
    after_term().expect_signals(with_child_apart, &["0s: STOP -10", "0s: TERM -10, CONT -10"]);
}

#[test]
fn a_group_with_a_relay_or_a_stranger_is_addressed_member_by_member() {
    let one_by_one = ["0s: STOP 20", "0s: TERM 20, CONT 20"];
    after_term().expect_signals("20 job log=pipe1\n21 cat in=pipe1", &one_by_one);
    after_term().expect_signals("20 job shares-group", &one_by_one);
}

#[test]
fn members_that_get_different_signals_are_addressed_apart_and_other_groups_whole() {
    let mut case = Case::with(|_| {});
    case.stop_signal("INT").command_ends().expect_signals(
        "20 job\n21 job ignores=INT\n30 job new-group\n31 job group=30",
        &["0s: STOP -10", "0s: INT 20, TERM 21, TERM -30, CONT -10"],
    );
}

#[test]
fn a_parent_with_no_handler_that_sleeps_in_another_call_goes_with_its_child() {
    after_term().expect_signals("20 app outside-sigwait\n  21 job", &["0s: TERM -10"]);
}

#[test]
fn a_parent_with_no_handler_is_frozen_alone_to_see_whether_it_is_in_sigwait() {
    after_term().expect_signals("20 job\n  21 child", &["0s: STOP 20", "0s: TERM -10, CONT 20"]);
    after_term().expect_signals("20 init inner-init", &["0s: STOP -10", "0s: TERM -10, CONT -10"]);
    after_term().expect_signals("20 job ignores\n  21 child", &["0s: TERM -10"]);
}

#[test]
fn in_a_group_that_could_be_hung_up_the_older_members_are_frozen_with_such_a_parent() {
    after_term().expect_scan("9 other\n10 app\n  11 worker", "STOP 10");
    let not_first_of_session = "9 other session=1\n10 app session=1\n  11 worker";
    after_term().expect_scan(not_first_of_session, "STOP 9, STOP 10");
}

#[test]
fn a_line_of_parents_with_no_handler_is_looked_at_together() {
    let line = "20 one\n  21 two\n    22 three\n      23 last";
    after_term().expect_scan(line, "STOP 20, STOP 21, STOP 22");
    let with_handler = "20 one\n  21 two catches\n    22 three\n      23 last";
    after_term().expect_scan(with_handler, "STOP 20, STOP 22");
    let with_relay = "20 one\n  21 tee in=pipe1\n    22 last in=null";
    after_term().expect_scan(with_relay, "STOP 20");
}

#[test]
fn a_shell_with_a_trap_stops_before_its_children_unless_it_blocks_sigchld() {
    let tree = "20 bash catches\n  21 sleep";
    after_term().expect_scan(tree, "STOP 20").expect_scan(tree, "STOP 21");
    after_term().expect_scan("20 bash catches blocks=CHLD\n  21 sleep", "STOP -10");
    after_term().expect_scan("20 bash\n  21 sleep", "STOP -10");
    after_term().expect_scan("20 bash catches\n  21 bash\n    22 sleep", "STOP 20");
}

#[test]
fn a_parent_in_another_group_stops_first_then_its_child_then_the_rest_of_that_group() {
    let tree = "
        20 bash
          21 bash new-group
            22 job";
    after_the_command().expect_signals(
        tree,
        &[
            "0s: STOP -10",
            "0s: STOP 21",
            "0s: STOP 22",
            "0s: TERM -10, TERM -21, CONT 22, CONT 21, CONT -10",
        ],
    );
}

#[test]
fn a_group_that_leads_a_session_stops_at_once_after_its_parent() {
    after_the_command().expect_signals(
        "20 bash\n  21 bash new-session\n    22 job",
        &["0s: STOP -10", "0s: STOP -21", "0s: TERM -10, TERM -21, CONT -21, CONT -10"],
    );
}

#[test]
fn a_wrapper_is_frozen_with_its_child() {
    after_term()
        .expect_signals("20 su catches\n  21 job", &["0s: STOP -10", "0s: TERM 21, CONT -10"]);
}

#[test]
fn a_process_that_is_slow_to_stop_gets_a_fifth_of_a_second() {
    after_term().expect_signals(
        "20 job running slow-to-stop",
        &["0s: STOP -10", "0.2s: TERM -10, CONT -10"],
    );
}

#[test]
fn that_time_counts_from_the_last_stop_and_all_of_them_have_a_second() {
    let mut case = after_term();
    let forking = |count| many(count, 20, 0, "job running slow-to-stop shares-group");
    case.expect_scan(&forking(1), "STOP 20").at(0.5).expect_scan(&forking(2), "STOP 21");
    case.at(0.6).expect_scan(&forking(2), "");
    case.at(1.0).expect_scan(&forking(3), "TERM 20, TERM 21, TERM 22, CONT 21, CONT 20");
}

#[test]
fn a_sleeping_exec_and_its_jobs_in_other_groups_are_never_frozen() {
    after_the_command()
        .expect_scan("20 bash exec\n  21 bash new-group\n    22 job", "TERM 20, TERM 21, TERM 22");
    after_the_command().expect_scan("20 bash exec\n  21 job", "STOP 21");
    after_the_command().expect_scan("20 job exec running", "STOP -20");
    after_the_command().expect_scan("20 job exec", "TERM -20");
    after_the_command().expect_scan("20 bash exec catches", "TERM -20");
}

#[test]
fn a_group_whose_link_may_not_be_signalled_is_not_frozen() {
    after_the_command().expect_scan(
        "20 job catches\n  21 sudo forbidden new-group\n22 bash group=21 catches",
        "STOP -10",
    );
}

#[test]
fn a_frozen_program_with_threads_and_a_handler_is_addressed_by_its_first_thread() {
    after_term().expect_signals(
        "20 java running threads catches",
        &["0s: STOP -10", "0s: TERM 20, CONT -10"],
    );
}

#[test]
fn a_program_that_could_lose_its_parents_signal_is_not_frozen() {
    let python = "20 python running needs-first-thread catches";
    after_term().expect_signals(python, &["0s: TERM -10"]);
    after_term().expect_scan("20 python running needs-first-thread", "STOP -10");

    let mut case = after_term();
    case.event(Event::FrozeEveryone).expect_scan(&format!("{python} suspended"), "CONT 20");
    case.expect_scan(python, "TERM -10, CONT -1");
}

#[test]
fn after_a_freeze_of_everyone_all_are_continued_children_first() {
    let tree = "10 bash running\n  11 job new-group\n20 job exec\n30 root forbidden exec suspended";
    after_term()
        .event(Event::FrozeEveryone)
        .expect_scan(tree, "STOP -10, STOP -20")
        .expect_scan(tree, "STOP -11")
        .expect_scan(tree, "TERM -10, CONT -11, CONT -20, CONT -10, CONT -1");
}

#[test]
fn only_the_first_scan_of_a_phase_may_freeze_everyone_and_only_if_the_very_first_did() {
    for (was_busy, expected) in [(true, [true, false, true]), (false, [true, false, false])] {
        let mut case = after_term();
        let first = case.stop.begin_scan().1.may_freeze;
        if was_busy {
            case.event(Event::FrozeEveryone);
        }
        let second = case.stop.begin_scan().1.may_freeze;
        let next_phase = case.command_ends().stop.begin_scan().1.may_freeze;
        assert_eq!([first, second, next_phase], expected);
    }
    let mut not_pid_1 = after_term_with(|rules| rules.scope = Scope::Descendants);
    assert!(!not_pid_1.stop.begin_scan().1.may_freeze);
}

#[test]
fn under_gvisor_only_the_group_of_a_session_leader_that_is_due_is_frozen() {
    let tree = "10 bash\n  11 job\n  12 bash new-group\n20 bash exec";
    let mut case = after_term().under_gvisor();
    case.expect_signals(tree, &["0s: STOP -10", "0s: TERM -10, CONT -10"]);
    case.command_ends().expect_signals("12 bash new-group", &["0s: TERM -12"]);
}

#[test]
fn a_suspended_process_is_continued_once_the_stop_has_come_to_it() {
    let tree = "10 app\n20 tee in=pipe1 unseen-writer suspended\n30 job exec suspended";
    after_term().expect_scan(tree, "CONT 20, STOP 10");
    after_term().expect_signals(
        "10 app suspended",
        &["0s: STOP -10", "0s: TERM -10, CONT -10", "0s: CONT 10"],
    );
}

#[test]
fn a_bystander_is_continued_only_if_a_freeze_may_have_suspended_it() {
    let mut case = after_term();
    case.expect("10 bash\n20 job exec").expect_scan("10 bash\n20 job exec suspended", "");

    let mut case = after_term();
    case.expect("10 tar out=pipe1\n20 su new-session\n  21 upload new-group in=pipe1");
    case.expect_scan("20 su new-session suspended", "CONT 20");
}

mod before_the_freeze {
    use super::*;

    #[track_caller]
    fn expect_first_signal(mut case: Case, tree: &str, seconds: f64) {
        if seconds > 0.0 {
            case.expect_scan(tree, "").at(seconds - 0.01).expect_scan(tree, "");
        }
        assert_ne!(case.at(seconds).scan(tree).signals, [], "{tree}");
    }

    #[test]
    fn a_running_shell_has_a_tenth_of_a_second_to_come_to_rest() {
        expect_first_signal(after_term(), "10 bash running", 0.1);
        expect_first_signal(after_term(), "10 app running", 0.0);
        expect_first_signal(after_term(), "10 app\n20 bash exec running", 0.0);
        expect_first_signal(after_term(), "20 uv catches\n  21 bash running", 0.0);
    }

    #[test]
    fn with_no_stop_signal_it_has_a_second_or_a_quarter_of_the_time_left() {
        for tree in ["20 bash running", "20 uv catches\n  21 bash running"] {
            let mut case = Case::with(|_| {});
            case.command_ends();
            expect_first_signal(case, tree, 0.1875);
        }
    }

    #[test]
    fn a_shell_with_a_trap_has_a_second_to_finish_a_substitution() {
        for (tree, seconds) in [
            ("20 bash catches\n  21 server\n  22 render out=pipe1", 1.0),
            ("20 uv catches\n  21 bash catches\n    22 render out=pipe1", 1.0),
            ("20 bash\n  21 render out=pipe1", 0.0),
            ("20 bash catches interactive\n  21 render out=pipe1", 0.0),
            ("20 bash catches\n  21 render out=pipe1\n  22 sleep", 0.0),
            ("20 bash catches\n  21 job out=pipe1\n30 upload in=pipe1", 0.0),
            ("20 bash catches out=pipe1\n  21 job", 0.0),
            ("20 bash catches\n  21 job out=container-log", 0.0),
            ("20 bash catches\n  21 job out=fifo1", 0.0),
        ] {
            expect_first_signal(after_term(), tree, seconds);
        }
    }
}
