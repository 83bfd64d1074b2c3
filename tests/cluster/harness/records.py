"""Writes the records that a kubelet, Karpenter or a cloud would, for incidents that this cluster cannot have."""

import json
import uuid
from datetime import UTC, datetime, timedelta

from . import BUSYBOX
from .kube import request

ARC_FINALIZER = "actions.summerwind.dev/runner-pod"


def ago(seconds):
    return (datetime.now(UTC) - timedelta(seconds=seconds)).strftime("%Y-%m-%dT%H:%M:%SZ")


def get(pod):
    return json.load(request("GET", f"{pod.namespace.path}/pods/{pod.name}"))


def add_node(name, ready="True", **metadata):
    """It has no room, so no other case's pod lands on it. Ready lasts until its kubelet is missed, after 50 s."""
    status = {"conditions": [{"type": "Ready", "status": ready, "lastHeartbeatTime": ago(0)}]}
    request("POST", "nodes", {"metadata": {"name": name, **metadata}, "status": status}).read()


def add_pod(namespace, name, node, statuses, phase="Running", init=(), **metadata):
    """A pod on a node that has no kubelet. `statuses` and `init` give each container's state by its name."""

    def containers(states):
        return [{"name": name, "image": BUSYBOX} for name in states]

    def reports(states):
        return [{"name": name, "state": state} for name, state in dict(states).items()]

    spec = {
        "nodeName": node,
        "restartPolicy": "Never",
        "tolerations": [{"operator": "Exists"}],
        "containers": containers(statuses),
        "initContainers": containers(init),
    }
    pod = namespace.create(spec, name, **metadata)
    set_status(pod, phase=phase, containerStatuses=reports(statuses), initContainerStatuses=reports(init))
    return pod


def set_status(pod, **fields):
    record = get(pod)
    del record["metadata"]["resourceVersion"]
    record["status"] |= fields
    request("PUT", f"{pod.namespace.path}/pods/{pod.name}/status", record).read()


def running(seconds):
    return {"running": {"startedAt": ago(seconds)}}


def force_delete(pod):
    request("DELETE", f"{pod.namespace.path}/pods/{pod.name}?gracePeriodSeconds=0").read()


def stranded_runner(namespace, name, node, finalizers=(ARC_FINALIZER,)):
    """As Kubernetes leaves a busy runner whose node has gone."""
    annotations = {"actions-runner/id": "42", "actions-runner/runner-completion-wait-start-timestamp": ago(9)}
    pod = add_pod(namespace, name, node, {"runner": running(600)}, finalizers=finalizers, annotations=annotations)
    force_delete(pod)
    return pod


def add_event(about, source, reason, message, kind="Normal"):
    """`about` is a pod, or a node's name."""
    if isinstance(about, str):
        path, involved = "namespaces/default", {"kind": "Node", "name": about}
    else:
        metadata = get(about)["metadata"]
        path, involved = about.namespace.path, {"kind": "Pod"} | {k: metadata[k] for k in ("name", "namespace", "uid")}
    event = {
        "metadata": {"name": uuid.uuid4().hex},
        "involvedObject": involved,
        "source": {"component": source},
        "type": kind,
        "reason": reason,
        "message": message,
        "lastTimestamp": ago(0),
    }
    request("POST", f"{path}/events", event).read()
