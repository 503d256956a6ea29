"""The checks. Each is a function that gives lines for the report, or raises."""

import importlib.util
import statistics
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cases
import numpy as np
from numpy.typing import NDArray
from tenon_command import CheckError, Tenon

Lines = Iterator[str]

ON_REFERENCE = ["--device", "REFERENCE", "--no-optimize"]
# Of the largest element. The reference rounds after the product, the bias and the residual and the
# GPU once, which is four half-steps of a 16-bit type. TF32 may truncate both operands by a step.
TOLERANCES = {"float64": 1e-12, "float32": 1e-5, "tf32": 2**-9, "float16": 2**-9, "bfloat16": 2**-6}
# Of a whole model, with TF32 off and on.
MODEL_TOLERANCES = {"off": 1e-4, "on": 1e-2}
CHAIN_LENGTH = 16


class SkipError(Exception):
    """The check cannot be made on this machine. The message says why."""


def on_gpu(tf32: str) -> list[str]:
    return ["--device", "CUDA", "--tf32", tf32]


def relative_error(actual: NDArray[Any], expected: NDArray[Any], floor: float = 0) -> float:
    """Infinite for a NaN or a wrong shape. `floor` is the least that it is relative to."""
    if actual.shape != expected.shape or np.isnan(actual).any():
        return float("inf")
    return float(np.abs(actual - expected).max() / max(np.abs(expected).max(), floor))


def capabilities(tenon: Tenon) -> Any:
    """Those of the first GPU."""
    report = tenon.json("devices")
    for device in report["devices"]:
        if device["name"] == "CUDA:0":
            return device["capabilities"]
    raise CheckError(f"there is no CUDA device: {report['unavailable'].get('CUDA', 'no plugin')}")


def devices(tenon: Tenon) -> Lines:
    yield from tenon.call("devices").splitlines()
    capabilities(tenon)


def product_errors(tenon: Tenon, group: list[cases.Product], precision: str) -> list[float]:
    job = tenon.save(cases.products(group, "float32" if precision == "tf32" else precision))
    options = on_gpu("on" if precision == "tf32" else "off")
    steps = tenon.products(*job, *options)
    fused = sum(step["op"] == "FusedMatMul" for step in steps)
    if fused != sum(bool(case.epilogue) for case in group):
        raise CheckError(f"only {fused} of the epilogues were fused")
    pairs = zip(tenon.run(*job, *options), tenon.run(*job, *ON_REFERENCE), strict=True)
    # The operands are of size 1, and a lone sum of them may cancel to nearly nothing.
    return [relative_error(actual, expected, floor=1) for actual, expected in pairs]


