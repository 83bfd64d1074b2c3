//! A parent runs while its children stay frozen, to see whether it passes its signal on.

use jobinit::stop::Event;
use jobinit::sys::Target;

use super::case::{Case, after_term, after_the_command, seconds};
use super::notation::many;

/// The command has had TERM, and its child is frozen.
fn watching(parent: &str) -> Case {
    let mut case = after_term();
    let tree = format!("10 {parent} catches blocks=CHLD\n  11 job");
    case.expect_scan(&tree, "STOP -10").expect_scan(&tree, "TERM 10, CONT 10");
    case
}

#[test]
fn each_parent_that_forwards_has_its_turn_at_once() {
    after_term().expect_signals(
        "10 uv catches forwards\n  11 yarn catches forwards\n    12 app",
        &["0s: STOP -10", "0s: TERM 10, CONT 10", "0s: CONT 11", "0s: CONT -10"],
    );
}

#[test]
fn only_a_watch_needs_the_pending_signals() {
    assert!(watching("app").stop.begin_scan().1.needs_pending);
    assert!(!after_term().stop.begin_scan().1.needs_pending);
}

#[test]
fn a_freeze_of_everyone_waits_for_the_end_of_a_watch() {
    let tree = "10 app catches\n  11 job";
    let mut case = after_term();
    case.event(Event::FrozeEveryone).expect_scan(tree, "STOP -10");
    case.expect_scan(tree, "TERM 10, CONT 10").command_ends();
    assert!(!case.stop.begin_scan().1.may_freeze);
    case.expect_scan("11 job", "TERM -10, CONT -10, CONT -1");
    assert!(case.stop.begin_scan().1.may_freeze);
}

#[test]
fn any_signal_that_asks_to_end_counts_as_passed_on() {
    for (signal, fate) in
        [("INT", "spared"), ("HUP", "spared"), ("QUIT", "spared"), ("USR1", "TERM at 0.2s")]
    {
        watching("app").expect(&format!("10 app catches\n  11 job pending={signal} | Job: {fate}"));
    }
    Case::with(|_| {}).stop_signal("USR1").expect(
        "
        10 app catches=USR1
          11 job pending=USR1   | Job: spared
        20 job exec pending     | Job: CommandGoesFirst",
    );
}

#[test]
fn a_child_that_a_program_has_continued_has_had_its_signal() {
    after_term().expect(
        "
        10 sudo catches forwards forwards-cont
          11 job  | Job: its parent's signal",
    );
    after_term().expect(
        "
        10 bash catches forwards forwards-cont
          11 job  | Job: its parent's signal, TERM at 0.01s",
    );
}

#[test]
fn a_cont_from_a_parent_that_has_suspended_itself_is_no_signal_unless_that_is_a_forwarder() {
    for (parent, fate) in [("runuser", "TERM at 0.2s"), ("sudo", "spared")] {
        let mut case = watching(parent);
        case.expect_scan(&format!("10 {parent} catches suspended\n  11 job"), "CONT 10");
        case.continue_behind_its_back(11);
        case.expect(&format!("10 {parent} catches\n  11 job | Job: {fate}"));
    }
}

#[test]
fn how_long_a_parent_has() {
    for (parent, tree, seconds) in [
        ("app", "10 app catches\n  11 job", "0.2s"),
        ("app", "10 app catches\n  12 rm\n  11 job", "0.2s"),
        ("app", "10 app catches running\n  11 job", "0.6s"),
        ("su", "10 su catches suspended\n  11 job", "0.6s"),
        ("bash", "10 bash catches\n  11 job", "0.01s"),
        ("bash", "10 bash catches running\n  11 job", "0.61s"),
        ("bash", "10 bash catches\n  12 rm\n  11 job", "0.61s"),
        ("bash", "10 bash catches\n  12 sleep\n  11 job", "1.26s"),
    ] {
        watching(parent).expect(&format!("{tree} | Job: TERM at {seconds}"));
    }
}

#[test]
fn the_watch_ends_when_every_child_has_its_signal() {
    let signalled = "\n  11 job pending\n  12 rm";
    watching("bash")
        .expect_signals(&format!("10 bash catches{signalled}"), &["0s: CONT 11", "0s: CONT -10"]);
    watching("su").expect_scan(&format!("10 su catches suspended{signalled}"), "CONT -10");
    watching("su").expect_scan("10 su catches suspended\n  11 job", "CONT 10");
}

#[test]
fn all_levels_together_take_a_second_and_a_half() {
    let mut case = after_term();
    case.expect(&many(10, 10, 1, "app catches"));
    let times = (10..20).map(|pid| seconds(case.stop.standing(pid).unwrap().signalled_at.unwrap()));
    assert_eq!(Vec::from_iter(times).join(" "), "0s 0.2s 0.4s 0.6s 0.8s 1s 1.2s 1.4s 1.5s 1.5s");
}

#[test]
fn there_are_sixteen_levels_at_the_most() {
    after_term().expect(&format!(
        "{}
                      26 app catches  | Job: its parent's signal
                        27 app        | Job: TERM at 0s",
        many(16, 10, 1, "uv catches forwards")
    ));
}

#[test]
fn who_is_not_held_for_a_watch() {
    for (tree, last_signals) in [
        ("20 app catches\n  21 job new-group", "TERM -10, CONT -10"),
        ("20 dumb-init catches\n  21 job new-session", "TERM -10, CONT -10"),
        ("20 app catches\n  21 tee in=pipe1 unseen-writer", "TERM 20, CONT 20"),
        ("20 bash catches interactive\n  21 job new-session", "TERM -10, CONT -10"),
    ] {
        let mut case = after_term();
        case.scan(tree);
        assert!(case.expect_scan(tree, last_signals).stop.is_between_rounds(), "{tree}");
    }
}

