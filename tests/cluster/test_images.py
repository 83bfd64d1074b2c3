"""The two Dockerfiles, and the static binary in other images."""

import shutil

import pytest

from harness import BUSYBOX, DEBIAN, HELPER, JOBINIT, ROOT, pods
from harness.wait import run

ARCHITECTURES = {
    "amd64": "x86_64",
    "arm64": "aarch64",
    "arm/v7": "armv7",
    "s390x": "s390x",
    "ppc64le": "ppc64le",
    "riscv64": "riscv64",
}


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


@pytest.mark.parametrize("platform", ARCHITECTURES)
def test_both_dockerfiles_follow_targetarch(tmp_path, platform):
    # Each binary is a file that names its architecture, so no cross build is needed.
    context = tmp_path / "context"
    for name in ARCHITECTURES.values():
        (context / "dist" / name).mkdir(parents=True)
        (context / "dist" / name / "jobinit").write_text(name)
    shutil.copy(ROOT / ".dockerignore", context)

    def files_of(dockerfile, *options):
        store = ["--storage-driver=vfs", "--root", tmp_path / "store", "--runroot", tmp_path / "run"]
        output = tmp_path / dockerfile
        options += ("--platform", f"linux/{platform}", "--file", ROOT / dockerfile, "--output", output)
        run("buildah", *store, "bud", "--pull-never", "--isolation=chroot", *options, context)
        return {str(path.relative_to(output)): path.read_text() for path in output.rglob("*") if path.is_file()}

    binary = ARCHITECTURES[platform]
    assert files_of("Dockerfile", "--tag=localhost/base:1") == {"jobinit": binary}
    helper = files_of("Dockerfile.helper", "--build-arg=BASE_IMAGE=localhost/base", "--build-arg=BASE_TAG=1")
    assert helper["usr/bin/dumb-init"] == helper["usr/bin/jobinit"] == binary
