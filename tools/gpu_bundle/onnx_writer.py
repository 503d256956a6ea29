"""Writes ONNX files without the `onnx` package. The numbers of the fields are onnx.proto's."""

import struct

import numpy as np
from checking import Array, Arrays, Shape

IR_VERSION = 8
OPSET = 17
ELEMENT_TYPES = {"float32": 1, "int64": 7}
FLOAT, INT, INTS = 1, 2, 7  # the types of attributes

Attribute = float | int | list[int]


def varint(value: int) -> bytes:
    value %= 2**64
    return bytes([value]) if value < 128 else bytes([value % 128 + 128]) + varint(value // 128)


def field(number: int, value: int | float | str | bytes) -> bytes:
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    if isinstance(value, float):
        return varint(number << 3 | 5) + struct.pack("<f", value)
    data = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(data)) + data


def tensor_proto(values: Array, name: str = "") -> bytes:
    dims = b"".join(field(1, size) for size in values.shape)
    element_type = field(2, ELEMENT_TYPES[values.dtype.name])
    return dims + element_type + field(8, name) + field(9, values.tobytes())


def attribute_proto(name: str, value: Attribute) -> bytes:
    if isinstance(value, list):
        return field(1, name) + b"".join(field(8, item) for item in value) + field(20, INTS)
    if isinstance(value, int):
        return field(1, name) + field(3, value) + field(20, INT)
    return field(1, name) + field(2, value) + field(20, FLOAT)


def value_info_proto(name: str, dtype: str, shape: Shape) -> bytes:
    dims = b"".join(field(1, field(1, size)) for size in shape)
    return field(1, name) + field(2, field(1, field(1, ELEMENT_TYPES[dtype]) + field(2, dims)))


class OnnxGraph:
    """A graph under construction. Values are known by their names."""

    def __init__(self) -> None:
        self.weights: Arrays = {}
        self._fields: list[bytes] = []

    def input(self, name: str, dtype: str, shape: Shape) -> str:
        self._fields.append(field(11, value_info_proto(name, dtype, shape)))
        return name

    def constant(self, values: Array, name: str = "") -> str:
        name = name or f"constant{len(self._fields)}"
        self._fields.append(field(5, tensor_proto(values, name)))
        return name

    def scalar(self, value: float) -> str:
        return self.constant(np.array(value, np.float32))

    def weight(self, name: str, values: Array) -> str:
        """A float32 constant that is also kept in `weights`."""
        self.weights[name] = values.astype(np.float32)
        return self.constant(self.weights[name], name)

    def node(self, op: str, *operands: str, result: str = "", **attributes: Attribute) -> str:
        result = result or f"{op}{len(self._fields)}"
        parts = [field(1, operand) for operand in operands]
        parts += [field(2, result), field(3, result), field(4, op)]
        parts += [field(5, attribute_proto(*item)) for item in attributes.items()]
        self._fields.append(field(1, b"".join(parts)))
        return result

    def output(self, value: str, shape: Shape) -> None:
        """Makes a float32 value the only output. It is named as in the graph's text form."""
        name = self.node("Identity", value, result="output_0")
        self._fields.append(field(12, value_info_proto(name, "float32", shape)))

    def model_proto(self) -> bytes:
        graph = field(2, "model") + b"".join(self._fields)
        return field(1, IR_VERSION) + field(8, field(2, OPSET)) + field(7, graph)
