"""A GitLab-shaped pod is deleted while its job runs, with jobinit's default settings."""

import pytest

from harness import BUSYBOX, DEBIAN, GITLAB, gitlab

each_mode = pytest.mark.parametrize("mode", gitlab.MODES)
each_pid_namespace = pytest.mark.parametrize("shared", [False, True], ids=["own-pids", "shared-pids"])


@each_mode
@each_pid_namespace
@pytest.mark.parametrize("image", [DEBIAN, BUSYBOX], ids=["bash", "busybox"])
def test_the_job_cleans_up_and_the_pod_goes(namespace, record_property, mode, shared, image):
    pod = namespace.create(gitlab.job_pod(image=image, shareProcessNamespace=shared))
    deletion = gitlab.delete_during_job(pod, mode)
    record_property("deleted within", deletion.seconds)
    deletion.check()
    assert [pod.ended(name)["exitCode"] for name in ("build", "helper")] == [143, 143]


@each_mode
@each_pid_namespace
def test_a_running_job_that_ignores_term_finishes_its_step(namespace, mode, shared):
    pod = namespace.create(gitlab.job_pod(shareProcessNamespace=shared))
    # jobinit writes that file once a stop has lasted for a second.
    script = "trap '' TERM\necho started\nuntil [ -s /dev/termination-log ]; do sleep 0.2; done\nsleep 1\necho finished"
    assert "finished" in gitlab.delete_during_job(pod, mode, script).log


@each_mode
@each_pid_namespace
def test_control_tini_fails_the_same_check(namespace, record_property, mode, shared):
    spec = gitlab.job_pod(GITLAB, source="/usr/bin/tini-static", flags=["-g"], shareProcessNamespace=shared)
    deletion = gitlab.delete_during_job(namespace.create(spec), mode)
    record_property("deleted within", deletion.seconds)
    with pytest.raises(AssertionError, match="the clean-up was cut short"):
        deletion.check()
