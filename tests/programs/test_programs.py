import pytest
from harness.gitlab import MODES, NEWEST

from everyday import EVERYDAY_JOBS
from jobs import FURTHER_JOBS, JOBS, SLEEP, Job, prints
from pod import SHELLS
from remedies import INTERRUPTED_PYTEST, REMEDIES, UNCURED
from trial import ALL_MODES, check_stop

# The oldest that is supported, set as the recipes set it, gives a job a pipe as stdin.
RUNNERS = {"oldest": "17.4 with FF_USE_NEW_BASH_EVAL_STRATEGY", "newest": NEWEST}


@pytest.mark.parametrize("runner", RUNNERS)
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("job", JOBS + FURTHER_JOBS, ids=lambda job: job.name)
def test_the_job_cleans_up_and_the_pod_ends(job, mode, runner):
    check_stop(job, mode, runner=RUNNERS[runner])


@pytest.mark.parametrize("shell", SHELLS)
@pytest.mark.parametrize("mode", ALL_MODES)
@pytest.mark.parametrize("job", EVERYDAY_JOBS, ids=lambda job: job.name)
def test_an_everyday_job_cleans_up_and_the_pod_ends(job, mode, shell):
    check_stop(job, mode, shell=shell)


@pytest.mark.parametrize("job", UNCURED + REMEDIES, ids=lambda job: job.name)
def test_what_no_rule_cures_goes_as_the_manual_says(job):
    check_stop(job, "attach")


@pytest.mark.parametrize("mode", ["exec", "command"])
def test_pytest_cleans_up_when_it_gets_int(mode):
    check_stop(INTERRUPTED_PYTEST, mode)


@pytest.mark.parametrize(("shell", "program"), [("bash", "/usr/bin/bash"), ("ash", "/usr/bin/busybox")])
@pytest.mark.parametrize("mode", ALL_MODES)
def test_the_pod_has_its_shell_and_its_seccomp_filter(mode, shell, program):
    # On a bad descriptor pidfd_getfd(2) says EBADF, unless it is refused.
    script = f"""readlink /proc/$$/exe; grep -H Seccomp: /proc/1/status
        perl -e 'syscall 438, -1, 0, 0; print "pidfd_getfd: $!\\n"'
        {SLEEP}"""
    expected = prints(program, "/proc/1/status:Seccomp:\t2", "pidfd_getfd: Operation not permitted")
    check_stop(Job("surroundings", None, script, expected), mode, shell=shell)
