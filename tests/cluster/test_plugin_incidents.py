"""Incidents that the evidence beyond the pod explains: its node's events, its Job's, and webhooks."""

import json

import yaml

from harness import BUSYBOX, RECIPES, pods, records
from harness.kube import request
from harness.plugin import jobinit, stuck, why
from harness.wait import until


def create_job(namespace, pod_spec, **fields):
    spec = {"template": {"spec": pod_spec}, "backoffLimit": 0, **fields}
    namespace.apply({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "batch"}, "spec": spec})


def test_karpenter_and_a_spot_interruption(namespace):
    def evicted(name):
        node = f"{namespace.name}-{name}"
        records.add_node(node)
        pod = records.add_pod(namespace, name, node, {"build": records.running(60)})
        records.add_event(pod, "default-scheduler", "Scheduled", f"Successfully assigned x/{name} to {node}")
        records.add_event(pod, "karpenter", "Evicted", "Evicted pod: Underutilized")
        pod.evict()
        return pod, node

    (consolidated, first), (interrupted, second) = evicted("consolidated"), evicted("interrupted")
    records.add_event(second, "karpenter", "SpotInterrupted", "Spot interruption warning was triggered", "Warning")
    assert "karpenter.sh/do-not-disrupt" in why(consolidated, "in-grace", "evicted").text
    records.force_delete(interrupted)
    namespace.kubectl("delete", "node", first, second)
    text = why(interrupted, "spot-interruption", "evicted").text
    assert "the node's event SpotInterrupted from karpenter" in text
    assert "budget" not in text


def test_a_jobs_deadline(namespace):
    create_job(namespace, pods.spec(pods.container("true"), nodeSelector={"absent": "true"}), activeDeadlineSeconds=2)
    pod = namespace.nth_pod(0)
    pod.wait_gone()
    assert "its Job ran past its activeDeadlineSeconds" in why(pod, "deadline-exceeded", perhaps="unschedulable").text
    answer = json.loads(jobinit(namespace.env, "why", "job/batch", "-ojson").stdout)
    assert [cause["kind"] for cause in answer["jobs"][0]["causes"]] == ["deadline-exceeded"]
    assert [item["name"] for item in answer["items"]] == [pod.name]


def test_a_jobs_quota(namespace):
    namespace.kubectl("create", "quota", "none", "--hard=pods=0")
    until(lambda: namespace.kubectl("get", "quota", "none", "-o", "jsonpath={.status.used}"), "the quota to count")
    create_job(namespace, pods.spec(pods.container("true")))
    until(lambda: "exceeded quota" in jobinit(namespace.env, "why", "job/batch").stdout, "the Job's event")
    # As if it had been refused for some time.
    event = json.load(request("GET", f"{namespace.path}/events"))["items"][0]
    namespace.kubectl(
        "patch", "event", event["metadata"]["name"], "-p", json.dumps({"firstTimestamp": records.ago(99)})
    )
    result = jobinit(namespace.env, "why", "--exit-code")
    assert result.returncode == 3
    assert result.stdout.startswith("1 Job: the Job cannot create a pod")
    namespace.kubectl("delete", "job", "batch", "--wait=false")


def test_a_finalizer_that_a_webhook_blocks(namespace):
    create_job(namespace, pods.spec(pods.container("true"), nodeSelector={"absent": "true"}))
    pod = namespace.nth_pod(0)
    webhook = {
        "name": "policy.example.com",
        "clientConfig": {"url": "https://127.0.0.1:1/"},
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace.name}},
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"], "operations": ["UPDATE"]}],
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
    }
    kind = {"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration"}
    namespace.apply(kind | {"metadata": {"name": namespace.name}, "webhooks": [webhook]})

    def is_refused():
        try:
            namespace.kubectl("label", "pod", pod.name, "a=b", "--dry-run=server")
        except RuntimeError:
            return True

    until(is_refused, "the webhook to count")
    pod.begin_deletion()
    answer = why(pod, "finalizer")
    assert "the admission webhook policy.example.com" in answer.text
    assert 'failed calling webhook "policy.example.com"' in answer.check("finalizer")
    namespace.kubectl("delete", "validatingwebhookconfiguration", namespace.name)
    namespace.kubectl("delete", "job", "batch", "--wait=false")
    pod.wait_gone()


