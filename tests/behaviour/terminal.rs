//! Terminals and interactive shells.

use std::io::Write;

use crate::harness::{Container, jobinit};

const SHELLS: [&[&str]; 2] = [&["bash", "--norc", "-i"], &["sh", "-i"]];

fn prompt(flags: &str, shell: &[&str]) -> Container {
    let mut container = jobinit(flags).terminal().start_words(shell);
    container.type_in("echo shell ready >>$EVENTS\n");
    container.wait_for("shell ready");
    container
}

#[test]
fn the_command_gets_the_terminal_and_no_stray_hup_or_cont() {
    let mut container = jobinit("").terminal().start(": </dev/tty && exec $W watch job");
    container.wait_for("job ready");
    container.type_in("\x03");
    container.wait_for("job INT");
    container.stop_when_ready(&[]).exited(7).saw("job", &["INT", "TERM", "done"]);
}

#[test]
fn a_shell_has_job_control() {
    let mut container = prompt("", SHELLS[0]);
    container.type_in("bash -c 'echo $$ >pid; exec sleep 1000'\n");
    container.wait_for_success("grep -qx sleep /proc/$(<pid)/comm");
    container.type_in("\x1a");
    container.wait_until("the job's suspension", |so_far| so_far.stdout.contains("Stopped"));
    container.type_in("fg\n");
    container.wait_for_success("grep -q 'State:.S' /proc/$(<pid)/status");
    container.type_in("\x03");
    container.wait_for_success("[ ! -e /proc/$(<pid) ]");
    container.type_in("exit $?\n");
    container.finish().exited(130);
}

#[test]
fn under_a_shell_ctrl_z_suspends_jobinit_with_its_command_and_ctrl_c_reaches_it() {
    let mut container = jobinit("").terminal().launcher("exec bash --norc -i").start("");
    container.type_in("$INIT bash -c 'echo $$ >pid; exec $W watch job INT'\n");
    container.wait_for("job ready");
    container.type_in("\x1a");
    container.wait_until("jobinit's suspension", |so_far| so_far.stdout.contains("Stopped"));
    container.wait_for_success("grep -q 'State:.T' /proc/$(<pid)/status");
    container.type_in("fg; exit $?\n");
    container.wait_for("job CONT");
    container.type_in("\x03");
    container.finish().exited(7).saw("job", &["CONT", "INT", "done"]);
}

#[test]
fn an_interactive_command_gets_hup_once_its_jobs_have_ended() {
    for shell in SHELLS {
        for flags in ["", "-c"] {
            let mut container = prompt(flags, shell);
            container.type_in("$W watch background & $W watch foreground\n");
            let outcome = container.stop_when_ready(&["background", "foreground"]);
            outcome
                .exited(129)
                .saw("background", &["TERM", "done"])
                .saw("foreground", &["TERM", "done"]);
        }
    }
}

#[test]
fn an_open_exec_terminal_does_not_hold_the_stop() {
    for shell in SHELLS {
        let mut container = jobinit("--grace 10m").start_idle_shell();
        let mut keyboard = container.exec_on_terminal(shell);
        keyboard.write_all(b"$W watch job\n").unwrap();
        container.stop_when_ready(&["job"]).exited(143).quietly().saw("job", &["TERM", "done"]);
    }
}

#[test]
fn a_script_that_ignores_term_on_a_terminal_gets_no_hup() {
    let script = "trap 'note job HUP' HUP; trap '' TERM; note job ready; idle";
    jobinit("--grace 500ms")
        .terminal()
        .start(script)
        .stop_when_ready(&["job"])
        .exited(137)
        .saw("job", &[]);
}

#[test]
fn a_shell_that_loses_its_terminal_with_its_wrapper_still_gets_hup() {
    let mut container = prompt("--grace 10m", &["sh", "-c", "bash --norc -i; :"]);
    container.type_in("$W watch job\n");
    container.stop_when_ready(&["job"]).exited(143);
}
