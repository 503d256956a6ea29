"""One runtime with one model: `python -m bench.worker RUNTIME JOB`.

It prints a line at its first result. Each line that it then reads is a list in JSON: a method of
`Worker` and its arguments. It answers with a line of JSON.
"""

import json
import sys
import time
from typing import Any

import numpy as np

from bench.runtimes import RUNTIMES, Arrays, Job, Tenon

STEP_FIELDS = ("result", "reads", "precision", "flops", "bytes")


def status_bytes(field: str) -> int:
    """From the kernel's account of this process. Unlike getrusage, it leaves out the parent's."""
    with open("/proc/self/status") as lines:  # noqa: PTH123
        return next(1024 * int(line.split()[1]) for line in lines if line.startswith(field))


class Worker:
    def __init__(self, runtime: str, job: Job) -> None:
        self.job = job
        self.runtime = RUNTIMES[runtime]()
        self.idle_bytes = status_bytes("VmRSS")
        self.feeds = [dict(np.load(file)) for file in job.feeds]
        self.play = self.runtime.load(job, self.feeds)
        next(self.play(self.feeds))

    def memory(self) -> dict[str, int]:
        """Resident bytes: before the model was loaded, and the most so far."""
        return {"idle": self.idle_bytes, "peak": status_bytes("VmHWM")}

    def save_results(self, path: str) -> None:
        arrays = {
            f"{name} of run {index}": array.copy()
            for index, results in enumerate(self.play(self.feeds))
            for name, array in results.items()
        }
        np.savez(path, allow_pickle=False, **arrays)

    def time_pass(self) -> list[float]:
        """The milliseconds for each feed."""
        marks = [time.perf_counter()]
        marks.extend(time.perf_counter() for _ in self.play(self.feeds))
        return [1e3 * (marks[i + 1] - marks[i]) for i in range(len(self.feeds))]

    def time_passes(self, seconds: float) -> list[list[float]]:
        end = time.perf_counter() + seconds
        passes = [self.time_pass()]
        while time.perf_counter() < end:
            passes.append(self.time_pass())
        return passes

    def throughput(self, callers: int, seconds: float) -> float:
        """Passes a second, when that many threads share the model."""
        from concurrent.futures import ThreadPoolExecutor

        def rate(_caller: int) -> float:
            start = time.perf_counter()
            return len(self.time_passes(seconds)) / (time.perf_counter() - start)

        with ThreadPoolExecutor(callers) as pool:
            return sum(pool.map(rate, range(callers)))

    def steps(self) -> list[list[dict[str, Any]]]:
        """Tenon's steps for each feed."""
        assert isinstance(self.runtime, Tenon)
        model = self.runtime.model
        profiles = []
        cache: Arrays = {}
        for feed in self.feeds:
            steps = model.profile(feed | cache)
            profiles.append([{key: getattr(step, key) for key in STEP_FIELDS} for step in steps])
            if self.job.cache:
                outputs = model.run(feed | cache)
                cache = {fed: outputs[name] for name, fed in self.job.cache.items()}
        return profiles


def main() -> None:
    worker = Worker(sys.argv[1], Job(*json.loads(sys.argv[2])))
    print("null", flush=True)
    for line in sys.stdin:
        method, *arguments = json.loads(line)
        print(json.dumps(getattr(worker, method)(*arguments)), flush=True)


if __name__ == "__main__":
    main()
