"""Jobs under FF_CONCRETE, where PID 1 would be `steps serve`."""

import pytest

from harness import GRACE, PROMPT, opentofu
from harness.gitlab_recipes import CONCRETE, IGNORES_TERM, STOCK_HELPER, merged, runner_of, under_the_init

from .runner import ANNOUNCE_OPENTOFU, TIMEOUT, TRAP, WORK


def test_a_job_runs_under_jobinit_and_cannot_turn_the_flag_off(runner):
    runner.submit("grep -x jobinit /proc/1/comm\n$JOBINIT --probe", variables={"FF_CONCRETE": "false"})
    runner.start(runner_of(CONCRETE), "attach")
    ending = runner.ending()
    assert ending.result == ("success", None, 0)
    assert ending.seconds < PROMPT


def test_an_evicted_job_cleans_up_at_once_and_is_heard(runner):
    runner.submit(f"{TRAP}\n{WORK}")
    runner.start(runner_of(CONCRETE), "attach")
    ending = runner.end_by("eviction")
    assert ending.result[0] == "failed"
    assert ending.cleaned_up
    assert "cleaned up" in ending.page
    assert ending.seconds < PROMPT


def test_opentofu_survives_an_eviction(runner, tmp_path):
    project = opentofu.Project(tmp_path)
    runner.submit(f"{opentofu.PREPARE}\n{ANNOUNCE_OPENTOFU}\n./deploy TERM")
    runner.start(runner_of(CONCRETE), "attach", folders=project.folders)
    ending = runner.end_by("eviction")
    project.check(ending.page)
    assert ending.seconds < PROMPT


@pytest.mark.parametrize(("way", "reason"), [("cancel", "unknown_failure"), ("timeout", "job_execution_timeout")])
def test_a_job_that_steps_serve_ends_does_not_hold_the_pod(runner, way, reason):
    runner.submit(f"{TRAP}\n{WORK}", **({"timeout": TIMEOUT} if way == "timeout" else {}))
    runner.start(runner_of(CONCRETE), "attach")
    ending = runner.end_by(way)
    assert ending.result[:2] == ("failed", reason)
    assert ending.cleaned_up
    assert ending.seconds < PROMPT


def test_a_service_can_run_under_the_init(runner, namespace):
    runner.submit("true", services=[under_the_init(IGNORES_TERM)])
    runner.start(runner_of(CONCRETE), "attach")
    ending = runner.ending()
    assert ending.result == ("success", None, 0)
    assert ending.seconds < PROMPT
    assert "killed at the" in namespace.nth_pod(0).ended("svc-0")["message"]


def test_control_under_the_usual_recipe_an_evicted_job_is_killed(runner):
    runner.submit(f"{TRAP}\n{WORK}", variables={"FF_CONCRETE": "true"})
    runner.start(runner_of(STOCK_HELPER), "attach")
    ending = runner.end_by("eviction")
    assert not ending.cleaned_up
    assert ending.seconds > GRACE - 1


def test_a_runner_can_forbid_the_flag(runner):
    runner.submit("grep -x dumb-init /proc/1/comm", variables={"FF_CONCRETE": "true"})
    runner.start(merged(runner_of(STOCK_HELPER), {"feature_flags": {"FF_CONCRETE": False}}), "attach")
    assert runner.ending().result == ("success", None, 0)
