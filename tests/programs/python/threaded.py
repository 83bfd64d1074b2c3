"""Python runs a handler in the main thread only, and that thread sleeps on if another took the signal."""

import signal
import sys
import threading
import time
from pathlib import Path


def save(*_):
    print("all is saved")
    sys.exit(1)


signal.signal(signal.SIGTERM, save)
for _ in range(4):
    threading.Thread(target=time.sleep, args=[600], daemon=True).start()
Path("at-work").touch()
time.sleep(600)
