//! Traps and handlers that a stop could lose, and shells that it could mistake for other programs.

use crate::gitlab::SAVED;
use crate::harness::{jobinit, side_by_side};
use crate::lines::{
    EVERYWHERE, GITLAB, Place, careful_is_saved, careful_is_saved_and_the_trap_runs, patient,
    stop_each,
};

/// A child that stops before its shell does raises SIGCHLD there, which restarts `read`.
fn a_trap_interrupts_read(shell: &[&str]) {
    let scripts = ["sleep 1000 &", "sleep 1000 & sleep 1000 & sleep 1000 &"].map(|jobs| {
        format!(". ./functions; {jobs} trap 'note trap ran; exit' TERM; note job ready; read line")
    });
    side_by_side(scripts.iter().cycle().take(12), |script| {
        let container = jobinit("").start_words(&[shell, &["-c", script]].concat());
        container.stop_at_rest(&["job"]).saw("trap", &["ran"]);
    });
}

#[test]
fn freezing_does_not_lose_the_trap_of_a_shell_that_reads_its_input() {
    a_trap_interrupts_read(&["bash"]);
    a_trap_interrupts_read(&["sh"]);
}

#[test]
#[ignore = "needs Debian's busybox-static"]
fn freezing_does_not_lose_the_trap_of_an_ash_that_reads_its_input() {
    a_trap_interrupts_read(&["busybox", "ash"]);
}

#[test]
fn freezing_does_not_send_the_signal_to_a_thread_that_cannot_act_on_it() {
    let lines =
        ["$W threads", "./launcher pass-on TERM $W threads", "$W threads in-sleep; :"].repeat(3);
    stop_each(EVERYWHERE, &lines, &["threads"], |outcome| outcome.saw("threads", &["done"]));
}

#[test]
fn with_parents_first_a_trap_does_not_wait_for_a_wrapper_in_another_group() {
    let wrapped = ["timeout 100 $W careful", "timeout 100 timeout 100 $W careful"];
    let lines = wrapped.map(|words| format!("trap 'exit 1' TERM; {words}; note next ran"));
    careful_is_saved(&[Place::ParentsFirst], &lines);
}

#[test]
fn a_shell_whose_file_was_replaced_is_still_a_shell() {
    // The script has a name of its own, and a foreground command that is no step.
    let script = r#"#!./bash
        rm bash; trap 'note trap ran; exit 1' TERM; $W careful 2>output"#;
    let line = format!("cp $BASH bash; cat >ci <<'END'\n{script}\nEND\nchmod +x ci; ./ci");
    careful_is_saved_and_the_trap_runs(GITLAB, &[line]);
}

#[test]
fn a_script_with_a_wrappers_name_is_signalled() {
    let script = "#!/bin/bash
        trap 'note trap ran; exit 1' TERM; note job ready; while :; do sleep 1000; done";
    let lines = ["timeout", "su", "script"]
        .map(|name| format!("cat >{name} <<'END'\n{script}\nEND\nchmod +x {name}; ./{name}"));
    stop_each(GITLAB, &lines, &["job"], |outcome| outcome.saw("trap", &["ran"]));
}

#[test]
fn a_trap_for_a_real_time_signal_is_seen() {
    let stop = |script: &str, ready| {
        let container = patient().flag("--stop-signal=RTMIN+3").start(script);
        container.wait_for(ready);
        container.wait_for_rest();
        container.signal("RTMIN+3");
        container.finish()
    };
    let cleans_up = "trap '(sleep 0.3 && note rm finished) & exit' RTMIN+3; note job ready; idle";
    stop(cleans_up, "job ready").killed_nothing().saw("rm", &["finished"]);

    let ignores = "trap '' RTMIN+3; exec $W careful";
    stop(ignores, "careful ready").killed_nothing().saw("careful", SAVED);
}
