//! What a shell with a trap has in the background.

use jobinit::stop::{Order, Role};

use crate::tables::case::{after_term, after_term_with};
use crate::tables::notation::many;

#[test]
fn an_older_child_outlives_a_shell_with_a_trap() {
    let mut case = after_term();
    case.expect(
        "
        20 bash catches    | Job: TERM at 0s
          21 redis-server  | Helper: ShellMayNeedIt until 19s
          22 sleep         | Job: TERM at 0.01s",
    );
    case.at(1.0).expect(
        "
        20 bash catches
          21 redis-server  | Helper: ShellMayNeedIt until 19s
          23 redis-cli     | CleanUp: spared",
    );
    case.at(2.0).expect("21 redis-server | Helper: TERM at 2s");
}

#[test]
fn a_shell_with_no_trap_has_no_helpers() {
    after_term().expect(
        "
        20 bash            | Job: TERM at 0s
          21 redis-server  | Job: TERM at 0s
          22 sleep         | Job: TERM at 0s",
    );
}

#[test]
fn a_member_of_a_pipeline_is_no_helper() {
    after_term().expect(
        "
        20 bash catches
          21 tar out=pipe1    | Job: TERM at 0.01s
          22 upload in=pipe1  | Job: TERM at 0.01s
          23 sleep",
    );
}

#[test]
fn the_shells_own_pipes_make_no_pipeline() {
    after_term().expect(
        "
        20 bash catches in=pipe1 out=pipe2 err=pipe3
          21 server             | Helper: ShellMayNeedIt until 19s
          22 server out=pipe3   | Helper: ShellMayNeedIt until 19s
          23 server out=file    | Helper: ShellMayNeedIt until 19s
          24 sleep              | Job: TERM at 0.01s",
    );
}

#[test]
fn a_younger_relay_puts_nobody_in_the_background() {
    after_term().expect(
        "
        20 bash catches
          21 job err=pipe1  | Job: TERM at 0.01s
          22 cat in=pipe1   | Relay(ReadsLog): RelayIsFed",
    );
}

#[test]
fn more_than_eight_are_workers() {
    for (children, role) in [(9, Role::Helper), (10, Role::Job)] {
        let mut case = after_term();
        case.expect(&format!("20 bash catches\n{}", many(children, 21, 0, "server")));
        assert_eq!(case.stop.standing(21).unwrap().role, role);
    }
}

#[test]
fn the_commands_child_in_another_group_is_a_helper_so_that_a_standstill_lets_it_go() {
    after_term_with(|rules| rules.order = Order::ParentsFirst).expect(
        "
        10 bash catches     | Job: TERM at 0s
          11 job new-group  | Helper: ShellMayNeedIt until 1s",
    );
    after_term().expect(
        "
        20 bash catches     | Job: TERM at 0s
          21 job new-group  | Job: CommandGoesFirst",
    );
}

#[test]
fn the_youngest_child_is_one_if_it_listens_and_the_trap_has_begun() {
    for (server, trap, fate) in [
        ("listens", "  22 curl", "Helper: ShellMayNeedIt until 19s"),
        ("listens", "", "Job: TERM at 0.01s"),
        ("", "  22 curl", "Job: TERM at 0.61s"),
    ] {
        let tree = format!("20 bash catches blocks=CHLD\n  21 server {server}");
        let mut case = after_term();
        case.expect_scan(&tree, "STOP -10").expect_scan(&tree, "TERM 20, CONT 20");
        case.expect(&format!("{tree} | {fate}\n{trap}"));
    }
}

/// `server <console & trap 'echo exit >&3; wait $!' TERM; wait`
#[test]
fn the_youngest_child_is_one_if_the_trap_has_written_to_its_named_pipe() {
    for (unread, fate) in [(5, "Helper: ShellMayNeedIt until 19s"), (0, "Job: TERM at 0.01s")] {
        let tree = "20 bash catches blocks=CHLD\n  21 server in=fifo1";
        let mut case = after_term();
        case.expect_scan(tree, "STOP -10").expect_scan(tree, "TERM 20, CONT 20");
        case.expect(&format!("{tree} unread={unread} | {fate}"));
    }
}

#[test]
fn a_named_pipe_on_stdin_makes_no_pipeline() {
    after_term().expect(
        "
        20 bash catches
          21 server in=fifo1  | Helper: ShellMayNeedIt until 19s
          22 sleep",
    );
}
