"""Jobs that are stopped under the cancel guard, with the operator's recipe alone."""

import shlex

import pytest

from harness import BUSYBOX, DEBIAN, PROMPT, gitlab, opentofu, python
from harness import gitlab_recipes as recipes
from harness.gitlab_recipes import STOCK_HELPER, merged, protected, protected_in_one_line, runner_of, with_period
from harness.opentofu import LINES
from harness.wait import until

from .runner import ANNOUNCE_OPENTOFU, TIMEOUT, TRAP, WORK, version

each_ending = pytest.mark.parametrize("way", gitlab.ENDINGS)
GUARD_OFF = {"JOBINIT_CANCEL_GUARD": "0"}
# The runner waits for a cancelled script only in a later stage. From 17.7, every job has one that removes its files.
needs_a_last_stage = pytest.mark.xfail(
    version() < (17, 7), reason="this runner deletes the pod during the clean-up", raises=AssertionError, strict=True
)


def limit_for(way):
    """The program has to start within it too."""
    return {"timeout": TIMEOUT + 20} if way == "timeout" else {}


def start_opentofu(runner, tmp_path, line, mode="attach", **job):
    project = opentofu.Project(tmp_path)
    runner.submit(f"{opentofu.PREPARE}\n{ANNOUNCE_OPENTOFU}\n{line}\n{opentofu.NEXT_STEP}", **job)
    runner.start(runner_of(STOCK_HELPER), mode, folders=project.folders)
    return project


def stop_opentofu(runner, tmp_path, line, way):
    project = start_opentofu(runner, tmp_path, line, **limit_for(way))
    log = runner.pod_at_work().log("build")
    ending = runner.end_by(way)
    project.check(ending.page if way == "cancel" else log.to_end())
    assert ending.result[0] == "failed"
    assert ending.seconds < PROMPT


def saves_until(condition):
    """A program below a script with a trap. It notes each TERM, and its clean-up lasts until the condition holds."""
    program = f"""
        trap 'echo TERM >>/evidence/signals' TERM
        {WORK} & wait
        until {condition}; do sleep 0.2; done
        echo cleaned up | tee /evidence/clean-up
    """
    return f"""sh -c 'trap "exit 1" TERM; sh -c "$0"' {shlex.quote(program)}"""


@each_ending
@pytest.mark.parametrize("line", LINES)
def test_opentofu_saves_and_no_next_step_starts(runner, tmp_path, line, way):
    stop_opentofu(runner, tmp_path, LINES[line], way)


@pytest.mark.parametrize("line", ["grep", "trap"])
def test_exec_mode_needs_no_guard(runner, tmp_path, line):
    project = start_opentofu(runner, tmp_path, LINES[line], mode="exec")
    assert runner.end_by("cancel").seconds < PROMPT
    project.check_files()


@pytest.mark.skipif(version() < (19, 1), reason="the script has no TERM trap, so it ends at once and the pod goes")
def test_control_with_the_guard_off_a_trapping_script_runs_on(runner, tmp_path):
    def reports():
        return sum("Still reading" in line for line in runner.gitlab.page())

    start_opentofu(runner, tmp_path, LINES["trap"], variables=GUARD_OFF)
    runner.pod_at_work()
    runner.gitlab.status = "canceling"
    until((runner.evidence / "after_script").exists, "after_script")
    so_far = reports()
    until(lambda: runner.gitlab.result or reports() > so_far + 1, "OpenTofu to report twice more")
    assert not runner.gitlab.result


@each_ending
def test_pytest_tears_down_and_writes_its_report(runner, tmp_path, way):
    suite = python.Suite(tmp_path)
    runner.submit(python.SCRIPT, **limit_for(way))
    runner.start(runner_of(STOCK_HELPER), "attach", folders=suite.folders)
    assert runner.end_by(way).seconds < PROMPT
    suite.check()


@pytest.mark.parametrize(
    "after_script", ["echo after_script ran", pytest.param("", marks=needs_a_last_stage)], ids=["after_script", "none"]
)
@pytest.mark.parametrize("image", [DEBIAN, BUSYBOX], ids=["bash", "busybox"])
def test_a_cancelled_job_outlasts_the_period_and_is_heard(runner, image, after_script):
    runner.submit(saves_until("sleep 10"), after_script, image)
    runner.start(with_period(runner_of(STOCK_HELPER), 2), "attach")
    assert "cleaned up" in runner.end_by("cancel").page
    assert (runner.evidence / "signals").read_text() == "TERM\n"


@needs_a_last_stage
def test_a_cancelled_job_outlasts_the_timeout_of_after_script(runner):
    runner.submit(saves_until("sleep 30"), variables={"RUNNER_AFTER_SCRIPT_TIMEOUT": "10s"})
    runner.start(with_period(runner_of(STOCK_HELPER), 2), "attach")
    assert "cleaned up" in runner.end_by("cancel").page
    assert (runner.evidence / "signals").read_text() == "TERM\n"


