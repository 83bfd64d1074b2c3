"""A job's container in gVisor. It sees this machine's programs, and can write only to its folder."""

import json
import os
import signal
import socket
import subprocess
from pathlib import Path

from pod import CAPABILITIES, PATIENCE, Pod
from trial import tools


def bind(path, access="ro"):
    return {"type": "bind", "source": str(path), "destination": str(path), "options": ["rbind", access]}


class Sandbox(Pod):
    def runsc(self, *words):
        return ["runsc", f"--root={self.folder}/runsc", "--network=none", "--ignore-cgroups", *map(str, words)]

    def name(self):
        """runsc names a machine-wide socket after it."""
        return self.folder.name

    def process(self, words):
        capabilities = [f"CAP_{name.upper()}" for name in CAPABILITIES]
        return {
            "args": words,
            "cwd": str(self.folder),
            "env": [f"{name}={value}" for name, value in self.variables.items()],
            "user": {"uid": 0, "gid": 0},
            "capabilities": dict.fromkeys(["bounding", "effective", "permitted"], capabilities),
        }

    def as_first_process(self, words):
        root = self.folder / "root"
        root.mkdir()
        for name in "bin", "sbin", "lib", "lib64":
            (root / name).symlink_to(f"usr/{name}")
        mounts = [
            {"type": "proc", "source": "proc", "destination": "/proc"},
            *({"type": "tmpfs", "source": "tmpfs", "destination": path} for path in ["/tmp", "/dev/shm"]),
            *map(bind, ["/usr", "/etc", tools("opentofu").parent, Path(words[0]).resolve()]),
            bind(self.folder, "rw"),
        ]
        namespaces = [{"type": kind} for kind in ["pid", "mount", "network", "ipc", "uts"]]
        bundle = {"ociVersion": "1.0.2", "root": {"path": "root"}, "process": self.process(words), "mounts": mounts}
        (self.folder / "config.json").write_text(json.dumps(bundle | {"linux": {"namespaces": namespaces}}))
        return self.runsc("run", self.name())

    def as_exec(self, words):
        return self.runsc("exec", self.name(), *words)

    def send(self, number):
        subprocess.run(self.runsc("kill", self.name(), int(number)), env=self.variables, check=True)

    def destroy(self):
        # `runsc run` then removes the sandbox.
        if self.runtime.poll() is None:
            self.send(signal.SIGKILL)

    def open_terminal(self, words, line):
        """Starts `kubectl exec -it` as containerd does, and types a line. The terminal stays open."""
        (self.folder / "process.json").write_text(json.dumps(self.process(words) | {"terminal": True}))
        with socket.socket(socket.AF_UNIX) as console:
            console.bind(str(self.folder / "console"))
            console.listen()
            console.settimeout(PATIENCE)
            flags = ["--detach", "--console-socket=console", "--pid-file=exec.pid", "--process=process.json"]
            self.spawn(self.runsc("exec", *flags, self.name()), "init.log")
            with console.accept()[0] as runsc:
                _, [master], *_ = socket.recv_fds(runsc, 4096, 1)
        self.keyboard = os.fdopen(master, "wb", buffering=0)
        self.keyboard.write(f"{line}\n".encode())
