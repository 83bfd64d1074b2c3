//! The forecast that `--explain` prints.

use std::time::Duration;

use jobinit::stop::{Forecast, Rules, forecast};
use jobinit::sys::Signal;

use super::case::{describe_verdict, usual_rules};
use super::notation::{parse, table};

#[track_caller]
fn expect_forecast(rules: Rules, tree: &str) {
    let rows = parse(tree);
    let describe = |it: &Forecast| {
        let first = if it.waits_for_command { "after the command, " } else { "" };
        (
            it.pid,
            format!("depth {}, {:?}: {first}{}", it.depth, it.role, describe_verdict(it.verdict)),
        )
    };
    let forecasts = forecast(rules, &table(rows.iter().map(|row| row.process)));
    let expected: Vec<_> =
        rows.into_iter().map(|row| (row.process.pid, row.expected.unwrap())).collect();
    assert_eq!(forecasts.iter().map(describe).collect::<Vec<_>>(), expected);
}

#[test]
fn each_process_follows_its_parent_and_no_hold_counts() {
    let held = Rules {
        stop_delay: Duration::from_secs(5),
        has_hold_path: true,
        has_hook: true,
        ..usual_rules()
    };
    expect_forecast(
        held,
        "
        10 bash                  | depth 0, Job: due for TERM
        20 tofu exec catches     | depth 0, Job: after the command, due for TERM
          21 provider listens    | depth 1, Managed: after the command, ParentGoesFirst until 19s
            40 child             | depth 2, Managed: after the command, ParentGoesFirst until 19s
          22 provider listens    | depth 1, Managed: after the command, ParentGoesFirst until 19s
        30 agent new-session     | depth 0, Daemon: after the command, JobMayNeedIt until 27s",
    );
}

#[test]
fn term_is_rewritten() {
    let rules = Rules { rewritten_term: Some(Signal::QUIT), ..usual_rules() };
    expect_forecast(rules, "10 nginx | depth 0, Job: due for QUIT");
}
