"""Compares Tenon's speed with ONNX Runtime's. docs/performance.md describes the method."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import model_zoo
import numpy as np
from numpy.typing import NDArray
from timing import spread

Arrays = dict[str, NDArray[Any]]

ACCURACY = 1e-4  # of the largest output
PEER = Path(__file__).with_name("bench_onnxruntime.py")


@dataclass
class Case:
    name: str
    model: Callable[[], Path]
    inputs: Arrays


def tokens(batch: int, length: int) -> Arrays:
    ids = np.random.default_rng(0).integers(1000, 30000, (batch, length))
    return {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": ids * 0}


def image() -> Arrays:
    shape = (1, *model_zoo.IMAGE_SHAPE)
    return {"image": np.random.default_rng(0).standard_normal(shape, np.float32)}


CASES = [
    Case("MiniLM 1x16", model_zoo.minilm, tokens(1, 16)),
    Case("MiniLM 1x128", model_zoo.minilm, tokens(1, 128)),
    Case("MobileNetV2", model_zoo.mobilenetv2, image()),
    Case("ResNet-50", model_zoo.resnet50, image()),
]


def report_of(*command: object) -> Any:
    """What a command prints as JSON."""
    words = [str(word) for word in command]
    return json.loads(subprocess.run(words, check=True, stdout=subprocess.PIPE).stdout)


def relative_error(ours: Path, theirs: Path) -> float:
    actual, expected = np.load(ours), np.load(theirs)
    errors = [
        np.abs(actual[key] - value).max() / np.abs(value).max() for key, value in expected.items()
    ]
    return float(np.max(errors))


def compare(case: Case, arguments: argparse.Namespace, folder: Path) -> str:
    """One row of the table."""
    tenon = arguments.build / "bin" / "tenon"
    inputs, ours, theirs = (folder / f"{name}.npz" for name in ("inputs", "ours", "theirs"))
    np.savez(inputs, allow_pickle=False, **case.inputs)
    job = [case.model(), "--inputs", inputs, "--threads", arguments.threads]
    timed = [*job, "--seconds", arguments.seconds]
    commands = {
        "tenon": [tenon, "bench", *timed, "--device", "CPU", "--json"],
        "peer": [sys.executable, PEER, *timed, "--output", theirs],
    }
    rounds = []
    for number in range(arguments.rounds):
        order = sorted(commands, reverse=number % 2 == 1)
        rounds.append({name: report_of(*commands[name]) for name in order})

    report_of(tenon, "run", *job, "--device", "CPU", "--output", ours, "--json")
    error = relative_error(ours, theirs)
    if not error <= ACCURACY:
        sys.exit(f"{case.name}: the outputs differ by {error:.1e} of the largest")

    def median(name: str, key: str) -> float:
        return float(statistics.median(reports[name][key] for reports in rounds))

    ratios = [reports["peer"]["median_ms"] / reports["tenon"]["median_ms"] for reports in rounds]
    return (
        f"| {case.name} | {spread(ratios)} "
        f"| {median('tenon', 'median_ms'):.1f} | {median('peer', 'median_ms'):.1f} "
        f"| {median('tenon', 'load_ms'):.0f} | {median('peer', 'load_ms'):.0f} | {error:.0e} |"
    )


def print_conditions(arguments: argparse.Namespace) -> None:
    devices = report_of(arguments.build / "bin" / "tenon", "devices", "--json")["devices"]
    cpu = next(device for device in devices if device["type"] == "CPU")
    if arguments.threads > cpu["capabilities"]["threads"]:
        sys.exit(f"this process may use only {cpu['capabilities']['threads']} processors")
    print(f"{cpu['description']}, {cpu['capabilities']['generated_code']}, ", end="")
    print(f"float32, {arguments.threads} threads, {arguments.rounds} rounds\n")


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench models", description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--seconds", type=float, default=2, help="for each runtime in each round")
    parser.add_argument("--only", default="", help="the cases whose names contain this")
    arguments = parser.parse_args()

    print_conditions(arguments)
    print(
        "| Model | Speed ratio (range) | Tenon ms | ORT ms | Tenon load ms | ORT load ms | Error |"
    )
    print("|---|---|---|---|---|---|---|", flush=True)
    cases = [case for case in CASES if arguments.only.lower() in case.name.lower()]
    available = []
    for case in cases:
        try:
            with tempfile.TemporaryDirectory() as folder:
                print(compare(case, arguments, Path(folder)), flush=True)
            available.append(case.model)
        except model_zoo.UnavailableError as error:
            print(f"| {case.name} | skipped: {error} |")

    if model_zoo.minilm in available:
        print("\nMiniLM's first run at a new length, over a repeat\n", flush=True)
        program = arguments.build / "tests" / "bench_new_lengths"
        subprocess.run([program, model_zoo.minilm(), str(arguments.threads)], check=True)


if __name__ == "__main__":
    main()
