"""The plugin's benchmark. It exits 1 if a target is missed."""

import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import records

PODS, STUCK, NAMESPACES, ROUNDS = 5_000, 50, 10, 5
PAGE = 500
MANY = 50_000
RECIPE = Path(__file__).parents[2] / "packaging/recipes/pod-watch.yaml"
ENDED, WARM_UP = 10_000, 1_000
FLAT = 1.1
NOT_TENFOLD = 1.5
FILE_KILOBYTES = 100_000
PATIENCE = 120

WHY = ["kubectl", "jobinit", "why", "-A"]
GET = ["kubectl", "get", "pods", "-A", "-o", "json"]


class Memory(NamedTuple):
    """In kilobytes."""

    plugin: int = 0
    kubectl: int = 0


def verdict(line: str, is_met: bool) -> bool:
    print(f"{'ok    ' if is_met else 'MISSED'}  {line}", flush=True)
    return is_met


def seconds(command: list[str]) -> float:
    start = time.monotonic()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return time.monotonic() - start


def reads() -> int:
    """The API server's own count of the reads of pods, nodes and events."""
    pattern = r'^apiserver_request_total\{.*resource="(?:pods|nodes|events)".*verb="(?:GET|LIST)".*\} (\d+)$'
    return sum(map(int, re.findall(pattern, records.request("GET", "/metrics"), re.MULTILINE)))


def stuck_and_peak(*arguments: str) -> tuple[int, Memory]:
    """How many pods `why -A` lists, and the most that it has resident.

    The kernel's own account at the exit would include the peaks of Python's fork and of kubectl.
    """
    with tempfile.TemporaryFile() as output:
        peak = Memory()
        with subprocess.Popen(["kubectl-jobinit", "why", "-A", "-oname", *arguments], stdout=output) as process:
            while process.poll() is None:
                with suppress(IndexError, OSError):  # it has just ended
                    peak = Memory(*map(max, peak, memory(process.pid, "VmHWM")))
                time.sleep(0.01)
        output.seek(0)
        return len(output.readlines()), peak


def measure_the_list() -> list[bool]:
    def add(number: int) -> None:
        pod = records.add_pod(f"team-{number % NAMESPACES}", number)
        if number % (PODS // STUCK) == 0:
            records.request("DELETE", pod)

    records.for_each(range(NAMESPACES), lambda number: records.add_namespace(f"team-{number}"))
    records.for_each(range(PODS), add)
    # A pod that has only just been deleted is not stuck.
    deadline = time.monotonic() + PATIENCE
    while stuck_and_peak()[0] < STUCK and time.monotonic() < deadline:
        time.sleep(1)
    before = reads()
    listed, _ = stuck_and_peak()
    requests = reads() - before
    rounds = [(seconds(WHY), seconds(GET)) for _ in range(ROUNDS)]
    ours, theirs = (statistics.median(times) for times in zip(*rounds, strict=True))
    return [
        verdict(f"why -A lists {listed} of {PODS} pods, of which {STUCK} are stuck", listed == STUCK),
        verdict(f"it makes {requests} requests: pages of pods, nodes and events", requests == PODS // PAGE + 2),
        verdict(f"it takes {ours:.2f} s, {ours / theirs:.2f} x kubectl's {theirs:.2f} s", ours <= theirs),
    ]


def measure_a_file(form: str) -> bool:
    with tempfile.NamedTemporaryFile() as saved:
        subprocess.run(["kubectl", "get", "pods,nodes", "-A", "-o", form], stdout=saved, check=True)
        megabytes = Path(saved.name).stat().st_size // 10**6
        listed, peak = stuck_and_peak("-f", saved.name, "--at", "now")
    line = f"why -f lists {listed} pods from {megabytes} MB of {form}, and peaks at {peak.plugin} kB"
    return verdict(line, listed == STUCK and peak.plugin <= FILE_KILOBYTES)


def stays_flat(what: str, early: Memory, late: Memory, factor: float) -> list[bool]:
    return [
        verdict(f"{what}: {program} goes from {before} to {after} kB", 0 < after <= before * factor)
        for program, before, after in zip(Memory._fields, early, late, strict=True)
    ]


@contextmanager
def watch(*arguments: str) -> Iterator[tuple[int, Path]]:
    """Yields the PID, which the plugin takes over from kubectl, and the file that it prints to."""
    command = ["kubectl", "jobinit", "watch", *arguments]
    with (
        tempfile.NamedTemporaryFile() as output,
        subprocess.Popen(command, stdout=output, stderr=subprocess.PIPE) as process,
    ):
        try:
            if not process.stderr or not process.stderr.readline().startswith(b"Watching"):
                raise RuntimeError("the watch did not start")
            yield process.pid, Path(output.name)
        finally:
            process.terminate()


def kilobytes(pid: int, field: str) -> int:
    return int(Path(f"/proc/{pid}/status").read_text().split(f"{field}:")[1].split()[0])


def memory(pid: int, field: str) -> Memory:
    """Of the plugin, and of its largest child, which is the kubectl that connects it."""
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return Memory(kilobytes(pid, field), max((kilobytes(int(child), field) for child in children), default=0))


def lines_once(output: Path, count: int) -> list[str]:
    deadline = time.monotonic() + PATIENCE
    while len(lines := output.read_text().splitlines()) < count and time.monotonic() < deadline:
        time.sleep(0.1)
    return lines


def measure_the_watch() -> list[bool]:
    records.add_namespace("ending")
    # In a namespace of its own, so that memory freed after a long first list cannot hide a leak.
    with watch("-n", "ending") as (pid, output):
        resident = []
        for numbers in (range(WARM_UP), range(WARM_UP, ENDED)):
            records.for_each(numbers, lambda number: records.run_and_end_pod("ending", number))
            lines = lines_once(output, numbers.stop)
            resident.append(memory(pid, "VmRSS"))
    reported = len({line.split()[1] for line in lines if "stopped by SIGTERM" in line})
    early, late = resident
    return [
        verdict(
            f"watch prints {len(lines)} lines, with the reports of {reported} pods", len(lines) == reported == ENDED
        ),
        *stays_flat(f"resident after {WARM_UP} and {ENDED} pods", early, late, FLAT),
    ]


def measure_a_large_cluster() -> list[bool]:
    _, early = stuck_and_peak()
    records.add_namespace("large")
    records.copy_pod("/api/v1/namespaces/team-1/pods/job-1", "large", range(PODS, MANY))
    checked = json.loads(subprocess.check_output([*WHY, "-ojson", "--request-timeout=0"]))["checked"]
    listed, late = stuck_and_peak()
    with watch("-A") as (pid, _):
        watching = kilobytes(pid, "VmHWM")
    (limit,) = map(int, re.findall(r"limits: .*memory: (\d+)Mi", RECIPE.read_text()))
    return [
        verdict(f"why -A lists {listed} of {checked} pods", (listed, checked) == (STUCK, MANY)),
        *stays_flat(f"peak over {PODS} and {MANY} pods", early, late, NOT_TENFOLD),
        verdict(f"watch -A over them peaks at {watching} kB; the recipe allows {limit} MiB", watching <= limit * 1024),
    ]


if __name__ == "__main__":
    records.for_each(range(records.NODES), records.add_node)
    verdicts = [*measure_the_list(), measure_a_file("json"), measure_a_file("yaml")]
    sys.exit(not all(verdicts + measure_the_watch() + measure_a_large_cluster()))
