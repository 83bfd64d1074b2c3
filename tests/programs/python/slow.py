import time
from pathlib import Path

import pytest


@pytest.fixture
def environment():
    yield
    time.sleep(0.3)
    Path("torn-down").touch()


def test_slow(environment):
    Path("at-work").touch()
    # Python runs no handler for a signal that comes just as a sleep begins, until that sleep ends.
    for _ in range(6000):
        time.sleep(0.1)
