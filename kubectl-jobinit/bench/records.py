"""Writes the records of nodes and job pods to the API server. No kubelet runs them."""

import base64
import http.client
import json
import os
import ssl
import threading
import time
import uuid
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

NODES = 100
BATCH = 100
STATE = Path(os.environ["K8S_STATE"]) / "cluster"
REPORT = "jobinit: stopped by SIGTERM from outside the container after 6m48s; command exited 143\nthe stop took 9ms"

_thread = threading.local()


def request(method: str, path: str, body: object = None) -> str:
    # The API server closes a connection that has been idle for 90 s.
    if time.monotonic() > getattr(_thread, "expires", 0):
        _thread.expires = time.monotonic() + 60
        context = ssl.create_default_context(cafile=STATE / "ca.crt")
        _thread.connection = http.client.HTTPSConnection("127.0.0.1", context=context)
    headers = {
        "Authorization": f"Bearer {(STATE / 'token').read_text().strip()}",
        "Content-Type": "application/merge-patch+json" if method == "PATCH" else "application/json",
    }
    _thread.connection.request(method, path, None if body is None else json.dumps(body), headers)
    response = _thread.connection.getresponse()
    text: str = response.read().decode()
    if response.status >= 300:
        raise RuntimeError(f"{method} {path}: {text}")
    return text


def for_each(numbers: range, action: Callable[[int], object]) -> None:
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(action, numbers))


def add_namespace(name: str) -> None:
    request("POST", "/api/v1/namespaces", {"metadata": {"name": name}})
    request("POST", f"/api/v1/namespaces/{name}/serviceaccounts", {"metadata": {"name": "default"}})


def add_node(number: int) -> None:
    status = {"conditions": [{"type": "Ready", "status": "True"}]}
    request("POST", "/api/v1/nodes", {"metadata": {"name": f"node-{number}"}, "status": status})


def add_pod(namespace: str, number: int) -> str:
    """A running pod in the shape of a GitLab job's. Returns its path."""
    variables = [{"name": f"CI_VARIABLE_{index}", "value": f"value-{number}-{index}"} for index in range(20)]
    containers = [
        {"name": name, "image": "registry.example.com/job:1", "env": variables} for name in ("build", "helper")
    ]
    job = {"id": str(number), "name": "test", "url": f"https://gitlab.example.com/team/project/-/jobs/{number}"}
    annotations = {f"job.runner.gitlab.com/{key}": value for key, value in job.items()}
    metadata = {"name": f"job-{number}", "labels": {"pod": f"job-{number}"}, "annotations": annotations}
    spec = {"nodeName": f"node-{number % NODES}", "restartPolicy": "Never", "containers": containers}
    request("POST", f"/api/v1/namespaces/{namespace}/pods", {"metadata": metadata, "spec": spec})
    path = f"/api/v1/namespaces/{namespace}/pods/job-{number}"
    set_status(path, "Running", {"running": {"startedAt": "2025-01-01T00:00:00Z"}})
    return path


def copy_pod(path: str, namespace: str, numbers: range) -> None:
    """Writes copies of a pod straight to etcd, which takes a fraction of the API server's time."""
    pod = json.loads(request("GET", path))
    del pod["metadata"]["resourceVersion"]

    def put(number: int) -> object:
        pod["metadata"] |= {"namespace": namespace, "name": f"job-{number}", "uid": str(uuid.uuid4())}
        pod["spec"]["nodeName"] = f"node-{number % NODES}"
        entry = {"key": f"/registry/pods/{namespace}/job-{number}", "value": json.dumps(pod)}
        return {"request_put": {field: base64.b64encode(text.encode()).decode() for field, text in entry.items()}}

    etcd = http.client.HTTPConnection("127.0.0.1", 2379)
    for first in numbers[::BATCH]:
        puts = [put(number) for number in range(first, min(first + BATCH, numbers.stop))]
        etcd.request("POST", "/v3/kv/txn", json.dumps({"success": puts}))
        answer = etcd.getresponse().read()
        if not json.loads(answer).get("succeeded"):
            raise RuntimeError(f"etcd: {answer!r}")


def set_status(pod: str, phase: str, state: dict[str, object]) -> None:
    statuses = [{"name": name, "ready": phase == "Running", "state": state} for name in ("build", "helper")]
    request("PATCH", f"{pod}/status", {"status": {"phase": phase, "containerStatuses": statuses}})


def run_and_end_pod(namespace: str, number: int) -> None:
    """Every other pod is deleted while it runs. The rest fail first."""
    pod = add_pod(namespace, number)
    if number % 2:
        request("DELETE", pod)
    set_status(pod, "Failed", {"terminated": {"exitCode": 143, "reason": "Error", "message": REPORT}})
    request("DELETE", f"{pod}?gracePeriodSeconds=0")
