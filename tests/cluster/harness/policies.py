"""What a shared cluster asks of a namespace's pods."""

from .wait import until


def lock_down(namespace):
    """Enforces restricted PodSecurity, and a quota that admits only containers with a memory limit."""
    namespace.kubectl("label", "namespace", namespace.name, "pod-security.kubernetes.io/enforce=restricted")
    namespace.kubectl("create", "quota", "memory", "--hard=requests.memory=8Gi,limits.memory=8Gi")
    until(lambda: namespace.kubectl("get", "quota", "memory", "-o", "jsonpath={.status.used}"), "the quota to count")
