"""Runs the plugin as a user does, through kubectl, and then the commands that it prints."""

import functools
import json
import os
import subprocess
import time
from pathlib import Path

from . import ROOT
from .wait import PATIENCE, run, until


@functools.cache
def binary():
    """The debug build, unless KUBECTL_JOBINIT names another."""
    if other := os.environ.get("KUBECTL_JOBINIT"):
        return (ROOT / other).resolve()
    build = ["cargo", "build", "--quiet", "--frozen", "--message-format=json"]
    messages = subprocess.check_output(build, cwd=ROOT / "kubectl-jobinit", text=True).splitlines()
    return next(Path(path) for message in map(json.loads, messages) if (path := message.get("executable")))


def with_plugin(env):
    return env | {"PATH": f"{binary().parent}:{env['PATH']}"}


def jobinit(env, *arguments):
    """Returns the finished `kubectl jobinit`, whatever its status."""
    command = ["kubectl", "jobinit", *arguments]
    result = subprocess.run(
        command, env=with_plugin(env), text=True, capture_output=True, timeout=PATIENCE, check=False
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
        return run("bash", "-c", script, env=self.pod.namespace.env | variables)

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
    """The lines of `why` with no name, by their first word."""
    result = jobinit(namespace.env, "why", *arguments)
    assert result.returncode == 0
    return dict(line.split(None, 1) for line in result.stdout.splitlines())
