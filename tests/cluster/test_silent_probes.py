"""Reproduces probes that fail without a reason, asks the plugin, and runs what it prints."""

import re

from harness import pods
from harness.plugin import stuck_for, why


def failing_probe(namespace, script, timeout, role="readinessProbe"):
    probe = {"exec": {"command": ["sh", "-c", script]}, "periodSeconds": 2, "timeoutSeconds": timeout}
    pod = namespace.create(pods.spec(pods.under_jobinit(pods.SLEEPS, **{role: probe})))
    pod.event("Unhealthy")
    return pod


def test_a_probe_that_prints_nothing(namespace):
    pod = failing_probe(namespace, "pidof 'absent daemon' ||\n\texit 3", timeout=10)
    assert pod.event("Unhealthy").strip() == "Readiness probe failed:"
    answer = why(pod, "probe-fails")
    assert "the readiness probe of container main fails, and prints no reason" in answer.text
    assert "timeoutSeconds" in answer.text
    assert answer.check("probe-fails").endswith("status 3\n")
    assert stuck_for(pod) == "the readiness probe of container main fails, and prints no reason"


def test_a_probe_that_times_out(namespace):
    answer = why(failing_probe(namespace, "sleep 2", timeout=1), "probe-fails")
    assert "runs out of time" in answer.text
    assert "it is given 1s, every 2s" in answer.text
    assert re.search(r"(?s)real\t0m[1-9].*status 0", answer.check("probe-fails"))


def test_a_liveness_probe_that_ended_a_pod_now_gone(namespace):
    pod = failing_probe(namespace, "echo no answer; exit 1", timeout=10, role="livenessProbe")
    why(pod, "probe-fails", "stopped")
    pod.delete()
    assert "Liveness probe failed: no answer" in why(pod, "probe-fails").text
