"""Stops each job many times under jobinit and dumb-init, and prints a table of the clean stops.

It fails if jobinit loses one, and keeps that folder. JOBINIT_BINARY names another build, and
JOBINIT_VERBOSE=1 puts its log in the folder."""

import argparse
import contextlib
import os
import shutil
import statistics
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness.gitlab import MODES

from jobs import JOBS
from trial import BINARY, stop_job

INITS = {"jobinit": BINARY, "dumb-init": Path("/usr/bin/dumb-init")}
CORES = len(os.sched_getaffinity(0))
# The pods that are starting keep the cores busy for those that are stopping.
PODS_AT_ONCE = 2 * CORES


def parse_arguments():
    parser = argparse.ArgumentParser("tests/programs/repeat", description=__doc__)
    parser.add_argument("count", type=int, nargs="?", default=50, help="stops for each job, mode and init (50)")
    parser.add_argument("--only", default="", metavar="TEXT", help="only the jobs with this in their name")
    arguments = parser.parse_args()
    jobs = [job for job in JOBS if arguments.only in job.name]
    if arguments.count < 1:
        parser.error("the count must be at least 1")
    if not jobs:
        parser.error("no such job; there are: " + "; ".join(job.name for job in JOBS))
    return arguments.count, jobs


def run(job, init, mode):
    trial = stop_job(job, mode, init=INITS[init], JOBINIT_VERBOSE=os.environ.get("JOBINIT_VERBOSE", "0"))
    if trial.faults and init == "jobinit":
        print(f"lost: {job.name}, {mode}: {'; '.join(trial.faults)}: {trial.folder}", file=sys.stderr)
    else:
        shutil.rmtree(trial.folder)
    return trial


def cpu_ticks():
    """Idle, and all."""
    ticks = [int(word) for word in Path("/proc/stat").read_text().split()[1:9]]
    return ticks[3] + ticks[4], sum(ticks)


def print_table(jobs, trials):
    columns = [(init, mode) for init in INITS for mode in MODES]
    print("| Job |", *(f"{init}, {mode} |" for init, mode in columns), "jobinit's stop: median, slowest |")
    print("|---" * (len(columns) + 2) + "|")
    for job in jobs:
        clean = [sum(not trial.faults for trial in trials[job, init, mode]) for init, mode in columns]
        seconds = [trial.seconds for mode in MODES for trial in trials[job, "jobinit", mode] if trial.seconds]
        times = f"{statistics.median(seconds):.2f} s, {max(seconds):.2f} s" if seconds else "never ended"
        name = job.name.replace("|", r"\|")
        print(f"| {name} |", *(f"{count} |" for count in clean), f"{times} |")


def print_faults(trials):
    faults = Counter(
        (init, job.name, fault) for (job, init, _), some in trials.items() for trial in some for fault in trial.faults
    )
    for (init, name, fault), count in sorted(faults.items()):
        print(f"{init}: {name}: {fault} ({count})")


def run_rounds(cases, count):
    """Returns the trials of each case, and their number. Ctrl-C keeps the rounds that are complete."""
    done = []
    pool = ThreadPoolExecutor(PODS_AT_ONCE)
    with contextlib.suppress(KeyboardInterrupt):
        for trial in pool.map(lambda case: run(*case), cases * count):
            done.append(trial)
            if len(done) % len(cases) == 0:
                print(f"round {len(done) // len(cases)} of {count}", file=sys.stderr)
    pool.shutdown(cancel_futures=True)
    rounds = len(done) // len(cases)
    return {case: done[place :: len(cases)][:rounds] for place, case in enumerate(cases)}, rounds


def main():
    count, jobs = parse_arguments()
    before = cpu_ticks()
    trials, count = run_rounds([(job, init, mode) for job in jobs for init in INITS for mode in MODES], count)
    if count == 0:
        return "no round was completed"
    idle, total = (now - then for now, then in zip(cpu_ticks(), before))
    print(f"Clean stops out of {count}; {PODS_AT_ONCE} pods at once kept {CORES} cores {1 - idle / total:.0%} busy.\n")
    print_table(jobs, trials)
    print()
    print_faults(trials)
    return any(trial.faults for (_, init, _), some in trials.items() if init == "jobinit" for trial in some)


if __name__ == "__main__":
    sys.exit(main())
