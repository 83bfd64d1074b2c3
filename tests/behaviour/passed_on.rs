//! A child that has had its signal from its parent gets none from jobinit.

use crate::gitlab::SAVED;
use crate::harness::{ONCE, jobinit, side_by_side};
use crate::lines::{
    COMMAND, EVERYWHERE, GITLAB, WITH_ROLES, careful_is_saved, careful_is_saved_and_the_trap_runs,
    for_each, patient, script_under, stop_each, with_files,
};

const AT_ONCE: &str = "./launcher pass-on TERM";
const LATE: &str = "./launcher pass-on-late";
const FROM_A_THREAD: &str = "./launcher forward";
const AND_EXITS: &str = "./launcher pass-on-and-exit TERM";
const LAUNCHERS: [&str; 4] = [AT_ONCE, LATE, FROM_A_THREAD, AND_EXITS];

/// Each gets to its `kill` only after a command, or leaves without waiting.
const FORWARDING_TRAPS: [&str; 4] = [
    "$W careful & trap 'sleep 0.05; kill $!; wait; exit 1' TERM; wait",
    "$W careful & echo $! >pid; trap 'kill $(cat pid); wait; exit 1' TERM; wait",
    r#"$W careful & trap 'sh -c "kill $!"; wait; exit 1' TERM; wait"#,
    "$W careful & trap 'kill $!; exit 1' TERM; wait",
];

#[test]
fn a_launcher_of_any_name_does_not_double_the_signal() {
    careful_is_saved(EVERYWHERE, &LAUNCHERS.map(|launcher| format!("{launcher} $W careful")));
}

#[test]
fn nor_does_one_that_takes_it_in_sigwait() {
    careful_is_saved(EVERYWHERE, &["./launcher pass-on-from-sigwait $W careful"]);
}

#[test]
fn a_shell_that_got_the_signal_from_a_launcher_has_its_foreground_command_signalled() {
    let lines = LAUNCHERS.map(|launcher| format!("{launcher} bash trapping"));
    careful_is_saved_and_the_trap_runs(EVERYWHERE, &lines);
    let others = [format!("{AT_ONCE} sh trapping"), format!("{AT_ONCE} bash trapping </dev/null")];
    careful_is_saved_and_the_trap_runs(GITLAB, &others);
}

#[test]
fn a_shell_that_got_the_signal_from_a_launcher_may_pass_it_on_or_clean_up() {
    let runner = format!("{AT_ONCE} bash");
    careful_is_saved(WITH_ROLES, &[script_under(&runner, FORWARDING_TRAPS[0])]);

    let scripts = [
        "trap 'sleep 1.5 && note trap finished' EXIT; note job ready; sleep 1000",
        "trap '(sleep 0.3 && note trap finished) & exit 1' TERM; note job ready; sleep 1000",
    ];
    let lines = scripts.map(|script| script_under(&runner, script));
    stop_each(GITLAB, &lines, &["job"], |outcome| outcome.saw("trap", &["finished"]));
}

#[test]
fn a_child_that_got_the_signal_is_watched_in_its_turn() {
    let chains = [
        format!("{AT_ONCE} {AT_ONCE} {AT_ONCE}"),
        format!("{AND_EXITS} {AND_EXITS} {AND_EXITS}"),
        format!("{FROM_A_THREAD} {LATE} {AND_EXITS}"),
        format!("{AND_EXITS} setsid {AT_ONCE}"),
    ];
    let lines = chains.map(|chain| format!("{chain} bash trapping"));
    careful_is_saved_and_the_trap_runs(WITH_ROLES, &lines);
    careful_is_saved(COMMAND, &[format!("{FROM_A_THREAD} {LATE} {AND_EXITS} $W careful")]);
}

