"""The small programs that the bundle runs, in the graph's text form, with random inputs."""

from dataclasses import dataclass, field

import numpy as np
from checking import Array, Arrays, Shape


@dataclass
class Program:
    inputs: Arrays = field(default_factory=dict)
    nodes: list[str] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)

    def input(self, values: Array) -> str:
        name = f"in{len(self.inputs)}"
        self.inputs[name] = values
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


def normal(seed: int, *shape: int) -> Array:
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def square_product(size: int) -> Program:
    program = Program()
    a, b = (program.input(normal(seed, size, size)) for seed in (0, 1))
    program.outputs = [program.node("MatMul", a, b)]
    return program


def reductions() -> Program:
    """Along short and long rows, down columns and over everything, at sizes that fill no warp."""
    program = Program()
    for seed, shape in enumerate([(37, 45), (3, 5003), (2051, 7)]):
        x = program.input(normal(seed, *shape))
        for axes in ([1], [0], [0, 1]):
            program.outputs.append(program.node("Reduce", x, kind='"sum"', axes=axes))
        program.outputs.append(program.node("Softmax", x, axis=1))
        program.outputs.append(program.node("LayerNorm", x, epsilon=1e-5))
    return program


def attentions() -> Program:
    """With a mask and without, at lengths that end inside a tile."""
    program = Program()
    for queries, keys, size, is_masked in [(37, 45, 32, True), (5, 131, 64, False)]:
        shapes = [(2, 3, length, size) for length in (queries, keys, keys)]
        shapes += [(2, 1, 1, keys)] * is_masked
        operands = [program.input(normal(seed, *shape)) for seed, shape in enumerate(shapes)]
        program.outputs.append(program.node("Attention", *operands, scale=size**-0.5))
    return program
