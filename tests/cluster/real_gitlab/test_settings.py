"""What docs/gitlab.md says of policies, grace periods, the way back and the limits."""

import contextlib
import re
import time

import pytest

from harness import GITLAB, GRACE, PROMPT
from harness.gitlab import MODES
from harness.gitlab_recipes import IGNORES_TERM, SERVICES, STOCK_HELPER, merged, runner_of
from harness.policies import lock_down
from harness.wait import until

from .runner import TRAP, WORK

SUCCESS = ("success", None, 0)
DUMB_INIT = "FF_USE_DUMB_INIT_WITH_KUBERNETES_EXECUTOR"
LONG_TRAP = TRAP.replace("sleep 2", "sleep 8")


def stock(flags=None, **kubernetes):
    return merged(runner_of(STOCK_HELPER), {"feature_flags": flags or {}, "kubernetes": kubernetes})


@pytest.mark.parametrize("mode", MODES)
def test_restricted_pod_security_and_a_quota(runner, namespace, mode):
    lock_down(namespace)
    context = {"allow_privilege_escalation": False, "capabilities": {"drop": ["ALL"]}}
    table = stock(
        memory_limit="256Mi",
        helper_memory_limit="256Mi",
        pod_security_context={"run_as_non_root": True, "run_as_user": 1000},
        pod_spec=[{"name": "seccomp", "patch": '{"securityContext": {"seccompProfile": {"type": "RuntimeDefault"}}}'}],
        **{f"{name}_container_security_context": context for name in ("init_permissions", "build", "helper")},
    )
    runner.submit("$(readlink /proc/1/exe) --version 2>&1 | grep jobinit", after_script="true")
    runner.start(table, mode, evidence=False)
    assert runner.ending().result == SUCCESS


def test_a_pod_that_runs_as_root_needs_a_user_for_the_installer(runner):
    table = stock(pod_security_context={"run_as_user": 0})
    (entry,) = table["kubernetes"]["pod_spec"]
    entry["patch"] = entry["patch"].replace('"runAsNonRoot": true', '"runAsUser": 65534, "runAsNonRoot": true')
    runner.submit("true")
    runner.start(table, "attach")
    assert runner.ending().result == SUCCESS


def test_a_concrete_pod_is_valid(runner, namespace):
    runner.submit("true", variables={"FF_CONCRETE": "true"})
    runner.start(runner_of(STOCK_HELPER, SERVICES), "attach")
    pod = namespace.nth_pod(0)
    until(lambda: "initContainerStatuses" in pod.status, "kubelet to take the pod")
    names = [status["name"] for status in pod.status["initContainerStatuses"] + pod.status["containerStatuses"]]
    assert names == ["init-steps-bootstrap", "install-jobinit", "build"]


def test_a_jobs_own_grace_wins(runner):
    runner.submit(f"trap '' TERM\n{WORK}", variables={"JOBINIT_GRACE": "3s"})
    runner.start(stock(), "attach")
    pod = runner.pod_at_work()
    pod.evict()
    assert runner.ending().seconds < PROMPT
    assert "killed at the" in pod.ended("build")["message"]


def test_a_short_cleanup_grace_frees_a_finished_pod(runner):
    runner.submit("true", services=[IGNORES_TERM])
    runner.start(stock(cleanup_grace_period_seconds=3), "attach")
    assert runner.ending().seconds < PROMPT


def start_with_a_short_cleanup_grace(runner, mode="attach", **job):
    runner.submit(f"{LONG_TRAP}\n{WORK}", **job)
    runner.start(stock(cleanup_grace_period_seconds=3), mode)
    return runner.pod_at_work()


@pytest.mark.parametrize(("status", "mode"), [("canceled", "attach"), ("canceling", "exec")])
def test_a_short_cleanup_grace_cuts_a_long_clean_up(runner, gitlab, status, mode):
    pod = start_with_a_short_cleanup_grace(runner, mode)
    gitlab.status = status
    assert not runner.ending().cleaned_up
    assert pod.ended("build")["exitCode"] == 137


def test_an_eviction_keeps_the_pods_own_grace(runner):
    start_with_a_short_cleanup_grace(runner).evict()
    assert runner.ending().cleaned_up


def test_a_cancel_in_attach_mode_waits_for_the_script(runner, gitlab):
    start_with_a_short_cleanup_grace(runner, after_script="")
    gitlab.status = "canceling"
    assert "cleaned up" in runner.ending().page


