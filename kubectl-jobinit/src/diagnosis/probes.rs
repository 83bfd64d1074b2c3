//! Probes that fail.

use std::collections::BTreeMap;

use super::{Case, Cause, Kind, Purpose};
use crate::objects::{Container, ContainerStatus, Event, Pod, Probe, seconds_between};
use crate::text::{quoted, span};

/// The kubelet rate-limits repeated events to one in five minutes.
const EVENT_GAP_SECONDS: i64 = 300;
const STOP_FOLLOWS_SECONDS: i64 = 5;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Role {
    Startup,
    Liveness,
    Readiness,
}

impl Role {
    const ALL: [Self; 3] = [Self::Startup, Self::Liveness, Self::Readiness];

    fn name(self) -> &'static str {
        match self {
            Self::Startup => "startup",
            Self::Liveness => "liveness",
            Self::Readiness => "readiness",
        }
    }

    /// Its message begins like "Liveness probe failed:".
    fn of(event: &Event) -> Option<Self> {
        let (first_word, _) = event.message.split_once(" probe ")?;
        Self::ALL.into_iter().find(|role| first_word.eq_ignore_ascii_case(role.name()))
    }

    fn probe(self, container: &Container) -> Option<&Probe> {
        match self {
            Self::Startup => container.startup_probe.as_deref(),
            Self::Liveness => container.liveness_probe.as_deref(),
            Self::Readiness => container.readiness_probe.as_deref(),
        }
    }
}

pub fn causes(case: &Case) -> Vec<Cause> {
    let mut failing = BTreeMap::new();
    for status in case.pod.into_iter().flat_map(Pod::running) {
        if stays_unready(case, status) {
            failing.insert((Some(status.name.as_str()), Role::Readiness), None);
        }
    }
    for &event in case.history.iter().filter(|event| event.reason == "Unhealthy") {
        let Some(role) = Role::of(event) else { continue };
        let name = container_of(case, role, event);
        if still_matters(case, name, role, event) {
            failing.insert((name, role), Some(event));
        }
    }
    failing.into_iter().map(|((name, role), event)| cause(case, name, role, event)).collect()
}

/// A table does not say which container an event is about.
fn container_of<'a>(case: &Case<'a>, role: Role, event: &'a Event) -> Option<&'a str> {
    let the_only_one = || {
        let spec = &case.pod?.spec;
        let containers = spec.init_containers.iter().chain(&spec.containers);
        let mut probed = containers.filter(|container| role.probe(container).is_some());
        probed.next().filter(|_| probed.next().is_none()).map(|it| it.name.as_str())
    };
    event.container().or_else(the_only_one)
}

/// The status alone shows this, once the probes have had all their tries.
fn stays_unready(case: &Case, status: &ContainerStatus) -> bool {
    let Some(pod) = case.current_pod().filter(|pod| pod.is_live()) else {
        return false;
    };
    let Some(container) = pod.container(&status.name).filter(|it| it.readiness_probe.is_some())
    else {
        return false;
    };
    let probes =
        [Role::Startup, Role::Readiness].into_iter().filter_map(|role| role.probe(container));
    let allowed = probes.map(|probe| {
        probe
            .initial_delay_seconds
            .saturating_add(probe.period_seconds.saturating_mul(probe.failure_threshold))
    });
    !status.ready && case.since(status.running_since()) > allowed.fold(0, i64::saturating_add)
}

/// Most pods fail a probe or two while they start or stop, and that explains nothing.
fn still_matters(case: &Case, name: Option<&str>, role: Role, event: &Event) -> bool {
    let is_a_sidecar = |pod: &Pod| name.is_some_and(|name| pod.is_native_sidecar(name));
    if case.pod.is_some_and(|pod| pod.has_finished() && is_a_sidecar(pod)) {
        return false;
    }
    if fatal_stop(case, name, role).is_some() {
        return true;
    }
    let Some(pod) = case.pod else {
        let stop = case.last_event(|event| event.reason == "Killing");
        return !case.is_gone() && stop.is_none_or(|stop| event.first_seen() < stop.last_seen());
    };
    let mut running = pod.running().filter(|status| name.is_none_or(|name| status.name == name));
    let is_recent =
        event.last_seen().is_some_and(|seen| seconds_between(seen, case.now) <= EVENT_GAP_SECONDS);
    let matters = |status: &ContainerStatus| match role {
        Role::Liveness => is_recent || case.is_saved,
        Role::Startup | Role::Readiness => !status.ready,
    };
    !pod.is_terminating() && running.any(matters)
}

