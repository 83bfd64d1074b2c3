//! A cancel, a timeout and an eviction: each program gets one signal, saves, and no next step starts.

use crate::harness::{Container, ONCE, Outcome, side_by_side};
use crate::runner::{ALL, NEWEST, Runner, USUAL, cancel, pod, reported_code, wait_for_report};

/// What `careful` notes when it gets one TERM, and can print until it has saved.
const SAVED: &[&str] = &["TERM", "saved"];
const NEXT_STEP: &str = "echo 'job went on' >>$EVENTS";
const TRAPPING_SCRIPT: &str = r#"sh -c 'trap "echo script trapped >>$EVENTS; exit 1" TERM; $W careful; echo script went on >>$EVENTS'"#;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Ending {
    Cancel,
    /// The runner cancels the job, and deletes its pod at once.
    Timeout,
    Eviction,
}

const ENDINGS: [Ending; 3] = [Ending::Cancel, Ending::Timeout, Ending::Eviction];

impl Ending {
    fn of(self, pod: Container, ready: &[&str]) -> Outcome {
        for name in ready {
            pod.wait_for(&format!("{name} ready"));
        }
        match self {
            Self::Cancel => {
                cancel(&pod);
                wait_for_report(&pod)
            }
            Self::Timeout => {
                cancel(&pod);
                pod.stop_when_ready(&[])
            }
            Self::Eviction => pod.stop_when_ready(&[]),
        }
    }
}

fn through_every_ending(runners: &[Runner], command: &str, check: impl Fn(&Outcome) + Sync) {
    let cases = runners.iter().flat_map(|&runner| ENDINGS.map(|ending| (ending, runner)));
    side_by_side(cases, |(ending, runner)| {
        let outcome = ending.of(runner.start(&[command, NEXT_STEP]), &["careful"]);
        outcome.saw("careful", SAVED).saw("job", &[]).killed_nothing();
        assert_ne!(reported_code(&outcome), 0, "{outcome}");
        let log = outcome.file("log");
        // The page ends with the report. That of an eviction ends sooner in any case.
        let page = log.split("stage ended").next().filter(|_| ending != Ending::Eviction);
        assert_eq!(page.unwrap_or(&log).matches("still saving").count(), 3, "{log}");
        check(&outcome);
    });
}

#[test]
fn a_program_alone() {
    through_every_ending(&ALL, "$W careful", |_| {});
}

#[test]
fn a_program_piped_to_tee() {
    through_every_ending(&ALL, "$W careful 2>&1 | tee ../own-log", |outcome| {
        assert_eq!(outcome.file("own-log").matches("still saving").count(), 3);
    });
}

#[test]
fn a_program_piped_to_grep() {
    through_every_ending(&ALL, "$W careful | grep -v Refreshing", |_| {});
}

#[test]
fn a_program_under_a_script_with_a_trap() {
    through_every_ending(&ALL, TRAPPING_SCRIPT, |outcome| {
        outcome.saw("script", &["trapped"]).in_order(&["careful saved", "script trapped"]);
    });
}

#[test]
fn a_program_under_timeout() {
    through_every_ending(&ALL, "timeout 1000 $W careful", |_| {});
}

#[test]
fn a_program_under_a_jobinit_of_its_own() {
    let command = "$JOBINIT --parents-first bash -eo pipefail -c '$W careful | grep -v Refreshing'";
    through_every_ending(&ALL, command, |_| {});
}

#[test]
fn a_program_under_the_protect_template() {
    let command = r#"protect() {
        JOBINIT_PRE_STOP='' JOBINIT_HOLD_WHILE='' JOBINIT_STOP_DELAY='' \
          ${JOBINIT:+"$JOBINIT" --parents-first --termination-log=none --} \
          "${BASH:-sh}" -ec "if (set -o pipefail) 2>/dev/null; then set -o pipefail; fi; $1"
      }
      protect '$W careful | grep -v Refreshing'"#;
    through_every_ending(&NEWEST, command, |_| {});
}

