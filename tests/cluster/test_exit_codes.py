"""Reproduces each exit that needs explaining, and asks the plugin."""

import pytest

from harness import BUSYBOX, DEBIAN, pods
from harness.plugin import CLEANS_UP_FOR_LONG, why
from harness.wait import until

# tail keeps its last line in memory, and this one never ends. The pauses let containerd
# subscribe to the kernel's notice, and read it before the container is gone.
NEEDS_40_MB = "sleep 2; head -c 40000000 /dev/zero | tail >/dev/null; code=$?; sleep 2; [ $code = 0 ] || exit $code"


def explained(namespace, spec, *kinds):
    pod = namespace.create(spec)
    pod.ended()
    return why(pod, *kinds)


@pytest.mark.parametrize(
    ("script", "options", "kind", "expected"),
    [
        (pods.SLEEPS, [], "stopped", "exited 143"),
        (CLEANS_UP_FOR_LONG, [], "outlasted-grace", "was killed while jobinit waited for sleep (pid "),
        (CLEANS_UP_FOR_LONG, ["--grace=3s"], "outlasted-grace", "ran out of time, and jobinit killed sleep (pid "),
    ],
    ids=["143", "137-by-the-runtime", "137-by-jobinit"],
)
def test_a_stop(namespace, script, options, kind, expected):
    pod = namespace.create(pods.spec(pods.under_jobinit(script, *options), grace=6), finalizers=["example.com/keep"])
    pod.log().expect("started")
    pod.begin_deletion()
    pod.ended()
    answer = why(pod, "finalizer", kind)
    assert expected in answer.text
    assert "report: jobinit: stopped by SIGTERM from outside the container" in answer.text


def test_a_leftover_that_jobinit_killed(namespace):
    script = "mkfifo /tmp/up; (trap '' TERM; echo >/tmp/up; exec sleep 600) & read line </tmp/up"
    answer = explained(namespace, pods.spec(pods.under_jobinit(script)), "outlasted-grace")
    assert "left something running" in answer.text


def test_137_out_of_memory(namespace):
    resources = {"limits": {"memory": "32Mi"}}
    main = pods.under_jobinit(f"{NEEDS_40_MB}; {pods.SLEEPS}", image=DEBIAN, resources=resources)
    labels = {"app": "hungry"}
    template = {"metadata": {"labels": labels}, "spec": pods.spec(main, restartPolicy="Always")}
    spec = {"selector": {"matchLabels": labels}, "template": template}
    namespace.apply({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "hungry"}, "spec": spec})
    pod = namespace.nth_pod(0)
    until(lambda: pod.container().get("restartCount"), "a restart")
    answer = why(pod, "out-of-memory")
    assert "exited 137" in answer.text
    assert "report: the OOM killer has killed" in answer.text
    assert "its memory limit is 32Mi" in answer.text
    answer.fix("out-of-memory")
    namespace.nth_pod(1).log().expect("started")
    namespace.kubectl("delete", "deployment", "hungry", "--wait=false")


def test_137_with_no_evidence(namespace):
    main = pods.container("sh", "-c", "echo last words; sleep 600 & kill -KILL $!; wait $!")
    answer = explained(namespace, pods.spec(main), "killed")
    assert "The evidence does not tell" in answer.text
    assert "last words" in answer.check("killed")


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
    answer = explained(namespace, pods.spec(main, init=[writer]), "failed-start")
    assert f"exited {code}" in answer.text
    assert cause in answer.text


def test_a_refused_setting(namespace):
    main = pods.under_jobinit("true", env=[{"name": "JOBINIT_GRACE", "value": "soon"}])
    answer = explained(namespace, pods.spec(main), "refused-setting")
    assert "exited 125" in answer.text
    assert "JOBINIT_GRACE" in answer.text


def test_failures_with_no_report(namespace):
    containers = [
        pods.container("/absent", name="no-init"),
        pods.container("sh", "-c", r"printf 'a\033[2Jb\302\233c' >/dev/termination-log; absent"),
    ]
    answer = explained(namespace, pods.spec(*containers), "failed", "failed-start")
    assert r"message: a\u{1b}[2Jb\u{9b}c" in answer.text
    assert "absent: not found" in answer.check("failed")
