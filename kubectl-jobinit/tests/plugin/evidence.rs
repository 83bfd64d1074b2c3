//! What the events of a pod, of its node and of its Job are made to tell.

use kubectl_jobinit::diagnosis::Kind::*;
use serde_json::{Value, json};

use crate::fixtures::*;
use crate::incident::{Incident, causes, expect, kinds, of, on_a_sound_node, says};

fn stopped() -> Value {
    from("kubelet", event("Killing", "Stopping container build", -60))
}

#[test]
fn a_gone_pod_is_explained_by_whichever_event_tells() {
    let on_the_pod = |event| with(event, json!({"involvedObject": {"fieldPath": ""}}));
    for (telling, kind) in [
        (
            on_node(event("SpotInterrupted", "Spot interruption warning was triggered", -70)),
            SpotInterruption,
        ),
        (on_node(event("PreemptScheduled", "", -70)), SpotInterruption),
        (on_node(event("Rebooted", "", -60)), NodeShutdown),
        (
            on_node(from(
                "karpenter",
                event("DisruptionTerminating", "Disrupting Node: Drifted", -70),
            )),
            Evicted,
        ),
        (from("karpenter", event("Disrupted", "", -61)), Evicted),
        (
            on_job(event("DeadlineExceeded", "Job was active longer than specified deadline", -50)),
            DeadlineExceeded,
        ),
        (on_job(event("BackoffLimitExceeded", "", -50)), Failed),
        (
            on_job(from("job-controller", event("SuccessfulDelete", "Deleted pod: job", -60))),
            Deleted,
        ),
        (event("OutOfcpu", "Node didn't have enough resource: cpu", -60), Disrupted),
        (on_the_pod(event("FailedKillPod", "failed to destroy network for sandbox", -5)), Teardown),
        (event("Failed", "Failed to pull image \"x\": not found", -99), CannotStart),
    ] {
        let diagnosis = on_a_sound_node(Value::Null, &[stopped(), telling.clone()]);
        assert_eq!(kinds(&diagnosis), [kind], "{telling}");
        expect(
            &diagnosis,
            &[&format!("event {}", telling["reason"].as_str().unwrap())],
            &["not tell"],
        );
    }
    assert_eq!(
        causes(Value::Null, &[event("FailedScheduling", "Insufficient cpu", -9)]),
        [Unschedulable]
    );
    expect(
        &on_a_sound_node(Value::Null, &[stopped(), event("Novel", "it broke", -70)]),
        &["after the warning Novel", "it broke"],
        &["not tell"],
    );
    expect(
        &on_a_sound_node(Value::Null, &[stopped()]),
        &["do not tell", "AUDIT_LOG", "event Killing from kubelet"],
        &[],
    );
}

#[test]
fn a_warning_that_explains_nothing_is_not_put_forward() {
    let events = [
        event("FailedMount", "", -99),
        from("kubelet", event("Started", "", -90)),
        event("DNSConfigForming", "", -80),
        stopped(),
    ];
    expect(
        &on_a_sound_node(Value::Null, &events),
        &["told to stop"],
        &["FailedMount", "DNSConfigForming"],
    );
}

#[test]
fn what_befell_the_node_at_another_time_is_not_the_pods() {
    let notice = |time| on_node(event("SpotInterrupted", "", time));
    assert_eq!(causes(Value::Null, &[stopped(), notice(-5)]), [Unknown]);
    assert_eq!(causes(Value::Null, &[stopped(), notice(-3000)]), [Unknown]);
    assert_eq!(causes(exited(job(), 0, "Completed", ""), &[notice(-9)]), []);
    assert_eq!(
        causes(
            job(),
            &[on_node(event("SpotRebalanceRecommendation", "Spot rebalance recommendation", -9))]
        ),
        []
    );
}

#[test]
fn a_job_that_is_still_stopping_its_pods_tells_by_its_condition() {
    let job_record = json!({"status": {"conditions": [{"type": "FailureTarget", "status": "True", "reason": "DeadlineExceeded"}]}});
    let incident = Incident { pod: deleted(job(), 25, 30), job: job_record, ..Incident::default() };
    assert_eq!(kinds(&incident.diagnosis()), [InGrace, DeadlineExceeded]);
}

#[test]
fn a_failed_kill_is_named_in_a_pod_that_is_there() {
    let failure = [event("FailedKillPod", "failed to destroy network for sandbox", -5)];
    for pod in [job(), exited(job(), 0, "Completed", "")] {
        let diagnosis = on_a_sound_node(deleted(pod, -99, 30), &failure);
        assert!(diagnosis.causes[0].summary.contains("FailedKillPod"));
        expect(&diagnosis, &[], &["not tell", "No event"]);
    }
}

