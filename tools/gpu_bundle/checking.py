"""What all steps share. A step is a function that gives lines for the report, or raises."""

import importlib.util
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Lines = Iterator[str]
Array = NDArray[Any]
Arrays = dict[str, Array]
Shape = tuple[int, ...]


class CheckError(Exception):
    """Something did not work. The message says what."""


class SkipError(Exception):
    """The check cannot be made on this machine. The message says why."""


def expect_torch() -> None:
    if importlib.util.find_spec("torch") is None:
        raise SkipError("PyTorch is not installed")


def relative_error(actual: Array, expected: Array, floor: float = 0) -> float:
    """The largest difference over the largest expected element, or over `floor` if that is more.

    It is infinite for a wrong shape, and if either array has a NaN or an infinity.
    """
    if actual.shape != expected.shape or not all(np.isfinite(x).all() for x in (actual, expected)):
        return float("inf")
    return float(np.abs(actual - expected).max() / max(np.abs(expected).max(), floor))


def agreement(label: str, actual: Array, expected: Array, tolerance: float) -> str:
    """A line with the error. It is raised if the error is too large."""
    error = relative_error(actual, expected)
    if not error <= tolerance:
        raise CheckError(f"{label}: error {error:.2g}, and it must be within {tolerance:.2g}")
    return f"{label}: error {error:.2g}"
