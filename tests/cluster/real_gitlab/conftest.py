"""The fixtures of the cases that need the real runner."""

import os

import pytest

from .api import GitLab
from .runner import Runner


def pytest_addoption(parser):
    parser.addoption("--repeat", type=int, default=1, help="how many times each case runs")


def pytest_generate_tests(metafunc):
    if (times := metafunc.config.getoption("repeat")) > 1:
        metafunc.fixturenames.append("repetition")
        metafunc.parametrize("repetition", range(times))


def pytest_configure():
    if not {"GITLAB_RUNNER", "GITLAB_RUNNER_HELPER"} <= os.environ.keys():
        raise pytest.UsageError("these cases need GitLab's programs: use tests/cluster/real_gitlab/run")


@pytest.fixture
def gitlab():
    with GitLab() as server:
        yield server
        server.shutdown()


@pytest.fixture
def runner(namespace, tmp_path, gitlab, record_property):
    runner = Runner(namespace, tmp_path, gitlab, record_property)
    yield runner
    runner.close()
