"""Both ends of a process that stays alive between rounds, and times a rival when it is asked.

A request is a line with the name of a run and a number of seconds. The answer is a line of JSON
with `ms`, the median time, or with `error`.
"""

import json
import os
import select
import statistics
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from checking import Array, CheckError
from machine import HERE, Environment, Machine, shortened

# PyTorch compiles in the first run, records in the second and replays from the third on.
WARM_UP_RUNS = 3
MIN_RUNS = 3


@dataclass(frozen=True)
class Run:
    launch_and_wait: Callable[[], None]
    last_result: Callable[[], Array] | None = None


def median_ms(run: Run, seconds: float) -> float:
    """As `tenon bench` measures: by the host's clock, from each launch to the end of its wait."""
    for _ in range(WARM_UP_RUNS):
        run.launch_and_wait()
    times: list[float] = []
    end = time.perf_counter() + seconds
    while len(times) < MIN_RUNS or time.perf_counter() < end:
        start = time.perf_counter()
        run.launch_and_wait()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def serve(runs: dict[str, Run]) -> None:
    """Answers requests until there are no more."""
    with os.fdopen(int(os.environ["PEER_ANSWERS"]), "w") as answers:
        print("{}", file=answers, flush=True)
        for request in sys.stdin:
            name, seconds = request.split()
            run = runs[name]
            try:
                answer: dict[str, object] = {"ms": median_ms(run, float(seconds))}
                if run.last_result:
                    np.save(f"{name}.npy", run.last_result())
            except Exception:  # eager PyTorch is still wanted when its compiler fails
                answer = {"error": traceback.format_exc()}
            print(json.dumps(answer), file=answers, flush=True)


class Peer:
    """One of the bundle's scripts that calls `serve`. It is idle between calls."""

    def __init__(
        self, machine: Machine, words: list[object], environment: Environment, deadline: float
    ) -> None:
        """`words` are the script's name and arguments. This waits until it is ready."""
        self._machine = machine
        self._name = words[0]
        self._folder = Path(tempfile.mkdtemp(dir=machine.folder))
        # Answers have a pipe of their own, since libraries print to the standard ones.
        reading, writing = os.pipe()
        self._answers = os.fdopen(reading)
        with (self._folder / "log").open("w") as log, os.fdopen(writing, "w"):
            self._process = machine.start(
                [sys.executable, HERE / str(words[0]), *words[1:]],
                cwd=self._folder,
                env=environment | {"PEER_ANSWERS": str(writing)},
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                pass_fds=[writing],
            )
        self._answer(deadline)

    def time(self, name: str, seconds: float, deadline: float) -> float:
        """The median of the run's milliseconds."""
        if not self.is_running():
            raise CheckError(f"{self._name} has ended")
        print(name, seconds, file=self._process.stdin, flush=True)
        return float(self._answer(deadline)["ms"])

    def result(self, name: str) -> Array:
        """What the run gave when it was last timed."""
        result: Array = np.load(self._folder / f"{name}.npy")
        return result

    def is_running(self) -> bool:
        return self._process.poll() is None

    def close(self) -> None:
        self._machine.stop(self._process)
        self._process.wait()
        self._answers.close()

    def _answer(self, deadline: float) -> dict[str, str]:
        is_ready = select.select([self._answers], [], [], max(0, deadline - time.monotonic()))[0]
        line = self._answers.readline() if is_ready else ""
        if not line:
            # If it is only slow, it must not share the GPU with the next step.
            self.close()
            log = shortened((self._folder / "log").read_text(errors="replace"))
            raise CheckError(f"{self._name} {'ended' if is_ready else 'ran out of time'}\n{log}")
        answer: dict[str, str] = json.loads(line)
        if "error" in answer:
            raise CheckError(shortened(answer["error"]))
        return answer