#[test]
fn the_jobs_exit_trap_runs_whole_after_its_program() {
    let command = "trap 'sleep 0.3 && echo trap done >>$EVENTS' EXIT; $W careful";
    through_every_ending(&NEWEST, command, |outcome| {
        outcome.saw("trap", &["done"]).in_order(&["careful saved", "trap done"]);
    });
}

#[test]
fn a_program_that_is_named_for_it_gets_int() {
    side_by_side(ENDINGS, |ending| {
        let pod = pod().env("JOBINIT_INTERRUPT", "workload");
        let outcome = ending.of(USUAL.start_in(pod, &["$W watch job INT"]), &["job"]);
        outcome.saw_besides_cont("job", &["INT", "done"]);
    });
}

#[test]
fn daemons_and_earlier_orphans_stay_for_after_script() {
    let commands = [
        "(setsid $W watch daemon >/dev/null 2>&1 & echo $! >../daemon.pid)",
        "($W watch orphan & echo $! >../orphan.pid)",
        "$W watch job",
    ];
    side_by_side(ALL, |runner| {
        let pod = runner.start(&commands);
        pod.wait_until("all to be ready", |so_far| so_far.events.len() == 5);
        cancel(&pod);
        wait_for_report(&pod).saw_besides_cont("job", ONCE);
        pod.assert_untouched(&["daemon", "orphan"]);
        let (_, left) = pod.exec_and_wait("ls scripts; grep -hs ^jobinit- /proc/[0-9]*/comm");
        assert_eq!(left, "step_script\n");
    });
}

#[test]
fn a_daemon_that_the_clean_up_starts_does_not_hold_the_cancel() {
    let commands = [
        "start() { setsid -f sh -c 'echo $$ >../daemon.pid; exec $W watch daemon' >/dev/null 2>&1; }",
        "trap 'start; await \"daemon ready\"' EXIT; $W watch job",
    ];
    let pod = USUAL.start(&commands);
    pod.wait_for("job ready");
    cancel(&pod);
    wait_for_report(&pod);
    pod.assert_untouched(&["daemon"]);
}

#[test]
fn the_runner_hears_of_the_end_only_once_a_background_program_has_saved() {
    side_by_side(ALL, |runner| {
        let pod = runner.start(&["$W careful slowly &", "sleep 1000"]);
        Ending::Cancel.of(pod, &["careful"]).saw("careful", SAVED);
    });
}

#[test]
fn a_cancel_has_no_hook_hold_or_report_and_outlasts_the_grace_period() {
    let pod = pod().env("JOBINIT_GRACE", "1").env("JOBINIT_STOP_DELAY", "10m");
    let pod = pod.env("JOBINIT_PRE_STOP", "echo hook ran >>$EVENTS");
    let exports = "export JOBINIT_TERMINATION_LOG=$HOME/report JOBINIT_HOLD_WHILE=/";
    let pod = Runner { exports, ..USUAL }.start_in(pod, &["$W careful slowly | cat"]);
    let outcome = Ending::Cancel.of(pod, &["careful"]);
    assert_eq!(outcome.saw("careful", SAVED).saw("hook", &[]).bytes("report"), None);
}

#[test]
fn the_guard_gives_up_at_its_timeout_and_kills_nothing() {
    let runner = Runner { exports: "export JOBINIT_CANCEL_TIMEOUT=2", ..USUAL };
    let pod = runner.start(&["sh -c 'echo $$ >../job.pid; exec $W watch job never'"]);
    pod.wait_for("job ready");
    cancel(&pod);
    assert_ne!(reported_code(&wait_for_report(&pod)), 0);
    pod.exec_and_wait("kill -WINCH $(<job.pid)");
    pod.wait_for("job WINCH");
    pod.so_far().saw_besides_cont("job", &["TERM", "WINCH"]);
}

