import signal

import pytest
from harness.gitlab import MODES
from jobs import FURTHER_JOBS, JOBS, PIPED_TOFU, SLEEP, Job, prints
from trial import BINARY, Trial, check_stop

from sandbox import Sandbox

TRAP = f"trap 'sleep 0.3 && touch cleaned' EXIT; {SLEEP}"


def cleaned_faults(folder, _):
    if not (folder / "cleaned").exists():
        yield "the clean-up was cut short"


QUICK_JOBS = [
    Job("trap", None, TRAP, cleaned_faults),
    Job("background clean-up", None, f"trap '(sleep 0.5 && touch cleaned) &' EXIT; {SLEEP}", cleaned_faults),
    PIPED_TOFU,
    # No mask shows the script's trap, and OpenTofu is told after the command has left its group orphaned.
    *(job for job in JOBS + FURTHER_JOBS if job.name.startswith("make, script")),
]
SLOW_JOBS = [pytest.param(job, marks=pytest.mark.slow) for job in JOBS + FURTHER_JOBS if job not in QUICK_JOBS]


def test_the_sandbox_is_gvisor():
    job = Job("dmesg", None, f"dmesg; {SLEEP}", prints("Starting gVisor"))
    check_stop(job, "exec", Sandbox)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("job", QUICK_JOBS + SLOW_JOBS, ids=lambda job: job.name)
def test_the_job_cleans_up_and_the_pod_ends(job, mode):
    check_stop(job, mode, Sandbox)


@pytest.mark.parametrize("mode", MODES)
def test_a_job_that_ignores_term_is_killed_at_the_deadline(mode):
    trial = Trial()
    with trial.pod(Sandbox, JOBINIT_LINGER="1s") as pod:
        pod.start_job(mode, f"trap '' TERM; {SLEEP}")
    trial.faults += prints("1s deadline", "sleep (pid")(trial.folder, trial.read("init.log"))
    trial.check()


@pytest.mark.parametrize("mode", MODES)
def test_the_images_stop_signal_begins_a_stop(mode):
    trial = Trial()
    with trial.pod(Sandbox, stop_signal=signal.SIGQUIT, KUBERNETES_SERVICE_HOST="127.0.0.1") as pod:
        pod.start_job(mode, TRAP)
    trial.faults += cleaned_faults(trial.folder, "")
    trial.check()


def test_the_probe_knows_the_command():
    script = f"""{BINARY} --probe && echo running
        kill -STOP 2; until grep -q stopped /proc/2/status; do sleep 0.01; done
        {BINARY} --probe || kill -CONT 2
        {SLEEP}"""
    check_stop(Job("probe", None, script, prints("running", "bash (pid 2) is suspended")), "exec", Sandbox)


@pytest.mark.parametrize("shell", ["bash", "dash"])
@pytest.mark.parametrize("line", ["touch at-work", "bash job"], ids=["idle", "busy"])
def test_an_open_terminal_does_not_hold_the_pod(shell, line):
    trial = Trial()
    (trial.folder / "job").write_text(TRAP)
    with trial.pod(Sandbox) as pod:
        pod.open_terminal([shell], f"case $- in *m*) {line} ;; esac")
    if line == "bash job":
        trial.faults += cleaned_faults(trial.folder, "")
    trial.check()
