"""A test suite for a job, with the Python and the pytest that run these cases. The job finds it in /suite."""

import sys
import sysconfig
from pathlib import Path

import pytest

PYTHON = f"/python/bin/python{sysconfig.get_python_version()}"
# The script that pip would write. The process takes its name from it.
LAUNCHER = f"#!{PYTHON}\nimport pytest\nraise SystemExit(pytest.main())\n"
TESTS = """
import pathlib, time, pytest

@pytest.fixture
def resource():
    yield
    time.sleep(2)
    pathlib.Path("torn-down").touch()

def test_quick():
    pass

def test_slow(resource):
    print("\\nstarted", flush=True)
    while True:
        time.sleep(1)
        print("working", flush=True)
"""
SCRIPT = """cd /suite
LD_LIBRARY_PATH=/python/lib:/libraries PYTHONHOME=/python PYTHONPATH=/packages ./pytest -s --junitxml=report.xml
touch next-step"""


class Suite:
    def __init__(self, folder):
        self.path = folder / "suite"
        self.path.mkdir()
        (self.path / "test_job.py").write_text(TESTS)
        (self.path / "pytest").write_text(LAUNCHER)
        (self.path / "pytest").chmod(0o755)
        self.folders = {
            "suite": self.path,
            "python": sys.base_prefix,
            "packages": Path(pytest.__file__).parents[1],
            "libraries": "/usr/lib/x86_64-linux-gnu",
        }

    def check(self):
        assert (self.path / "torn-down").exists(), "the teardown did not finish"
        assert "test_quick" in (self.path / "report.xml").read_text()
        assert not (self.path / "next-step").exists(), "the next step ran"
