"""What a file may ask for. Each refusal comes under a cap on memory and on processor time."""

import io
import json
import resource
import struct
import subprocess
import zipfile

import numpy as np
import onnx
import pytest
from large_graphs import SHAPES, model_of
from onnx import helper
from support.command import ROOT, Tenon, floats, parse_model
from support.nesting import field, nested_ifs

X = {"x": floats(1, 2)}
NEG = "(float[2] x) => (float[2] y) { y = Neg(x) }"
SAVED_MODELS = ROOT / "tests/frontends/tensorflow_models"
CAPS = {resource.RLIMIT_DATA: 1 << 30, resource.RLIMIT_CPU: 60, resource.RLIMIT_STACK: 512 << 10}


class Capped(Tenon):
    def call(self, *arguments):
        def set_caps():
            for kind, most in CAPS.items():
                resource.setrlimit(kind, (most, most))

        command = [str(word) for word in (self.program, *arguments)]
        return subprocess.run(
            command,
            cwd=self.folder,
            env=self.environment,
            capture_output=True,
            text=True,
            preexec_fn=set_caps,
        )


@pytest.fixture
def tenon(tmp_path):
    return Capped(tmp_path)


def assert_names(error, name, value, limit):
    assert error.startswith("error: RESOURCE_EXHAUSTED")
    assert f"is {value}, over the limit of {limit}; raise '{name}' with --limit" in error


def with_functions(count):
    model = parse_model(NEG)
    model.functions.extend(
        helper.make_function("acme", f"f{i}", [], [], [], []) for i in range(count)
    )
    return model


def with_name(length):
    model = parse_model(NEG)
    model.graph.node[0].name = "n" * length
    return model


def with_operands(count):
    return model_of([helper.make_node("Max", ["x"] * count, ["y"])])


@pytest.mark.parametrize(
    ("name", "limit", "make"),
    [
        ("subgraph_depth", 64, nested_ifs),
        ("functions", 100_000, with_functions),
        ("name_bytes", 65_536, with_name),
        ("operands", 65_536, with_operands),
    ],
)
def test_one_past_a_limit_is_refused_until_that_is_raised(name, limit, make, tenon):
    path = tenon.folder / "model.onnx"
    for count in (limit, limit + 1):
        made = make(count)
        path.write_bytes(made if isinstance(made, bytes) else made.SerializeToString())
        if count > limit:
            assert_names(tenon.refusal(path, X), name, count, limit)
        options = ["--limit", f"{name}={count}"] if count > limit else []
        assert np.abs(tenon.run(path, X, *options)["y"]).tolist() == [1, 2]


def test_nesting_far_past_the_limit_needs_no_stack(tenon):
    (tenon.folder / "deep.onnx").write_bytes(nested_ifs(3000))
    assert_names(tenon.refusal(tenon.folder / "deep.onnx", X), "subgraph_depth", 65, 64)


@pytest.mark.parametrize(
    ("name", "model"),
    [
        ("nodes", "frozen.pb"),
        ("nodes", "plain"),
        ("call_depth", "flow"),
        ("functions", "flow"),
        ("name_bytes", "frozen.pb"),
        ("operands", "frozen.pb"),
        ("protobuf_bytes", "frozen.pb"),
    ],
)
def test_the_limits_hold_for_tensorflows_files(name, model, tenon):
    part = ["--signature", "nested"] if model == "flow" else []
    result = tenon.call("inspect", SAVED_MODELS / model, *part, "--limit", f"{name}=1")
    assert f"over the limit of 1; raise '{name}'" in result.stderr


def test_a_mistyped_limit(tenon):
    result = tenon.call("inspect", tenon.save(NEG), "--limit", "node=1")
    assert result.returncode == 2
    assert "did you mean 'nodes'" in result.stderr


def test_a_model_of_2_gib(tenon):
    path = tenon.save(NEG)
    with path.open("ab") as file:
        file.truncate(1 << 31)  # a hole, which takes no disk
    assert_names(tenon.refusal(path, X), "protobuf_bytes", 1 << 31, (1 << 31) - 1)


def filled(dims):
    shape = ", ".join(map(str, dims))
    return f"""(float[2] x) => (float[] y) <int64[{len(dims)}] s = {{{shape}}}> {{
        top = ReduceMax<keepdims=0>(x)  y = Expand(top, s) }}"""


@pytest.mark.parametrize(
    ("dims", "cause"),
    [
        ([1] * 33, "rank 33 is over the limit of 32"),
        ([1 << 32, 1 << 32], "over the limit of 2^40 elements"),
        ([(1 << 63) - 1, 2], "over the limit of 2^40 elements"),
        ([1 << 39], f"is {1 << 41}, over the limit of {1 << 40}; raise 'tensor_bytes'"),
        ([1 << 38], "which is this machine's memory"),
    ],
)
def test_a_tensor_that_is_too_large(dims, cause, tenon):
    assert cause in tenon.refusal(filled(dims), X)


def test_a_models_memory_limit(tenon):
    error = tenon.refusal(filled([1 << 20]), X, "--memory-limit", "4MB")
    assert "4194304 bytes of host memory are needed" in error
    assert "over the limit of 4000000; a model's limit is set with --memory-limit" in error
    assert tenon.run(filled([1 << 20]), X, "--memory-limit", "5MiB")["y"].shape == (1 << 20,)


