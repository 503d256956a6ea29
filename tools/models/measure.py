"""Runs a case in Tenon and in ONNX Runtime."""

import math
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnxruntime

import tenon
from models.case import Arrays, Case, Run, Use

MAX_REFERENCE_SHARE = 0.05
SETTLING_SECONDS = 0.3  # for the other runtime's idle threads to stop spinning


@dataclass(frozen=True)
class Outcome:
    error: float  # the worst array's, over its largest element
    reference_share: float  # of the time in Tenon's steps
    faults: list[str]  # empty if the use passes


def peer(path: Path, threads: int) -> Run:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    names = [output.name for output in session.get_outputs()]
    return lambda inputs: dict(zip(names, session.run(names, inputs), strict=True))


def differences(actual: Arrays, expected: Arrays) -> dict[str, float]:
    """Each array's error. It is infinite where types, shapes or exact elements differ."""

    def difference(name: str) -> float:
        ours, theirs = actual.get(name), expected[name]
        if ours is None or (ours.dtype, ours.shape) != (theirs.dtype, theirs.shape):
            return math.inf
        rounded = np.isfinite(theirs) if theirs.dtype.kind == "f" else np.zeros(theirs.shape, bool)
        if not np.array_equal(ours[~rounded], theirs[~rounded], equal_nan=bool(rounded.any())):
            return math.inf
        if not rounded.any():
            return 0.0
        error = float(np.abs(ours[rounded].astype(np.float64) - theirs[rounded]).max())
        largest = float(np.abs(theirs[rounded]).max())
        return math.inf if math.isnan(error) else error / (largest or 1.0)

    return {name: difference(name) for name in expected}


def milliseconds_in_runs(use: Use, runs: Sequence[Run]) -> float:
    spans = []

    def timed(run: Run) -> Run:
        def call(inputs: Arrays) -> Arrays:
            start = time.perf_counter()
            outputs = run(inputs)
            spans.append(time.perf_counter() - start)
            return outputs

        return call

    use(*map(timed, runs))
    return 1000 * sum(spans)


def fastest(measure: Callable[[], float], seconds: float) -> float:
    time.sleep(SETTLING_SECONDS)
    end = time.perf_counter() + seconds
    best = measure()
    while time.perf_counter() < end:
        best = min(best, measure())
    return best


class Comparison:
    """A case's files, loaded once by each runtime."""

    def __init__(self, case: Case, threads: int, device: str = "CPU") -> None:
        files = case.files()
        paths = [files] if isinstance(files, Path) else files
        self.case = case
        self.models = [tenon.load(path, device, threads=threads) for path in paths]
        self.peers = [peer(path, threads) for path in paths]

    def check(self, use: Use) -> Outcome:
        steps: list[tenon.StepInfo] = []

        def profiled(model: tenon.Model) -> Run:
            def call(inputs: Arrays) -> Arrays:
                outputs = model.run(inputs)
                steps.extend(model.profile(inputs))
                return outputs

            return call

        errors = differences(use(*map(profiled, self.models)), use(*self.peers))
        faults = [
            f"{name} differs by {error:.1e}, over the bound of {self.case.bound:.0e}"
            for name, error in errors.items()
            if error > self.case.bound
        ]
        slow = [step for step in steps if step.device.startswith("REFERENCE")]
        share = sum(step.milliseconds for step in slow) / sum(step.milliseconds for step in steps)
        if share >= MAX_REFERENCE_SHARE:
            ops = ", ".join(sorted({step.op for step in slow}))
            faults.append(f"reference kernels take {share:.0%} of the time: {ops}")
        return Outcome(max(errors.values()), share, faults)

    def time(self, use: Use, rounds: int, seconds: float) -> tuple[float, float]:
        """Tenon's milliseconds and the peer's: the median of each round's fastest repeat."""
        runs: list[Run] = [model.run for model in self.models]
        ours, theirs = [], []
        for _ in range(rounds):
            ours.append(fastest(lambda: milliseconds_in_runs(use, runs), seconds))
            theirs.append(fastest(lambda: milliseconds_in_runs(use, self.peers), seconds))
        return statistics.median(ours), statistics.median(theirs)
