"""A real runner manager on the node, and the one job that it runs."""

import json
import os
import re
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import tomli_w

from harness import DEBIAN, GITLAB
from harness.gitlab_recipes import merged, run_documented
from harness.wait import Stream, run, until

from . import api

AFTER_SCRIPT = "sleep 1 && echo after_script ran | tee /evidence/after_script"
# The runner hears of a cancel in the reply to the job's output, so the job keeps printing.
WORK = "sh -c 'echo started; while sleep 1; do echo working; done'"
# The same beside OpenTofu, which prints little.
ANNOUNCE_OPENTOFU = f"(until [ -e at-work ]; do sleep 0.2; done; exec {WORK}) &"
# It counts from before the pod's start.
TIMEOUT = 40
# It takes longer than the 750 ms that a process gets if it cannot react.
TRAP = "trap 'sleep 2 && echo cleaned up | tee /evidence/clean-up' EXIT"


def version():
    """The runner's major and minor version."""
    major, minor = re.search(r"Version: +(\d+)\.(\d+)", run(os.environ["GITLAB_RUNNER"], "--version")).groups()
    return int(major), int(minor)


@dataclass
class Ending:
    """What GitLab was told, what the job did, and how long the containers ran once the pod was deleted."""

    result: tuple  # state, failure reason, exit code
    page: list
    cleaned_up: bool
    after_script_ran: bool
    seconds: float


class Runner:
    def __init__(self, namespace, folder, gitlab, record_property):
        self.namespace = namespace
        self.folder = folder
        self.gitlab = gitlab
        self.record_property = record_property
        self.manager = None
        self.evidence = folder / "evidence"
        self.evidence.mkdir()
        self.evidence.chmod(0o777)

    def start(self, table, mode, may_watch=True, evidence=True, folders=None):
        """Registers with a [[runners]] table as the template, as the chart does, and starts to ask for jobs."""
        site = {
            "feature_flags": {"FF_USE_LEGACY_KUBERNETES_EXECUTION_STRATEGY": mode == "exec"},
            "kubernetes": {"namespace": self.namespace.name, "helper_image": GITLAB, "poll_interval": 1},
        }
        if evidence:
            folders = {"evidence": self.evidence} | (folders or {})
            volumes = [{"name": name, "mount_path": f"/{name}", "host_path": str(at)} for name, at in folders.items()]
            site["kubernetes"]["volumes"] = {"host_path": volumes}
        template, config = self.folder / "template.toml", self.folder / "config.toml"
        template.write_text(tomli_w.dumps({"runners": [merged(site, table)]}))
        env = self._account(may_watch) | {"HOME": str(self.folder)}
        program = os.environ["GITLAB_RUNNER"]
        server = ["--url", self.gitlab.url, "--token", api.TOKEN]
        register = [program, "register", "--non-interactive", "-c", config, "--template-config", template, *server]
        run(*register, env=env, cwd=self.folder)  # it writes .runner_system_id there
        self.manager = Stream(program, "run", "-c", config, env=env)

    def _account(self, may_watch):
        kubectl = self.namespace.kubectl
        kubectl("create", "serviceaccount", "runner")
        account = f"{self.namespace.name}:runner"
        resources = "pods,pods/attach,pods/exec,pods/log,secrets,services,serviceaccounts"
        kubectl("create", "role", "runner", "--verb=get,create,update,patch,delete", f"--resource={resources}")
        kubectl("create", "rolebinding", "runner", "--role=runner", f"--serviceaccount={account}")
        if may_watch:
            run_documented(self.namespace, 'kubectl -n "$JOBS" create', RUNNER=account)
        return self.namespace.env_of("runner")

    def submit(self, script, after_script=AFTER_SCRIPT, image=DEBIAN, **fields):
        """Queues the job. Do it before start(), so that the first request finds it."""
        self.gitlab.trace, self.gitlab.result = b"", None
        self.gitlab.pending.append(api.job(script, after_script, image, **fields))

    def pod_at_work(self):
        until(lambda: "started" in self.gitlab.page() or self.gitlab.result, "the job to start")
        assert not self.gitlab.result, "the job ended before it started its work"
        return self.namespace.nth_pod(0)

    def end_by(self, way):
        """Waits until the job has started, and has it end by an eviction, a cancel or its timeout."""
        pod = self.pod_at_work()
        if way == "eviction":
            pod.evict()
        elif way == "cancel":
            self.gitlab.status = "canceling"
        else:
            assert way == "timeout"
        return self.ending()

    def result(self):
        return until(lambda: self.gitlab.result, "the job's result")

    def ending(self):
        result = self.result()
        assert self.namespace.pods, "the job never had a pod"
        seconds = self.namespace.nth_pod(0).stopped_at() - self._deleted_at()
        self.record_property("deleted within", seconds)
        return Ending(
            result=(result["state"], result.get("failure_reason"), result.get("exit_code", 0)),
            page=self.gitlab.page(),
            cleaned_up=(self.evidence / "clean-up").exists(),
            after_script_ran=(self.evidence / "after_script").exists(),
            seconds=seconds,
        )

    def _deleted_at(self):
        """When the API server was first asked to delete or evict the pod."""
        for line in Path("/var/log/audit.log").read_text().splitlines():
            if self.namespace.name in line:
                entry = json.loads(line)
                if entry["verb"] == "delete" or entry["objectRef"].get("subresource") == "eviction":
                    return datetime.fromisoformat(entry["requestReceivedTimestamp"]).timestamp()
        raise AssertionError("the audit log has no deletion")

    def close(self):
        if self.manager:
            self.manager.close()
        print(*self.gitlab.page(), self.gitlab.result, sep="\n")  # pytest shows it when the case fails
