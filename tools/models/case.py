"""What a family says about a model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]
# One call of a loaded model, in either runtime: inputs by name to outputs by name.
Run = Callable[[Arrays], Arrays]
# Takes a `Run` for each of the case's files, calls them as a user would, and gives the arrays to
# compare. It is called several times for each runtime, and only the time in its runs is counted.
Use = Callable[..., Arrays]


@dataclass(frozen=True)
class Case:
    name: str  # for the command line, such as "bert"
    origin: str  # for the table: whose weights, and what wrote the file
    # Downloads or exports the model, or raises `model_zoo.UnavailableError`.
    files: Callable[[], Path | Sequence[Path]]
    # Two or more, at different sizes, each under a label for the table.
    uses: Mapping[str, Use]
    # On a float array's error, over its largest element. Other arrays must be equal.
    bound: float = 1e-4
    # Small, and needs no PyTorch, so that `./dev test` runs it.
    everyday: bool = False


def once(inputs: Callable[..., Arrays], *arguments: object) -> Use:
    """One run on `inputs(*arguments)`, of which every output is compared."""
    return lambda run: run(inputs(*arguments))
