//! Advice that must be given, and advice that would do harm.

use kubectl_jobinit::diagnosis::Kind::*;
use serde_json::{Value, json};

use crate::fixtures::*;
use crate::incident::{Incident, expect, kinds, of, on_a_sound_node};

fn evicted() -> Value {
    deleted(disrupted(job(), "EvictionByEvictionAPI"), 25, 30)
}

#[test]
fn a_priority_goes_by_the_rival_and_preempts_nobody() {
    let preempted = with(
        event("Preempted", "", -5),
        json!({"related": {"namespace": "prod", "name": "rival", "uid": "uid-rival"}}),
    );
    let against = |rival: Value| {
        Incident { rival, events: vec![preempted.clone()], ..Incident::default() }.diagnosis()
    };
    let rival = |priority: i64| with(running("rival"), json!({"spec": {"priority": priority}}));
    expect(
        &against(rival(50_000)),
        &["--value=50000 --preemption-policy=Never", "prod/rival"],
        &[],
    );
    expect(
        &against(rival(2_000_001_000)),
        &["No priority class can win"],
        &["create priorityclass"],
    );
    let successor = with(rival(7), json!({"metadata": {"uid": "another"}}));
    for unknown in [Value::Null, successor] {
        expect(
            &against(unknown),
            &["priority is not known", "preemptionPolicy: Never"],
            &["create priorityclass"],
        );
    }
    expect(
        &on_a_sound_node(Value::Null, &[event("Preempting", "to admit critical pod", -1)]),
        &["No priority class can win"],
        &[],
    );
}

#[test]
fn each_evictor_is_named_with_its_own_remedy() {
    let descheduled = "pod eviction from worker node by sigs.k8s.io/descheduler";
    for (announcement, evictor, remedy) in [
        (
            from("karpenter", event("Evicted", "Evicted pod: Underutilized", -5)),
            "evicted by Karpenter",
            "karpenter.sh/do-not-disrupt",
        ),
        (
            from("karpenter", event("Evicted", "Evicted pod: Forceful Termination", -5)),
            "evicted by Karpenter",
            "not consolidation",
        ),
        (
            from("karpenter", event("Disrupted", "Deleting the pod", -5)),
            "deleted by Karpenter",
            "NodePool's terminationGracePeriod",
        ),
        (
            from("cluster-autoscaler", event("ScaleDown", "", -5)),
            "evicted by cluster-autoscaler",
            "safe-to-evict",
        ),
        (
            from("", event("LowNodeUtilization", descheduled, -5)),
            "evicted by the descheduler",
            "descheduler's policy",
        ),
    ] {
        for pod in [evicted(), Value::Null] {
            expect(
                &on_a_sound_node(pod, std::slice::from_ref(&announcement)),
                &[evictor, remedy],
                &["poddisruptionbudget", "do not tell"],
            );
        }
    }
    let marked =
        with(node("True"), json!({"spec": {"taints": [{"key": "karpenter.sh/disrupted"}]}}));
    expect(&of(evicted(), marked, &[]), &["evicted by Karpenter"], &[]);
    expect(&on_a_sound_node(evicted(), &[]), &["depends on who it was", "AUDIT_LOG"], &["budget"]);
}

#[test]
fn nothing_is_offered_that_would_block_the_drain_of_a_spot_node() {
    let cordoned = with(node("True"), json!({"spec": {"unschedulable": true}}));
    expect(
        &of(evicted(), cordoned.clone(), &[]),
        &["evicted by a drain", "pod_disruption_budget", "get poddisruptionbudgets"],
        &[],
    );
    let spot =
        with(cordoned, json!({"metadata": {"labels": {"eks.amazonaws.com/capacityType": "SPOT"}}}));
    expect(&of(evicted(), spot, &[]), &["Do not block"], &["budget"]);

    let events = [
        from("karpenter", event("Evicted", "Evicted pod", -5)),
        on_node(event("SpotInterrupted", "", -9)),
    ];
    let diagnosis = on_a_sound_node(evicted(), &events);
    assert_eq!(kinds(&diagnosis), [InGrace, SpotInterruption, Evicted]);
    expect(&diagnosis, &["on-demand"], &["budget", "do-not-disrupt"]);
}

