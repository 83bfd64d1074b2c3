//! A pod or a container that does not get to run.

use super::{Case, Cause, Kind};
use crate::objects::{ContainerStatus, Event, Pod};
use crate::text::{labelled, span};

/// Most obstacles to a start pass within this time.
pub const BRIEF_SECONDS: i64 = 30;
/// A new node or a large image takes up to this long.
pub const SLOW_SECONDS: i64 = 300;
pub const SET_UP_FAILURES: [&str; 6] = [
    "FailedMount",
    "FailedAttachVolume",
    "FailedMapVolume",
    "FailedCreatePodSandBox",
    "FailedCreatePodContainer",
    "NetworkNotReady",
];
/// In the words of cluster-autoscaler and of Karpenter.
const AT_A_LIMIT: [&str; 4] =
    ["max node group size reached", "max cluster", "exceed limits", "limits have been exhausted"];

pub fn causes(case: &Case, pod: &Pod) -> Vec<Cause> {
    if !pod.is_live() {
        return Vec::new();
    }
    let mut causes = Vec::from_iter(unschedulable(case, pod));
    causes.extend(pod.statuses().filter_map(|status| refused(case, pod, status)));
    if causes.is_empty() {
        causes.extend(not_set_up(case, pod));
    }
    causes
}

/// Whether an event could show that it is stuck.
pub fn is_slow(case: &Case, pod: &Pod) -> bool {
    pod.is_live() && pod.status.phase == "Pending" && waited_on_its_node(case, pod) >= BRIEF_SECONDS
}

fn waited_on_its_node(case: &Case, pod: &Pod) -> i64 {
    let scheduled = pod.condition("PodScheduled").and_then(|it| it.last_transition_time);
    case.since(scheduled.into_iter().chain(pod.status.start_time).min().or(pod.began()))
}

fn unschedulable(case: &Case, pod: &Pod) -> Option<Cause> {
    let waited = case.since(pod.began());
    let Some(condition) = pod.unscheduled() else {
        let is_ignored =
            pod.spec.node_name.is_empty() && !pod.is_described && waited >= BRIEF_SECONDS;
        return is_ignored.then(|| {
            Cause::new(Kind::Unschedulable, "it has no node, and no scheduler has looked at it")
                .holding(waited, 0)
                .evidence([format!("its schedulerName is {}", pod.spec.scheduler_name)])
                .advise("See whether a scheduler of that name is running.")
        });
    };
    if condition.reason.is_empty() {
        let cause =
            Cause::new(Kind::Unschedulable, "it has no node").holding(waited, BRIEF_SECONDS);
        return Some(cause.check("Its record says why:", case.on_pod("get", "-o yaml")));
    }
    let cause = Cause::new(Kind::Unschedulable, format!("it has no node ({})", condition.reason));
    if condition.reason == "SchedulingGated" {
        let gates = pod.spec.scheduling_gates.iter();
        return Some(
            cause
                .holding(waited, BRIEF_SECONDS)
                .evidence(gates.map(|gate| format!("it has the scheduling gate {}", gate.name)))
                .evidence([case.cite_condition(condition)])
                .advise(
                    "The scheduler leaves it alone until the controller that set the gate, such \
                     as a queue, lifts it. Ask that controller why it waits. Lifting a gate by \
                     hand skips its quota or its checks.",
                ),
        );
    }
    let scaling = ["TriggeredScaleUp", "Nominated", "NotTriggerScaleUp", "FailedScaleUp"];
    let autoscaler = case.last_event(|event| {
        event.is_one_of(&scaling)
            || (event.reason == "FailedScheduling" && event.author() == "karpenter")
    });
    let cause = cause
        .evidence([case.cite_condition(condition)])
        .evidence(autoscaler.map(|it| case.cite(it)));
    let room_is_coming = !pod.status.nominated_node_name.is_empty()
        || autoscaler.is_some_and(|event| event.is_one_of(&scaling[..2]));
    let is_at_its_limit =
        autoscaler.is_some_and(|event| AT_A_LIMIT.iter().any(|it| event.message.contains(it)));
    Some(match room_is_coming {
        false if is_at_its_limit => cause.holding(waited, BRIEF_SECONDS).advise(
            "The autoscaler has reached a limit, which its event names. Run fewer jobs at once, \
             or raise that limit, and the bill with it.",
        ),
        true => cause.holding(waited, SLOW_SECONDS).advise(
            "Room is being made for it. If that takes over five minutes, see why the new node \
             does not join, or the pods that it preempted do not go.",
        ),
        false => cause.holding(waited, BRIEF_SECONDS).advise(how_to_schedule(&condition.message)),
    })
}

