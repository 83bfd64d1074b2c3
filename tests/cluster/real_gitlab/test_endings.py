"""The table in docs/gitlab.md: each way that a job ends, under both recipes and in both modes."""

import pytest

from harness import PROMPT
from harness import gitlab_recipes as recipes
from harness.gitlab import MODES

from .runner import TIMEOUT, TRAP, WORK, version

CANCELED = ("failed", "unknown_failure", 0)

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
    start(runner, recipe, mode, "$(readlink /proc/1/exe) --version 2>&1 | grep jobinit\n$JOBINIT --probe")
    check(runner.ending(), ("success", None, 0), output_shown=True, after_script_ran=True)


@each_recipe
def test_failure(runner, recipe, mode):
    start(runner, recipe, mode, "exit 3")
    check(runner.ending(), ("failed", "script_failure", 3), output_shown=True, after_script_ran=True)


@pytest.mark.parametrize(
    ("recipe", "may_watch"), [(recipes.STOCK_HELPER, True), (recipes.OWN_HELPER, True), (recipes.STOCK_HELPER, False)]
)
def test_eviction(runner, recipe, mode, may_watch):
    start(runner, recipe, mode, WORK, may_watch)
    runner.pod_at_work().evict()
    if mode == "attach" or (may_watch and version() >= (17, 9)):
        check(runner.ending(), ("failed", "runner_system_failure", 0), output_shown=False, after_script_ran=False)
    else:
        exit_code = 1 if version() >= (19, 1) else 143
        check(runner.ending(), ("failed", "script_failure", exit_code), output_shown=True, after_script_ran=False)


@pytest.mark.parametrize("guard", ["0", "1"], ids=["unguarded", "guarded"])
def test_only_older_runners_need_the_eval_flag(runner, mode, guard):
    """Bash skips the job's EXIT trap only below the runner's own, which exec mode and the guard's copy lack."""
    table = recipes.runner_of(recipes.STOCK_HELPER)
    del table["feature_flags"]["FF_USE_NEW_BASH_EVAL_STRATEGY"]
    runner.submit(f"{TRAP}\n{WORK}", variables={"JOBINIT_CANCEL_GUARD": guard})
    runner.start(table, mode)
    runner.pod_at_work().evict()
    assert runner.ending().cleaned_up == (mode == "exec" or guard == "1" or version() >= (19, 1))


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


def test_an_eviction_during_after_script_is_reported_as_success(runner, mode):
    runner.submit("true", after_script=f"{TRAP}\n{WORK}")
    runner.start(recipes.runner_of(recipes.STOCK_HELPER), mode)
    ending = runner.end_by("eviction")
    assert ending.result == ("success", None, 0)
    assert ending.cleaned_up


def test_the_kubelets_own_eviction_cuts_a_long_clean_up(runner, mode):
    trap = "trap 'touch /evidence/began; sleep 10; touch /evidence/clean-up' EXIT"
    runner.submit(f"{trap}\n{WORK}")
    limit = {"kubernetes": {"ephemeral_storage_limit": "1Mi", "helper_ephemeral_storage_limit": "100Mi"}}
    runner.start(recipes.merged(recipes.runner_of(recipes.STOCK_HELPER), limit), mode)
    pod = runner.pod_at_work()
    pod.exec("build", "dd", "if=/dev/zero", "of=/tmp/large", "bs=1M", "count=2")
    ending = runner.ending()
    assert (runner.evidence / "began").exists()
    assert not ending.cleaned_up
    assert not ending.after_script_ran
    assert ending.result[1:] == (("runner_system_failure", 0) if mode == "attach" else ("script_failure", 137))
