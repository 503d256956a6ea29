import os
import subprocess

import numpy as np
import onnx
import pytest
from support.command import floats, parse_model

ADD = "(float[N, 2] a, float[2] b) => (float[N, 2] y) { t = Add(a, b)  y = Relu(t) }"
INPUTS = {"a": floats([1, -5]), "b": floats(1, 2)}


def test_devices(tenon):
    report = tenon.json("devices")
    assert [(d["name"], d["type"]) for d in report["devices"]] == [
        ("CPU:0", "CPU"),
        ("REFERENCE:0", "REFERENCE"),
    ]
    assert "oneDNN" in report["plugins"][0]["libraries"]


def test_the_cpu_takes_its_threads_from_the_affinity_mask(tenon):
    command = ["taskset", "-c", str(min(os.sched_getaffinity(0))), tenon.program, "devices"]
    assert "threads: 1\n" in subprocess.run(command, capture_output=True, text=True).stdout


def test_inspect_works_on_a_model_that_cannot_run(tenon):
    model = tenon.save("(float[N, 2] x) => (float[N, 2] y) { t = acme.Frob(x)  y = Neg(t) }")
    report = tenon.json("inspect", model)
    assert report["inputs"] == [
        {
            "name": "x",
            "dtype": "float32",
            "shape": ["N", 2],
            "has_default": False,
            "is_sequence": False,
            "is_optional": False,
        }
    ]
    assert report["ops"] == {"Neg": 1, "acme.Frob": 1}
    assert "float32[N, 2]" in tenon.text("inspect", model)


def test_run_prints_and_writes_its_outputs(tenon):
    assert tenon.text(*tenon.job(ADD, INPUTS)) == "y  float32[1, 2]  2, 0\n"
    assert np.load(tenon.folder / "outputs.npz")["y"].tolist() == [[2, 0]]


def test_bench(tenon):
    report = tenon.json("bench", tenon.save(ADD), "--shape", "a=100x2", "--seconds", 0)
    assert {"load_ms", "first_run_ms", "median_ms", "min_ms"} <= report.keys()
    assert 0 < report["min_ms"] <= report["median_ms"]


def test_a_made_up_dimension_that_is_named_as_a_sum(tenon):
    model = parse_model("(float[past] a, float[new] b, float[n] c) => (float[n] y) { y = Neg(c) }")
    model.graph.input[2].type.tensor_type.shape.dim[0].dim_param = "past + new+2"
    (step,) = tenon.json("explain", tenon.save(model), "--shape", "a=5")["steps"]
    assert step["result"] == "float32[8]"


def test_explain(tenon):
    model = tenon.save(ADD)
    steps = tenon.json("explain", model, "--jit", "off")["steps"]
    assert [(s["op"], s["device"], s["kernel"], s["precision"], s["sources"]) for s in steps] == [
        ("Add", "CPU:0", "loop_evaluator", "float32", ["t"]),
        ("Relu", "CPU:0", "loop_evaluator", "float32", ["y"]),
    ]
    assert all("ms" in step for step in tenon.json("explain", model, "--shape", "a=3x2")["steps"])


@pytest.mark.requires_xla
def test_explain_shows_each_region(tenon):
    model = tenon.save(ADD)
    for mode in ("auto", "on"):
        (step,) = tenon.json("explain", model, "--jit", mode)["steps"]
        assert (step["op"], step["fused_ops"]) == ("Fusion", ["Add", "Relu"])
        assert step["sources"] == ["t", "y"]
    assert "cannot compile" in tenon.refusal(model, None, "--jit", "on", "--device", "REFERENCE")


def test_tf32_and_plugin_options(tenon):
    model = "(float[n, k] a, float[k, m] b) => (float[n, m] y) { y = MatMul(a, b) }"
    a, b = np.full((1, 1024), 1 + 2**-12, np.float32), np.ones((1024, 1), np.float32)
    emulated = ["--device", "REFERENCE", "--option", "reference.emulate_tf32=1"]
    for options, expected, precision in [
        (emulated, 1024, "tf32"),
        ([*emulated, "--tf32", "off"], 1024.25, "float32"),
        (["--tf32", "on"], 1024.25, "float32"),
    ]:
        assert tenon.run(model, {"a": a, "b": b}, *options)["y"] == expected
        steps = tenon.json("explain", tenon.save(model), *options)["steps"]
        assert steps[0]["precision"] == precision
    devices = tenon.json("devices", *emulated[2:])["devices"]
    assert [device["capabilities"]["tf32"] for device in devices] == [False, True]
    assert "no plugin named 'acme'" in tenon.refusal(model, None, "--option", "acme.fast=1")


