"""Programs whose speed is that of memory, each with the result that NumPy gives."""

from collections.abc import Callable

import numpy as np
from cases import Program, normal
from checking import Array

EPSILON = 1e-5

Chain = Callable[[int, int], tuple[Program, Array]]  # of the rows and the columns


def eight_ops(rows: int, columns: int) -> tuple[Program, Array]:
    program = Program()
    node = program.node
    x, y = normal(0, rows, columns), normal(1, rows, columns)
    a, b = program.input(x), program.input(y)
    scaled = node("Add", node("Mul", a, "float32[]{1.5}"), b)
    above = node("Max", node("Sub", node("Mul", scaled, a), "float32[]{0.25}"), b)
    program.outputs = [node("Div", above, node("Add", node("Mul", b, b), "float32[]{1}"))]
    return program, np.maximum((x * 1.5 + y) * x - 0.25, y) / (y * y + 1)


def softmax(rows: int, columns: int) -> tuple[Program, Array]:
    program = Program()
    x = normal(0, rows, columns)
    program.outputs = [program.node("Softmax", program.input(x), axis=1)]
    powers = np.exp(x - x.max(1, keepdims=True))
    return program, powers / powers.sum(1, keepdims=True)


def layer_norm(rows: int, columns: int) -> tuple[Program, Array]:
    program = Program()
    x, scale, shift = normal(0, rows, columns), normal(1, columns), normal(2, columns)
    operands = [program.input(values) for values in (x, scale, shift)]
    program.outputs = [program.node("LayerNorm", *operands, epsilon=EPSILON)]
    deviation = np.sqrt(x.var(1, keepdims=True) + EPSILON)
    return program, (x - x.mean(1, keepdims=True)) / deviation * scale + shift


CHAINS: dict[str, Chain] = {"eight ops": eight_ops, "softmax": softmax, "layer norm": layer_norm}
