//! Once only these and their relays are left, the KILL comes after the linger of 0.75 s.

use crate::tables::case::{after_term, after_the_command};

#[test]
fn a_process_that_may_not_be_signalled_is_tried_again() {
    let mut case = after_the_command();
    case.expect("20 runc forbidden | Job: NotPermitted until 0.1s").expect_deadline("0.75s");
    case.at(0.1).expect("20 runc | Job: TERM at 0.1s").expect_deadline("29s");
    after_term().expect("10 app forbidden | Job: TERM at 0s").expect_deadline("29s");
}

#[test]
fn a_relay_does_not_have_its_second_again_when_it_may_be_signalled() {
    let mut case = after_the_command();
    case.expect("20 job\n21 tee in=fifo1 forbidden");
    case.at(1.0)
        .expect("20 job\n21 tee in=fifo1 forbidden | Relay(CopiesPipe): NotPermitted until 1.1s");
    case.at(1.1).expect("20 job\n21 tee in=fifo1 | Relay(CopiesPipe): TERM at 1.1s");
}

#[test]
fn who_holds_the_pod() {
    for (tree, deadline) in [
        ("20 leftover ignores\n  21 child", "0.75s"),
        ("20 leftover ignores err=pipe1\n21 cat in=pipe1", "0.75s"),
        ("20 sleep inner-init", "0.75s"),
        ("", "0.75s"),
        ("20 init inner-init catches", "29s"),
        ("20 job", "29s"),
        ("20 job exec ignores", "29s"),
        ("20 job\n  21 child ignores", "29s"),
        ("20 leftover ignores\n30 job", "29s"),
        ("20 leftover ignores\n21 tee in=pipe1", "29s"),
        ("21 tee in=pipe1 out=pipe2\n22 tee in=pipe2 out=pipe1", "29s"),
    ] {
        after_the_command().expect(tree).expect_deadline(deadline);
    }
}

#[test]
fn a_process_that_turns_root_after_its_signal_and_a_clean_up_under_sudo_keep_the_grace() {
    let mut case = after_the_command();
    case.expect("20 job catches");
    case.expect("20 job catches forbidden").expect_deadline("29s");
    case.expect("21 rm forbidden | CleanUp: spared").expect_deadline("29s");
    case.expect("22 agent new-session forbidden").expect_deadline("0.75s");
}

/// `setsid -f unshare -p tini -s sleep 60`, after a job that has finished.
#[test]
fn a_launcher_above_an_inner_init_with_no_handler_does_not_hold_the_pod() {
    let tree = "20 tini catches new-session\n  21 sleep inner-init outside-sigwait";
    after_the_command().expect(tree).expect_deadline("0.75s");
}
