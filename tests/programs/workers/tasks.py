"""A worker that gives itself one task. A warm shutdown lets the task finish, and a lost pool process does not."""

import time
from pathlib import Path

from celery import Celery, signals

app = Celery("tasks", broker=f"redis+socket://{Path.cwd()}/redis.sock")


@app.task
def work():
    Path("at-work").touch()
    while not Path("stopping").exists():
        time.sleep(0.01)
    time.sleep(3)
    Path("task-done").touch()


@signals.worker_ready.connect
def send_task(**_):
    work.delay()


@signals.worker_shutting_down.connect
def tell_task(**_):
    Path("stopping").touch()
