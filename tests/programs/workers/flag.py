"""Only notes its TERM, and leaves it to the init to end its workers."""

import multiprocessing
import signal
import sys
import time
from pathlib import Path


def work(started):
    started.wait()
    time.sleep(600)


started = multiprocessing.Barrier(3)
workers = [multiprocessing.Process(target=work, args=[started]) for _ in range(2)]
for worker in workers:
    worker.start()
received = []
signal.signal(signal.SIGTERM, lambda number, _: received.append(number))
started.wait()
Path("at-work").touch()
for worker in workers:
    worker.join()
print("all is saved" if len(received) == 1 else f"{len(received)} signals came")
sys.exit(1)
