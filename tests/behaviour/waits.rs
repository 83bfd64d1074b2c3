//! Every wait has a reason, which `-v`, `--explain` and the report show.

use crate::harness::{Container, Outcome, side_by_side};
use crate::lines::{Place, patient};

/// `./subject` is `$W` under a name of its own.
fn start(place: Place, line: &str, ready: &[&str]) -> Container {
    let spec = patient().flag("-v").flag("--termination-log=report").setup(r#"cp "$W" subject"#);
    let container = place.start(spec, line);
    ready.iter().for_each(|name| container.wait_for(&format!("{name} ready")));
    container.wait_for_rest();
    container
}

/// The lines in which `-v` says that a process of this name waits for this reason.
fn mentions<'a>(outcome: &'a Outcome, name: &str, reason: &str) -> Vec<&'a str> {
    let is_it = |line: &&str| {
        line.contains(&format!("] {name} (pid "))
            && line.contains(") waits")
            && line.ends_with(reason)
    };
    outcome.said().into_iter().filter(is_it).collect()
}

/// What `--explain` says of the last process of this name.
fn forecast(container: &Container, name: &str) -> String {
    let (_, text) = container.exec_and_wait("exec $JOBINIT --explain");
    let lines = Vec::from_iter(text.lines().map(str::trim));
    let pair = lines.windows(2).rfind(|pair| pair[0].starts_with(&format!("{name} (pid ")));
    pair.unwrap_or_else(|| panic!("no {name} in:\n{text}"))[1].into()
}

#[derive(Debug)]
struct Wait {
    line: &'static str,
    name: &'static str,
    forecast: &'static str,
    reason: &'static str,
}

/// In each, the job never ends, so the wait lasts for as long as the test looks.
const LONG_WAITS: [Wait; 5] = [
    Wait {
        line: "cp /bin/cat filter; $W watch job never 2>&1 | ./filter",
        name: "filter",
        forecast: "only if it does not end after its writers",
        reason: "it reads a log that is still written to",
    },
    Wait {
        line: "timeout 600 $W watch job never",
        name: "timeout",
        forecast: "once its children have ended",
        reason: "its children go first",
    },
    Wait {
        line: "./subject watch helper & await 'helper ready'; $W watch job never",
        name: "subject",
        forecast: "once its shell has ended",
        reason: "its shell may need it",
    },
    Wait {
        line: "(setsid ./subject watch child & await 'child ready'; exec $W watch job never)",
        name: "subject",
        forecast: "from its parent, or else once that has ended",
        reason: "its parent goes first",
    },
    Wait {
        line: "setsid -f ./subject watch daemon; await 'daemon ready'; $W watch job never",
        name: "subject",
        forecast: "once the job has ended",
        reason: "the job may need it",
    },
];

#[test]
fn a_long_wait_is_foretold_printed_once_and_reported() {
    side_by_side(LONG_WAITS, |Wait { line, name, forecast: expected, reason }| {
        let pod = start(Place::Exec, line, &["job"]);
        let foretold = forecast(&pod, name);
        assert!(foretold.contains(expected), "{foretold}");
        pod.signal("TERM");
        let remark = format!("not signalled: {reason}");
        pod.wait_until("the report, and some more scans", |so_far| {
            so_far.file("report").contains(&remark) && so_far.stderr.contains("5s into the stop")
        });
        let so_far = pod.so_far();
        assert_eq!(mentions(&so_far, name, reason).len(), 1, "{so_far}");
    });
}

#[test]
fn a_substitution_is_not_explained_as_at_once() {
    let line = "trap 'exit 1' TERM; note job ready; x=$(sleep 100)";
    side_by_side([Place::Command, Place::Attach, Place::Exec], |place| {
        let container = start(place, line, &["job"]);
        let foretold = forecast(&container, "sleep");
        assert!(foretold.contains("command substitution has ended, or after 1s"), "{foretold}");
        let outcome = container.stop_when_ready(&[]);
        let reason = "at most 1s: a shell is reading a command substitution";
        assert_eq!(mentions(&outcome, "sleep", reason).len(), 1, "{outcome}");
    });
}

#[test]
fn nor_is_the_child_of_a_parent_that_is_to_be_watched() {
    let container =
        start(Place::Command, "./launcher pass-nothing ./subject careful", &["careful"]);
    let foretold = forecast(&container, "subject");
    assert!(foretold.contains("or else when that has passed nothing on"), "{foretold}");
    let outcome = container.stop_when_ready(&[]);
    let said = mentions(&outcome, "subject", "its parent may pass the signal on");
    assert!(said.len() == 1 && said[0].contains("waits for pid "), "{outcome}");
}

#[test]
fn a_shell_that_is_kept_stopped_says_why() {
    let line = "trap : EXIT; sh -c 'trap : TERM; $W watch job never; :'; :";
    let reason = "its inner script's trap goes first";
    let container = start(Place::Command, line, &["job"]);
    let foretold = forecast(&container, "bash");
    assert!(foretold.contains("stays stopped until its inner script ends"), "{foretold}");
    container.signal("TERM");
    container.wait_until("the report", |so_far| {
        so_far.file("report").contains(&format!("kept stopped: {reason}"))
    });
    let so_far = container.so_far();
    assert_eq!(mentions(&so_far, "bash", reason).len(), 1, "{so_far}");
}

#[test]
fn a_reason_is_printed_again_when_it_changes() {
    let container = start(Place::Exec, "$W careful 2>&1 | ./subject upload stored", &["careful"]);
    let outcome = container.stop_when_ready(&["upload"]);
    for reason in ["it reads a log that is still written to", "it is finishing its log"] {
        assert_eq!(mentions(&outcome, "subject", reason).len(), 1, "{outcome}");
    }
}
