//! tini puts its child in a group that cannot be watched, so that child is taken to have had the signal.

use crate::tables::case::after_term;

#[test]
fn a_command_with_no_handler_is_signalled_so_that_the_trap_can_run() {
    after_term().expect(
        "
        20 tini catches               | Job: TERM at 0s
          21 bash catches new-group   | Managed: ParentGoesFirst until 19s
            22 sleep                  | Managed: ParentGoesFirst until 0.25s",
    );
}

#[test]
fn a_command_with_a_handler_has_a_second_more_unless_it_is_in_the_background() {
    after_term().expect(
        "
        20 tini catches in=file
          21 bash catches new-group
            22 app catches               | Managed: ParentGoesFirst until 1.25s
            23 app catches in=null       | Managed: ParentGoesFirst until 19s
            24 app catches ignores=QUIT  | Managed: ParentGoesFirst until 19s",
    );
    // Here the shell has those marks too, so they say nothing.
    after_term().expect(
        "
        20 tini catches
          21 bash catches new-group ignores=INT ignores=QUIT
            22 app catches ignores=INT ignores=QUIT  | Managed: ParentGoesFirst until 1.25s",
    );
}

#[test]
fn only_forwarders_may_stand_between() {
    after_term().expect(
        "
        20 tini catches
          21 make catches new-group
            22 bash catches
              23 sleep                | Managed: ParentGoesFirst until 0.25s
          30 server catches new-group
            31 bash catches
              32 sleep                | Managed: ParentGoesFirst until 19s
          40 bash new-group
            41 sleep                  | Managed: ParentGoesFirst until 19s
        50 agent catches
          51 bash catches new-group
            52 sleep                  | Managed: ParentGoesFirst until 19s",
    );
}

#[test]
fn a_forwarder_that_was_seen_to_pass_nothing_on_is_not_believed() {
    after_term().expect(
        "
        20 sudo catches
          21 bash catches new-session
            22 app catches            | Managed: ParentGoesFirst until 19s",
    );
}

#[test]
fn in_one_group_the_watch_comes_first_so_that_no_command_ends_before_its_script_has_a_signal() {
    let mut case = after_term();
    case.expect(
        "
        20 make catches
          21 bash catches  | Step: ParentGoesFirst until 1s
            22 sleep       | Managed: ParentGoesFirst until 19s",
    );
    case.at(1.0).expect(
        "
        20 make catches
          21 bash catches  | Step: TERM at 1s
            22 sleep       | Managed: TERM at 1.01s",
    );
    after_term().under_gvisor().expect(
        "
        20 make
          21 bash
            22 sleep       | Managed: ParentGoesFirst until 0.25s",
    );
}
