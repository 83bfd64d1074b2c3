//! When jobinit scans next. A scan of 40 processes is taken to cost 1 ms, and one of 490, 10 ms.

use std::time::Duration;

use jobinit::stop::{Event, NEVER, Role};
use jobinit::sys::Target;

use super::case::{Case, after_term, after_term_with, seconds};
use super::notation::{self, many};

/// In milliseconds.
fn pause(case: &Case) -> f64 {
    case.stop.wake_at().saturating_sub(case.now).as_nanos() as f64 / 1e6
}

fn survivors(count: usize) -> String {
    many(count, 10, 0, "job catches")
}

/// 40 processes have had their signal at 0 s, and the last scan was at 1 s.
fn at_rest() -> Case {
    let mut case = after_term();
    case.expect(&survivors(40)).at(1.0).scan(&survivors(40));
    case
}

#[test]
fn with_no_news_scans_grow_rarer() {
    for (ends_are_events, processes, quiet_seconds, millis) in [
        (true, 40, 0.0, 16.0),
        (true, 40, 0.1, 300.0),
        (true, 40, 5.0, 1000.0),
        (true, 490, 5.0, 2500.0),
        (false, 40, 0.0, 4.0),
        (false, 40, 0.1, 25.0),
        (false, 1, 5.0, 100.0),
        (false, 40, 5.0, 200.0),
    ] {
        let mut case = after_term();
        case.ends_are_events = ends_are_events;
        case.at(1.0).expect(&survivors(processes));
        case.at(1.0 + quiet_seconds).scan(&survivors(processes));
        assert_eq!(pause(&case), millis, "{processes} processes, {quiet_seconds} s");
    }
}

#[test]
fn an_end_is_news_since_a_shell_may_soon_be_waiting_for_jobinit() {
    let mut case = at_rest();
    case.at(5.0).event(Event::OtherProcessEnded).at(5.1).scan(&survivors(40));
    assert_eq!(pause(&case), 300.0);
}

#[test]
fn a_cont_or_a_hup_is_no_news() {
    for (tree, sent) in [("10 job suspended", "CONT 10"), ("10 bash interactive ignores", "HUP 10")]
    {
        let mut case = after_term();
        case.expect(tree).at(5.0).expect_scan(tree, sent);
        assert_eq!(pause(&case), 1000.0);
    }
}

#[test]
fn each_stage_of_a_round_has_its_own_pace() {
    let others = many(38, 20, 0, "job");
    let settling = format!(" 10 bash running catches blocks=CHLD\n  11 job\n{others}");
    let mut case = after_term();
    assert_eq!(pause(case.at(1.0).expect_scan(&settling, "")), 1.0);
    assert_eq!(pause(case.at(1.08).expect_scan(&settling, "")), 5.0);
    assert_eq!(pause(case.at(1.1).expect_scan(&settling, "STOP -10")), 0.2625);
    case.scan(&settling);
    assert_eq!(pause(&case), 0.2);
    assert_eq!(pause(case.at(1.18).expect_scan(&settling, "")), 8.2);
}

#[test]
fn a_failed_scan_is_soon_tried_again_if_somebody_was_due() {
    let mut case = after_term();
    case.expect(&survivors(39)).command_ends();
    case.expect_scan(
        &format!("{} 60 job exec running", many(39, 11, 0, "job catches")),
        "STOP -60",
    );
    let group = Some(Target::Group(10));
    assert_eq!(pause(case.expect_failed_scan(group, "CONT -60")), 1.0);
    assert_eq!(pause(case.at(0.2).expect_failed_scan(group, "")), 50.0);
    assert_eq!(pause(case.at(2.0).expect_failed_scan(group, "")), 100.0);
}

