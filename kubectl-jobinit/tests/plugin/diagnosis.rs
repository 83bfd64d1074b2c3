//! The rules, at their edges and for causes that the test cluster cannot produce.

use kubectl_jobinit::diagnosis::Kind::*;
use serde_json::{Value, json};

use crate::fixtures::*;
use crate::incident::{causes, kinds, of, says};

#[test]
fn a_sound_pod_has_no_cause() {
    let with_finalizer =
        with(job(), json!({"metadata": {"finalizers": ["batch.kubernetes.io/job-tracking"]}}));
    for pod in [with_finalizer, exited(job(), 0, "Completed", ""), json!({})] {
        assert_eq!(causes(pod, &[]), []);
    }
}

#[test]
fn a_container_is_overdue_once_the_kubelet_has_had_time_to_report() {
    assert_eq!(causes(deleted(job(), 29, 30), &[]), [InGrace, Deleted]);
    assert_eq!(causes(deleted(job(), -10, 30), &[]), [InGrace, Deleted]);
    assert_eq!(causes(deleted(job(), -11, 30), &[]), [Overdue]);
    assert!(says(
        &of(deleted(job(), -11, 30), Value::Null, &[]),
        "a lost node would look the same"
    ));
}

#[test]
fn a_teardown_is_stuck_only_when_overdue() {
    for (due, is_stuck) in [(20, false), (-60, true)] {
        let diagnosis = of(deleted(exited(job(), 0, "Completed", ""), due, 30), node("True"), &[]);
        assert_eq!((kinds(&diagnosis)[0], diagnosis.stuck), (Teardown, is_stuck));
    }
}

#[test]
fn every_cause_is_named_but_a_lost_nodes_containers_are_not_believed() {
    let pod = with(
        deleted(disrupted(job(), "DeletionByTaintManager"), -99, 30),
        json!({"metadata": {"finalizers": ["a/b"]}}),
    );
    assert_eq!(kinds(&of(pod, node("Unknown"), &[])), [NodeNotReady, Finalizer, TaintEviction]);
    assert_eq!(kinds(&of(exited(job(), 0, "Completed", ""), node("Unknown"), &[])), []);
}

#[test]
fn only_a_long_silent_node_is_offered_the_taint_and_only_once() {
    let since = |status, time| {
        let ready = json!({"type": "Ready", "status": status, "lastTransitionTime": at(time)});
        with(node(status), json!({"status": {"conditions": [ready]}}))
    };
    let taints = json!({"spec": {"taints": [{"key": "node.kubernetes.io/out-of-service"}]}});
    for (node, is_offered) in [
        (since("Unknown", -400), true),
        (since("Unknown", -5), false),
        (node("Unknown"), false),
        (since("False", -400), false),
        (with(since("Unknown", -400), taints), false),
    ] {
        let diagnosis = of(job(), node, &[]);
        assert_eq!((diagnosis.stuck, says(&diagnosis, "kubectl taint")), (true, is_offered));
        assert!(!diagnosis.causes[0].steps[0].advice.contains("deletes all"));
    }
}

#[test]
fn each_disruption_has_its_kind() {
    for (reason, kind) in [
        ("TerminationByKubelet", EvictedByKubelet),
        ("DeletionByPodGC", GarbageCollected),
        ("New", Disrupted),
    ] {
        assert_eq!(causes(disrupted(job(), reason), &[]), [kind]);
    }
    let refused =
        json!({"status": {"phase": "Failed", "reason": "OutOfcpu", "containerStatuses": null}});
    assert_eq!(causes(with(job(), refused), &[]), [Disrupted]);
    let by_an_autoscaler = with(event("Evicted", "Evicted pod", -1), json!({"type": "Normal"}));
    assert_eq!(causes(Value::Null, &[by_an_autoscaler]), [Evicted]);
}

#[test]
fn a_disruption_that_was_called_off_is_none() {
    let called_off = json!({"status": {"conditions": [{"type": "DisruptionTarget", "status": "False", "reason": "x"}]}});
    let marked = event("TaintManagerEviction", "Marking for deletion Pod ci/job", -9);
    let cancelled = event("TaintManagerEviction", "Cancelling deletion of Pod ci/job", -8);
    assert_eq!(causes(with(job(), called_off), std::slice::from_ref(&marked)), []);
    assert_eq!(causes(Value::Null, &[cancelled, marked]), [Unknown]);
}

