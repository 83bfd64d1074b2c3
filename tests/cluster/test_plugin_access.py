"""The plugin's flags and rights, against a real API server."""

import json

from harness import BUSYBOX, pods
from harness.kube import kubeconfig
from harness.plugin import jobinit, stuck, stuck_for, why
from harness.wait import run

UNSCHEDULABLE = pods.spec(pods.container("true"), nodeSelector={"example.com/absent": "true"})


def refusal(env, *arguments):
    result = jobinit(env, *arguments)
    assert (result.returncode, result.stdout) == (1, "")
    (line,) = result.stderr.splitlines()
    return line


def account(namespace, *verbs):
    namespace.kubectl("create", "serviceaccount", "reader")
    if verbs:
        namespace.kubectl("create", "role", "reader", "--resource=pods", f"--verb={','.join(verbs)}")
        namespace.kubectl(
            "create", "rolebinding", "reader", "--role=reader", f"--serviceaccount={namespace.name}:reader"
        )
    return namespace.env_of("reader")


def test_the_list_and_its_flags(namespace):
    healthy = namespace.create(pods.spec(pods.under_jobinit(pods.SLEEPS)), "healthy")
    absent_image = pods.container("true", image=f"{BUSYBOX}-absent", imagePullPolicy="Never")
    no_image = namespace.create(pods.spec(absent_image), "no-image")
    no_node = namespace.create(UNSCHEDULABLE, "no-node", labels={"case": namespace.name})
    why(no_node, "unschedulable")
    why(no_image, "cannot-start")
    healthy.wait_ready()
    assert "Nothing that was checked shows a fault" in why(healthy).text

    stuck_for(no_node)
    stuck_for(no_image)
    assert stuck(namespace) == {
        "no-image": "container main cannot start (ErrImageNeverPull)",
        "no-node": "it has no node (Unschedulable)",
    }
    assert list(stuck(namespace, "-A", "-l", f"case in ({namespace.name})")) == ["no-node"]
    assert list(stuck(namespace, "--field-selector", "spec.nodeName=lab")) == ["no-image"]
    items = json.loads(jobinit(namespace.env, "why", "-ojson").stdout)["items"]
    assert [item["name"] for item in items] == ["no-image", "no-node"]
    for name, status, names in [("healthy", 0, []), ("no-node", 3, ["pod/no-node"]), ("absent", 1, [])]:
        result = jobinit(namespace.env, "why", "--exit-code", "-oname", "pod/healthy", name)
        assert (result.returncode, result.stdout.split()) == (status, names)


def test_no_pods_is_no_all_clear(namespace):
    assert f"namespace {namespace.name} has no pods" in jobinit(namespace.env, "why").stderr
    for arguments in (["why"], ["why", "pod"], ["release"]):
        assert 'no namespace "misspelt"' in refusal(namespace.env, *arguments, "-n", "misspelt")


def test_refusals(namespace):
    assert f'no pod "absent" in namespace "{namespace.name}"' in refusal(namespace.env, "why", "absent")
    assert "unable to parse" in refusal(namespace.env, "why", "-l", "a in")
    assert 'User "me" cannot list' in refusal(namespace.env, "why", "--as", "me")
    assert jobinit(namespace.env, "why", "--as", "me", "--as-group", "system:masters").returncode == 0
    assert '"absent" does not exist' in refusal(namespace.env, "why", "--user", "absent")
    assert 'no cluster "absent"' in refusal(namespace.env, "why", "--cluster", "absent")
    nobody = account(namespace)
    assert 'cannot get resource "pods"' in refusal(nobody, "why", "pod")
    assert 'cannot list resource "pods"' in refusal(nobody, "why")
    assert 'cannot list resource "pods"' in refusal(nobody, "watch")


def test_a_context_with_a_credential_plugin(namespace, tmp_path):
    pod = namespace.create(UNSCHEDULABLE, finalizers=["example.com/keep"])
    pod.begin_deletion()
    version = "client.authentication.k8s.io/v1"
    token = kubeconfig()["users"][0]["user"]["token"]
    credential = json.dumps({"apiVersion": version, "kind": "ExecCredential", "status": {"token": token}})
    plugin = ["--exec-command=cat", f"--exec-api-version={version}", "--exec-interactive-mode=Never"]
    (tmp_path / "credential").write_text(credential)
    namespace.kubectl("config", "set-credentials", "plugin", *plugin, f"--exec-arg={tmp_path}/credential")
    namespace.kubectl("config", "set-context", "other", "--cluster=lab", "--user=plugin")
    namespace.kubectl("config", "unset", "current-context")
    assert "no current context" in refusal(namespace.env, "why", "pod")
    assert jobinit(namespace.env, "why", "pod", "--context", "other", "-n", namespace.name).returncode == 0
    text = jobinit(namespace.env, "why", f"{namespace.name}/pod", "--cluster", "lab", "--user", "plugin").stdout
    (fix,) = (line for line in text.splitlines() if " patch pod " in line and "--dry-run" not in line)
    run("bash", "-c", fix, env=namespace.env)
    pod.wait_gone()


def test_rights_on_pods_alone(namespace):
    pod = namespace.create(pods.spec(pods.under_jobinit("exit 3")))
    namespace.create(pods.spec(pods.under_jobinit(pods.SLEEPS)), "healthy").wait_ready()
    reader = account(namespace, "get", "list")
    text = why(pod, "failed", env=reader).text
    assert "Could not check the node: " in text
    assert "Could not check the events: " in text
    listed = jobinit(reader, "why")
    assert (listed.returncode, listed.stdout) == (0, "")
    assert "Could not check the nodes: " in listed.stderr
    assert "could not check the events" in refusal(reader, "why", "absent")
    assert 'cannot watch resource "pods"' in refusal(reader, "watch")
