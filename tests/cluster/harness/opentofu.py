"""The OpenTofu project of tests/programs, for a job that finds it in /project."""

import os
import shutil
from pathlib import Path

from . import ROOT
from .wait import run, until

LOCK = ".terraform.tfstate.lock.info"
ENTER = "export PATH=/opentofu/bin:$PATH PLUGINS=/opentofu/plugins\ncd /project"
PREPARE = f"{ENTER}\nmake .terraform"


class Project:
    def __init__(self, folder):
        self.path = shutil.copytree(ROOT / "tests/programs/terraform", folder / "project")
        self.folders = {"project": self.path, "opentofu": Path(os.environ["K8S_STATE"], "opentofu").resolve()}

    def wait_until_at_work(self):
        until((self.path / "at-work").exists, "the provider to be at work")
        assert (self.path / LOCK).exists()

    def check(self, output):
        """The state is saved, the lock is released, and the output shows one signal."""
        run("./check", stdin="\n".join(output), cwd=self.path)

    def check_files(self):
        """For a job whose output is lost."""
        assert "before the stop" in (self.path / "terraform.tfstate").read_text(), "the state is lost"
        assert not (self.path / LOCK).exists(), "the lock is still held"
