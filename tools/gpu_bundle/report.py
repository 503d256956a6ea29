"""Attempts steps, and writes what became of them."""

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TextIO

from checking import CheckError, Lines, SkipError
from rounds import TARGET

OUTCOMES = ("PASSED", "FAILED", "SKIPPED")


@dataclass(frozen=True)
class Result:
    title: str
    outcome: str
    lines: list[str]
    seconds: float


def attempt(title: str, step: Callable[[], Lines]) -> Result:
    """The lines are all that the step said, also before it failed."""
    start = time.monotonic()
    outcome, lines = "PASSED", []
    try:
        for line in step():
            lines.append(line)
    except SkipError as reason:
        outcome, lines = "SKIPPED", [*lines, str(reason)]
    except CheckError as error:
        outcome, lines = "FAILED", [*lines, *str(error).splitlines()]
    except Exception as error:  # a fault in one step must not cost the others
        outcome, lines = "FAILED", [*lines, repr(error)]
    return Result(title, outcome, lines, time.monotonic() - start)


class Report:
    """All goes to the file and to standard output at once, in case the script is cut short."""

    def __init__(self, file: TextIO) -> None:
        self._file = file
        self._results: list[Result] = []

    def write(self, *lines: str) -> None:
        for file in (self._file, sys.stdout):
            print(*lines, sep="\n", file=file, flush=True)

    def add(self, result: Result) -> None:
        self._results.append(result)
        heading = f"{result.outcome} {result.title} ({result.seconds:.1f} s)"
        self.write("", heading, *(f"  {line}" for line in result.lines))

    def titles(self, outcome: str) -> list[str]:
        return [result.title for result in self._results if result.outcome == outcome]

    def summarise(self, seconds: float) -> None:
        self.write("", "Summary")
        for result in self._results:
            for line in result.lines:
                if line.startswith(TARGET):
                    self.write(f"  {result.title}: {line}")
        for outcome in ("SKIPPED", "FAILED"):
            if self.titles(outcome):
                self.write(f"  {outcome.lower()}: {'; '.join(self.titles(outcome))}")
        counts = ", ".join(f"{len(self.titles(kind))} {kind.lower()}" for kind in OUTCOMES)
        self.write(f"  {counts}, in {seconds:.0f} s")
