"""The table in docs/gitlab.md: each way that a job ends, under both recipes and in both modes."""

import pytest

from harness import PROMPT
from harness import gitlab_recipes as recipes
from harness.gitlab import MODES

from .runner import TRAP, WORK

# It counts from before the pod's start.
TIMEOUT = 40
CANCELED = ("failed", "unknown_failure", 0)
SYSTEM_FAILURE = ("failed", "runner_system_failure", 0)

pytestmark = pytest.mark.parametrize("mode", MODES)
each_recipe = pytest.mark.parametrize("recipe", recipes.BOTH)


def start(runner, recipe, mode, script, may_watch=True, **job):
    runner.submit(f"{TRAP}\n{script}", **job)
    runner.start(recipes.runner_of(recipe), mode, may_watch)


def check(ending, result, output_shown, after_script_ran):
    assert ending.result == result
    assert ending.cleaned_up
    assert ("cleaned up" in ending.page) == output_shown
    assert ending.after_script_ran == after_script_ran
    assert ending.seconds < PROMPT


@each_recipe
def test_success(runner, recipe, mode):
    start(runner, recipe, mode, "$(readlink /proc/1/exe) --version 2>&1 | grep jobinit")
    check(runner.ending(), ("success", None, 0), output_shown=True, after_script_ran=True)


@each_recipe
def test_failure(runner, recipe, mode):
    start(runner, recipe, mode, "exit 3")
    check(runner.ending(), ("failed", "script_failure", 3), output_shown=True, after_script_ran=True)


@each_recipe
def test_eviction(runner, recipe, mode):
    start(runner, recipe, mode, WORK)
    runner.pod_at_work().evict()
    check(runner.ending(), SYSTEM_FAILURE, output_shown=False, after_script_ran=False)


def test_eviction_that_the_runner_may_not_watch(runner, mode):
    start(runner, recipes.STOCK_HELPER, mode, WORK, may_watch=False)
    runner.pod_at_work().evict()
    result = SYSTEM_FAILURE if mode == "attach" else ("failed", "script_failure", 1)
    check(runner.ending(), result, output_shown=mode == "exec", after_script_ran=False)


@each_recipe
@pytest.mark.parametrize("hard", [False, True], ids=["soft", "hard"])
def test_cancel(runner, gitlab, recipe, mode, hard):
    start(runner, recipe, mode, WORK)
    runner.pod_at_work()
    gitlab.status = "canceled" if hard else "canceling"
    check(runner.ending(), CANCELED, output_shown=mode == "attach" and not hard, after_script_ran=not hard)


@each_recipe
def test_timeout(runner, recipe, mode):
    start(runner, recipe, mode, WORK, timeout=TIMEOUT)
    runner.pod_at_work()
    check(runner.ending(), ("failed", "job_execution_timeout", 0), output_shown=False, after_script_ran=False)