#[test]
fn make_needs_no_call_that_a_default_seccomp_profile_refuses() {
    let lines = ["cp $W make; ./make pass-on TERM bash trapping"];
    for_each(WITH_ROLES, &lines, |place, line| {
        let spec = patient().setup(r#"set -- "$W" confined "$@""#);
        let outcome = place.start(spec, line).stop_at_rest(&["careful"]);
        outcome.killed_nothing().saw("careful", SAVED).saw("trap", &["ran"]).saw("next", &[]);
    });
}

#[test]
fn int_hup_and_quit_from_the_parent_count_as_the_signal() {
    for signal in ["INT", "HUP", "QUIT"] {
        let lines = [format!("./launcher pass-on-and-exit {signal} $W watch child {signal}")];
        stop_each(WITH_ROLES, &lines, &["child"], |outcome| {
            outcome.saw_besides_cont("child", &[signal, "done"])
        });
    }
}

#[test]
fn another_signal_or_an_ignored_one_does_not_count() {
    let lines = ["./launcher pass-on-and-exit USR1 $W watch child"];
    stop_each(GITLAB, &lines, &["child"], |outcome| {
        outcome.in_order(&["child TERM", "child done"])
    });
    let ignored = "./launcher pass-on-and-exit INT env --ignore-signal=INT $W careful";
    careful_is_saved(GITLAB, &[ignored]);
}

#[test]
fn nor_does_one_that_was_blocked_and_pending_before() {
    careful_is_saved(EVERYWHERE, &["trap 'exit 1' TERM; $W careful with-hup-pending; :"]);
}

#[test]
fn only_the_child_that_got_the_signal_is_spared() {
    let lines = [format!("$W watch other & exec {AND_EXITS} $W careful")];
    stop_each(EVERYWHERE, &lines, &["other", "careful"], |outcome| {
        outcome.saw("careful", SAVED).saw_besides_cont("other", ONCE)
    });
}

#[test]
fn a_trap_has_time_to_run_a_command_before_it_passes_the_signal_on() {
    careful_is_saved(EVERYWHERE, &FORWARDING_TRAPS);
    careful_is_saved(GITLAB, &FORWARDING_TRAPS.map(|script| script_under("sh", script)));
}

#[test]
fn a_trap_may_sleep_for_a_second_first() {
    let script = "$W careful slowly & trap 'sleep 1; kill $!; wait; exit 1' TERM; wait";
    careful_is_saved(EVERYWHERE, &[script]);
}

/// Each suspends itself when it finds its child stopped, and then continues that child.
#[test]
#[ignore = "needs root"]
fn a_parents_bare_cont_is_no_signal() {
    let parents = ["runuser -u root --", "unshare --fork"];
    let script = "bash -c 'trap \"note trap finished; exit\" TERM; note job ready; idle'";
    let lines = parents.map(|parent| format!("exec {parent} {script}"));
    stop_each(COMMAND, &lines, &["job"], |outcome| outcome.saw("trap", &["finished"]));
    // Here runuser is no wrapper, and is watched.
    for_each(COMMAND, &lines, |place, line| {
        let container = place.start(patient().env("JOBINIT_PARENTS_FIRST", "0"), line);
        container.stop_at_rest(&["job"]).killed_nothing().saw("trap", &["finished"]);
    });
}

#[test]
fn a_signal_that_jobinit_forwards_meanwhile_is_not_the_parents() {
    side_by_side(["HUP", "CONT"], |signal| {
        // The trap's command keeps the watch open.
        let script = "$W watch child & trap : HUP; trap 'note trap began; sleep 1; wait; exit' TERM
            note job ready; wait";
        let container = jobinit("").start(script);
        container.wait_for("child ready");
        container.wait_for("job ready");
        container.signal("TERM");
        container.wait_for("trap began");
        container.signal(signal);
        container.wait_for("child TERM");
        container.wait_for(&format!("child {signal}"));
    });
}

#[test]
fn an_exit_trap_that_passes_the_signal_on_does_not_double_it() {
    let script = r#"$W careful slowly & trap "sleep 0.1; kill $!; wait" EXIT; sleep 1000"#;
    careful_is_saved(EVERYWHERE, &[script, &script_under("bash", script)]);
}

#[test]
fn the_commands_group_is_still_signalled_while_the_command_lives() {
    let lines = ["$W watch member & exec ./launcher use-child plain $W watch child"];
    stop_each(COMMAND, &lines, &["member", "child", "tool"], |outcome| {
        outcome.saw_besides_cont("member", ONCE).in_order(&["member TERM", "tool done"]);
        outcome.saw_besides_cont("child", ONCE).in_order(&["child TERM", "tool done"])
    });
}

#[test]
fn a_child_that_a_lone_command_signalled_gets_no_second_as_an_orphan() {
    let scripts = [
        "trap 'kill $c' TERM; $W careful & c=$!; wait $c".to_owned(),
        format!("exec {AND_EXITS} $W careful"),
    ];
    let inits = [("jobinit", "-c"), ("dumb-init", "-c"), ("tini", ""), ("catatonit", "")];
    let cases = inits.iter().flat_map(|init| scripts.iter().map(move |script| (init, script)));
    side_by_side(cases, |((name, flags), script)| {
        let spec = with_files(jobinit(flags).named(name).env("JOBINIT_GRACE", "10m"));
        spec.start(script).stop_at_rest(&["careful"]).killed_nothing().saw("careful", SAVED);
    });
}

#[test]
fn a_child_in_another_group_of_the_session_is_not_hung_up() {
    let lines = [
        "./launcher abandon $W careful",
        "./launcher abandon ./launcher pass-on TERM $W careful",
        "./launcher pass-on TERM ./launcher abandon $W careful",
    ];
    careful_is_saved(EVERYWHERE, &lines);
}

#[test]
fn jobinit_inside_a_job_leaves_one_signal_under_each_of_its_names() {
    let inits = ["jobinit -c", "dumb-init", "tini -s --", "tini-static -s --", "catatonit --"];
    let link = |init: &str| format!("ln -s $JOBINIT {}", init.split(' ').next().unwrap());
    let lines = inits.map(|init| format!("{}; ./{init} bash trapping", link(init)));
    careful_is_saved_and_the_trap_runs(GITLAB, &lines);
}

/// A CONT from outside would look to the inner one like the parent's signal.
#[test]
fn jobinit_inside_a_job_is_left_to_freeze_its_own_processes() {
    careful_is_saved(GITLAB, &["$JOBINIT -- ./launcher pass-nothing $W careful"; 3]);
}

#[test]
#[ignore = "needs Debian's dumb-init, tini and catatonit"]
fn another_init_inside_a_job_leaves_one_signal() {
    let inits = ["dumb-init", "dumb-init -c", "tini -s --", "catatonit --"];
    careful_is_saved_and_the_trap_runs(GITLAB, &inits.map(|init| format!("{init} bash trapping")));
}

/// It passes jobinit's CONT on too, so its child's signal does not stay pending.
#[test]
#[ignore = "needs Debian's dumb-init"]
fn a_parent_that_continues_its_child_does_not_double_the_signal() {
    careful_is_saved(EVERYWHERE, &["dumb-init -c $W careful slowly"; 2]);
}

#[test]
#[ignore = "needs Debian's busybox-static"]
fn ash_takes_and_passes_on_one_signal() {
    careful_is_saved_and_the_trap_runs(EVERYWHERE, &[format!("{AT_ONCE} busybox ash trapping")]);
    let lines = FORWARDING_TRAPS.map(|script| script_under("exec busybox ash", script));
    careful_is_saved(EVERYWHERE, &lines);
}