def test_a_sparse_tensor_is_measured_before_it_is_made_dense(tenon):
    model = parse_model("(float[2] x) => (float[] y) { y = Neg(w) }")
    values = onnx.numpy_helper.from_array(floats(1), "w")
    indices = onnx.numpy_helper.from_array(np.array([0]))
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, indices, [1 << 29]))
    assert "over the limit of 1000000;" in tenon.refusal(model, X, "--memory-limit", "1MB")


def test_inlined_functions_count_against_the_memory_limit(tenon):
    model = parse_model("(float[2] x) => (float[2] y) { y = acme.f18(x) }")
    for i in range(19):
        op, domain = (f"f{i - 1}", "acme") if i else ("Neg", "")
        nodes = [helper.make_node(op, [a], [b], "n" * 3000, domain=domain) for a, b in ("at", "tb")]
        model.functions.append(helper.make_function("acme", f"f{i}", ["a"], ["b"], nodes, []))
    assert "over the limit of 100000000;" in tenon.refusal(model, X, "--memory-limit", "100MB")


@pytest.mark.parametrize("form", ["onnx", "graph_def"])
def test_what_a_parser_builds_counts_against_the_memory_limit(form, tenon):
    """Each of these empty nodes is two bytes in the file, and 3 million would pass the cap."""
    nodes = field(1, b"") * 3_000_000
    model = parse_model(NEG).SerializeToString() + field(7, nodes)
    graph_def = field(1, field(1, b"x") + field(2, b"NoOp")) + nodes
    (tenon.folder / "model").write_bytes(model if form == "onnx" else graph_def)
    error = tenon.refusal(tenon.folder / "model", X, "--memory-limit", "10MB")
    assert "over the limit of 10000000;" in error


def test_a_dimension_that_many_nodes_divide(tenon):
    pools = [
        helper.make_node("MaxPool", [f"v{i}"], [f"v{i + 1}"], kernel_shape=[1], strides=[2])
        for i in range(1000)
    ]
    model = parse_model("(float[1, 1, n] v0) => (float[1, 1, m] v1000) { v1000 = Neg(v0) }")
    del model.graph.node[:]
    model.graph.node.extend(pools)
    assert tenon.run(model, {"v0": floats(5, 6, 7).reshape(1, 1, 3)})["v1000"].tolist() == [[[5]]]


def test_a_concat_of_many_open_sizes(tenon):
    feeds = {f"x{i}": floats(i, -i) for i in range(1500)}
    inputs = ", ".join(f"float[n_{name}] {name}" for name in feeds)
    model = f"({inputs}) => (float[] y) {{ y = Concat<axis=0>({', '.join(feeds)}) }}"
    assert tenon.run(model, feeds)["y"].tolist() == np.concatenate([*feeds.values()]).tolist()


def refusal_of_input(tenon, option):
    return tenon.call("run", tenon.save(NEG), option).stderr


def test_input_files_count_against_the_memory_limit(tenon):
    np.savez_compressed(tenon.folder / "x.npz", x=np.zeros(1 << 20, "f4"))
    result = tenon.call("run", tenon.save(NEG), "--inputs=x.npz", "--memory-limit", "1MB")
    assert "over the limit of 1000000;" in result.stderr


def test_long_headers(tenon):
    header = b"{'descr': '<f4', 'fortran_order': False, 'shape': (2,)}".ljust((1 << 20) + 1)
    npy = b"\x93NUMPY\2\0" + struct.pack("<I", len(header)) + header + bytes(8)
    (tenon.folder / "x.npy").write_bytes(npy)
    assert_names(
        refusal_of_input(tenon, "--input=x=x.npy"), "npy_header_bytes", len(header), 1 << 20
    )
    with (tenon.folder / "x.safetensors").open("wb") as file:
        file.write(struct.pack("<Q", 100_000_001) + b"{")
        file.truncate(100_000_009)
    error = refusal_of_input(tenon, "--inputs=x.safetensors")
    assert_names(error, "safetensors_header_bytes", 100_000_001, 100_000_000)


def test_declared_sizes_must_fit_the_file(tenon):
    facts = {"descr": "<f4", "fortran_order": False, "shape": (1 << 36,)}
    npy = io.BytesIO()
    np.lib.format.write_array_header_1_0(npy, facts)
    (tenon.folder / "x.npy").write_bytes(npy.getvalue())
    assert "cut short" in refusal_of_input(tenon, "--input=x=x.npy")
    entry = {"dtype": "F32", "shape": [1 << 36], "data_offsets": [0, 1 << 38]}
    header = json.dumps({"x": entry}).encode()
    (tenon.folder / "x.safetensors").write_bytes(struct.pack("<Q", len(header)) + header)
    assert "cut short" in refusal_of_input(tenon, "--inputs=x.safetensors")
    with zipfile.ZipFile(tenon.folder / "x.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("x.npy", npy.getvalue())
        archive.filelist[0].file_size = 1 << 45
    assert "which is this machine's memory" in refusal_of_input(tenon, "--inputs=x.npz")


@pytest.mark.parametrize("shape", SHAPES)
def test_100_000_nodes_on_a_small_stack(shape, tenon):
    model, expected = SHAPES[shape](100_000, X["x"])
    np.testing.assert_allclose(tenon.run(model, X)["y"], expected, rtol=1e-4)


def test_a_deadline_ends_an_endless_loop(tenon):
    model = """(float[2] x) => (float[2] y) <bool go = {1}> { y = Loop("", go, x) <body = body
        (int64 i, bool c, float[2] a) => (bool d, float[2] b) { d = Identity(c)  b = Neg(a) }> }"""
    assert tenon.refusal(model, X, "--timeout", "0.2").startswith("error: DEADLINE_EXCEEDED")