#[test]
fn a_child_in_another_session_is_watched_and_so_is_an_inits_child_in_its_group() {
    after_term().expect(
        "
        20 agent catches forwards
          21 job new-session      | Managed: its parent's signal
        30 dumb-init catches forwards
          31 job                  | Step: its parent's signal",
    );
}

/// The end of such a parent would orphan its group, and the kernel would hang up the frozen.
#[test]
fn a_parent_that_links_a_frozen_group_to_its_session_is_not_watched() {
    let (watched, unwatched) = ("Step: its parent's signal", "Step: ParentGoesFirst until 19s");
    for (top, parent, step) in [
        ("20 bash", "new-group", unwatched),
        ("20 bash", "new-session", watched),
        ("20 bash session=1", "new-group", watched),
        ("20 bash new-group", "", watched),
    ] {
        after_the_command()
            .expect(&format!("{top}\n  21 uv catches forwards {parent}\n    22 job | {step}"));
    }
    after_the_command()
        .expect(&format!("20 uv exec running session=5 catches forwards\n  21 job | {unwatched}"));
    after_the_command().expect(&format!("20 uv new-group catches forwards\n  21 job | {watched}"));
    after_the_command().expect(&format!(
        "20 uv catches forwards\n  21 job | {unwatched}\n  22 bash interactive ignores new-group"
    ));
}

#[test]
fn under_gvisor_nobody_is_watched() {
    after_term()
        .under_gvisor()
        .expect_signals("10 uv catches\n  11 job", &["0s: STOP -10", "0s: TERM -10, CONT -10"]);
}

#[test]
fn a_parent_whose_signal_is_put_off_to_the_next_round_has_no_turn_in_this_one() {
    let tree = "10 app catches\n  11 job catches\n    12 child";
    let mut case = after_term();
    case.expect_scan(tree, "STOP -10").expect_scan(tree, "TERM 10, CONT 10");
    case.at(0.3).expect_scan(&format!("{tree}\n    13 new"), "CONT -10");
}

#[test]
fn a_failed_scan_ends_the_watch_and_sends_what_was_held_back() {
    let group = Some(Target::Group(10));
    watching("app")
        .expect_failed_scan(group, "TERM 11, CONT -10")
        .expect_scan("10 app\n  11 job", "");

    let tree = "20 tofu catches\n  21 provider listens";
    let mut case = after_term();
    case.expect_scan(tree, "STOP -10").expect_scan(tree, "TERM 20, CONT 20");
    case.expect_failed_scan(group, "CONT -10");

    // One that has become due since, and is not frozen, may have ended.
    let mut case = watching("app");
    case.expect_scan("10 app catches\n  11 job\n    12 new", "")
        .expect_failed_scan(group, "TERM 11, CONT -10");
}

#[test]
fn a_child_that_has_become_due_during_a_watch_and_is_not_frozen_waits_for_the_next_round() {
    let mut case = watching("app");
    case.at(0.3).expect_scan("10 app catches\n  11 job\n    12 new", "TERM 11, CONT -10");

    // Here its parent is to be watched, or feeds it, so that waits too.
    let mut case = watching("app");
    case.at(0.3).expect_scan("10 app catches\n  11 job catches\n    12 new", "CONT -10");
    let mut case = watching("app");
    case.at(0.3)
        .expect_scan("10 app catches\n  11 job out=pipe1\n20 new exec in=pipe1", "CONT -10");

    // And a frozen child must not end before its parent has had a signal.
    let mut case = after_term();
    let tree = "10 app catches\n  11 job\n20 bash new-group started=0";
    case.expect_scan(tree, "STOP -10").expect_scan(tree, "TERM 10, CONT 10");
    let adopted = "20 bash new-group started=0\n  11 job group=10";
    case.at(0.1).command_ends().expect_scan(adopted, "CONT -10");
}

#[test]
fn a_signal_that_was_blocked_and_pending_before_is_not_the_parents() {
    after_term().expect("10 app catches\n  11 job blocks=HUP pending=HUP | Job: TERM at 0.2s");
}

/// `trap 'kill $p; sleep 1; kill -9 $p' TERM`
#[test]
fn a_child_runs_again_as_soon_as_its_signal_is_pending() {
    let tree = |facts| format!("10 bash catches blocks=CHLD\n  11 app {facts}\n  12 tail");
    let mut case = after_term();
    case.expect_scan(&tree(""), "STOP -10").expect_scan(&tree(""), "TERM 10, CONT 10");
    case.expect_scan(&format!("{}\n  13 sleep", tree("pending")), "CONT 11");
}

#[test]
fn a_traps_second_sleep_ends_the_watch() {
    let mut case = watching("bash");
    case.expect_scan("10 bash catches\n  11 job\n  12 sleep", "").at(0.1);
    case.expect("10 bash catches\n  11 job | Job: TERM at 0.11s\n  13 sleep");
}

#[test]
fn an_exit_trap_that_sleeps_does_not_hold_its_foreground_command() {
    watching("bash").expect("10 bash catches catches=SYS\n  11 job | Job: TERM at 0s\n  12 sleep");
}

/// As Python's `subprocess.run` does, for a quarter of a second before it kills its child.
#[test]
fn a_parent_that_sat_in_wait_and_now_polls_is_watched_no_longer() {
    let tree = |facts| format!("10 python catches {facts}\n  11 job");
    let mut case = after_term();
    case.expect_scan(&tree("in-wait"), "STOP -10").expect_scan(&tree(""), "TERM 10, CONT 10");
    case.expect_scan(&tree("sleeps=1"), "").expect_scan(&tree("sleeps=3"), "");
    case.expect_scan(&tree("sleeps=4"), "TERM 11, CONT -10");
}
