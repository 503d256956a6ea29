"""Times contenders in turn, and states the ratio of two against a target."""

import statistics
import time
from collections.abc import Callable

MIN_ROUNDS = 3
MAX_ROUNDS = 7
# Lines that start with this are repeated at the end of the report.
TARGET = "target"

Timer = Callable[[], float]  # gives milliseconds


def alternate(timers: dict[str, Timer], enough: float) -> dict[str, list[float]]:
    """Each one's time in each round.

    Every other round runs in reverse, so that a GPU that warms up favours no one. Rounds past the
    least number are added while they would end before `enough`, on the monotonic clock.
    """
    times: dict[str, list[float]] = {name: [] for name in timers}
    for done in range(1, MAX_ROUNDS + 1):
        start = time.monotonic()
        for name in timers if done % 2 else reversed(timers):
            times[name].append(timers[name]())
        now = time.monotonic()
        if done >= MIN_ROUNDS and now + (now - start) > enough:
            break
    return times


def against_target(rival: str, theirs: list[float], ours: list[float], target: float) -> str:
    """Tenon's speed over the rival's is the median of the rounds' ratios."""
    ratios = [their_ms / our_ms for their_ms, our_ms in zip(theirs, ours, strict=True)]
    median = statistics.median(ratios)
    return (
        f"{TARGET} {target:.2f} {'met' if median >= target else 'missed'}: "
        f"{median:.3f} times the speed of {rival} "
        f"({min(ratios):.3f} to {max(ratios):.3f} in {len(ratios)} rounds)"
    )
