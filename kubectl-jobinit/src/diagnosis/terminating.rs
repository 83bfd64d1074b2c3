//! A terminating pod that waits for its kubelet.

use super::{Case, Cause, Kind, NodeFact};
use crate::objects::{Pod, seconds_between};
use crate::text::{quoted, span};

/// The kubelet adds up to 2 s to a grace period, and needs a few more to report the result.
const REPORTING_SECONDS: i64 = 10;

pub fn cause(case: &Case, pod: &Pod) -> Option<Cause> {
    let late = seconds_between(pod.metadata.deletion_timestamp?, case.now);
    let grace = pod.metadata.deletion_grace_period_seconds;
    if grace == 0 {
        return None;
    }
    let running: Vec<_> = pod.running().map(|status| status.name.as_str()).collect();
    let is_overdue = late > REPORTING_SECONDS;
    let cause = match (running.is_empty(), is_overdue) {
        (true, _) => teardown(case, is_overdue),
        (false, false) => in_grace(case, pod, &running, -late),
        (false, true) => overdue(case, pod, &running, late),
    };
    let mut evidence = vec![format!(
        "deleted {}, with a grace period of {}",
        case.ago(pod.terminating_since()),
        span(grace)
    )];
    if running.len() > 1 {
        evidence.push("the kubelet may list them all as running until the last has stopped".into());
    }
    for reason in ["FailedKillPod", "FailedPreStopHook", "NodeNotReady"] {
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

fn in_grace(case: &Case, pod: &Pod, running: &[&str], left: i64) -> Cause {
    let kill = if left > 0 { format!("due in {}", span(left)) } else { "due now".into() };
    let summary =
        format!("{} still running inside the grace period (SIGKILL {kill})", subject(running));
    let mut cause = Cause::new(Kind::InGrace, summary).holding(true);
    for container in running.iter().filter_map(|name| pod.container(name)) {
        let name = &container.name;
        if container.lifecycle.pre_stop.is_some() {
            cause =
                cause.evidence([format!("{name} has a preStop hook, which runs before SIGTERM")]);
        }
        // In a shared namespace PID 1 is the pause container's.
        let init = if pod.spec.share_process_namespace { "" } else { "/proc/1/comm " };
        let report = quoted(&container.termination_message_path);
        cause = cause.check(
            &format!("See what runs as the init of {name}. If that is jobinit, its report says what it waits for:"),
            case.on_container("exec", name, &format!("-- cat {init}{report}")),
        );
    }
    cause
        .advise(
            "A PID 1 with no handler for SIGTERM, such as a shell, never hears it: start the next \
             pods under jobinit.",
        )
        .fix(
            "This pod goes by itself. To remove its record now, while its processes run on until \
             the kubelet kills them:",
            case.force_deletion(),
        )
}

fn overdue(case: &Case, pod: &Pod, running: &[&str], late: i64) -> Cause {
    let summary =
        format!("{} still running, and SIGKILL is overdue by {}", subject(running), span(late));
    let advice = format!(
        "A process in state D (on a dead NFS or FUSE mount, or a failing disk) outlives SIGKILL. \
         If there is none, the kubelet or its runtime has stalled. On node {}:",
        pod.spec.node_name
    );
    Cause::new(Kind::Overdue, summary)
        .holding(true)
        .check(&advice, "ps -eo pid,stat,wchan:32,comm | awk 'NR == 1 || $2 ~ /^D/'".into())
        .advise(
            "Bring that storage back, end its FUSE daemon or reboot the node: the pod then goes.",
        )
        .fix(
            "To remove only the record, which leaves the process on the node:",
            case.force_deletion(),
        )
}

fn teardown(case: &Case, is_overdue: bool) -> Cause {
    let summary = "no container runs, and the kubelet has yet to confirm its clean-up";
    let cause = Cause::new(Kind::Teardown, summary).holding(is_overdue);
    if !is_overdue {
        return cause.advise("That takes a few seconds as a rule.");
    }
    cause
        .advise("The evidence does not tell why. The kubelet's log names a volume or network that it cannot release.")
        .fix("To remove only the record, which skips that confirmation:", case.force_deletion())
}
