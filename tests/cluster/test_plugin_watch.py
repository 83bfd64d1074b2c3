"""`kubectl jobinit watch`, by hand and from its recipe."""

import json
import re
import subprocess
from contextlib import contextmanager
from pathlib import Path

from harness import BUSYBOX, RECIPES, ROOT, pods
from harness.plugin import CLEANS_UP_FOR_LONG, load_image, with_plugin
from harness.wait import run, until

WATCHING = "Watching. Each pod gets a line as it ends."


def watch(namespace, *arguments):
    output = namespace.stream("jobinit", "watch", *arguments, env=with_plugin(namespace.env))
    output.expect(WATCHING)
    return output


def line_of(output, pod):
    (line,) = until(lambda: [line for line in output.lines if re.search(f'[/"]{pod.name}[ "]', line)], "a pod's line")
    return line


def sleeper(namespace, name, script=pods.SLEEPS, **fields):
    pod = namespace.create(pods.spec(pods.under_jobinit(script), **fields), name)
    pod.log().expect("started")
    return pod


def test_each_ending_gets_one_line(namespace):
    text, as_json = watch(namespace), watch(namespace, "-o", "json")
    failed = namespace.create(pods.spec(pods.under_jobinit("exit 3")), "failed")
    evicted, slow = sleeper(namespace, "evicted"), sleeper(namespace, "slow", CLEANS_UP_FOR_LONG, grace=4)
    assert line_of(text, failed).endswith("/failed Failed | install: exit 0 | main: exit 3")
    failed.delete()
    evicted.evict()
    seconds = slow.delete()

    assert re.search(
        r"EvictionByEvictionAPI.* in Terminating .* main: exit 143 \[jobinit: stopped by SIGTERM",
        line_of(text, evicted),
    )
    ending = json.loads(line_of(as_json, slow))
    assert ending["disruption"]["kind"] == "deleted"
    assert 4 <= ending["terminatingSeconds"] <= seconds + 1
    assert ending["containers"][1]["exitCode"] == 137
    stop = ending["containers"][1]["stop"]
    assert (stop["outcome"], [it["name"] for it in stop["left"]]) == ("cut-off", ["sleep"])
    assert 1 <= stop["seconds"] <= seconds
    assert json.loads(line_of(as_json, evicted))["containers"][1]["stop"]["outcome"] == "finished"
    line_of(text, slow)
    assert len(text.lines) == 4


def test_why_a_pod_never_started(namespace):
    output = watch(namespace)
    absent = pods.container("true", image=f"{BUSYBOX}-absent", imagePullPolicy="Never")
    no_image = namespace.create(pods.spec(absent), "no-image")
    secret = {"name": "secret", "secret": {"secretName": "absent"}}
    main = pods.container("true", mounts=[{"name": "secret", "mountPath": "/secret"}])
    no_volume = namespace.create(pods.spec(main, volumes=[secret]), "no-volume")
    until(lambda: no_image.container()["state"].get("waiting", {}).get("message"), "the kubelet to refuse")
    no_volume.event("FailedMount")
    for pod, reason in [(no_image, "ErrImageNeverPull"), (no_volume, "FailedMount")]:
        pod.delete()
        assert f"deleted | never started ({reason}: " in line_of(output, pod)


@contextmanager
def serving(*command, env=None):
    with subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            yield
        finally:
            server.kill()


@contextmanager
def own_api_server(namespace, port=6444, etcd=""):
    """A second API server, by default on the cluster's etcd, so that the other cases keep theirs."""
    path = Path(f"{namespace.env['KUBECONFIG']}-own")
    path.write_text(Path(namespace.env["KUBECONFIG"]).read_text().replace(":443", f":{port}"))
    env = namespace.env | {"KUBECONFIG": str(path), "K8S_ETCD": etcd}
    with serving(ROOT / "tests/cluster/cluster.sh", "api-server", str(port), env=env):
        probe = ["kubectl", "get", "--raw", "/readyz"]
        until(lambda: not subprocess.run(probe, env=env, capture_output=True, check=False).returncode, "its start")
        yield env


def test_a_restarted_api_server(namespace):
    meanwhile, later = sleeper(namespace, "meanwhile"), sleeper(namespace, "later")
    with own_api_server(namespace) as env:
        output = namespace.stream("jobinit", "watch", env=with_plugin(env))
        output.expect(WATCHING)
    meanwhile.delete()
    finished = namespace.create(pods.spec(pods.under_jobinit("exit 3")), "finished")
    until(lambda: finished.status.get("phase") == "Failed", "the pod to fail")
    with own_api_server(namespace):
        assert "went while the watch was cut off" in line_of(output, meanwhile)
        assert line_of(output, finished).endswith("main: exit 3")
        output.expect("Watching again.")
        later.delete()
        assert "main: exit 143 [jobinit: stopped by SIGTERM" in line_of(output, later)


def test_a_restored_etcd(namespace, tmp_path):
    etcd = "http://127.0.0.1:2479"
    urls = [
        "--listen-client-urls",
        etcd,
        "--advertise-client-urls",
        etcd,
        "--listen-peer-urls",
        "http://127.0.0.1:2480",
    ]

    @contextmanager
    def control_plane(folder):
        with serving("etcd", "--data-dir", tmp_path / folder, *urls), own_api_server(namespace, 6445, etcd) as env:
            yield env

    with control_plane("live") as env:
        run("kubectl", "create", "namespace", namespace.name, env=env)
        run("kubectl", "create", "serviceaccount", "default", env=env)
        run("etcdctl", "--endpoints", etcd, "snapshot", "save", tmp_path / "snapshot")
        maps = [{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": f"m{it}"}} for it in range(100)]
        run("kubectl", "create", "-f", "-", stdin="".join(map(json.dumps, maps)), env=env)
        run("kubectl", "run", "lost", f"--image={BUSYBOX}", env=env)
        output = namespace.stream("jobinit", "watch", env=with_plugin(env))
        output.expect(WATCHING)
    run("etcdctl", "snapshot", "restore", tmp_path / "snapshot", "--data-dir", tmp_path / "restored")
    with control_plane("restored"):
        until(lambda: any("/lost went while" in line for line in output.lines), "the lost pod's line")
        assert any("restore of etcd" in line for line in output.lines)
        run("kubectl", "run", "later", f"--image={BUSYBOX}", env=env)
        run("kubectl", "delete", "pod", "later", env=env)
        until(lambda: any("/later deleted" in line for line in output.lines), "a later pod's line")


def test_the_recipe(namespace):
    load_image()
    job = sleeper(namespace, "job")
    namespace.kubectl("label", "namespace", namespace.name, "pod-security.kubernetes.io/enforce=restricted")
    namespace.kubectl("apply", "--validate=strict", "-f", RECIPES / "pod-watch.yaml")
    watcher = namespace.nth_pod(1)
    log = watcher.log("watch")
    log.expect(WATCHING)
    job.delete()
    assert "main: exit 143 [jobinit: stopped by SIGTERM" in line_of(log, job)

    namespace.kubectl("delete", "-f", RECIPES / "pod-watch.yaml")
    watcher.wait_gone()
    assert watcher.ended("watch")["exitCode"] == 0
