"""Compares real models with ONNX Runtime, and prints the table for docs/models.md."""

import argparse
import sys

from model_zoo import UnavailableError

import tenon
from models import all_cases
from models.case import Case
from models.measure import Comparison


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def report(case: Case, arguments: argparse.Namespace) -> list[str]:
    """Prints the case's rows, and gives its faults."""
    comparison = Comparison(case, arguments.threads, arguments.device)
    faults = []
    heading = [case.name, case.origin]
    for label, use in case.uses.items():
        outcome = comparison.check(use)
        times = []
        if arguments.rounds > 0:
            times = [
                f"{ms:.1f}" for ms in comparison.time(use, arguments.rounds, arguments.seconds)
            ]
        print_row(*heading, label, f"{outcome.error:.0e}", *times, f"{outcome.reference_share:.1%}")
        heading = ["", ""]
        faults += [f"{label}: {fault}" for fault in outcome.faults]
    return faults


def main() -> None:
    cases = {case.name: case for case in all_cases()}
    parser = argparse.ArgumentParser(prog="./dev models", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(cases)}")
    parser.add_argument("--device", default="CPU")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3, help="of timing; 0 only compares")
    parser.add_argument("--seconds", type=float, default=0.5, help="for each runtime in a round")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if name not in cases]:
        parser.error(f"there is no case {unknown[0]}; there are {', '.join(cases)}")

    times = ["Tenon ms", "ORT ms"] if arguments.rounds > 0 else []
    columns = ["Model", "File", "Input", "Error", *times, "In reference kernels"]
    print_row(*columns)
    print("|---" * len(columns) + "|")
    faults = []
    for name in arguments.names or cases:
        try:
            faults += [f"{name}, {fault}" for fault in report(cases[name], arguments)]
        except UnavailableError as error:
            print_row(name, f"skipped: {error}")
        except tenon.errors.OpError as error:
            faults.append(f"{name}: {error}")
    if faults:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()
