"""Runs the plugin as a user does, through kubectl, and then the commands that it prints."""

import fcntl
import functools
import json
import os
import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from . import ROOT
from .wait import PATIENCE, run, until

IMAGE = "registry.example.com/kubectl-jobinit:0.1.0"
# It is at work until it is killed, as `sleep`.
CLEANS_UP_FOR_LONG = "trap 'exec sleep 600' TERM; echo started; while :; do sleep 1; done"


@functools.cache
def binary():
    """The debug build, unless KUBECTL_JOBINIT names another."""
    if other := os.environ.get("KUBECTL_JOBINIT"):
        return (ROOT / other).resolve()
    build = ["cargo", "build", "--quiet", "--frozen", "--message-format=json"]
    messages = subprocess.check_output(build, cwd=ROOT / "kubectl-jobinit", text=True).splitlines()
    return next(Path(path) for message in map(json.loads, messages) if (path := message.get("executable")))


def load_image():
    """Gives the node the recipes' image, once for each build of the plugin."""
    with (Path(os.environ["K8S_STATE"]) / f"cluster/image-{binary().stat().st_mtime_ns}").open("a") as mark:
        fcntl.flock(mark, fcntl.LOCK_EX)
        if not mark.seek(0, os.SEEK_END):
            with tempfile.TemporaryDirectory() as folder:
                run("ctr", "-n", "k8s.io", "images", "import", build_image(Path(folder)))
            mark.write("loaded")


def build_image(folder):
    """A debug build also needs its shared libraries there."""
    context = folder / "context"
    (context / "bin").mkdir(parents=True)
    shutil.copy(binary(), context / "bin")
    dockerfile = (ROOT / "kubectl-jobinit/Dockerfile").read_text()
    needed = subprocess.run(["ldd", binary()], text=True, capture_output=True, check=False).stdout
    for library in re.findall(r"(/\S+) \(0x", needed):
        dockerfile += f"COPY {Path(shutil.copy(library, context)).name} {library}\n"
    (context / "Dockerfile").write_text(dockerfile)
    buildah = ["buildah", "--storage-driver=vfs", f"--root={folder}/store", f"--runroot={folder}/run"]
    run(*buildah, "bud", "--pull-never", "--isolation=chroot", "--tag", IMAGE, context)
    run(*buildah, "push", IMAGE, f"docker-archive:{folder}/image.tar:{IMAGE}")
    return folder / "image.tar"


def with_plugin(env):
    return env | {"PATH": f"{binary().parent}:{env['PATH']}"}


def jobinit(env, *arguments, stdin=""):
    """Returns the finished `kubectl jobinit`, whatever its status."""
    command = ["kubectl", "jobinit", *arguments]
    result = subprocess.run(
        command, input=stdin, env=with_plugin(env), text=True, capture_output=True, timeout=PATIENCE, check=False
    )
    print(result.stdout, result.stderr)  # pytest shows it when the case fails
    return result


class Answer:
    """What `why` says of a pod, as text and as JSON."""

    def __init__(self, pod, env):
        self.pod = pod
        self._env = env
        self.json = json.loads(run("kubectl", "jobinit", "why", pod.name, "-o", "json", env=with_plugin(env)))
        self.kinds = [cause["kind"] for cause in self.json["causes"]]

    @functools.cached_property
    def text(self):
        return jobinit(self._env, "why", self.pod.name).stdout

    def command(self, kind, purpose, index=0):
        steps = self.json["causes"][self.kinds.index(kind)]["steps"]
        command = [step["command"] for step in steps if step["purpose"] == purpose and step["command"]][index]
        assert f"      {command}" in self.text.splitlines()
        return command

    def check(self, kind, index=0, **variables):
        """Runs a command that the plugin printed for a closer look, and returns all of its output."""
        script = f"exec 2>&1; {self.command(kind, 'check', index)}; echo status $?"
        return run("bash", "-c", script, env=with_plugin(self.pod.namespace.env) | variables)

    def fix(self, kind):
        """Runs the fix that the plugin printed, from another default namespace."""
        return run("bash", "-ec", self.command(kind, "fix"))


def why(pod, *kinds, perhaps=None, env=None):
    """Waits until the plugin names these causes, and no other but the one that it perhaps names."""
    answers = []

    def names_them():
        if answers:
            time.sleep(1)  # each try starts kubectl
        answers.append(Answer(pod, env or pod.namespace.env))
        return [kind for kind in answers[-1].kinds if kind != perhaps] == list(kinds)

    try:
        until(names_them, f"the causes {kinds}")
    finally:
        print(answers and answers[-1].text)
    return answers[-1]


def stuck(namespace, *arguments):
    """What `why` with no name gives as the cause, by each pod's name."""
    result = jobinit(namespace.env, "why", "-o", "wide", *arguments)
    assert result.returncode == 0
    rows = (line.split(None, 4) for line in result.stdout.splitlines()[1:])
    return {row[0].split("/")[-1]: row[4] for row in rows}


def stuck_for(pod):
    """Waits until the pod has been held for long enough to be listed, and returns the cause."""

    def listed():
        return stuck(pod.namespace).get(pod.name) or time.sleep(1)  # each try starts kubectl

    return until(listed, f"{pod.name} to be listed")
