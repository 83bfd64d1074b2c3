//! A terminating pod that waits for its kubelet.

use super::runners::{ARC_CONTAINER, is_gitlab_manager, is_legacy_arc};
use super::{Case, Cause, Kind, NodeFact};
use crate::objects::{Container, Event, Pod, seconds_between};
use crate::text::{quoted, span};

/// The kubelet adds up to 2 s to a grace period, and needs a few more to report the result.
pub const REPORTING_SECONDS: i64 = 10;
const HOLDING_FLAGS: [&str; 3] = ["--pre-stop", "--hold-while", "--stop-delay"];
const HOLDING_VARIABLES: [&str; 3] =
    ["JOBINIT_PRE_STOP", "JOBINIT_HOLD_WHILE", "JOBINIT_STOP_DELAY"];

pub fn cause(case: &Case, pod: &Pod) -> Option<Cause> {
    let late = seconds_between(pod.metadata.deletion_timestamp?, case.now);
    if !pod.awaits_its_kubelet() {
        return None;
    }
    let running: Vec<_> = pod.running().map(|status| status.name.as_str()).collect();
    let is_overdue = late > REPORTING_SECONDS;
    let failed_kill = case.last_event(|event| event.reason == "FailedKillPod");
    let cause = match (running.is_empty(), is_overdue) {
        (true, _) => teardown(case, pod, failed_kill, is_overdue),
        (false, false) => in_grace(case, pod, &running, -late),
        (false, true) => overdue(case, pod, &running, failed_kill, late),
    };
    let mut evidence = Vec::from_iter(failed_kill.map(|event| case.cite(event)));
    evidence.push(format!(
        "deleted {}, with a grace period of {}",
        case.ago(pod.terminating_since()),
        span(pod.metadata.deletion_grace_period_seconds)
    ));
    if running.len() > 1 {
        evidence.push("the kubelet may list them all as running until the last has stopped".into());
    }
    for reason in ["FailedPreStopHook", "NodeNotReady"] {
        evidence.extend(case.last_event(|event| event.reason == reason).map(|it| case.cite(it)));
    }
    if is_overdue && matches!(case.node, NodeFact::Unchecked) {
        evidence.push("a lost node would look the same, and the node could not be checked".into());
    }
    Some(cause.evidence(evidence))
}

fn subject(running: &[&str]) -> String {
    match running {
        [name] => format!("container {name} is"),
        _ => format!("containers {} are", running.join(", ")),
    }
}

fn is_under_jobinit(container: &Container) -> bool {
    container.words().any(|word| word.rsplit('/').next() == Some("jobinit"))
}

/// Why the container is meant to go on after SIGTERM, if it is.
fn holds_on_purpose(pod: &Pod, container: &Container) -> Option<String> {
    let name = &container.name;
    let has_flag = |flag: &&str| {
        is_under_jobinit(container)
            && container.words().any(|it| it.split('=').next() == Some(flag))
    };
    let flag = HOLDING_FLAGS.into_iter().find(has_flag);
    if let Some(setting) = flag.or(HOLDING_VARIABLES.into_iter().find(|it| container.sets(it))) {
        return Some(format!("jobinit holds the stop of {name}, as its {setting} asks"));
    }
    if name == ARC_CONTAINER && is_legacy_arc(pod) {
        return Some(
            "on SIGTERM an ARC runner deregisters, and waits for a job that it has".into(),
        );
    }
    is_gitlab_manager(container).then(|| "a GitLab runner's manager waits for its jobs".into())
}

fn in_grace(case: &Case, pod: &Pod, running: &[&str], left: i64) -> Cause {
    let containers: Vec<_> = running.iter().filter_map(|name| pod.container(name)).collect();
    let purposes: Vec<_> = containers.iter().filter_map(|it| holds_on_purpose(pod, it)).collect();
    let what = if purposes.is_empty() { "still running" } else { "finishing work, as set up," };
    let kill = if left > 0 { format!("due in {}", span(left)) } else { "due now".into() };
    let mut cause =
        Cause::new(Kind::InGrace, format!("{} {what} inside the grace period", subject(running)))
            .detail(&format!(" (SIGKILL {kill})"));
    if !purposes.is_empty() {
        return cause.evidence(purposes).advise(
            "This is no fault. Leave it: the pod goes when that work is done, or at the SIGKILL.",
        );
    }
    for container in &containers {
        let name = &container.name;
        if container.lifecycle.pre_stop.is_some() {
            cause =
                cause.evidence([format!("{name} has a preStop hook, which runs before SIGTERM")]);
        }
        // In a shared namespace PID 1 is the pause container's.
        let init = if pod.spec.share_process_namespace { "" } else { "/proc/1/comm " };
        let report = quoted(&container.termination_message_path);
        cause = cause.check(
            &format!(
                "See what runs as the init of {name}. If that is jobinit, its report says what it \
                 waits for:"
            ),
            case.on_container("exec", name, &format!("-- cat {init}{report}")),
        );
    }
    let advice = match containers.iter().all(|container| is_under_jobinit(container)) {
        true => {
            "The pod goes by itself. jobinit is waiting for a process that cleans up, or ignores \
             SIGTERM."
        }
        false => {
            "The pod goes by itself. A PID 1 with no handler for SIGTERM, such as a shell, never \
             hears it: if that is the case here, start the next pods under jobinit."
        }
    };
    cause.holding(case.since(pod.terminating_since()), REPORTING_SECONDS).advise(advice)
}

