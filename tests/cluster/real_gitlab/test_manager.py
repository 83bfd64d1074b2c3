"""The recipe for the manager's probes, with the real runner in the manager's pod."""

import pytest
import tomli_w

from harness.gitlab_recipes import deploy_manager, patch_manager, run_liveness_probe

from .api import TOKEN

ENV = {"PATH": "/real:/usr/bin", "CONFIG_FILE": "/tmp/config.toml", "HOME": "/tmp"}


def test_the_probes_find_the_runner_and_verify_its_token(namespace, gitlab):
    config = {"runners": [{"url": gitlab.url, "token": TOKEN, "executor": "kubernetes", "kubernetes": {}}]}
    namespace.kubectl("create", "configmap", "config", f"--from-literal=config.toml={tomli_w.dumps(config)}")
    deploy_manager(
        namespace,
        volumes=[{"name": "config", "configMap": {"name": "config"}}],
        volumeMounts=[{"name": "config", "subPath": "config.toml", "mountPath": "/tmp/config.toml"}],
        env=[{"name": name, "value": value} for name, value in ENV.items()],
    )
    pod = patch_manager(namespace)
    pod.wait_ready()
    run_liveness_probe(pod)
    gitlab.token_is_valid = False
    with pytest.raises(RuntimeError, match="Failed to verify runners"):
        run_liveness_probe(pod)

    log = pod.log("gitlab-runner")
    namespace.kubectl("delete", "deployment", "gitlab-runner")
    assert any("Starting graceful shutdown" in line for line in log.to_end())
    assert pod.ended("gitlab-runner")["exitCode"] == 0