/// Goes by the scheduler's message, which gives the first obstacle on each node.
pub fn how_to_schedule(message: &str) -> &'static str {
    let message = message.to_lowercase();
    let has = |words: &[&str]| words.iter().any(|word| message.contains(word));
    if has(&["persistentvolumeclaim"]) {
        "Repair the volume claim that it waits for. More nodes do not help."
    } else if has(&["insufficient", "too many pods", "no nodes available"]) {
        "No node that it may use has room. Lower its requests, run fewer jobs at once, or add a \
         node."
    } else if has(&["volume node affinity", "persistent volumes", "persistentvolume's"]) {
        "No node that it may use can reach a volume for its claim. Compare the volume's zone with \
         those nodes'."
    } else if has(&["were unschedulable", "{node.kubernetes.io/"]) {
        "Some nodes are cordoned, unready or short of something. If those are the ones for jobs, \
         see to them, and do not make jobs tolerate that."
    } else if has(&["selector", "affinity", "taint"]) {
        "No node meets its selector, affinity or tolerations. Compare them with the nodes meant \
         for jobs. A taint may also mark a node that is not ready, which jobs must not tolerate."
    } else {
        "Correct what the scheduler's message names."
    }
}

/// Goes by the reason for which a container waits.
pub fn how_to_start(reason: &str, message: &str) -> &'static str {
    let is_throttled = ["toomanyrequests", "Too Many Requests", "QPS exceeded"];
    match reason {
        "CrashLoopBackOff" => "It keeps ending, and the kubelet waits longer before each restart.",
        _ if is_throttled.iter().any(|words| message.contains(words)) => {
            "Pulls are being throttled. Log in to the registry, or pull through a mirror."
        }
        _ if reason.contains("Image") => {
            "Correct what the pull's error names: the image's name, the pull secret, or the way to \
             the registry."
        }
        _ => "Correct what the message names.",
    }
}

/// The kubelet's account of a failed pull or start, and not its short "Error: REASON" beside it.
pub fn is_start_failure(event: &Event) -> bool {
    let is_bare =
        ["Error: ErrImage", "Error: ImagePull"].iter().any(|it| event.message.starts_with(it));
    event.is_one_of(&["Failed", "InspectFailed", "ErrImageNeverPull"]) && !is_bare
}

fn refused(case: &Case, pod: &Pod, status: &ContainerStatus) -> Option<Cause> {
    let name = &status.name;
    let waiting = status.state.waiting.as_ref().filter(|waiting| !waiting.is_routine())?;
    let failure =
        case.last_event(|it| is_start_failure(it) && it.container().is_none_or(|it| it == name));
    let message = failure.map_or(&waiting.message, |event| &event.message);
    // The kubelet goes back and forth between these two.
    let is_pull = matches!(waiting.reason.as_str(), "ErrImagePull" | "ImagePullBackOff");
    let cause = match is_pull {
        true => Cause::new(Kind::CannotStart, format!("container {name} cannot pull its image"))
            .detail(&format!(" ({})", waiting.reason)),
        false => Cause::new(
            Kind::CannotStart,
            format!("container {name} cannot start ({})", waiting.reason),
        ),
    };
    Some(
        cause
            .holding(waited_on_its_node(case, pod), BRIEF_SECONDS)
            .evidence([labelled(&waiting.reason, &waiting.message)])
            .evidence(failure.map(|event| case.cite(event)))
            .advise(how_to_start(&waiting.reason, message)),
    )
}

/// The kubelet is at work on the pod, or on its next container, and does not get further.
fn not_set_up(case: &Case, pod: &Pod) -> Option<Cause> {
    let is_initializing = pod.running().any(|status| !pod.is_native_sidecar(&status.name));
    if pod.status.phase != "Pending" || pod.spec.node_name.is_empty() || is_initializing {
        return None;
    }
    let steps = pod.statuses().filter_map(|it| it.running_since().or(it.exit()?.finished_at));
    let last_step = steps.max();
    let waited = last_step.map_or(waited_on_its_node(case, pod), |_| case.since(last_step));
    let what = if last_step.is_some() {
        "its next container does not start"
    } else {
        "no container has started"
    };
    let cause = |why: &str| {
        Cause::new(Kind::CannotStart, format!("{what}{why}"))
            .detail(&format!(", after {}", span(waited)))
    };
    let progress = ["Pulling", "Pulled", "Created", "Started"];
    let latest = case.last_event(|it| it.is_one_of(&SET_UP_FAILURES) || it.is_one_of(&progress));
    if let Some(event) = latest.filter(|event| event.is_one_of(&SET_UP_FAILURES)) {
        return Some(
            cause(&format!(" ({})", event.reason))
                .holding(waited, BRIEF_SECONDS)
                .evidence([case.cite(event)])
                .advise("Correct what the event names."),
        );
    }
    if waited < SLOW_SECONDS {
        return None;
    }
    let told = case.last_event(Event::is_warning).or(case.history.last().copied());
    let cause = match (latest.filter(|event| event.reason == "Pulling"), told) {
        (Some(pull), _) => cause(" (Pulling)").evidence([case.cite(pull)]).advise(
            "The image is large, its registry is slow, or it waits behind the node's other pulls.",
        ),
        (None, Some(event)) if event.is_warning() => cause(&format!(" ({})", event.reason))
            .evidence([case.cite(event)])
            .advise("Correct what the event names."),
        (None, _) => cause("").evidence(told.map(|event| case.cite(event))).check(
            "No event that is left says why. A large image can take this long:",
            case.on_pod("describe", ""),
        ),
    };
    Some(cause.holding(waited, 0))
}
