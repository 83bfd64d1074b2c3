"""The OpenTofu project of tests/programs, for a job that finds it in /project."""

import json
import os
import shutil
from pathlib import Path

from . import ROOT
from .wait import run, until

LOCK = ".terraform.tfstate.lock.info"
ENTER = "export PATH=/opentofu/bin:$PATH PLUGINS=/opentofu/plugins\ncd /project"
PREPARE = f"{ENTER}\nmake .terraform"
APPLY = "tofu apply -auto-approve -no-color"
# The ways that pipelines run it.
LINES = {
    "alone": APPLY,
    "grep": f"{APPLY} | grep -v Refreshing",
    "tee": f"{APPLY} 2>&1 | tee log",
    "trap": "./deploy TERM",
    "timeout": f"timeout 600 {APPLY}",
}
NEXT_STEP = "touch /project/next-step"


class Project:
    def __init__(self, folder):
        self.path = shutil.copytree(ROOT / "tests/programs/terraform", folder / "project")
        self.folders = {"project": self.path, "opentofu": Path(os.environ["K8S_STATE"], "opentofu").resolve()}

    def slow_down(self):
        """The provider's clean-up then lasts until let_go(): it waits for a process that has its program's stdout."""
        program = "(trap : TERM; until [ -e go-on ]; do sleep 0.2; done) & touch at-work; exec sleep 600"
        override = {"data": {"external": {"slow": {"program": ["sh", "-c", program]}}}}
        (self.path / "override.tf.json").write_text(json.dumps(override))

    def let_go(self):
        assert (self.path / LOCK).exists(), "OpenTofu did not wait for its provider"
        (self.path / "go-on").touch()

    def wait_until_at_work(self):
        until((self.path / "at-work").exists, "the provider to be at work")
        assert (self.path / LOCK).exists()

    def check(self, output):
        """The state is saved, the lock is released, and the output shows one signal."""
        run("./check", stdin="\n".join(output), cwd=self.path)
        self.check_files()

    def check_files(self):
        """For a job whose output is lost."""
        assert "before the stop" in (self.path / "terraform.tfstate").read_text(), "the state is lost"
        assert not (self.path / LOCK).exists(), "the lock is still held"
        assert not (self.path / "next-step").exists(), "the next step ran"
