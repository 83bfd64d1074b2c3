//! A child is not kept frozen while its parent's own timer runs out.

use crate::gitlab::SAVED;
use crate::lines::{COMMAND, EVERYWHERE, script_under, stop_each_unaided};

/// `tail` is a second child, which the trap never signals.
fn with_trap(app: &str, trap: &str) -> String {
    format!("{app} & p=$!; trap '{trap}; exit 1' TERM; tail -f /dev/null & wait")
}

fn careful_is_saved_in_each_shell(scripts: &[String]) {
    let in_each_shell = |it: &String| ["bash", "sh"].map(|shell| script_under(shell, it));
    let lines = Vec::from_iter(scripts.iter().flat_map(in_each_shell));
    stop_each_unaided(COMMAND, &lines, &["careful"], |outcome| outcome.saw("careful", SAVED));
}

#[test]
fn a_trap_may_kill_its_child_a_second_after_it_has_signalled_it() {
    let trap = "kill $p; sleep 1; kill -9 $p";
    let lines = [with_trap("$W save careful 1", trap)];
    stop_each_unaided(EVERYWHERE, &lines, &["careful"], |outcome| outcome.saw("careful", SAVED));
    careful_is_saved_in_each_shell(&lines);
}

#[test]
fn a_trap_may_poll_for_its_childs_end_and_then_kill_it() {
    let poll = "for _ in $(seq 10); do kill -0 $p || break; sleep 0.1; done; kill -9 $p";
    careful_is_saved_in_each_shell(&[
        with_trap("$W save careful 1", &format!("kill $p; {poll}")),
        with_trap("./launcher pass-on TERM $W save careful 1", &format!("kill $p; {poll}")),
        // It counts on the whole group having had the signal.
        with_trap("$W save careful 1", poll),
    ]);
}

#[test]
fn a_trap_that_sleeps_once_before_it_passes_the_signal_on_does_not_double_it() {
    careful_is_saved_in_each_shell(&[with_trap(
        "$W careful slowly",
        "sleep 0.4; kill $p; wait $p",
    )]);
}

#[test]
fn a_script_is_not_kept_stopped_for_its_inner_one_while_such_a_timer_runs() {
    let script = "trap 'note trap ran' EXIT; sh -c 'trap : TERM; $W careful slowly; :'; :";
    let lines = [script_under("./launcher kill-after 2000 bash", script)];
    stop_each_unaided(COMMAND, &lines, &["careful"], |outcome| outcome.saw("trap", &["ran"]));
}

#[test]
fn a_parent_that_kills_its_child_after_a_quarter_of_a_second_finds_it_signalled() {
    let lines = ["./launcher kill-after 250 $W watch child"];
    stop_each_unaided(COMMAND, &lines, &["child"], |it| it.in_order(&["child TERM"]));
}

#[test]
#[ignore = "needs Debian's python3"]
fn so_does_pythons_subprocess_run_even_if_the_child_listens() {
    let program = "import signal, subprocess, sys
signal.signal(signal.SIGTERM, signal.default_int_handler)
subprocess.run(sys.argv[1:])";
    let children = ["$W watch child", "$W serve child tcp"];
    let lines = children.map(|child| format!("python3 -c '{program}' {child}"));
    stop_each_unaided(COMMAND, &lines, &["child"], |it| it.in_order(&["child TERM"]));
}
