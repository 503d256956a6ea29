"""What the sections share: the settings, the choice of rows, and the faults found."""

import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from model_zoo import UnavailableError

from bench.figures import print_header, print_row, relative_error
from bench.processes import WorkerError, WorkerProcess
from bench.rows import Row
from bench.runtimes import Job


@dataclass
class Session:
    build: Path
    threads: int
    rounds: int
    seconds: float  # for each runtime in each round
    only: list[str]
    peers: list[str]
    chart: Path | None = None
    faults: list[str] = field(default_factory=list)

    def chosen(self, rows: Iterable[Row]) -> list[Row]:
        parts = [part.lower() for part in self.only or [""]]
        return [row for row in rows if any(part in row.name.lower() for part in parts)]

    def start(self, runtime: str, job: Job) -> WorkerProcess:
        return WorkerProcess(runtime, job, self.build)

    def table(
        self,
        title: str,
        columns: list[str],
        rows: Iterable[Row],
        cells: Callable[[Row, Job], list[str]],
        threads: int | None = None,
    ) -> None:
        """Prints the chosen rows as they are measured. A row that fails does not stop the rest."""
        if not (rows := self.chosen(rows)):
            return
        print(f"\n{title}\n")
        print_header("Model", *columns)
        for row in rows:
            try:
                with tempfile.TemporaryDirectory() as folder:
                    print_row(row.name, *cells(row, row.job(Path(folder), threads or self.threads)))
            except UnavailableError as error:
                print_row(row.name, f"skipped: {error}")
            except WorkerError as error:
                print_row(row.name, "failed")
                self.faults.append(f"{row.name}: {error}")


def errors_against(oracle: WorkerProcess, workers: Iterable[WorkerProcess]) -> list[float]:
    """How far each worker's results are from the oracle's. This also warms them all up."""
    with tempfile.TemporaryDirectory() as folder:
        expected, actual = Path(folder, "expected.npz"), Path(folder, "actual.npz")
        oracle.ask("save_results", str(expected))
        errors = []
        for worker in workers:
            worker.ask("save_results", str(actual))
            errors.append(relative_error(actual, expected))
        return errors
