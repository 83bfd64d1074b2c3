"""Reproduces probes that fail without a reason, and runs the troubleshooting page's commands."""

import re

from harness import pods
from harness.docs import troubleshoot

SYMPTOM = "A probe fails with an empty message"


def failing_probe(namespace, script, timeout):
    probe = {"exec": {"command": ["sh", "-c", script]}, "periodSeconds": 2, "timeoutSeconds": timeout}
    pod = namespace.create(pods.spec(pods.under_jobinit(pods.SLEEPS, readinessProbe=probe)))
    return pod, pod.event("Unhealthy")


def test_a_probe_that_prints_nothing(namespace):
    script = "pidof absent-daemon"
    pod, message = failing_probe(namespace, script, timeout=10)
    assert message.strip() == "Readiness probe failed:"
    assert "Readiness probe failed" in troubleshoot(pod, SYMPTOM)
    assert "exit 1" in troubleshoot(pod, SYMPTOM, block=1, PROBE=script)


def test_a_probe_that_times_out(namespace):
    pod, message = failing_probe(namespace, "sleep 2", timeout=1)
    assert "timed out" in message
    assert '"timeoutSeconds":1' in troubleshoot(pod, SYMPTOM)
    assert re.search(r"exit 0 after [1-9]\d* s", troubleshoot(pod, SYMPTOM, block=1, PROBE="sleep 2"))
