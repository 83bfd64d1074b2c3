//! What the events of a pod, of its node and of its Job are made to tell.

use kubectl_jobinit::diagnosis::Kind::*;
use serde_json::{Value, json};

use crate::fixtures::*;
use crate::incident::{Incident, causes, expect, kinds, of, on_a_sound_node};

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
    for (state, word) in [
        (json!({"running": {}}), "record says running"),
        (
            json!({"terminated": {"exitCode": 137, "reason": "ContainerStatusUnknown"}}),
            "record says ContainerStatusUnknown",
        ),
    ] {
        let status =
            json!({"phase": "Failed", "containerStatuses": [{"name": "runner", "state": state}]});
        let runner = with(
            held_by(&[ARC], job()),
            json!({"metadata": {"annotations": annotations}, "status": status}),
        );
        for grace in [0, 30] {
            let pod = deleted(runner.clone(), -200_000, grace);
            let diagnosis =
                Incident { pod, node_has_vanished: true, ..Incident::default() }.diagnosis();
            assert_eq!(kinds(&diagnosis), [NodeGone, Finalizer, Deleted]);
            let remedy = if grace == 0 { "jobinit release -n ci" } else { "--force" };
            expect(&diagnosis, &[word, "GitHub is 42", "still running a job", remedy], &["Repair"]);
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