def test_pods_that_cannot_be_placed(namespace):
    gated = namespace.create(
        pods.spec(pods.container("true"), schedulingGates=[{"name": "example.com/queue"}]), "gated"
    )
    text = why(gated, "unschedulable").text
    assert "example.com/queue" in text
    assert "add a node" not in text
    greedy = pods.container("true", resources={"requests": {"cpu": "999"}})
    refused = namespace.create(pods.spec(greedy, nodeName="lab"), "refused")
    assert "refused by its node's kubelet (OutOfcpu)" in why(refused, "disrupted").text
    refused.delete()
    assert "event OutOfcpu from kubelet" in why(refused, "disrupted").text


def test_the_list_agrees_with_each_pods_answer(namespace):
    node = namespace.name
    records.add_node(node)
    ended = {"terminated": {"exitCode": 0, "finishedAt": records.ago(600)}}
    gitlab = {"job.runner.gitlab.com/timeout": "1h0m0s", "job.runner.gitlab.com/id": "77"}
    waits = {"waiting": {"reason": "PodInitializing"}}
    records.add_pod(namespace, "sidecar", node, {"work": ended, "proxy": records.running(900)})
    failed = {"terminated": {"exitCode": 137, "finishedAt": records.ago(600)}}
    records.add_pod(namespace, "steps", node, {"step-build": failed, "step-push": records.running(900)})
    records.add_pod(namespace, "init", node, {"work": waits}, "Pending", init={"wait": records.running(9000)})
    records.add_pod(namespace, "orphan", node, {"build": records.running(90000)}, annotations=gitlab)
    records.add_pod(namespace, "sound", node, {"build": records.running(600)}, annotations=gitlab)
    unmounted = records.add_pod(namespace, "unmounted", node, {"build": waits}, "Pending")
    records.set_status(unmounted, startTime=records.ago(60))
    records.add_event(unmounted, "kubelet", "FailedMount", "no such secret", "Warning")

    def causes(*arguments):
        items = yaml.safe_load(jobinit(namespace.env, "why", "-oyaml", *arguments).stdout)["items"]
        return {item["name"]: [(it["kind"], it["steps"]) for it in item["causes"]] for item in items if item["stuck"]}

    listed = causes()
    assert {name: found[0][0] for name, found in listed.items()} == {
        "sidecar": "sidecar-outlives",
        "steps": "partly-failed",
        "init": "init-hangs",
        "orphan": "past-timeout",
        "unmounted": "cannot-start",
    }
    assert causes(*(f"{namespace.name}/{name}" for name in namespace.pods)) == listed
    assert "GitLab job 77" in jobinit(namespace.env, "why").stdout

    saved = namespace.kubectl("get", "pods,events", "-oyaml")
    offline = jobinit(namespace.env | {"KUBECONFIG": "/absent"}, "why", "-f", "-", "--at=now", "-oname", stdin=saved)
    assert offline.stdout.split() == [f"pod/{name}" for name in sorted(listed)]
    namespace.kubectl("delete", "node", node)


def test_a_runner_that_finishes_its_job_under_the_recipe(namespace):
    spec = yaml.safe_load((RECIPES / "arc-scale-set-values.yaml").read_text())["template"]["spec"]
    (runner,) = spec["containers"]
    worker = "printf Runner.Worker >/proc/$$$$/comm; echo started; while :; do sleep 1; done"
    runner |= {"image": BUSYBOX, "command": [*runner["command"][:-1], "sh", "-c", worker]}
    pod = namespace.create(spec)
    pod.log("runner").expect("started")
    pod.evict()
    text = why(pod, "in-grace", "evicted").text
    assert "This is no fault" in text
    assert "--force" not in text
    assert not stuck(namespace)
    pod.exec("runner", "sh", "-c", "kill -KILL $(grep -lx Runner.Worker /proc/[0-9]*/comm | cut -d/ -f3)")