def test_the_graph_that_explain_prints_can_be_run(tenon):
    graph = tenon.folder / "graph.txt"
    graph.write_text(tenon.text("explain", tenon.save(ADD), "--graph"))
    assert tenon.run(graph, INPUTS)["output_0"].tolist() == [[2, 0]]


@pytest.mark.parametrize(("expected", "status"), [([2, 0], 0), ([2, 0.001], 1), ([2, np.nan], 1)])
def test_test_compares_the_outputs(expected, status, tenon):
    tenon.save(ADD)
    data = tenon.folder / "test_data_set_0"
    data.mkdir()
    for name, array in {
        "input_0": INPUTS["a"],
        "input_1": INPUTS["b"],
        "output_0": floats(expected),
    }.items():
        onnx.save_tensor(onnx.numpy_helper.from_array(array), data / f"{name}.pb")
    result = tenon.call("test", ".")
    assert result.returncode == status
    assert ("output 'y': element 1" in result.stdout) == (status == 1)


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["walk"],
        ["run"],
        ["run", "m", "--fallback", "maybe"],
        ["run", "m", "--input", "x"],
        ["bench", "m", "--shape", "x=1xb"],
        ["run", "m", "--threads", "-1"],
    ],
)
def test_a_wrong_call_exits_with_2(arguments, tenon):
    assert tenon.call(*arguments).returncode == 2


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        ({**INPUTS, "c": floats(1)}, "the model has no input 'c'; its inputs are a, b"),
        ({}, "missing inputs 'a' (float32[N, 2]), 'b' (float32[2])"),
        ({**INPUTS, "b": np.ones(2)}, "input 'b': expected float32[2], got float64[2]; convert it"),
        ({**INPUTS, "b": floats(1, 2, 3)}, "input 'b': expected float32[2], got float32[3]"),
        ({**INPUTS, "a": floats(1, 2)}, "input 'a': expected float32[N, 2], got float32[2]"),
    ],
)
def test_wrong_inputs(inputs, cause, tenon):
    assert f"error: INVALID_ARGUMENT: {cause}" in tenon.refusal(ADD, inputs)


def test_an_unknown_device(tenon):
    error = tenon.refusal(ADD, INPUTS, "--device", "ABACUS")
    assert "there is no device 'ABACUS'; the devices are CPU:0, REFERENCE:0" in error


def test_all_unsupported_ops_are_listed_at_once(tenon):
    model = "(float[1] x) => (float[1] y) { a = acme.Frob(x)  b = acme.Frob(a)  y = Nonesuch(b) }"
    error = tenon.refusal(model, {"x": floats(1)})
    assert error.startswith("error: UNIMPLEMENTED: ")
    assert "unsupported ops: Nonesuch (1 node), acme.Frob (2 nodes)" in error


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (None, "NOT_FOUND"),
        (b"", "the file is empty"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "git lfs pull"),
        (b"\n<!DOCTYPE html><html>404</html>", "web page"),
        (b"\x80\x04N.", "pickle"),
        (b"PK\3\4 and so on", "ZIP archive"),
        (b"some words", "not an ONNX model"),
    ],
)
def test_a_file_that_is_no_model(contents, cause, tenon):
    path = tenon.folder / "broken.onnx"
    if contents is not None:
        path.write_bytes(contents)
    error = tenon.refusal(path, INPUTS)
    assert "broken.onnx" in error
    assert cause in error


def test_a_model_cut_short_at_any_byte(tenon):
    model = parse_model(ADD)
    del model.opset_import[1]
    whole = model.SerializeToString()
    path = tenon.folder / "cut.onnx"
    for length in range(1, len(whole)):
        path.write_bytes(whole[:length])
        assert "DATA_LOSS" in tenon.refusal(path, INPUTS), length


def test_a_failed_run_leaves_an_older_output_alone(tenon):
    job = tenon.job("(float[1] x) => (bfloat16[1] y) { y = Cast<to=16>(x) }", {"x": floats(1)})
    (tenon.folder / "outputs.npz").write_text("older")
    assert "NumPy has no type for bfloat16" in tenon.call(*job).stderr
    assert (tenon.folder / "outputs.npz").read_text() == "older"


def test_an_output_that_cannot_be_written(tenon):
    result = tenon.call(*tenon.job(ADD, INPUTS)[:-1], "nowhere/outputs.npz")
    assert result.returncode == 1
    assert "nowhere/outputs.npz: cannot write the file" in result.stderr