@pytest.mark.parametrize("limit", ["JOBINIT_LINGER", "cleanup_grace_period_seconds"])
def test_either_limit_bounds_a_leftover_that_catches_term_and_stays(runner, limit):
    stays = "sh -c 'trap : TERM; touch /tmp/up; while :; do sleep 1; done' >/dev/null 2>&1 &"
    variables, settings = ({limit: "3s"}, {}) if limit == "JOBINIT_LINGER" else ({}, {limit: 3})
    runner.submit(f"{stays}\nuntil [ -e /tmp/up ]; do sleep 0.2; done", variables=variables)
    runner.start(stock(pod_termination_grace_period_seconds=600, **settings), "attach")
    assert 1 < runner.ending().seconds < PROMPT


@pytest.mark.parametrize("kind", ["variables", "hidden_variables"])
def test_only_a_public_bypass_counts_and_it_brings_the_hang_back(runner, kind):
    runner.submit("true", **{kind: {"JOBINIT_BYPASS": "1"}})
    runner.start(stock(), "attach")
    seconds = runner.ending().seconds
    assert seconds > GRACE - 2 if kind == "variables" else seconds < PROMPT


@pytest.mark.parametrize("mode", MODES)
def test_an_honoured_entry_point_comes_first(runner, gitlab, namespace, mode):
    # This image's entry point is dumb-init, which does not exec its command.
    runner.submit('test "$(readlink /proc/1/exe)" = /usr/bin/dumb-init', image=GITLAB)
    runner.start(stock({"FF_KUBERNETES_HONOR_ENTRYPOINT": True}), mode)
    # This flag makes the runner open a watch that our etcd, which reports no progress, serves only once a pod changes.
    pod = namespace.nth_pod(0)

    def change_the_pod():
        with contextlib.suppress(RuntimeError):  # it may have gone
            namespace.kubectl("annotate", "--overwrite", "pod", pod.name, f"time={time.time()}")

    until(lambda: gitlab.result or change_the_pod(), "the job's result")
    assert runner.ending().result == SUCCESS


def test_control_dumb_init_loses_the_clean_up(runner):
    runner.submit(f"{TRAP}\n{WORK}")
    runner.start(stock({"FF_USE_ADVANCED_POD_SPEC_CONFIGURATION": False}), "attach")
    runner.pod_at_work().evict()
    assert not runner.ending().cleaned_up


@pytest.mark.parametrize("has_flag", [True, False])
def test_in_attach_mode_a_project_can_choose_jobinit(runner, gitlab, has_flag):
    table = stock()
    del table["feature_flags"][DUMB_INIT]
    runner.submit("readlink /proc/1/exe", hidden_variables={DUMB_INIT: "true"} if has_flag else {})
    runner.start(table, "attach")
    assert runner.result()["state"] == "success"
    assert ("/scripts-1-2/dumb-init" in gitlab.page()) == has_flag


def test_in_exec_mode_a_job_without_the_flag_fails(runner, gitlab):
    runner.submit("true")
    runner.start(stock({DUMB_INIT: False}), "exec")
    assert runner.result()["state"] == "failed"
    assert any("/initContainers/-" in line for line in gitlab.page())


def test_a_bad_value_shows_in_the_pod_and_not_on_the_page(runner, gitlab, namespace):
    runner.submit("true", variables={"JOBINIT_GRACE": "3O"})
    runner.start(stock(poll_timeout=20), "attach")
    assert 'JOBINIT_GRACE: bad value "3O"' in namespace.nth_pod(0).ended("build")["message"]
    page = "\n".join(runner.ending().page)
    assert "timed out waiting for pod to start" in page
    assert "JOBINIT_GRACE" not in page


def test_a_mistyped_name_shows_in_the_containers_log_and_not_on_the_page(runner, gitlab):
    runner.submit(WORK, variables={"JOBINIT_GRACE_PERIOD": "20s"})
    runner.start(stock(), "attach")
    log = runner.namespace.kubectl("logs", runner.pod_at_work().name, "-c", "build")
    assert "JOBINIT_GRACE_PERIOD has no effect; did you mean JOBINIT_GRACE?" in log
    assert not any("JOBINIT_GRACE_PERIOD" in line for line in gitlab.page())


@pytest.mark.parametrize("mode", MODES)
def test_a_job_can_ask_what_a_stop_would_do(runner, mode):
    runner.submit("sleep 600 >/dev/null 2>&1 &\n$JOBINIT --explain")
    runner.start(stock(), mode)
    ending = runner.ending()
    assert ending.result == SUCCESS
    assert re.search(r"^sleep \(pid \d+\) is a .*\nSIGTERM ", "\n".join(ending.page), re.MULTILINE)
