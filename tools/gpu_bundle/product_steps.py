"""The steps that check matrix products."""

import cases
import numpy as np
from checking import CheckError, Lines, SkipError, relative_error
from tenon_command import ON_REFERENCE, Tenon, on_gpu

# Of the largest element. The reference rounds after the product, the bias and the residual and the
# GPU once, which is four half-steps of a 16-bit type. TF32 may truncate both operands by a step.
TOLERANCES = {"float64": 1e-12, "float32": 1e-5, "tf32": 2**-9, "float16": 2**-9, "bfloat16": 2**-6}


def product_errors(tenon: Tenon, group: list[cases.Product], precision: str) -> list[float]:
    job = tenon.save(cases.products(group, "float32" if precision == "tf32" else precision))
    options = on_gpu("on" if precision == "tf32" else "off")
    steps = tenon.steps(*job, *options)
    fused = sum(step["op"] == "FusedMatMul" for step in steps)
    if fused != sum(bool(case.epilogue) for case in group):
        raise CheckError(f"only {fused} of the epilogues were fused")
    pairs = zip(tenon.run(*job, *options), tenon.run(*job, *ON_REFERENCE), strict=True)
    # The operands are of size 1, and a lone sum of them may cancel to nearly nothing.
    return [relative_error(actual, expected, floor=1) for actual, expected in pairs]


def products(tenon: Tenon, precision: str) -> Lines:
    gpu = tenon.capabilities()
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
    has_tf32 = tenon.capabilities()["tf32"]
    job = tenon.save(cases.tf32_example())
    wrong = []
    for label, setting, variables, rounds in [
        ("on", "on", {}, has_tf32),
        ("off", "off", {}, False),
        ("on, under NVIDIA_TF32_OVERRIDE=0", "on", {"NVIDIA_TF32_OVERRIDE": "0"}, False),
    ]:
        (y,) = tenon.run(*job, *on_gpu(setting), **variables)
        steps = tenon.steps(*job, *on_gpu(setting), **variables)
        (precision,) = (step["precision"] for step in steps if step["op"] == "MatMul")
        yield f"{label}: {y.min():.4f} to {y.max():.4f}, reported as {precision}"
        right = (y == 1024).all() if rounds else (np.abs(y - 1024.1) <= 0.02).all()
        if not right or precision != ("tf32" if rounds else "float32"):
            wrong.append(f"{label} should give {'1024 in tf32' if rounds else '1024.1 in float32'}")
    if wrong:
        raise CheckError("; ".join(wrong))
