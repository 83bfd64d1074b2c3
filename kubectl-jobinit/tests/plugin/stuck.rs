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

fn of_containers(labels: Value, statuses: &[Value]) -> Value {
    let containers = Vec::from_iter(statuses.iter().map(|status| json!({"name": status["name"]})));
    let spec = json!({"restartPolicy": "Never", "containers": containers});
    with(
        job(),
        json!({"metadata": {"labels": labels}, "spec": spec, "status": {"containerStatuses": statuses}}),
    )
}

#[test]
fn a_pod_in_which_one_container_has_failed_is() {
    for (statuses, expected) in [
        ([ended("step-build", 137, -400), runs("step-push", -500)], true),
        ([runs("maven", -500), ended("jnlp", 255, -400)], true),
        ([runs("first", -500), ended("second", 1, -400)], true),
        ([ended("step-build", 137, -5), runs("step-push", -500)], false),
        ([runs("work", -500), ended("istio-proxy", 1, -400)], false),
    ] {
        let pod = of_containers(json!({}), &statuses);
        assert_eq!(causes(pod.clone(), &[]).contains(&PartlyFailed), expected, "{pod}");
        expect(&on_a_sound_node(pod.clone(), &[]), &[], &["native sidecar"]);
        assert_eq!(is_stuck(pod), expected);
    }
    let gitlab = json!({"metadata": {"annotations": {"job.runner.gitlab.com/id": "7"}}});
    for (name, expected) in [("helper", true), ("postgres", false)] {
        let pod = of_containers(json!({}), &[runs("build", -500), ended(name, 1, -400)]);
        assert_eq!(is_stuck(with(pod, gitlab.clone())), expected);
    }
}

#[test]
fn a_controllers_own_container_is_not_to_become_a_sidecar() {
    for (label, statuses, controller) in [
        ("workflows.argoproj.io/workflow", [runs("wait", -500), ended("main", 0, -400)], "Argo"),
        (
            "buildkite.com/job-uuid",
            [runs("agent", -500), ended("container-0", 0, -400)],
            "Buildkite",
        ),
        ("unknown", [ended("work", 0, -400), runs("agent", -500)], "whatever made the pod"),
    ] {
        let diagnosis = on_a_sound_node(of_containers(json!({label: "a"}), &statuses), &[]);
        expect(&diagnosis, &["sidecar-outlives", controller], &["native sidecar", r#""fix""#]);
    }
    let checked_out = [ended("checkout", 0, -400), runs("container-0", -500)];
    assert!(!is_stuck(of_containers(json!({"buildkite.com/job-uuid": "a"}), &checked_out)));
    let meshed = of_containers(json!({}), &[runs("istio-proxy", -500), ended("work", 1, -400)]);
    expect(&on_a_sound_node(meshed, &[]), &["native sidecar"], &[]);
}
