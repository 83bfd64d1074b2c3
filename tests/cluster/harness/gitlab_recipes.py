"""The GitLab recipes, and the pods that the runner and its chart make of them."""

import json
import re
import shlex
import tomllib

import yaml

from . import BUSYBOX, DEBIAN, GITLAB, GITLAB_MANAGER, RECIPES, ROOT, gitlab, pods
from .wait import run

STOCK_HELPER = "gitlab-stock-helper.toml"
OWN_HELPER = "gitlab-config.toml"
BOTH = [STOCK_HELPER, OWN_HELPER]
SERVICES = "gitlab-services.toml"
CONCRETE = "gitlab-concrete.toml"
MANAGER_PROBES = RECIPES / "gitlab-manager-probes.yaml"
GUARD_IS_ON = "the cancel guard is on"

# Services, as GitLab describes them to a runner.
HAS_NO_HANDLER = {"name": DEBIAN, "command": ["sleep", "600"]}
IGNORES_TERM = {"name": DEBIAN, "command": ["sh", "-c", pods.IGNORES_TERM]}

# Pipelines have this in their before_script, and must work under the guard too.
PROTECT = """protect() {
  JOBINIT_PRE_STOP='' JOBINIT_HOLD_WHILE='' JOBINIT_STOP_DELAY='' \\
    ${JOBINIT:+"$JOBINIT" --parents-first --termination-log=none --} \\
    "${BASH:-sh}" -ec "if (set -o pipefail) 2>/dev/null; then set -o pipefail; fi; $1"
}"""


def merged(first, second):
    if isinstance(first, dict):
        return first | {key: merged(first.get(key), value) for key, value in second.items()}
    return first + second if isinstance(first, list) else second


def runner_of(*recipes):
    """The [[runners]] table that a user gets by merging these files."""
    runner = {}
    for recipe in recipes:
        (table,) = tomllib.loads((RECIPES / recipe).read_text())["runners"]
        runner = merged(runner, table)
    return runner


def job_of(recipe, name):
    return yaml.safe_load((RECIPES / recipe).read_text())[name]


def under_the_init(service):
    """The service, started as gitlab-service-entrypoint.yml starts its own."""
    (recipe,) = job_of("gitlab-service-entrypoint.yml", "test")["services"]
    return recipe | service


def with_a_held_service(work):
    """The script and services of gitlab-service-hold.yml. The clean-up asks the service for a page."""
    job = job_of("gitlab-service-hold.yml", "test")
    ask = "sleep 2 && echo GET / 1<>/dev/tcp/127.0.0.1/8080 && echo the service answered | tee /evidence/clean-up"
    script = "\n".join(job["script"]).replace("my-clean-up", ask).replace("my-tests", work)
    (service,) = job["services"]
    return script, [service | {"name": BUSYBOX, "command": ["httpd", "-f", "-p", "8080"]}]


def protected(step):
    """A script that runs its step under a jobinit of its own, through a function."""
    return f"{PROTECT}\nprotect {shlex.quote(step)}"


def protected_in_one_line(step):
    return f"$JOBINIT --parents-first bash -eo pipefail -c {shlex.quote(step)}"


def with_period(runner, seconds):
    return merged(runner, {"kubernetes": {"pod_termination_grace_period_seconds": seconds}})


def configured_pod(namespace, runner, variables=(), services=(), adjust=lambda spec: None):
    """The pod of a job, as a [[runners]] table shapes it. adjust(spec) runs before the table's patches."""
    flags, kubernetes = runner["feature_flags"], runner["kubernetes"]
    assert flags["FF_USE_DUMB_INIT_WITH_KUBERNETES_EXECUTOR"] is True
    env = dict(entry.split("=", 1) for entry in runner["environment"]) | dict(variables)
    spec = gitlab.job_pod(
        helper_image=kubernetes.get("helper_image", GITLAB),
        env=env,
        grace=kubernetes["pod_termination_grace_period_seconds"],
    )
    for index, service in enumerate(services):
        container = {
            "name": f"svc-{index}",
            "image": service["name"],
            "command": service.get("entrypoint"),
            "args": service["command"],
            "env": gitlab.variables(env | service.get("variables", {})),
        }
        spec["containers"].append(spec["containers"][0] | container)
    adjust(spec)
    return with_patches(namespace, spec, runner)