/// The event in which the kubelet stops a container for this probe. It names the probe only if it
/// will restart the container, so a job pod's is known by coming right after enough failures.
fn fatal_stop<'a>(case: &Case<'a>, name: Option<&str>, role: Role) -> Option<&'a Event> {
    let is_own = |event: &Event, reason| {
        event.reason == reason && event.container().zip(name).is_none_or(|(its, ours)| its == ours)
    };
    let failures =
        case.history.iter().filter(|it| is_own(it, "Unhealthy") && Role::of(it) == Some(role));
    let probe = case.pod.and_then(|pod| role.probe(pod.container(name?)?));
    let count = failures.clone().map(|event| event.times()).fold(0, i64::saturating_add);
    let is_fatal = role != Role::Readiness && count >= probe.map_or(1, |it| it.failure_threshold);
    let last_failure = failures.filter_map(|event| event.last_seen()).max().filter(|_| is_fatal);
    let follows = |stop: &Event| {
        let times = last_failure.zip(stop.last_seen());
        times.is_some_and(|(failed, stopped)| {
            seconds_between(failed, stopped).abs() <= STOP_FOLLOWS_SECONDS
        })
    };
    let words = format!("failed {} probe", role.name());
    case.last_event(|it| is_own(it, "Killing") && (it.message.contains(&words) || follows(it)))
}

/// How the probe fails, by its event's message, and what follows from that.
fn reading(message: &str) -> (&'static str, Purpose, &'static str) {
    let has = |words: &[&str]| words.iter().any(|it| message.contains(it));
    let never_ran = has(&["probe errored", "OCI runtime exec failed", "failed to exec in"]);
    if has(&["timed out", "deadline exceeded", "Timeout exceeded", "i/o timeout"]) {
        let advice = "Raise its timeoutSeconds, unless what it checks has hung. For a probe that \
                      is a shell script, `jobinit --probe` is quicker.";
        ("runs out of time", Purpose::Fix, advice)
    } else if never_ran
        && has(&["executable file not found", "unable to start container process: exec:"])
    {
        let advice = "Correct the probe's command, or add that program to the image.";
        ("names a program that cannot be run", Purpose::Fix, advice)
    } else if never_ran {
        let advice = "The probe never ran, so this says nothing of it. See whether the container \
                      was ending then, or was at its limit of memory or processes, and what the \
                      runtime's log on the node says.";
        ("could not be started by the runtime", Purpose::Check, advice)
    } else if message.ends_with("probe failed:") {
        let advice = "On older kubelets that is how a timeout looks, so compare its time with its \
                      timeoutSeconds. Otherwise the command failed in silence, as pgrep and pidof \
                      do on a miss. `jobinit --probe` always says why.";
        ("fails, and prints no reason", Purpose::Check, advice)
    } else {
        let advice = "See whether the probe is right: the container's log may show the same fault.";
        ("fails", Purpose::Check, advice)
    }
}

fn cause(case: &Case, name: Option<&str>, role: Role, event: Option<&Event>) -> Cause {
    let (how, purpose, advice) = reading(event.map_or("", |event| event.message.trim_end()));
    let status = case.pod.and_then(|pod| pod.running().find(|it| Some(&*it.name) == name));
    let is_unready = status.is_some_and(|status| stays_unready(case, status));
    let whose = name.map_or("a container".into(), |name| format!("container {name}"));
    let summary = format!("the {} probe of {whose} {how}", role.name());
    let mut cause = Cause::new(Kind::ProbeFails, summary)
        .evidence(is_unready.then(|| "the container runs, and is not ready".into()))
        .evidence(event.into_iter().chain(fatal_stop(case, name, role)).map(|it| case.cite(it)));
    if is_unready && role == Role::Readiness {
        cause = cause.holding(case.since(status.and_then(ContainerStatus::running_since)), 0);
    }
    if let Some(probe) = case.pod.and_then(|pod| role.probe(pod.container(name?)?)) {
        let (timeout, period) = (span(probe.timeout_seconds), span(probe.period_seconds));
        cause = cause.evidence([format!("it is given {timeout}, every {period}")]);
        if let (Some(exec), Some(status)) = (&probe.exec, status) {
            let words: Vec<_> = exec.command.iter().map(|word| quoted(word)).collect();
            let command =
                case.on_container("exec", &status.name, &format!("-- {}", words.join(" ")));
            cause = cause.check(
                "Run it yourself, for its exit status and its time:",
                format!("time {command}"),
            );
        }
    }
    match purpose {
        Purpose::Check => cause.look(advice),
        Purpose::Fix => cause.advise(advice),
    }
}