#[test]
fn a_runner_that_finishes_its_job_is_no_fault() {
    let draining = deleted(disrupted(job(), "EvictionByEvictionAPI"), 3000, 3600);
    let runner = |fields: Value| {
        let statuses = json!([{"name": "runner", "state": {"running": {}}}]);
        with(
            draining.clone(),
            json!({"spec": {"containers": [with(json!({"name": "runner"}), fields)]}, "status": {"containerStatuses": statuses}}),
        )
    };
    for pod in [
        runner(
            json!({"command": ["/jobinit/jobinit", "--grace=3600s", "--pre-stop=busy() {", "--", "run.sh"]}),
        ),
        runner(json!({"env": [{"name": "JOBINIT_HOLD_WHILE"}]})),
        runner(json!({"env": [{"name": "CI_SERVER_URL"}, {"name": "RUNNER_EXECUTOR"}]})),
        held_by(
            &[ARC],
            runner(
                json!({"command": ["/jobinit/jobinit", "--single-child", "--", "entrypoint.sh"]}),
            ),
        ),
    ] {
        let diagnosis = on_a_sound_node(pod.clone(), &[]);
        assert!(!diagnosis.stuck);
        expect(&diagnosis, &["no fault"], &["--force", "patch", "under jobinit"]);
        assert!(on_a_sound_node(deleted(pod, -60, 3600), &[]).stuck);
    }
}

#[test]
fn a_forced_deletion_is_offered_only_when_overdue_and_never_in_a_stateful_set() {
    expect(&on_a_sound_node(deleted(job(), 10, 30), &[]), &[], &["--force"]);
    let overdue = deleted(job(), -60, 30);
    expect(&on_a_sound_node(overdue.clone(), &[]), &["--force"], &[]);
    let stateful =
        with(overdue, json!({"metadata": {"ownerReferences": [{"kind": "StatefulSet"}]}}));
    expect(&on_a_sound_node(stateful, &[]), &[], &["--force"]);
}

#[test]
fn a_longer_grace_period_is_not_advised_where_it_does_not_count() {
    let report = "jobinit: stopped by SIGTERM from outside the container after 9s\n1s into the \
                  stop, still waiting for tofu (pid 9)";
    for message in [report, ""] {
        let status = json!({"status": {"reason": "Evicted", "message": "The node was low on resource: memory."}});
        let pod = with(exited(job(), 137, "Error", message), status);
        expect(
            &on_a_sound_node(pod, &[]),
            &["give 2 s", "short of memory"],
            &["lengthen", "not tell"],
        );
    }
    let killed = exited(job(), 137, "Error", report);
    expect(&on_a_sound_node(killed.clone(), &[]), &["lengthen"], &[]);
    expect(
        &on_a_sound_node(deleted(killed.clone(), 0, 5), &[]),
        &["less than its grace period"],
        &["lengthen"],
    );
    expect(
        &on_a_sound_node(killed, &[on_node(event("SpotInterruption", "", -100))]),
        &["spot notice caps"],
        &["lengthen"],
    );
}

#[test]
fn a_stopped_job_is_not_told_to_report_success() {
    expect(
        &on_a_sound_node(exited(evicted(), 143, "Error", STOPPED), &[]),
        &["ended in time"],
        &["REMAP"],
    );
}

#[test]
fn a_node_is_advised_only_where_room_is_lacking() {
    let gated = with(
        unscheduled("SchedulingGated", "", -99),
        json!({"spec": {"schedulingGates": [{"name": "kueue.x-k8s.io/admission"}]}}),
    );
    expect(&on_a_sound_node(gated, &[]), &["kueue.x-k8s.io/admission"], &["add a node"]);
    let pending = |message| on_a_sound_node(unscheduled("Unschedulable", message, -99), &[]);
    expect(
        &pending("pod has unbound immediate PersistentVolumeClaims"),
        &["volume claim"],
        &["add a node"],
    );
    expect(&pending("3 node(s) had untolerated taint"), &["tolerations"], &["add a node"]);
    expect(&pending("3 Insufficient cpu"), &["add a node"], &[]);
}

#[test]
fn only_a_webhook_that_judges_updates_of_pods_is_suspected() {
    let webhook = |name, operation| json!({"name": name, "rules": [{"apiGroups": ["*"], "resources": ["pods"], "operations": [operation]}]});
    let incident = Incident {
        pod: held_by(
            &["batch.kubernetes.io/job-tracking"],
            deleted(exited(job(), 0, "Completed", ""), -99, 0),
        ),
        webhooks: vec![
            json!({"webhooks": [webhook("policy.example.com", "UPDATE"), webhook("injector.example.com", "CREATE")]}),
        ],
        ..Incident::default()
    };
    expect(
        &incident.diagnosis(),
        &["policy.example.com", "--dry-run=server", "uid-job"],
        &["injector", "Repair the Job"],
    );
}

