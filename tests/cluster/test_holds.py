"""Holds keep a container alive while the rest of its pod finishes."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import yaml

from harness import ARC, RECIPES, pods
from harness.kube import NODE_IP
from harness.wait import until

RUNNER_VOLUME = {"name": "runner", "emptyDir": {}}
RUNNER_MOUNT = {"name": "runner", "mountPath": "/runner"}


@pytest.fixture
def registry():
    """A stand-in for the service that runners register with. It keeps the paths asked for."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.requests.append(self.path)
            self.send_response(200)
            self.end_headers()

    with HTTPServer((NODE_IP, 0), Handler) as server:
        server.requests = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("options", "answer"), [(["--hold-while=/runner/busy"], "docker answered"), ([], "")], ids=["held", "control"]
)
def test_a_sidecar_outlives_a_finishing_job_only_with_a_hold(namespace, options, answer):
    finishes_after_term = """
        finish() { sleep 3; echo "finished: $(wget -qO- http://127.0.0.1:2375/ping)"; rm /runner/busy; exit; }
        trap finish TERM
        touch /runner/busy
        echo started
        while :; do sleep 1; done
    """
    runner = pods.under_jobinit(finishes_after_term, mounts=[RUNNER_MOUNT])
    sidecar = pods.under_jobinit(
        "exec dockerd-entrypoint.sh", *options, name="docker", image=ARC, mounts=[RUNNER_MOUNT]
    )
    pod = namespace.create(pods.spec(runner, sidecar, volumes=[RUNNER_VOLUME]))
    log = pod.log()
    log.expect("started")
    pod.log("docker").expect("docker started")
    pod.delete()
    assert f"finished: {answer}" in log.to_end()
    assert pod.ended("docker")["exitCode"] == 143


def arc_pod(registry):
    """The pod that actions-runner-controller makes of the recipe, but for its preStop hook."""
    spec = yaml.safe_load((RECIPES / "arc-runner.yaml").read_text())["spec"]["template"]["spec"]
    del spec["repository"]
    spec["restartPolicy"] = "Never"
    spec["volumes"].append(RUNNER_VOLUME)
    for container in spec["containers"]:
        container["image"] = ARC
        container["volumeMounts"].append(RUNNER_MOUNT)
    spec["containers"][0]["env"] = [
        {"name": "RUNNER_TOKEN", "value": "example"},
        {"name": "REGISTRY_URL", "value": f"http://{NODE_IP}:{registry.server_port}"},
    ]
    return spec


def test_an_evicted_runner_finishes_its_job_and_deregisters(namespace, registry):
    pod = namespace.create(arc_pod(registry))
    log = pod.log("runner")
    log.expect("job started")
    pod.log("docker").expect("docker started")
    pod.evict()
    until(lambda: log.lines.count("the runner is still running a job") >= 2, "the hook to try twice")
    assert registry.requests == []
    pod.exec("runner", "touch", "/runner/finish")
    pod.wait_gone()
    assert "job finished: docker answered" in log.to_end()
    assert registry.requests == ["/remove?token=example"]
    assert [pod.ended(name)["exitCode"] for name in ("runner", "docker")] == [143, 143]
