"""A case's own Kubernetes namespace, and the pods in it."""

import http.client
import json
import os
import ssl
import threading
import time
from datetime import datetime
from pathlib import Path

import yaml

from .wait import Stream, run, until

NODE = "lab"
NODE_IP = "192.0.2.1"


def kubeconfig():
    return yaml.safe_load(Path(os.environ["KUBECONFIG"]).read_text())


def request(method, path, body=None):
    """Calls the API server directly, which costs far less than starting kubectl."""
    config = kubeconfig()
    cluster, user = config["clusters"][0]["cluster"], config["users"][0]["user"]
    connection = http.client.HTTPSConnection(
        cluster["server"].removeprefix("https://"),
        context=ssl.create_default_context(cafile=cluster["certificate-authority"]),
    )
    headers = {"Authorization": f"Bearer {user['token']}", "Content-Type": "application/json"}
    connection.request(method, f"/api/v1/{path}", body and json.dumps(body), headers)
    response = connection.getresponse()
    if response.status >= 300:
        raise RuntimeError(f"{method} {path}: {response.read().decode()}")
    return response


class Pod:
    """The latest that the API server has said of a pod. That outlasts the pod's deletion."""

    def __init__(self, namespace, name):
        self.namespace = namespace
        self.name = name
        self.status = {}
        self.gone_at = None

    def container(self, name="main"):
        statuses = self.status.get("initContainerStatuses", []) + self.status.get("containerStatuses", [])
        return next((status for status in statuses if status["name"] == name), {"state": {}})

    def ended(self, container="main"):
        """Waits for the container's end, and returns its exitCode, reason and message."""
        return until(lambda: self.container(container)["state"].get("terminated"), f"{container} to end")

    def wait_ready(self):
        def ready():
            assert self.status.get("phase") != "Failed", self.status
            return any(c["type"] == "Ready" and c["status"] == "True" for c in self.status.get("conditions", []))

        until(ready, f"{self.name} to be ready")

    def log(self, container="main"):
        """Follows the container's log from its first line."""
        until(lambda: self.container(container)["state"].keys() & {"running", "terminated"}, f"{container} to start")
        return self.namespace.stream("logs", "--follow", self.name, "-c", container)

    def exec(self, container, *command):
        return self.namespace.kubectl("exec", self.name, "-c", container, "--", *command)

    def event(self, reason):
        """Waits for an event, and returns its message."""
        path = f"{self.namespace.path}/events?fieldSelector=involvedObject.name={self.name},reason={reason}"
        return until(lambda: json.load(request("GET", path))["items"], f"a {reason} event")[0].get("message", "")

    def begin_deletion(self):
        request("DELETE", f"{self.namespace.path}/pods/{self.name}").read()

    def evict(self):
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": self.name}}
        request("POST", f"{self.namespace.path}/pods/{self.name}/eviction", eviction).read()

    def wait_gone(self):
        until(lambda: self.gone_at, f"{self.name} to go")

    def delete(self):
        """Returns the seconds from the request until the pod has gone."""
        start = time.monotonic()
        self.begin_deletion()
        self.wait_gone()
        return self.gone_at - start

    def stop(self):
        """Deletes the pod, and returns the seconds until its containers had ended."""
        start = time.time()
        self.begin_deletion()
        return self.stopped_at() - start

    def stopped_at(self):
        """Waits until the pod has gone, and returns the end of the second in which its last container ended.

        On a busy machine kubelet takes many seconds more to remove a pod, which says nothing of jobinit."""
        self.wait_gone()
        ends = [status["state"].get("terminated", {}).get("finishedAt") for status in self.status["containerStatuses"]]
        # kubelet's own evictions leave no such record.
        return datetime.fromisoformat(max(ends)).timestamp() + 1 if all(ends) else time.time()


class Namespace:
    def __init__(self, name, folder):
        self.name = name
        self.path = f"namespaces/{name}"
        self.pods = {}
        self._streams = []
        config = kubeconfig()
        config["contexts"][0]["context"]["namespace"] = name
        (folder / "kubeconfig").write_text(yaml.safe_dump(config))
        self.env = os.environ | {"KUBECONFIG": str(folder / "kubeconfig")}
        request("POST", "namespaces", {"metadata": {"name": name}}).read()
        # No pod is admitted without the first, and none starts without the second.
        for kind in ("serviceaccounts", "configmaps"):
            until(lambda kind=kind: json.load(request("GET", f"{self.path}/{kind}"))["items"], f"the default {kind}")
        changes = request("GET", f"{self.path}/pods?watch=1&resourceVersion=0")
        threading.Thread(target=self._follow, args=[changes], daemon=True).start()

    def _follow(self, changes):
        for change in map(json.loads, changes):
            pod = self._pod(change["object"]["metadata"]["name"])
            pod.status = change["object"]["status"]
            if change["type"] == "DELETED":
                pod.gone_at = time.monotonic()

    def _pod(self, name):
        return self.pods.setdefault(name, Pod(self, name))

    def create(self, spec, name="pod", **metadata):
        request("POST", f"{self.path}/pods", {"metadata": {"name": name, **metadata}, "spec": spec}).read()
        return self._pod(name)

    def nth_pod(self, index):
        """Waits for a pod that a controller creates. They count from 0 in order of creation."""
        until(lambda: len(self.pods) > index, "a controller to create a pod")
        return list(self.pods.values())[index]

    def apply(self, manifest):
        self.kubectl("create", "--validate=strict", "-f", "-", stdin=json.dumps(manifest))

    def env_of(self, account):
        """An environment in which kubectl acts as one of this namespace's service accounts."""
        config = yaml.safe_load(Path(self.env["KUBECONFIG"]).read_text())
        config["users"][0]["user"]["token"] = self.kubectl("create", "token", account).strip()
        path = Path(f"{self.env['KUBECONFIG']}-{account}")
        path.write_text(yaml.safe_dump(config))
        return self.env | {"KUBECONFIG": str(path)}

    def kubectl(self, *arguments, stdin=""):
        return run("kubectl", *arguments, stdin=stdin, env=self.env)

    def stream(self, *arguments, stdin="", env=None):
        self._streams.append(Stream("kubectl", *arguments, stdin=stdin, env=env or self.env))
        return self._streams[-1]

    def close(self):
        for stream in self._streams:
            stream.close()
        for pod in list(self.pods.values()):
            print(pod.name, json.dumps(pod.status))  # pytest shows it when the case fails
        for event in json.load(request("GET", f"{self.path}/events"))["items"]:
            print(event.get("reason"), event.get("message"))
        request("DELETE", f"{self.path}/pods?gracePeriodSeconds=1").read()
