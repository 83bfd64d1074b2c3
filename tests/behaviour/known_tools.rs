//! Tools that jobinit knows by name. Stand-ins play them here, and `tests/programs` has the real ones.

use crate::gitlab::SAVED;
use crate::harness::ONCE;
use crate::lines::{COMMAND, EVERYWHERE, GITLAB, Place, stop_each_unaided};

const INTERRUPTED: [&str; 3] = ["pytest", "coverage", "postgres"];

fn named(name: &str, words: &str) -> String {
    format!("ln launcher {name}; ./{name} {words}")
}

#[test]
fn tools_that_would_kill_or_abandon_their_commands_are_wrappers() {
    let names = ["terragrunt", "tox", "ansible-playbook", "pnpm", "tsx"];
    let lines = names.map(|name| named(name, "impatient $W careful"));
    stop_each_unaided(EVERYWHERE, &lines, &["careful"], |outcome| {
        outcome.saw("careful", SAVED).in_order(&["careful saved", "launcher TERM"])
    });
}

#[test]
#[ignore = "needs Debian's python3"]
fn a_tool_is_known_as_a_python_module_too() {
    let module = "import os, signal, time
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    os.system('echo tool ready >>$EVENTS')
    time.sleep(1000)
except KeyboardInterrupt:
    os.system('echo tool INT >>$EVENTS')";
    let line = format!("cat >pytest.py <<'END'\n{module}\nEND\npython3 -m pytest");
    stop_each_unaided(&[Place::Exec], &[line], &["tool"], |it| it.saw("tool", &["INT"]));
}

/// It removes a half-written target only if it has had the signal before its command ends.
#[test]
fn ninja_is_none() {
    let lines = [named("ninja", "use-child own-group $W watch child")];
    stop_each_unaided(EVERYWHERE, &lines, &["tool", "child"], |outcome| {
        outcome.in_order(&["tool TERM", "child TERM"])
    });
}

#[test]
fn in_a_job_pytest_coverage_and_postgres_get_int() {
    let lines = INTERRUPTED.map(|name| named(name, "watch tool INT"));
    stop_each_unaided(GITLAB, &lines, &["tool"], |outcome| {
        outcome.saw_besides_cont("tool", &["INT", "done"])
    });
}

#[test]
fn as_the_command_or_below_it_they_get_the_stop_signal() {
    let in_both_ways = |name| [named(name, "watch tool"), named(name, "watch tool; :")];
    let lines = INTERRUPTED.map(in_both_ways).concat();
    stop_each_unaided(COMMAND, &lines, &["tool"], |it| it.saw_besides_cont("tool", ONCE));
}

#[test]
fn neither_psql_nor_whatever_catches_only_int_is_sent_on_to_its_next_step() {
    let lines = ["psql", "python3"].map(|name| named(name, "catch-only-int"));
    stop_each_unaided(EVERYWHERE, &lines, &["job"], |outcome| outcome.saw("next", &[]));
}
