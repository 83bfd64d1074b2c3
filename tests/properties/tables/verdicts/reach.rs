//! Whom the stop reaches, and when.

use crate::tables::case::{after_term, after_term_with, after_the_command};

#[test]
fn the_commands_group_goes_first_and_the_rest_when_the_command_has_ended() {
    let mut case = after_term();
    case.expect(
        "
        10 app                  | Job: TERM at 0s
          11 worker             | Job: TERM at 0s
          12 backend new-group  | Job: CommandGoesFirst
        20 job exec             | Job: CommandGoesFirst",
    );
    case.at(2.0).command_ends().expect(
        "
        12 backend new-group    | Job: TERM at 2s
        20 job exec             | Job: TERM at 2s",
    );
}

#[test]
fn ten_seconds_before_the_deadline_only_the_commands_family_still_waits_for_it() {
    let mut case = after_term();
    case.at(18.9).expect(
        "
        10 app ignores
          12 backend new-group
        20 job exec             | Job: CommandGoesFirst",
    );
    case.at(19.0).expect(
        "
        10 app ignores
          12 backend new-group  | Job: CommandGoesFirst
        20 job exec             | Job: TERM at 19s",
    );
}

#[test]
fn with_single_child_all_wait_for_the_command() {
    after_term_with(|rules| rules.single_child = true).at(19.0).expect(
        "
        10 app out=pipe1        | Job: TERM at 19s
          11 worker             | Job: CommandGoesFirst
        20 upload exec in=pipe1 | Job: CommandGoesFirst",
    );
}

#[test]
fn the_reader_of_a_stream_that_is_cut_goes_with_its_writer() {
    after_term().expect(
        "
        10 tar out=pipe1                   | Job: TERM at 0s
        20 upload new-session in=pipe2     | Job: TERM at 0s
        21 tee in=pipe1 out=pipe2          | Relay(CopiesPipe): RelayIsFed
        30 other new-group in=pipe3        | Job: CommandGoesFirst
        31 tee new-group in=pipe4 out=pipe3 unseen-writer",
    );
}

#[test]
fn an_interactive_shell_that_is_the_command_shares_the_stop_with_its_jobs() {
    after_term().expect(
        "
        10 bash interactive ignores  | Job: TERM at 0s
          11 build new-group         | Job: TERM at 0s
            12 cc                    | Job: TERM at 0s
            13 apart new-group       | Job: CommandGoesFirst
          14 server new-session      | Job: CommandGoesFirst
        20 bash interactive ignores  | Job: TERM at 0s
          21 build new-group         | Job: CommandGoesFirst",
    );
}

#[test]
fn an_interactive_shell_gets_hup_once_its_jobs_have_ended() {
    let mut case = after_the_command();
    case.expect(
        "
        20 bash interactive ignores exec  | Job: TERM at 0s
          21 vim catches new-group        | Job: TERM at 0s",
    );
    // It is running a trap, so it does not show as interactive, and cannot have missed the HUP.
    let busy = "20 bash running ignores exec | Job: TERM at 0s, HUP at 1s";
    case.at(1.0).expect(busy).at(2.0).expect(busy);
    case.at(3.0).expect(
        "
        20 bash ignores exec              | Job: TERM at 0s, HUP at 1s
          22 rm                           | CleanUp: spared",
    );
    case.at(4.0).expect("20 bash ignores exec | Job: TERM at 0s, HUP at 1s, HUP at 4s");
}

#[test]
fn an_interactive_shell_neither_waits_for_its_parent_nor_has_helpers() {
    after_the_command().expect(
        "
        20 sshd catches                            | Job: TERM at 0s
          21 bash interactive catches new-session  | Job: TERM at 0.2s
            22 server new-group                    | Job: TERM at 0s
            23 vim new-group                       | Job: TERM at 0s",
    );
}
