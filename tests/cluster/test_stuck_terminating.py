"""Reproduces each cause of a pod stuck in Terminating, asks the plugin, and runs what it prints."""

import json
import re
import time

from harness import GITLAB, gitlab, pods, records
from harness.hung_mount import hung_mount
from harness.plugin import CLEANS_UP_FOR_LONG, stuck, stuck_for, why
from harness.wait import until

KEPT = {"finalizers": ["example.com/keep"]}


def test_pid_1_ignores_term(namespace, record_property):
    grace = 10
    pod = namespace.create(gitlab.job_pod(GITLAB, source=None, grace=grace), **KEPT)
    gitlab.start_job(pod, "attach", gitlab.CLEANS_UP).expect("started")
    start = time.monotonic()
    pod.begin_deletion()
    assert pod.ended("build")["exitCode"] == 137
    seconds = time.monotonic() - start
    record_property(f"stopped, with no init and a {grace} s grace, in", seconds)
    assert seconds >= grace - 1
    answer = why(pod, "finalizer", "outlasted-grace", "outlasted-grace")
    assert "container build did not stop when told to" in answer.text
    assert "start the next pods under jobinit" in answer.text


def test_containers_inside_their_grace(namespace):
    bare = pods.container("sh", "-c", pods.SLEEPS, name="bare")
    pod = namespace.create(pods.spec(bare, pods.under_jobinit(CLEANS_UP_FOR_LONG), grace=120))
    for name in ("bare", "main"):
        pod.log(name).expect("started")
    assert not stuck(namespace)
    pod.begin_deletion()
    answer = why(pod, "in-grace", "deleted")
    assert "containers bare, main are still running inside the grace period" in stuck_for(pod)
    assert answer.check("in-grace") == "sleep\nstatus 0\n"
    until(lambda: re.search(r"(?s)^jobinit\n.*waiting for sleep", answer.check("in-grace", 1)), "jobinit's report")
    assert "--force" not in answer.text


def test_a_process_in_state_d(namespace, tmp_path):
    (tmp_path / "data").mkdir()
    volume = {"name": "node", "hostPath": {"path": str(tmp_path)}}
    mount = {"name": "node", "mountPath": "/node", "mountPropagation": "HostToContainer"}
    script = "echo started; until [ -e /node/mounted ]; do sleep 0.1; done; /bin/stat /node/data/file & wait"
    pod = namespace.create(
        pods.spec(pods.under_jobinit(script, "--grace=3s", mounts=[mount]), volumes=[volume], grace=3)
    )
    pod.log().expect("started")
    with hung_mount(tmp_path / "data") as take_request:
        (tmp_path / "mounted").touch()
        take_request()
        pod.begin_deletion()
        answer = why(pod, "overdue")
        assert "SIGKILL is overdue" in stuck(namespace)["pod"]
        assert re.search(r" D.* stat$", answer.check("overdue"), re.MULTILINE)
    pod.wait_gone()
    assert "stat (pid " in pod.ended()["message"]


def test_finalizers(namespace):
    finalizers = ["actions.summerwind.dev/runner-pod", "example.com/other"]
    pod = namespace.create(pods.spec(pods.under_jobinit(pods.SLEEPS), grace=5), finalizers=finalizers)
    pod.log().expect("started")
    pod.begin_deletion()
    answer = why(pod, "finalizer", "finalizer", "stopped")
    assert all(finalizer in stuck_for(pod) for finalizer in finalizers)
    assert answer.text.index("skips deregistering the runner") < answer.text.index(
        answer.command("finalizer", "fix") + "\n"
    )
    answer.fix("finalizer")
    assert json.loads(namespace.kubectl("get", "pod", "pod", "-ojsonpath={.metadata.finalizers}")) == finalizers[1:]
    why(pod, "finalizer", "stopped").fix("finalizer")
    pod.wait_gone()


def pod_on_a_lost_node(namespace, **metadata):
    """A node with no kubelet is what the control plane is left with when a machine vanishes."""
    node = namespace.name
    namespace.apply({"apiVersion": "v1", "kind": "Node", "metadata": {"name": node}})
    until(lambda: "Unknown" in namespace.kubectl("get", "node", node, "-ojson"), "the node to be missed")
    return namespace.create(pods.spec(pods.under_jobinit(pods.SLEEPS), grace=1, nodeName=node), **metadata)


def test_an_unready_node(namespace):
    pod = pod_on_a_lost_node(namespace)
    pod.begin_deletion()
    answer = why(pod, "node-not-ready")
    assert "out-of-service" not in answer.text
    assert "Unknown" in answer.check("node-not-ready")
    silent = {"conditions": [{"type": "Ready", "lastTransitionTime": records.ago(600)}]}
    namespace.kubectl("patch", "node", namespace.name, "--subresource=status", "-p", json.dumps({"status": silent}))
    answer = why(pod, "node-not-ready")
    assert stuck(namespace) == {"pod": f"its node {namespace.name} is not ready"}
    answer.fix("node-not-ready")
    pod.wait_gone()
    namespace.kubectl("delete", "node", namespace.name)


def test_a_vanished_node_and_a_finalizer(namespace):
    spec = pods.spec(pods.under_jobinit(pods.SLEEPS), grace=1, nodeName=namespace.name)
    pod = namespace.create(spec, **KEPT)
    pod.begin_deletion()
    answer = why(pod, "node-gone", "finalizer")
    assert "has vanished" in stuck(namespace)["pod"]
    answer.fix("node-gone")
    answer.fix("finalizer")
    pod.wait_gone()


def test_a_pod_that_is_collected_after_its_node(namespace):
    pod = namespace.create(pods.spec(pods.under_jobinit(pods.SLEEPS), nodeName=namespace.name), **KEPT)
    until(lambda: pod.status.get("phase") == "Failed", "the pod to be collected")
    why(pod, "node-gone", "finalizer", "garbage-collected").fix("finalizer")
    pod.wait_gone()


def test_an_eviction_by_a_taint(namespace):
    pod = pod_on_a_lost_node(namespace)
    namespace.kubectl("taint", "node", namespace.name, "example.com/broken:NoExecute")
    assert "the node has the taint example.com/broken" in why(pod, "node-not-ready", "taint-eviction").text
    namespace.kubectl("delete", "pod", "pod", "--force")
    why(pod, "taint-eviction")
    namespace.kubectl("delete", "node", namespace.name)
