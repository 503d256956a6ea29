"""The sections on the time of a run."""

import statistics
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace

from timing import spread

from bench import chart, rows
from bench.figures import alternate, geometric_mean, print_row, ratios, time_of_a_run
from bench.machine import Peak, describe_processor
from bench.processes import WorkerProcess
from bench.rows import Row
from bench.runtimes import OPENVINO, ORT, TENON, Job
from bench.session import Session, errors_against

# Another peer need not meet Tenon's bound, but further off than this it has lowered the precision.
PEER_BOUND = 1e-3
NARROWED = ["MiniLM 1x128", "BERT-base 1x128", "ResNet-50", "GPT-2, a token"]
SHARED = ["MiniLM 1x16", "MiniLM 1x128", "MobileNetV2"]

Ratios = dict[str, dict[str, list[float]]]


def time_in_turns(
    session: Session, row: Row, workers: Mapping[str, WorkerProcess]
) -> dict[str, list[float]]:
    def measure(name: str) -> float:
        return time_of_a_run(workers[name].ask("time_passes", session.seconds), row.untimed)

    return alternate(list(workers), session.rounds, measure)


def rate(row: Row, tenon: WorkerProcess, milliseconds: float, peak: Peak) -> str:
    """A decoder reads every weight for each token, so memory is what limits it."""
    runs = tenon.ask("steps")[row.untimed :]
    key, share = ("bytes", peak.traffic) if row.is_decoder else ("flops", peak.arithmetic)
    return share(statistics.fmean(sum(step[key] for step in run) for run in runs), milliseconds)


def check_agreement(
    session: Session, row: Row, job: Job, workers: dict[str, WorkerProcess], stack: ExitStack
) -> float:
    """Notes a fault for each runtime that differs from ONNX Runtime, and gives Tenon's error."""
    others = [name for name in workers if name != ORT]
    found = errors_against(workers[ORT], [workers[name] for name in others])
    errors = dict(zip(others, found, strict=True))
    bounds = {TENON: row.model.bound, OPENVINO: max(2 * row.model.bound, PEER_BOUND)}
    # With fixed shapes, OpenVINO 2026.5 gets T5's encoder wrong.
    if not errors.get(OPENVINO, 0) <= bounds[OPENVINO]:
        general = job._replace(may_fix_shapes=False)
        workers[OPENVINO] = stack.enter_context(session.start(OPENVINO, general))
        (errors[OPENVINO],) = errors_against(workers[ORT], [workers[OPENVINO]])
    for name, error in errors.items():
        if not error <= bounds[name]:
            session.faults.append(f"{row.name}: {name} is {error:.1e} from {ORT}")
    return errors[TENON]


def compare(session: Session, title: str, chosen: list[Row]) -> Ratios:
    """Prints a table, and gives the ratios of each row to each peer."""
    found: Ratios = {}
    if not session.chosen(chosen):
        return found
    peak = Peak.measure(session.build, session.threads)
    # Tenon goes in the middle, so that each peer is measured right beside it.
    order = [session.peers[0], TENON, *session.peers[1:]]

    def cells(row: Row, job: Job) -> list[str]:
        with ExitStack() as stack:
            workers = {name: stack.enter_context(session.start(name, job)) for name in order}
            error = check_agreement(session, row, job, workers, stack)
            times = time_in_turns(session, row, workers)
            medians = {name: statistics.median(each) for name, each in times.items()}
            share = rate(row, workers[TENON], medians[TENON], peak)
        found[row.name] = {peer: ratios(times[peer], times[TENON]) for peer in session.peers}
        return [
            *map(spread, found[row.name].values()),
            *(f"{medians[name]:.1f}" for name in (TENON, *session.peers)),
            share,
            f"{error:.0e}",
        ]

    columns = [f"To {peer}" for peer in session.peers]
    columns += [f"{name} ms" for name in (TENON, *session.peers)]
    title += f", {session.threads} thread{'s' * (session.threads > 1)}. "
    title += f"The measured peaks are {peak.gflop_per_s:.0f} GFLOP/s and {peak.gb_per_s:.1f} GB/s."
    session.table(title, [*columns, "Tenon's rate, of the peak", "Error"], chosen, cells)
    return found


def print_mean(session: Session, label: str, found: Ratios) -> None:
    if len(found) > 1:
        means = [geometric_mean(row[peer] for row in found.values()) for peer in session.peers]
        print_row(label, *(f"{mean:.2f}" for mean in means), *[""] * (len(means) + 3))


def suite(session: Session) -> None:
    found = compare(session, "The suite", rows.SUITE)
    floats = {row.name: found[row.name] for row in rows.FLOAT32 if row.name in found}
    if len(floats) < len(found):
        print_mean(session, "Geometric mean, float32", floats)
    print_mean(session, "Geometric mean", found)
    if session.chart and found:
        processor = describe_processor(session.build, session.threads)
        conditions = f"{processor}, {session.threads} threads, median of {session.rounds} rounds"
        session.chart.write_text(chart.draw(found, conditions))


def one_thread(session: Session) -> None:
    """With fewer rounds, as each takes longer."""
    suite(replace(session, threads=1, rounds=(session.rounds + 1) // 2, chart=None))


def outside(session: Session) -> None:
    print_mean(session, "Geometric mean", compare(session, "Outside the suite", rows.OUTSIDE))


def bfloat16(session: Session) -> None:
    def cells(row: Row, job: Job) -> list[str]:
        with session.start(TENON, job._replace(precision="bfloat16")) as narrow:
            steps = narrow.ask("steps")[-1]
            used = sum(step["flops"] for step in steps if step["precision"] == "bfloat16")
            if used == 0:
                return ["", "", "", "0%", ""]
            with session.start(TENON, job) as wide:
                (error,) = errors_against(wide, [narrow])
                times = time_in_turns(session, row, {"narrow": narrow, "wide": wide})
        return [
            spread(ratios(times["wide"], times["narrow"])),
            *(f"{statistics.median(each):.1f}" for each in times.values()),
            f"{used / sum(step['flops'] for step in steps):.0%}",
            f"{error:.0e}",
        ]

    session.table(
        "Tenon with `--precision bf16`, against itself in float32. Where no step takes it up, "
        "there is nothing to time.",
        ["Speed ratio", "bfloat16 ms", "float32 ms", "Arithmetic in bfloat16", "Error"],
        rows.named(*NARROWED),
        cells,
    )


def callers(session: Session) -> None:
    count = session.threads

    def cells(_row: Row, job: Job) -> list[str]:
        result = []
        for runtime in (TENON, ORT):
            with session.start(runtime, job) as worker:
                worker.ask("throughput", count, 0)  # so that each caller's arena exists
                rates = alternate(
                    [1, count],
                    session.rounds,
                    lambda n: worker.ask("throughput", n, session.seconds),
                )
            result += [spread(ratios(rates[count], rates[1]))]
            result += [f"{statistics.median(rates[count]):.1f}"]
        return result

    session.table(
        f"{count} callers with one thread each on one loaded model: their throughput over one's.",
        ["Tenon", "Tenon, runs a second", "ORT", "ORT, runs a second"],
        rows.named(*SHARED) if count > 1 else [],
        cells,
        threads=1,
    )
