"""A stand-in for GitLab Runner's Kubernetes executor: its job pod, and how it starts a job."""

import json
import shlex
from dataclasses import dataclass
from string import Template

from . import DEBIAN, GRACE, HELPER, PROMPT, ROOT

SCRIPTS = "/scripts-1-2"
STEPS = f"{SCRIPTS}/gitlab-runner-helper"
LOGS = "/logs-1-2"
PREDEFINED = {"CI": "true", "CI_PROJECT_ID": "1", "CI_JOB_ID": "2", "CI_BUILDS_DIR": "/builds"}
MODES = ["attach", "exec"]
DETECT_SHELL = 'if [ -x /bin/bash ]; then exec /bin/bash "$@"; else exec /bin/sh "$@"; fi'

WORK = "sh -c 'echo started; exec sleep 600'"
CLEANS_UP = f"trap 'echo cleaning up; sleep 0.3 && echo cleaned up' EXIT\n{WORK}"
# Longer than the time that a job gets when jobinit is not told the grace period.
CLEANS_UP_SLOWLY = CLEANS_UP.replace("sleep 0.3", "sleep 2")
IGNORES_TERM = f"trap '' TERM\n{WORK}"

# By the runner's version: the stage's TERM trap, and how it runs the user's script.
STAGE_SHAPES = {
    "17.3": ("", ": | eval {}"),
    "17.4": ("trap exit 1 TERM", ": | eval {}"),
    "17.4 with FF_USE_NEW_BASH_EVAL_STRATEGY": ("trap exit 1 TERM", ": | (eval {})"),
    "19.4": ("trap 'exit 1' TERM", "(trap 'exit 1' TERM; eval {}) </dev/null"),
}
NEWEST = "19.4"


def variables(env):
    """A container's variables. Of two with one name, the runner keeps the later."""
    env = PREDEFINED | dict(env)
    return [{"name": name, "value": Template(value).safe_substitute(env)} for name, value in env.items()]


def job_pod(helper_image=HELPER, image=DEBIAN, source="/usr/bin/dumb-init", flags=(), env=(), grace=GRACE, **fields):
    """The pod of a job. With source=None, that of a runner without the dumb-init feature flag."""
    folders = {"scripts": SCRIPTS, "logs": LOGS, "repo": PREDEFINED["CI_BUILDS_DIR"]}
    mounts = [{"name": name, "mountPath": path} for name, path in folders.items()]
    prepare = f"touch {LOGS}/output.log && chmod 777 {LOGS}/output.log"
    command = ["sh", "-c", DETECT_SHELL]
    if source:
        prepare += f" && cp {source} {SCRIPTS}/dumb-init"
        command = [f"{SCRIPTS}/dumb-init", *flags, "--", *command]
    shell = {"command": command, "stdin": True, "volumeMounts": mounts}
    return {
        "restartPolicy": "Never",
        "terminationGracePeriodSeconds": grace,
        "volumes": [{"name": mount["name"], "emptyDir": {}} for mount in mounts],
        "initContainers": [
            {
                "name": "init-permissions",
                "image": helper_image,
                "command": ["sh", "-c", prepare],
                "volumeMounts": mounts,
            }
        ],
        "containers": [
            {"name": "build", "image": image, "env": variables(env), **shell},
            {"name": "helper", "image": helper_image, **shell},
        ],
        **fields,
    }


def stage(script, mode, runner):
    """The script of a stage, which the runner wraps around the user's."""
    on_term, evaluation = STAGE_SHAPES[runner]
    report_exit = r"""trap 'echo "{\"command_exit_code\": $?}"; exit 0' EXIT""" if mode == "attach" else ""
    return f"""{on_term}
{report_exit}
set -o errexit -o pipefail
{evaluation.format(shlex.quote(script))}
exit 0
"""


def attach_line(start, log, runner):
    """What the runner types into the container's shell in attach mode. `start` runs the stage."""
    if runner == NEWEST:  # one more shell, which has no trap, stands between the stage and tee
        start = f"({start} || echo the stage did not report)"
    return (ROOT / "tests/harness/attach-line").read_text().rstrip().format(stage=start, log=log)


def start_job(pod, mode, script, runner=NEWEST):
    """Runs the user's script in the build container, and returns the job's output."""
    pod.wait_ready()
    build = [pod.name, "--stdin", "-c", "build"]
    text = stage(script, mode, runner)
    if mode == "exec":
        return pod.namespace.stream("exec", *build, "--", "sh", "-c", DETECT_SHELL, stdin=text)
    files = {"detect_shell": f"#!/bin/sh\n{DETECT_SHELL}\n", "stage": text}
    lines = [f"printf %s {shlex.quote(content)} >{SCRIPTS}/{name}" for name, content in files.items()]
    lines.append(f"chmod +x {SCRIPTS}/detect_shell")
    lines.append(attach_line(f"{SCRIPTS}/detect_shell {SCRIPTS}/stage", f"{LOGS}/output.log", runner))
    pod.namespace.stream("attach", *build, stdin="\n".join(lines) + "\n")
    return pod.log("build")


def start_concrete_job(pod, script):
    """The same under FF_CONCRETE, where the job's output comes through `steps proxy`."""
    pod.log("build").expect("listening")
    text = stage(script, "exec", NEWEST)
    pod.namespace.kubectl("exec", pod.name, "--stdin", "-c", "build", "--", "tee", "/tmp/stage", stdin=text)
    return pod.namespace.stream("exec", pod.name, "-c", "build", "--", STEPS, "steps", "proxy")


def cancel_job(pod):
    """A cancel in attach mode: TERM goes to the children of each process whose last argument is the stage."""
    children = f"""
        for process in /proc/[0-9]*; do
            [[ $(tr '\\0' ' ' <$process/cmdline) != *' {SCRIPTS}/stage ' ]] || cat $process/task/*/children
        done
    """
    pod.exec("build", "bash", "-c", f"kill -TERM $({children})")


def finish_job(pod, mode, script):
    """Runs a script that succeeds, to its end."""
    output = start_job(pod, mode, script)
    if mode == "attach":
        output.expect('{"command_exit_code": 0}')
    else:
        output.to_end()
        assert output.process.wait() == 0


@dataclass
class Deletion:
    mode: str
    seconds: float
    log: list

    def exit_code(self):
        """What the line that the runner waits for in attach mode says."""
        lines = [line for line in self.log if "command_exit_code" in line]
        assert lines, "the line that the runner waits for is missing"
        return json.loads(lines[0])["command_exit_code"]

    def check(self):
        """What jobinit is for: the job cleaned up, said so, and did not hold the pod."""
        assert "cleaned up" in self.log, "the clean-up was cut short"
        if self.mode == "attach":
            assert self.exit_code() != 0, "a job that was cut off reports success"
        assert self.seconds < PROMPT, "the pod waited for its grace period"


def delete_during_job(pod, mode, script=CLEANS_UP, runner=NEWEST):
    output = start_job(pod, mode, script, runner)
    output.expect("started")
    seconds = pod.delete()
    return Deletion(mode, seconds, output.to_end())
