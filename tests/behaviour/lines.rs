//! Runs the lines of a script in each place that a job can have, and stops them.
//!
//! A line finds `./launcher`, which is `$W` as another program, and the script `trapping`.

use std::time::{Duration, Instant};

use crate::gitlab::SAVED;
use crate::harness::{Container, Outcome, Spec, jobinit, side_by_side};

/// Its trap waits for the foreground command, which nobody signals for it.
const TRAPPING: &str = r#"trap 'echo trap ran >>"$EVENTS"; exit 1' TERM
"$W" careful
echo next ran >>"$EVENTS""#;

/// In a pod with no settings, a wait that nothing else ends lasts 19 s.
const PROMPT: Duration = Duration::from_secs(15);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Place {
    Attach,
    Exec,
    Command,
    /// The command, with `--parents-first`.
    ParentsFirst,
}

pub const GITLAB: &[Place] = &[Place::Attach, Place::Exec];
pub const COMMAND: &[Place] = &[Place::Command];
/// The places in which every role applies.
pub const WITH_ROLES: &[Place] = &[Place::Attach, Place::Exec, Place::ParentsFirst];
pub const EVERYWHERE: &[Place] = &[Place::Attach, Place::Exec, Place::Command, Place::ParentsFirst];

impl Place {
    /// A GitLab job notes `next ran` if it goes on after the line.
    pub fn start(self, spec: Spec, line: &str) -> Container {
        let start_job = match self {
            Self::Attach => Container::attach_job,
            Self::Exec => Container::exec_job,
            Self::Command => return spec.start(line),
            Self::ParentsFirst => return spec.env("JOBINIT_PARENTS_FIRST", "1").start(line),
        };
        let mut pod = spec.start_idle_shell();
        start_job(&mut pod, &format!("{line}\nnote next ran"));
        pod
    }
}

pub fn with_files(spec: Spec) -> Spec {
    spec.setup(r#"cp "$W" launcher"#).file("trapping", TRAPPING, 0o644)
}

/// A stop that waits for this grace fails its test.
pub fn patient() -> Spec {
    with_files(jobinit("").env("JOBINIT_GRACE", "10m"))
}

/// A Kubernetes pod with no settings.
pub fn unaided() -> Spec {
    with_files(jobinit("").env("KUBERNETES_SERVICE_HOST", "kubernetes.invalid"))
}

/// Stops the container at rest, and also returns how long that took.
#[track_caller]
pub fn timed_stop(container: Container, ready: &[&str]) -> (Outcome, Duration) {
    ready.iter().for_each(|name| container.wait_for(&format!("{name} ready")));
    container.wait_for_rest();
    let began = Instant::now();
    (container.stop_when_ready(&[]), began.elapsed())
}

/// For a pod that is `unaided`: the stop must not wait for the usual period to run out.
#[track_caller]
pub fn prompt_stop(container: Container, ready: &[&str]) -> Outcome {
    let (outcome, took) = timed_stop(container, ready);
    assert!(took < PROMPT, "the stop took {took:?}{outcome}");
    outcome
}

pub fn for_each(places: &[Place], lines: &[impl AsRef<str>], test: impl Fn(Place, &str) + Sync) {
    let in_each_place = |line| places.iter().map(move |&place| (place, line));
    let cases = lines.iter().map(AsRef::as_ref).flat_map(in_each_place);
    side_by_side(cases, |(place, line)| test(place, line));
}

/// Stops each line once those `ready` are. Nothing may be killed, and no next step may run.
pub fn stop_each(
    places: &[Place],
    lines: &[impl AsRef<str>],
    ready: &[&str],
    check: impl Fn(&Outcome) -> &Outcome + Sync,
) {
    for_each(places, lines, |place, line| {
        let outcome = place.start(patient(), line).stop_at_rest(ready);
        check(outcome.killed_nothing().saw("next", &[]));
    });
}

/// As `stop_each`, in a pod with no settings.
pub fn stop_each_unaided(
    places: &[Place],
    lines: &[impl AsRef<str>],
    ready: &[&str],
    check: impl Fn(&Outcome) -> &Outcome + Sync,
) {
    for_each(places, lines, |place, line| {
        let outcome = prompt_stop(place.start(unaided(), line), ready);
        check(outcome.killed_nothing().saw("next", &[]));
    });
}

pub fn careful_is_saved(places: &[Place], lines: &[impl AsRef<str>]) {
    stop_each(places, lines, &["careful"], |outcome| outcome.saw("careful", SAVED));
}

/// For lines that run `trapping`.
pub fn careful_is_saved_and_the_trap_runs(places: &[Place], lines: &[impl AsRef<str>]) {
    stop_each(places, lines, &["careful"], |outcome| {
        outcome.saw("careful", SAVED).in_order(&["careful saved", "trap ran"])
    });
}

/// A line that gives `script` to `runner`, such as `sh` or `timeout 60 bash`.
pub fn script_under(runner: &str, script: &str) -> String {
    format!("cat >ci <<'END'\n. ./functions\n{script}\nEND\n{runner} ci")
}
