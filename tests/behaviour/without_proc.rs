//! With no `/proc`, or another namespace's, a stop has only plain signals.

use crate::harness::{ONCE, Spec, jobinit};

fn blind(flags: &str) -> [Spec; 2] {
    let foreign = r#"unshare --pid --fork env --block-signal=TERM "$@" & await 'job ready'
                     trap 'kill $(</proc/$!/task/$!/children)' TERM; note launcher ready; wait; wait $!"#;
    [
        jobinit(flags).setup("mount -t tmpfs none /proc; note launcher ready"),
        jobinit(flags).launcher(foreign),
    ]
}

#[test]
fn everyone_gets_one_term_and_the_stop_ends_with_them() {
    for spec in blind("--grace 10m") {
        let container = spec.start("$W watch child & setsid $W watch daemon & exec $W watch job");
        let outcome = container.stop_when_ready(&["launcher", "job", "child", "daemon"]);
        outcome.exited(7).quietly().saw("job", ONCE).saw("child", ONCE).saw("daemon", ONCE);
    }
}

#[test]
fn the_deadline_holds() {
    for spec in blind("--linger 750ms") {
        let container = spec.start("$W watch child never & exec $W watch job");
        let outcome = container.stop_when_ready(&["launcher", "job", "child"]);
        outcome.exited(7).saying(&["0.75s deadline"]).saw("child", &["TERM"]);
    }
}

#[test]
fn with_no_settings_a_clean_up_outlives_the_command() {
    for spec in blind("") {
        let container = spec.start("$W careful slowly & exec $W watch job");
        let outcome = container.stop_when_ready(&["launcher", "job", "careful"]);
        outcome.exited(7).killed_nothing().saw("careful", &["TERM", "saved"]);
    }
}

#[test]
fn the_commands_own_end_stops_the_rest() {
    let [spec, _] = blind("--linger 10m");
    let outcome = spec
        .run("$W watch child & setsid $W watch daemon & await 'child ready'; await 'daemon ready'");
    outcome.exited(0).quietly().saw("child", ONCE).saw("daemon", ONCE);
}

#[test]
fn a_suspended_command_is_continued() {
    let [spec, _] = blind("");
    let script = "trap 'exit 3' TERM; (sleep 0.2; note job ready) & kill -STOP $$; idle";
    spec.start(script).stop_when_ready(&["job"]).exited(3);
}

#[test]
fn outside_pid_1_only_the_commands_group_is_signalled() {
    let [spec, _] = blind("");
    let spec = spec.setup("$W watch neighbour & echo $! >neighbour.pid; await 'neighbour ready'");
    let container = spec.under_a_shell().start("$W watch child never & await 'child ready'");
    container.wait_for("init exited 0");
    container.assert_untouched(&["neighbour"]);
    container.release().saying(&["killed"]).saw("child", &["TERM"]).saw("neighbour", &["WINCH"]);
}
