import pytest
from harness.gitlab import MODES, NEWEST

from everyday import EVERYDAY_JOBS
from jobs import FURTHER_JOBS, JOBS, SLEEP, Job, prints
from no_settings import FLAG_SETTERS, INTERRUPTED, KNOWN_LAUNCHERS, SLOW_CLEAN_UPS
from pod import SHELLS, UnconfinedPod
from remedies import COMMAND_REMEDIES, ORPHAN_OF_NODE, REMEDIES, UNCURED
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


def test_with_no_seccomp_filter_a_child_of_node_can_print_after_its_parents_end():
    check_stop(ORPHAN_OF_NODE, "attach", UnconfinedPod)


@pytest.mark.parametrize("job", COMMAND_REMEDIES, ids=lambda job: job.name)
def test_a_remedy_for_the_containers_command_works(job):
    check_stop(job, "command")


@pytest.mark.parametrize("mode", ALL_MODES)
@pytest.mark.parametrize("job", SLOW_CLEAN_UPS + KNOWN_LAUNCHERS, ids=lambda job: job.name)
def test_a_demanding_program_needs_no_setting(job, mode):
    check_stop(job, mode)


@pytest.mark.parametrize("job", FLAG_SETTERS, ids=lambda job: job.name)
def test_a_command_that_only_sets_a_flag_is_not_waited_for(job):
    check_stop(job, "command")


@pytest.mark.parametrize("job", INTERRUPTED, ids=lambda job: job.name)
def test_a_program_that_cleans_up_on_int_gets_it(job):
    check_stop(job, "exec")


@pytest.mark.parametrize(("shell", "program"), [("bash", "/usr/bin/bash"), ("ash", "/usr/bin/busybox")])
@pytest.mark.parametrize("mode", ALL_MODES)
def test_the_pod_has_its_shell_and_its_seccomp_filter(mode, shell, program):
    # On a bad descriptor pidfd_getfd(2) says EBADF, unless it is refused.
    script = f"""readlink /proc/$$/exe; grep -H Seccomp: /proc/1/status
        perl -e 'syscall 438, -1, 0, 0; print "pidfd_getfd: $!\\n"'
        {SLEEP}"""
    expected = prints(program, "/proc/1/status:Seccomp:\t2", "pidfd_getfd: Operation not permitted")
    check_stop(Job("surroundings", None, script, expected), mode, shell=shell)
