"""A GitLab-shaped pod is deleted while its job runs, with jobinit's default settings."""

import pytest

from harness import BUSYBOX, DEBIAN, GITLAB, PROMPT, gitlab

each_mode = pytest.mark.parametrize("mode", gitlab.MODES)
each_pid_namespace = pytest.mark.parametrize("shared", [False, True], ids=["own-pids", "shared-pids"])


@each_mode
@each_pid_namespace
@pytest.mark.parametrize("image", [DEBIAN, BUSYBOX], ids=["bash", "busybox"])
def test_the_job_cleans_up_and_the_pod_goes(namespace, record_property, mode, shared, image):
    pod = namespace.create(gitlab.job_pod(image=image, shareProcessNamespace=shared))
    deletion = gitlab.delete_during_job(pod, mode)
    record_property("deleted in", deletion.seconds)
    deletion.check()
    assert [pod.ended(name)["exitCode"] for name in ("build", "helper")] == [143, 143]


@each_mode
@each_pid_namespace
def test_a_job_that_ignores_term_does_not_hold_the_pod(namespace, record_property, mode, shared):
    pod = namespace.create(gitlab.job_pod(shareProcessNamespace=shared))
    deletion = gitlab.delete_during_job(pod, mode, gitlab.IGNORES_TERM)
    record_property("deleted in", deletion.seconds)
    assert deletion.seconds < PROMPT
    assert "killed" in pod.ended("build")["message"]


@each_mode
@each_pid_namespace
def test_control_tini_fails_the_same_check(namespace, record_property, mode, shared):
    spec = gitlab.job_pod(GITLAB, source="/usr/bin/tini-static", flags=["-g"], shareProcessNamespace=shared)
    deletion = gitlab.delete_during_job(namespace.create(spec), mode)
    record_property("deleted in", deletion.seconds)
    with pytest.raises(AssertionError, match="the clean-up was cut short"):
        deletion.check()
