"""The GitLab recipes, applied by a stand-in for the runner."""

import tomllib

import pytest
import yaml

from harness import GITLAB, PROMPT, RECIPES, gitlab

# Longer than the time that a job gets when jobinit is not told the grace period.
SLOW_CLEAN_UP = gitlab.CLEANS_UP.replace("sleep 0.3", "sleep 2")


def runner_of(recipe):
    (runner,) = tomllib.loads((RECIPES / recipe).read_text())["runners"]
    return runner


@pytest.mark.parametrize("mode", gitlab.MODES)
@pytest.mark.parametrize("recipe", ["gitlab-config.toml", "gitlab-stock-helper.toml"])
def test_a_job_gets_its_grace_period_to_clean_up(namespace, record_property, recipe, mode):
    runner = runner_of(recipe)
    pod = namespace.create(gitlab.configured_pod(namespace, runner))
    pod.wait_ready()
    grace = runner["kubernetes"]["pod_termination_grace_period_seconds"]
    assert runner["kubernetes"]["cleanup_grace_period_seconds"] == grace
    for container in ("build", "helper"):
        init = pod.exec(container, "sh", "-c", "printenv JOBINIT_GRACE; $(readlink /proc/1/exe) --version 2>&1")
        assert init.startswith(f"{grace}s\n")
        assert "jobinit" in init
    deletion = gitlab.delete_during_job(pod, mode, SLOW_CLEAN_UP)
    record_property("deleted in", deletion.seconds)
    deletion.check()


def test_linger_limits_a_job_that_ignores_term(namespace, record_property):
    runner = runner_of("gitlab-config.toml")
    runner["environment"].append("JOBINIT_LINGER=2s")
    pod = namespace.create(gitlab.configured_pod(namespace, runner))
    deletion = gitlab.delete_during_job(pod, "attach", gitlab.IGNORES_TERM)
    record_property("deleted in", deletion.seconds)
    assert deletion.seconds < PROMPT
    assert "killed at the 2s deadline" in pod.ended("build")["message"]


def test_bypass_takes_the_init_out(namespace):
    runner = runner_of("gitlab-config.toml")
    runner["environment"].append("JOBINIT_BYPASS=1")
    pod = namespace.create(gitlab.configured_pod(namespace, runner))
    pod.wait_ready()
    assert pod.exec("build", "cat", "/proc/1/comm") == "bash\n"


def test_the_helm_values_hold_the_same_configuration():
    values = yaml.safe_load((RECIPES / "gitlab-values.yaml").read_text())
    assert tomllib.loads(values["runners"]["config"])["runners"] == [runner_of("gitlab-config.toml")]


def test_the_managers_probes_pass_and_can_be_undone(namespace):
    labels = {"app": "gitlab-runner"}
    manager = {
        "name": "gitlab-runner",
        "image": GITLAB,
        "command": ["/usr/bin/dumb-init", "--", "/bin/bash", "/configmaps/entrypoint"],
        "securityContext": {"runAsUser": 100},
        "readinessProbe": {"exec": {"command": ["true"]}, "periodSeconds": 1, "timeoutSeconds": 10},
    }
    template = {"metadata": {"labels": labels}, "spec": {"containers": [manager]}}
    namespace.apply(
        {
            "apiVersion": "apps/v1",
            "kind": "Deployment",
            "metadata": {"name": "gitlab-runner"},
            "spec": {"selector": {"matchLabels": labels}, "template": template},
        }
    )

    def init_of(pod):
        pod.wait_ready()
        return pod.exec("gitlab-runner", "sh", "-c", "$(readlink /proc/1/exe) --version 2>&1")

    assert "jobinit" not in init_of(namespace.nth_pod(0))

    recipe = RECIPES / "gitlab-manager-probes.yaml"
    namespace.kubectl("patch", "deployment", "gitlab-runner", "--patch-file", recipe)
    pod = namespace.nth_pod(1)
    assert "jobinit" in init_of(pod)
    (patch,) = yaml.safe_load(recipe.read_text())["spec"]["template"]["spec"]["containers"]
    pod.exec("gitlab-runner", *patch["livenessProbe"]["exec"]["command"])

    namespace.nth_pod(0).wait_gone()
    namespace.kubectl("rollout", "undo", "deployment", "gitlab-runner")
    assert "jobinit" not in init_of(namespace.nth_pod(2))
    namespace.kubectl("delete", "deployment", "gitlab-runner")
