//! Processes that pass a log on.

use jobinit::stop::NEVER;

use crate::tables::case::{Case, after_term, after_the_command};

#[test]
fn a_relay_waits_while_it_is_fed_and_then_finishes_its_work() {
    let mut case = after_term();
    case.expect(
        "
        20 cat in=pipe2            | Relay(ReadsLog): RelayIsFed
        21 sed in=pipe1 out=pipe2  | Relay(ReadsLog): RelayIsFed
        22 job log=pipe1           | Job: TERM at 0s",
    );
    case.at(2.0).expect("20 cat in=pipe2 | Relay(ReadsLog): RelayFinishes until 19s");
    case.at(19.0).expect("20 cat in=pipe2 | Relay(ReadsLog): TERM at 19s");
}

#[test]
fn one_that_sees_no_end_of_its_input_has_a_second() {
    for (relay, pipe) in [("cat", "fifo1"), ("sleep", "pipe1")] {
        let line = |fate| format!("20 {relay} in={pipe} | Relay(ReadsLog): {fate}");
        let mut case = after_term();
        case.expect(&format!("{}\n21 job log={pipe}", line("RelayIsFed")));
        case.at(2.0).expect(&line("MayEndByItself until 3s"));
        case.at(3.0).expect(&line("TERM at 3s"));
    }
}

#[test]
fn a_daemon_waits_for_a_relay_that_is_finishing() {
    let mut case = after_the_command();
    case.expect("20 job log=pipe1\n21 upload in=pipe1\n30 agent new-session");
    case.at(1.0).expect(
        "
        21 upload in=pipe1    | Relay(ReadsLog): RelayFinishes until 19s
        30 agent new-session  | Daemon: JobMayNeedIt until 27s",
    );
}

#[test]
fn near_the_deadline_it_has_half_of_the_time_that_is_left() {
    after_term().at(28.0).expect("20 tee in=pipe1 | Relay(CopiesPipe): RelayFinishes until 28.5s");
}

#[test]
fn a_reader_that_starts_workers_or_reads_its_own_log_is_no_relay() {
    after_term().expect(
        "
        20 job log=pipe1
        21 bash in=pipe1            | Job: TERM at 0s
        22 xargs in=pipe1           | Job: TERM at 0s
        23 pool in=pipe1            | Job: TERM at 0s
          24 worker in=null
        25 loop in=pipe1 out=pipe1  | Job: TERM at 0s",
    );
}

#[test]
fn the_command_and_an_exec_are_never_relays() {
    after_term().at(19.0).expect(
        "
        10 tee in=pipe1 unseen-writer       | Job: TERM at 19s
        20 tee exec in=pipe2 unseen-writer  | Job: TERM at 19s",
    );
}

#[test]
fn any_tee_on_a_pipe_is_one_but_only_a_log_makes_a_relay_of_its_reader() {
    after_term().expect(
        "
        20 tar out=pipe1
        21 tee in=pipe1 out=pipe2      | Relay(CopiesPipe): RelayIsFed
          22 gzip in=pipe3 out=null    | Job: TERM at 0s
        23 upload in=pipe2             | Job: TERM at 0s
        24 tee in=file                 | Job: TERM at 0s",
    );
}

#[test]
fn what_works_for_a_relay_shares_its_fate_unless_it_feeds_it() {
    let mut case = after_term();
    case.expect(
        "
        20 job log=pipe1
        21 tee in=pipe1                  | Relay(CopiesPipe): RelayIsFed
          22 grep in=pipe2               | Relay(WorksForOne): RelayIsFed
            23 helper in=null            | Relay(WorksForOne): RelayIsFed
          24 writer in=null out=pipe1    | Job: TERM at 0s",
    );
    case.at(1.0).expect("21 tee in=pipe1\n  22 grep in=pipe2");
    case.at(19.0).expect(
        "
        21 tee in=pipe1     | Relay(CopiesPipe): TERM at 19s
          22 grep in=pipe2  | Relay(WorksForOne): TERM at 19s",
    );
}

#[test]
fn a_writer_that_does_not_show_is_believed_while_anybody_else_is_left() {
    let mut case = after_term();
    case.expect(
        "
        20 job
        21 tee in=pipe1 unseen-writer  | Relay(CopiesPipe): RelayIsFed
        22 tee in=unknown              | Relay(CopiesPipe): RelayIsFed
        23 tee in=fifo2                | Relay(CopiesPipe): MayEndByItself until 1s",
    );
    case.at(0.5).expect(
        "
        21 tee in=pipe1 unseen-writer  | Relay(CopiesPipe): MayEndByItself until 1.5s
        22 tee in=unknown              | Relay(CopiesPipe): MayEndByItself until 1.5s",
    );
}

#[test]
fn the_filters_of_a_command_that_has_ended_by_itself_may_finish() {
    Case::with(|rules| rules.linger = Some(NEVER)).command_ends().expect(
        "
        20 sort in=pipe2                 | Relay(OutlivesWriters): RelayIsFed
        21 filter in=pipe1 out=pipe2     | Relay(OutlivesWriters): RelayFinishes until 20s
        22 filter in=pipe3 unseen-writer | Relay(OutlivesWriters): RelayIsFed
        30 writer out=pipe4              | Job: TERM at 0s
        31 reader in=pipe4               | Job: TERM at 0s
        40 bash in=container-log         | Job: TERM at 0s
          41 reader in=pipe5             | Job: TERM at 0s",
    );
    // After a stop signal, this is `echo yes | terraform`.
    after_the_command().expect("21 terraform in=pipe1 | Job: TERM at 0s");
}

#[test]
fn a_forwarder_that_reads_a_log_is_a_relay() {
    after_the_command().expect(
        "
        20 job log=pipe1 catches
        21 sudo catches in=pipe1    | Relay(ReadsLog): RelayIsFed
          22 tee in=pipe1           | Relay(ReadsLog): RelayIsFed",
    );
}
