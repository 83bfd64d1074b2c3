"""Exec probes in an image with no shell, as a non-root user on a read-only root."""

import pytest

from harness import JOBINIT, pods

LOCKED_DOWN = pods.RESTRICTED | {"readOnlyRootFilesystem": True}


def probed_pod(*probe_options, shared=False):
    # The image holds no other program, so a second jobinit plays the command.
    container = {
        "name": "main",
        "image": JOBINIT,
        "args": ["--", "/jobinit", "--pause"],
        "securityContext": LOCKED_DOWN,
        "readinessProbe": {
            "exec": {"command": ["/jobinit", "--probe", *probe_options]},
            "periodSeconds": 1,
            "timeoutSeconds": 10,
        },
    }
    return {"restartPolicy": "Never", "shareProcessNamespace": shared, "containers": [container]}


@pytest.mark.parametrize("shared", [False, True], ids=["own-pids", "shared-pids"])
@pytest.mark.parametrize("options", [[], ["--match", "jobinit --pause"]], ids=["plain", "match"])
def test_a_probe_passes(namespace, options, shared):
    namespace.create(probed_pod(*options, shared=shared)).wait_ready()


def test_a_failing_probes_event_carries_its_reason(namespace):
    pod = namespace.create(probed_pod("--match", "absent-daemon"))
    message = pod.event("Unhealthy")
    assert message.startswith("Readiness probe failed: jobinit")
    assert "absent-daemon" in message
