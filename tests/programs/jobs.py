"""Jobs of real programs. Each makes the file `at-work` when it is ready to be stopped.

No job may get as far as making the file `next-step`."""

import subprocess
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Job:
    name: str
    # The folder beside this file that it runs in a copy of.
    example: str | None
    script: str
    # Given its folder and its output after the stop, says what went wrong.
    faults: Callable[[Path, str], Iterable[str]]
    # The remedies that it needs. A GitLab job never needs --parents-first.
    parents_first: bool = False
    wrapper: str | None = None
    interrupt: str | None = None
    # How long its clean-up takes at the least.
    least_seconds: float = 0
    # Whether it exits 0 after a clean stop.
    succeeds: bool = False

    def settings(self, mode):
        settings = {"JOBINIT_WRAPPER": self.wrapper, "JOBINIT_INTERRUPT": self.interrupt}
        if self.parents_first and mode == "command":
            settings["JOBINIT_PARENTS_FIRST"] = "1"
        return {name: value for name, value in settings.items() if value}


# Run once for all copies of an example.
PREPARATIONS = {"terraform": "make .terraform", "jvm": "javac Hook.java", "postgres": "./prepare"}


def prints(*lines, never=None):
    def faults(_, output):
        yield from (f"it did not print {line!r}" for line in lines if line not in output)
        if never and never in output:
            yield f"it printed {never!r}"

    return faults


def terraform_faults(folder, output):
    check = subprocess.run("./check", cwd=folder, input=output, text=True, capture_output=True, check=False)
    if check.returncode != 0:
        yield from check.stdout.splitlines() or [check.stderr]


def make_faults(folder, _):
    if any(folder.glob("*.part")):
        yield "a half-written target is left"


def postgres_faults(folder, _):
    dump = folder / "dump.sql"
    if not dump.exists() or not all(part in dump.read_text() for part in ["\n1000\n", "dump complete"]):
        yield "the dump is missing or cut"
    if not (folder / "data/server.log").read_text().endswith("database system is shut down\n"):
        yield "the server did not shut down cleanly"


def pytest_faults(folder, _):
    if not (folder / "torn-down").exists():
        yield "the fixture was not torn down"
    if not (folder / "report.xml").exists():
        yield "there is no report"


SLEEP = "sh -c 'touch at-work; exec sleep 600'"
APPLY = "apply -auto-approve -no-color"
NODE_SAVED = prints("the worker is finishing", "saved the worker's results")
PYTEST = "pytest --junitxml=report.xml slow.py"
POSTGRES = f"""
export PGHOST=@jobinit PGUSER=postgres
runuser -u postgres -- pg_ctl -D data -l data/server.log start
trap 'pg_dump >dump.sql' EXIT
psql -c 'create table results as select generate_series(1, 1000)'
{SLEEP}
"""

PIPED_TOFU = Job("tofu | grep", "terraform", f"tofu {APPLY} | grep -v Refreshing", terraform_faults)
JOBS = [
    Job("tofu", "terraform", f"tofu {APPLY}", terraform_faults),
    Job("make, tofu", "terraform", "make apply", terraform_faults),
    Job("timeout, tofu", "terraform", f"timeout 600 tofu {APPLY}", terraform_faults),
    Job("sudo, tofu", "terraform", f'sudo TMPDIR="$TMPDIR" "$(command -v tofu)" {APPLY}', terraform_faults),
    Job("npm, tofu", "terraform", "npm run apply", terraform_faults),
    PIPED_TOFU,
    Job("make -j", "make", "make -j", make_faults),
    Job("make, script with a trap", "make", "make scripted", prints("the trap finished")),
    Job("node with a worker", "node", "node runner.js", NODE_SAVED),
    Job("PostgreSQL, dumped by a trap", "postgres", POSTGRES, postgres_faults),
    Job("pytest with a handler", "python", f"cp term_as_interrupt.py conftest.py; {PYTEST}", pytest_faults),
    Job("JVM", "jvm", "java Hook", prints("the hook finished", never="the finally block ran")),
]
# Further ways to start the same programs. These are not repeated.
FURTHER_JOBS = [
    Job("timeout, make, tofu", "terraform", "timeout 600 make apply", terraform_faults),
    Job("script with a trap, tofu", "terraform", "./deploy TERM", terraform_faults),
    Job("make, script with an EXIT trap, tofu", "terraform", "make scripted TRAP=EXIT", terraform_faults),
    Job("make, script with a TERM trap, tofu", "terraform", "make scripted TRAP=TERM", terraform_faults),
    Job("npm, script with a trap", "make", "npm test", prints("the trap finished")),
    Job("npm, node with a worker", "node", "npm start", NODE_SAVED),
    Job("node unaided", "node", "node unaided.js", prints(never="the exit listener ran")),
]