#[test]
fn a_vanished_node_is_named_whatever_the_grace_period() {
    let annotations = json!({"actions-runner/id": "42", "actions-runner/unregistration-failure-message": "still running a job"});
    let lost = json!({"terminated": {"exitCode": 137, "reason": "ContainerStatusUnknown"}});
    for (phase, state, is_awaited) in [
        ("Running", json!({"running": {}}), true),
        ("Failed", json!({"running": {}}), false),
        ("Failed", lost, false),
    ] {
        let status =
            json!({"phase": phase, "containerStatuses": [{"name": "runner", "state": state}]});
        let runner = with(
            held_by(&[ARC], job()),
            json!({"metadata": {"annotations": annotations}, "status": status}),
        );
        for grace in [0, 30] {
            let pod = deleted(runner.clone(), -200_000, grace);
            let diagnosis =
                Incident { pod, node_has_vanished: true, ..Incident::default() }.diagnosis();
            assert_eq!(kinds(&diagnosis), [NodeGone, Finalizer]);
            let remedy = if grace == 0 { "jobinit release -n ci" } else { "--force" };
            expect(&diagnosis, &["GitHub is 42", "still running a job", remedy], &["at fault"]);
            assert_eq!(says(&diagnosis, "ARC waits for the runner"), is_awaited);
            assert_eq!(says(&diagnosis, "down, or blocked"), !is_awaited && grace == 0);
        }
        let unready = Incident {
            pod: deleted(with(runner, json!({"status": {"phase": "Running"}})), -999, 0),
            node: node("Unknown"),
            ..Incident::default()
        };
        expect(&unready.diagnosis(), &["node-not-ready", "may still be running"], &["release"]);
    }
}

#[test]
fn a_kill_is_put_beside_the_event_of_its_time() {
    let killed = |event| on_a_sound_node(exited(job(), 137, "Error", ""), &[event]);
    expect(
        &killed(on_node(event("SystemOOM", "victim process: java", -6))),
        &["victim process", "OOM killer"],
        &["not tell"],
    );
    expect(
        &killed(from("kubelet", event("SandboxChanged", "", -4))),
        &["SandboxChanged"],
        &["not tell"],
    );
    expect(&killed(on_node(event("SystemOOM", "", -400))), &["not tell"], &["SystemOOM"]);
}

#[test]
fn a_spot_notice_on_the_pod_itself_counts() {
    let events = [
        event("SpotInterrupted", "Spot interruption warning was triggered", -70),
        from("karpenter", event("Evicted", "Evicted pod", -61)),
    ];
    let diagnosis = on_a_sound_node(Value::Null, &events);
    assert_eq!(kinds(&diagnosis), [SpotInterruption, Evicted]);
    expect(&diagnosis, &[], &["do-not-disrupt"]);
}

#[test]
fn a_cordon_that_was_lifted_is_no_drain() {
    let cordon = on_node(from("kubelet", event("NodeNotSchedulable", "", -300)));
    let lifted = on_node(from("kubelet", event("NodeSchedulable", "", -200)));
    assert_eq!(causes(Value::Null, &[cordon.clone(), stopped()]), [Evicted]);
    assert_eq!(causes(Value::Null, &[cordon, lifted, stopped()]), [Unknown]);
}

#[test]
fn an_event_tells_of_a_vanished_node_that_could_not_be_checked() {
    let by_the_controller =
        |reason, time| on_node(from("node-controller", event(reason, "", time)));
    let removal = by_the_controller("RemovingNode", -99);
    let first_kind = |pod, events: &[Value]| kinds(&of(pod, Value::Null, events))[0];
    let lost = exited(job(), 137, "ContainerStatusUnknown", "");
    for pod in [deleted(job(), -99, 30), lost] {
        assert_eq!(first_kind(pod.clone(), std::slice::from_ref(&removal)), NodeGone);
        let rejoined = [removal.clone(), by_the_controller("RegisteredNode", -50)];
        assert_ne!(first_kind(pod.clone(), &rejoined), NodeGone);
        assert_ne!(first_kind(pod, &[by_the_controller("RemovingNode", -900)]), NodeGone);
    }
}

#[test]
fn a_runner_whose_node_could_not_be_checked_is_pointed_to_release() {
    let statuses = json!([{"name": "runner", "state": {"running": {}}}]);
    let runner = with(held_by(&[ARC], job()), json!({"status": {"containerStatuses": statuses}}));
    expect(
        &of(deleted(runner, -999, 0), Value::Null, &[]),
        &["if that has vanished", "jobinit release -n ci"],
        &["node-gone"],
    );
}

