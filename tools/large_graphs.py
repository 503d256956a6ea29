"""ONNX graphs of any number of nodes, from a float[2] x to a y, each with its result by NumPy."""

from collections.abc import Callable
from typing import Any

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

Array = np.ndarray[Any, Any]
Sample = tuple[ModelProto, Array]


def model_of(nodes: list[NodeProto], constants: dict[str, Array] | None = None) -> ModelProto:
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [2]) for name in "xy")
    tensors = [numpy_helper.from_array(value, name) for name, value in (constants or {}).items()]
    graph = helper.make_graph(nodes, "large", [x], [y], tensors)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def chain(count: int, x: Array) -> Sample:
    """Each node reads the one before. No two neighbours cancel."""
    steps: list[tuple[str, list[str], Callable[[Array], Array]]] = [
        ("Add", ["x"], lambda value: value + x),
        ("Tanh", [], np.tanh),
    ]
    nodes, value = [], x
    for i in range(count):
        op, others, step = steps[i % 2]
        inputs = [f"v{i - 1}" if i else "x", *others]
        nodes.append(helper.make_node(op, inputs, [f"v{i}" if i + 1 < count else "y"]))
        value = step(value)
    return model_of(nodes), value


def wide(count: int, x: Array) -> Sample:
    """Half of the nodes read x, and the others are a tree over those, written level by level."""
    scales = {f"c{i}": np.array(i + 2, np.float32) for i in range(count // 2)}
    nodes = [helper.make_node("Mul", ["x", name], [f"v{i}"]) for i, name in enumerate(scales)]
    for i in range(len(scales) - 1):
        result = f"v{len(scales) + i}" if i + 2 < len(scales) else "y"
        nodes.append(helper.make_node("Max", [f"v{2 * i}", f"v{2 * i + 1}"], [result]))
    return model_of(nodes, scales), np.max([x * scale for scale in scales.values()], axis=0)


SHAPES = {"chain": chain, "wide": wide}
