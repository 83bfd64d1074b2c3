//! Shells that stay stopped, so that their traps run at the right time. bash catches SYS only if it
//! has an EXIT trap.

use jobinit::stop::Why;
use jobinit::sys::{Pid, Target};

use crate::tables::case::{Case, after_term, after_term_with, after_the_command, describe_signals};

const OUTER: &str = "bash catches catches=SYS";

fn why(case: &Case, pid: Pid) -> Option<Why> {
    case.stop.standing(pid).unwrap().why
}

#[test]
fn an_outer_exit_trap_waits_for_the_inner_script() {
    let mut case = after_term();
    case.expect(&format!(
        "
        10 {OUTER}         | Job: TERM at 0s
          11 bash catches  | Job: TERM at 0s"
    ));
    assert_eq!(why(&case, 10), Some(Why::InnerTrapGoesFirst));
    assert!(case.is_stopped(10) && !case.is_stopped(11));
    assert!(!case.at(1.0).expect(&format!("10 {OUTER}")).is_stopped(10));
}

#[test]
fn it_waits_no_longer_than_any_child_does() {
    let tree = &format!("10 {OUTER}\n  11 bash catches");
    let mut case = after_term();
    assert!(case.expect(tree).at(18.9).expect(tree).is_stopped(10));
    assert!(!case.at(19.0).expect(tree).is_stopped(10));
}

#[test]
fn who_does_not_wait() {
    for tree in [
        "20 bash catches\n  21 bash catches".to_owned(),
        format!("20 {OUTER}\n  21 bash"),
        format!("20 {OUTER}\n  21 app catches"),
        format!("20 {OUTER}\n  21 bash catches ignores=INT"),
        format!("20 {OUTER} in=file\n  21 bash catches in=null"),
        format!("20 {OUTER}\n  21 bash catches new-session"),
        format!("20 {OUTER} exec\n  21 bash catches"),
        format!("20 {OUTER} new-group\n  21 bash catches"),
    ] {
        assert!(!after_the_command().expect(&tree).is_stopped(20), "{tree}");
    }
    let tree = &format!("10 {OUTER}\n  11 bash catches");
    assert!(!after_term().under_gvisor().expect(tree).is_stopped(10));
    assert!(!after_term_with(|rules| rules.single_child = true).expect(tree).is_stopped(10));
}

#[test]
fn nor_does_one_under_a_parent_that_may_have_set_a_timer() {
    for (parent, is_stopped) in [("python catches", false), ("make catches", true)] {
        let tree = format!("10 {parent} forwards\n  11 {OUTER}\n    12 bash catches");
        assert_eq!(after_term().expect(&tree).is_stopped(11), is_stopped, "{parent}");
    }
}

#[test]
fn a_shell_that_has_put_its_trap_off_is_watched_when_its_foreground_command_has_ended() {
    let mut case = after_the_command();
    case.expect("20 bash catches in-wait blocks=CHLD\n  21 worker catches\n  22 step catches");
    assert_eq!(why(&case, 20), Some(Why::ForegroundGoesFirst));
    assert!(case.is_stopped(20) && !case.is_stopped(21) && !case.is_stopped(22));
    case.at(1.0).expect_signals(
        "20 bash catches\n  21 worker catches",
        &["1s: STOP 21", "1s: CONT 20", "1.01s: CONT 21"],
    );
}

#[test]
fn one_with_no_helper_is_not_kept_stopped() {
    let tree = "20 bash catches in-wait blocks=CHLD\n  22 step catches";
    assert!(!after_the_command().expect(tree).is_stopped(20));
}

#[test]
fn a_failed_scan_or_the_end_of_the_stop_continues_it() {
    let tree = &format!("10 {OUTER}\n  11 bash catches");
    after_term().expect(tree).expect_failed_scan(Some(Target::Group(10)), "CONT 10");
    assert_eq!(describe_signals(&after_term().expect(tree).stop.finish()), "CONT 10");
}
