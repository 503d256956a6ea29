"""Checks Tenon's CUDA plugin on this machine, in under eight minutes, and writes one report.

It goes on past a failure. The exit status is 1 if any step failed.
"""

import argparse
import os
import platform
import signal
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TypeVar

from machine import Machine
from plan import Plan, Step, TimedStep
from report import Report, Result, attempt
from sanitizer_steps import find_sanitizer
from tenon_command import Tenon

# What is left of eight minutes is for stopping and cleaning up.
SECONDS = 460
REHEARSAL_SECONDS = 7200
# The most of the time that the untimed steps get, and that one timed step gets.
UNTIMED_SHARE = 0.5
TIMED_STEP_SHARE = 0.2
# Each job is a process with a context on the GPU.
MAX_JOBS = 12

AnyStep = TypeVar("AnyStep")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--report", type=Path, default="report.txt", metavar="FILE")
    add("--only", action="append", metavar="GLOB", help="run only the steps with such a title")
    add("--filter", action="append", metavar="GLOB", help="run only these cases of `tenon check`")
    add("--seconds", type=float, metavar="S", help=f"the time limit; {SECONDS} by default")
    add("--jobs", type=int, metavar="N", help="the processes that `tenon check` is split over")
    add("--sanitizer", metavar="PROGRAM", help="the path of compute-sanitizer")
    add("--stand-in", type=Path, metavar="FOLDER", help="rehearse on the libraries in this folder")
    arguments = parser.parse_args()
    if any(value is not None and value <= 0 for value in (arguments.seconds, arguments.jobs)):
        parser.error("--seconds and --jobs must be positive")
    return arguments


def chosen(steps: dict[str, AnyStep], globs: list[str] | None) -> dict[str, AnyStep]:
    return {
        title: step
        for title, step in steps.items()
        if any(fnmatchcase(title, glob) for glob in globs or ["*"])
    }


def run_untimed(
    machine: Machine,
    steps: dict[str, Step],
    background: dict[str, Step],
    deadline: float,
    report: Report,
) -> None:
    def run(title: str, step: Step) -> Result:
        return attempt(title, lambda: step(Tenon(machine, deadline)))

    with ThreadPoolExecutor(max(2, machine.jobs // 2)) as pool, ThreadPoolExecutor() as beside:
        try:
            futures = [pool.submit(run, *item) for item in steps.items()]
            futures += [beside.submit(run, *item) for item in background.items()]
            for future in futures:
                report.add(future.result())
        except BaseException:
            # Otherwise the pools would wait for every step.
            machine.close()
            raise


def run_timed(
    machine: Machine, steps: dict[str, TimedStep], deadline: float, most: float, report: Report
) -> None:
    """A step adds rounds within an equal share of what is left, and is stopped after `most`."""

    def run(title: str, step: TimedStep, steps_left: int) -> Result:
        now = time.monotonic()
        enough = now if machine.is_rehearsal else now + min(most, (deadline - now) / steps_left)
        return attempt(title, lambda: step(Tenon(machine, min(deadline, now + most)), enough))

    for done, (title, step) in enumerate(steps.items()):
        report.add(run(title, step, len(steps) - done))


def run_all(machine: Machine, arguments: argparse.Namespace, start: float, report: Report) -> None:
    seconds = arguments.seconds or (REHEARSAL_SECONDS if machine.is_rehearsal else SECONDS)
    sanitizer = arguments.sanitizer or (None if machine.is_rehearsal else find_sanitizer())
    plan = Plan(machine, arguments.filter or [], sanitizer)
    untimed, background = (chosen(x, arguments.only) for x in (plan.untimed(), plan.background()))
    timed = chosen(plan.timed(), arguments.only)
    if not (untimed or background or timed):
        sys.exit(f"error: no step's title matches {' or '.join(arguments.only)}")

    report.write(f"Tenon's CUDA plugin on {platform.platform()}")
    if machine.is_rehearsal:
        report.write(*plan.rehearsal_notes())
    share = UNTIMED_SHARE if timed else 1
    run_untimed(machine, untimed, background, start + share * seconds, report)
    run_timed(machine, timed, start + seconds, TIMED_STEP_SHARE * seconds, report)
    report.summarise(time.monotonic() - start)


def main() -> None:
    start = time.monotonic()
    arguments = parse_arguments()
    # So that the processes are stopped, as they are after Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    jobs = arguments.jobs or min(MAX_JOBS, len(os.sched_getaffinity(0)))
    temporary = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
    with temporary as name, arguments.report.open("w") as file:
        report = Report(file)
        machine = Machine(Path(name), arguments.stand_in, jobs)
        try:
            run_all(machine, arguments, start, report)
        finally:
            machine.close()
    sys.exit(1 if report.titles("FAILED") else 0)


if __name__ == "__main__":
    main()