#[test]
fn an_empty_probe_message_may_be_a_timeout() {
    let diagnosis = on_a_sound_node(job(), &[event("Unhealthy", "Liveness probe failed: ", -5)]);
    expect(&diagnosis, &["older kubelets", "timeoutSeconds", "pgrep"], &[]);
}

#[test]
fn the_termination_handler_is_never_asked_to_wait() {
    let by_the_handler = |event| from("aws-node-termination-handler", event);
    let eviction = by_the_handler(event("PodEviction", "Pod evicted due to node drain", -5));
    let drain = on_node(by_the_handler(event("CordonAndDrain", "", -4)));
    for sign in [eviction.clone(), drain] {
        expect(
            &on_a_sound_node(evicted(), &[sign]),
            &["evicted by aws-node-termination-handler", "Do not block"],
            &["budget", "wait for them"],
        );
    }
    let rebalance = on_node(by_the_handler(event("RebalanceRecommendation", "", -9)));
    expect(&on_a_sound_node(evicted(), &[eviction, rebalance]), &["only recommended"], &["budget"]);
}

#[test]
fn a_budget_is_not_offered_for_a_node_that_may_have_been_spot() {
    let cordon = on_node(from("kubelet", event("NodeNotSchedulable", "", -9)));
    expect(&of(evicted(), Value::Null, &[cordon]), &["evicted by a drain"], &["budget"]);
}

#[test]
fn the_schedulers_obstacle_gets_its_own_remedy() {
    for (message, remedy) in [
        ("1 node(s) had volume node affinity conflict, 2 Insufficient cpu", "add a node"),
        ("3 node(s) had volume node affinity conflict", "volume's zone"),
        ("3 node(s) were unschedulable", "cordoned"),
        ("3 node(s) had untolerated taint {node.kubernetes.io/disk-pressure: }", "do not make"),
        ("3 node(s) didn't have free ports for the requested pod ports", "scheduler's message"),
    ] {
        let diagnosis = on_a_sound_node(unscheduled("Unschedulable", message, -99), &[]);
        expect(&diagnosis, &[remedy], &["its selector", "More nodes do not help"]);
    }
}

#[test]
fn a_network_plugins_failure_does_not_get_the_node_rebooted() {
    let failure = event("FailedKillPod", "failed to destroy network for sandbox", -5);
    expect(&on_a_sound_node(deleted(job(), -99, 30), &[failure]), &["CNI"], &["reboot", "state D"]);
}

#[test]
fn a_webhook_is_not_blamed_for_what_a_controller_may_be_waiting_for() {
    let forced = held_by(&["batch.kubernetes.io/job-tracking"], deleted(job(), -99, 0));
    expect(&of(forced, node("Unknown"), &[]), &["still says Running"], &["Most often"]);
}

#[test]
fn a_change_to_a_nodepool_comes_with_what_it_sets_off() {
    for announcement in [event("Disrupted", "", -5), event("Evicted", "Forceful Termination", -5)] {
        let diagnosis = on_a_sound_node(evicted(), &[from("karpenter", announcement)]);
        expect(&diagnosis, &["replace all of that NodePool's nodes"], &[]);
    }
}

#[test]
fn an_autoscaler_at_its_limit_is_not_a_wrong_selector() {
    let pod = unscheduled("Unschedulable", "3 node(s) didn't match Pod's node selector", -99);
    for refusal in [
        from("cluster-autoscaler", event("NotTriggerScaleUp", "1 max node group size reached", -5)),
        from("karpenter", event("FailedScheduling", "node limits have been exhausted", -5)),
        from(
            "karpenter",
            event("FailedScheduling", "instance types exceed limits for nodepool", -5),
        ),
    ] {
        expect(&on_a_sound_node(pod.clone(), &[refusal]), &["reached a limit"], &["its selector"]);
    }
}

#[test]
fn the_kubelets_reason_gets_its_own_remedy() {
    for (message, remedy) in [
        ("The node was low on resource: pids.", "process IDs"),
        ("Pod was terminated in response to imminent node shutdown.", "spot node"),
    ] {
        let status =
            json!({"status": {"phase": "Failed", "reason": "Evicted", "message": message}});
        expect(&of(with(job(), status), Value::Null, &[]), &[remedy], &["requests and limits"]);
    }
}

