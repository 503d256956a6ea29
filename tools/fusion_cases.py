"""The formulas of bench_fusion.py. Each is written once, over operators and a table of ops."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float32]
Tensor = Any  # of whichever runtime
Formula = Callable[..., Tensor]  # of the ops and then the inputs
Shapes = list[tuple[int, ...]]

WIDTH = 768
HEAD = 64
EPSILON = 1e-5


@dataclass(frozen=True)
class Ops:
    """Reductions and `concat` work along the last axis, which reductions keep."""

    exp: Callable[[Tensor], Tensor]
    erf: Callable[[Tensor], Tensor]
    sqrt: Callable[[Tensor], Tensor]
    maximum: Callable[[Tensor, Tensor], Tensor]
    row_max: Callable[[Tensor], Tensor]
    row_sum: Callable[[Tensor], Tensor]
    row_mean: Callable[[Tensor], Tensor]
    concat: Callable[[list[Tensor]], Tensor]
    transpose: Callable[[Tensor], Tensor]


NUMPY = Ops(
    exp=np.exp,
    erf=lambda x: np.fromiter(map(math.erf, x.flat), x.dtype, x.size).reshape(x.shape),
    sqrt=np.sqrt,
    maximum=np.maximum,
    row_max=lambda x: x.max(-1, keepdims=True),
    row_sum=lambda x: x.sum(-1, keepdims=True),
    row_mean=lambda x: x.mean(-1, keepdims=True),
    concat=lambda parts: np.concatenate(parts, -1),
    transpose=np.transpose,
)


def chain(ops: Ops, x: Tensor, y: Tensor) -> Tensor:
    return ops.maximum((x * 1.5 + y) * x - 0.25, y) / (y * y + 1.0)


def gelu(ops: Ops, x: Tensor) -> Tensor:
    return x * 0.5 * (ops.erf(x / math.sqrt(2)) + 1.0)


def softmax(ops: Ops, x: Tensor) -> Tensor:
    powers = ops.exp(x - ops.row_max(x))
    return powers / ops.row_sum(powers)


def layer_norm(ops: Ops, x: Tensor, scale: Tensor, shift: Tensor) -> Tensor:
    centred = x - ops.row_mean(x)
    return centred / ops.sqrt(ops.row_mean(centred * centred) + EPSILON) * scale + shift


def rms_norm(ops: Ops, x: Tensor, scale: Tensor) -> Tensor:
    return x / ops.sqrt(ops.row_mean(x * x) + EPSILON) * scale


def rotary(ops: Ops, x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    return x * cos + ops.concat([-x[..., HEAD // 2 :], x[..., : HEAD // 2]]) * sin


def transpose_add(ops: Ops, x: Tensor, y: Tensor) -> Tensor:
    return ops.transpose(x) + y


@dataclass(frozen=True)
class Case:
    name: str
    formula: Formula
    shapes: Callable[[int], Shapes]  # of the inputs, for a result of that many times WIDTH elements

    def inputs(self, rows: int) -> list[Array]:
        random = np.random.default_rng(0)
        return [random.random(shape, np.float32) * 6 - 3 for shape in self.shapes(rows)]

    def expected(self, rows: int) -> Array:
        wide = [array.astype(np.float64) for array in self.inputs(rows)]
        return np.ascontiguousarray(self.formula(NUMPY, *wide), np.float32)

    def bytes_moved(self, rows: int) -> int:
        """The least possible: each input is read once, and the result is written once."""
        return 4 * (sum(math.prod(shape) for shape in self.shapes(rows)) + rows * WIDTH)


CASES = [
    Case("Eight-op chain", chain, lambda n: [(n, WIDTH), (n, WIDTH)]),
    Case("GELU", gelu, lambda n: [(n, WIDTH)]),
    Case("Softmax", softmax, lambda n: [(n, WIDTH)]),
    Case("Layer norm", layer_norm, lambda n: [(n, WIDTH), (WIDTH,), (WIDTH,)]),
    Case("RMS norm", rms_norm, lambda n: [(n, WIDTH), (WIDTH,)]),
    Case("Rotary", rotary, lambda n: [(n, WIDTH // HEAD, HEAD), (n, 1, HEAD), (n, 1, HEAD)]),
    Case("Transpose and add", transpose_add, lambda n: [(n, WIDTH), (WIDTH, n)]),
]

# Pays for what a runtime does once in a process, such as starting its compiler and its threads.
WARM_UP = Case("Warm-up", lambda ops, x: ops.row_sum(ops.sqrt(x + 4.0)), lambda n: [(n, 1000)])
