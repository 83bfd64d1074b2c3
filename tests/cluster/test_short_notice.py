"""The kubelet's own evictions give 2 s, whatever the pod's grace period."""

from harness import pods


def test_a_disk_limit_cuts_a_long_clean_up_and_a_hold(namespace):
    def saves_in(seconds, *options, **fields):
        script = f"trap 'echo got TERM; sleep {seconds}; echo saved; exit' TERM; echo started; sleep 600 & wait"
        return pods.under_jobinit(script, *options, **fields)

    quick = saves_in(0.1, name="quick", resources={"limits": {"ephemeral-storage": "1Mi"}})
    pod = namespace.create(pods.spec(quick, saves_in(10, name="slow"), saves_in(0.1, "--stop-delay=10s", name="held")))
    logs = {name: pod.log(name) for name in ("quick", "slow", "held")}
    for log in logs.values():
        log.expect("started")
    pod.exec("quick", "dd", "if=/dev/zero", "of=/tmp/large", "bs=1M", "count=2")

    assert "ephemeral" in pod.event("Evicted")
    assert {name: log.to_end()[1:] for name, log in logs.items()} == {
        "quick": ["got TERM", "saved"],
        "slow": ["got TERM"],
        "held": [],
    }
