"""The steps that run a short set under compute-sanitizer."""

import shutil
from collections.abc import Iterator

import cases
from checking import CheckError, Lines, SkipError
from machine import TOOLKIT
from model_files import ARCHITECTURES, Model
from tenon_command import Tenon, on_gpu

Subjects = Iterator[tuple[str, list[object]]]  # labels, and the arguments that name a program

CLEAN_SUMMARIES = {
    "memcheck": "ERROR SUMMARY: 0 errors",
    "racecheck": "RACECHECK SUMMARY: 0 hazards displayed",
}


def find_sanitizer() -> str | None:
    return shutil.which("compute-sanitizer") or shutil.which(TOOLKIT / "bin" / "compute-sanitizer")


def subjects(tenon: Tenon, tool: str) -> Subjects:
    """The kernels that use shared memory, and for memcheck those of every other kind."""
    yield "reductions", [*tenon.save(cases.reductions())]
    job: list[object] = [*tenon.save(cases.attentions())]
    if all(step["op"] != "Attention" for step in tenon.steps(*job, *on_gpu("on"))):
        raise CheckError("attention was decomposed, so its kernel would not be checked")
    yield "attention", job
    if tool == "racecheck":
        return
    for name in ARCHITECTURES["small"]:
        yield f"a small {name}", Model(name, "small", tenon.folder).job()
    short_set = cases.PRODUCTS[::7]
    for dtype in ("float32", "float16"):
        yield f"{len(short_set)} {dtype} products", [*tenon.save(cases.products(short_set, dtype))]


def sanitize(tenon: Tenon, tool: str, program: str | None) -> Lines:
    if program is None and not tenon.machine.is_rehearsal:
        raise SkipError("compute-sanitizer is not on the PATH or in the toolkit; give --sanitizer")
    # Libraries probe with calls that fail, and the plugin reports the failures that matter.
    under = [program, "--tool", tool, "--report-api-errors", "no", "--error-exitcode", "9"]
    # `bench` runs often enough to record and to replay. The slower tool needs only the kernels.
    command = ["bench", "--seconds", "0.001"] if tool == "memcheck" else ["run"]
    failures = 0
    for label, job in subjects(tenon, tool):
        try:
            output = tenon.call(*command, *job, *on_gpu("on"), under=under if program else [])
            if program and CLEAN_SUMMARIES[tool] not in output:
                raise CheckError(f"no clean summary in: {output[-1000:]}")
            yield f"{label}: {'nothing found' if program else 'ran without the sanitizer'}"
        except CheckError as error:
            if "Device not supported" in str(error):
                raise SkipError("compute-sanitizer does not support this device") from None
            failures += 1
            yield from f"{label}: {error}".splitlines()
    if failures:
        raise CheckError(f"{failures} of the programs did not run cleanly")
    if program is None:
        raise SkipError("compute-sanitizer has nothing to watch in the stand-in")
