"""Runs one job in a pod, stops the pod, and says what went wrong."""

import contextlib
import functools
import os
import re
import shutil
import signal
import subprocess
import tempfile
import threading
from pathlib import Path

from harness.gitlab import MODES, NEWEST

from jobs import PREPARATIONS
from pod import Pod, Stuck

HERE = Path(__file__).resolve().parent
BINARY = Path(os.environ["JOBINIT_BINARY"])
# GitLab's two ways to start a job, and as the container's command.
ALL_MODES = [*MODES, "command"]
FAILURE_LINE = re.compile(r'{"command_exit_code": (1|143)}')
# A stop that waits in vain lets go after 19 s, and terragrunt passes its signal on after 15 s.
PROMPT_SECONDS = 12
# As the kubelet sets it. It tells jobinit that the usual grace period is 30 s.
IN_A_POD = {"KUBERNETES_SERVICE_HOST": "127.0.0.1"}
preparing = threading.Lock()


@functools.cache
def tools(name):
    return Path(subprocess.check_output([HERE / "install-tools", name], text=True).strip())


def tool_variables():
    folders = [f"{tools(name)}/bin" for name in ["opentofu", "node", "launchers", "npm", "python"]]
    return {
        "PATH": ":".join([*folders, "/usr/lib/postgresql/15/bin", "/usr/sbin", "/usr/bin"]),
        "PLUGINS": f"{tools('opentofu')}/plugins",
        "NPM_CONFIG_UPDATE_NOTIFIER": "false",
        # Python would otherwise add LC_CTYPE to the variables that with_seccomp.py passes on.
        "LANG": "C.UTF-8",
    }


@functools.cache
def prepared(example):
    """The cache keeps this folder until Python exits."""
    folder = tempfile.TemporaryDirectory(prefix="jobinit-job.")
    shutil.copytree(HERE / example, folder.name, dirs_exist_ok=True)
    os.chmod(folder.name, 0o755)
    if script := PREPARATIONS.get(example):
        subprocess.run(script, shell=True, cwd=folder.name, env=tool_variables(), stdout=subprocess.DEVNULL, check=True)
    return folder


class Trial:
    def __init__(self, example=None):
        self.faults = []
        self.seconds = None
        self.status = None
        self.folder = Path(tempfile.mkdtemp(prefix="jobinit-job."))
        if example:
            with preparing:
                source = prepared(example).name
            subprocess.run(["cp", "-aT", source, self.folder], check=True)

    @contextlib.contextmanager
    def pod(self, runtime=Pod, init=BINARY, stop_signal=signal.SIGTERM, shell="bash", script=None, **variables):
        """The block starts the work. The pod is stopped once the file `at-work` exists."""
        variables = tool_variables() | {"JOBINIT_VERBOSE": "1"} | variables
        with runtime(self.folder, init, variables, shell, script) as pod:
            if not script:
                pod.wait_for_shell()
            yield pod
            try:
                pod.wait_for_file("at-work")
                self.seconds = pod.stop(stop_signal)
            except Stuck as error:
                self.faults.append(str(error))
        self.status = pod.runtime.returncode
        # A script's status is its own affair, unless it says KILL.
        is_wrong = self.status == 137 if script else self.status != 143
        if self.seconds and is_wrong:
            self.faults.append(f"the container exited {self.status}")

    def read(self, name):
        return (self.folder / name).read_text(errors="replace")

    def check(self):
        """Keeps the folder of a failure."""
        if self.faults:
            logs = "".join(f"\n--- {self.folder / name}\n{self.read(name)}" for name in ["job.log", "init.log"])
            raise AssertionError("; ".join(self.faults) + logs)
        shutil.rmtree(self.folder)


def stop_job(job, mode, runner=NEWEST, **pod_settings):
    trial = Trial(job.example)
    is_command = mode == "command"
    settings = IN_A_POD | job.settings(mode) | pod_settings
    with trial.pod(script=job.script if is_command else None, **settings) as pod:
        if not is_command:
            pod.start_job(mode, f"{job.script}\ntouch next-step", runner)
    if trial.seconds:
        trial.faults += job.faults(trial.folder, trial.read("init.log" if is_command else "job.log"))
        if trial.status == 0 and not job.succeeds:
            trial.faults.append("the stopped job passed for a success")
        if trial.seconds > PROMPT_SECONDS:
            trial.faults.append(f"the stop took over {PROMPT_SECONDS} s")
        if trial.seconds < job.least_seconds:
            trial.faults.append(f"the stop took under {job.least_seconds} s")
    if (trial.folder / "next-step").exists():
        trial.faults.append("the job went on to its next step")
    return trial


def check_stop(job, mode, runtime=Pod, runner=NEWEST, shell="bash"):
    trial = stop_job(job, mode, runner, runtime=runtime, shell=shell)
    if mode == "attach" and not FAILURE_LINE.search(trial.read("job.log")):
        trial.faults.append("the line that the runner waits for is missing")
    trial.check()
