"""Times an eager add of two small tensors from Python, beside TensorFlow's and PyTorch's."""

import argparse
import importlib
import os
import statistics
import subprocess
import sys
import timeit

import numpy as np

RUNTIMES = ("tenon", "torch", "tensorflow")
SAMPLES = 25


def nanoseconds_for_one_add(runtime: str) -> float:
    module = importlib.import_module(runtime)
    wrap = module.tensor if runtime == "torch" else module.constant
    values = np.arange(16, dtype=np.float32).reshape(4, 4)
    a, b = wrap(values), wrap(values + 1)
    if not np.array_equal((a + b).numpy(), 2 * values + 1):
        sys.exit(f"{runtime} added wrongly")
    timer = timeit.Timer("a + b", globals={"a": a, "b": b})
    count = timer.autorange()[0] // 10
    return statistics.median(timer.repeat(SAMPLES, count)) / count * 1e9


def in_its_own_process(runtime: str) -> float:
    quiet = os.environ | {"TF_CPP_MIN_LOG_LEVEL": "3", "CUDA_VISIBLE_DEVICES": ""}
    command = [sys.executable, __file__, "--measure", runtime]
    result = subprocess.run(command, env=quiet, capture_output=True, text=True)
    if result.returncode != 0:
        sys.exit(result.stderr)
    return float(result.stdout)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench eager", description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--measure", choices=RUNTIMES, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.measure:
        print(nanoseconds_for_one_add(arguments.measure))
        return

    # Tenon goes in the middle, so that each peer is measured right beside it.
    order = ["torch", "tenon", "tensorflow"]
    rounds = [
        {runtime: in_its_own_process(runtime) for runtime in order[:: 1 if number % 2 else -1]}
        for number in range(arguments.rounds)
    ]
    print("| Runtime | ns for a + b | Tenon's speed ratio (range) |\n|---|---|---|")
    for runtime in RUNTIMES:
        ratios = [times[runtime] / times["tenon"] for times in rounds]
        ratio = f"{statistics.median(ratios):.2f} ({min(ratios):.2f}-{max(ratios):.2f})"
        median = statistics.median(times[runtime] for times in rounds)
        print(f"| {runtime} | {median:.0f} | {ratio if runtime != 'tenon' else ''} |")


if __name__ == "__main__":
    main()
