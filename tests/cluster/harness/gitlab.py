"""A stand-in for GitLab Runner's Kubernetes executor: its job pod, and how it starts a job."""

import json
import shlex
import tomllib
from dataclasses import dataclass
from string import Template

from . import DEBIAN, GRACE, HELPER, PROMPT, RECIPES, ROOT
from .wait import until

SCRIPTS = "/scripts-1-2"
STAGE = f"{SCRIPTS}/step_script"
STEPS = f"{SCRIPTS}/gitlab-runner-helper"
LOGS = "/logs-1-2"
PREDEFINED = {"CI": "true", "CI_PROJECT_ID": "1", "CI_JOB_ID": "2", "CI_BUILDS_DIR": "/builds"}
MODES = ["attach", "exec"]
ENDINGS = ["cancel", "timeout", "eviction"]
DETECT_SHELL = 'if [ -x /bin/bash ]; then exec /bin/bash "$@"; else exec /bin/sh "$@"; fi'

WORK = "sh -c 'echo started; exec sleep 600'"
CLEANS_UP = f"trap 'echo cleaning up; sleep 0.3 && echo cleaned up' EXIT\n{WORK}"
# Longer than the 750 ms that a process gets if it cannot react.
CLEANS_UP_SLOWLY = CLEANS_UP.replace("sleep 0.3", "sleep 2")
IGNORES_TERM = f"trap '' TERM\n{WORK}"
# The runner's own TERM does not get past the script with the trap. The output passes through a reader.
SAVES = """trap 'echo got TERM; sleep 3; echo saved; exit 1' TERM; echo started; sleep 600 & wait"""
SAVES_BELOW_A_TRAP = f"""sh -c 'trap "exit 1" TERM; sh -c "$0"' {shlex.quote(SAVES)} 2>&1 | cat\necho next step"""

# By the runner's version: the stage's TERM trap, and how it runs the user's script.
STAGE_SHAPES = {
    "17.3": ("", ": | eval {}"),
    "17.4": ("trap exit 1 TERM", ": | eval {}"),
    "17.4 with FF_USE_NEW_BASH_EVAL_STRATEGY": ("trap exit 1 TERM", ": | (eval {})"),
    "19.4": ("trap 'exit 1' TERM", "(trap 'exit 1' TERM; eval {}) </dev/null"),
}
NEWEST = "19.4"
# How a stage tells the runner in attach mode that it has begun and ended. The guard looks for two of these lines.
REPORTING = r"""start_json="{\"script\": \"$0\"}"
echo "$start_json"
runner_script_trap() { echo "{\"command_exit_code\": $?}"; exit 0; }
trap runner_script_trap EXIT"""
GUARD_LINE = tomllib.loads((RECIPES / "gitlab-stock-helper.toml").read_text())["runners"][0]["pre_build_script"]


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
    return f"""{on_term}
{REPORTING if mode == "attach" else ""}
set -o errexit -o pipefail
{evaluation.format(shlex.quote(script))}
exit 0
"""


def attach_line(start, log, runner):
    """What the runner types into the container's shell in attach mode. `start` runs the stage."""
    if runner == NEWEST:  # one more shell, which has no trap, stands between the stage and tee
        start = f"({start} || echo the stage did not report)"
    return (ROOT / "tests/harness/attach-line").read_text().rstrip().format(stage=start, log=log)


def start_job(pod, mode, script, runner=NEWEST, pre_build_script=GUARD_LINE):
    """Runs the user's script in the build container, and returns the job's output."""
    pod.wait_ready()
    build = [pod.name, "--stdin", "-c", "build"]
    text = stage(f"{pre_build_script}\n{script}", mode, runner)
    if mode == "exec":
        return pod.namespace.stream("exec", *build, "--", "sh", "-c", DETECT_SHELL, stdin=text)
    files = {f"{SCRIPTS}/detect_shell": f"#!/bin/sh\n{DETECT_SHELL}\n", STAGE: text}
    lines = [f"printf %s {shlex.quote(content)} >{path}" for path, content in files.items()]
    lines.append(f"chmod +x {SCRIPTS}/detect_shell")
    lines.append(attach_line(f"{SCRIPTS}/detect_shell {STAGE}", f"{LOGS}/output.log", runner))
    pod.namespace.stream("attach", *build, stdin="\n".join(lines) + "\n")
    return pod.log("build")


def start_concrete_job(pod, script):
    """The same under FF_CONCRETE, where the job's output comes through `steps proxy`."""
    pod.log("build").expect("listening")
    text = stage(f"{GUARD_LINE}\n{script}", "exec", NEWEST)
    pod.namespace.kubectl("exec", pod.name, "--stdin", "-c", "build", "--", "tee", "/tmp/stage", stdin=text)
    return pod.namespace.stream("exec", pod.name, "-c", "build", "--", STEPS, "steps", "proxy")


def cancel_job(pod):
    """A cancel in attach mode: TERM goes to the children of each process whose last argument is the stage."""
    parents = f"""
        for process in /proc/[0-9]*; do
            case $(tr '\\0' ' ' <$process/cmdline) in (*' {STAGE} ') echo $process/task/*/children ;; esac
        done
    """
    pod.exec("build", "sh", "-c", f"kill -TERM $(cat $({parents}))")


def end_job(pod, output, way):
    """Ends a job in attach mode, and then its pod. Returns the seconds that the pod took to stop."""
    if way != "eviction":
        cancel_job(pod)
    if way == "cancel":
        wait_for_report(output)
    return pod.stop()


def reports(log):
    """The exit codes in the lines that the runner waits for in attach mode."""
    return [json.loads(line)["command_exit_code"] for line in log if line.startswith('{"command_exit_code"')]


def exit_code(log):
    assert len(reports(log)) == 1, "the runner needs exactly one report from a stage"
    return reports(log)[0]


def wait_for_report(output):
    until(lambda: reports(output.lines), "the stage's end")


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

    def check(self):
        """What jobinit is for: the job cleaned up, said so, and did not hold the pod."""
        assert "cleaned up" in self.log, "the clean-up was cut short"
        if self.mode == "attach":
            assert exit_code(self.log) != 0, "a job that was cut off reports success"
        assert self.seconds < PROMPT, "the pod waited for its grace period"


def delete_during_job(pod, mode, script=CLEANS_UP, runner=NEWEST):
    output = start_job(pod, mode, script, runner)
    output.expect("started")
    seconds = pod.stop()
    return Deletion(mode, seconds, output.to_end())
