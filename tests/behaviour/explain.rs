//! `--explain` says what the stop then does, and does nothing itself.

use crate::gitlab::SAVED;
use crate::harness::{Container, ONCE, Outcome, Spec, jobinit, side_by_side};
use crate::lines::{GITLAB, Place, patient};

/// What is said of one process.
struct Entry {
    name: String,
    pid: String,
    role: String,
    fate: String,
}

fn explain(container: &Container) -> String {
    container.wait_for_rest();
    let (status, text) = container.exec_and_wait("exec $JOBINIT --explain");
    assert_eq!(status, 0, "{text}");
    text
}

/// Each has two lines: `NAME (pid N) is a ROLE: REASON`, and its fate.
fn entries(text: &str) -> Vec<Entry> {
    let lines: Vec<_> = text.lines().map(str::trim).collect();
    let entry = |pair: &[&str]| {
        let (process, role) = pair[0].split_once(") is a ")?;
        let (name, pid) = process.split_once(" (pid ")?;
        let pid = pid.trim_end_matches(", the command");
        Some(Entry { name: name.into(), pid: pid.into(), role: role.into(), fate: pair[1].into() })
    };
    lines.windows(2).filter_map(entry).collect()
}

/// `./subject` is `$W` under a name of its own.
fn verbose() -> Spec {
    patient().flag("-v").setup(r#"cp "$W" subject"#)
}

/// Explains a job and then stops it. The process `name` must have `role` and `fate`, and the stop
/// must at first give every process the role that was explained.
fn explain_and_stop(
    line: &str,
    ready: &[&str],
    (name, role, fate): (&str, &str, &str),
    check: impl Fn(&Outcome) -> &Outcome + Sync,
) {
    side_by_side(GITLAB, |place| {
        let pod = place.start(verbose(), line);
        ready.iter().for_each(|name| pod.wait_for(&format!("{name} ready")));
        let text = explain(&pod);
        let entries = entries(&text);
        let subject = entries.iter().rfind(|it| it.name == name);
        let subject = subject.unwrap_or_else(|| panic!("no {name} in:\n{text}"));
        assert!(subject.role.starts_with(role) && subject.fate.contains(fate), "{text}");

        let outcome = pod.stop_at_rest(ready);
        check(outcome.killed_nothing());
        for it in &entries {
            let mark = format!("(pid {}) has the role ", it.pid);
            let mut roles = outcome.stderr.lines().filter_map(|line| line.split_once(&mark));
            assert_eq!(roles.next().map(|(_, role)| role), Some(&*it.role), "{text}{outcome}");
        }
    });
}

#[test]
fn a_job() {
    let expected = ("subject", "job", "; it has a handler");
    explain_and_stop("./subject watch job", &["job"], expected, |outcome| {
        outcome.saw_besides_cont("job", ONCE)
    });
}

#[test]
fn a_relay() {
    let line = "cp /bin/cat filter; $W careful 2>&1 | ./filter >copy";
    let expected =
        ("filter", "relay", "SIGTERM only if it does not end after its writers; it has no");
    explain_and_stop(line, &["careful"], expected, |outcome| {
        outcome.saw("careful", SAVED).wrote("copy", &["still saving"])
    });
}

#[test]
fn a_wrapper() {
    let expected = ("timeout", "wrapper", "SIGTERM once its children have ended");
    explain_and_stop("timeout 600 $W watch job", &["job"], expected, |outcome| {
        outcome.saw_besides_cont("job", ONCE)
    });
}

#[test]
fn a_helper() {
    let line = "./subject watch helper &
        trap 'sleep 0.4; note trap finished' EXIT; note job ready; sleep 1000";
    let expected = ("subject", "helper", "SIGTERM once its shell has ended, or after 9m49s");
    explain_and_stop(line, &["helper", "job"], expected, |outcome| {
        outcome.in_order(&["trap finished", "helper TERM"])
    });
}

#[test]
fn a_step() {
    let expected = ("subject", "step", "SIGTERM from its parent, or else 1s after it");
    explain_and_stop("./launcher pass-nothing ./subject watch step", &["step"], expected, |it| {
        it.saw_besides_cont("step", ONCE)
    });
}

#[test]
fn a_managed_process() {
    let line = "./launcher use-child plain ./subject serve server unix";
    let expected = ("subject", "managed", "SIGTERM from its parent, or else once that has ended");
    explain_and_stop(line, &["server", "tool"], expected, |outcome| {
        outcome.in_order(&["tool done", "server TERM"])
    });
}

#[test]
fn a_daemon() {
    let line = "setsid -f ./subject watch daemon >/dev/null 2>&1; $W watch job";
    let expected = ("subject", "daemon", "SIGTERM once the job has ended, or after 9m57s");
    explain_and_stop(line, &["daemon", "job"], expected, |outcome| {
        outcome.in_order(&["job done", "daemon TERM"])
    });
}

#[test]
fn the_commands_family_goes_at_once_and_an_exec_after_it() {
    let mut container = jobinit("--grace 10m").start("exec $W watch job");
    container.exec("exec $W watch exec");
    container.wait_for("job ready");
    container.wait_for("exec ready");
    let fates: Vec<_> = entries(&explain(&container)).into_iter().map(|it| it.fate).collect();
    assert_eq!(
        fates,
        [
            "SIGTERM at once; it has a handler",
            "SIGTERM once the command has ended; it has a handler"
        ]
    );
    container.stop_at_rest(&[]).in_order(&["job done", "exec TERM"]);
}

#[test]
fn the_signal_is_the_one_that_the_settings_give() {
    for (flags, signal) in [("--interrupt workload", "INT"), ("--rewrite TERM:USR1", "USR1")] {
        let container = jobinit(flags).start(&format!("exec $W watch job {signal}"));
        container.wait_for("job ready");
        let text = explain(&container);
        assert!(text.contains(&format!("SIG{signal} at once; it has a handler")), "{text}");
        container.stop_at_rest(&[]).saw_besides_cont("job", &[signal, "done"]);
    }
}

#[test]
fn it_shows_flags_and_variables_under_any_name() {
    let spec = jobinit("-c").named("dumb-init").env("JOBINIT_GRACE", "2m");
    let container = spec.env("JOBINIT_WRAPPER", "tox,ninja").start("note job ready; sleep 1000");
    container.wait_for("job ready");
    let text = explain(&container);
    let heading =
        "dumb-init (pid 1) has --grace 2m0s --single-child --wrapper tox,ninja. After a SIGTERM:";
    assert!(text.starts_with(heading) && !text.contains("warning"), "{text}");
}

#[test]
fn it_warns_of_a_mistyped_variable() {
    let text = explain(&jobinit("").env("JOBINIT_GRACE_PERIOD", "30").start_idle_shell());
    assert!(text.starts_with("jobinit (pid 1) has the default rules. After"), "{text}");
    assert!(text.contains("JOBINIT_GRACE_PERIOD has no effect"), "{text}");
}

#[test]
fn it_asks_for_a_grace_only_where_a_hold_may_never_end() {
    let cases = [
        ("", false),
        ("--stop-delay 5", false),
        ("--hold-while busy", true),
        ("--pre-stop true", true),
        ("--pre-stop true --grace 30", false),
    ];
    side_by_side(cases, |(flags, warns)| {
        let text = explain(&jobinit(flags).start_idle_shell());
        assert_eq!(text.contains("warning: with no JOBINIT_GRACE"), warns, "{text}");
    });
}

#[test]
fn it_signals_nothing() {
    let line = "$W watch job never & echo $! >job.pid; wait";
    let pod = Place::Attach.start(patient(), line);
    pod.wait_for("job ready");
    explain(&pod);
    pod.assert_untouched(&["job"]);
}

#[test]
fn a_script_can_explain_itself_under_a_second_jobinit() {
    let outcome = jobinit("").under_a_shell().start("$JOBINIT --explain; :").release();
    assert!(entries(&outcome.stdout).iter().any(|it| it.name == "bash"), "{outcome}");
}

#[test]
fn with_no_jobinit_in_sight_it_says_so() {
    let outcome = jobinit("--explain").launcher(r#""$@"; exit $?"#).run_words(&[]);
    outcome.exited(1).saying(&["cannot explain: no jobinit is in sight"]);
}
