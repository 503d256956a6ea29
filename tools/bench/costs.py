"""The sections on what comes before the repeated runs: the start, memory and new shapes."""

import statistics
from pathlib import Path
from typing import Any

import onnx
from timing import spread

from bench import figures, rows
from bench.figures import alternate, ratios
from bench.processes import seconds_to_first_line
from bench.rows import Row
from bench.runtimes import ORT, TENON, Job
from bench.session import Session

COMMAND = "`tenon run`"
MIB = 1 << 20
REPEATS = 3
STARTED = [
    "MiniLM 1x128",
    "BERT-base 1x128",
    "ResNet-50",
    "MobileNetV2",
    "GPT-2, a token",
    "int8 MiniLM 1x128",
    "4-bit SmolLM2, a token",
]


def model_bytes(path: Path) -> int:
    """With the files that hold its weights."""
    weights = onnx.load(path, load_external_data=False).graph.initializer
    others = {e.value for tensor in weights for e in tensor.external_data if e.key == "location"}
    return sum(file.stat().st_size for file in [path, *(path.parent / name for name in others)])


def start(session: Session) -> None:
    runtimes = [TENON, *session.peers]
    memory_cells: dict[str, list[str]] = {}

    def cells(row: Row, whole: Job) -> list[str]:
        job = whole._replace(feeds=whole.feeds[:1], may_fix_shapes=not row.is_decoder)
        # Reading the file also puts it in the page cache, for every runtime alike.
        size = model_bytes(Path(job.model))
        memories: dict[str, dict[str, int]] = {}
        steps: list[dict[str, Any]] = []

        def measure(name: str) -> float:
            if name == COMMAND:
                flags = ["--inputs", job.feeds[0], "--device", "CPU", "--threads", job.threads]
                return seconds_to_first_line(session.build / "bin/tenon", "run", job.model, *flags)
            with session.start(name, job) as worker:
                memories[name] = worker.ask("memory")
                if name == TENON and not steps:
                    steps.extend(worker.ask("steps")[0])
                return worker.start_seconds

        order = [COMMAND, *runtimes]
        seconds = alternate(order, min(session.rounds, REPEATS), measure)
        activations = figures.activation_bytes(steps)
        above_idle = memories[TENON]["peak"] - memories[TENON]["idle"]
        sizes = [*(memories[name]["peak"] for name in runtimes), above_idle, size, activations]
        memory_cells[row.name] = [
            f"{memories[TENON]['peak'] / memories[ORT]['peak']:.2f}",
            *(f"{each / MIB:.0f}" for each in sizes),
            f"{above_idle / figures.memory_allowance(size, activations):.2f}",
        ]
        return [
            *(spread(ratios(seconds[name], seconds[ORT])) for name in (COMMAND, TENON)),
            *(f"{1e3 * statistics.median(seconds[name]):.0f}" for name in order),
        ]

    chosen = rows.named(*STARTED)
    session.table(
        "From the start of a process to its first result. All but `tenon run` start Python, import "
        "NumPy and the runtime, and load the model. A decoder's first result is its prompt's.",
        [f"{COMMAND} / ORT", "Tenon / ORT", *(f"{name} ms" for name in (COMMAND, *runtimes))],
        chosen,
        cells,
    )
    session.table(
        "Peak resident memory of those Python processes, in MiB. An idle one has the CPU plugin "
        "loaded. The allowance is 1.3 times the model's files, plus the activations.",
        ["Tenon / ORT", *runtimes, "Above idle", "Files", "Activations", "Above idle / allowance"],
        [row for row in chosen if row.name in memory_cells],
        lambda row, _job: memory_cells[row.name],
    )


def new_shapes(session: Session) -> None:
    def cells(_row: Row, job: Job) -> list[str]:
        with session.start(TENON, job) as worker:
            firsts, *later = (worker.ask("time_pass")[1:] for _ in range(1 + REPEATS))
        repeats = [statistics.median(times) for times in zip(*later, strict=True)]
        extra = statistics.median(a - b for a, b in zip(firsts, repeats, strict=True))
        repeat = statistics.median(repeats)
        return [
            spread(ratios(firsts, repeats)),
            f"{extra:.1f}",
            f"{repeat:.1f}",
            "yes" if figures.first_run_is_cheap(repeat + extra, repeat) else "no",
        ]

    session.table(
        "Tenon's first run at a new shape. A shape is new only once, so each row is the median "
        "over several.",
        ["First / repeat", "Extra ms", "Repeat ms", "Within 1.15 times, or 2 ms"],
        rows.NEW_SHAPES,
        cells,
    )
