"""The build container of a GitLab job pod, in namespaces of its own, and what the runner does to it."""

import os
import shutil
import subprocess
import threading
import time
from pathlib import Path

from harness.gitlab import DETECT_SHELL, NEWEST, attach_line, stage

# Kubernetes' default grace period.
PATIENCE = 30
# A runtime's default set. It lacks SYS_PTRACE, so other users' pipes are hidden from the init.
CAPABILITIES = [
    "audit_write",
    "chown",
    "dac_override",
    "fowner",
    "fsetid",
    "kill",
    "mknod",
    "net_bind_service",
    "net_raw",
    "setfcap",
    "setgid",
    "setpcap",
    "setuid",
    "sys_chroot",
]
IDLE_SHELL = ["sh", "-c", DETECT_SHELL]
# The shell of each kind of image.
SHELLS = {"bash": "/bin/bash", "ash": "/bin/sh"}
# In the image with ash these are busybox, and there is no bash.
APPLETS = ["sh", "sleep", "tee", "touch"]
WITH_SECCOMP = ["/usr/bin/python3", "-I", str(Path(__file__).with_name("with_seccomp.py"))]


class Stuck(Exception):
    """Something did not happen within PATIENCE."""


def wait_until(what, has_happened):
    give_up = time.monotonic() + PATIENCE
    while not has_happened():
        if time.monotonic() > give_up:
            raise Stuck(f"waited {PATIENCE} s in vain for {what}")
        time.sleep(0.01)


class Pod:
    """`init` is PID 1. In `folder`, the job's output goes to job.log, and PID 1's to init.log.

    Its command is GitLab's idle shell, or else `script`, whose output is then PID 1's."""

    seccomp = WITH_SECCOMP

    def __init__(self, folder, init, variables, shell="bash", script=None):
        self.folder = folder
        self.shell = shell
        self.variables = {"HOME": str(folder), "TMPDIR": str(folder)} | variables
        self.variables["JOB_SHELL"] = SHELLS[shell]
        self.processes, self.copiers = [], []
        # The runner installs its init under that name.
        link = folder / ("jobinit" if script else "dumb-init")
        link.symlink_to(init)
        (folder / "job.log").touch()
        # Both shells exec a script that is one simple command, so that program becomes the command.
        command = [SHELLS[shell], "-c", script] if script else IDLE_SHELL
        self.runtime = self.spawn(self.as_first_process([str(link), "--", *command]), "init.log")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.destroy()
        for process in self.processes:
            process.wait()
            process.stdin.close()
        for copier in self.copiers:
            copier.join()

    def as_first_process(self, words):
        namespaces = ["--pid", "--mount-proc", "--ipc", "--net", "--fork", "--kill-child"]
        set_up = "busybox ip link set lo up && mount -t tmpfs tmpfs /dev/shm"
        if self.shell == "ash":
            set_up += f" && mount -t overlay -o lowerdir={self.make_busybox_layer()}:/usr/bin overlay /usr/bin"
        return ["unshare", *namespaces, "sh", "-c", f'{set_up} && exec "$@"', "runtime", *self.confined(words)]

    def make_busybox_layer(self):
        layer = self.folder / ".busybox"
        layer.mkdir()
        for name in APPLETS:
            (layer / name).symlink_to("busybox")
        (layer / "bash").symlink_to("no-such-program")
        return layer

    def as_exec(self, words):
        # A shell waits for it outside. nsenter would suspend itself whenever its child is suspended.
        enter = ["nsenter", f"--target={self.host_pid()}", "--pid", "--mount", "--ipc", "--net", "--no-fork"]
        return [*enter, "sh", "-c", 'cd "$HOME"; "$@"; exit $?', "runtime", *self.confined(words)]

    def confined(self, words):
        return [*self.seccomp, "setsid", "setpriv", "--bounding-set=-all,+" + ",+".join(CAPABILITIES), *words]

    def host_pid(self):
        return int(Path(f"/proc/{self.runtime.pid}/task/{self.runtime.pid}/children").read_text())

    def send(self, number):
        os.kill(self.host_pid(), number)

    def destroy(self):
        self.runtime.kill()

    def spawn(self, words, log):
        """With a pipe for each stream, as a runtime gives them."""
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        process = subprocess.Popen(words, cwd=self.folder, env=self.variables, bufsize=0, **pipes)
        self.processes.append(process)
        for stream in process.stdout, process.stderr:
            self.copiers.append(threading.Thread(target=self.copy, args=(stream, log)))
            self.copiers[-1].start()
        return process

    def copy(self, stream, log):
        with stream, open(self.folder / log, "ab", buffering=0) as file:
            shutil.copyfileobj(stream, file)

    def type_in(self, line):
        self.runtime.stdin.write(f"{line}\n".encode())

    def wait_for_file(self, name):
        wait_until(name, lambda: (self.folder / name).exists() or self.runtime.poll() is not None)
        if self.runtime.poll() is not None:
            raise Stuck(f"the container ended before {name} appeared: see {self.folder}")

    def wait_for_shell(self):
        self.type_in(": >shell-ready")
        self.wait_for_file("shell-ready")

    def start_job(self, mode, script, runner=NEWEST):
        text = stage(script, mode, runner)
        if mode == "attach":
            (self.folder / "stage").write_text(text)
            self.type_in(attach_line(f"{SHELLS[self.shell]} stage", "job.log", runner))
        else:
            with self.spawn(self.as_exec(IDLE_SHELL), "job.log").stdin as stdin:
                stdin.write(text.encode())

    def stop(self, number):
        """Returns the seconds from the signal to the container's end."""
        began = time.monotonic()
        self.send(number)
        wait_until("the container's end", lambda: self.runtime.poll() is not None)
        return time.monotonic() - began


class UnconfinedPod(Pod):
    """As Kubernetes runs a pod that names no seccomp profile."""

    seccomp = ("env", "--default-signal")
