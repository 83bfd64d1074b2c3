//! The phases of a stop, and its deadline.

use std::time::Duration;

use jobinit::processes::Scope;
use jobinit::stop::{Event, NEVER, Phase};

use super::case::{Case, after_term, after_term_with, describe_signals, seconds};
use super::notation::many;

fn phase(case: &Case) -> Phase {
    case.stop.timeline().phase()
}

#[test]
fn the_deadline_and_the_setting_that_it_comes_from() {
    // The stop signal comes at 1 s, if at all, and the command ends at 2 s.
    for (grace, linger, has_signal, at, allowed, from_grace) in [
        (None, None, true, "never", "never", true),
        (None, None, false, "2.75s", "0.75s", false),
        (None, Some(5), true, "7s", "5s", false),
        (Some(30), None, true, "30s", "29s", true),
        (Some(30), None, false, "2.75s", "0.75s", false),
        (Some(30), Some(5), true, "7s", "5s", false),
        (Some(30), Some(28), true, "30s", "29s", true),
        (Some(2), None, true, "2.6s", "1.6s", true),
    ] {
        let mut case = Case::with(|rules| {
            rules.grace = grace.map_or(NEVER, Duration::from_secs);
            rules.linger = linger.map(Duration::from_secs);
        });
        if has_signal {
            case.at(1.0).stop_signal("TERM");
        }
        let deadline = case.at(2.0).command_ends().expect_deadline(at).stop.timeline().deadline();
        assert_eq!((&*seconds(deadline.allowed), deadline.from_grace), (allowed, from_grace));
    }
}

#[test]
fn a_stop_signal_after_the_commands_end_starts_the_grace_and_a_second_moves_nothing() {
    let mut case = Case::with(|_| {});
    case.command_ends().expect_deadline("0.75s");
    case.at(0.5).stop_signal("TERM").expect_deadline("29.5s");
    case.at(1.0).stop_signal("TERM").expect_deadline("29.5s");
}

#[test]
fn with_wait_for_all_the_last_childs_end_begins_the_stop_and_a_leftover_keeps_the_grace() {
    let mut case = Case::with(|rules| rules.wait_for_all = true);
    assert_eq!(phase(case.command_ends()), Phase::Running);
    assert_eq!(phase(case.event(Event::NoChildrenLeft)), Phase::Everyone);
    case.stop_signal("TERM").expect("20 leftover ignores").expect_deadline("29s");
}

#[test]
fn a_hold_ends_when_all_of_its_parts_are_done() {
    let mut case = after_term_with(|rules| {
        rules.stop_delay = Duration::from_secs(5);
        rules.has_hook = true;
        rules.has_hold_path = true;
    });
    assert!(case.stop.timeline().waits_for_hook() && case.stop.timeline().waits_for_path());
    assert_eq!(phase(case.event(Event::HookEnded).at(6.0)), Phase::Holding);
    assert!(!case.stop.timeline().waits_for_hook());
    assert_eq!(phase(case.event(Event::HoldPathGone)), Phase::Command);
    assert!(!case.stop.timeline().waits_for_path());
}

#[test]
fn a_hook_that_hangs_leaves_each_later_phase_half_of_what_is_left() {
    let mut case = after_term_with(|rules| rules.has_hook = true);
    assert_eq!(phase(case.at(18.9)), Phase::Holding);
    let timeline = case.at(19.0).stop.timeline();
    assert_eq!(
        [timeline.near_deadline(), timeline.end_of_daemons_wait()].map(seconds),
        ["24s", "27s"]
    );
}

#[test]
fn at_the_deadline_all_are_killed_and_have_a_fifth_of_a_second_to_vanish() {
    let mut case = after_term();
    case.expect("10 app ignores").at(28.9).expect_scan("10 app ignores", "");
    case.at(29.0).expect_scan("10 app ignores", "KILL -1");
    assert_eq!(seconds(case.stop.timeline().give_up_at()), "29.2s");
    assert_eq!(phase(case.at(29.199).expect_scan("10 app ignores", "KILL -1")), Phase::Killing);
    assert_eq!(seconds(case.stop.wake_at()), "29.2s");
    assert_eq!(phase(case.at(29.2).expect_scan("10 app ignores", "KILL -1")), Phase::GaveUp);
}

#[test]
fn where_jobinit_is_not_pid_1_it_kills_only_its_scope() {
    let mut case = after_term_with(|rules| rules.scope = Scope::Descendants);
    case.at(29.0).expect_scan("10 app\n  11 job new-group shares-group", "KILL -10, KILL 11");
}

#[test]
fn a_round_that_is_open_at_the_deadline_still_sends_its_signals() {
    let mut case = after_term();
    case.at(28.9).expect_scan("10 bash catches", "STOP -10");
    case.at(29.0)
        .expect_scan("10 bash catches", "TERM -10, CONT -10")
        .expect_scan("10 bash catches", "KILL -1");
}

#[test]
fn the_end_of_a_stop_leaves_nobody_frozen() {
    let mut case = after_term();
    case.expect_scan("10 bash catches", "STOP -10");
    assert_eq!(describe_signals(&case.stop.finish()), "CONT -10");
    assert_eq!(phase(&case), Phase::Done);
}

#[test]
fn survivors_are_many_from_256() {
    for (count, facts, are_many) in
        [(255, "catches", false), (256, "ignores", true), (256, "", false)]
    {
        let mut case = after_term();
        case.scan(&many(count, 10, 0, &format!("job {facts}")));
        assert_eq!(case.stop.timeline().has_many_survivors(), are_many);
    }
}
