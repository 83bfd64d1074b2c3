"""The cases that docs/tools.md says no rule cures, and the remedy that it gives for each."""

import shlex

from everyday import SAVED_ONCE, saved_in_file
from jobs import PYTEST, SLEEP, Job, prints, pytest_faults

SHELLS = ["bash", "busybox ash", "dash"]
NOT_SAVED = prints(never="all is saved")
SAVE_ON_EXIT = "trap 'echo all is saved' EXIT"
SLOW_SAVE = "touch at-work; sleep 1.5; echo all is saved"
PARALLEL = "parallel --will-cite --ungroup"
HANDLER = "echo 'import signal; signal.signal(signal.SIGTERM, signal.default_int_handler)' >conftest.py"
# The manual's own example.
TRAPS = [f"clean_up() {{ trap '' TERM; {SLOW_SAVE}; }}", "trap clean_up EXIT", "trap 'exit 1' TERM"]


def script(shell, *lines):
    """As a script of its own, without the traps and options of GitLab's stage."""
    return shlex.join([*shell.split(), "-c", "\n".join(lines)])


def leaves(name):
    def faults(folder, _):
        if not (folder / name).exists():
            yield f"{name} is missing"

    return faults


def leaves_no(*names):
    return lambda folder, _: (f"{name} exists" for name in names if (folder / name).exists())


UNCURED = [
    Job("pytest with INT ignored", "python", PYTEST, leaves_no("torn-down", "report.xml")),
    Job("ninja as a wrapper, a target", "launchers", "ninja half-written", leaves("half-written"), wrapper="ninja"),
    Job("ash, EXIT trap alone", None, script("busybox ash", SAVE_ON_EXIT, SLEEP), NOT_SAVED),
    Job("dash, EXIT trap alone", None, script("dash", SAVE_ON_EXIT, SLEEP), NOT_SAVED),
    Job("TERM trap with no exit", None, script("bash", "trap : TERM", SLEEP, "echo it went on"), prints("it went on")),
    Job(
        "a stop during an EXIT trap",
        None,
        script("bash", "trap 'touch at-work; sleep 600; echo all is saved' EXIT"),
        NOT_SAVED,
    ),
    Job("task, a command that exits 0", "launchers", "task deploy STATUS=0", prints("the next command ran")),
    Job("node, a child on a pipe", "launchers", "node parent.js pipe", leaves_no("saved")),
]
REMEDIES = [
    *(Job(f"{shell}, both traps", None, script(shell, *TRAPS, SLEEP), SAVED_ONCE) for shell in SHELLS),
    *(Job(f"{shell}, a stop during the clean-up", None, script(shell, *TRAPS), SAVED_ONCE) for shell in SHELLS),
    Job("task, a command that exits 1", "launchers", "task deploy STATUS=1", prints(never="the next command ran")),
    Job("task as a wrapper, captured output", "launchers", "task captured", saved_in_file, wrapper="task"),
    Job("node, a child that inherits", "launchers", "node parent.js inherit", SAVED_ONCE),
    Job("parallel --termseq", "launchers", f"{PARALLEL} --termseq TERM,20000,KILL,25 ::: ./careful", SAVED_ONCE),
    *(
        Job(f"ninja as a wrapper, {target}", "launchers", f"ninja {target}", saved_in_file, wrapper="ninja")
        for target in ["redirected", "piped"]
    ),
    Job("pytest, Popen", "launchers", f"{HANDLER}; pytest -s child_tests.py", SAVED_ONCE),
]
# The same job as "node, a child on a pipe", for a pod with no seccomp filter.
ORPHAN_OF_NODE = Job("node, a child on a pipe", "launchers", "node parent.js pipe", leaves("saved"))
COMMAND_REMEDIES = [
    Job("pytest, interrupted", "python", PYTEST, pytest_faults, interrupt="pytest"),
    Job("pytest with a handler", "python", f"{HANDLER}; {PYTEST}", pytest_faults),
    Job("pytest-xdist with a handler", "python", f"{HANDLER}; {PYTEST} -n 1", pytest_faults),
]
