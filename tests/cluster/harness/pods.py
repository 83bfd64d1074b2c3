"""Specs of simple pods."""

from . import BUSYBOX, GRACE, JOBINIT

INIT = "/init/jobinit"
MOUNT = {"name": "jobinit", "mountPath": "/init"}
# Scripts that print "started" once a signal would find them as described.
SLEEPS = "echo started; exec sleep 600"
IGNORES_TERM = f"trap '' TERM; {SLEEPS}"
# The container's security context that restricted PodSecurity asks for.
RESTRICTED = {
    "runAsNonRoot": True,
    "allowPrivilegeEscalation": False,
    "capabilities": {"drop": ["ALL"]},
    "seccompProfile": {"type": "RuntimeDefault"},
}


def container(*command, name="main", image=BUSYBOX, mounts=(), **fields):
    return {"name": name, "image": image, "command": command, "volumeMounts": [MOUNT, *mounts], **fields}


def mount_from_node(spec, folders):
    """Gives the first container each of the node's folders, as /NAME."""
    first = spec["containers"][0]
    for name, path in folders.items():
        spec["volumes"].append({"name": name, "hostPath": {"path": str(path)}})
        first["volumeMounts"] = [*first["volumeMounts"], {"name": name, "mountPath": f"/{name}"}]


def under_jobinit(script, *options, **fields):
    return container(INIT, *options, "--", "sh", "-c", script, **fields)


def spec(*containers, init=(), volumes=(), grace=GRACE, **fields):
    """A pod whose containers find jobinit at INIT."""
    install = container("/jobinit", "--install", INIT, name="install", image=JOBINIT)
    return {
        "restartPolicy": "Never",
        "terminationGracePeriodSeconds": grace,
        "volumes": [{"name": "jobinit", "emptyDir": {}}, *volumes],
        "initContainers": [install, *init],
        "containers": containers,
        **fields,
    }
