"""The recorded cases. Each file holds one JSON object a line, compressed."""

import json
import lzma
from dataclasses import dataclass
from pathlib import Path

import ml_dtypes  # noqa: F401 (NumPy learns the name "bfloat16")
import numpy as np

import tenon

FOLDER = Path(__file__).with_name("recorded")

# How the inputs reach a graph. In the first two the parameters are Const nodes, and the data has
# dimensions that are unknown or known; in the others all are Placeholders, or all Const nodes.
FORMS = ("unknown", "known", "fed", "constant")


@dataclass
class Fixture:
    op: str
    title: str
    nodes: bytes  # a GraphDef that reads x0, x1, ... and makes y0, y1, ...
    operands: list[np.ndarray]
    is_data: list[bool]
    outputs: list[np.ndarray]
    compare: str
    code: int  # TensorFlow's status
    refusal: str | None

    def inputs(self, form="unknown"):
        """What a run of `graph(form)` is fed, by name."""
        return {
            f"x{i}": x
            for i, (x, is_data) in enumerate(zip(self.operands, self.is_data, strict=True))
            if form == "fed" or (is_data and form != "constant")
        }

    def graph(self, form="unknown"):
        """The bytes of a whole GraphDef."""
        fed = self.inputs(form)
        sources = [
            placeholder(f"x{i}", x, form == "known") if f"x{i}" in fed else const(f"x{i}", x)
            for i, x in enumerate(self.operands)
        ]
        return b"".join(sources) + self.nodes


def families(folder=FOLDER):
    return sorted(path.name.removesuffix(".jsonl.xz") for path in folder.glob("*.jsonl.xz"))


def read(family, folder=FOLDER):
    lines = lzma.decompress((folder / f"{family}.jsonl.xz").read_bytes()).splitlines()
    return [from_json(json.loads(line)) for line in lines]


def read_all():
    return [fixture for family in families() for fixture in read(family)]


def write(family, fixtures, folder=FOLDER):
    text = "".join(json.dumps(to_json(fixture)) + "\n" for fixture in fixtures)
    (folder / f"{family}.jsonl.xz").write_bytes(lzma.compress(text.encode()))


def to_json(fixture):
    def pack(x):
        data = [s.hex() for s in x.flat] if x.dtype == object else x.tobytes().hex()
        return [x.dtype.name, x.shape, data]

    arrays = {key: list(map(pack, getattr(fixture, key))) for key in ("operands", "outputs")}
    return vars(fixture) | arrays | {"nodes": fixture.nodes.hex()}


def from_json(fields):
    def unpack(dtype, shape, data):
        if dtype == "object":
            return np.array(list(map(bytes.fromhex, data)), object).reshape(shape)
        return np.frombuffer(bytes.fromhex(data), dtype).reshape(shape).copy()

    arrays = {key: [unpack(*x) for x in fields[key]] for key in ("operands", "outputs")}
    return Fixture(**fields | arrays | {"nodes": bytes.fromhex(fields["nodes"])})


def varint(value):
    value %= 1 << 64
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def type_number(x):
    return (tenon.string if x.dtype == object else tenon.as_dtype(x.dtype)).as_datatype_enum


def shape_proto(dims):
    return b"".join(field(2, field(1, size)) for size in dims)


def node(name, op, **attributes):
    entries = [field(5, field(1, k.encode()) + field(2, v)) for k, v in attributes.items()]
    return field(1, field(1, name.encode()) + field(2, op.encode()) + b"".join(entries))


def placeholder(name, x, is_known):
    shape = shape_proto(x.shape if is_known else [-1] * x.ndim)
    return node(name, "Placeholder", dtype=field(6, type_number(x)), shape=field(7, shape))


def const(name, x):
    data = b"".join(field(8, s) for s in x.flat) if x.dtype == object else field(4, x.tobytes())
    tensor = field(1, type_number(x)) + field(2, shape_proto(x.shape)) + data
    return node(name, "Const", dtype=field(6, type_number(x)), value=field(8, tensor))
