"""Times models with their weights built in, fed as guaranteed inputs, and fed plainly."""

import argparse
import statistics
import sys
import time
from collections.abc import Callable

import model_zoo
import numpy as np
import onnx
from bench.figures import ACCURACY
from bench.rows import Row, named
from bench.runtimes import Arrays

import tenon


def with_weights_as_inputs(model: onnx.ModelProto) -> tuple[bytes, Arrays]:
    weights = {}
    for initializer in list(model.graph.initializer):
        array = onnx.numpy_helper.to_array(initializer)
        if array.dtype == np.float32 and array.size > 1:
            weights[initializer.name] = array
            model.graph.initializer.remove(initializer)
            spec = (initializer.name, initializer.data_type, array.shape)
            model.graph.input.append(onnx.helper.make_tensor_value_info(*spec))
    return model.SerializeToString(), weights


def median_seconds(runs: dict[str, Callable[[], Arrays]], seconds: float) -> dict[str, float]:
    """They take turns run by run, so that a change in the machine's speed meets them all."""
    times: dict[str, list[float]] = {name: [] for name in runs}
    end = time.perf_counter() + seconds
    while time.perf_counter() < end:
        for name, run in runs.items():
            run()  # so that its weights are in the caches, as they are for a model that runs alone
            start = time.perf_counter()
            run()
            times[name].append(time.perf_counter() - start)
    return {name: statistics.median(samples) for name, samples in times.items()}


def compare(row: Row, arguments: argparse.Namespace) -> str:
    """One row of the table."""
    contents, weights = with_weights_as_inputs(onnx.load(row.model.file()))
    built_in = tenon.load(row.model.file(), "CPU")
    guaranteed = tenon.load(contents, "CPU", const_inputs=list(weights))
    plain = tenon.load(contents, "CPU")
    (inputs,) = row.feeds()
    fed = inputs | weights
    runs: dict[str, Callable[[], Arrays]] = {
        "built in": lambda: built_in.run(inputs),
        "guaranteed": lambda: guaranteed.run(fed),
        "plain": lambda: plain.run(fed),
    }
    expected = runs["built in"]()
    for name, run in runs.items():
        for key, actual in run().items():
            if not np.abs(actual - expected[key]).max() <= ACCURACY * np.abs(expected[key]).max():
                sys.exit(f"{row.name}: the outputs differ with the weights {name}")
    rounds = [median_seconds(runs, arguments.seconds) for _ in range(arguments.rounds)]

    def ratio(above: str, below: str) -> str:
        ratios = [times[above] / times[below] for times in rounds]
        return f"{statistics.median(ratios):.3f} ({min(ratios):.3f}-{max(ratios):.3f})"

    milliseconds = 1e3 * statistics.median(times["built in"] for times in rounds)
    cells = [
        len(weights),
        f"{milliseconds:.1f}",
        ratio("guaranteed", "built in"),
        ratio("plain", "guaranteed"),
    ]
    return f"| {row.name} | {' | '.join(map(str, cells))} |"


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench constants", description=__doc__)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--seconds", type=float, default=3, help="for each round")
    arguments = parser.parse_args()
    tenon.config.set_intra_op_threads(arguments.threads)
    print("| Model | Weights | Built in, ms | Guaranteed / built in | Plain / guaranteed |")
    print("|---|---|---|---|---|", flush=True)
    for row in named("MiniLM 1x16", "MiniLM 1x128", "MobileNetV2", "ResNet-50"):
        try:
            print(compare(row, arguments), flush=True)
        except model_zoo.UnavailableError as error:
            print(f"| {row.name} | skipped: {error} |")


if __name__ == "__main__":
    main()