def concrete_pod(namespace, runner):
    """The pod of a job under FF_CONCRETE: no helper, no init and no variables."""
    mounts = [{"name": "scripts", "mountPath": gitlab.SCRIPTS}]
    bootstrap = ["cp", "/usr/bin/steps", gitlab.STEPS]
    serve = [gitlab.STEPS, "steps", "serve", "sh", "-c", gitlab.DETECT_SHELL]
    spec = {
        "restartPolicy": "Never",
        "terminationGracePeriodSeconds": runner["kubernetes"]["pod_termination_grace_period_seconds"],
        "volumes": [{"name": "scripts", "emptyDir": {}}],
        "initContainers": [
            {"name": "init-steps-bootstrap", "image": GITLAB, "command": bootstrap, "volumeMounts": mounts}
        ],
        "containers": [{"name": "build", "image": DEBIAN, "command": serve, "stdin": True, "volumeMounts": mounts}],
    }
    return with_patches(namespace, spec, runner)


def with_patches(namespace, spec, runner):
    for entry in runner["kubernetes"].get("pod_spec", []):
        assert runner["feature_flags"]["FF_USE_ADVANCED_POD_SPEC_CONFIGURATION"] is True
        spec = patched(namespace, spec, entry["patch_type"], json.loads(entry["patch"]))
    return spec


def patched(namespace, spec, kind, patch):
    """The runner patches a pod's spec; kubectl patches a whole pod."""
    if kind == "json":
        patch = [step | {key: "/spec" + step[key] for key in step.keys() & {"path", "from"}} for step in patch]
    else:
        patch = {"spec": patch}
    pod = json.dumps({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "pod"}, "spec": spec})
    result = namespace.kubectl("patch", "--local", "-f-", "-ojson", "--type", kind, "-p", json.dumps(patch), stdin=pod)
    return json.loads(result)["spec"]


def run_documented(namespace, start, **variables):
    """Runs the lines of docs/gitlab.md that start so."""
    lines = re.findall(f"{re.escape(start)}.*", (ROOT / "docs/gitlab.md").read_text())
    assert lines, f"the manual has no line that starts with {start}"
    return run("bash", "-ec", "\n".join(lines), env=namespace.env | {"JOBS": namespace.name} | variables)


def documented_check(pod):
    """What a user sees in the manual's check of the set-up."""
    return run_documented(pod.namespace, 'kubectl exec "$POD"', POD=pod.name)


def deploy_manager(namespace, init="/usr/bin/dumb-init", volumes=(), **fields):
    """Creates the runner manager's Deployment as its chart does, fit for a locked-down namespace."""
    labels = {"app": "gitlab-runner"}
    manager = {
        "name": "gitlab-runner",
        "image": GITLAB_MANAGER,
        "command": [init, "--", "/bin/bash", "/configmaps/entrypoint"],
        "securityContext": pods.RESTRICTED,
        "resources": {"limits": {"memory": "256Mi"}},
        # Only the timing matters: the recipe replaces both commands.
        "readinessProbe": {"exec": {"command": ["true"]}, "periodSeconds": 1, "timeoutSeconds": 10},
        "livenessProbe": {"exec": {"command": ["true"]}, "initialDelaySeconds": 600},
        **fields,
    }
    spec = {"containers": [manager], "volumes": volumes, "securityContext": {"runAsUser": 100}}
    namespace.apply(
        {
            "apiVersion": "apps/v1",
            "kind": "Deployment",
            "metadata": {"name": "gitlab-runner"},
            "spec": {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": spec}},
        }
    )
    return namespace.nth_pod(0)


def patch_manager(namespace):
    """Applies the probes' recipe, and returns the new pod."""
    namespace.kubectl("patch", "deployment", "gitlab-runner", "--patch-file", MANAGER_PROBES)
    return namespace.nth_pod(1)


def run_liveness_probe(pod):
    (manager,) = yaml.safe_load(MANAGER_PROBES.read_text())["spec"]["template"]["spec"]["containers"]
    pod.exec("gitlab-runner", *manager["livenessProbe"]["exec"]["command"])
