"""`kubectl jobinit watch`, by hand and from its recipe."""

import json
import re
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from harness import RECIPES, ROOT, pods
from harness.plugin import binary, with_plugin
from harness.wait import run, until

WATCHING = "Watching. Each pod gets a line as it ends."
IMAGE = "registry.example.com/kubectl-jobinit:0.1.0"
OWN_PORT = 6444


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
    evicted, slow = sleeper(namespace, "evicted"), sleeper(namespace, "slow", pods.IGNORES_TERM, grace=4)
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
    assert "still waiting for sleep" in ending["containers"][1]["report"]
    line_of(text, slow)
    assert len(text.lines) == 4


@contextmanager
def own_api_server(namespace):
    """A second API server on the cluster's etcd, so that the other cases keep theirs."""
    command = [ROOT / "tests/cluster/cluster.sh", "api-server", str(OWN_PORT)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            probe = ["kubectl", "get", "--raw", "/readyz"]
            env = own_env(namespace)
            until(lambda: not subprocess.run(probe, env=env, capture_output=True, check=False).returncode, "its start")
            yield env
        finally:
            server.kill()


def own_env(namespace):
    path = Path(f"{namespace.env['KUBECONFIG']}-own")
    path.write_text(Path(namespace.env["KUBECONFIG"]).read_text().replace(":443", f":{OWN_PORT}"))
    return namespace.env | {"KUBECONFIG": str(path)}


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


@pytest.fixture
def image(tmp_path):
    """The recipe's image. A debug build also needs its shared libraries there."""
    context = tmp_path / "context"
    (context / "bin").mkdir(parents=True)
    shutil.copy(binary(), context / "bin")
    dockerfile = (ROOT / "kubectl-jobinit/Dockerfile").read_text()
    needed = subprocess.run(["ldd", binary()], text=True, capture_output=True, check=False).stdout
    for library in re.findall(r"(/\S+) \(0x", needed):
        dockerfile += f"COPY {Path(shutil.copy(library, context)).name} {library}\n"
    (context / "Dockerfile").write_text(dockerfile)
    buildah = ["buildah", "--storage-driver=vfs", f"--root={tmp_path}/store", f"--runroot={tmp_path}/run"]
    run(*buildah, "bud", "--pull-never", "--isolation=chroot", "--tag", IMAGE, context)
    run(*buildah, "push", IMAGE, f"docker-archive:{tmp_path}/image.tar:{IMAGE}")
    run("ctr", "-n", "k8s.io", "images", "import", tmp_path / "image.tar")


def test_the_recipe(namespace, image):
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
