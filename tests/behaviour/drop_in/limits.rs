//! The shapes with which jobinit is known to do worse than a peer. The test prints each such
//! loss, and does not fail. Every other promise of such a script is judged as usual.

use super::scripts::Script;
use super::stops::Promise;

const ENDLESS_LOOP: &str = "a loop that goes on after a trap with no `exit` passes for a clean-up";

pub fn known_limit(script: &Script, promise: &Promise) -> Option<&'static str> {
    match promise {
        // A peer ends it by its own exit, or by the death of the script's logger.
        Promise::EndsWithin(_) if script.outlives_its_trap => Some(ENDLESS_LOOP),
        // The scripts above it wait for it, and run no trap.
        Promise::CleanUp(event, _)
            if script.outlives_its_trap && script.has(" inner") && is_of_a_trap(event) =>
        {
            Some(ENDLESS_LOOP)
        }
        Promise::EndsWithin(_) if script.has("pass-nothing $W serve") => {
            Some("a local server waits for a parent that catches TERM, and is not in wait()")
        }
        Promise::EndsWithin(_) | Promise::NoNextStep | Promise::NoSuccess
            if script.has("tail -f fifo") && script.has("finished; set -e'") =>
        {
            Some("a trap with no `exit` is not cut short by the death of its logger")
        }
        Promise::EndsWithin(_) if script.lines().filter(has_timer).count() > 1 => {
            Some("traps that the peer's exit would skip sleep for most of the allowed delay")
        }
        Promise::CleanUp(event, _) => reason_for_kill(script, event),
        _ => None,
    }
}

fn has_timer(line: &&str) -> bool {
    line.contains("sleep 1; kill -9")
}

fn is_of_a_trap(event: &str) -> bool {
    event.ends_with("trap finished") || event == "dump saved"
}

fn reason_for_kill(script: &Script, event: &str) -> Option<&'static str> {
    let only_sleeps_and_kills = |line: &str| {
        let has_asked =
            ["kill $child; sleep 1;", "kill 0; sleep 1;"].iter().any(|it| line.contains(it));
        line.contains("sleep 1; kill -9") && !has_asked
    };
    let is_under_short_timer = |line: &str| match line.split_once("parent.py interrupted ") {
        Some((_, child)) if child.ends_with(" entry") => true,
        Some((_, child)) if child.contains(" inner") => !event.starts_with("entry"),
        Some((_, child)) => child.starts_with("$W serve") && event == "server done",
        None => false,
    };
    let has_python_that_kills =
        script.has("parent.py interrupted") || script.has("parent.py impatient");
    let has_inner_kill_0 =
        script.lines().any(|line| line.contains("kill 0") && line.contains("note inner"));
    if !event.starts_with("entry") && script.lines().any(only_sleeps_and_kills) {
        // It looks like `sleep 1; kill $child`, for which the child is kept stopped.
        Some("a trap that sleeps and then sends KILL leaves the TERM to the init")
    } else if script.lines().any(is_under_short_timer) {
        Some("the watch takes a part of the 0.25 s that Python gives its child")
    } else if has_python_that_kills && script.has("kill 0") {
        // Under dumb-init the two signals merge, or the child has had a head start.
        Some("`kill 0` is a second signal for a Python parent, which then kills its child at once")
    } else if event.starts_with("entry") && has_inner_kill_0 && script.has("mkfifo console") {
        // Under dumb-init the outer trap races with the server's death.
        Some("an inner trap's `kill 0` ends the server to which the outer trap then writes")
    } else {
        None
    }
}
