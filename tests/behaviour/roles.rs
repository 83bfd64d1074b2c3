//! Wrappers, the managed and daemons. `pipes` has the relays, and `clean_up` the clean-up.

use crate::gitlab::{SAVED, stop_in_both_modes};
use crate::harness::{ONCE, jobinit, require_root};

const TOOL: &str = "$W watch provider & exec $W watch tool";

fn careful_is_saved(lines: &[&str]) {
    for line in lines {
        stop_in_both_modes(line, &["careful"], |outcome| _ = outcome.saw("careful", SAVED));
    }
}

#[test]
fn a_parent_that_forwards_the_signal_does_not_double_it() {
    careful_is_saved(&[
        "$W forward $W careful",
        "$W forward $W forward setsid $W careful",
        "$W forward sh -c '$W careful; :'",
        "$JOBINIT --grace 10m $W careful",
        "echo yes | $W forward $W careful",
    ]);
}

#[test]
fn a_wrapper_is_passed_over() {
    careful_is_saved(&[
        "timeout 60 $W careful",
        "timeout --foreground -k 0.1 60 $W careful",
        "timeout 60 timeout 60 $W forward $W careful",
    ]);
}

#[test]
#[ignore = "needs root, and Debian's tini"]
fn su_runuser_and_an_inner_tini_leave_one_signal() {
    require_root();
    careful_is_saved(&[
        // Each kills its child 2 s after a signal.
        "su root -c '$W careful slowly'",
        "su root -c 'exec $W careful slowly'",
        "runuser -u root -- $W careful slowly",
        "tini -s -- $W careful",
        "tini -s -g -- $W careful",
    ]);
}

#[test]
fn an_exit_trap_under_timeout_finishes() {
    let script =
        "trap 'sleep 0.3 && note trap finished' EXIT; bash -c 'note ci ready; exec sleep 1000'";
    let line = format!("cat >ci <<'END'\n{script}\nEND\ntimeout 60 bash ci");
    stop_in_both_modes(&line, &["ci"], |outcome| _ = outcome.saw("trap", &["finished"]));
}

#[test]
fn a_provider_outlives_its_tool() {
    stop_in_both_modes(&format!("({TOOL})"), &["tool", "provider"], |outcome| {
        outcome.saw_besides_cont("provider", ONCE).in_order(&["tool done", "provider TERM"]);
    });
}

#[test]
fn the_commands_family_has_these_roles_only_with_parents_first() {
    let stop = |flags, script| jobinit(flags).start(script).stop_when_ready(&["tool", "provider"]);
    let waits_for_provider = "$W watch provider & echo $! >pid; trap : TERM
        (trap '' TERM; await 'provider done'; kill -USR1 $$) & exec $W watch tool USR1";
    stop("--grace 10m", waits_for_provider).exited(7).in_order(&["provider done", "tool done"]);

    let order = ["tool done", "provider TERM", "provider done"];
    stop("--grace 10m --parents-first", TOOL).exited(7).quietly().in_order(&order);
    let wrapped = format!("exec timeout 60 bash -c '{TOOL}'");
    let outcome = stop("--grace 10m --parents-first", &wrapped);
    outcome.exited(7).quietly().in_order(&order).saw_besides_cont("tool", ONCE);
}

#[test]
fn the_managed_are_told_at_the_last_call() {
    let mut container = jobinit("--grace 4").start_idle_shell();
    container.exec(&format!("{TOOL} never"));
    let outcome = container.stop_when_ready(&["tool", "provider"]);
    outcome.saying(&["killed"]).saw_besides_cont("provider", ONCE);
}

#[test]
fn a_parent_that_ignores_the_signal_manages_nobody() {
    let mut container = jobinit("--grace 10m").start_idle_shell();
    container.exec("exec env --ignore-signal=TERM flock lock env --default-signal $W watch child");
    container.stop_when_ready(&["child"]).quietly().saw_besides_cont("child", ONCE);
}

