//! Children that wait for a parent with a handler.

use jobinit::stop::{NEVER, Order};

use crate::tables::case::{after_term, after_term_with};
use crate::tables::notation::many;

#[test]
fn a_child_that_its_parent_has_signalled_gets_no_signal_from_jobinit() {
    after_term().expect(
        "
        20 uv catches forwards      | Job: TERM at 0s
          21 yarn catches forwards  | Step: its parent's signal
            22 app catches          | Step: its parent's signal",
    );
}

#[test]
fn a_step_gets_its_signal_a_second_after_a_parent_that_passes_nothing_on() {
    let mut case = after_term();
    case.expect(
        "
        20 task catches  | Job: TERM at 0s
          21 tofu        | Step: ParentGoesFirst until 1s",
    );
    case.at(1.0).expect(
        "
        20 task catches
          21 tofu        | Step: TERM at 1s",
    );
}

#[test]
fn a_child_that_is_no_step_waits_for_its_parent() {
    let mut case = after_term();
    case.expect(
        "
        20 tofu catches           | Job: TERM at 0s
          21 tofu                 | Managed: ParentGoesFirst until 19s
          22 worker mere-fork     | Managed: ParentGoesFirst until 19s
          23 provider err=pipe1   | Managed: ParentGoesFirst until 19s
          24 plugin in=socket2    | Managed: ParentGoesFirst until 19s
          25 server listens       | Managed: ParentGoesFirst until 19s
            26 helper             | Managed: ParentGoesFirst until 19s
          27 job new-session      | Managed: ParentGoesFirst until 19s",
    );
    case.at(19.0).expect(
        "
        20 tofu catches
          25 server listens       | Managed: TERM at 19s",
    );
}

#[test]
fn a_managed_child_goes_when_its_parent_has_ended() {
    let mut case = after_term();
    case.expect("20 tofu catches\n  21 provider listens");
    case.at(2.0).expect("21 provider listens | Managed: TERM at 2s");
}

#[test]
fn with_no_deadline_at_all_a_child_waits_for_twenty_seconds() {
    after_term_with(|rules| (rules.grace, rules.linger) = (NEVER, Some(NEVER))).expect(
        "
        20 tofu catches
          21 provider listens  | Managed: ParentGoesFirst until 20s",
    );
}

#[test]
fn only_a_parent_that_handles_its_signal_goes_first() {
    // 21 counted as managed until its parent was frozen, and proved not to be in `sigwait`.
    after_term().expect(
        "
        20 plain            | Job: TERM at 0s
          21 child listens  | Managed: TERM at 0s
        30 deaf ignores     | Job: TERM at 0s
          31 child listens  | Job: TERM at 0s
        40 waiter sigwait   | Job: TERM at 0s
          41 child listens  | Managed: ParentGoesFirst until 19s",
    );
}

#[test]
fn the_commands_own_family_has_these_roles_only_with_parents_first() {
    after_term().expect(
        "
        10 tofu catches        | Job: TERM at 0s
          11 provider listens  | Job: TERM at 0.2s",
    );
    after_term_with(|rules| rules.order = Order::ParentsFirst).expect(
        "
        10 tofu catches        | Job: TERM at 0s
          11 provider listens  | Managed: ParentGoesFirst until 19s",
    );
}

#[test]
fn a_parent_that_passes_its_signal_to_one_child_is_trusted_with_the_others() {
    let mut case = after_term();
    let tree = "20 make catches\n  21 cc\n  22 ld";
    case.expect_scan(tree, "STOP -10").expect_scan(tree, "TERM 20, CONT 20").expect(
        "
        20 make catches
          21 cc pending  | Step: spared
          22 ld          | Step: ParentGoesFirst until 19s",
    );
}

#[test]
fn a_parent_that_cannot_take_its_signal_holds_its_child_until_the_watch_is_over() {
    after_term().expect(
        "
        20 spawner catches pending  | Job: TERM at 0s
          21 spawner mere-fork      | Managed: TERM at 1.5s",
    );
}

#[test]
fn a_parent_that_only_lacks_cpu_keeps_its_child() {
    after_term().expect(
        "
        20 tofu catches pending running  | Job: TERM at 0s
          21 provider listens            | Managed: ParentGoesFirst until 19s",
    );
}

#[test]
fn only_eight_parents_in_a_line_go_one_after_the_other() {
    let mut case = after_term();
    for (gone, pid) in (20..28).enumerate() {
        case.at(gone as f64).expect(&many(12 - gone, pid, 1, "server catches"));
        assert_eq!(case.stop.standing(pid + 1).unwrap().signalled_at, None);
    }
    case.at(8.0).expect(
        "
        28 server catches        | Managed: TERM at 8s
          29 server catches      | Managed: TERM at 8.2s
            30 server catches    | Managed: TERM at 8.4s",
    );
}

#[test]
fn parents_that_pass_their_signal_on_do_not_count_towards_the_eight() {
    let launchers = many(10, 20, 1, "uv catches forwards");
    after_term().expect(&format!(
        "{launchers}
        40 tofu catches        | Step: its parent's signal
          41 provider listens  | Managed: ParentGoesFirst until 19s"
    ));
}

#[test]
fn under_gvisor_no_child_is_a_step() {
    after_term().under_gvisor().expect("20 task\n  21 tofu | Managed: ParentGoesFirst until 19s");
}
