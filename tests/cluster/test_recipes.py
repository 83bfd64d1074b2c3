"""The recipes for a Job, an image and Podman, and each recipe's installer. tests/docker runs Docker's."""

import os
import shlex
import tomllib

import pytest
import yaml

from harness import BINARY, BUSYBOX, OWN_IMAGE, PROMPT, RECIPES
from harness.gitlab_recipes import MANAGER_PROBES
from harness.policies import lock_down
from harness.wait import Stream, run


def test_the_job_completes(namespace):
    namespace.kubectl("create", "--validate=strict", "-f", RECIPES / "job.yaml")
    namespace.kubectl("wait", "--for=condition=Complete", "--timeout=80s", "job/my-job")
    assert namespace.nth_pod(0).log("job").to_end() == ["started by jobinit"]


def test_an_image_that_copies_the_binary(namespace):
    main = {"name": "main", "image": OWN_IMAGE, "args": ["cat", "/proc/1/comm"]}
    assert namespace.create({"restartPolicy": "Never", "containers": [main]}).log().to_end() == ["jobinit"]


@pytest.mark.parametrize("recipe", ["job", "image"])
def test_a_program_still_has_its_worker_while_it_saves(namespace, recipe):
    trainer = ["trainer"]
    if recipe == "job":
        spec = yaml.safe_load((RECIPES / "job.yaml").read_text())["spec"]["template"]["spec"]
        command = spec["containers"][0]["command"]
        command[command.index("--") + 1 :] = trainer
    else:
        spec = {"restartPolicy": "Never", "containers": [{"name": "job", "image": OWN_IMAGE, "args": trainer}]}
    pod = namespace.create(spec)
    log = pod.log("job")
    log.expect("started")
    assert pod.stop() < PROMPT
    assert "saved" in log.to_end()


@pytest.mark.parametrize("name", ["job.yaml", "arc-runner.yaml", "arc-scale-set-values.yaml", MANAGER_PROBES.name])
def test_no_volume_keeps_the_autoscaler_from_removing_the_node(name):
    recipe = yaml.safe_load((RECIPES / name).read_text())
    (volume,) = recipe.get("spec", recipe)["template"]["spec"]["volumes"]
    assert volume["emptyDir"] == {"medium": "Memory"}


@pytest.mark.parametrize("name", ["job.yaml", "arc-runner.yaml", "arc-scale-set-values.yaml"])
def test_the_installer_runs_under_a_quota_and_restricted_pod_security(namespace, name):
    lock_down(namespace)
    recipe = yaml.safe_load((RECIPES / name).read_text())
    spec = recipe.get("spec", recipe)["template"]["spec"]
    [installer] = spec["initContainers"]
    main = installer | {"name": "main", "image": BUSYBOX, "args": ["/install/jobinit", "--", "true"]}
    pod = namespace.create(
        {"restartPolicy": "Never", "volumes": spec["volumes"], "initContainers": [installer], "containers": [main]}
    )
    assert pod.ended()["exitCode"] == 0


@pytest.mark.parametrize("way", ["file", "flag"])
def test_podman_stop_lets_a_daemon_clean_up(way):
    recipe = RECIPES / "podman-containers.conf"
    init_path = tomllib.loads(recipe.read_text())["containers"]["init_path"]
    env = os.environ | {"CONTAINERS_STORAGE_CONF": f"{os.environ['K8S_STATE']}/storage.conf"}
    podman = ["podman", "--runtime=runc", "--cgroup-manager=cgroupfs", "--events-backend=none"]
    # Podman's default limits are above what a machine without CAP_SYS_RESOURCE may grant.
    start = [*podman, "run", "--name", way, "--pull=never", "--network=none", "--ulimit=host"]
    start += ["--init", "--stop-timeout=30"]
    if way == "file":
        env["CONTAINERS_CONF"] = str(recipe)
    else:
        start += ["--init-path", init_path]
    daemon = "trap 'sleep 2; echo cleaned up; exit' TERM; sh -c 'echo started; exec sleep 600'"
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
