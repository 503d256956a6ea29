"""The steps that run `tenon check`."""

import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from checking import CheckError, Lines
from machine import ExitError
from model_steps import CUDNN_KERNEL, cudnn_options
from tenon_command import Tenon

OUTCOMES = ("passed", "failed", "declined", "excused")
MAX_LISTED = 40
MAX_REASONS = 5
# Each case's name matches exactly one of these, and they take similar times.
PARTS = ["A*", "[BDE]*", "Ca*", "C[!a]*", "F*", "[G-L]*", "M*", "[N-Q]*", "R*", "S*", "[!A-S]*"]
CONVOLUTIONS = ["Conv", "FusedConv"]


def check_part(tenon: Tenon, part: str, options: list[str]) -> Any:
    """The command's report, which it also prints if a case fails or none matches."""
    plugin = tenon.machine.folder / "lib" / "tenon" / "libtenon_cuda.so"
    try:
        return tenon.json("check", plugin, "--filter", part, "--threads", 1, *options)
    except ExitError as error:
        if not error.output:
            raise
        return json.loads(error.output)


def check_parts(tenon: Tenon, parts: list[str], options: list[str]) -> tuple[list[Any], list[str]]:
    """The reports of the parts that finished, and what became of the others."""
    with ThreadPoolExecutor(tenon.machine.jobs) as pool:
        futures = {part: pool.submit(check_part, tenon, part, options) for part in parts}
    reports = [future.result() for future in futures.values() if not future.exception()]
    lost = [
        f"{part}: {future.exception()}" for part, future in futures.items() if future.exception()
    ]
    return reports, lost


def describe_failures(cases: list[Any]) -> Lines:
    """One of each op and kind comes first, so that a common fault does not hide a rare one."""
    seen: Counter[tuple[str, str]] = Counter()
    ranked = []
    for case in cases:
        if case["outcome"] == "failed":
            seen[case["op"], case["kind"]] += 1
            line = f"{case['name']} ({case['kind']}): {case['message']}"
            ranked.append((seen[case["op"], case["kind"]], line))
    yield from (line for _, line in sorted(ranked)[:MAX_LISTED])
    if len(ranked) > MAX_LISTED:
        yield "in all: " + ", ".join(f"{n} {op} ({kind})" for (op, kind), n in seen.items())


def judge(reports: list[Any], lost: list[str]) -> Lines:
    cases = [case for report in reports for case in report["cases"]]
    counts = Counter(case["outcome"] for case in cases)
    yield ", ".join(f"{counts[outcome]} {outcome}" for outcome in OUTCOMES)
    reasons = Counter(case["message"] for case in cases if case["outcome"] == "declined")
    yield from (f"{n} declined: {reason}" for reason, n in reasons.most_common(MAX_REASONS))
    yield from describe_failures(cases)
    if lost:
        raise CheckError("\n".join([f"{len(lost)} parts gave no report", *lost]))
    if counts["failed"]:
        raise CheckError("to repeat a case: tenon check libtenon_cuda.so --filter NAME")
    if not counts["passed"]:
        raise CheckError("no case ran on the GPU")


def kernels_of(reports: list[Any], status: str) -> set[str]:
    kernels = [kernel for report in reports for kernel in report["kernels"]]
    return {kernel["name"] for kernel in kernels if kernel["status"] == status}


def conformance(tenon: Tenon, filters: list[str]) -> Lines:
    """The whole suite, unless there are filters."""
    tenon.capabilities()
    if filters:
        yield f"only {' '.join(filters)}"
    reports, lost = check_parts(tenon, filters or PARTS, [])
    yield f"kernels reached: {', '.join(sorted(kernels_of(reports, 'reached')))}"
    yield from judge(reports, lost)


def cudnn_conformance(tenon: Tenon) -> Lines:
    options = cudnn_options(tenon)
    tenon.capabilities()
    reports, lost = check_parts(tenon, CONVOLUTIONS, options)
    yield from judge(reports, lost)
    if CUDNN_KERNEL not in kernels_of(reports, "reached"):
        raise CheckError(f"no case reached {CUDNN_KERNEL}")