#[test]
fn an_earlier_pod_of_the_same_name_does_not_count() {
    let earlier =
        |uid, reason| with(event(reason, "", -900), json!({"involvedObject": {"uid": uid}}));
    let events = [
        earlier("other", "Preempted"),
        earlier("", "TaintManagerEviction"),
        event("Started", "", -590),
    ];
    assert_eq!(causes(deleted(job(), 9, 30), &events), [InGrace, Deleted]);
    assert_eq!(causes(Value::Null, &events), [Unknown]);
}

#[test]
fn an_exit_is_read_from_its_report_before_its_code() {
    let oom = "the OOM killer has killed 1 process in this container, whose memory limit is 32 MiB";
    let killed =
        "12 processes ended in 4.01s; killed at the 4s deadline: node (pid 212, ignores SIGTERM)";
    for (code, reason, message, expected) in [
        (137, "OOMKilled", String::new(), &[OutOfMemory][..]),
        (
            0,
            "Completed",
            format!(
                "jobinit: stopped by the command's end after 2s; command exited 0\n{oom}\nthe \
                 stop took 1ms"
            ),
            &[OutOfMemory],
        ),
        (143, "Error", format!("{STOPPED}\n{oom}\n{killed}\n"), &[OutOfMemory, OutlastedGrace]),
        (2, "Error", "jobinit: cannot run x: not found in PATH".into(), &[FailedStart]),
        (125, "Error", String::new(), &[Failed]),
        (126, "Error", "the job's own words: killed at the 4s deadline: x".into(), &[Failed]),
        (143, "Error", String::new(), &[Stopped]),
        (137, "Error", String::new(), &[Killed]),
        (137, "ContainerStatusUnknown", String::new(), &[ContainerLost]),
    ] {
        assert_eq!(
            causes(exited(job(), code, reason, &message), &[]),
            expected,
            "{code} {message}"
        );
    }
}

#[test]
fn a_137_with_no_report_is_blamed_on_the_grace_period_only_if_the_times_fit() {
    for (told, kind) in [(-35, OutlastedGrace), (-8, Killed), (-400, Killed)] {
        let events = [event("Killing", "Stopping container build", told)];
        assert_eq!(causes(exited(job(), 137, "Error", ""), &events), [kind]);
    }
}

#[test]
fn a_deletion_may_have_had_a_shorter_grace_period_than_the_pods() {
    let pod = deleted(exited(job(), 137, "Error", ""), -4, 0);
    assert_eq!(
        causes(pod, &[event("Killing", "Stopping container build", -8)]),
        [Deleted, OutlastedGrace]
    );
}

#[test]
fn a_probe_that_has_recovered_is_no_cause() {
    let failed = |role: &str, time| [event("Unhealthy", &format!("{role} probe failed: "), time)];
    assert_eq!(causes(job(), &failed("Readiness", -5)), []);
    assert_eq!(causes(job(), &failed("Liveness", -500)), []);
    assert_eq!(causes(job(), &failed("Liveness", -5)), [ProbeFails]);
}

#[test]
fn a_stop_right_after_enough_failures_is_the_probes() {
    let probed = json!({"spec": {"containers": [{"name": "build", "livenessProbe": {"failureThreshold": 3}}]}});
    let pod = with(exited(job(), 143, "Error", STOPPED), probed);
    for (count, time, expected) in
        [(3, -7, &[ProbeFails, Stopped][..]), (2, -7, &[Stopped]), (3, -60, &[Stopped])]
    {
        let failures =
            with(event("Unhealthy", "Liveness probe failed: no", time), json!({"count": count}));
        assert_eq!(
            causes(pod.clone(), &[failures, event("Killing", "Stopping container build", -6)]),
            expected
        );
    }
}

#[test]
fn a_pod_that_is_not_set_up_is_stuck_after_a_failure_or_a_long_wait() {
    let waiting = json!([{"name": "build", "state": {"waiting": {"reason": "ContainerCreating"}}}]);
    let old = with(job(), json!({"status": {"phase": "Pending", "containerStatuses": waiting}}));
    let young = with(old.clone(), json!({"metadata": {"creationTimestamp": at(-20)}}));
    assert_eq!(causes(young.clone(), &[]), []);
    assert_eq!(causes(young, &[event("FailedMount", "secret not found", -1)]), [CannotStart]);
    assert_eq!(causes(old, &[]), [CannotStart]);
}
