"""The recipe for FF_CONCRETE, with a stand-in for `steps serve`."""

import time

from harness import GRACE, PROMPT, gitlab
from harness.gitlab_recipes import CONCRETE, concrete_pod, runner_of


def test_an_evicted_job_cleans_up_at_once_and_is_heard(namespace, record_property):
    pod = namespace.create(concrete_pod(namespace, runner_of(CONCRETE)))
    output = gitlab.start_concrete_job(pod, gitlab.CLEANS_UP_SLOWLY)
    output.expect("started")
    evicted_at = time.time()
    pod.evict()
    output.expect("cleaning up")
    # Without --wrapper, the job would get its signal 10 s before the deadline.
    assert time.time() - evicted_at < GRACE / 2
    output.expect("cleaned up")
    seconds = pod.stopped_at() - evicted_at
    record_property("evicted within", seconds)
    assert seconds < PROMPT
    assert "killed" not in pod.ended("build")["message"]


def test_an_idle_pod_goes(namespace):
    pod = namespace.create(concrete_pod(namespace, runner_of(CONCRETE)))
    pod.log("build").expect("listening")
    assert pod.stop() < PROMPT
    assert pod.ended("build")["exitCode"] == 0
