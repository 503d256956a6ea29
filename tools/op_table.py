"""Writes docs/op_table.md: the ops of each importer, and where each device runs them."""

import json
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import onnx
from onnx import numpy_helper
from support.tensorflow_ops import fixtures

import tenon

ROOT = Path(__file__).resolve().parents[1]
DEVICES = ["CPU", "CUDA", "OPENCL"]
COMMON_TYPES = {getattr(onnx.TensorProto, name) for name in ("FLOAT", "DOUBLE", "INT64", "BOOL")}
INTRODUCTION = """\
# Ops by importer and device

`./dev op-table` writes this page, and `tenon ops` lists the names.
Every op here runs on every device.
The columns say whether the device does all the work itself, for one sample of the op:

| Cell | Meaning |
|---|---|
| ✓ | It does, or the op leaves no step |
| Names | These [core ops](ops.md) go to the host, or on the CPU to a reference kernel |
| · | There is no sample |

Other types and attributes may be placed differently; `tenon explain` shows it for your model.
"""


@dataclass
class Sample:
    """A model that holds the op, and its inputs."""

    op: str
    load: Callable[..., tenon.Model]
    inputs: Any


def read_onnx_value(path: Path, declared: onnx.TypeProto) -> Any:
    if declared.HasField("sequence_type"):
        return numpy_helper.to_list(onnx.SequenceProto.FromString(path.read_bytes()))
    if declared.HasField("optional_type"):
        return numpy_helper.to_optional(onnx.OptionalProto.FromString(path.read_bytes()))
    return numpy_helper.to_array(onnx.load_tensor(path))


def onnx_samples() -> Iterator[Sample]:
    """ONNX's node tests: those of one node first, and among them those of common types."""
    folders = sorted((Path(onnx.__file__).parent / "backend/test/data/node").iterdir())
    graphs = {folder: onnx.load(folder / "model.onnx").graph for folder in folders}

    def order(folder: Path) -> tuple[int, bool, int]:
        graph = graphs[folder]
        types = {value.type.tensor_type.elem_type for value in (*graph.input, *graph.output)}
        return len(graph.node), not types <= COMMON_TYPES, len(folder.name)

    for folder in sorted(folders, key=order):
        data = folder / "test_data_set_0"
        inputs = {
            value.name: read_onnx_value(data / f"input_{i}.pb", value.type)
            for i, value in enumerate(graphs[folder].input)
        }
        for node in graphs[folder].node:
            op = f"{node.domain}.{node.op_type}".removeprefix(".")
            yield Sample(op, partial(tenon.load, folder / "model.onnx"), inputs)


def tensorflow_samples() -> Iterator[Sample]:
    for case in fixtures.read_all():
        if not case.code and not case.refusal:
            yield Sample(case.op, partial(tenon.load, case.graph()), case.inputs())


def cell(sample: Sample | None, device: str) -> str:
    if sample is None:
        return "·"
    steps = sample.load(device=device, fallback="allow").profile(sample.inputs)
    elsewhere = {step.op for step in steps if step.refusal or step.device.startswith("REFERENCE")}
    return ", ".join(sorted(elsewhere)) or "✓"


def section(title: str, note: str, ops: list[str], samples: Iterator[Sample]) -> Iterator[str]:
    first: dict[str, Sample] = {}
    for sample in samples:
        first.setdefault(sample.op, sample)
    yield f"\n## {title}\n\n{len(ops)} ops. {note}\n\n"
    yield f"| Op | {' | '.join(DEVICES)} |\n|---{'|---' * len(DEVICES)}|\n"
    for op in ops:
        yield f"| {op} | {' | '.join(cell(first.get(op), device) for device in DEVICES)} |\n"


def main() -> None:
    ops = json.loads(subprocess.check_output([ROOT / "build/bin/tenon", "ops", "--json"]))
    page = [
        INTRODUCTION,
        *section("ONNX", "The samples are ONNX's node tests.", ops["onnx"], onnx_samples()),
        *section(
            "TensorFlow", "The samples are our tests'.", ops["tensorflow"], tensorflow_samples()
        ),
    ]
    (ROOT / "docs/op_table.md").write_text("".join(page))


if __name__ == "__main__":
    main()