/// The kubelet also takes down a pod that has finished, or that it evicts or restarts.
pub fn failed_kill_without_a_deletion(case: &Case, pod: &Pod) -> Option<Cause> {
    let last = case.last_event(|event| event.is_one_of(&["FailedKillPod", "Started"]))?;
    // A single failure is common, and the next try mends it.
    if pod.is_terminating() || last.reason != "FailedKillPod" || last.times() == 1 {
        return None;
    }
    Some(
        Cause::new(Kind::Teardown, "the kubelet has failed to stop it (FailedKillPod)")
            .evidence([case.cite(last)])
            .advise(repair_after(last)),
    )
}

fn overdue(
    case: &Case,
    pod: &Pod,
    running: &[&str],
    failed_kill: Option<&Event>,
    late: i64,
) -> Cause {
    let node = &pod.spec.node_name;
    let what = match failed_kill {
        Some(_) => "the container runtime fails to stop the pod (FailedKillPod)",
        None => "SIGKILL is overdue",
    };
    let detail = if failed_kill.is_some() { ", and SIGKILL is overdue" } else { "" };
    let cause =
        Cause::new(Kind::Overdue, format!("{} still running, and {what}", subject(running)))
            .detail(&format!("{detail} by {}", span(late)))
            .holding(case.since(pod.terminating_since()), 0);
    let cause = match failed_kill.filter(|event| blames_the_network(event)) {
        Some(event) => cause.advise(repair_after(event)),
        None => cause
            .check(
                &format!(
                    "A process in state D (on a dead NFS or FUSE mount, or a failing disk) \
                     outlives SIGKILL. If there is none, the kubelet or its runtime has stalled. \
                     On node {node}:"
                ),
                "ps -eo pid,stat,wchan:32,comm | awk 'NR == 1 || $2 ~ /^D/'".into(),
            )
            .advise(
                "Repair the node: bring back storage that hangs, or restart a runtime that has \
                 stalled. Failing that, cordon it, let its other jobs end, then drain and reboot \
                 it. The pod then goes.",
            ),
    };
    offer_force(case, pod, cause, "leaves its processes on the node")
}

fn teardown(case: &Case, pod: &Pod, failed_kill: Option<&Event>, is_overdue: bool) -> Cause {
    let summary = match failed_kill {
        Some(_) => "no container runs, and the kubelet fails to take the pod down (FailedKillPod)",
        None => "no container runs, and the kubelet has yet to confirm its clean-up",
    };
    let cause = Cause::new(Kind::Teardown, summary);
    if !is_overdue {
        return cause.advise("That takes a few seconds as a rule.");
    }
    let warning =
        case.last_event(|it| it.is_warning() && it.last_seen() >= pod.terminating_since());
    let cause = match (failed_kill, warning) {
        (Some(event), _) => cause.advise(repair_after(event)),
        (None, Some(event)) => {
            cause.evidence([case.cite(event)]).advise("Correct what the event names.")
        }
        (None, None) => cause.advise(
            "No event says why. The kubelet's log names a volume or network that it cannot \
             release.",
        ),
    };
    let cause = cause.holding(case.since(pod.terminating_since()), 0);
    offer_force(case, pod, cause, "can leave its address and its mounts on the node")
}

fn blames_the_network(failed_kill: &Event) -> bool {
    failed_kill.message.contains("network")
}

/// The remedy for a `FailedKillPod` event.
pub fn repair_after(event: &Event) -> &'static str {
    match blames_the_network(event) {
        true => {
            "Repair the node's network plugin (CNI), which the event names. The kubelet keeps \
             trying."
        }
        false => {
            "Repair the node's container runtime, as the event says. The kubelet keeps trying."
        }
    }
}

/// A StatefulSet would start a second pod with the same identity and volumes.
fn offer_force(case: &Case, pod: &Pod, cause: Cause, harm: &str) -> Cause {
    if pod.metadata.owner("StatefulSet").is_some() {
        return cause;
    }
    cause.fix(
        &format!("As a last resort, this removes only the record, and {harm}:"),
        case.force_deletion(),
    )
}
