"""A stand-in for GitLab Runner's Kubernetes executor: its job pod, and how it starts a job."""

import json
import shlex
from dataclasses import dataclass

from . import DEBIAN, GITLAB, GRACE, HELPER, PROMPT

SCRIPTS = "/scripts-1-2"
LOGS = "/logs-1-2"
MODES = ["attach", "exec"]
DETECT_SHELL = 'if [ -x /bin/bash ]; then exec /bin/bash "$@"; else exec /bin/sh "$@"; fi'

WORK = "sh -c 'echo started; exec sleep 600'"
CLEANS_UP = f"trap 'echo cleaning up; sleep 0.3 && echo cleaned up' EXIT\n{WORK}"
IGNORES_TERM = f"trap '' TERM\n{WORK}"
EXIT_LINE = '{"command_exit_code": 1}'


def job_pod(helper_image=HELPER, image=DEBIAN, source="/usr/bin/dumb-init", flags=(), env=(), grace=GRACE, **fields):
    """The pod of a job. With source=None, that of a runner without the dumb-init feature flag."""
    mounts = [{"name": "scripts", "mountPath": SCRIPTS}, {"name": "logs", "mountPath": LOGS}]
    prepare = f"touch {LOGS}/output.log && chmod 777 {LOGS}/output.log"
    command = ["sh", "-c", DETECT_SHELL]
    if source:
        prepare += f" && cp {source} {SCRIPTS}/dumb-init"
        command = [f"{SCRIPTS}/dumb-init", *flags, "--", *command]
    shell = {"command": command, "stdin": True, "volumeMounts": mounts}
    variables = [{"name": name, "value": value} for name, value in [("CI", "true"), *env]]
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
            {"name": "build", "image": image, "env": variables, **shell},
            {"name": "helper", "image": helper_image, **shell},
        ],
        **fields,
    }


def configured_pod(namespace, runner, **fields):
    """The pod of a job, as one [[runners]] table of config.toml shapes it."""
    flags, kubernetes = runner["feature_flags"], runner["kubernetes"]
    assert flags["FF_USE_DUMB_INIT_WITH_KUBERNETES_EXECUTOR"] is True
    spec = job_pod(
        helper_image=kubernetes.get("helper_image", GITLAB),
        env=[entry.split("=", 1) for entry in runner.get("environment", [])],
        grace=kubernetes["pod_termination_grace_period_seconds"],
        **fields,
    )
    for entry in kubernetes.get("pod_spec", []):
        assert flags["FF_USE_ADVANCED_POD_SPEC_CONFIGURATION"] is True
        spec = patched(namespace, spec, entry["patch_type"], json.loads(entry["patch"]))
    return spec


def patched(namespace, spec, kind, patch):
    """The runner patches a pod's spec; kubectl patches a whole pod."""
    patch = [step | {"path": "/spec" + step["path"]} for step in patch] if kind == "json" else {"spec": patch}
    pod = json.dumps({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "pod"}, "spec": spec})
    result = namespace.kubectl("patch", "--local", "-f-", "-ojson", "--type", kind, "-p", json.dumps(patch), stdin=pod)
    return json.loads(result)["spec"]


def stage(script, mode):
    report_exit = r"""trap 'echo "{\"command_exit_code\": $?}"' EXIT""" if mode == "attach" else ""
    return f"""{report_exit}
trap 'exit 1' TERM
set -o errexit -o pipefail
(trap 'exit 1' TERM; eval {shlex.quote(script)}) </dev/null
exit 0
"""


def start_job(pod, mode, script):
    """Runs the user's script in the build container, and returns the job's output."""
    pod.wait_ready()
    build = [pod.name, "--stdin", "-c", "build"]
    if mode == "exec":
        return pod.namespace.stream("exec", *build, "--", "sh", "-c", DETECT_SHELL, stdin=stage(script, mode))
    files = {"detect_shell": f"#!/bin/sh\n{DETECT_SHELL}\n", "stage": stage(script, mode)}
    lines = [f"printf %s {shlex.quote(text)} >{SCRIPTS}/{name}" for name, text in files.items()]
    lines.append(f"chmod +x {SCRIPTS}/detect_shell")
    lines.append(f"sh -c '({SCRIPTS}/detect_shell {SCRIPTS}/stage 2>&1 | tee -a {LOGS}/output.log) &'")
    pod.namespace.stream("attach", *build, stdin="\n".join(lines) + "\n")
    return pod.log("build")


@dataclass
class Deletion:
    mode: str
    seconds: float
    log: list

    def check(self):
        """What jobinit is for: the job cleaned up, said so, and did not hold the pod."""
        assert "cleaned up" in self.log, "the clean-up was cut short"
        if self.mode == "attach":
            assert EXIT_LINE in self.log, "the line that the runner waits for is missing"
        assert self.seconds < PROMPT, "the pod waited for its grace period"


def delete_during_job(pod, mode, script=CLEANS_UP):
    output = start_job(pod, mode, script)
    output.expect("started")
    seconds = pod.delete()
    return Deletion(mode, seconds, output.to_end())
