"""The stage scripts of runners before 19.1: why the recipes need 17.4, and set a feature flag."""

import pytest

from harness import gitlab

# A program of the job that cleans up by itself.
HANDLES_TERM = """sh -c 'trap "sleep 0.3; echo cleaned up; exit 1" TERM; echo started; sleep 600 & wait'"""


def delete_during_job(namespace, runner, mode, script):
    pod = namespace.create(gitlab.job_pod())
    return gitlab.delete_during_job(pod, mode, script, runner)


@pytest.mark.parametrize("mode", gitlab.MODES)
def test_with_the_flag_the_jobs_exit_trap_runs(namespace, mode):
    delete_during_job(namespace, "17.4 with FF_USE_NEW_BASH_EVAL_STRATEGY", mode, gitlab.CLEANS_UP).check()


@pytest.mark.parametrize("mode", gitlab.MODES)
def test_without_the_flag_attach_mode_skips_that_trap(namespace, mode):
    deletion = delete_during_job(namespace, "17.4", mode, f"trap 'echo the trap ran' EXIT\n{HANDLES_TERM}")
    deletion.check()
    assert ("the trap ran" in deletion.log) == (mode == "exec")


def test_before_17_4_a_job_that_was_cut_off_reports_success(namespace):
    assert gitlab.exit_code(delete_during_job(namespace, "17.3", "attach", gitlab.WORK).log) == 0
