"""The helper image, and the static binary in other images. tests/docker compiles the Dockerfiles."""

import pytest

from harness import BUSYBOX, DEBIAN, HELPER, JOBINIT, pods


def run_image(namespace, image, **fields):
    pod = namespace.create({"restartPolicy": "Never", "containers": [{"name": "main", "image": image, **fields}]})
    assert pod.ended()["exitCode"] == 0
    return pod.log().to_end()


@pytest.mark.parametrize("image", [BUSYBOX, DEBIAN, JOBINIT], ids=["busybox", "debian", "empty"])
def test_an_installed_copy_starts_a_command(namespace, image):
    pod = namespace.create(pods.spec(pods.container(pods.INIT, "--", pods.INIT, "--version", image=image)))
    assert pod.ended()["exitCode"] == 0
    assert pod.log().to_end()[0].startswith("jobinit ")
    assert pod.log("install").to_end() == [], "--install warns of a binary that is not static"


def test_the_helper_image_keeps_its_bases_entrypoint_and_cmd(namespace):
    assert run_image(namespace, HELPER) == ["the base entrypoint ran", "the base CMD ran"]


def test_jobinit_is_pid_1_of_the_helper_image(namespace):
    assert "jobinit" in run_image(namespace, HELPER, args=["sh", "-c", "$(readlink /proc/1/exe) --version"])[-1]
