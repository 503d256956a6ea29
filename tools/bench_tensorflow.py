"""Compares Tenon with TensorFlow on Keras models. docs/performance.md describes the method."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from bench.figures import ACCURACY, print_header, print_row, ratios, relative_error
from bench.machine import describe_processor
from keras_models import catalogue
from model_zoo import UnavailableError
from timing import spread

PEER = Path(__file__).with_name("tensorflow_peer.py")
NAMES = [name for name, network in catalogue.WHOLE.items() if network.module == "keras"]


class Process:
    """A command that has been started and has printed its first line."""

    def __init__(self, *command: object) -> None:
        self.log = tempfile.TemporaryFile("w+")  # noqa: SIM115
        start = time.perf_counter()
        self.child = subprocess.Popen(
            [str(word) for word in command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.log,
            text=True,
        )
        assert self.child.stdin and self.child.stdout
        self.input, self.output = self.child.stdin, self.child.stdout
        self.text = self.read_line()
        self.start_seconds = time.perf_counter() - start

    def read_line(self) -> str:
        line: str = self.output.readline()
        if not line:
            self.log.seek(0)
            sys.exit(f"{self.child.args!r} failed:\n{self.log.read()[-4000:]}")
        return line

    def ask(self, question: object) -> str:
        print(question, file=self.input, flush=True)
        return self.read_line()

    def finish(self) -> float:
        """Waits for the rest of its text and for its end. Gives its peak resident MiB."""
        self.input.close()
        self.text += self.output.read()
        _, status, usage = os.wait4(self.child.pid, 0)
        self.child.returncode = os.waitstatus_to_exitcode(status)
        self.log.close()
        if self.child.returncode != 0:
            sys.exit(f"{self.child.args!r} ended with {self.child.returncode}")
        return usage.ru_maxrss / 1024


@dataclass
class Figures:
    """One runtime's samples."""

    milliseconds: list[float] = field(default_factory=list)
    start_seconds: list[float] = field(default_factory=list)
    peak_mib: float = 0


def measure(folder: Path, arguments: argparse.Namespace, scratch: Path) -> dict[str, Figures]:
    """Leaves each runtime's outputs in `scratch`, under its name."""
    tenon = arguments.build / "bin" / "tenon"
    inputs = folder / "inputs0.npz"
    job = [folder / "model", "--inputs", inputs, "--threads", arguments.threads]
    ours = Figures()
    figures = {"tenon": ours, "graph": Figures()}
    peers: dict[str, Process] = {}

    def start_peer(mode: str, *options: str) -> None:
        output = scratch / f"{mode}.npz"
        peers[mode] = Process(sys.executable, PEER, *job, "--output", output, *options)
        figures.setdefault(mode, Figures()).start_seconds.append(peers[mode].start_seconds)

    for _ in range(arguments.starts):
        if peers:
            peers["graph"].finish()
        once = Process(tenon, "run", *job, "--device", "CPU", "--output", scratch / "tenon.npz")
        once.finish()
        ours.start_seconds.append(once.start_seconds)
        start_peer("graph")
    # XLA compiles no op on strings.
    if all(array.dtype.kind != "S" for array in np.load(inputs).values()):
        start_peer("xla", "--xla")

    def time_tenon() -> float:
        timed = [*job, "--device", "CPU", "--seconds", arguments.seconds, "--json"]
        bench = Process(tenon, "bench", *timed)
        ours.peak_mib = max(ours.peak_mib, bench.finish())
        return float(json.loads(bench.text)["median_ms"])

    for number in range(arguments.rounds):
        for name in sorted(figures, reverse=number % 2 == 1):
            median = float(peers[name].ask(arguments.seconds)) if name in peers else time_tenon()
            figures[name].milliseconds.append(median)
    for name, peer in peers.items():
        figures[name].peak_mib = peer.finish()
    return figures


def compare(name: str, arguments: argparse.Namespace) -> tuple[list[str], list[str]]:
    """The model's cells in each of the two tables."""
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        peers = measure(catalogue.whole(name), arguments, scratch)
        ours = peers.pop("tenon")
        error = max(relative_error(scratch / "tenon.npz", scratch / f"{p}.npz") for p in peers)
    if not error <= ACCURACY:
        sys.exit(f"{name}: the outputs differ by {error:.1e} of the largest")

    def milliseconds(figures: Figures | None) -> str:
        return f"{statistics.median(figures.milliseconds):.1f}" if figures else "-"

    graph = peers["graph"]
    best = min((peer.milliseconds for peer in peers.values()), key=statistics.median)
    least_mib = min(peer.peak_mib for peer in peers.values())
    speed = [
        spread(ratios(best, ours.milliseconds)),
        *map(milliseconds, [ours, graph, peers.get("xla")]),
        f"{error:.0e}",
    ]
    cost = [
        spread(ratios(graph.start_seconds, ours.start_seconds), 1),
        *(f"{statistics.median(each.start_seconds):.2f}" for each in (ours, graph)),
        f"{ours.peak_mib / least_mib:.2f}",
        *(f"{mib:.0f}" for mib in (ours.peak_mib, least_mib)),
    ]
    return speed, cost


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench tensorflow", description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--seconds", type=float, default=0.4, help="for each runtime in each round")
    parser.add_argument("--starts", type=int, default=2, help="of each runtime's process")
    parser.add_argument("--only", default="", help="the models whose names contain this")
    arguments = parser.parse_args()
    if min(arguments.threads, arguments.rounds, arguments.starts) < 1:
        parser.error("--threads, --rounds and --starts must be at least 1")

    processor = describe_processor(arguments.build, arguments.threads)
    print(f"{processor}, float32, {arguments.threads} threads, {arguments.rounds} rounds\n")
    print_header("Model", "Speed ratio (range)", "Tenon ms", "Graph ms", "XLA ms", "Error")
    costs = {}
    for name in [name for name in NAMES if arguments.only.lower() in name.lower()]:
        try:
            speed, costs[name] = compare(name, arguments)
        except UnavailableError as error:
            speed = [f"skipped: {error}"]
        print_row(name, *speed)

    print("\nFrom the start of the process to the first result, and peak memory\n")
    start = ["Start ratio (range)", "Tenon s", "TensorFlow s"]
    print_header("Model", *start, "Share of memory", "Tenon MiB", "TensorFlow MiB")
    for name, cost in costs.items():
        print_row(name, *cost)


if __name__ == "__main__":
    main()
