"""The recipe for the runner manager's probes, on a stand-in for its image and chart."""

import pytest

from harness.gitlab_recipes import deploy_manager, patch_manager, run_liveness_probe
from harness.policies import lock_down


@pytest.fixture(autouse=True)
def remove_the_deployment(namespace):
    yield
    namespace.kubectl("delete", "deployment", "gitlab-runner")


def init_of(pod):
    pod.wait_ready()
    return pod.exec("gitlab-runner", "sh", "-c", "$(readlink /proc/1/exe) --version 2>&1")


def test_the_probes_keep_verify_and_can_be_undone(namespace):
    lock_down(namespace)
    stock = deploy_manager(namespace)
    assert "jobinit" not in init_of(stock)

    pod = patch_manager(namespace)
    assert "jobinit" in init_of(pod)
    run_liveness_probe(pod)
    pod.exec("gitlab-runner", "touch", "/tmp/revoked")
    with pytest.raises(RuntimeError, match="the token is revoked"):
        run_liveness_probe(pod)

    stock.wait_gone()
    log = pod.log("gitlab-runner")
    log.expect("started")
    namespace.kubectl("rollout", "undo", "deployment", "gitlab-runner")
    assert "jobinit" not in init_of(namespace.nth_pod(2))
    assert "finished its job" in log.to_end(), "the image's QUIT must reach the runner as it came"


def test_the_probes_pass_under_the_charts_tini(namespace):
    deploy_manager(namespace, init="/usr/bin/tini-static")
    pod = patch_manager(namespace)
    assert "jobinit" not in init_of(pod)
    run_liveness_probe(pod)


def test_a_path_does_not_pass_for_the_runner(namespace):
    deploy_manager(namespace, command=["/usr/bin/dumb-init", "--", "tail", "-F", "/home/gitlab-runner/log"])
    pod = patch_manager(namespace)
    assert "gitlab-runner run" in pod.event("Unhealthy")
    with pytest.raises(RuntimeError, match="jobinit: .*register-the-runner"):
        run_liveness_probe(pod)
