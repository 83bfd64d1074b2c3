//! A priority that keeps the next job from being preempted, and lets it preempt nobody.

use crate::diagnosis::runners::{definition, is_gitlab_pod};
use crate::diagnosis::{Case, Cause};
use crate::objects::Pod;

/// The highest value that a priority class of one's own can have. The system's are above it.
const HIGHEST_PRIORITY: i64 = 1_000_000_000;
const NO_CLASS_WINS: &str = "No priority class can win: the rival's is a system class, above any \
                             that can be created. Leave room on the nodes for such pods, or keep \
                             jobs off a new node until they have started.";
const PLACEHOLDERS: &str = "Such jobs cannot take the place of pause pods that keep nodes warm.";

fn priority(pod: &Pod) -> String {
    match pod.spec.priority_class_name.as_str() {
        "" => format!("priority is {}, with no priority class", pod.spec.priority),
        class => format!("priority is {}, from the class {class}", pod.spec.priority),
    }
}

pub fn explain(case: &Case, reason: &str, cause: Cause) -> Cause {
    let own = case.pod.map_or(i64::MIN, |pod| pod.spec.priority);
    let related = case.last_event(|it| it.reason == "Preempted").and_then(|it| it.related.as_ref());
    let uid = related.map_or("", |rival| &rival.uid);
    // A later pod of the rival's name says nothing of the rival.
    let rival = case
        .rival
        .filter(|it| it.spec.priority > own && (uid.is_empty() || it.metadata.uid == uid));
    let cause = cause
        .evidence(
            case.rival_key()
                .map(|rival| format!("it made room for {}/{}", rival.namespace, rival.name)),
        )
        .evidence(rival.map(|rival| format!("that pod's {}", priority(rival))))
        .evidence(case.pod.map(|pod| format!("its {}", priority(pod))));

    // The kubelet preempts only for a critical pod.
    let least = rival.map_or(own.saturating_add(1), |rival| rival.spec.priority);
    if reason == "Preempting" || least > HIGHEST_PRIORITY {
        return cause.advise(NO_CLASS_WINS);
    }
    let place = definition(case, "priority_class_name");
    if is_gitlab_pod(case) {
        return cause.check(
            &format!(
                "A class as high as the rival's ({place}) protects jobs, but lets them preempt \
                 lower pods. preemptionPolicy: Never prevents that, and also defeats the runner's \
                 pause pods, which jobs must preempt. See whether it keeps any:"
            ),
            case.kubectl("get pods -A -l runner.gitlab.com/pause-pod=true"),
        );
    }
    if rival.is_none() {
        return cause
            .advise(&format!(
                "The rival's priority is not known. Give job pods a class of the same value as \
                 the rival's, with preemptionPolicy: Never, or they will preempt others \
                 ({place}). {PLACEHOLDERS} No class can win against a system class."
            ))
            .check(
                "The rival had one of the classes above the job's:",
                case.kubectl("get priorityclass"),
            );
    }
    cause
        .fix(
            &format!(
                "Pods of this class are safe from that rival, and preempt nobody. The rival then \
                 waits for jobs to end. Lower pods are placed after waiting jobs, and go first when \
                 a node runs short, so ask their owners. {PLACEHOLDERS} Name the class for job \
                 pods ({place}):"
            ),
            case.kubectl(&format!(
                "create priorityclass ci-jobs-{least}-no-preempt --value={least} \
                 --preemption-policy=Never"
            )),
        )
        .general()
}
