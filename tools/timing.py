"""What the benchmarks share. It imports little, since their peers' start-up is timed."""

import statistics
import time
from collections.abc import Callable, Iterable

MIN_REPEATS = 3


def median_ms(call: Callable[[], object], seconds: float) -> float:
    """Times calls for that long, as `tenon bench` does."""
    times: list[float] = []
    end = time.perf_counter() + seconds
    while len(times) < MIN_REPEATS or time.perf_counter() < end:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e3


def spread(values: Iterable[float], digits: int = 2) -> str:
    """The median and the range."""
    each = sorted(values)
    return f"{statistics.median(each):.{digits}f} ({each[0]:.{digits}f}-{each[-1]:.{digits}f})"
