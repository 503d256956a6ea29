"""Times compiled functions beside XLA and ONNX Runtime. docs/performance.md has the method."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from fusion_cases import CASES, WARM_UP, WIDTH, Case, Tensor
from fusion_runtimes import Runtime, start_onnxruntime, start_tenon, start_xla
from timing import spread

# Tenon goes in the middle, so that each peer is measured right beside it.
RUNTIMES = ("XLA", "Tenon", "ORT")
PEERS = ("XLA", "ORT")
JIT_COMPILE = {"on": True, "auto": None, "off": False}
ACCURACY = 1e-5  # of the largest output
SMALL_ROWS = 256
MIN_REPEATS = 5
NEW_SHAPES = 7
MIB = 1 << 20
ROW_BYTES = 4 * WIDTH

# What one process measured, by job and then by quantity. Times are in seconds.
Report = dict[str, dict[str, float]]


@dataclass(frozen=True)
class Job:
    case: Case
    rows: int
    is_large: bool

    @property
    def name(self) -> str:
        return f"{self.case.name}, {'large' if self.is_large else 'small'}"

    def expected_file(self, folder: Path) -> Path:
        return folder / f"{self.name}.npy"


@dataclass(frozen=True)
class Round:
    reports: dict[str, Report]  # by runtime
    bandwidth: float  # bytes a second

    def ratio(self, peer: str, job: Job, quantity: str = "repeat") -> float:
        """Above 1, Tenon is faster."""
        return self.reports[peer][job.name][quantity] / self.reports["Tenon"][job.name][quantity]

    def share_of_bandwidth(self, runtime: str, job: Job) -> float:
        seconds = self.reports[runtime][job.name]["repeat"]
        return job.case.bytes_moved(job.rows) / seconds / self.bandwidth


def jobs_of(arguments: argparse.Namespace) -> list[Job]:
    """The small ones come first, so that no formula has been seen before its timed first call."""
    cases = [case for case in CASES if arguments.only.lower() in case.name.lower()]
    large_rows = -(-arguments.large_mib * MIB // ROW_BYTES)
    return [Job(case, SMALL_ROWS, False) for case in cases] + [
        Job(case, large_rows, True) for case in cases
    ]


def last_level_cache_mib() -> int:
    """0 if Linux does not say."""
    files = Path("/sys/devices/system/cpu/cpu0/cache").glob("index*/size")
    return max((int(file.read_text().strip().removesuffix("K")) for file in files), default=0) >> 10


def seconds_of(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def median_seconds(call: Callable[[], object], seconds: float) -> float:
    times: list[float] = []
    end = time.perf_counter() + seconds
    while len(times) < MIN_REPEATS or time.perf_counter() < end:
        times.append(seconds_of(call))
    return statistics.median(times)


def memory_bandwidth(size: int, threads: int, seconds: float) -> float:
    """Bytes read and written in a second, by a copy or by a change in place: the faster counts."""
    source, target = np.ones((2, threads, size // 4 // threads), np.float32)
    with ThreadPoolExecutor(threads) as pool:
        passes = [
            lambda: list(pool.map(np.copyto, target, source)),
            lambda: list(pool.map(np.negative, target, target)),
        ]
        return float(2 * target.nbytes / min(median_seconds(each, seconds) for each in passes))


def check(result: Tensor, job: Job, folder: Path) -> float:
    actual, expected = result.numpy(), np.load(job.expected_file(folder), mmap_mode="r")
    if actual.shape != expected.shape:
        sys.exit(f"{job.name}: the result's shape is {actual.shape}, not {expected.shape}")
    error = float(np.abs(actual - expected).max() / np.abs(expected).max())
    if not error <= ACCURACY:
        sys.exit(f"{job.name}: the result differs from NumPy's by {error:.1e} of the largest")
    return error


def tensors_of(runtime: Runtime, case: Case, rows: int) -> list[Tensor]:
    return [runtime.tensor(array) for array in case.inputs(rows)]


def new_shape_ratio(runtime: Runtime, function: Callable[..., Tensor], job: Job) -> float:
    """A shape is new only once, so this is the median over several."""
    ratios = []
    for rows in range(job.rows + 1, job.rows + 1 + NEW_SHAPES):
        call = partial(function, *tensors_of(runtime, job.case, rows))
        ratios.append(seconds_of(call) / median_seconds(call, 0))
    return statistics.median(ratios)


def measure_job(runtime: Runtime, job: Job, arguments: argparse.Namespace) -> dict[str, float]:
    inputs = tensors_of(runtime, job.case, job.rows)
    start = time.perf_counter()
    function = runtime.function(job.case.formula, inputs)
    result = function(*inputs)
    figures = {"first": time.perf_counter() - start, "error": check(result, job, arguments.folder)}
    del result
    figures["repeat"] = median_seconds(partial(function, *inputs), arguments.seconds)
    if arguments.measure == "Tenon" and not job.is_large:
        figures["new_shape"] = new_shape_ratio(runtime, function, job)
    return figures


def measure(arguments: argparse.Namespace) -> Report:
    starters: dict[str, Callable[[int], Runtime]] = {
        "Tenon": partial(start_tenon, jit_compile=JIT_COMPILE[arguments.jit]),
        "XLA": start_xla,
        "ORT": start_onnxruntime,
    }
    runtime = starters[arguments.measure](arguments.threads)
    inputs = tensors_of(runtime, WARM_UP, SMALL_ROWS)
    runtime.function(WARM_UP.formula, inputs)(*inputs)
    return {job.name: measure_job(runtime, job, arguments) for job in jobs_of(arguments)}


def in_its_own_process(runtime: str, folder: Path) -> Report:
    quiet = os.environ | {"TF_CPP_MIN_LOG_LEVEL": "3", "CUDA_VISIBLE_DEVICES": ""}
    command = [sys.executable, __file__, *sys.argv[1:], "--measure", runtime, f"--folder={folder}"]
    result = subprocess.run(command, env=quiet, capture_output=True, text=True)
    if result.returncode != 0:
        sys.exit(f"{runtime} failed with status {result.returncode}: {result.stderr}")
    report: Report = json.loads(result.stdout)
    return report


def run_rounds(jobs: list[Job], arguments: argparse.Namespace, folder: Path) -> list[Round]:
    for job in jobs:
        np.save(job.expected_file(folder), job.case.expected(job.rows))
    rounds = []
    for number in range(arguments.rounds):
        order = RUNTIMES[:: -1 if number % 2 else 1]
        reports = {runtime: in_its_own_process(runtime, folder) for runtime in order}
        size = arguments.large_mib * MIB
        rounds.append(Round(reports, memory_bandwidth(size, arguments.threads, arguments.seconds)))
    return rounds


def print_table(title: str, header: list[str], rows: Iterable[list[str]]) -> None:
    print(f"\n{title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(row)} |")


def print_results(jobs: list[Job], rounds: list[Round]) -> None:
    def figures(runtime: str, job: Job, quantity: str) -> list[float]:
        return [each.reports[runtime][job.name][quantity] for each in rounds]

    def milliseconds(runtime: str, job: Job, quantity: str) -> str:
        return f"{statistics.median(figures(runtime, job, quantity)) * 1e3:.3f}"

    def ratios(peer: str, job: Job, quantity: str = "repeat") -> list[float]:
        return [each.ratio(peer, job, quantity) for each in rounds]

    def speed(job: Job) -> list[str]:
        times = [milliseconds(runtime, job, "repeat") for runtime in ("Tenon", *PEERS)]
        error = max(figures("Tenon", job, "error"))
        return [job.name, *(spread(ratios(peer, job)) for peer in PEERS), *times, f"{error:.0e}"]

    def summary(peer: str) -> list[str]:
        means = [statistics.geometric_mean(r.ratio(peer, job) for job in jobs) for r in rounds]
        worst = min(jobs, key=lambda job: statistics.median(ratios(peer, job)))
        return [peer, spread(means), f"{spread(ratios(peer, worst))}: {worst.name}"]

    def shares(job: Job) -> list[str]:
        return [job.case.name] + [
            spread((100 * each.share_of_bandwidth(runtime, job) for each in rounds), 0)
            for runtime in ("Tenon", *PEERS)
        ]

    def first_calls(job: Job) -> list[str]:
        times = [milliseconds(runtime, job, "first") for runtime in ("Tenon", "XLA")]
        new_shape = spread(figures("Tenon", job, "new_shape"))
        return [job.case.name, spread(ratios("XLA", job, "first"), 0), *times, new_shape]

    print_table(
        "Tenon's speed ratio (range)",
        ["Case", "To XLA", "To ORT", "Tenon ms", "XLA ms", "ORT ms", "Error"],
        map(speed, jobs),
    )
    print_table("Over all cases", ["To", "Geometric mean", "Lowest"], map(summary, PEERS))
    bandwidth = spread((each.bandwidth / 1e9 for each in rounds), 1)
    print_table(
        f"The large cases, in percent of the memory's bandwidth of {bandwidth} GB/s",
        ["Case", "Tenon", *PEERS],
        (shares(job) for job in jobs if job.is_large),
    )
    print_table(
        "The small cases' first calls, with tracing and compiling",
        ["Case", "Speed ratio to XLA", "Tenon ms", "XLA ms", "Tenon at a new shape, over a repeat"],
        (first_calls(job) for job in jobs if not job.is_large),
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench fusion", description=__doc__)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=0.3, help="for each case in each process")
    parser.add_argument("--only", default="", help="the cases whose names contain this")
    parser.add_argument(
        "--jit", choices=JIT_COMPILE, default="on", help="Tenon's jit_compile; auto leaves it unset"
    )
    parser.add_argument(
        "--large-mib",
        type=int,
        default=max(2 * last_level_cache_mib(), 64),
        help="the size of a large operand; by default twice the last-level cache, and at least 64",
    )
    parser.add_argument("--measure", choices=RUNTIMES, help=argparse.SUPPRESS)
    parser.add_argument("--folder", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.measure:
        print(json.dumps(measure(arguments)))
        return

    jobs = jobs_of(arguments)
    if not jobs:
        parser.error(f"no case has '{arguments.only}' in its name")
    if min(arguments.threads, arguments.rounds, arguments.large_mib) < 1:
        parser.error("--threads, --rounds and --large-mib must be at least 1")
    if arguments.threads > (processors := len(os.sched_getaffinity(0))):
        sys.exit(f"this process may use only {processors} processors")
    print(
        f"float32, {arguments.threads} threads, {arguments.rounds} rounds, jit {arguments.jit}, "
        f"operands of {SMALL_ROWS * ROW_BYTES >> 10} KiB and {arguments.large_mib} MiB",
        flush=True,
    )
    with tempfile.TemporaryDirectory() as folder:
        print_results(jobs, run_rounds(jobs, arguments, Path(folder)))


if __name__ == "__main__":
    main()
