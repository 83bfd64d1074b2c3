"""Service containers, with and without their recipes."""

import pytest

from harness import GRACE, PROMPT
from harness import gitlab_recipes as recipes
from harness.gitlab import MODES
from harness.gitlab_recipes import HAS_NO_HANDLER, IGNORES_TERM, SERVICES, STOCK_HELPER, runner_of, under_the_init

from .runner import TRAP, WORK


def seconds_to_go(runner, table, mode, services):
    runner.submit("true", services=services)
    runner.start(table, mode)
    ending = runner.ending()
    assert ending.result == ("success", None, 0)
    return ending.seconds


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("recipe", recipes.BOTH)
def test_services_do_not_hold_the_pod(runner, namespace, recipe, mode):
    services = [HAS_NO_HANDLER | {"alias": "database"}, under_the_init(IGNORES_TERM)]
    assert seconds_to_go(runner, runner_of(recipe, SERVICES), mode, services) < PROMPT
    assert namespace.nth_pod(0).ended("database")["exitCode"] == 143
    assert "killed at the" in namespace.nth_pod(0).ended("svc-0")["message"]


def test_the_entrypoint_needs_no_shared_namespace(runner, namespace):
    assert seconds_to_go(runner, runner_of(STOCK_HELPER), "attach", [under_the_init(HAS_NO_HANDLER)]) < PROMPT
    assert namespace.nth_pod(0).ended("svc-0")["exitCode"] == 143


@pytest.mark.parametrize("mode", MODES)
def test_a_job_with_no_service_still_cleans_up(runner, mode):
    runner.submit(f"{TRAP}\n{WORK}")
    runner.start(runner_of(STOCK_HELPER, SERVICES), mode)
    pod = runner.pod_at_work()
    assert (recipes.GUARD_IS_ON in recipes.documented_check(pod)) == (mode == "attach")
    pod.evict()
    ending = runner.ending()
    assert ending.cleaned_up
    assert ending.seconds < PROMPT


def test_control_with_no_recipe_a_service_holds_the_pod(runner):
    assert seconds_to_go(runner, runner_of(STOCK_HELPER), "attach", [HAS_NO_HANDLER]) > GRACE - 2


@pytest.mark.parametrize(("way", "mode"), [("eviction", "attach"), ("eviction", "exec"), ("cancel", "exec")])
def test_a_held_service_answers_the_clean_up(runner, way, mode):
    script, services = recipes.with_a_held_service(WORK)
    runner.submit(script, services=services)
    runner.start(runner_of(STOCK_HELPER), mode)
    ending = runner.end_by(way)
    assert ending.cleaned_up
    assert ending.seconds < PROMPT


def test_control_with_no_hold_the_service_has_gone(runner):
    script, (service,) = recipes.with_a_held_service(WORK)
    runner.submit(script, services=[service | {"variables": {}}])
    runner.start(runner_of(STOCK_HELPER), "attach")
    assert not runner.end_by("eviction").cleaned_up