#[test]
fn a_script_is_a_shell_whatever_its_name() {
    let script = "#!/bin/bash\ntrap 'note trap ran' TERM; $W careful; :";
    for runner in ["", "timeout 60", "./make forward"] {
        let line =
            format!("ln -s $W make; cat >ci <<'END'\n{script}\nEND\nchmod +x ci; {runner} ./ci");
        stop_in_both_modes(&line, &["careful"], |outcome| {
            outcome.saw("careful", SAVED).saw("trap", &["ran"]);
        });
    }
}

#[test]
fn a_trap_under_make_does_not_wait_for_its_foreground_command() {
    let make = |script| format!("ln -s $W make; ./make forward bash -c '{script}'");
    let line = make(
        r#"trap "note trap ran" TERM; bash -c "note ci ready; exec sleep 1000" </dev/null; :"#,
    );
    stop_in_both_modes(&line, &["ci"], |outcome| _ = outcome.saw("trap", &["ran"]));
    careful_is_saved(&[
        &make("trap : TERM; timeout 60 $W careful; :"),
        &make(r#"trap "kill \$!; wait" TERM; $W careful & wait"#),
    ]);
}

#[test]
fn a_daemon_outlives_the_clean_up_that_needs_it() {
    let line = "(setsid $W watch agent &); trap 'sleep 0.3; note trap finished' EXIT; note job ready; idle";
    stop_in_both_modes(line, &["agent", "job"], |outcome| {
        outcome.saw_besides_cont("agent", ONCE).in_order(&["trap finished", "agent TERM"]);
    });
}

#[test]
#[ignore = "needs Debian's openssh-client"]
fn a_trap_can_use_ssh_agent() {
    let line = "eval $(ssh-agent); trap 'sleep 0.2; ssh-add -D && note trap succeeded' EXIT
                bash -c 'note job ready; exec sleep 1000'";
    stop_in_both_modes(line, &["job"], |outcome| _ = outcome.saw("trap", &["succeeded"]));
}

#[test]
fn a_daemon_is_told_before_the_deadline_if_the_job_does_not_end() {
    let mut container = jobinit("--grace 4").start_idle_shell();
    container.exec("(setsid $W watch daemon &); exec $W watch job never");
    let outcome = container.stop_when_ready(&["job", "daemon"]);
    outcome
        .saying(&["killed"])
        .saw_besides_cont("daemon", ONCE)
        .in_order(&["job TERM", "daemon TERM"]);
}

#[test]
fn a_gitlab_job_gets_no_second_stop_signal() {
    let mut pod = jobinit("-v --grace 10m").start_idle_shell();
    pod.attach_job("$W watch job URG");
    pod.wait_for("job ready");
    pod.signal("TERM");
    pod.wait_for("job TERM");
    pod.signal("TERM");
    pod.wait_until("its arrival", |so_far| so_far.stderr.matches("received SIGTERM").count() == 2);
    pod.signal("URG");
    pod.finish().saw_besides_cont("job", &["TERM", "URG", "done"]);
}

#[test]
fn verbose_prints_each_role_once() {
    let mut pod = jobinit("-v --grace 10m").start_idle_shell();
    pod.attach_job(&format!(
        "(setsid $W watch agent &); trap 'sleep 0.5' EXIT; timeout 60 bash -c '{TOOL}'"
    ));
    let outcome = pod.stop_when_ready(&["agent", "tool", "provider"]);
    let roles = [
        ("tee", "relay"),
        ("timeout", "wrapper"),
        ("workload", "job"),
        ("workload", "managed"),
        ("workload", "daemon"),
    ];
    for (name, role) in roles {
        let is_it = |line: &&str| {
            line.contains(&format!("] {name} (pid "))
                && line.contains(&format!("the role {role}: it "))
        };
        assert_eq!(outcome.said().into_iter().filter(is_it).count(), 1, "{name}, {role}{outcome}");
    }
}
