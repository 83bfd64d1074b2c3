"""Python runs a handler in the main thread only, and that thread sleeps on if another took the signal."""

import signal
import sys
import threading
import time
from pathlib import Path


def save(*_):
    print("all is saved")
    sys.exit(1)


def announce():
    """Not before the main thread sleeps: Python would miss a signal that came just as it began to."""
    wchan = Path("/proc/self/wchan")
    while wchan.exists() and "nanosleep" not in wchan.read_text():
        time.sleep(0.001)
    Path("at-work").touch()


signal.signal(signal.SIGTERM, save)
for _ in range(4):
    threading.Thread(target=time.sleep, args=[600], daemon=True).start()
threading.Thread(target=announce).start()
time.sleep(600)
