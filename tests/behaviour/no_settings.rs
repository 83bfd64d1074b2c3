//! With no `--grace` or `--linger`, the runtime's KILL is the deadline of a stop.

use std::thread::sleep;
use std::time::Duration;

use crate::gitlab::SAVED;
use crate::harness::{ONCE, jobinit, require_root, side_by_side};
use crate::lines::{
    COMMAND, EVERYWHERE, GITLAB, Place, for_each, prompt_stop, script_under, stop_each_unaided,
    timed_stop, unaided, with_files,
};

/// The usual grace period outside a pod.
const DOCKERS_PERIOD: Duration = Duration::from_secs(10);
const IGNORES_TERM: &str = "(trap '' TERM; note leftover ready; exec sleep 1000)";
const UNDER_A_SHELL: &str = "exec sh -c 'true && $W careful slowly'";

#[test]
fn a_server_under_a_shell_finishes_its_clean_up() {
    side_by_side(["jobinit", "dumb-init", "tini"], |name| {
        let container = unaided().named(name).start(UNDER_A_SHELL);
        prompt_stop(container, &["careful"]).exited(143).killed_nothing().saw("careful", SAVED);
    });
}

#[test]
fn whatever_is_at_work_outlives_the_command() {
    let lines = [
        "$W careful slowly; :",
        "$W careful slowly 2>&1 | tee copy",
        "setsid -f $W careful slowly; sleep 1000",
        "./launcher pass-on-and-exit TERM $W careful slowly",
        "./launcher abandon $W careful slowly",
    ];
    stop_each_unaided(EVERYWHERE, &lines, &["careful"], |outcome| outcome.saw("careful", SAVED));
}

#[test]
#[ignore = "needs root"]
fn a_program_under_runuser_or_su_finishes_its_clean_up() {
    require_root();
    let lines = ["runuser -u root -- $W careful slowly", "su root -c '$W careful slowly'"];
    stop_each_unaided(EVERYWHERE, &lines, &["careful"], |outcome| outcome.saw("careful", SAVED));
}

#[test]
fn a_linger_of_750ms_cuts_that_clean_up_short() {
    for spec in [unaided().flag("--linger=750ms"), unaided().env("JOBINIT_LINGER", "750ms")] {
        let container = spec.start("exec sh -c 'true && $W watch server never'");
        prompt_stop(container, &["server"]).exited(143).saying(&["killed", "0.75s deadline"]);
    }
}

#[test]
fn a_finished_jobs_leftover_that_ignores_term_does_not_hold_the_pod() {
    let lines = [format!("{IGNORES_TERM} &"), format!("({IGNORES_TERM} >/dev/null 2>&1 &)")];
    for_each(GITLAB, &lines, |place, line| {
        let pod = place.start(unaided(), line);
        pod.wait_for("next ran");
        prompt_stop(pod, &["leftover"]).exited(143).saying(&["0.75s deadline", "sleep (pid"]);
    });
}

#[test]
fn nor_does_one_that_becomes_an_orphan_during_the_stop() {
    let scripts =
        [format!("{IGNORES_TERM} & wait"), format!("{IGNORES_TERM} & trap 'exit 1' TERM; wait")];
    for_each(EVERYWHERE, &scripts.map(|it| script_under("bash", &it)), |place, line| {
        let outcome = prompt_stop(place.start(unaided(), line), &["leftover"]);
        outcome.saying(&["0.75s deadline", "sleep (pid"]);
    });
}

#[test]
fn a_process_that_ignores_term_only_after_its_signal_is_at_work() {
    let script = r#"trap 'trap "" TERM; sleep 3; note job saved; exit' TERM; note job ready; idle"#;
    let line = format!("{} & wait", script_under("bash", script));
    stop_each_unaided(EVERYWHERE, &[line], &["job"], |outcome| outcome.saw("job", &["saved"]));
}

#[test]
fn after_the_commands_own_exit_a_stubborn_leftover_gets_750ms() {
    let leftovers = [IGNORES_TERM, "$W watch leftover never", "setsid $W watch leftover never"];
    side_by_side(leftovers, |leftover| {
        let outcome = unaided().run(&format!("{leftover} & await 'leftover ready'; exit 3"));
        outcome.exited(3).saying(&["killed", "0.75s deadline"]);
    });
}

#[test]
fn outside_a_pod_the_waits_count_from_ten_seconds_and_nothing_is_killed_then() {
    let line = "setsid -f $W watch daemon; setsid $W watch child & echo $BASHPID >tool.pid
        exec $W watch tool USR1";
    let pod = Place::Exec.start(jobinit(""), line);
    ["daemon ready", "child ready", "tool ready"].iter().for_each(|event| pod.wait_for(event));
    pod.signal("TERM");
    sleep(DOCKERS_PERIOD + Duration::from_secs(4));
    pod.so_far().saw_besides_cont("child", ONCE).saw_besides_cont("daemon", ONCE);
    pod.signal_from_outside("USR1", "tool");
    pod.finish().killed_nothing().saw_besides_cont("tool", &["TERM", "USR1", "done"]);
}

#[test]
fn in_a_pod_they_count_from_thirty() {
    let pod = Place::Exec.start(unaided(), "./launcher pass-nothing setsid $W watch child");
    let (outcome, took) = timed_stop(pod, &["child"]);
    outcome.killed_nothing().saw_besides_cont("child", ONCE);
    assert!(took >= Duration::from_secs(19), "{took:?}{outcome}");
}

#[test]
fn the_usual_period_does_not_begin_again_at_the_commands_end() {
    let mut pod = unaided().flag("-v").start("exec $W careful slowly");
    pod.exec("setsid $W watch child & exec $W watch tool never");
    ["careful ready", "child ready", "tool ready"].iter().for_each(|event| pod.wait_for(event));
    pod.signal("TERM");
    let reason = "s: its parent goes first";
    pod.wait_until("the child's wait", |so_far| so_far.stderr.contains(reason));
    let so_far = pod.so_far();
    let (before, _) = so_far.stderr.split_once(reason).unwrap();
    let seconds: f64 = before.rsplit(' ').next().unwrap().parse().unwrap();
    assert!(seconds <= 16.0, "3 of the 19 s have passed{so_far}");
}

#[test]
fn a_hold_outlasts_the_usual_period() {
    let container = jobinit("--stop-delay 11").start("exec $W watch job");
    let (outcome, took) = timed_stop(container, &["job"]);
    outcome.exited(7).killed_nothing();
    assert!(took >= Duration::from_secs(11), "{took:?}{outcome}");
}

#[test]
fn a_jobs_provider_is_never_taken_from_its_tool() {
    let line = "$W serve provider unix & echo $BASHPID >tool.pid; exec $W watch tool USR1";
    for_each(GITLAB, &[format!("({line})")], |place, line| {
        let pod = place.start(with_files(jobinit("")), line);
        pod.wait_for("provider ready");
        pod.wait_for("tool ready");
        pod.signal("TERM");
        sleep(DOCKERS_PERIOD + Duration::from_secs(1));
        pod.signal_from_outside("USR1", "tool");
        pod.finish().killed_nothing().in_order(&["tool done", "provider TERM", "provider done"]);
    });
}

#[test]
fn a_trap_of_the_command_may_leave_its_clean_up_behind() {
    let line = "trap '(sleep 3 && note rm finished) & exit 1' TERM; note job ready; idle";
    stop_each_unaided(COMMAND, &[line], &["job"], |outcome| outcome.saw("rm", &["finished"]));
}
