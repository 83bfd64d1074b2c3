//! All that has had its signal is asleep, and waits for a process that jobinit holds back.

use jobinit::stop::NEVER;

use crate::tables::case::{Case, after_term, after_term_with, after_the_command};

/// A trap that ends in `wait`, once its foreground command has gone at 1 s.
fn waiting_shell() -> Case {
    let mut case = after_the_command();
    case.expect("20 bash catches\n  21 server\n  22 sleep");
    case.at(1.0);
    case
}

#[test]
fn it_lets_go_of_children_then_relays_then_daemons() {
    let mut case = after_the_command();
    case.expect(
        "
        20 bash catches log=pipe1
          21 tee in=pipe1 log=null
          22 server
          23 sleep
        30 agent new-session
        31 tee in=pipe1",
    );
    case.at(1.0).expect(
        "
        20 bash catches log=pipe1
          21 tee in=pipe1 log=null  | Relay(ReadsLog): RelayIsFed until 2.4s
          22 server                 | Helper: ShellMayNeedIt until 2s
        30 agent new-session        | Daemon: JobMayNeedIt until 2.8s
        31 tee in=pipe1             | Relay(ReadsLog): RelayIsFed",
    );
    case.at(2.0).expect(
        "
        20 bash catches log=pipe1
          21 tee in=pipe1 log=null
          22 server                 | Helper: TERM at 2s
        30 agent new-session",
    );
    // The next one is shorter.
    case.at(3.0).expect(
        "
        20 bash catches log=pipe1
          21 tee in=pipe1 log=null  | Relay(ReadsLog): RelayIsFed until 3.4s
        30 agent new-session        | Daemon: JobMayNeedIt until 3.6s",
    );
}

#[test]
fn a_relay_is_kept_while_its_shell_has_other_work_or_has_had_no_signal() {
    let mut case = after_the_command();
    case.expect(
        "
        20 bash catches log=pipe1
          21 tee in=pipe1 log=null
          22 bash catches reads-own-pipe
        30 bash new-session log=pipe2
          31 tee in=pipe2 log=null
        40 launcher catches log=pipe3 forwards
          41 bash catches reads-own-pipe",
    );
    case.at(1.0).expect(
        "
        20 bash catches log=pipe1
          21 tee in=pipe1 log=null        | Relay(ReadsLog): RelayIsFed
          22 bash catches reads-own-pipe
        30 bash new-session log=pipe2     | Daemon: JobMayNeedIt until 1.8s
          31 tee in=pipe2 log=null        | Relay(ReadsLog): RelayIsFed
        40 launcher catches log=pipe3
          41 bash catches reads-own-pipe",
    );
}

#[test]
fn it_starts_again_when_a_shell_has_run_a_command() {
    let mut case = waiting_shell();
    case.expect("20 bash catches\n  21 server | Helper: ShellMayNeedIt until 2s");
    case.at(1.5).expect("20 bash catches\n  21 server | Helper: ShellMayNeedIt until 2s");
    case.expect("20 bash catches reaped=1\n  21 server | Helper: ShellMayNeedIt until 2.5s");
}

#[test]
fn one_that_no_scan_has_shown_to_last_does_not_shorten_the_next() {
    let mut case = waiting_shell();
    case.expect("20 bash catches\n  21 server | Helper: ShellMayNeedIt until 2s");
    case.at(2.5)
        .expect("20 bash catches reaped=1\n  21 server | Helper: ShellMayNeedIt until 3.5s");
}

#[test]
fn there_is_none_while_anybody_is_at_work() {
    let server = "  21 server | Helper: ShellMayNeedIt until 19s";
    for at_work in ["20 bash running", "20 bash\n  23 rm", "20 bash\n  23 sudo forbidden"] {
        waiting_shell().expect(&format!("{at_work}\n{server}"));
    }
}

#[test]
fn a_loop_of_sleep_is_one_only_after_twenty_seconds_with_no_deadline() {
    let polling = |other: &str, fate: &str| {
        format!(
            "
            20 bash catches log=pipe1
              21 tee in=pipe1 log=null  | Relay(ReadsLog): {fate}
              22 sleep
            {other}"
        )
    };
    let mut case = after_term_with(|rules| rules.grace = NEVER);
    case.expect(&polling("30 job", "RelayIsFed"));
    case.at(19.0).expect(&polling("", "RelayIsFed"));
    case.at(20.0).expect(&polling("", "RelayIsFed until 21.4s"));

    let mut case = after_term_with(|rules| rules.grace = NEVER);
    case.expect(&polling("30 job", "RelayIsFed"));
    case.at(20.0).expect(&polling("30 job", "RelayIsFed"));

    let mut case = after_term();
    case.expect(&polling("", "RelayIsFed"));
    case.at(20.0).expect(&polling("", "RelayIsFed"));
}

#[test]
fn a_group_that_the_commands_trap_waits_for_is_reached_once_those_that_have_woken_are_gone() {
    let mut case = after_term();
    case.scan(
        "10 bash catches\n  11 timeout new-group sleeps=3\n  12 timeout new-group sleeps=3\n",
    );
    case.expect(
        "
        10 bash catches                     | Job: TERM at 0s
          11 timeout new-group sleeps=3     | Job: CommandGoesFirst
          12 timeout new-group sleeps=4     | Job: CommandGoesFirst",
    );
    case.at(1.1).expect(
        "
        10 bash catches
          11 timeout new-group sleeps=3     | Job: CommandGoesFirst
          12 timeout new-group sleeps=4     | Job: CommandGoesFirst",
    );
    case.at(1.5).expect("10 bash catches\n  11 timeout new-group sleeps=3 | Job: TERM at 1.5s");
}

#[test]
fn such_a_group_is_reached_only_under_a_shell_and_if_all_of_it_is_known_to_have_slept() {
    let (reached, waits) = ("Job: TERM at 1s", "Job: CommandGoesFirst");
    for (single_child, others, fate) in [
        (false, "", reached),
        (true, "", waits),
        (false, "    12 job", waits),
        (false, "    12 job sleeps=3 running", waits),
    ] {
        let tree =
            |fate| format!("10 bash catches\n  11 job new-group sleeps=3 | {fate}\n{others}");
        let mut case = after_term_with(|rules| rules.single_child = single_child);
        case.expect(&tree(waits)).at(1.0).expect(&tree(fate));
    }
    let under_program = "
        10 bash catches
          11 postgres catches
            12 bash catches reads-own-pipe
            13 backend new-group sleeps=3  | Job: CommandGoesFirst";
    after_term().expect(under_program).at(3.0).expect(under_program);
}

#[test]
fn helpers_are_let_go_one_at_a_time_and_the_youngest_first() {
    let mut case = after_the_command();
    case.expect("20 bash catches\n  21 server\n  22 worker catches\n  23 step");
    case.at(1.0).expect(
        "
        20 bash catches
          21 server          | Helper: ShellMayNeedIt until 19s
          22 worker catches  | Helper: ShellMayNeedIt until 2s",
    );
    case.at(2.0).expect(
        "
        20 bash catches
          21 server          | Helper: ShellMayNeedIt until 19s
          22 worker catches  | Helper: TERM at 2s",
    );
    case.at(5.0).expect("20 bash catches\n  21 server | Helper: ShellMayNeedIt until 5.2s");
}