const FIX: &str = r#""purpose":"fix""#;

fn in_gitlab(pod: Value) -> Value {
    with(pod, json!({"metadata": {"annotations": {"job.runner.gitlab.com/id": "7"}}}))
}

#[test]
fn a_gitlab_job_gets_no_class_that_would_defeat_pause_pods() {
    let related = json!({"related": {"namespace": "prod", "name": "rival"}});
    let incident = Incident {
        pod: in_gitlab(disrupted(job(), "PreemptionByScheduler")),
        rival: with(running("rival"), json!({"spec": {"priority": 50_000}})),
        events: vec![with(event("Preempted", "", -5), related)],
        ..Incident::default()
    };
    expect(&incident.diagnosis(), &["pause-pod=true", "priority_class_name"], &[FIX]);
}

#[test]
fn karpenters_deadline_may_be_a_repair() {
    let deletion = from("karpenter", event("Disrupted", "Deleting the pod", -5));
    let gone = |events: &[Value]| on_a_sound_node(Value::Null, events);
    expect(&gone(std::slice::from_ref(&deletion)), &["repairs an unhealthy node"], &[FIX]);
    let fault = on_node(event("InstanceUnhealthy", "", -9));
    expect(&gone(&[deletion, fault]), &["was unhealthy"], &[FIX, "terminationGracePeriod"]);
}

#[test]
fn a_gitlab_pod_that_reached_its_deadline_is_not_given_a_longer_timeout() {
    let status = json!({"status": {"reason": "DeadlineExceeded"}});
    let pod = in_gitlab(with(exited(job(), 143, "Error", ""), status));
    expect(&on_a_sound_node(pod.clone(), &[]), &["probably lost it"], &["Raise"]);
    expect(&on_a_sound_node(deleted(pod, 25, 30), &[]), &["job's page"], &["Raise"]);
}

#[test]
fn each_container_of_a_gitlab_pod_has_its_own_limit() {
    for (name, setting) in [
        ("build", "(memory_limit"),
        ("helper", "(helper_memory_limit"),
        ("svc-0", "(service_memory_limit"),
        ("postgres", "(service_memory_limit"),
    ] {
        let mut pod = in_gitlab(exited(job(), 137, "OOMKilled", ""));
        pod["status"]["containerStatuses"][0]["name"] = name.into();
        pod["spec"]["containers"][0] =
            json!({"name": name, "resources": {"limits": {"memory": "1Gi"}}});
        expect(&on_a_sound_node(pod, &[]), &[setting], &[]);
    }
    let message = r#"Container postgres exceeded its local ephemeral storage limit "1Gi"."#;
    let evicted = with(job(), json!({"status": {"reason": "Evicted", "message": message}}));
    expect(&on_a_sound_node(in_gitlab(evicted), &[]), &["service_ephemeral_storage_limit"], &[]);
}

#[test]
fn no_webhook_is_blamed_in_a_cluster_that_has_none() {
    let finished = deleted(exited(job(), 0, "Completed", ""), -99, 0);
    let pod = held_by(&["batch.kubernetes.io/job-tracking"], finished);
    expect(&on_a_sound_node(pod, &[]), &["kube-controller-manager", "--dry-run"], &["webhook"]);
}

#[test]
fn a_probe_that_the_runtime_could_not_start_is_not_to_be_corrected() {
    let errored = |why: &str| {
        let message = format!("Liveness probe errored: rpc error: OCI runtime exec failed: {why}");
        on_a_sound_node(job(), &[event("Unhealthy", &message, -5)])
    };
    expect(&errored("cannot exec in a stopped container"), &["by the runtime"], &[FIX]);
    expect(&errored("executable file not found in $PATH"), &["add that program"], &[]);
}

#[test]
fn no_grace_setting_is_advised_where_the_pods_period_is_the_deadline() {
    let after = |last_line: &str| {
        on_a_sound_node(exited(job(), 137, "Error", &format!("{STOPPED}\n{last_line}")), &[])
    };
    let cut_off = after("29s into the stop, still waiting for tofu (pid 9)");
    expect(&cut_off, &["lengthen the pod's grace period"], &["JOBINIT_GRACE"]);
    let killed = "the stop took 4s; killed at the 4s deadline: tofu (pid 9";
    expect(&after(&format!("{killed})")), &["With neither"], &["lengthen"]);
    expect(&after(&format!("{killed}, ignores SIGTERM)")), &["handle the signal"], &["JOBINIT_"]);
}
