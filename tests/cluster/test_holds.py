"""Holds keep a container alive while the rest of its pod finishes."""

import pytest

from harness import ARC, pods

RUNNER_VOLUME = {"name": "runner", "emptyDir": {}}
RUNNER_MOUNT = {"name": "runner", "mountPath": "/runner"}


@pytest.mark.parametrize(
    ("options", "answer"), [(["--hold-while=/runner/busy"], "docker answered"), ([], "")], ids=["held", "control"]
)
def test_a_sidecar_outlives_a_finishing_job_only_with_a_hold(namespace, options, answer):
    finishes_after_term = """
        finish() { sleep 3; echo "finished: $(wget -qO- http://127.0.0.1:2375/ping)"; rm /runner/busy; exit; }
        trap finish TERM
        touch /runner/busy
        echo started
        while :; do sleep 1; done
    """
    runner = pods.under_jobinit(finishes_after_term, mounts=[RUNNER_MOUNT])
    sidecar = pods.under_jobinit(
        "exec dockerd-entrypoint.sh", *options, name="docker", image=ARC, mounts=[RUNNER_MOUNT]
    )
    pod = namespace.create(pods.spec(runner, sidecar, volumes=[RUNNER_VOLUME]))
    log = pod.log()
    log.expect("started")
    pod.log("docker").expect("docker started")
    pod.delete()
    assert f"finished: {answer}" in log.to_end()
    assert pod.ended("docker")["exitCode"] == 143
