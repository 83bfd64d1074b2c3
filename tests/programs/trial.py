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

from harness.gitlab import NEWEST

from jobs import PREPARATIONS
from pod import Pod, Stuck

HERE = Path(__file__).resolve().parent
BINARY = Path(os.environ["JOBINIT_BINARY"])
FAILURE_LINE = re.compile(r'{"command_exit_code": (1|143)}')
preparing = threading.Lock()


@functools.cache
def tools(name):
    return Path(subprocess.check_output([HERE / "install-tools", name], text=True).strip())


def tool_variables():
    return {
        "PATH": f"{tools('opentofu')}/bin:{tools('node')}/bin:/usr/lib/postgresql/15/bin:/usr/sbin:/usr/bin",
        "PLUGINS": f"{tools('opentofu')}/plugins",
        "NPM_CONFIG_UPDATE_NOTIFIER": "false",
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
        self.folder = Path(tempfile.mkdtemp(prefix="jobinit-job."))
        if example:
            with preparing:
                source = prepared(example).name
            subprocess.run(["cp", "-aT", source, self.folder], check=True)

    @contextlib.contextmanager
    def pod(self, runtime=Pod, init=BINARY, stop_signal=signal.SIGTERM, **variables):
        """The block starts the work. The pod is stopped once the file `at-work` exists."""
        with runtime(self.folder, init, tool_variables() | {"JOBINIT_VERBOSE": "1"} | variables) as pod:
            pod.wait_for_shell()
            yield pod
            try:
                pod.wait_for_file("at-work")
                self.seconds = pod.stop(stop_signal)
            except Stuck as error:
                self.faults.append(str(error))
        if self.seconds and pod.runtime.returncode != 143:
            self.faults.append(f"the container exited {pod.runtime.returncode}")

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
    with trial.pod(**pod_settings) as pod:
        pod.start_job(mode, job.script, runner)
    if trial.seconds:
        trial.faults += job.faults(trial.folder, trial.read("job.log"))
    return trial


def check_stop(job, mode, runtime=Pod, runner=NEWEST):
    trial = stop_job(job, mode, runner, runtime=runtime)
    if mode == "attach" and not FAILURE_LINE.search(trial.read("job.log")):
        trial.faults.append("the line that the runner waits for is missing")
    trial.check()
