"""Writes each fuzzer's first inputs, from the tests' own small files, into FOLDER/NAME."""

import ast
import contextlib
import hashlib
import io
import json
import re
import struct
import sys
from pathlib import Path

import numpy as np
import onnx
from support.command import ROOT, parse_model
from support.nesting import nested_ifs
from support.tensorflow_ops import fixtures

TESTS = ROOT / "tests"
LARGEST = 64 << 10


def onnx_models():
    yield nested_ifs(2)
    for file in TESTS.rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Constant) and ") =>" in str(node.value):
                with contextlib.suppress(onnx.parser.ParseError):
                    yield parse_model(node.value).SerializeToString()
    # ONNX's package has a node of each op. Integers are sizes and axes, so they go inside.
    for file in Path(onnx.__file__).parent.glob("backend/test/data/node/*/model.onnx"):
        model = onnx.load(file)
        for i, value in enumerate(model.graph.input):
            if value.type.tensor_type.elem_type == onnx.TensorProto.INT64:
                tensor = onnx.load_tensor(file.parent / f"test_data_set_0/input_{i}.pb")
                tensor.name = value.name
                model.graph.initializer.append(tensor)
        if len(model.graph.node) < 10:
            yield model.SerializeToString()


def graph_defs():
    yield from (file.read_bytes() for file in TESTS.rglob("*.pb") if file.stem != "saved_model")
    for fixture in fixtures.read_all():
        yield fixture.graph("constant")
        yield fixture.graph("unknown")


def saved_models():
    for file in TESTS.rglob("saved_model.pb"):
        files = [file, *sorted(file.parent.glob("variables/*"), reverse=True)]
        yield b"\n--------\n".join(map(Path.read_bytes, files))


def graph_texts():
    for file in TESTS.rglob("*.cc"):
        for raw, plain in re.findall(r'R"\((.*?)\)"|"(input %[^"]*)"', file.read_text(), re.DOTALL):
            yield f"tenon_graph 1\n{raw or plain}".encode()


def tensor_files():
    numbers = np.arange(6).reshape(2, 3)
    for array in (numbers.T, numbers.astype(">f4"), numbers.astype("U3"), numbers > 2):
        for save in (np.save, np.savez, np.savez_compressed):
            save(file := io.BytesIO(), array)
            yield file.getvalue()
    for kind in ("FLOAT", "INT4", "FLOAT16", "COMPLEX64", "BOOL"):
        yield onnx.helper.make_tensor(
            "x", getattr(onnx.TensorProto, kind), [2], [0, 1]
        ).SerializeToString()
    yield onnx.numpy_helper.from_list([numbers, np.array([b"a"], object)]).SerializeToString()
    header = json.dumps({"x": {"dtype": "I64", "shape": [2, 3], "data_offsets": [0, 48]}}).encode()
    yield struct.pack("<Q", len(header)) + header + numbers.tobytes()


def device_names():
    return [b"auto", b"reference:0", b"/gpu:1", b"/job:localhost/replica:0/task:0/device:CPU:*"]


if __name__ == "__main__":
    for name, seeds in {
        "device_name": device_names,
        "graph_def": graph_defs,
        "graph_text": graph_texts,
        "onnx": onnx_models,
        "saved_model": saved_models,
        "tensor_file": tensor_files,
    }.items():
        folder = Path(sys.argv[1], name)
        folder.mkdir(parents=True, exist_ok=True)
        for seed in seeds():
            if len(seed) <= LARGEST:
                (folder / hashlib.sha1(seed).hexdigest()).write_bytes(seed)
