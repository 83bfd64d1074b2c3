//! Under other inits' names: where jobinit goes beyond them. `peers` compares the rest.

use crate::harness::jobinit;

const NAMES: [&str; 6] =
    ["dumb-init", "tini", "tini-static", "docker-init", "catatonit", "podman-init"];

#[test]
fn as_pid_1_every_name_has_the_whole_stop_and_reads_the_variables() {
    for name in NAMES {
        let spec =
            jobinit("").named(name).env("JOBINIT_GRACE", "10m").env("JOBINIT_REMAP_EXIT", "7");
        let container = spec.start("$W watch child & setsid $W watch daemon & exec $W watch job");
        let outcome = container.stop_when_ready(&["job", "child", "daemon"]);
        outcome
            .exited(0)
            .quietly()
            .saw_besides_cont("child", &["TERM", "done"])
            .saw_besides_cont("daemon", &["TERM", "done"]);
    }
}

#[test]
fn below_another_process_no_name_reads_the_variables_or_stops_anything() {
    for name in NAMES {
        let spec = jobinit("")
            .named(name)
            .env("JOBINIT_GRACE", "junk")
            .env("JOBINIT_TERMINATION_LOG", "report");
        let script =
            "setsid $W watch daemon & echo $! >daemon.pid; await 'daemon ready'; kill -SEGV $$";
        let container = spec.under_a_shell().start(script);
        container.wait_for("init exited 139");
        container.assert_untouched(&["daemon"]);
        assert_eq!(container.release().quietly().saw("daemon", &["WINCH"]).bytes("report"), None);
    }
}

#[test]
fn dumb_inits_line_for_a_failed_start_comes_before_the_diagnosis() {
    let outcome = jobinit("").named("dumb-init").run_words(&["nowhere"]);
    outcome.exited(2).saying(&["not found in PATH"]);
    assert!(
        outcome.stderr.starts_with("[dumb-init] nowhere: No such file or directory\n"),
        "{outcome}"
    );
}

#[test]
fn the_version_lines_begin_as_the_tools_do_and_name_jobinit() {
    let own = format!(" - jobinit {}\n", env!("CARGO_PKG_VERSION"));
    let for_docker = format!(" - git.jobinit-{}", env!("CARGO_PKG_VERSION").replace('.', "_"));
    for (name, middle) in [("tini", ""), ("docker-init", &for_docker)] {
        let outcome = jobinit("--version").named(name).run_words(&[]);
        outcome.printed(&format!("tini version 0.19.0{middle}{own}"));
    }
    jobinit("-V")
        .named("catatonit")
        .run_words(&[])
        .printed(&format!("tini version 0.1.7_catatonit{own}"));
    assert_eq!(
        jobinit("-V").named("dumb-init").run_words(&[]).stderr,
        format!("dumb-init v1.2.5{own}")
    );
}

#[test]
fn the_engines_command_lines_work() {
    for name in ["docker-init", "podman-init", "init"] {
        jobinit("").named(name).run_words(&["--", "echo", "--", "-g"]).exited(0).printed("-- -g\n");
    }
    let infra = jobinit("-P").named("catatonit").start_words(&[""; 0]);
    infra.wait_for_init();
    infra.stop_when_ready(&[]).exited(0);
}

#[test]
fn tini_leaves_the_commands_flags_to_the_command() {
    jobinit("").named("tini").run_words(&["sh", "-c", "echo $0", "-g"]).printed("-g\n");
}

#[test]
fn tini_can_warn_of_each_orphan() {
    let script = "(sleep 0.05 & echo $! >pid); while [ -e /proc/$(<pid) ]; do sleep 0.01; done";
    jobinit("-w").named("tini").run(script).saying(&["reaped zombie process"]);
}
