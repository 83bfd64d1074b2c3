"""The fixtures, and the lines that end a run."""

import os
import uuid

import pytest

from harness.kube import Namespace


def pytest_configure():
    if "K8S_STATE" not in os.environ:
        raise pytest.UsageError("these cases need their cluster: use tests/cluster/run")


@pytest.fixture
def namespace(tmp_path):
    namespace = Namespace(f"case-{uuid.uuid4().hex[:8]}", tmp_path)
    yield namespace
    namespace.close()


def pytest_terminal_summary(terminalreporter):
    for report in sorted(terminalreporter.getreports("passed"), key=lambda report: report.nodeid):
        for name, seconds in report.user_properties:
            terminalreporter.line(f"{name} {seconds:4.1f} s  {report.nodeid}")


def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter and not hasattr(config, "workerinput"):
        failed = {report.nodeid for report in reporter.getreports("failed") + reporter.getreports("error")}
        passed = {report.nodeid for report in reporter.getreports("passed")} - failed
        known = len(reporter.getreports("xfailed"))
        print(f"cluster: {len(passed)} passed, {len(failed)} failed, {known} failed as expected")
