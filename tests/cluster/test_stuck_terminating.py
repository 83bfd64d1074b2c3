"""Reproduces each cause of a pod stuck in Terminating, and runs the troubleshooting page's commands."""

import re
import time

from harness import GITLAB, gitlab, pods
from harness.docs import troubleshoot
from harness.hung_mount import hung_mount
from harness.kube import NODE
from harness.wait import until

SYMPTOM = "A pod is stuck in Terminating"


def outstay(seconds, pod):
    """Shows that the pod is still there well after its grace period."""
    time.sleep(seconds)
    assert not pod.gone_at


def test_pid_1_ignores_term(namespace, record_property):
    grace = 10
    pod = namespace.create(gitlab.job_pod(GITLAB, source=None, grace=grace))
    gitlab.start_job(pod, "attach", gitlab.CLEANS_UP).expect("started")
    assert re.search(r"Name:\s+bash", troubleshoot(pod, "PID 1 ignores TERM", CONTAINER="build"))
    seconds = pod.delete()
    record_property(f"deleted, with no init and a {grace} s grace, in", seconds)
    assert seconds >= grace - 1
    assert pod.ended("build")["exitCode"] == 137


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
        until(lambda: re.search(r" D.* stat$", troubleshoot(pod, "A process in state D"), re.MULTILINE), "state D")
        outstay(8, pod)
        assert "finalizers: \n" in troubleshoot(pod, SYMPTOM)
    pod.wait_gone()
    assert "stat (pid " in pod.ended()["message"]


def test_a_finalizer(namespace):
    finalizer = "actions.summerwind.dev/runner-pod"
    pod = namespace.create(pods.spec(pods.under_jobinit(pods.SLEEPS), grace=1), finalizers=[finalizer])
    pod.log().expect("started")
    pod.begin_deletion()
    pod.ended()
    outstay(3, pod)
    overview = troubleshoot(pod, SYMPTOM)
    assert finalizer in overview
    assert re.search(r"^main: .*terminated", overview, re.MULTILINE)
    assert re.search(rf"^{NODE} +Ready", overview, re.MULTILINE)
    troubleshoot(pod, "A finalizer")
    pod.wait_gone()


def test_a_vanished_node(namespace):
    """A node with no kubelet is what the control plane is left with when a machine vanishes."""
    namespace.apply({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "vanished"}})
    pod = namespace.create(pods.spec(pods.under_jobinit(pods.SLEEPS), grace=1, nodeName="vanished"))
    pod.begin_deletion()
    until(lambda: "NotReady" in namespace.kubectl("get", "node", "vanished"), "the node to be missed")
    outstay(3, pod)
    assert re.search(r"^vanished +NotReady", troubleshoot(pod, SYMPTOM), re.MULTILINE)
    troubleshoot(pod, "A vanished node", NODE="vanished")
    pod.wait_gone()
    namespace.kubectl("delete", "node", "vanished")
