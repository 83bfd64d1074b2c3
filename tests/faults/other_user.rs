//! Another user's processes, and no CAP_KILL.

use nix::sys::signal::{Signal, kill};

use crate::harness::{Outcome, require_root, side_by_side};
use crate::job::{Job, PLACES, Place};

const AS_NOBODY: &str =
    "setpriv --reuid 65534 bash -c 'trap \"exit 7\" URG; note nobody ready; idle' nobody";

fn start(place: Place, flags: &str, script: &str, names: &[&str]) -> Job {
    require_root();
    let spec = place.jobinit(flags).setup(r#"set -- setpriv --bounding-set -kill "$@""#);
    Job::when_ready(place, spec.start(script), names)
}

#[track_caller]
fn assert_warned_once(outcome: &Outcome) {
    assert_eq!(outcome.stderr.matches("CAP_KILL").count(), 1, "{outcome}");
}

#[test]
#[ignore = "needs root"]
fn a_leftover_out_of_reach_costs_one_warning() {
    // In the command's group, the group's signal succeeds and hides the refusal.
    let cases = PLACES.into_iter().flat_map(|place| [(place, ""), (place, "setsid")]);
    side_by_side(cases, |(place, detach)| {
        let script = format!(r#"{detach} {AS_NOBODY} & exec "$W" watch command"#);
        let job = start(place, "", &script, &["nobody", "command"]);
        job.signal(Signal::SIGTERM);
        assert_warned_once(job.finish().exited(7));
    });
}

#[test]
#[ignore = "needs root"]
fn a_command_out_of_reach_keeps_its_status() {
    side_by_side(PLACES, |place| {
        let job = start(place, "", &format!("exec {AS_NOBODY}"), &["nobody"]);
        for signal in [Signal::SIGHUP, Signal::SIGUSR1, Signal::SIGTERM] {
            job.signal(signal);
        }
        job.container.wait_until("the warning", |so_far| so_far.stderr.contains("CAP_KILL"));
        kill(job.find("nobody"), Signal::SIGURG).unwrap();
        assert_warned_once(job.finish().exited(7));
    });
}

#[test]
#[ignore = "needs root"]
fn a_command_out_of_reach_is_given_up_at_the_deadline() {
    side_by_side(PLACES, |place| {
        let job = start(place, "--grace 1s", &format!("exec {AS_NOBODY}"), &["nobody"]);
        job.signal(Signal::SIGTERM);
        assert_warned_once(job.finish().exited(137));
    });
}

#[test]
#[ignore = "needs root"]
fn with_no_deadline_the_warning_and_the_log_still_name_the_cause() {
    side_by_side(PLACES, |place| {
        let script = format!(r#"{AS_NOBODY} & exec "$W" watch command never"#);
        let job = start(place, "--termination-log report", &script, &["nobody", "command"]);
        job.signal(Signal::SIGTERM);
        job.container.wait_until("the report", |so_far| so_far.file("report").contains("CAP_KILL"));
        job.container.wait_until("the warning", |so_far| so_far.stderr.contains("CAP_KILL"));
        assert_warned_once(&job.container.so_far());
    });
}
