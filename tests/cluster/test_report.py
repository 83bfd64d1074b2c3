"""The termination log reaches the pod's status."""

from harness import pods


def status_after_deletion(namespace, spec, container="main"):
    pod = namespace.create(spec)
    pod.log(container).expect("started")
    pod.delete()
    return pod.ended(container)


def test_a_stop_during_an_init_container(namespace):
    spec = pods.spec(pods.container("true"), init=[pods.under_jobinit(pods.SLEEPS, name="prepare")])
    status = status_after_deletion(namespace, spec, "prepare")
    assert status["exitCode"] == 143
    assert "stopped by SIGTERM from outside the container" in status["message"]


def test_a_process_killed_at_the_deadline(namespace):
    script = "(trap '' TERM; echo started; exec /bin/sleep 31337) & wait"
    status = status_after_deletion(namespace, pods.spec(pods.under_jobinit(script, "--grace=5s")))
    assert status["exitCode"] == 143
    for fragment in ("killed at the 4s deadline", "sleep (pid ", "ignores SIGTERM"):
        assert fragment in status["message"]
    assert "31337" not in status["message"], "arguments must stay out of the report"


def test_a_command_that_the_runtime_had_to_kill(namespace):
    main = pods.under_jobinit(pods.IGNORES_TERM, securityContext={"runAsUser": 1000, "readOnlyRootFilesystem": True})
    status = status_after_deletion(namespace, pods.spec(main, grace=6))
    assert status["exitCode"] == 137
    for fragment in ("SIGTERM from outside the container", "waiting", "sleep (pid "):
        assert fragment in status["message"]


def test_a_normal_run_leaves_no_report(namespace):
    status = namespace.create(pods.spec(pods.under_jobinit("exit 3"))).ended()
    assert status["exitCode"] == 3
    assert "message" not in status
