//! With no `--grace` or `--linger`, the runtime's KILL is the deadline.

use std::time::Duration;

use jobinit::stop::{NEVER, Rules};

use crate::tables::case::{Case, after_term_with, after_the_command};

fn in_pod(rules: &mut Rules) {
    rules.grace = NEVER;
    rules.is_in_pod = true;
}

fn job_pod() -> Case {
    let mut case = after_term_with(in_pod);
    case.command_ends();
    case
}

#[test]
fn only_what_cannot_react_is_killed() {
    for (tree, deadline) in [
        ("20 job catches", "never"),
        ("20 job exec ignores", "never"),
        ("20 job catches\n  21 child ignores", "never"),
        ("20 leftover ignores", "0.75s"),
        ("20 root forbidden", "0.75s"),
        ("20 timeout catches\n  21 leftover ignores", "0.75s"),
        ("20 tini catches new-session\n  21 leftover ignores", "0.75s"),
    ] {
        job_pod().expect(tree).expect_deadline(deadline);
    }
}

#[test]
fn so_is_an_orphan_of_the_stop_that_ignores_term_unless_a_grace_is_set() {
    for (mut case, deadline) in [(job_pod(), "1.75s"), (after_the_command(), "29s")] {
        case.expect("20 sh\n  21 stubborn ignores");
        case.at(1.0).expect("21 stubborn ignores").expect_deadline(deadline);
    }
}

#[test]
fn its_child_with_a_handler_is_at_work() {
    let mut case = job_pod();
    case.expect("20 sh\n  21 stubborn ignores\n    22 server catches");
    case.at(1.0).expect("21 stubborn ignores\n  22 server catches").expect_deadline("never");
}

#[test]
fn a_process_that_ignores_term_only_after_its_signal_is_at_work() {
    let mut case = job_pod();
    case.expect("20 sh\n  21 job catches");
    case.at(1.0).expect("21 job ignores\n  22 upload ignores").expect_deadline("never");
}

#[test]
fn the_long_waits_count_from_the_usual_grace_period() {
    for (is_in_pod, children, daemons) in [(true, "19s", "27s"), (false, "4.5s", "7s")] {
        let mut case = after_term_with(|rules| (rules.grace, rules.is_in_pod) = (NEVER, is_in_pod));
        case.command_ends().expect(&format!(
            "
            20 tool catches
              21 server listens   | Managed: ParentGoesFirst until {children}
            30 agent new-session  | Daemon: JobMayNeedIt until {daemons}"
        ));
    }
}

#[test]
fn that_period_begins_again_only_if_the_command_has_outlived_it() {
    for (ends_at, until) in [(5.0, "19s"), (60.0, "79s")] {
        let mut case = after_term_with(in_pod);
        case.expect("10 app catches").at(ends_at).command_ends().expect(&format!(
            "20 tool exec catches\n  21 server listens | Managed: ParentGoesFirst until {until}"
        ));
    }
}

#[test]
fn a_command_that_lives_keeps_its_daemons() {
    let tree = "10 app catches\n30 agent new-session | Daemon: JobMayNeedIt";
    after_term_with(in_pod).at(600.0).expect(tree);
}

#[test]
fn so_does_one_whose_trap_is_a_loop_of_sleep() {
    let mut case = after_term_with(in_pod);
    case.expect("10 bash catches\n30 agent new-session");
    let tree = "10 bash catches\n  11 sleep\n30 agent new-session | Daemon: JobMayNeedIt";
    case.at(20.0).expect(tree).at(30.0).expect(tree);
}

#[test]
fn a_hold_does_not_count_from_it() {
    let mut case = after_term_with(|rules| {
        in_pod(rules);
        rules.stop_delay = Duration::from_secs(100);
    });
    assert_eq!(case.at(99.0).stop.timeline().hold_ends(), Duration::from_secs(100));
}

#[test]
fn a_child_on_a_unix_socket_is_never_taken_from_a_parent_at_work() {
    let tree = "
        20 tofu catches
          21 provider listens=unix  | Managed: ParentNeedsIt
            22 child                | Managed: ParentNeedsIt";
    let mut case = job_pod();
    case.expect(tree).at(600.0).expect(tree);
    case.expect("21 provider listens=unix | Managed: TERM at 600s");
}

#[test]
fn it_is_taken_under_a_grace_or_from_a_parent_that_only_waits() {
    let taken = "  21 provider listens=unix | Managed: ParentGoesFirst until 19s";
    after_the_command().expect(&format!("20 tofu catches\n{taken}"));
    job_pod().expect(
        "
        20 tool catches in-wait
          21 provider listens=unix  | Managed: ParentNeedsIt until 19s",
    );
}

#[test]
fn an_inner_jobinit_keeps_its_job() {
    job_pod().expect(
        "
        20 jobinit catches
          21 job new-session  | Managed: ParentNeedsIt
        30 dumb-init catches
          31 job new-session  | Managed: ParentGoesFirst until 19s",
    );
}
