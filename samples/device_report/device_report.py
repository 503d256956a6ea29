"""Runs one model on every device, and reports its speed, its error and the precision it used."""

import argparse
import statistics
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

import tenon

sys.path.append(str(Path(__file__).resolve().parents[1] / "common"))
import errors
from hub import model_file
from tokenizer import read_tokenizer

Arrays = dict[str, Any]

SENTENCE = "The joiner cut a tenon on each rail and a mortise in each leg."
# What a device may be permitted. It is free to use more precision than that.
PERMISSIONS: dict[str, dict[str, Any]] = {
    "float32": {"tf32": False},
    "tf32": {"tf32": True},
    "bfloat16": {"tf32": False, "precision": "bfloat16"},
}
ROW = "{:<12} {:<10} {:>10} {:>8}  {:>9}  {}"


def sentence(model: str) -> Arrays:
    ids = np.array([read_tokenizer(model).encode(SENTENCE, padding=None).ids])
    mask = np.ones_like(ids)
    return {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}


def error(actual: Any, expected: Any) -> float:
    """The largest difference over the largest finite element. A stray NaN gives NaN."""
    actual, expected = np.asarray(actual, np.float64), np.asarray(expected, np.float64)
    differs = (actual != expected) & ~(np.isnan(actual) & np.isnan(expected))
    scale = np.abs(expected[np.isfinite(expected)]).max(initial=0) or 1
    return float(np.abs(actual[differs] - expected[differs]).max(initial=0) / scale)


def milliseconds(model: tenon.Model, inputs: Arrays, seconds: float) -> float:
    times: list[float] = []
    end = time.perf_counter() + seconds
    while not times or time.perf_counter() < end:
        start = time.perf_counter()
        model.run(inputs)
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def report(path: Path, device: str, inputs: Arrays, expected: Arrays, seconds: float) -> None:
    """A row for each permission that changes what the device does."""
    seen: list[object] = []
    for permitted, options in PERMISSIONS.items():
        try:
            model = tenon.load(path, device, fallback="allow", **options)
            steps = model.profile(inputs)  # also warms the model up
            used = sorted({step.precision for step in steps if "float" in step.result} - {""})
            if used in seen:
                continue
            seen.append(used)
            outputs = model.run(inputs)
            speed = milliseconds(model, inputs, seconds)
        except tenon.errors.OpError as failure:
            if failure.message not in seen:
                print(f"{device:<12} {permitted:<10} failed: {failure}", flush=True)
            seen.append(failure.message)
            continue
        worst = np.max([error(outputs[name], expected[name]) for name in expected])
        fallbacks = f"{sum(bool(step.refusal) for step in steps)}/{len(steps)}"
        cells = device, permitted, f"{speed:.3f}", f"{worst:.1e}", fallbacks, ", ".join(used)
        print(ROW.format(*cells), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--model",
        default="Xenova/all-MiniLM-L6-v2",
        help="a repository on huggingface.co, or a folder (default: %(default)s)",
    )
    parser.add_argument("--onnx", default="onnx/model.onnx", help="the ONNX file in it")
    parser.add_argument("--inputs", help="an .npz file (default: a sentence, by tokenizer.json)")
    parser.add_argument("--device", action="append", help="only this one; may be repeated")
    parser.add_argument("--seconds", type=float, default=1, help="to time each row for")
    options = parser.parse_args()

    chosen = [tenon.config.find_device(name) for name in options.device or []]
    path = model_file(options.model, options.onnx)
    inputs = dict(np.load(options.inputs)) if options.inputs else sentence(options.model)
    expected = tenon.load(path, "REFERENCE", tf32=False, optimize=False).run(inputs)

    print(ROW.format("Device", "Permitted", "ms", "Error", "Fallbacks", "Used"))
    for device in chosen or tenon.config.list_devices():
        report(path, device.name, inputs, expected, options.seconds)


if __name__ == "__main__":
    errors.run(main)