def conformance(tenon: Tenon, precision: str) -> Lines:
    gpu = capabilities(tenon)
    if precision == "tf32" and not gpu["tf32"]:
        raise SkipError("the GPU has no TF32")
    if precision == "bfloat16" and gpu["compute_capability"][0] < 8:
        raise SkipError("the GPU has no bfloat16")
    tolerance = TOLERANCES[precision]
    # Starting CUDA is slow, so cases share a process. A group that fails is halved to find why.
    groups, errors, failures = [cases.PRODUCTS], [], 0
    while groups and failures < 2:
        group = groups.pop()
        try:
            errors += list(zip(group, product_errors(tenon, group, precision), strict=True))
        except CheckError as error:
            if len(group) > 1:
                groups += [group[len(group) // 2 :], group[: len(group) // 2]]
            else:
                failures += 1
                yield f"{group[0]}: {error}"
    wrong = [f"{case}: error {error:.2g}" for case, error in errors if error > tolerance]
    yield from wrong
    largest = max((error for _, error in errors), default=float("nan"))
    yield f"{len(errors)} of {len(cases.PRODUCTS)} cases ran; largest error {largest:.2g}"
    if wrong or failures:
        raise CheckError(f"not every case is within {tolerance:.2g} of REFERENCE")


def tf32(tenon: Tenon) -> Lines:
    has_tf32 = capabilities(tenon)["tf32"]
    job = tenon.save(cases.tf32_example())
    wrong = []
    for label, setting, variables, rounds in [
        ("on", "on", {}, has_tf32),
        ("off", "off", {}, False),
        ("on, under NVIDIA_TF32_OVERRIDE=0", "on", {"NVIDIA_TF32_OVERRIDE": "0"}, False),
    ]:
        (y,) = tenon.run(*job, *on_gpu(setting), **variables)
        precision = tenon.products(*job, *on_gpu(setting), **variables)[0]["precision"]
        yield f"{label}: {y.min():.4f} to {y.max():.4f}, reported as {precision}"
        right = (y == 1024).all() if rounds else (np.abs(y - 1024.1) <= 0.02).all()
        if not right or precision != ("tf32" if rounds else "float32"):
            wrong.append(f"{label} should give {'1024 in tf32' if rounds else '1024.1 in float32'}")
    if wrong:
        raise CheckError("; ".join(wrong))


def model(tenon: Tenon, setting: str) -> Lines:
    job = tenon.save(cases.encoder())
    count = len(tenon.products(*job, *on_gpu(setting)))
    error = relative_error(tenon.run(*job, *on_gpu(setting))[0], tenon.run(*job, *ON_REFERENCE)[0])
    yield f"a transformer encoder with {count} products on the GPU: error {error:.2g}"
    if error > MODEL_TOLERANCES[setting]:
        raise CheckError(f"it is not within {MODEL_TOLERANCES[setting]} of REFERENCE")


def sanitizer(tenon: Tenon, program: str | None) -> Lines:
    if program is None:
        raise SkipError("compute-sanitizer is not available")
    capabilities(tenon)
    # Libraries probe with calls that fail, and the plugin reports the failures that matter.
    under = [program, "--tool", "memcheck", "--report-api-errors", "no", "--error-exitcode", "9"]
    short_set = cases.PRODUCTS[::7]
    for label, subject in [
        (f"{len(short_set)} float32 products", cases.products(short_set, "float32")),
        (f"{len(short_set)} float16 products", cases.products(short_set, "float16")),
        ("the encoder", cases.encoder(layers=1)),
    ]:
        try:
            output = tenon.call("run", *tenon.save(subject), *on_gpu("on"), under=under)
        except CheckError as error:
            if "Device not supported" in str(error):
                raise SkipError("compute-sanitizer does not support this device") from None
            raise
        if "ERROR SUMMARY: 0 errors" not in output:
            raise CheckError(f"{label}: no clean summary in: {output[-1000:]}")
        yield f"{label}: no errors"


def benchmark(tenon: Tenon, size: int, setting: str, rounds: int, torch_device: str) -> Lines:
    """The time of one product, from its launch to the end of the wait for it."""
    job = [*tenon.save(cases.chain(size, CHAIN_LENGTH)), *on_gpu(setting)]

    def time_tenon() -> float:
        return float(statistics.median(step["ms"] for step in tenon.products(*job)))

    def time_torch() -> float:
        script = Path(__file__).resolve().with_name("torch_chain.py")
        return float(tenon.execute([sys.executable, script, torch_device, setting, CHAIN_LENGTH]))

    def speed(times: list[float]) -> str:
        median = statistics.median(times)
        return f"{median:.4f} ms, {2 * size**3 / median / 1e9:.1f} TFLOP/s"

    if importlib.util.find_spec("torch") is None:
        yield f"Tenon    {speed([time_tenon()])}"
        raise SkipError("PyTorch is not installed")
    pairs = [(time_tenon(), time_torch()) for _ in range(rounds)]
    ratios = [theirs / ours for ours, theirs in pairs]
    yield f"Tenon    {speed([ours for ours, _ in pairs])}"
    yield f"PyTorch  {speed([theirs for _, theirs in pairs])}"
    yield (
        f"PyTorch's time over Tenon's: {statistics.median(ratios):.2f} "
        f"({min(ratios):.2f} to {max(ratios):.2f} in {rounds} rounds)"
    )
    error = relative_error(tenon.run(*job)[0], np.load(tenon.folder / "torch.npy"))
    yield f"their results differ by {error:.2g}"
    if error > MODEL_TOLERANCES[setting]:
        raise CheckError(f"the results are not within {MODEL_TOLERANCES[setting]} of each other")
