"""The recipes for actions-runner-controller, in the pods that its controller and its chart make."""

import re

import pytest
import yaml

from harness import ARC, PROMPT, RECIPES, ROOT
from harness.wait import run

# What matters here of the hook that the controller gives dind.
DIND_PRE_STOP = "timeout 15 sh -c 'while [ -f /runner/.runner ]; do sleep 1; done'"


def recipe(name):
    return yaml.safe_load((RECIPES / name).read_text())


def deployment_pod(job_timeout=None):
    spec = recipe("arc-runner.yaml")["spec"]["template"]["spec"]
    del spec["repository"]
    runner, docker = spec["containers"]
    runner["env"] = spec.pop("env")
    if job_timeout:
        runner["env"][0]["value"] = str(job_timeout)
    docker["lifecycle"] = {"preStop": {"exec": {"command": ["sh", "-c", DIND_PRE_STOP]}}}
    spec["volumes"].append({"name": "runner", "emptyDir": {}})
    for container in spec["containers"]:
        container["image"] = ARC
        container["volumeMounts"].append({"name": "runner", "mountPath": "/runner"})
    return spec


def scale_set_pod(grace=None):
    spec = recipe("arc-scale-set-values.yaml")["template"]["spec"]
    [runner] = spec["containers"]
    runner |= {"image": ARC, "env": [{"name": "RUNNER_MANUALLY_TRAP_SIG", "value": "1"}]}
    if grace:
        runner["command"].insert(runner["command"].index("--"), f"--grace={grace}s")
        spec["terminationGracePeriodSeconds"] = grace
    dind = {
        "name": "dind",
        "image": ARC,
        "command": ["dumb-init", "dockerd-entrypoint.sh"],
        "restartPolicy": "Always",
    }
    spec["initContainers"].insert(0, dind)
    return spec


def idle_runner(namespace, spec):
    pod = namespace.create(spec | {"restartPolicy": "Never"})
    log = pod.log("runner")
    log.expect("listener: idle")
    (docker,) = {each["name"] for each in spec["initContainers"] + spec["containers"]} & {"docker", "dind"}
    pod.log(docker).expect("docker started")
    return pod, log


def evicted_during_a_job(namespace, spec):
    pod, log = idle_runner(namespace, spec)
    pod.exec("runner", "touch", "/tmp/assigned")
    log.expect("job started")
    pod.evict()
    return pod, log


def wait_for_a_held_stop(pod, container):
    """jobinit writes the termination log once a stop has lasted for a second."""
    pod.exec(container, "sh", "-c", "until [ -s /dev/termination-log ]; do sleep 0.2; done")


def native_sidecars(pod):
    """Runs the command with which docs/recipes.md has a user check dind."""
    (command,) = re.findall(r'kubectl get pod "\$POD".*', (ROOT / "docs/recipes.md").read_text())
    return run("bash", "-c", command, env=pod.namespace.env | {"POD": pod.name})


@pytest.mark.parametrize("spec", [deployment_pod, scale_set_pod])
def test_an_idle_runner_goes_at_once(namespace, spec):
    pod, log = idle_runner(namespace, spec())
    assert pod.stop() < PROMPT
    assert "listener: told to stop" in log.to_end()
    assert ("listener: removed" in log.lines) == (spec is deployment_pod)


def test_a_deployments_runner_finishes_its_job_after_dind_got_term(namespace):
    pod, log = evicted_during_a_job(namespace, deployment_pod())
    log.expect("listener: removal refused")
    wait_for_a_held_stop(pod, "docker")
    pod.exec("runner", "touch", "/tmp/finish")
    pod.wait_gone()
    assert {"job finished: docker answered", "listener: done"} <= set(log.to_end())
    assert pod.ended("runner")["exitCode"] == 0


def test_a_scale_sets_runner_finishes_its_job(namespace):
    pod, log = evicted_during_a_job(namespace, scale_set_pod())
    assert native_sidecars(pod) == "dind"
    wait_for_a_held_stop(pod, "runner")
    pod.exec("runner", "touch", "/tmp/finish")
    pod.wait_gone()
    assert {"job finished: docker answered", "listener: done"} <= set(log.to_end())
    assert pod.ended("runner")["exitCode"] == 0


def test_control_a_scale_sets_job_loses_a_dind_that_is_no_native_sidecar(namespace):
    spec = scale_set_pod()
    dind = spec["initContainers"].pop(0)
    del dind["restartPolicy"]
    spec["containers"].append(dind)
    pod, log = evicted_during_a_job(namespace, spec)
    assert native_sidecars(pod) == ""
    pod.exec("runner", "sh", "-c", "while wget -qO- http://127.0.0.1:2375/ping; do sleep 0.2; done")
    pod.exec("runner", "touch", "/tmp/finish")
    assert "job finished: " in log.to_end()


@pytest.mark.parametrize(
    "spec", [deployment_pod(job_timeout=2), scale_set_pod(grace=20)], ids=["deployment", "scale_set"]
)
def test_a_job_that_takes_too_long_is_cancelled_not_killed(namespace, spec):
    pod, log = evicted_during_a_job(namespace, spec)
    pod.wait_gone()
    assert {"job cancelled: docker answered", "listener: told to stop"} <= set(log.to_end())
    assert "killed" not in pod.ended("runner")["message"]
