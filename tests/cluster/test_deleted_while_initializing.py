"""Takes pods away in each way, asks the plugin before and after their records go, and runs what it prints."""

import json

import pytest

from harness import pods
from harness.kube import NODE
from harness.plugin import why
from harness.wait import until

AUDIT_LOG = "/var/log/audit.log"


def initializing_pod(namespace, name="pod", **fields):
    """A finalizer keeps its record, as if it were caught during its grace period."""
    spec = pods.spec(pods.container("true", **fields), init=[pods.under_jobinit(pods.SLEEPS, name="prepare")])
    pod = namespace.create(spec, name, finalizers=["example.com/keep"])
    pod.log("prepare").expect("started")
    until(lambda: pod.container()["state"]["waiting"]["reason"] == "PodInitializing", "PodInitializing")
    return pod


def explained_until_gone(pod, kind):
    answer = why(pod, "finalizer", kind, "stopped")
    assert "while it was initializing" in answer.text
    assert "container prepare was stopped by SIGTERM from outside the container" in answer.text
    answer.fix("finalizer")
    pod.wait_gone()
    return answer


def test_preemption(namespace):
    # The node has one of these, and every pod asks for it.
    slot = {"status": {"capacity": {"example.com/slot": "1"}, "allocatable": {"example.com/slot": "1"}}}
    namespace.kubectl("patch", "node", NODE, "--subresource=status", "-p", json.dumps(slot))
    namespace.kubectl("create", "priorityclass", "rivals", "--value=500")
    resources = {"limits": {"example.com/slot": "1"}}
    main = pods.under_jobinit(pods.SLEEPS, resources=resources)
    pod = initializing_pod(namespace, resources=resources)
    rival = namespace.create(pods.spec(main, priorityClassName="rivals"), "rival")
    assert "its priority is 0" in explained_until_gone(pod, "preempted").text

    answer = why(pod, "preempted")
    assert f"it made room for {namespace.name}/rival" in answer.text
    assert "rivals" in answer.check("preempted")
    created = answer.fix("preempted").split()[0].split("/")[1]
    rival.delete()
    namespace.create(pods.spec(main, priorityClassName=created), "next").wait_ready()
    rival = namespace.create(pods.spec(main, priorityClassName="rivals"), "next-rival")
    assert "preemption: 0/" in why(rival, "unschedulable").text


def test_eviction(namespace):
    pod = initializing_pod(namespace)
    pod.evict()
    answer = explained_until_gone(pod, "evicted")
    assert "\teviction\tlab\t" in answer.check("evicted", AUDIT_LOG=AUDIT_LOG).splitlines()[0]
    assert "a deletion and an eviction look alike" in why(pod, "unknown").text


def test_the_budget_that_stops_the_next_eviction(namespace):
    spec = pods.spec(pods.under_jobinit(pods.SLEEPS))
    first = namespace.create(spec, "first", labels={"job": "1"}, finalizers=["example.com/keep"])
    second = namespace.create(spec, "second", labels={"job": "2"})
    first.log().expect("started")
    second.wait_ready()
    first.evict()
    why(first, "finalizer", "evicted", "stopped").fix("evicted")
    namespace.kubectl("wait", "poddisruptionbudget/ci-jobs", "--for=jsonpath={.status.currentHealthy}=1")
    with pytest.raises(RuntimeError, match="would violate the pod's disruption budget"):
        second.evict()
    pending = initializing_pod(namespace, "pending")
    namespace.kubectl("label", "pod", "pending", "job=3")
    pending.evict()
    pending.ended("prepare")


def test_plain_deletion(namespace):
    pod = initializing_pod(namespace)
    namespace.kubectl("delete", "pod", pod.name, "--wait=false")
    explained_until_gone(pod, "deleted")
    answer = why(pod, "unknown")
    assert "it was told to stop while it was initializing" in answer.text
    assert "\tdelete\tlab\tkubectl/" in answer.check("unknown", AUDIT_LOG=AUDIT_LOG).splitlines()[0]


def test_eviction_by_the_kubelet(namespace):
    main = pods.under_jobinit(
        f"head -c 3000000 /dev/zero; {pods.SLEEPS}", resources={"limits": {"ephemeral-storage": "1Mi"}}
    )
    pod = namespace.create(pods.spec(main))
    pod.ended()
    # The kubelet may remove an evicted container before it has read its exit.
    assert "ephemeral" in why(pod, "evicted-by-kubelet", perhaps="stopped").text
    pod.delete()
    assert "ephemeral" in why(pod, "evicted-by-kubelet").text


def test_an_active_deadline(namespace):
    pod = namespace.create(pods.spec(pods.under_jobinit(pods.SLEEPS)))
    pod.log().expect("started")
    namespace.kubectl("patch", "pod", "pod", "-p", json.dumps({"spec": {"activeDeadlineSeconds": 1}}))
    why(pod, "deadline-exceeded", "stopped")
