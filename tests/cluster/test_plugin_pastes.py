"""What the real kubectl prints of real incidents, as people paste it, gets the cluster's own answer."""

import json

from harness import BUSYBOX, pods, records
from harness.plugin import jobinit, why
from harness.wait import until

TABLES = [("get", "events"), ("get", "events", "-owide"), ("events",), ("get", "events", "--no-headers")]


def answer(namespace, text, *arguments):
    result = jobinit(namespace.env | {"KUBECONFIG": "/absent"}, "why", "-f", "-", "-ojson", *arguments, stdin=text)
    assert result.returncode == 0
    return json.loads(result.stdout)


def kinds(namespace, text, *arguments):
    return [cause["kind"] for cause in answer(namespace, text, *arguments)["causes"]]


def test_a_probe_that_prints_nothing(namespace):
    probe = {"exec": {"command": ["false"]}, "periodSeconds": 2, "timeoutSeconds": 10, "failureThreshold": 999}
    pod = namespace.create(pods.spec(pods.under_jobinit(pods.SLEEPS, livenessProbe=probe)))
    (expected,) = why(pod, "probe-fails").json["causes"]
    (described,) = answer(namespace, namespace.kubectl("describe", "pod"))["causes"]
    assert described["summary"] == expected["summary"]
    for command in TABLES:
        (cause,) = answer(namespace, namespace.kubectl(*command), "pod")["causes"]
        assert cause["summary"].endswith("fails, and prints no reason")


def test_pods_that_do_not_start(namespace):
    absent = pods.container("true", image=f"{BUSYBOX}-absent", imagePullPolicy="Never")
    why(namespace.create(pods.spec(absent), "no-image"), "cannot-start")
    why(namespace.create(pods.spec(absent, nodeSelector={"absent": "true"}), "no-node"), "unschedulable")
    namespace.pods["no-node"].event("FailedScheduling")
    namespace.pods["no-image"].event("ErrImageNeverPull")
    for command in [("describe", "pods"), *TABLES]:
        text = namespace.kubectl(*command)
        assert kinds(namespace, text, "no-image") == ["cannot-start"]
        assert kinds(namespace, text, "no-node") == ["unschedulable"]


def test_a_report_in_a_description(namespace):
    script = "mkfifo /tmp/up; (trap '' TERM; echo >/tmp/up; exec sleep 600) & read line </tmp/up"
    (expected,) = why(namespace.create(pods.spec(pods.under_jobinit(script))), "outlasted-grace").json["causes"]
    (described,) = answer(namespace, namespace.kubectl("describe", "pod"))["causes"]
    assert (described["summary"], described["evidence"][1:]) == (expected["summary"], expected["evidence"][1:])


def test_a_stranded_runner(namespace):
    runner = records.stranded_runner(namespace, "runner", namespace.name)
    described = answer(namespace, namespace.kubectl("describe", "pod"))
    assert f"{records.ARC_FINALIZER} probably holds" in described["causes"][0]["summary"]
    joined = "".join(
        f"$ kubectl get {kind} -oyaml\n{namespace.kubectl('get', kind, '-oyaml')}" for kind in ("po", "ev")
    )
    assert "finalizer" in kinds(namespace, joined)
    why(runner, "node-gone", "finalizer", perhaps="garbage-collected").fix("finalizer")


def test_a_watchs_stream(namespace):
    pod = namespace.create(pods.spec(pods.under_jobinit(pods.SLEEPS)))
    pod.log().expect("started")
    streams = [namespace.stream("get", "pods", "-w", "--output-watch-events", f"-o{it}") for it in ("json", "yaml")]
    for stream in streams:
        until(lambda stream=stream: any("ADDED" in line for line in stream.lines), "the watch to begin")
    pod.evict()
    for stream in streams:
        until(lambda stream=stream: "DELETED" in stream.lines[-1], "the pod's end")
        found = answer(namespace, "\n".join(stream.lines))
        assert found["state"].startswith("is gone from node lab")
        assert [cause["kind"] for cause in found["causes"]] == ["evicted", "stopped"]
