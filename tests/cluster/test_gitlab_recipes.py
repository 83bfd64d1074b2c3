"""The GitLab recipes for job pods, applied by a stand-in for the runner."""

import re
import tomllib

import pytest
import yaml

from harness import PROMPT, RECIPES, gitlab, pods
from harness import gitlab_recipes as recipes
from harness.gitlab_recipes import OWN_HELPER, STOCK_HELPER, configured_pod, documented_check, runner_of
from harness.policies import lock_down


@pytest.mark.parametrize("mode", gitlab.MODES)
@pytest.mark.parametrize("recipe", recipes.BOTH)
def test_a_job_gets_its_grace_period_to_clean_up(namespace, record_property, recipe, mode):
    runner = runner_of(recipe)
    assert runner["feature_flags"]["FF_USE_NEW_BASH_EVAL_STRATEGY"] is True
    pod = namespace.create(configured_pod(namespace, runner))
    deletion = gitlab.delete_during_job(pod, mode, gitlab.CLEANS_UP_SLOWLY)
    record_property("deleted within", deletion.seconds)
    deletion.check()
    assert pod.ended("helper")["message"].startswith("jobinit")


def test_the_installer_passes_restricted_pod_security_and_a_quota(namespace):
    def comply(spec):
        spec["securityContext"] = {"runAsUser": 1000}
        for container in spec["initContainers"] + spec["containers"]:
            container |= {"securityContext": pods.RESTRICTED, "resources": {"limits": {"memory": "128Mi"}}}

    lock_down(namespace)
    spec = configured_pod(namespace, runner_of(STOCK_HELPER), adjust=comply)
    *others, installer = spec["initContainers"]
    for field, refusal in [("securityContext", "violates PodSecurity"), ("resources", "failed quota")]:
        with pytest.raises(RuntimeError, match=refusal):
            namespace.create(spec | {"initContainers": [*others, installer | {field: {}}]})
    gitlab.delete_during_job(namespace.create(spec), "attach").check()


def test_a_pod_with_no_helper_stays_valid(namespace):
    pod = namespace.create(recipes.concrete_pod(namespace, runner_of(STOCK_HELPER, recipes.SERVICES)))
    pod.log("build").expect("listening")


@pytest.mark.parametrize("variable", ["JOBINIT_GRACE", "JOBINIT_LINGER"])
def test_a_jobs_own_variable_limits_it(namespace, record_property, variable):
    pod = namespace.create(configured_pod(namespace, runner_of(STOCK_HELPER), {variable: "2s"}))
    deletion = gitlab.delete_during_job(pod, "attach", gitlab.IGNORES_TERM)
    record_property("deleted within", deletion.seconds)
    assert deletion.seconds < PROMPT
    assert "killed at the" in pod.ended("build")["message"]


def test_bypass_takes_the_init_out(namespace):
    pod = namespace.create(configured_pod(namespace, runner_of(OWN_HELPER), {"JOBINIT_BYPASS": "1"}))
    pod.wait_ready()
    assert pod.exec("build", "cat", "/proc/1/comm") == "bash\n"


def test_services_do_not_hold_the_pod(namespace, record_property):
    services = [recipes.HAS_NO_HANDLER, recipes.under_the_init(recipes.IGNORES_TERM)]
    pod = namespace.create(configured_pod(namespace, runner_of(STOCK_HELPER, recipes.SERVICES), services=services))
    pod.wait_ready()
    pod.log("svc-1").expect("started")
    assert "After a SIGTERM" in documented_check(pod)
    deletion = gitlab.delete_during_job(pod, "attach")
    record_property("deleted within", deletion.seconds)
    deletion.check()
    assert pod.ended("svc-0")["exitCode"] == 143
    assert "killed at the" in pod.ended("svc-1")["message"]


@pytest.mark.parametrize("recipe", [*recipes.BOTH, recipes.CONCRETE])
def test_a_recipe_has_the_guard_and_states_the_period_once(recipe):
    assert runner_of(recipe)["pre_build_script"].endswith(gitlab.GUARD_LINE)
    assert not re.search("JOBINIT_GRACE|--grace", (RECIPES / recipe).read_text())


def test_the_helm_values_hold_the_same_configuration():
    values = yaml.safe_load((RECIPES / "gitlab-values.yaml").read_text())
    assert tomllib.loads(values["runners"]["config"])["runners"] == [runner_of(OWN_HELPER)]