#[test]
fn a_deletion_in_the_middle_of_a_cancel_gives_no_second_signal() {
    side_by_side(ALL, |runner| {
        let pod = runner.start(&["$W careful slowly 2>&1 | cat"]);
        pod.wait_for("careful ready");
        cancel(&pod);
        pod.wait_for("careful TERM");
        pod.stop_when_ready(&[]).saw("careful", SAVED).killed_nothing();
    });
}

#[test]
fn a_cancel_in_the_middle_of_an_eviction_gives_no_second_signal() {
    // The runner's script is there in advance, since PID 1 would stop one that arrives later.
    let late_cancel = "guard=$(pgrep -x jobinit-guard); trap '' TERM; note runner ready
        await 'careful TERM'; kill $guard && note cancelled";
    side_by_side(NEWEST, |runner| {
        let mut pod = runner.start(&["$W careful slowly 2>&1 | cat"]);
        pod.wait_for("careful ready");
        pod.exec(late_cancel);
        let outcome = pod.stop_when_ready(&["runner"]);
        outcome.saw("careful", SAVED).in_order(&["cancelled", "careful saved"]).killed_nothing();
    });
}

#[test]
fn a_cancel_and_a_deletion_at_about_the_same_moment_give_one_signal() {
    let pauses = ["0", "0.001", "0.003", "0.01", "0.03", "0.1"];
    let orders = [("$guard", "1"), ("1", "$guard")];
    side_by_side(orders.iter().flat_map(|order| pauses.map(|it| (order, it))), |(order, pause)| {
        let mut pod = USUAL.start(&["$W careful 2>&1 | cat", NEXT_STEP]);
        pod.wait_for("careful ready");
        let (first, second) = order;
        pod.exec(&format!(
            "guard=$(pgrep -x jobinit-guard); trap '' TERM
             kill {first}; read -t {pause} <>$IDLE; kill {second}"
        ));
        pod.finish().saw("careful", SAVED).saw("job", &[]).killed_nothing();
    });
}

#[test]
fn a_cancel_needs_no_init() {
    let pod = USUAL.start_in(pod().launcher("exec bash"), &["$W careful | grep ."]);
    Ending::Cancel.of(pod, &["careful"]).saw("careful", SAVED);
}

#[test]
fn the_guard_stands_aside_for_a_term_to_the_whole_tree() {
    let tree =
        "tree() { echo $1; for child in $(cat /proc/$1/task/*/children); do tree $child; done; }";
    side_by_side(["cat", "tac"], |order| {
        let pod = USUAL.start(&["$W careful slowly", NEXT_STEP]);
        pod.wait_for("careful ready");
        pod.exec_and_wait(&format!("{tree}; kill $(tree $(pgrep -x jobinit-guard) | {order})"));
        let outcome = wait_for_report(&pod);
        assert_ne!(reported_code(outcome.saw("careful", SAVED).saw("job", &[])), 0);
    });
}

#[test]
fn a_cancel_while_the_guard_is_being_put_in_place_stops_the_job() {
    // This jobinit is slow to answer, and the cancel does not end it.
    let slow = "#!/bin/bash\ntrap '' TERM; note asked; await cancelled; exec $REAL \"$@\"";
    let exports = "export REAL=$JOBINIT JOBINIT=$HOME/slow";
    side_by_side(NEWEST, |runner| {
        let runner = Runner { exports, ..runner };
        let pod = runner.start_in(pod().file("slow", slow, 0o755), &[NEXT_STEP]);
        pod.wait_for("asked");
        cancel(&pod);
        pod.note("cancelled");
        assert_ne!(reported_code(wait_for_report(&pod).saw("job", &[])), 0);
    });
}

/// An eviction would take the helper after 19 s at the latest.
#[test]
fn a_long_clean_up_keeps_its_helper_through_a_cancel() {
    let trap = "trap 'timeout 21 tail -f /dev/null || echo trap done >>$EVENTS' EXIT";
    let pod = USUAL.start(&["$W watch helper &", trap, "$W careful"]);
    let outcome = Ending::Cancel.of(pod, &["helper", "careful"]);
    outcome.saw_besides_cont("helper", ONCE).in_order(&["trap done", "helper TERM"]);
}
