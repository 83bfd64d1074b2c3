//! Which pods count as stuck.

use kubectl_jobinit::diagnosis::Kind::*;
use serde_json::{Value, json};

use crate::fixtures::*;
use crate::incident::{causes, expect, of, on_a_sound_node};

fn is_stuck(pod: Value) -> bool {
    on_a_sound_node(pod, &[]).stuck
}

fn runs(name: &str, since: i64) -> Value {
    json!({"name": name, "state": {"running": {"startedAt": at(since)}}})
}

fn ended(name: &str, code: i32, time: i64) -> Value {
    json!({"name": name, "state": {"terminated": {"exitCode": code, "finishedAt": at(time)}}})
}

#[test]
fn a_pod_that_has_waited_two_seconds_is_not() {
    for (age, expected) in [(2, false), (40, true)] {
        for pod in [
            unscheduled("Unschedulable", "", -age),
            unscheduled("SchedulingGated", "", -age),
            waiting("ErrImagePull", -age),
            deleted(job(), 60 - age, 60),
            held_by(&["a/b"], deleted(exited(job(), 0, "Completed", ""), -age, 0)),
        ] {
            assert_eq!(is_stuck(pod.clone()), expected, "{pod}");
        }
    }
}

#[test]
fn a_node_that_is_on_its_way_gets_five_minutes() {
    let scale_up = [from("cluster-autoscaler", event("TriggeredScaleUp", "", -30))];
    for (age, expected) in [(200, false), (400, true)] {
        assert_eq!(
            on_a_sound_node(unscheduled("Unschedulable", "", -age), &scale_up).stuck,
            expected
        );
    }
}

#[test]
fn a_sidecar_that_outlives_the_job_is() {
    for (policy, statuses, expected) in [
        ("Never", [ended("work", 0, -300), runs("logs", -500)], true),
        ("OnFailure", [runs("istio-proxy", -500), ended("work", 0, -300)], true),
        ("Never", [ended("work", 0, -5), runs("logs", -500)], false),
        ("Never", [runs("work", -500), ended("fetch", 0, -300)], false),
        ("Never", [ended("step-one", 0, -300), runs("step-two", -500)], false),
        ("OnFailure", [ended("work", 1, -300), runs("logs", -500)], false),
        ("Always", [ended("work", 0, -300), runs("logs", -500)], false),
    ] {
        let containers = statuses.clone().map(|status| json!({"name": status["name"]}));
        let pod = with(
            job(),
            json!({"spec": {"restartPolicy": policy, "containers": containers}, "status": {"containerStatuses": statuses}}),
        );
        assert_eq!(causes(pod.clone(), &[]).contains(&SidecarOutlives), expected, "{pod}");
        assert_eq!(is_stuck(pod), expected);
    }
}

fn with_init(pod: Value, policy: &str, status: Value) -> Value {
    with(
        pod,
        json!({"spec": {"initContainers": [{"name": "init", "restartPolicy": policy}]}, "status": {"initContainerStatuses": [status]}}),
    )
}

#[test]
fn an_init_container_that_has_run_for_hours_is() {
    let initializing = waiting("PodInitializing", -9000);
    assert_eq!(causes(with_init(initializing.clone(), "", runs("init", -8000)), &[]), [InitHangs]);
    assert_eq!(causes(with_init(initializing, "", runs("init", -900)), &[]), []);
    assert_eq!(causes(with_init(job(), "Always", runs("init", -8000)), &[]), []);
}

#[test]
fn a_finished_pods_native_sidecar_is_no_cause() {
    for code in [137, 143, 1] {
        let after = |pod| causes(with_init(pod, "Always", ended("init", code, -1)), &[]);
        assert_eq!(after(exited(job(), 0, "Completed", "")), []);
        assert_eq!(after(exited(job(), 3, "Error", "")), [Failed]);
    }
    assert_eq!(causes(with_init(job(), "Always", ended("init", 1, -1)), &[]), [Failed]);
}

#[test]
fn a_gitlab_pod_far_past_its_timeout_is() {
    let annotations =
        json!({"job.runner.gitlab.com/timeout": "1h0m0s", "job.runner.gitlab.com/id": "77"});
    let aged = |age: i64| {
        with(
            job(),
            json!({"metadata": {"creationTimestamp": at(-age), "annotations": annotations}}),
        )
    };
    assert!(!is_stuck(aged(3900)));
    let diagnosis = on_a_sound_node(aged(90_000), &[]);
    assert_eq!(diagnosis.stuck_seconds, Some(86_400));
    expect(&diagnosis, &["past-timeout", r#""gitlabJob":{"id":"77""#], &["--force"]);
}

#[test]
fn a_pod_on_a_node_that_is_starting_gets_five_minutes() {
    for (age, expected) in [(2, false), (400, true)] {
        assert_eq!(of(waiting("ContainerCreating", -age), node("False"), &[]).stuck, expected);
    }
    assert!(of(job(), node("False"), &[]).stuck);
}
