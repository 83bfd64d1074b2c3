//! A stopped `job | tee` does not pass for a success, though its shell has no `pipefail`.

use std::process::Command;

use crate::gitlab::SAVED;
use crate::harness::{Outcome, jobinit, side_by_side};
use crate::lines::{
    COMMAND, EVERYWHERE, Place, for_each, patient, prompt_stop, script_under, stop_each,
    stop_each_unaided, unaided,
};

fn script(shell: &str, pipeline: &str) -> String {
    let script = format!("set -e; trap 'note trap ran' EXIT TERM; {pipeline}; note next ran");
    script_under(shell, &script)
}

/// `careful` prints three lines while it saves.
#[track_caller]
fn assert_failed_with_a_whole_log(outcome: &Outcome) -> &Outcome {
    assert!(outcome.status != Some(0) && outcome.has("trap ran"), "{outcome}");
    assert_eq!(outcome.file("copy").matches("saving.").count(), 3, "{outcome}");
    outcome.saw("careful", SAVED)
}

#[test]
fn the_step_after_a_stopped_pipeline_does_not_run() {
    let pipelines = [
        "$W careful | tee copy",
        "$W careful 2>&1 | tee copy",
        "$W careful 2>&1 | cat >copy",
        "$W careful 2>&1 | tee copy | cat",
    ];
    let in_each_shell = |it| ["bash", "sh"].map(|shell| script(shell, it));
    let lines = pipelines.map(in_each_shell).concat();
    stop_each_unaided(EVERYWHERE, &lines, &["careful"], assert_failed_with_a_whole_log);
}

#[test]
fn nor_does_it_if_the_job_dies_at_once() {
    let line = script("bash", "(note job ready; exec sleep 1000) | tee copy");
    stop_each_unaided(EVERYWHERE, &[line], &["job"], |outcome| outcome.in_order(&["trap ran"]));
}

#[test]
fn tee_empties_its_pipe_first() {
    // tee's own reader takes nothing until the job has ended.
    let job = "trap 'head -c 100000 /dev/zero; note job ended; exit 1' TERM; note job ready; idle";
    let reader = "trap '' TERM; await 'job ended'; sleep 0.5; wc -c >count";
    let pipeline = format!("({job}) | tee copy > >({reader})");
    stop_each_unaided(COMMAND, &[script("bash", &pipeline) + "; :"], &["job"], |outcome| {
        outcome.wrote("count", &["100000"])
    });
}

#[test]
fn a_writer_that_has_redirected_its_output_for_a_moment_is_still_a_writer() {
    let job = "trap '{ sleep 1.5; } >/dev/null 2>&1; echo cleaned; exit 1' TERM; note job ready
        sleep 1000";
    side_by_side(["bash", "sh"], |shell| {
        let line = script(shell, &format!("({job}) 2>&1 | tee copy"));
        stop_each_unaided(COMMAND, &[line], &["job"], |it| it.wrote("copy", &["cleaned"]));
    });
}

#[test]
fn a_helper_or_daemon_whose_descriptors_do_not_show_is_not_taken_for_a_writer() {
    let traps = "trap 'sleep 0.3; note trap finished' EXIT; trap 'exit 1' TERM";
    let lines = ["$W watch-unreadably agent &", "setsid -f $W watch-unreadably agent;"]
        .map(|agent| format!("{agent} {traps}; $W careful 2>&1 | tee copy"));
    for_each(&[Place::Attach, Place::ParentsFirst], &lines, |place, line| {
        let spec = patient().setup(r#"set -- setpriv --bounding-set -sys_ptrace "$@""#);
        let outcome = place.start(spec, line).stop_at_rest(&["agent", "careful"]);
        outcome.killed_nothing().in_order(&["careful saved", "trap finished", "agent TERM"]);
    });
}

#[test]
fn nor_is_a_daemon_that_has_inherited_the_pipe() {
    let job = "sh -c 'setsid -f $W watch daemon; sleep 1000'";
    let script = format!("trap 'note trap finished; exit 1' TERM; {job} 2>&1 | tee copy");
    stop_each(EVERYWHERE, &[script_under("bash", &script)], &["daemon"], |outcome| {
        outcome.in_order(&["trap finished", "daemon TERM"])
    });
}

/// `tee` gets no signal while the command lives, so its input must be allowed to end.
#[test]
fn a_command_that_is_signalled_alone_does_not_hang_on_its_tee() {
    let script = "trap 'exit 1' TERM; (note job ready; await stopping; sleep 0.5) 2>&1 | tee copy";
    side_by_side([("jobinit", "-c"), ("tini", "")], |(name, flags)| {
        let container = jobinit(flags).named(name).start(script);
        container.wait_for("job ready");
        container.signal("TERM");
        container.note("stopping");
        container.finish().exited(1).killed_nothing();
    });
}

#[test]
fn a_compressed_log_is_not_cut() {
    let line = script("bash", "$W careful 2>&1 | gzip >copy.gz");
    for_each(EVERYWHERE, &[line], |place, line| {
        let folder = tempfile::tempdir().unwrap();
        let copy = folder.path().join("copy.gz");
        let outcome = prompt_stop(place.start(unaided(), line), &["careful"]);
        std::fs::write(&copy, outcome.bytes("copy.gz").unwrap()).unwrap();
        let log = Command::new("zcat").arg(copy).output().unwrap();
        let lines = String::from_utf8_lossy(&log.stdout).matches("saving.").count();
        assert!(log.status.success() && lines == 3, "{log:?}{outcome}");
    });
}