#[test]
fn a_scan_that_would_run_past_the_end_of_a_wait_starts_at_that_end() {
    for (scanned_at, next) in [
        (17.9985, "18.9985s"),
        (17.999, "19s"),
        (18.5, "19s"),
        (19.0, "20s"),
        (26.5, "27s"),
        (28.5, "29s"),
    ] {
        let mut case = at_rest();
        case.at(scanned_at).scan(&survivors(40));
        assert_eq!(seconds(case.stop.wake_at()), next);
    }
    let mut case = after_term();
    case.expect("20 task catches\n  21 tofu").at(0.5).scan("20 task catches\n  21 tofu");
    assert_eq!(seconds(case.stop.wake_at()), "1s");
}

#[test]
fn an_end_calls_for_a_scan_once_the_last_one_is_four_times_its_cost_ago() {
    assert_eq!(pause(at_rest().event(Event::OtherProcessEnded)), 4.0);
    assert_eq!(pause(at_rest().at(1.5).event(Event::OtherProcessEnded)), 0.0625);
    assert_eq!(pause(at_rest().event(Event::CommandEnded)), 0.0625);
    assert_eq!(pause(at_rest().stop_signal("TERM")), 0.0);
    assert_eq!(pause(at_rest().event(Event::TimePassed)), 1000.0);
}

#[test]
fn a_series_of_ends_puts_the_scan_off_by_eight_times_its_cost_at_the_most() {
    let mut case = at_rest();
    case.at(1.5).event(Event::OtherProcessEnded);
    assert_eq!(pause(case.at(1.504).event(Event::OtherProcessEnded)), 0.0625);
    assert_eq!(pause(case.at(1.50799).event(Event::OtherProcessEnded)), 0.01);
    case.scan(&survivors(40));
    assert_eq!(pause(&case), 16.0);
}

#[test]
fn the_commands_end_during_a_scan_calls_for_another_at_once() {
    let mut case = at_rest();
    let (start, _) = case.at(2.0).stop.begin_scan();
    let table = notation::table(notation::parse(&survivors(40)).iter().map(|row| row.process));
    case.at(2.001).command_ends().stop.step(start, &table);
    case.stop.plan_next_scan(start, true);
    assert_eq!(pause(&case), 0.0625);
}

#[test]
fn a_hold_sleeps_until_its_end_unless_it_has_a_path_to_look_at() {
    assert_eq!(Case::with(|_| {}).stop.wake_at(), NEVER);
    assert_eq!(pause(&after_term_with(|rules| rules.stop_delay = Duration::from_secs(5))), 5000.0);
    assert_eq!(pause(&after_term_with(|rules| rules.has_hook = true)), 19_000.0);
    assert_eq!(pause(after_term_with(|rules| rules.has_hold_path = true).at(1.0)), 50.0);
}

#[test]
fn a_scan_hurries_after_a_quarter_of_the_time_that_is_left() {
    assert_eq!(seconds(after_term().at(1.0).stop.begin_scan().1.hurry_at), "8s");
}

#[test]
fn the_ends_that_matter_and_raise_no_sigchld_are_awaited() {
    let tree = "
        10 app ignores
          11 worker
          12 backend new-group
        20 job exec
          21 child";
    assert_eq!(after_term().expect(tree).scan(tree).awaited, [11, 20]);
}

#[test]
fn a_role_is_announced_when_the_stop_comes_to_it_and_when_it_changes() {
    let mut case = after_term();
    let tree = "20 job\n  21 child\n30 agent new-session";
    assert_eq!(case.scan(tree).new_roles, [(20, Role::Job), (21, Role::Step)]);
    assert_eq!(case.scan("20 job\n  21 child listens\n30 agent new-session").new_roles, []);
    assert_eq!(case.command_ends().scan(tree).new_roles, [(30, Role::Daemon)]);
    let as_relay = "20 job err=pipe1\n30 agent new-session in=pipe1";
    let announced = case.scan(as_relay).new_roles;
    assert_eq!(announced.len(), 1);
    assert_eq!(announced[0].1.to_string(), "relay: it reads a log");
}
