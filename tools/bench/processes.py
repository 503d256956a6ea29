"""The processes that are measured."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, Self

from bench.runtimes import Job


class WorkerError(Exception):
    """A runtime has failed. The message has the end of what it printed."""


def report_of(*command: object) -> Any:
    """What a command prints as JSON."""
    words = [str(word) for word in command]
    return json.loads(subprocess.run(words, check=True, stdout=subprocess.PIPE).stdout)


def seconds_to_first_line(*command: object) -> float:
    start = time.perf_counter()
    with subprocess.Popen([str(word) for word in command], stdout=subprocess.PIPE) as child:
        assert child.stdout
        child.stdout.readline()
        seconds = time.perf_counter() - start
        child.stdout.read()
    if child.returncode != 0:
        raise WorkerError(f"{child.args!r} ended with {child.returncode}")
    return seconds


class WorkerProcess:
    """A `worker` that has given its first result.

    It is stopped between questions, since an idle thread pool spins and slows the next runtime.
    """

    def __init__(self, runtime: str, job: Job, build: Path) -> None:
        self.runtime = runtime
        self.log = tempfile.TemporaryFile("w+")  # noqa: SIM115
        search_path = os.pathsep.join([str(Path(__file__).parents[1]), str(build / "python")])
        start = time.perf_counter()
        self.child = subprocess.Popen(
            [sys.executable, "-m", "bench.worker", runtime, json.dumps(job)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.log,
            # NumPy's own pool would spin while the model loads.
            env=os.environ | {"PYTHONPATH": search_path, "OPENBLAS_NUM_THREADS": "1"},
            text=True,
            # Linux hangs up on a stopped group whose parent has gone, so none is left behind.
            process_group=0,
        )
        try:
            self.answer()
        except BaseException:
            self.close()
            raise
        self.start_seconds = time.perf_counter() - start

    def ask(self, method: str, *arguments: object) -> Any:
        self.child.send_signal(signal.SIGCONT)
        print(json.dumps([method, *arguments]), file=self.child.stdin, flush=True)
        return self.answer()

    def answer(self) -> Any:
        assert self.child.stdout
        line = self.child.stdout.readline()
        if not line:
            status = self.child.wait()
            self.log.seek(0)
            raise WorkerError(f"{self.runtime} ended with {status}:\n{self.log.read()[-2000:]}")
        self.child.send_signal(signal.SIGSTOP)
        return json.loads(line)

    def close(self) -> None:
        self.child.kill()
        self.child.communicate()
        self.log.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
