"""Runs the commands that the troubleshooting page prints."""

import re

from . import ROOT
from .wait import run

PAGE = ROOT / "docs/troubleshooting.md"


def troubleshoot(pod, heading, block=0, **variables):
    """Runs one sh block from under the heading, on the node, and returns its output."""
    sections = re.split(r"^##+ (.*)\n", PAGE.read_text(), flags=re.MULTILINE)
    blocks = re.findall(r"```sh\n(.*?)```", sections[sections.index(heading) + 1], flags=re.DOTALL)
    env = pod.namespace.env | {"POD": pod.name, "NAMESPACE": pod.namespace.name, "CONTAINER": "main"} | variables
    output = run("bash", "-euo", "pipefail", "-c", blocks[block], env=env)
    print(output)  # pytest shows it when the case fails
    return output
