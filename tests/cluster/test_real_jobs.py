"""GitLab-shaped pods under the stock-helper recipe, with jobs as people write them."""

import os
import shutil
import statistics
import time
from datetime import datetime
from pathlib import Path

import pytest

from harness import PROMPT, ROOT, STOPS_WITH_QUIT, gitlab
from harness.gitlab_recipes import STOCK_HELPER, configured_pod, runner_of
from harness.wait import run, until

each_mode = pytest.mark.parametrize("mode", gitlab.MODES)


@each_mode
def test_opentofu_survives_an_eviction(namespace, record_property, tmp_path, mode):
    project = shutil.copytree(ROOT / "tests/programs/terraform", tmp_path / "project")

    def with_opentofu(spec):
        build = spec["containers"][0]
        build["image"] = STOPS_WITH_QUIT
        for name, path in [("project", project), ("opentofu", Path(os.environ["K8S_STATE"], "opentofu"))]:
            spec["volumes"].append({"name": name, "hostPath": {"path": str(path.resolve())}})
            build["volumeMounts"] = [*build["volumeMounts"], {"name": name, "mountPath": f"/{name}"}]

    pod = namespace.create(configured_pod(namespace, runner_of(STOCK_HELPER), adjust=with_opentofu))
    script = "export PATH=/opentofu/bin:$PATH PLUGINS=/opentofu/plugins\ncd /project\ntimeout 600 make apply"
    output = gitlab.start_job(pod, mode, script)
    until((project / "at-work").exists, "the provider to be at work")
    assert (project / ".terraform.tfstate.lock.info").exists()

    evicted_at = time.monotonic()
    pod.evict()
    pod.wait_gone()
    record_property("evicted in", pod.gone_at - evicted_at)
    run("./check", stdin="\n".join(output.to_end()), cwd=project)
    build = pod.ended("build")
    assert "stopped by SIGQUIT" in build["message"]
    assert "killed" not in build["message"]
    # Removing the lock is OpenTofu's last change to the folder. finishedAt is in whole seconds.
    assert datetime.fromisoformat(build["finishedAt"]).timestamp() - project.stat().st_mtime < 2
    assert pod.gone_at - evicted_at < PROMPT


@each_mode
def test_a_finished_jobs_leftover_does_not_hold_the_pod(namespace, record_property, mode):
    spec = configured_pod(namespace, runner_of(STOCK_HELPER))
    # In a pod's first seconds kubelet is still busy with it, and sends TERM up to 2 s after the deletion.
    script = "trap '' TERM\nsleep 600 >/dev/null 2>&1 &\ntrap - TERM\nsleep 3"

    def seconds_to_go(name):
        pod = namespace.create(spec, name)
        gitlab.finish_job(pod, mode, script)
        seconds = pod.delete()
        record_property("deleted in", seconds)
        assert "sleep (pid" in pod.ended("build")["message"], "no leftover was killed"
        assert seconds < PROMPT
        return seconds

    # The time includes kubelet's, which the cases that run beside this one can stretch.
    assert statistics.median(seconds_to_go(f"pod-{number}") for number in range(3)) < 3
