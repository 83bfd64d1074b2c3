"""`kubectl jobinit release`, by hand and from its recipe."""

import json

from harness import RECIPES, records
from harness.plugin import jobinit, load_image, stuck, why, with_plugin
from harness.relay import relay
from harness.wait import run, until

NOW = "--older-than=0s"


def test_twenty_runners_of_a_vanished_node(namespace):
    gone, unready = f"{namespace.name}-gone", f"{namespace.name}-unready"
    records.add_node(unready, ready="Unknown")
    runners = [records.stranded_runner(namespace, f"runner-{number}", gone) for number in range(20)]
    spared = [
        records.stranded_runner(namespace, "neighbour", unready),
        records.stranded_runner(namespace, "held-twice", gone, [records.ARC_FINALIZER, "example.com/keep"]),
    ]

    answer = why(runners[0], "node-gone", "finalizer")
    assert "ARC waits for the runner container's exit" in answer.text
    assert "release" not in why(spared[0], "node-not-ready", "finalizer").text
    until(lambda: "finalizer" in stuck(namespace)["runner-19"], "the finalizer to count")
    listed = jobinit(namespace.env, "why").stdout
    assert listed.startswith(f"20 pods on node {gone}: its node {gone} has vanished; the finalizer")
    assert listed.count(answer.command("node-gone", "check")) == 1

    assert "No pod to release" in jobinit(namespace.env, "release", "--yes").stderr
    preview = run("bash", "-c", f"{answer.command('node-gone', 'check')} {NOW}", env=with_plugin(namespace.env))
    assert preview.count("would be released") == 20
    assert "skips deregistering the runner" in preview
    assert not any(pod.gone_at for pod in runners)

    result = jobinit(namespace.env, "release", NOW, "--yes")
    assert (result.returncode, result.stdout.splitlines()[-1]) == (0, "Released 20 pods.")
    for pod in runners:
        pod.wait_gone()
    assert all(records.ARC_FINALIZER in records.get(pod)["metadata"]["finalizers"] for pod in spared)
    namespace.kubectl("delete", "node", unready)


def test_a_pod_that_changes_after_it_was_judged(namespace, tmp_path):
    replaced = records.stranded_runner(namespace, "replaced", namespace.name)
    changed = records.stranded_runner(namespace, "changed", namespace.name, [records.ARC_FINALIZER, "example.com/keep"])

    def meddle(path):
        if path.endswith("/replaced"):
            namespace.kubectl("patch", "pod", "replaced", "--type=merge", "-p", '{"metadata": {"finalizers": null}}')
            records.stranded_runner(namespace, "replaced", namespace.name)
        else:
            swap = json.dumps({"metadata": {"finalizers": ["example.com/keep"]}})
            namespace.kubectl("patch", "pod", "changed", "--type=merge", "-p", swap)

    with relay(tmp_path, before_a_patch=meddle) as kubeconfig:
        flags = ["--finalizer", records.ARC_FINALIZER, "--finalizer", "example.com/keep"]
        result = jobinit(
            namespace.env, "release", "--kubeconfig", kubeconfig, "-n", namespace.name, *flags, NOW, "--yes"
        )
    assert (result.returncode, result.stdout.count("it has changed since it was judged")) == (1, 2)
    assert all(records.get(pod)["metadata"]["finalizers"] for pod in (replaced, changed))


def test_the_recipe(namespace):
    load_image()
    runner = records.stranded_runner(namespace, "runner", namespace.name)
    namespace.kubectl("label", "namespace", namespace.name, "pod-security.kubernetes.io/enforce=restricted")
    recipe = (RECIPES / "pod-release.yaml").read_text().replace("NAMESPACE", namespace.name)
    namespace.kubectl("apply", "--validate=strict", "-f", "-", stdin=recipe.replace("--older-than=5m", NOW))
    namespace.kubectl("create", "job", "now", "--from=cronjob/pod-release")
    assert namespace.nth_pod(1).ended("release")["exitCode"] == 0
    runner.wait_gone()

    # Without its right to see nodes, it must not take them for gone.
    account = namespace.env_of("pod-release")
    namespace.kubectl("delete", "clusterrolebinding", f"pod-release-{namespace.name}")
    namespace.kubectl("label", "namespace", namespace.name, "pod-security.kubernetes.io/enforce-")
    runner = records.stranded_runner(namespace, "unchecked", namespace.name)
    until(lambda: jobinit(account, "release", NOW).returncode, "the account to be refused")
    result = jobinit(account, "release", NOW, "--yes")
    assert result.returncode == 1
    assert "could not check its node" in result.stdout
    assert records.get(runner)["metadata"]["finalizers"]
