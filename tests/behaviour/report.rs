//! The lines on stderr and the termination log.

use crate::harness::{Outcome, Spec, jobinit};

const JOB: &str = "note job ready; idle";

fn logged(flags: &str) -> Spec {
    jobinit(flags).env("JOBINIT_TERMINATION_LOG", "report")
}

fn stop(spec: Spec, script: &str) -> Outcome {
    spec.start(script).stop_when_ready(&["job"])
}

/// A `/dev` that is the folder `dev`.
fn with_own_dev(spec: Spec) -> Spec {
    spec.setup(
        "mkdir -p dev; touch dev/null; mount --bind /dev/null dev/null; mount --rbind dev /dev",
    )
}

#[test]
fn a_signal_that_jobinit_did_not_send_is_named() {
    jobinit("").run("kill -SEGV $$").exited(139).saying(&["SIGSEGV"]);
    jobinit("").run("kill -KILL $$").exited(137).saying(&["SIGKILL"]);
    jobinit("").run("kill -37 $$").exited(165).saying(&["SIGRTMIN+3"]);
}

#[test]
fn a_normal_run_writes_no_log() {
    assert_eq!(logged("").run("sleep 1000 & exit 3").exited(3).quietly().bytes("report"), None);
}

#[test]
fn a_stop_is_reported_with_its_sender() {
    let parts = [
        "jobinit: stopped by SIGTERM from outside the container after ",
        "; command exited 143\n",
        "2 processes ended in ",
    ];
    stop(logged(""), &format!("sleep 1000 & {JOB}")).quietly().wrote("report", &parts);
    logged("").run("kill 1; idle").wrote("report", &["stopped by SIGTERM from pid "]);
}

#[test]
fn a_kill_is_reported_with_names_escaped_and_never_arguments() {
    let script = r#"ln -s "$(which sleep)" $'a\e[2Jb\n'; trap '' TERM
        for _ in {1..50}; do ./$'a\e[2Jb\n' 1000 424242 & done; trap - TERM
        until [ $(cat /proc/[0-9]*/comm | grep -c 2Jb) = 50 ]; do sleep 0.01; done"#;
    let outcome = logged("").run(script);
    outcome.exited(0).wrote(
        "report",
        &["command exited 0", r"killed at the 0.75s deadline: a\x1b[2Jb\n (pid ", "45 more"],
    );
    let report = outcome.file("report");
    assert!(
        report.len() <= 1024 && !report.contains("424242") && report.lines().count() == 2,
        "{report}"
    );
}

#[test]
fn a_long_stop_says_what_it_waits_for_and_then_how_it_ended() {
    let container =
        logged("--hold-while busy").file("busy", "", 0o644).start("exec $W watch job USR1");
    container.wait_for("job ready");
    container.signal("TERM");
    container.wait_until("the hold", |so_far| {
        so_far.file("report").contains("waiting for the hold of --hold-while")
    });
    std::fs::remove_file(container.path("busy")).unwrap();
    container.wait_until("the command", |so_far| {
        so_far.file("report").contains("waiting for workload (pid ")
    });
    container.signal("USR1");
    let outcome = container.finish();
    assert!(!outcome.wrote("report", &["command exited 7"]).file("report").contains("waiting"));
}

#[test]
fn a_failed_start_is_reported_without_arguments_and_within_the_size() {
    for word in ["deploy --token s3cret", r#"["deploy","s3cret"]"#, "TOKEN=s3cret deploy"] {
        let outcome = logged("").run_words(&[word]);
        assert!(
            !outcome
                .wrote("report", &["cannot run ", "one word"])
                .file("report")
                .contains("s3cret")
        );
    }
    assert_eq!(logged("").run_words(&[&"x".repeat(5000)]).file("report").len(), 1024);
}

#[test]
fn a_refusal_is_reported_wherever_the_log_is() {
    let bad_grace = |spec: Spec| spec.env("JOBINIT_GRACE", "3O");
    let by_default = || {
        let spec = jobinit("").file("dev/termination-log", "", 0o666);
        with_own_dev(spec).setup("ln dev/termination-log report")
    };
    let cases = [
        (bad_grace(by_default()), r#"JOBINIT_GRACE: bad value "3O""#),
        (bad_grace(logged("").named("dumb-init")), "JOBINIT_GRACE"),
        (jobinit("--grace soon --termination-log report"), r#"--grace: bad value "soon""#),
        (jobinit("--termination-log report --grase 5"), "--grase"),
        (logged("--pause"), "only one"),
    ];
    for (spec, reason) in cases {
        spec.run(":").saying(&[reason]).wrote("report", &["jobinit: did not start: ", reason]);
    }
    let nested = bad_grace(logged("")).under_a_shell().start(":").release();
    nested.exited(125).wrote("report", &["JOBINIT_GRACE"]);
    let nowhere = bad_grace(by_default().flag("--termination-log=none")).run(":");
    assert_eq!(nowhere.exited(125).file("report"), "");
}

#[test]
fn a_refused_probe_leaves_the_log_to_the_init() {
    let outcome = logged("").run("$JOBINIT --prob; $JOBINIT --probe --match ''");
    assert_eq!((outcome.exited(125).said().len(), outcome.bytes("report")), (2, None));
}

#[test]
fn the_default_file_is_written_but_never_created() {
    let present = with_own_dev(jobinit("").file("dev/termination-log", "", 0o666))
        .setup("ln dev/termination-log report");
    stop(present, JOB).wrote("report", &["stopped by SIGTERM"]);

    let container = with_own_dev(jobinit("")).under_a_shell().start("kill $PPID; idle");
    container.wait_for("init exited 143");
    assert!(!container.path("dev/termination-log").exists());
}

#[test]
fn none_writes_nowhere() {
    let spec = jobinit("--termination-log NONE").file("dev/termination-log", "", 0o666);
    let outcome = stop(with_own_dev(spec).setup("ln dev/termination-log report"), JOB);
    assert_eq!((outcome.bytes("report"), outcome.bytes("NONE")), (Some(&b""[..]), None));
}

#[test]
fn what_the_job_wrote_is_never_overwritten() {
    assert_eq!(stop(logged(""), &format!("echo mine >report; {JOB}")).file("report"), "mine\n");
    let appends = "trap 'until [ -s report ]; do sleep 0.01; done; echo mine >>report; exit' TERM";
    stop(logged(""), &format!("{appends}; {JOB}")).wrote("report", &["still waiting", "mine\n"]);
}

#[test]
fn an_earlier_runs_report_is_replaced() {
    let spec = logged("").setup("printf 'jobinit: %0500d' 0 >report; touch -d '1 hour ago' report");
    let outcome = stop(spec, JOB);
    assert!(!outcome.wrote("report", &["stopped by"]).file("report").contains("0000"));
}

#[test]
fn a_log_that_cannot_be_written_changes_nothing() {
    for path in ["no/such/folder", ".", "idle", "/dev/full"] {
        stop(jobinit("--termination-log").flag(path), JOB).exited(143).quietly();
    }
}
