"""Checks Tenon's CUDA plugin on this machine, in under eight minutes, and writes one report.

It goes on past a failure. The exit status is 1 if any step failed.
"""

import argparse
import importlib.util
import os
import platform
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

import steps
from tenon_command import CheckError, Tenon

HERE = Path(__file__).resolve().parent
SECONDS = 450

Step = Callable[[Tenon], steps.Lines]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--report", type=Path, default="report.txt", metavar="FILE")
    parser.add_argument("--sanitizer", metavar="PROGRAM", help="the path of compute-sanitizer")
    parser.add_argument(
        "--stand-in", type=Path, metavar="FOLDER", help="rehearse on the libraries in this folder"
    )
    return parser.parse_args()


def environment_for(runtime: Path, stand_in: Path | None) -> dict[str, str]:
    environment = {k: v for k, v in os.environ.items() if k != "TENON_PLUGIN_PATH"}
    folders = [stand_in and stand_in.resolve(), runtime / "lib", os.environ.get("LD_LIBRARY_PATH")]
    environment["LD_LIBRARY_PATH"] = ":".join(str(folder) for folder in folders if folder)
    # If the loader does not know the toolkit, the libraries that came with PyTorch will do.
    wheels = importlib.util.find_spec("nvidia")
    for folder in (wheels and wheels.submodule_search_locations) or []:
        for home in Path(folder).glob("cu[0-9]*"):
            environment.setdefault("CUDA_HOME", str(home))
    return environment


def find_sanitizer() -> str | None:
    home = os.environ.get("CUDA_HOME", "/usr/local/cuda")
    return shutil.which("compute-sanitizer") or shutil.which(f"{home}/bin/compute-sanitizer")


def list_steps(rehearsal: bool, sanitizer: str | None) -> dict[str, Step]:
    """What tells most comes first, in case the time runs out."""
    listed: dict[str, Step] = {"devices": steps.devices, "TF32": steps.tf32}
    for setting in ("off", "on"):
        listed[f"model, TF32 {setting}"] = partial(steps.model, setting=setting)
    for precision in steps.TOLERANCES:
        listed[f"matmul in {precision}"] = partial(steps.conformance, precision=precision)
    listed["compute-sanitizer"] = partial(steps.sanitizer, program=sanitizer)
    for size in [64] if rehearsal else [4096, 1024]:
        for setting in ("on", "off"):
            listed[f"benchmark {size}x{size}x{size}, TF32 {setting}"] = partial(
                steps.benchmark,
                size=size,
                setting=setting,
                rounds=1 if rehearsal else 3,
                torch_device="cpu" if rehearsal else "cuda",
            )
    return listed


def attempt(step: Step, tenon: Tenon) -> tuple[str, list[str]]:
    """The outcome, and all that the step said before it."""
    lines: list[str] = []
    try:
        lines.extend(step(tenon))
    except steps.SkipError as reason:
        return "SKIPPED", [*lines, str(reason)]
    except CheckError as error:
        return "FAILED", [*lines, *str(error).splitlines()]
    except Exception as error:  # a fault in one step must not cost the others
        return "FAILED", [*lines, repr(error)]
    return "PASSED", lines


def main() -> None:
    arguments = parse_arguments()
    rehearsal = arguments.stand_in is not None
    # The real tool has nothing to watch in the stand-in.
    sanitizer = arguments.sanitizer or (None if rehearsal else find_sanitizer())
    outcomes: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as name, arguments.report.open("w") as report:

        def write(*lines: str) -> None:
            for file in (sys.stdout, report):
                print(*lines, sep="\n", file=file, flush=True)

        write(f"Tenon's CUDA plugin on {platform.platform()}")
        if rehearsal:
            write("REHEARSAL on the stand-in: no GPU was used, and the times mean nothing.")
        folder = Path(name)
        subprocess.run(["tar", "-xzf", HERE / "runtime.tar.gz", "-C", folder], check=True)
        tenon = Tenon(folder, environment_for(folder, arguments.stand_in), SECONDS)
        for title, step in list_steps(rehearsal, sanitizer).items():
            start = time.monotonic()
            outcome, lines = attempt(step, tenon)
            outcomes[outcome] += 1
            heading = f"{outcome} {title} ({time.monotonic() - start:.1f} s)"
            write("", heading, *(f"  {line}" for line in lines))
        kinds = ("PASSED", "FAILED", "SKIPPED")
        write("", ", ".join(f"{outcomes[kind]} {kind.lower()}" for kind in kinds))
    sys.exit(1 if outcomes["FAILED"] else 0)


if __name__ == "__main__":
    main()
