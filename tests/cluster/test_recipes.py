"""The recipes for a Job, an image, Docker and Podman. test_holds.py runs arc-runner.yaml."""

import json
import os
import shlex
import tomllib

import pytest

from harness import BINARY, BUSYBOX, OWN_IMAGE, RECIPES, pods
from harness.wait import Stream, run


def test_the_job_completes(namespace):
    namespace.kubectl("create", "--validate=strict", "-f", RECIPES / "job.yaml")
    namespace.kubectl("wait", "--for=condition=Complete", "--timeout=80s", "job/my-job")
    assert namespace.nth_pod(0).log("job").to_end() == ["started by jobinit"]


def test_an_image_that_copies_the_binary(namespace):
    main = {"name": "main", "image": OWN_IMAGE, "args": ["cat", "/proc/1/comm"]}
    assert namespace.create({"restartPolicy": "Never", "containers": [main]}).log().to_end() == ["jobinit"]


def test_dockers_command_line(namespace):
    """No Docker engine runs here: a pod mounts the file where the engine would, and starts it alike."""
    path = json.loads((RECIPES / "docker-daemon.json").read_text())["init-path"]
    assert path == tomllib.loads((RECIPES / "podman-containers.conf").read_text())["containers"]["init_path"]
    mount = {"name": "jobinit", "subPath": "jobinit", "mountPath": "/sbin/docker-init"}
    pod = namespace.create(
        pods.spec(pods.container("/sbin/docker-init", "--", "sh", "-c", pods.SLEEPS, mounts=[mount]))
    )
    pod.log().expect("started")
    pod.delete()
    assert pod.ended()["exitCode"] == 143
    assert "stopped by SIGTERM" in pod.ended()["message"]


@pytest.mark.parametrize("way", ["file", "flag"])
def test_podman_stop_lets_a_daemon_clean_up(way):
    recipe = RECIPES / "podman-containers.conf"
    init_path = tomllib.loads(recipe.read_text())["containers"]["init_path"]
    env = os.environ | {"CONTAINERS_STORAGE_CONF": f"{os.environ['K8S_STATE']}/storage.conf"}
    podman = ["podman", "--runtime=runc", "--cgroup-manager=cgroupfs", "--events-backend=none"]
    # Podman's default limits are above what a machine without CAP_SYS_RESOURCE may grant.
    start = [*podman, "run", "--name", way, "--pull=never", "--network=none", "--ulimit=host"]
    start += ["--init", "--stop-timeout=30", "--env=JOBINIT_GRACE=30s"]
    if way == "file":
        env["CONTAINERS_CONF"] = str(recipe)
    else:
        start += ["--init-path", init_path]
    daemon = "trap 'sleep 0.3; echo cleaned up; exit' TERM; sh -c 'echo started; exec sleep 600'"
    start += [BUSYBOX, "sh", "-c", f"setsid sh -c {shlex.quote(daemon)} & exec sleep 600"]
    # A private mount puts the binary where the recipe says, and leaves the machine as it is.
    install = f"mount -t tmpfs tmpfs {os.path.dirname(init_path)} && cp {shlex.quote(str(BINARY))} {init_path}"
    job = Stream("unshare", "--mount", "sh", "-c", f'{install} && exec "$@"', "sh", *start, env=env)
    try:
        job.expect("started")
        run(*podman, "stop", way, env=env)
        assert "cleaned up" in job.to_end()
        assert job.process.wait() == 143
    finally:
        job.close()
