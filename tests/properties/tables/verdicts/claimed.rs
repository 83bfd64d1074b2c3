//! Among the command's descendants, only a child that its parent has claimed waits for that parent.

use jobinit::stop::Order;

use crate::tables::case::{Case, after_term, after_term_with};

fn as_jobinit() -> Case {
    after_term_with(|rules| rules.order = Order::ClaimedChildrenWait)
}

#[test]
fn who_is_claimed() {
    let (claimed, watched) = ("Claimed: ParentGoesFirst until 19s", "Job: TERM at 0.2s");
    for (parent, child, fate) in [
        ("tofu catches", "listens=unix", claimed),
        ("app catches", "listens=loopback", claimed),
        ("celery catches", "ignores=INT", claimed),
        ("app catches", "", watched),
        ("app catches", "listens", watched),
        ("app catches", "listens=unix listens", watched),
        ("app catches ignores=INT", "ignores=INT", watched),
        ("app catches in-wait", "listens=unix", watched),
        ("bash catches", "listens=unix", "Job: TERM at 0.01s"),
        ("app outside-sigwait", "listens=unix", "Job: TERM at 0s"),
    ] {
        as_jobinit().expect(&format!("10 {parent}\n  11 child {child} | {fate}"));
    }
}

#[test]
fn under_another_inits_name_nobody_is() {
    after_term().expect("10 tofu catches\n  11 provider listens=unix | Job: TERM at 0.2s");
}

#[test]
fn it_gets_its_signal_when_the_parent_has_ended() {
    let mut case = as_jobinit();
    case.expect("10 tofu catches\n  11 provider listens=unix");
    case.at(3.0).command_ends().expect("11 provider listens=unix | Claimed: TERM at 3s");
}

#[test]
fn what_it_runs_waits_with_it_and_what_it_merely_forks_does_not() {
    as_jobinit().expect(
        "
        10 app catches
          11 server listens=unix  | Claimed: ParentGoesFirst until 19s
            12 command            | Claimed: ParentGoesFirst until 19s
            13 server mere-fork   | Job: TERM at 0.2s",
    );
}

#[test]
fn it_stops_waiting_once_the_parent_has_sat_in_wait_for_a_second() {
    let tree = |parent, fate| format!("10 pool catches {parent}\n  11 worker ignores=INT | {fate}");
    let mut case = as_jobinit();
    case.expect(&tree("", "Claimed: ParentGoesFirst until 19s"));
    case.at(2.0).expect(&tree("in-wait", "Claimed: ParentGoesFirst until 3s"));
    case.at(2.5).expect(&tree("in-wait reaped=1", "Claimed: ParentGoesFirst until 3.5s"));
    case.at(3.5).expect(&tree("in-wait reaped=1", "Claimed: TERM at 3.5s"));
}

/// Go keeps some thread in `wait` for each child.
#[test]
fn one_thread_in_wait_does_not_count_and_nor_does_a_wait_for_a_clean_up() {
    for (parent, other) in [("in-wait threads", ""), ("in-wait", "  12 upload")] {
        let mut case = as_jobinit();
        case.expect("10 tofu catches\n  11 provider listens=unix");
        let child = "  11 provider listens=unix | Claimed: ParentGoesFirst until 19s";
        case.at(1.0).expect(&format!("10 tofu catches {parent}\n{child}\n{other}"));
    }
}

#[test]
fn wrappers_have_their_role() {
    as_jobinit()
        .expect("10 runuser catches | Wrapper: ChildrenGoFirst\n  11 app | Job: TERM at 0s");
}
