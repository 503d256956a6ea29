"""Compares Tenon with ONNX Runtime and OpenVINO on real models, and prints tables in Markdown."""

import argparse
import importlib.metadata
import sys
import time
from pathlib import Path

from bench import costs, rows, speed
from bench.machine import describe_processor
from bench.runtimes import OPENVINO, ORT
from bench.session import Session

SECTIONS = {
    "speed": speed.suite,
    "one-thread": speed.one_thread,
    "outside": speed.outside,
    "start": costs.start,
    "shapes": costs.new_shapes,
    "callers": speed.callers,
    "bf16": speed.bfloat16,
}
PACKAGES = {ORT: "onnxruntime", OPENVINO: "openvino"}
CHART = Path("docs/performance.svg")


def parse_arguments() -> tuple[list[str], Session]:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    add = parser.add_argument
    add("sections", nargs="*", metavar="SECTION", help=f"of {', '.join(SECTIONS)}; else all")
    add("--only", action="append", default=[], metavar="TEXT", help="rows with this in their name")
    add("--threads", type=int, default=2)
    add("--rounds", type=int, default=7)
    add("--seconds", type=float, default=0.3, help="for each runtime in each round")
    add("--without-openvino", action="store_true")
    add("--chart", type=Path, metavar="FILE", help=f"for `speed`; a run of everything: {CHART}")
    add("--build", type=Path, default=Path("build"))
    given = parser.parse_args()
    if unknown := [name for name in given.sections if name not in SECTIONS]:
        parser.error(f"there is no section {unknown[0]}; there are {', '.join(SECTIONS)}")
    if min(given.threads, given.rounds) < 1:
        parser.error("--threads and --rounds must be at least 1")
    peers = [ORT] if given.without_openvino else [ORT, OPENVINO]
    is_whole = not (given.sections or given.only or given.without_openvino)
    chart = given.chart or (CHART if is_whole else None)
    session = Session(
        given.build, given.threads, given.rounds, given.seconds, given.only, peers, chart
    )
    if not session.chosen(rows.SUITE + rows.OUTSIDE + rows.NEW_SHAPES):
        parser.error(f"no row has '{given.only[0]}' in its name")
    return given.sections or list(SECTIONS), session


def main() -> None:
    sections, session = parse_arguments()
    versions = [f"{peer} {importlib.metadata.version(PACKAGES[peer])}" for peer in session.peers]
    print(f"{describe_processor(session.build, session.threads)}; {', '.join(versions)}.")
    print(f"Ratios are medians over {session.rounds} rounds, with their range.", flush=True)
    for name in sections:
        start = time.perf_counter()
        SECTIONS[name](session)
        print(f"({name} took {time.perf_counter() - start:.0f} s)", file=sys.stderr)
    if session.faults:
        sys.exit("\n".join(session.faults))


if __name__ == "__main__":
    main()
