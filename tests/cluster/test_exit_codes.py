"""Reproduces each exit code of the troubleshooting page, and runs its command."""

import pytest

from harness import BUSYBOX, DEBIAN, pods
from harness.docs import troubleshoot

SYMPTOM = "Exit 137, 143, 126 or 127"


def explained(pod):
    pod.ended()
    return troubleshoot(pod, SYMPTOM)


@pytest.mark.parametrize(
    ("script", "expected"),
    [(pods.IGNORES_TERM, "main: exit 137 Error"), (pods.SLEEPS, "main: exit 143 Error")],
    ids=["137", "143"],
)
def test_a_stop(namespace, script, expected):
    pod = namespace.create(pods.spec(pods.under_jobinit(script), grace=5), finalizers=["example.com/keep"])
    pod.log().expect("started")
    pod.begin_deletion()
    output = explained(pod)
    assert expected in output
    assert "SIGTERM from outside the container" in output


def test_137_out_of_memory(namespace):
    # tail keeps its last line in memory, and this one never ends. The pauses let containerd
    # subscribe to the kernel's notice, and read it before the container is gone.
    script = "sleep 2; tail /dev/zero; code=$?; sleep 2; exit $code"
    main = pods.under_jobinit(script, image=DEBIAN, resources={"limits": {"memory": "32Mi"}})
    assert "main: exit 137 OOMKilled" in explained(namespace.create(pods.spec(main)))


@pytest.mark.parametrize(
    ("prepare", "code", "cause"),
    [
        ("echo true >/init/program", 126, "chmod"),
        ("true", 127, "/init/program"),
        (r"printf '#!/bin/sh\r\n' >/init/program; chmod +x /init/program", 127, "CRLF"),
        ("cp /bin/true /init/program", 127, "/lib64/ld-linux-x86-64.so.2"),
    ],
    ids=["no-run-bit", "absent", "crlf", "glibc-program-in-busybox"],
)
def test_a_failed_start(namespace, prepare, code, cause):
    writer = pods.container("sh", "-c", prepare, name="prepare", image=DEBIAN)
    main = pods.container(pods.INIT, "--", "/init/program", image=BUSYBOX)
    output = explained(namespace.create(pods.spec(main, init=[writer])))
    assert f"main: exit {code} Error" in output
    assert cause in output