#[test]
fn a_kill_that_keeps_failing_is_named_without_a_deletion() {
    let failure = event("FailedKillPod", "context deadline exceeded", -5);
    assert_eq!(causes(job(), &[with(failure.clone(), json!({"count": 9}))]), [Teardown]);
    assert_eq!(causes(job(), &[failure]), []);
}

#[test]
fn an_exit_is_no_riddle_once_the_disruption_is_known() {
    for code in [137, 143] {
        let status = json!({"status": {"reason": "DeadlineExceeded"}});
        let diagnosis = on_a_sound_node(with(exited(job(), code, "Error", ""), status), &[]);
        expect(&diagnosis, &["activeDeadlineSeconds"], &["not tell", "who sent it"]);
    }
}

#[test]
fn a_nodes_warning_is_put_forward_when_nothing_else_is_left() {
    let events = [from("kubelet", event("Started", "", -90)), on_node(event("SystemOOM", "", -9))];
    expect(&on_a_sound_node(Value::Null, &events), &["had the warning SystemOOM"], &["not tell"]);
}

#[test]
fn kueue_is_known_by_its_condition_or_its_event() {
    let message =
        "Preempted to accommodate a workload (UID: 1) due to reclamation within the cohort";
    let marked = |reason, message| {
        let target = json!({"type": "TerminationTarget", "status": "True", "reason": reason, "message": message});
        with(deleted(job(), 25, 30), json!({"status": {"conditions": [target]}}))
    };
    let stop = from("pod-kueue-controller", event("Stopped", message, -60));
    let by_its_job = [
        on_job(stop.clone()),
        on_job(from("job-controller", event("SuccessfulDelete", "Deleted pod: job", -59))),
    ];
    for diagnosis in [
        on_a_sound_node(marked("WorkloadEvictedDueToPreempted", message), &[]),
        on_a_sound_node(Value::Null, &[stop]),
        on_a_sound_node(Value::Null, &by_its_job),
    ] {
        assert_eq!(kinds(&diagnosis).last(), Some(&Preempted));
        expect(&diagnosis, &["preempted by Kueue", "cohort"], &["priorityclass", "AUDIT_LOG"]);
    }
    let timed_out = on_a_sound_node(marked("WorkloadEvictedDueToPodsReadyTimeout", ""), &[]);
    expect(&timed_out, &["stopped by Kueue"], &["preempted"]);
}

#[test]
fn a_lost_container_is_a_cause_unless_the_pod_was_taken_away() {
    let lost = exited(job(), 137, "ContainerStatusUnknown", "The container could not be located");
    expect(
        &on_a_sound_node(lost.clone(), &[]),
        &["lost container build", "node worker"],
        &["SIGKILL"],
    );
    assert_eq!(causes(disrupted(lost, "EvictionByEvictionAPI"), &[]), [Evicted]);
}

#[test]
fn the_node_that_a_pod_went_with_is_named() {
    let scheduled = from(
        "default-scheduler",
        event("Scheduled", "Successfully assigned ci/job to spot-1", -99),
    );
    assert!(of(Value::Null, Value::Null, &[scheduled]).state.contains("from node spot-1"));
    let collected = disrupted(exited(job(), 137, "ContainerStatusUnknown", ""), "DeletionByPodGC");
    expect(&of(collected, Value::Null, &[]), &["its node worker is gone"], &[]);
}

#[test]
fn a_plain_deletion_is_left_out_where_another_cause_explains_the_pod() {
    let held = |pod| held_by(&["a/b"], deleted(pod, -99, 0));
    assert_eq!(causes(held(exited(job(), 0, "Completed", "")), &[]), [Finalizer]);
    assert_eq!(causes(held(waiting("PodInitializing", -99)), &[]), [Finalizer, Deleted]);
    assert_eq!(kinds(&of(deleted(job(), -99, 30), node("Unknown"), &[])), [NodeNotReady]);
    let failure = event("Unhealthy", "Liveness probe failed: no", -61);
    assert_eq!(causes(Value::Null, &[failure, stopped()]), [ProbeFails]);
}

#[test]
fn a_nodes_all_clear_or_rebalance_is_no_notice() {
    let rebalance = event("SQSTermination", "Rebalance recommendation event received.", -70);
    for harmless in [event("NoPreemptScheduled", "", -70), rebalance] {
        assert_eq!(causes(Value::Null, &[stopped(), on_node(harmless)]), [Unknown]);
    }
}
