"""The cancel guard, with the operator's recipe alone, under a stand-in for the runner in attach mode."""

import pytest

from harness import BUSYBOX, DEBIAN, PROMPT, gitlab, opentofu, pods, python
from harness import gitlab_recipes as recipes
from harness.gitlab_recipes import OWN_HELPER, STOCK_HELPER, configured_pod, documented_check, runner_of, with_period

each_ending = pytest.mark.parametrize("way", gitlab.ENDINGS)


def pod_with(namespace, folders, **job):
    """No wait for this pod lasts as long as its grace period, so one that goes has gone by itself."""
    spec = configured_pod(namespace, with_period(runner_of(STOCK_HELPER), 600), **job)
    pods.mount_from_node(spec, folders)
    return namespace.create(spec)


def stop_opentofu(namespace, tmp_path, line, way, runner=gitlab.NEWEST, **job):
    project = opentofu.Project(tmp_path)
    pod = pod_with(namespace, project.folders, **job)
    output = gitlab.start_job(pod, "attach", f"{opentofu.PREPARE}\n{line}\n{opentofu.NEXT_STEP}", runner)
    project.wait_until_at_work()
    assert gitlab.end_job(pod, output, way) < PROMPT
    project.check(output.to_end())
    assert gitlab.exit_code(output.lines) != 0
    return project


@each_ending
@pytest.mark.parametrize("line", opentofu.LINES)
def test_opentofu_saves_and_no_next_step_starts(namespace, tmp_path, line, way):
    stop_opentofu(namespace, tmp_path, opentofu.LINES[line], way)


def test_opentofu_survives_a_cancel_on_the_oldest_runner(namespace, tmp_path):
    stop_opentofu(namespace, tmp_path, opentofu.LINES["tee"], "cancel", "17.4 with FF_USE_NEW_BASH_EVAL_STRATEGY")


def test_a_step_under_its_own_jobinit_survives_a_cancel_that_runs_no_hook_or_hold(namespace, tmp_path):
    # With no grace, a hold in the guard or in the step's own jobinit would never end.
    variables = {"JOBINIT_PRE_STOP": "echo hook >>/project/hooks", "JOBINIT_HOLD_WHILE": f"/project/{opentofu.LOCK}"}
    line = recipes.protected(opentofu.LINES["trap"])
    project = stop_opentofu(namespace, tmp_path, line, "cancel", variables=variables)
    assert (project.path / "hooks").read_text() == "hook\n"


@pytest.mark.parametrize("way", ["cancel", "eviction"])
def test_pytest_tears_down_and_writes_its_report(namespace, tmp_path, way):
    suite = python.Suite(tmp_path)
    pod = pod_with(namespace, suite.folders)
    output = gitlab.start_job(pod, "attach", python.SCRIPT)
    output.expect("started")
    gitlab.end_job(pod, output, way)
    suite.check()


@pytest.mark.parametrize(("recipe", "image"), [(STOCK_HELPER, BUSYBOX), (OWN_HELPER, DEBIAN)], ids=["busybox", "bash"])
def test_a_cancel_outlasts_the_period_as_non_root_on_a_read_only_root(namespace, recipe, image):
    def confine(spec):
        spec["securityContext"] = {"runAsUser": 1000}
        spec["containers"][0] |= {"image": image, "securityContext": pods.RESTRICTED | {"readOnlyRootFilesystem": True}}

    runner = with_period(runner_of(recipe), 1)
    pod = namespace.create(configured_pod(namespace, runner, adjust=confine))
    output = gitlab.start_job(pod, "attach", gitlab.SAVES_BELOW_A_TRAP, pre_build_script=runner["pre_build_script"])
    output.expect("started")
    assert recipes.GUARD_IS_ON in documented_check(pod)
    gitlab.end_job(pod, output, "cancel")
    assert [line for line in output.to_end() if line in ("got TERM", "saved", "next step")] == ["got TERM", "saved"]
    assert gitlab.exit_code(output.lines) != 0


def test_control_with_the_guard_off_a_cancel_does_not_reach_the_program(namespace):
    pod = namespace.create(configured_pod(namespace, runner_of(STOCK_HELPER), {"JOBINIT_CANCEL_GUARD": "0"}))
    output = gitlab.start_job(pod, "attach", gitlab.SAVES_BELOW_A_TRAP)
    output.expect("started")
    assert recipes.GUARD_IS_ON not in documented_check(pod)
    gitlab.cancel_job(pod)
    pod.exec("build", "sleep", "2")
    assert "got TERM" not in output.lines
