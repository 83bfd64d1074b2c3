"""Steps under a second jobinit, which a cancel in attach mode needs."""

import shlex

import pytest

from harness import BUSYBOX, PROMPT, opentofu
from harness import gitlab_recipes as recipes
from harness.gitlab_recipes import STOCK_HELPER, protected, protected_in_one_line, runner_of
from harness.wait import until

from .runner import ANNOUNCE_OPENTOFU, TIMEOUT, TRAP, WORK

STEPS = {"piped": "tofu apply -auto-approve -no-color | grep -v Refreshing", "trapping": "./deploy TERM"}


def start_opentofu(runner, tmp_path, line, mode="attach", **job):
    project = opentofu.Project(tmp_path)
    runner.submit(f"{opentofu.PREPARE}\n{ANNOUNCE_OPENTOFU}\n{line}\ntouch /evidence/next-step", **job)
    runner.start(runner_of(STOCK_HELPER), mode, folders=project.folders)
    return project


def check_stop(runner, project, way):
    ending = runner.end_by(way)
    project.check_files()
    assert ending.result[0] == "failed"
    assert not (runner.evidence / "next-step").exists()
    assert ending.seconds < PROMPT


@pytest.mark.parametrize("way", ["cancel", "timeout", "eviction"])
@pytest.mark.parametrize("step", STEPS)
def test_opentofu_survives_under_the_template(runner, tmp_path, step, way):
    # OpenTofu has to start within it too.
    job = {"timeout": TIMEOUT + 20} if way == "timeout" else {}
    check_stop(runner, start_opentofu(runner, tmp_path, protected(STEPS[step]), **job), way)


def test_opentofu_survives_a_cancel_under_the_one_line_form(runner, tmp_path):
    check_stop(runner, start_opentofu(runner, tmp_path, protected_in_one_line(STEPS["piped"])), "cancel")


@pytest.mark.parametrize("step", STEPS)
def test_opentofu_survives_a_cancel_in_exec_mode_unaided(runner, tmp_path, step):
    check_stop(runner, start_opentofu(runner, tmp_path, STEPS[step], mode="exec"), "cancel")


def test_control_unaided_a_trapping_script_runs_on_after_a_cancel(runner, gitlab, tmp_path):
    def reports():
        return sum("Still reading" in line for line in gitlab.page())

    start_opentofu(runner, tmp_path, STEPS["trapping"])
    runner.pod_at_work()
    gitlab.status = "canceling"
    until((runner.evidence / "after_script").exists, "after_script")
    so_far = reports()
    until(lambda: gitlab.result or reports() > so_far + 1, "OpenTofu to report twice more")
    assert not gitlab.result


def test_a_long_clean_up_gets_one_term_from_a_cancel(runner):
    saves = "trap 'echo TERM >>/evidence/signals' TERM; " + f"{WORK}; sleep 8; touch /evidence/clean-up"
    runner.submit(protected(f"sh -c {shlex.quote(saves)}; :"))
    runner.start(runner_of(STOCK_HELPER), "attach")
    ending = runner.end_by("cancel")
    assert (runner.evidence / "signals").read_text() == "TERM\n"
    assert ending.cleaned_up
    assert ending.after_script_ran


@pytest.mark.parametrize("way", ["cancel", "eviction"])
@pytest.mark.parametrize("recipe", recipes.BOTH)
def test_the_template_runs_the_hook_once(runner, recipe, way):
    variables = {"JOBINIT_PRE_STOP": "echo hook >>/evidence/hooks"}
    runner.submit(protected(f"{TRAP}\n{WORK}"), variables=variables)
    runner.start(runner_of(recipe), "attach")
    assert runner.end_by(way).cleaned_up
    assert (runner.evidence / "hooks").read_text() == "hook\n"


@pytest.mark.parametrize("job", [{}, {"variables": {"JOBINIT": ""}}, {"image": BUSYBOX}], ids=str)
def test_the_template_keeps_a_steps_exit_code(runner, gitlab, job):
    runner.submit(protected("(exit 3) | cat; true"), **job)
    runner.start(runner_of(STOCK_HELPER), "attach")
    assert until(lambda: gitlab.result, "the job's result")["exit_code"] == 3
