//! A process that is due may still wait for its round. `-v` says why, each time that changes.

use jobinit::stop::Wait;

use super::case::{Case, after_term, after_the_command, seconds};

/// One scan, which must announce just these.
#[track_caller]
fn expect_new_waits(case: &mut Case, tree: &str, expected: &[&str]) {
    let describe = |(pid, Wait { why, cause, until }): (i32, Wait)| {
        let cause = cause.map_or(String::new(), |cause| format!(" for {cause}"));
        format!("{pid} {why:?}{cause} until {}", seconds(until))
    };
    let waits = Vec::from_iter(case.scan(tree).new_waits.into_iter().map(describe));
    assert_eq!(waits, expected);
}

#[test]
fn a_substitution_is_announced_once() {
    let (case, tree) = (&mut after_term(), "10 bash catches\n  11 sleep out=pipe1");
    let expected = ["10 SubstitutionRuns for 10 until 1s", "11 SubstitutionRuns for 10 until 1s"];
    expect_new_waits(case, tree, &expected);
    expect_new_waits(case.at(0.5), tree, &[]);
}

#[test]
fn a_busy_shell() {
    expect_new_waits(&mut after_term(), "10 bash running", &["10 ShellIsBusy for 10 until 0.1s"]);
}

#[test]
fn a_freeze_and_then_a_watch() {
    let (case, tree) = (&mut after_the_command(), "20 app catches\n  21 job");
    expect_new_waits(
        case,
        tree,
        &["20 BeingFrozen until 1s", "21 ParentGoesFirst for 20 until 19s"],
    );
    case.scan(tree);
    expect_new_waits(case, &format!("{tree}\n30 job exec"), &["30 OthersAreWatched until 1.5s"]);

    let (case, tree) = (&mut after_term(), "10 app catches\n  11 job");
    case.scan(tree);
    expect_new_waits(case, tree, &["11 ParentIsWatched for 10 until 1.5s"]);
}
