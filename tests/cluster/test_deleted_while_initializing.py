"""Takes pods away in each way, asks the plugin before and after their records go, and runs what it prints."""

import json

from harness import pods
from harness.kube import NODE
from harness.plugin import jobinit, why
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
    namespace.kubectl("create", "priorityclass", "rivals", "--value=50000")
    resources = {"limits": {"example.com/slot": "1"}}
    main = pods.under_jobinit(pods.SLEEPS, resources=resources)
    pod = initializing_pod(namespace, resources=resources)
    rival = namespace.create(pods.spec(main, priorityClassName="rivals"), "rival")
    assert "its priority is 0" in explained_until_gone(pod, "preempted").text
    audited = jobinit(namespace.env, "why", "-f", AUDIT_LOG, f"{namespace.name}/pod").stdout
    assert "Cause: it was preempted" in audited

    answer = why(pod, "preempted")
    assert f"it made room for {namespace.name}/rival" in answer.text
    created = answer.fix("preempted").split()[0].split("/")[1]
    rival.delete()

    # The next job waits for a pod of lower priority, and is then safe from the rival.
    production = namespace.create(pods.spec(main), "production")
    production.wait_ready()
    job = namespace.create(pods.spec(main, priorityClassName=created), "next")
    assert "preemptionPolicy=Never" in why(job, "unschedulable").text
    assert not why(production).kinds
    production.delete()
    job.wait_ready()
    rival = namespace.create(pods.spec(main, priorityClassName="rivals"), "next-rival")
    assert "preemption: 0/" in why(rival, "unschedulable").text
    assert not why(job).kinds
    namespace.kubectl("delete", "priorityclass", "rivals", created)


def test_eviction(namespace):
    pod = initializing_pod(namespace)
    pod.evict()
    answer = explained_until_gone(pod, "evicted")
    assert "it was evicted by lab" in answer.check("evicted", AUDIT_LOG=AUDIT_LOG)
    assert "a deletion and an eviction look alike" in why(pod, "unknown").text


def test_plain_deletion(namespace):
    pod = initializing_pod(namespace)
    namespace.kubectl("delete", "pod", pod.name, "--wait=false")
    explained_until_gone(pod, "deleted")
    answer = why(pod, "unknown")
    assert "it was told to stop while it was initializing" in answer.text
    assert "deleted by lab (kubectl/" in answer.check("unknown", AUDIT_LOG=AUDIT_LOG)


def test_eviction_by_the_kubelet(namespace):
    main = pods.under_jobinit(
        f"head -c 3000000 /dev/zero; {pods.SLEEPS}", resources={"limits": {"ephemeral-storage": "1Mi"}}
    )
    pod = namespace.create(pods.spec(main))
    pod.ended()
    # The kubelet may remove an evicted container before it has read its exit.
    assert "its own disk limit" in why(pod, "evicted-by-kubelet", perhaps="stopped").text
    pod.delete()
    assert "ephemeral" in why(pod, "evicted-by-kubelet").text


def test_an_active_deadline(namespace):
    pod = namespace.create(pods.spec(pods.under_jobinit(pods.SLEEPS)))
    pod.log().expect("started")
    namespace.kubectl("patch", "pod", "pod", "-p", json.dumps({"spec": {"activeDeadlineSeconds": 1}}))
    why(pod, "deadline-exceeded", "stopped")
