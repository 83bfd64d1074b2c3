"""GitLab-shaped pods under the stock-helper recipe, with jobs as people write them."""

import time
from datetime import datetime

import pytest

from harness import GRACE, PROMPT, STOPS_WITH_QUIT, gitlab, opentofu, pods
from harness import gitlab_recipes as recipes
from harness.gitlab_recipes import CONCRETE, STOCK_HELPER, concrete_pod, configured_pod, runner_of, with_period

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

    evicted_at = time.time()
    pod.evict()
    seconds = pod.stopped_at() - evicted_at
    record_property("evicted within", seconds)
    project.check(output.to_end())
    build = pod.ended("build")
    assert "stopped by SIGQUIT" in build["message"]
    assert "killed" not in build["message"]
    # Removing the lock is OpenTofu's last change to the folder.
    assert datetime.fromisoformat(build["finishedAt"]).timestamp() - project.path.stat().st_mtime < GRACE / 4
    assert seconds < PROMPT


@pytest.mark.parametrize("recipe", [STOCK_HELPER, CONCRETE])
def test_opentofu_has_all_of_a_long_period(namespace, tmp_path, recipe):
    project = opentofu.Project(tmp_path)
    project.slow_down()
    runner = with_period(runner_of(recipe), 600)
    spec = concrete_pod(namespace, runner) if recipe == CONCRETE else configured_pod(namespace, runner)
    pods.mount_from_node(spec, project.folders)
    pod = namespace.create(spec)
    script = f"{opentofu.PREPARE}\n{opentofu.LINES['tee']}\n{opentofu.NEXT_STEP}"
    output = gitlab.start_concrete_job(pod, script) if recipe == CONCRETE else gitlab.start_job(pod, "attach", script)
    project.wait_until_at_work()
    pod.evict()
    output.expect("Gracefully shutting down...")
    # Longer than the usual period, from which jobinit counts its waits.
    time.sleep(GRACE + 5)
    project.let_go()
    pod.wait_gone()
    project.check(output.to_end())


def test_a_held_service_answers_the_clean_up(namespace, tmp_path):
    script, services = recipes.with_a_held_service(gitlab.WORK)
    pod = pod_with(namespace, {"evidence": tmp_path}, services=services)
    deletion = gitlab.delete_during_job(pod, "attach", script)
    assert "the service answered" in deletion.log
    assert deletion.seconds < PROMPT


@each_mode
@pytest.mark.parametrize("period", [1, 600])
def test_a_finished_jobs_leftover_does_not_hold_the_pod(namespace, record_property, mode, period):
    pod = namespace.create(configured_pod(namespace, with_period(runner_of(STOCK_HELPER), period)))
    gitlab.finish_job(pod, mode, "trap '' TERM\nsleep 600 >/dev/null 2>&1 &\ntrap - TERM")
    seconds = pod.stop()
    record_property("deleted within", seconds)
    build = pod.ended("build")
    assert build["exitCode"] == 143, "the runtime had to kill the container"
    assert "sleep (pid" in build["message"], "no leftover was killed"
    assert seconds < PROMPT
