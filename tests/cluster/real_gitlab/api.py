"""A stand-in for the part of GitLab's API that a runner calls. It hands out one job."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from harness.kube import NODE_IP

TOKEN = "glrt-stand-in-for-a-token"  # older runners crash on a short one
# A runner reports any reason that GitLab does not list as unknown_failure.
FAILURE_REASONS = ["script_failure", "runner_system_failure", "job_execution_timeout", "runner_interrupted"]


class GitLab(ThreadingHTTPServer):
    def __init__(self):
        super().__init__((NODE_IP, 0), Handler)
        self.url = f"http://{NODE_IP}:{self.server_port}"
        self.pending = []
        self.status = "running"  # a user's cancel makes it "canceling", a hard cancel "canceled"
        self.token_is_valid = True
        self.trace = b""
        self.result = None  # the runner's last word on the job
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def page(self):
        """The lines of the job's page, less their colours and time stamps."""
        text = re.sub(r"\x1b\[[0-9;]*[A-Za-z]", "", self.trace.decode(errors="replace"))
        return [re.sub(r"^\S+Z \w+[ +]", "", line).strip() for line in text.splitlines()]


class Handler(BaseHTTPRequestHandler):
    def body(self):
        return self.rfile.read(int(self.headers.get("Content-Length", 0)))

    def reply(self, code, content=None, headers=None):
        body = json.dumps(content).encode() if content else b""
        self.send_response(code)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def reply_on_job(self, code):
        headers = {"Job-Status": self.server.status, "X-GitLab-Trace-Update-Interval": 1}
        self.reply(403 if self.server.status == "canceled" else code, headers=headers)

    def do_POST(self):
        if json.loads(self.body())["token"] != TOKEN or not self.server.token_is_valid:
            self.reply(403)
        elif self.path == "/api/v4/runners/verify":
            self.reply(200, {"id": 1, "token": TOKEN})
        elif self.path != "/api/v4/jobs/request":
            self.reply(404)
        elif self.server.pending:
            self.reply(201, self.server.pending.pop())
        else:
            self.reply(204)

    def do_PATCH(self):
        """A piece of the job's output."""
        start, piece = int(self.headers["Content-Range"].split("-")[0]), self.body()
        if self.server.status != "canceled":
            self.server.trace = self.server.trace[:start] + piece
        self.reply_on_job(202)

    def do_PUT(self):
        """The job's state."""
        update = json.loads(self.body())
        if update["state"] != "running":
            self.server.result = update
        self.reply_on_job(200)

    def log_message(self, *_):
        pass


def job(
    script, after_script, image, timeout=600, variables=None, hidden_variables=None, file_variables=None, services=()
):
    """A job as GitLab hands it out. It has no repository."""

    def listed(variables, public=True, file=False):
        return [
            {"key": key, "value": value, "public": public, "file": file} for key, value in (variables or {}).items()
        ]

    hidden = listed(hidden_variables, public=False) + listed(file_variables, public=False, file=True)
    predefined = {"CI_PROJECT_ID": "1", "CI_JOB_ID": "2", "GIT_STRATEGY": "none"}
    return {
        "id": 2,
        "token": "job-token",
        "job_info": {"name": "test", "stage": "test", "project_id": 1, "project_name": "project"},
        "git_info": {"repo_url": "http://gitlab.invalid/group/project.git", "ref": "main", "sha": "1" * 40},
        "runner_info": {"timeout": timeout},
        "variables": listed(predefined) + listed(variables) + hidden,
        "steps": [
            {"name": "script", "script": [script], "timeout": timeout, "when": "on_success"},
            {"name": "after_script", "script": after_script.splitlines(), "when": "always", "allow_failure": True},
        ],
        "image": {"name": image},
        "services": [service | {"variables": listed(service.get("variables"))} for service in services],
        "features": {"failure_reasons": FAILURE_REASONS},
    }
