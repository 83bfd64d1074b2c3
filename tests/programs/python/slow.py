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
    time.sleep(600)
