"""From samples to the figures of a table. Nothing here measures."""

import math
import re
import statistics
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

Name = TypeVar("Name")
Sample = TypeVar("Sample")

ACCURACY = 1e-4  # of the largest output


def alternate(
    names: Sequence[Name], rounds: int, measure: Callable[[Name], Sample]
) -> dict[Name, list[Sample]]:
    """Each name's sample in each round. Every other round runs backwards."""
    samples: dict[Name, list[Sample]] = {name: [] for name in names}
    for number in range(rounds):
        for name in names[:: -1 if number % 2 else 1]:
            samples[name].append(measure(name))
    return samples


def ratios(above: Sequence[float], below: Sequence[float]) -> list[float]:
    """Round by round."""
    return [a / b for a, b in zip(above, below, strict=True)]


def geometric_mean(rows: Iterable[Sequence[float]]) -> float:
    """Of each row's median."""
    return statistics.geometric_mean(statistics.median(row) for row in rows)


def time_of_a_run(passes: Sequence[Sequence[float]], untimed: int) -> float:
    """The median over the passes of a run's mean time, without the first runs of each."""
    return statistics.median(statistics.fmean(times[untimed:]) for times in passes)


def first_run_is_cheap(first_ms: float, repeat_ms: float) -> bool:
    return first_ms <= max(1.15 * repeat_ms, repeat_ms + 2)


def memory_allowance(model_bytes: int, activation_bytes: int) -> float:
    return 1.3 * model_bytes + activation_bytes


def result_bytes(result: str) -> int:
    """The size of a step's results, from text such as "float32[1, 10]"."""
    return sum(
        math.prod(int(dim) for dim in dims.split(",") if dim) * int(bits or 8) // 8
        for bits, dims in re.findall(r"[a-z]+(\d*)\w*\[([\d, ]*)\]", result)
    )


def activation_bytes(steps: Sequence[Mapping[str, Any]]) -> int:
    """The most that results take at one time, if each lives until its last reader has run."""
    last_readers = {read: index for index, step in enumerate(steps) for read in step["reads"]}
    changes = [0] * (len(steps) + 1)
    for index, step in enumerate(steps):
        size = result_bytes(step["result"])
        changes[index] += size
        changes[last_readers.get(index, len(steps) - 1) + 1] -= size
    return int(np.cumsum(changes).max())


def relative_error(ours: Path, theirs: Path) -> float:
    """The worst difference between the arrays of two .npz files, each over its largest element.

    It is NaN or infinite if an array is missing, has another shape or is not finite.
    """
    with np.load(ours) as actual, np.load(theirs) as expected:
        errors = [
            np.abs(actual[key] - value).max() / (np.abs(value).max() or 1)
            if key in actual and actual[key].shape == value.shape
            else math.inf
            for key, value in expected.items()
        ]
    return float(np.max(errors))


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def print_header(*cells: str) -> None:
    print_row(*cells)
    print("|---" * len(cells) + "|", flush=True)
