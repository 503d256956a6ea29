"""Measures Tenon in a long-lived process, and prints the tables of docs/reliability.md."""

import argparse
import functools
import multiprocessing
import os
import resource
import statistics
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

import large_graphs
import numpy as np
import onnx
from timing import median_ms, spread

import tenon

Result = TypeVar("Result")

CALL_INTERVAL = 0.032
SHAPES_TO_TRY = 20_000


def in_new_process(function: Callable[..., Result], *arguments: object) -> Result:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def print_table(columns: list[str], rows: list[list[object]]) -> None:
    lines: list[Sequence[object]] = [columns, ["---"] * len(columns), *rows]
    for row in lines:
        print("|", " | ".join(map(str, row)), "|")
    print(flush=True)


def resident_mib() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 2**20


def convolution(channels: int, weight: float = 0.01, **options: Any) -> tenon.Model:
    model = onnx.parser.parse_model(
        f"""<ir_version: 8, opset_import: ["": 17]>
        layer (float[1, {channels}, height, width] x) => (float[] y) {{
            t = Conv<pads=[1, 1, 1, 1]>(x, w)  y = Relu(t) }}"""
    )
    weights = np.full((channels, channels, 3, 3), weight, np.float32)
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
    return tenon.load(model.SerializeToString(), "CPU", **options)


def load_once(path: Path, by_peer: bool) -> tuple[float, float]:
    """Seconds, and the MiB by which the process has grown."""
    import onnxruntime

    before, start = resident_mib(), time.perf_counter()
    model = onnxruntime.InferenceSession(path) if by_peer else tenon.load(path, "CPU")
    cost = time.perf_counter() - start, resident_mib() - before
    del model
    return cost


def large(rounds: int) -> None:
    rows: list[list[object]] = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "large.onnx")
        for shape, make in large_graphs.SHAPES.items():
            for count in (10_000, 100_000):
                onnx.save(make(count, np.ones(2, np.float32))[0], path)
                ours = [in_new_process(load_once, path, False) for _ in range(rounds)]
                seconds, mib = (statistics.median(each) for each in zip(*ours, strict=True))
                rows.append([f"{shape}, {count:,}", f"{seconds:.2f}", f"{mib:.0f}", "", ""])
                if shape == "chain":
                    pairs = [
                        [in_new_process(load_once, path, by_peer)[0] for by_peer in (False, True)]
                        for _ in range(rounds)
                    ]
                    rows[-1][3:] = [
                        f"{statistics.median(b for _, b in pairs):.2f}",
                        spread(a / b for a, b in pairs),
                    ]
    print_table(["Nodes", "Load s", "MiB", "ORT s", "Share of its time"], rows)


def memory_over_shapes(callers: int) -> list[float]:
    """MiB after each half."""
    model, values = convolution(8), np.ones(8 * 200 * 200, np.float32)

    def work(seed: int) -> None:
        for height, width in np.random.default_rng(seed).integers(
            30, 201, (SHAPES_TO_TRY // 2 // callers, 2)
        ):
            model.run([values[: 8 * height * width].reshape(1, 8, height, width)])

    sizes = []
    for half in range(2):
        run_together([functools.partial(work, half * callers + i) for i in range(callers)])
        sizes.append(resident_mib())
    return sizes


def run_together(jobs: list[Callable[[], None]]) -> None:
    threads = [threading.Thread(target=job) for job in jobs]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def shapes(_rounds: int) -> None:
    rows: list[list[object]] = []
    for callers in (1, 4):
        half, whole = in_new_process(memory_over_shapes, callers)
        rows.append([callers, f"{half:.1f}", f"{whole:.1f}", f"{whole / half - 1:+.1%}"])
    print_table(["Callers", "MiB after 10,000 shapes", "After 20,000", "Growth"], rows)


def share_of_a_core(work: Callable[[], object]) -> float:
    used, start = time.process_time(), time.perf_counter()
    work()
    return (time.process_time() - used) / (time.perf_counter() - start)


def sparse_calls(spin: bool | None) -> list[object]:
    model, image = convolution(64, spin=spin), np.ones((1, 64, 28, 28), np.float32)
    busy_ms = median_ms(lambda: model.run([image]), 0.5)
    idle = share_of_a_core(lambda: time.sleep(2))
    times = []

    def call_now_and_then() -> None:
        for _ in range(100):
            start = time.perf_counter()
            model.run([image])
            times.append(time.perf_counter() - start)
            time.sleep(max(CALL_INTERVAL - times[-1], 0))

    share = share_of_a_core(call_now_and_then)
    return [
        spin,
        f"{busy_ms:.2f}",
        f"{statistics.median(times) * 1e3:.2f}",
        f"{share:.1%}",
        f"{idle:.2%}",
    ]


def spinning(_rounds: int) -> None:
    columns = [
        "`spin`",
        "ms, back to back",
        "ms, every 32 ms",
        "Share of a core then",
        "In 2 s idle",
    ]
    print_table(columns, [in_new_process(sparse_calls, spin) for spin in (None, True, False)])


def throughput(callers: int, cap: int) -> float:
    tenon.config.set_max_threads(cap)
    model, image = convolution(64), np.ones((1, 64, 56, 56), np.float32)
    model.run([image])
    done: list[None] = []
    start = time.perf_counter()

    def work() -> None:
        while time.perf_counter() < start + 1:
            model.run([image])
            done.append(None)

    run_together([work] * callers)
    return len(done) / (time.perf_counter() - start)


def callers(rounds: int) -> None:
    settings = {"The default cap": 0, "No cap": 16 * len(os.sched_getaffinity(0))}
    ratios: dict[str, list[float]] = {name: [] for name in settings}
    for _ in range(rounds):
        alone = in_new_process(throughput, 1, 0)
        for name, cap in settings.items():
            ratios[name].append(in_new_process(throughput, 16, cap) / alone)
    print_table(
        ["16 callers", "Runs a second, over one caller's"],
        [[name, spread(each)] for name, each in ratios.items()],
    )


def denormals(rounds: int) -> None:
    image = np.ones((1, 64, 56, 56), np.float32)
    tiny, plain = (
        functools.partial(convolution(64, weight).run, [image]) for weight in (1e-40, 0.01)
    )
    ratios = [median_ms(tiny, 0.3) / median_ms(plain, 0.3) for _ in range(rounds)]
    print(f"Weights of 1e-40 take {spread(ratios)} times as long as weights of 0.01.")


SECTIONS = {each.__name__: each for each in (large, shapes, spinning, callers, denormals)}


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench reliability", description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"of {', '.join(SECTIONS)}")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.sections if name not in SECTIONS]:
        parser.error(f"there is no section {unknown[0]}; there are {', '.join(SECTIONS)}")
    for name in arguments.sections or SECTIONS:
        SECTIONS[name](arguments.rounds)


if __name__ == "__main__":
    main()
