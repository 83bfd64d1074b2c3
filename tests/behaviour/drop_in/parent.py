"""parent.py WAY COMMAND...: the usual ways in which a Python program runs a child, and takes TERM."""

import signal
import subprocess
import sys

way, *command = sys.argv[1:]

if way == "interrupted":
    # `run` then kills its child after 0.25 s.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.exit(subprocess.run(command, check=False).returncode)
elif way == "impatient":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    child = subprocess.Popen(command)
    try:
        sys.exit(child.wait())
    finally:
        child.terminate()
        try:
            child.wait(timeout=1)
        finally:
            child.kill()
else:
    received = []
    signal.signal(signal.SIGTERM, lambda number, _: received.append(number))
    sys.exit(subprocess.call(command))
