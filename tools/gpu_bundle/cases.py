"""The programs that the bundle runs, in the graph's text form, with random inputs."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]
Shape = tuple[int, ...]


@dataclass
class Program:
    inputs: Arrays = field(default_factory=dict)
    nodes: list[str] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)
    constants: list[str] = field(default_factory=list)  # inputs to pass as --const

    def input(self, values: NDArray[Any], constant: bool = False) -> str:
        name = f"in{len(self.inputs)}"
        self.inputs[name] = values
        if constant:
            self.constants.append(name)
        return f"%{name}"

    def node(self, op: str, *operands: str, **attributes: object) -> str:
        name = f"%v{len(self.nodes)}"
        listed = ", ".join(f"{key} = {value}" for key, value in attributes.items())
        self.nodes.append(f"{name} = {op}({', '.join(operands)})" + (listed and f" {{{listed}}}"))
        return name

    def text(self) -> str:
        inputs = [f"input %{name}: {x.dtype}{list(x.shape)}" for name, x in self.inputs.items()]
        ending = f"return {', '.join(self.outputs)}\n"
        return "\n".join(["tenon_graph 1", *inputs, *self.nodes, ending])


@dataclass(frozen=True)
class Product:
    """Shapes are those after the transposes. `epilogue` has any of bias, residual and relu."""

    a: Shape
    b: Shape
    transpose_a: bool = False
    transpose_b: bool = False
    epilogue: str = ""

    def __str__(self) -> str:
        a, b = "T" * self.transpose_a, "T" * self.transpose_b
        return f"{list(self.a)}{a} x {list(self.b)}{b} {self.epilogue}".strip()


PRODUCT_SHAPES: list[tuple[Shape, Shape]] = [
    ((1, 1), (1, 1)),
    ((1, 33), (33, 17)),
    ((19, 33), (33, 1)),
    ((5, 1), (1, 7)),
    ((7, 13), (13, 5)),
    ((64, 128), (128, 32)),
    ((8, 2048), (2048, 8)),  # deep enough to be split
    ((3, 7, 33), (33, 5)),
    ((7, 33), (3, 33, 5)),
    ((2, 3, 16, 32), (2, 3, 32, 16)),
    ((2, 1, 7, 33), (3, 33, 5)),  # several calls, at odd addresses
]
EPILOGUES = ["bias", "relu", "residual", "bias relu", "bias residual relu"]
PRODUCTS = [
    *(
        Product(a, b, transpose_a, transpose_b)
        for a, b in PRODUCT_SHAPES
        for transpose_a in (False, True)
        for transpose_b in (False, True)
    ),
    *(Product(a, b, epilogue=epilogue) for a, b in PRODUCT_SHAPES for epilogue in EPILOGUES),
    Product((70000, 2, 2), (70000, 2, 2)),  # more matrices than a grid has layers
]


def stored(shape: Shape, transposed: bool) -> Shape:
    return (*shape[:-2], shape[-1], shape[-2]) if transposed else shape


def products(cases: list[Product], dtype: str) -> Program:
    """An output for each case. Files hold float64, since NumPy has no bfloat16."""
    program = Program()
    random = np.random.default_rng(0)

    def operand(shape: Shape) -> str:
        return program.node("Cast", program.input(random.uniform(-1, 1, shape)), to=dtype)

    for case in cases:
        shape = (*np.broadcast_shapes(case.a[:-2], case.b[:-2]), case.a[-2], case.b[-1])
        a = operand(stored(case.a, case.transpose_a))
        b = operand(stored(case.b, case.transpose_b))
        transposes = {
            "transpose_a": str(case.transpose_a).lower(),
            "transpose_b": str(case.transpose_b).lower(),
        }
        if case.epilogue:
            bias = operand(shape[-1:]) if "bias" in case.epilogue else "_"
            residual = operand(shape) if "residual" in case.epilogue else "_"
            activation = '"Relu"' if "relu" in case.epilogue else '""'
            y = program.node(
                "FusedMatMul", a, b, bias, residual, activation=activation, **transposes
            )
        else:
            y = program.node("MatMul", a, b, **transposes)
        program.outputs.append(program.node("Cast", y, to="float64"))
    return program


def tf32_example() -> Program:
    """TensorFlow's: TF32 rounds 1.0001 to 1, so each sum is 1024 and not 1024.1."""
    program = Program()
    x = program.input(np.full((1024, 1024), 1.0001, np.float32))
    y = program.input(np.ones((1024, 1024), np.float32))
    program.outputs = [program.node("MatMul", x, y)]
    return program


def weights(random: np.random.Generator, *shape: int) -> NDArray[np.float32]:
    """Scaled so that a product with them keeps the size of its other operand."""
    return random.standard_normal(shape, np.float32) / np.float32(shape[0] ** 0.5)


def encoder(layers: int = 2, tokens: int = 24, width: int = 128, heads: int = 4) -> Program:
    """A transformer's encoder, with eight products in each layer."""
    program = Program()
    random = np.random.default_rng(0)
    node = program.node

    def dense(x: str, inputs: int, outputs: int) -> str:
        matrix = program.input(weights(random, inputs, outputs), constant=True)
        bias = program.input(weights(random, outputs), constant=True)
        return node("Add", node("MatMul", x, matrix), bias)

    def by_head(x: str) -> str:
        split = node("Reshape", dense(x, width, width), shape=[tokens, heads, width // heads])
        return node("Transpose", split, perm=[1, 0, 2])

    x = program.input(random.standard_normal((tokens, width), np.float32))
    for _ in range(layers):
        scores = node("MatMul", by_head(x), by_head(x), transpose_b="true")
        scaled = node("Mul", scores, f"float32[]{{{(width // heads) ** -0.5}}}")
        mixed = node("MatMul", node("Softmax", scaled, axis=2), by_head(x))
        joined = node("Reshape", node("Transpose", mixed, perm=[1, 0, 2]), shape=[tokens, width])
        x = node("LayerNorm", node("Add", dense(joined, width, width), x), epsilon=1e-5)
        hidden = node("Gelu", dense(x, width, 4 * width))
        x = node("LayerNorm", node("Add", dense(hidden, 4 * width, width), x), epsilon=1e-5)
    program.outputs = [x]
    return program


def chain(size: int, length: int) -> Program:
    """x times a square matrix, `length` times over, so that the operands stay on the GPU."""
    program = Program()
    random = np.random.default_rng(0)
    x = program.input(random.standard_normal((size, size), np.float32))
    matrix = program.input(weights(random, size, size), constant=True)
    for _ in range(length):
        x = program.node("MatMul", x, matrix)
    program.outputs = [x]
    return program
