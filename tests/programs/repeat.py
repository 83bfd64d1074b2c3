"""Stops each job many times under jobinit and dumb-init, and prints a table of the clean stops.

It fails if jobinit loses one, and keeps that folder. JOBINIT_BINARY names another build, and
JOBINIT_VERBOSE=1 puts its log in the folder."""

import argparse
import itertools
import os
import shutil
import statistics
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from harness.gitlab import MODES

from everyday import EVERYDAY_JOBS
from jobs import JOBS, Job
from no_settings import FLAG_SETTERS, INTERRUPTED, KNOWN_LAUNCHERS, SLOW_CLEAN_UPS
from pod import SHELLS
from trial import ALL_MODES, BINARY, stop_job

INITS = {"jobinit": BINARY, "dumb-init": Path("/usr/bin/dumb-init")}
CORES = len(os.sched_getaffinity(0))


class Case(NamedTuple):
    job: Job
    init: str
    mode: str
    shell: str


def parse_arguments():
    parser = argparse.ArgumentParser("tests/programs/repeat", description=__doc__)
    option = parser.add_argument
    option("count", type=int, nargs="?", default=50, help="stops for each job, init, mode and shell (50)")
    option("--everyday", action="store_true", help="only the jobs of everyday.py")
    option("--only", action="append", metavar="TEXT", help="only the jobs with this in their name; repeatable")
    option("--init", choices=INITS, help="only under this init")
    option("--mode", choices=ALL_MODES, help="only in this mode")
    option("--shell", choices=SHELLS, help="only with this shell")
    # The pods that are starting keep the cores busy for those that are stopping.
    option("--pods", type=int, default=4 * CORES, help="how many run at once (four for each core)")
    option("--minutes", type=float, help="stop early, with the round that ends after this long")
    arguments = parser.parse_args()
    if arguments.count < 1 or arguments.pods < 1:
        parser.error("the count and --pods must be at least 1")
    cases = [case for case in all_cases() if is_chosen(case, arguments)]
    if not cases:
        names = dict.fromkeys(case.job.name for case in all_cases())
        parser.error("no such case; the jobs are: " + "; ".join(names))
    return arguments, cases


def all_cases():
    gitlab_only = itertools.product(JOBS, INITS, MODES, ["bash"])
    everywhere = itertools.product(EVERYDAY_JOBS, INITS, ALL_MODES, SHELLS)
    demanding = itertools.product(SLOW_CLEAN_UPS + KNOWN_LAUNCHERS, INITS, ALL_MODES, ["bash"])
    flag_setters = itertools.product(FLAG_SETTERS, INITS, ["command"], ["bash"])
    interrupted = itertools.product(INTERRUPTED, INITS, ["exec"], ["bash"])
    return [Case(*values) for values in [*gitlab_only, *everywhere, *demanding, *flag_setters, *interrupted]]


def is_chosen(case, arguments):
    return (
        (case.job in EVERYDAY_JOBS or not arguments.everyday)
        and any(text in case.job.name for text in arguments.only or [""])
        and arguments.init in (None, case.init)
        and arguments.mode in (None, case.mode)
        and arguments.shell in (None, case.shell)
    )


def run(case):
    verbose = os.environ.get("JOBINIT_VERBOSE", "0")
    trial = stop_job(case.job, case.mode, init=INITS[case.init], shell=case.shell, JOBINIT_VERBOSE=verbose)
    if trial.faults and case.init == "jobinit":
        where = f"{case.job.name}, {case.mode}, {case.shell}"
        print(f"lost: {where}: {'; '.join(trial.faults)}: {trial.folder}", file=sys.stderr)
    else:
        shutil.rmtree(trial.folder)
    return trial


def cpu_ticks():
    """Idle, and all."""
    ticks = [int(word) for word in Path("/proc/stat").read_text().split()[1:9]]
    return ticks[3] + ticks[4], sum(ticks)


def select(trials, **wanted):
    cases = [case for case in trials if all(getattr(case, name) == value for name, value in wanted.items())]
    return [trial for case in cases for trial in trials[case]]


def clean_share(trials):
    return f"{sum(not trial.faults for trial in trials)} of {len(trials)}" if trials else ""


def stop_times(trials):
    seconds = [trial.seconds for trial in trials if trial.seconds]
    return f"{statistics.median(seconds):.2f} s, {max(seconds):.2f} s" if seconds else ""


def print_table(trials):
    """A cell counts the stops with both shells."""
    columns = [(init, mode) for init in INITS for mode in ALL_MODES if select(trials, init=init, mode=mode)]
    print("| Job |", *(f"{init}, {mode} |" for init, mode in columns), "jobinit's stop: median, slowest |")
    print("|---" * (len(columns) + 2) + "|")
    for job in dict.fromkeys(case.job for case in trials):
        shares = [clean_share(select(trials, job=job, init=init, mode=mode)) for init, mode in columns]
        times = stop_times(select(trials, job=job, init="jobinit"))
        print("|", " | ".join([job.name.replace("|", r"\|"), *shares, times]), "|")


def print_faults(trials):
    faults = Counter(
        (case.init, case.job.name, fault) for case, some in trials.items() for trial in some for fault in trial.faults
    )
    for (init, name, fault), count in sorted(faults.items()):
        print(f"{init}: {name}: {fault} ({count})")


def run_rounds(cases, arguments):
    """Returns the trials of each case. Ctrl-C ends it early."""
    trials = {case: [] for case in cases}
    began = time.monotonic()
    pool = ThreadPoolExecutor(arguments.pods)
    futures = [(case, pool.submit(run, case)) for case in cases * arguments.count]
    try:
        for done, (case, future) in enumerate(futures, start=1):
            trials[case].append(future.result())
            if done % len(cases) == 0:
                minutes = (time.monotonic() - began) / 60
                print(f"round {done // len(cases)} of {arguments.count} at {minutes:.1f} min", file=sys.stderr)
                if arguments.minutes and minutes > arguments.minutes:
                    break
    except KeyboardInterrupt:
        pass
    finally:
        pool.shutdown(cancel_futures=True)
    return trials


def main():
    arguments, cases = parse_arguments()
    before = cpu_ticks()
    trials = run_rounds(cases, arguments)
    if not all(trials.values()):
        return "no round was completed"
    idle, total = (now - then for now, then in zip(cpu_ticks(), before))
    print(f"Clean stops; {arguments.pods} pods at once kept {CORES} cores {1 - idle / total:.0%} busy.\n")
    print_table(trials)
    print()
    print_faults(trials)
    return any(trial.faults for trial in select(trials, init="jobinit"))


if __name__ == "__main__":
    sys.exit(main())
