"""A training loop that writes a checkpoint, for 3 s, after the step in which TERM came."""

import signal
import sys
import time
from pathlib import Path

from loader import batches

received = []
signal.signal(signal.SIGTERM, lambda number, _: received.append(number))

for _ in batches():
    Path("at-work").touch()
    time.sleep(0.1)
    if received:
        time.sleep(3)
        print("all is saved" if len(received) == 1 else "a second signal came")
        sys.exit(1)
