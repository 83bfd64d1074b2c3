"""Stands in for PyTorch's DataLoader with two workers, as far as a stop can tell.

Its workers are forked daemons of multiprocessing. They pass each batch as a descriptor, for which multiprocessing has
them listen on a Unix socket. They catch TERM, and die of it unless it is their parent's. The parent raises an error,
wherever it is, as soon as one has died."""

import multiprocessing
import os
import signal
from multiprocessing.reduction import DupFd


def work(batches):
    # Python tells no handler who sent its signal.
    signal.signal(signal.SIGTERM, lambda *_: None)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    batches.put(DupFd(os.memfd_create("batch")))
    sender = signal.sigwaitinfo([signal.SIGTERM]).si_pid
    if sender == os.getppid():
        os._exit(0)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])
    signal.raise_signal(signal.SIGTERM)


def batches():
    queue = multiprocessing.Queue()
    workers = [multiprocessing.Process(target=work, args=[queue], daemon=True) for _ in range(2)]

    def check_workers(*_):
        if any(worker.exitcode for worker in workers):
            raise RuntimeError("a loader worker is killed by a signal")

    signal.signal(signal.SIGCHLD, check_workers)
    for worker in workers:
        worker.start()
    for _ in workers:
        os.close(queue.get().detach())
    while True:
        yield
