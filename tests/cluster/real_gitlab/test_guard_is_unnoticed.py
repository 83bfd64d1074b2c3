"""What the cancel guard must leave as it is, and where it must stay off."""

import pytest

from harness import BUSYBOX, DEBIAN
from harness import gitlab_recipes as recipes
from harness.gitlab import SCRIPTS, STAGE
from harness.gitlab_recipes import GUARD_IS_ON, STOCK_HELPER, merged, runner_of

from .runner import TRAP, WORK

SEES = """
echo "sees: line $LINENO, options $-, folder $PWD, umask $(umask)"
echo "sees: stdin [$(cat)]"
echo "sees: $(cat "$FILE"), $UNEXPORTED, [$(sh -c 'echo $UNEXPORTED')]"
echo "sees: variables" $(env | grep -o '^[A-Z_]*=' | sort)
sleep 600 >/dev/null 2>&1 &
echo $! >/tmp/server
(exit 3) | cat
echo "sees: the next step"
"""
SEES_AFTERWARDS = 'echo "sees: $(grep State /proc/$(cat /tmp/server)/status)"'
SECRET = "a-masked-value"
FOR_EACH_RUN = "echo ran >>/evidence/runs"


@pytest.mark.parametrize(
    ("recipe", "image"), [(STOCK_HELPER, DEBIAN), (STOCK_HELPER, BUSYBOX), (recipes.OWN_HELPER, DEBIAN)]
)
def test_a_job_sees_the_same_with_and_without_it(runner, recipe, image):
    def submit(guard):
        job = {"variables": {"JOBINIT_CANCEL_GUARD": guard}, "file_variables": {"FILE": "a file"}}
        runner.submit(f"$JOBINIT --explain\n{SEES}", SEES_AFTERWARDS, image, **job)

    def seen(guard_is_on):
        assert runner.result()["exit_code"] == 3
        page = runner.gitlab.page()
        assert (GUARD_IS_ON in "\n".join(page)) == guard_is_on
        return [line for line in page if line.startswith("sees: ")]

    table = runner_of(recipe)
    table["pre_build_script"] += "\nUNEXPORTED=unexported\necho sees: our own line"
    submit("1")
    runner.start(table, "attach")
    guarded = seen(guard_is_on=True)
    submit("0")
    assert guarded == seen(guard_is_on=False)
    assert {"sees: our own line", "sees: a file, unexported, []", "sees: State:\tS (sleeping)"} <= set(guarded)


def test_a_masked_variable_is_in_no_new_place_but_the_copy(runner):
    runner.submit(f"{TRAP}\n{WORK}", hidden_variables={"SECRET": SECRET})
    runner.start(runner_of(STOCK_HELPER), "attach")
    pod = runner.pod_at_work()
    log = pod.log("build")
    places = "/scripts-* /logs-* /builds /tmp /dev/shm /dev/termination-log /proc/[0-9]*/cmdline"
    search = f"grep -rls '{SECRET[:-1]}[{SECRET[-1]}]' {places} | while read file; do stat -c '%n %a' $file; done"
    found = dict(line.split() for line in pod.exec("build", "sh", "-c", search).splitlines())
    assert found.pop(f"{STAGE}.jobinit") == "600"
    assert found.keys() == {STAGE, f"{SCRIPTS}/get_sources"}, "only the runner's own scripts may hold it"
    runner.end_by("cancel")
    assert SECRET not in "\n".join(log.to_end()) + pod.ended("build")["message"]


@pytest.mark.parametrize(
    ("mode", "settings", "job"),
    [
        pytest.param("exec", {}, {}, id="exec mode"),
        pytest.param("attach", {"environment": ["JOBINIT_CANCEL_GUARD=0"]}, {}, id="off for the runner"),
        pytest.param("attach", {}, {"hidden_variables": {"JOBINIT_CANCEL_GUARD": "0"}}, id="off for a project"),
        pytest.param("attach", {}, {"variables": {"JOBINIT": "/absent"}}, id="no jobinit"),
        pytest.param("attach", {}, {"variables": {"JOBINIT": f"{SCRIPTS}/dumb-init"}}, id="unknown option"),
    ],
)
def test_with_the_guard_off_a_job_runs_once(runner, mode, settings, job):
    runner.submit(f"{FOR_EACH_RUN}\n{SCRIPTS}/jobinit --explain\nexit 3", **job)
    runner.start(merged(runner_of(STOCK_HELPER), settings), mode)
    ending = runner.ending()
    assert ending.result == ("failed", "script_failure", 3)
    assert (runner.evidence / "runs").read_text() == "ran\n"
    assert GUARD_IS_ON not in "\n".join(ending.page)


def test_a_line_before_the_guards_runs_once(runner):
    table = runner_of(STOCK_HELPER)
    table["pre_build_script"] = f"{FOR_EACH_RUN}\n{table['pre_build_script']}"
    runner.submit("true")
    runner.start(table, "attach")
    assert runner.ending().result == ("success", None, 0)
    assert (runner.evidence / "runs").read_text() == "ran\n"