def test_with_no_after_script_a_cancelled_job_has_at_least_the_period(runner):
    runner.submit(saves_until("sleep 10"), after_script="")
    runner.start(runner_of(STOCK_HELPER), "attach")
    ending = runner.end_by("cancel")
    assert ending.cleaned_up
    assert ("cleaned up" in ending.page) == (version() >= (17, 7))
    assert (runner.evidence / "signals").read_text() == "TERM\n"


def test_a_timeout_and_the_deletion_that_follows_give_one_signal(runner):
    runner.submit(saves_until("sleep 8"), timeout=TIMEOUT)
    runner.start(runner_of(STOCK_HELPER), "attach")
    assert runner.end_by("timeout").cleaned_up
    assert (runner.evidence / "signals").read_text() == "TERM\n"


@pytest.mark.parametrize("recipe", recipes.BOTH)
def test_as_non_root_on_a_read_only_root(runner, recipe):
    confined = {
        "pod_security_context": {"run_as_non_root": True, "run_as_user": 1000},
        "build_container_security_context": {"read_only_root_filesystem": True, "capabilities": {"drop": ["ALL"]}},
    }
    runner.submit(f"test $(id -u) = 1000\ntouch /tmp/file && exit 1\n{saves_until('sleep 1')}")
    runner.start(merged(runner_of(recipe), {"kubernetes": confined}), "attach")
    assert recipes.GUARD_IS_ON in recipes.documented_check(runner.pod_at_work())
    assert "cleaned up" in runner.end_by("cancel").page


def test_a_daemon_stays_for_after_script(runner):
    daemon = "setsid sh -c 'sleep 600 >/dev/null 2>&1 & echo $! >/tmp/daemon'"
    after_script = (
        "until [ -e /evidence/clean-up ]; do sleep 0.2; done\nsleep 3\ngrep State /proc/$(cat /tmp/daemon)/status"
    )
    # Without a TERM trap, ash runs no EXIT trap. The runner sets one only from 19.1.
    runner.submit(f"{daemon}\ntrap 'exit 1' TERM\n{TRAP}\n{WORK}", after_script, BUSYBOX)
    runner.start(runner_of(STOCK_HELPER), "attach")
    ending = runner.end_by("cancel")
    assert "State:\tS (sleeping)" in ending.page
    assert ending.seconds < PROMPT


def test_the_guard_gives_up_at_its_timeout(runner):
    runner.submit(saves_until("false"), variables={"JOBINIT_CANCEL_TIMEOUT": "3s"})
    runner.start(with_period(runner_of(STOCK_HELPER), 5), "attach")
    ending = runner.end_by("cancel")
    assert ending.result[0] == "failed"
    assert ending.after_script_ran


def test_an_after_script_keeps_file_variables_for_the_clean_up(runner):
    trap = """trap 'sleep 10; cat "$KEY" >/evidence/clean-up' EXIT"""
    runner.submit(f"{trap}\n{WORK}", after_script="true", file_variables={"KEY": "the key"})
    runner.start(runner_of(STOCK_HELPER), "attach")
    runner.end_by("cancel")
    assert (runner.evidence / "clean-up").read_text() == "the key"


def test_with_no_after_script_the_runner_removes_them_during_the_clean_up(runner):
    runner.submit(saves_until('[ ! -e "$KEY" ]'), after_script="", file_variables={"KEY": "the key"})
    runner.start(runner_of(STOCK_HELPER), "attach")
    assert "cleaned up" in runner.end_by("cancel").page


@each_ending
def test_a_step_under_its_own_jobinit(runner, tmp_path, way):
    stop_opentofu(runner, tmp_path, protected(LINES["trap"]), way)


def test_a_step_under_its_own_jobinit_in_one_line(runner, tmp_path):
    stop_opentofu(runner, tmp_path, protected_in_one_line(LINES["grep"]), "cancel")


@pytest.mark.parametrize("way", ["cancel", "eviction"])
@pytest.mark.parametrize("recipe", recipes.BOTH)
def test_the_hook_runs_once(runner, recipe, way):
    variables = {"JOBINIT_PRE_STOP": "echo hook >>/evidence/hooks"}
    runner.submit(protected(f"{TRAP}\n{WORK}"), variables=variables)
    runner.start(runner_of(recipe), "attach")
    assert runner.end_by(way).cleaned_up
    assert (runner.evidence / "hooks").read_text() == "hook\n"


@pytest.mark.parametrize("job", [{}, {"variables": {"JOBINIT": ""}}, {"image": BUSYBOX}], ids=str)
def test_a_step_under_its_own_jobinit_keeps_its_exit_code(runner, job):
    runner.submit(protected("(exit 3) | cat; true"), **job)
    runner.start(runner_of(STOCK_HELPER), "attach")
    assert runner.result()["exit_code"] == 3
