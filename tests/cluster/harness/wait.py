"""Waiting for events, and running commands, with a limit on both."""

import subprocess
import threading
import time

PATIENCE = 180


def until(condition, what, patience=PATIENCE):
    """Returns the first true value of condition()."""
    deadline = time.monotonic() + patience
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {patience} s for {what}")
        time.sleep(0.1)
    return value


def run(*command, stdin="", env=None, cwd=None):
    """Returns the output of a command that must succeed."""
    result = subprocess.run(
        command, input=stdin, env=env, cwd=cwd, text=True, capture_output=True, timeout=PATIENCE, check=False
    )
    if result.returncode:
        raise RuntimeError(f"{command} exited {result.returncode}:\n{result.stdout}{result.stderr}")
    return result.stdout


class Stream:
    """A command in the background whose stdin stays open and whose output is collected."""

    def __init__(self, *command, stdin="", env=None):
        self.lines = []
        self.process = subprocess.Popen(
            command, env=env, text=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
        self.process.stdin.write(stdin)
        self.process.stdin.flush()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self):
        for line in self.process.stdout:
            print(line, end="")  # pytest shows it when the case fails
            self.lines.append(line.rstrip("\n"))

    def expect(self, line):
        until(lambda: not self._reader.is_alive() or line in self.lines, f"the line {line!r}")
        assert line in self.lines, f"the output ended without {line!r}"

    def to_end(self):
        until(lambda: not self._reader.is_alive(), f"the end of {self.process.args}")
        return self.lines

    def close(self):
        self.process.kill()
        self.process.wait()
