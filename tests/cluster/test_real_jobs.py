"""GitLab-shaped pods under the stock-helper recipe, with jobs as people write them."""

import time
from datetime import datetime

import pytest

from harness import PROMPT, STOPS_WITH_QUIT, gitlab, opentofu, pods
from harness import gitlab_recipes as recipes
from harness.gitlab_recipes import STOCK_HELPER, configured_pod, runner_of
from harness.wait import until

each_mode = pytest.mark.parametrize("mode", gitlab.MODES)


def pod_with(namespace, folders, **job):
    spec = configured_pod(namespace, runner_of(STOCK_HELPER), **job)
    pods.mount_from_node(spec, folders)
    spec["containers"][0]["image"] = STOPS_WITH_QUIT
    return namespace.create(spec)


@each_mode
def test_opentofu_survives_an_eviction(namespace, record_property, tmp_path, mode):
    project = opentofu.Project(tmp_path)
    pod = pod_with(namespace, project.folders)
    output = gitlab.start_job(pod, mode, f"{opentofu.ENTER}\ntimeout 600 make apply")
    project.wait_until_at_work()

    evicted_at = time.monotonic()
    pod.evict()
    pod.wait_gone()
    record_property("evicted in", pod.gone_at - evicted_at)
    project.check(output.to_end())
    build = pod.ended("build")
    assert "stopped by SIGQUIT" in build["message"]
    assert "killed" not in build["message"]
    # Removing the lock is OpenTofu's last change to the folder. finishedAt is in whole seconds.
    assert datetime.fromisoformat(build["finishedAt"]).timestamp() - project.path.stat().st_mtime < 2
    assert pod.gone_at - evicted_at < PROMPT


def test_the_template_takes_opentofu_through_a_cancel_and_runs_no_hook_or_hold(namespace, tmp_path):
    project = opentofu.Project(tmp_path)
    # With no grace, a hold in the step's own jobinit would never end.
    variables = {
        "JOBINIT_GRACE": "none",
        "JOBINIT_PRE_STOP": "echo hook >>/project/hooks",
        "JOBINIT_HOLD_WHILE": f"/project/{opentofu.LOCK}",
    }
    pod = pod_with(namespace, project.folders, variables=variables)
    output = gitlab.start_job(pod, "attach", f"{opentofu.PREPARE}\n{recipes.protected('./deploy TERM')}")
    project.wait_until_at_work()
    gitlab.cancel_job(pod)
    until(lambda: any("command_exit_code" in line for line in output.lines), "the stage's end")
    project.check(output.lines)
    assert pod.delete() < PROMPT
    assert (project.path / "hooks").read_text() == "hook\n"


def test_a_held_service_answers_the_clean_up(namespace, tmp_path):
    script, services = recipes.with_a_held_service(gitlab.WORK)
    pod = pod_with(namespace, {"evidence": tmp_path}, services=services)
    deletion = gitlab.delete_during_job(pod, "attach", script)
    assert "the service answered" in deletion.log
    assert deletion.seconds < PROMPT


@each_mode
def test_a_finished_jobs_leftover_does_not_hold_the_pod(namespace, record_property, mode):
    pod = namespace.create(configured_pod(namespace, runner_of(STOCK_HELPER)))
    gitlab.finish_job(pod, mode, "trap '' TERM\nsleep 600 >/dev/null 2>&1 &\ntrap - TERM")
    seconds = pod.delete()
    record_property("deleted in", seconds)
    assert "sleep (pid" in pod.ended("build")["message"], "no leftover was killed"
    assert seconds < PROMPT
