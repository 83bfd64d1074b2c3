//! The state that the command starts in, and that jobinit idles in.

use crate::harness::{eventually, jobinit};

const IDS: &str = "read -r pid _ _ _ group session _ </proc/$$/stat; echo $pid $group $session";

#[test]
fn the_command_gets_a_session_unless_it_is_a_single_child() {
    jobinit("").run(IDS).printed("2 2 2\n");
    jobinit("-c").run(IDS).printed("2 1 1\n");
}

#[test]
fn the_command_starts_with_no_signal_blocked_or_ignored() {
    for name in ["jobinit", "tini", "catatonit"] {
        let spec =
            jobinit("").named(name).launcher(r#"exec env --ignore-signal --block-signal "$@""#);
        let outcome = spec.run_words(&["grep", "-E", "Sig(Blk|Ign)", "/proc/self/status"]);
        outcome.exited(0).printed("SigBlk:\t0000000000000000\nSigIgn:\t0000000000000000\n");
    }
}

#[test]
fn listen_pid_follows_the_command_only_if_it_named_jobinit() {
    jobinit("").env("LISTEN_PID", "1").run("echo $LISTEN_PID $$").printed("2 2\n");
    jobinit("").env("LISTEN_PID", "9").run("echo $LISTEN_PID").printed("9\n");
}

#[test]
fn a_signal_pending_at_the_start_is_not_lost() {
    for (signal, status) in [("TERM", 143), ("USR1", 138), ("40", 168)] {
        let launcher =
            format!(r#"exec env --block-signal bash -c 'kill -{signal} $$; exec "$@"' - "$@""#);
        let spec = jobinit("").launcher(&launcher);
        spec.run_words(&["sleep", "1000"]).exited(status).quietly();
    }
}

#[test]
fn jobinit_lets_go_of_its_folder_and_descriptors_and_the_command_keeps_them() {
    let let_go = "[ $(readlink /proc/1/cwd) = / ] && [ ! -e /proc/1/fd/7 ] && [ -e /proc/1/fd/2 ]";
    let container = jobinit("").setup("exec 7>kept").start("echo $PWD >&7; note job ready; idle");
    container.wait_for_success(let_go);
    let folder = container.path("");
    container
        .stop_when_ready(&["job"])
        .wrote("kept", &[folder.to_str().unwrap().trim_end_matches('/')]);
    jobinit("--pause").setup("exec 7>kept").start_words(&[""; 0]).wait_for_success(let_go);
}

#[test]
fn closed_standard_descriptors_stay_closed_with_no_dev() {
    let spec = jobinit("-v").launcher(r#"mount -t tmpfs none /dev; exec "$@" <&- >&- 2>&-"#);
    spec.run_words(&["test", "!", "-e", "/proc/self/fd/0", "-a", "!", "-e", "/proc/self/fd/2"])
        .exited(0);
}

#[test]
fn orphans_are_reaped_as_pid_1_and_as_a_subreaper() {
    let script = r#"
        for _ in {1..50}; do (sleep 1000 & echo $! >>orphans); done
        for pid in $(<orphans); do grep -q "PPid:.$PPID$" /proc/$pid/status || exit 1; done
        kill -KILL $(<orphans)
        for pid in $(<orphans); do while [ -e /proc/$pid ]; do sleep 0.01; done; done"#;
    jobinit("").run(script).exited(0).quietly();
    jobinit("").under_a_shell().start(script).release().exited(0).quietly();
}

#[test]
fn pause_reaps_and_exits_zero_on_term_or_int_alone() {
    for signal in ["TERM", "INT"] {
        let container = jobinit("-P").start_words(&[""; 0]);
        container.wait_for_init();
        container.signal("HUP");
        container.exec_and_wait("sleep 0.1 & echo $! >orphan");
        container.wait_for_success("[ ! -e /proc/$(<orphan) ]");
        container.signal(signal);
        container.finish().exited(0).quietly();
    }
}

#[test]
fn jobinit_never_wakes_while_idle() {
    for (flags, words) in [("--grace 5 --hold-while x", &["sleep", "1000"][..]), ("--pause", &[])] {
        let container = jobinit(flags).start_words(words);
        container.wait_for_success(
            "[ $(readlink /proc/1/cwd) = / ] && grep -q 'State:.S' /proc/1/status",
        );
        let switches = || {
            let status =
                std::fs::read_to_string(format!("/proc/{}/status", container.host_pid())).unwrap();
            status.lines().filter(|line| line.contains("ctxt_switches")).collect::<String>()
        };
        // Only time can show that nothing happens. Any tick of up to a second would break each try.
        let stayed_asleep = eventually(|| {
            let before = switches();
            std::thread::sleep(std::time::Duration::from_millis(1200));
            (before == switches()).then_some(())
        });
        assert!(stayed_asleep.is_some());
    }
}

#[test]
fn the_parents_end_brings_the_parent_death_signal() {
    let spec = jobinit("-p USR1").launcher(r#"("$@" & await "job ready"); await "job USR1""#);
    spec.start("exec $W watch job").finish().exited(0).saw("job", &["USR1"]);
}
