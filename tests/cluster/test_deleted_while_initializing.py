"""Deletes a pod during its init containers in three ways, and runs the troubleshooting page's commands."""

import json

from harness import pods
from harness.docs import troubleshoot
from harness.kube import NODE
from harness.wait import until

SYMPTOM = "A pod is deleted during PodInitializing"


def initializing_pod(namespace, **fields):
    spec = pods.spec(pods.container("true", **fields), init=[pods.under_jobinit(pods.SLEEPS, name="prepare")])
    pod = namespace.create(spec)
    pod.log("prepare").expect("started")
    until(lambda: pod.container()["state"]["waiting"]["reason"] == "PodInitializing", "PodInitializing")
    return pod


def audit_trail(pod):
    return until(lambda: troubleshoot(pod, "Who deleted it", AUDIT_LOG="/var/log/audit.log"), "an audit entry")


def watched_until_gone(pod, remove):
    """Returns the page's view of a pod that a finalizer keeps, as if caught during its grace period."""
    keep = {"metadata": {"finalizers": ["example.com/keep"]}}
    pod.namespace.kubectl("patch", "pod", pod.name, "-p", json.dumps(keep))
    remove()
    pod.ended("prepare")
    view = troubleshoot(pod, SYMPTOM)
    troubleshoot(pod, "A finalizer")
    pod.wait_gone()
    assert "stopped by SIGTERM from outside the container" in view
    return view


def test_preemption(namespace):
    # The node has one of these, and both pods ask for it.
    slot = {"status": {"capacity": {"example.com/slot": "1"}, "allocatable": {"example.com/slot": "1"}}}
    namespace.kubectl("patch", "node", NODE, "--subresource=status", "-p", json.dumps(slot))
    resources = {"limits": {"example.com/slot": "1"}}
    pod = initializing_pod(namespace, resources=resources)
    assert "ci-jobs" in troubleshoot(pod, "Preemption")
    rival = pods.spec(pods.container("true", resources=resources), priorityClassName="ci-jobs")
    assert "PreemptionByScheduler" in watched_until_gone(pod, lambda: namespace.create(rival, "rival"))
    assert "Preempted" in troubleshoot(pod, SYMPTOM, block=1)
    assert "/scheduler" in audit_trail(pod)


def test_eviction(namespace):
    pod = initializing_pod(namespace)
    assert "EvictionByEvictionAPI" in watched_until_gone(pod, pod.evict)
    assert "create eviction" in audit_trail(pod)


def test_plain_deletion(namespace):
    pod = initializing_pod(namespace)
    view = watched_until_gone(pod, lambda: namespace.kubectl("delete", "pod", pod.name, "--wait=false"))
    assert "disruption: \n" in view
    assert "Killing" in troubleshoot(pod, SYMPTOM, block=1)
    assert "delete pod by lab with kubectl/" in audit_trail(pod)
