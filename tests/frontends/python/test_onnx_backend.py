"""ONNX's own runner drives `tenon.onnx_backend` over all the cases that the package carries."""

import json
import os
import tomllib
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx.backend.test import BackendTest
from support.command import parse_model

import tenon
from tenon import onnx_backend

DATA = Path(onnx.__file__).parent / "backend" / "test" / "data"
EXCEPTIONS = tomllib.loads(Path(__file__).with_name("onnx_exceptions.toml").read_text())
WAYS = {
    "REFERENCE": {"device": "REFERENCE"},
    "CPU": {"device": "CPU"},
    "CPU-unoptimised": {"device": "CPU", "optimize": False},
    "OPENCL": {"device": "OPENCL", "fallback": "allow"},
}
KINDS = ["Node", "Simple", "PyTorchConverted", "PyTorchOperator"]


@pytest.fixture(autouse=True)
def seeded():
    """So that no random op meets the expected data by chance."""
    tenon.random.set_seed(0)
    yield
    tenon.random.set_seed(None)


def outcomes(kind, **options):
    """The error of each case, or None."""
    backend = onnx_backend.Backend.using(**options)
    if not backend.supports_device("CPU"):
        pytest.skip(f"there is no {options['device']} device")
    cases = BackendTest(backend).test_cases[f"OnnxBackend{kind}ModelTest"]
    errors = {}
    for method in dir(cases):
        if method.startswith("test_") and method.endswith("_cpu"):
            name = method.removeprefix("test_").removesuffix("_cpu")
            try:
                errors[name] = getattr(cases(), method)()
            except (AssertionError, TypeError, tenon.errors.OpError) as error:
                errors[name] = error
    return errors


def is_as_listed(name, error):
    if name in EXCEPTIONS["refused"]:
        is_refusal = isinstance(error, tenon.errors.UnimplementedError)
        return is_refusal and EXCEPTIONS["refused"][name] in str(error)
    if name in EXCEPTIONS["differs"]:
        return isinstance(error, AssertionError | TypeError)
    return error is None


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("way", WAYS)
def test_each_case_passes_unless_it_is_listed(way, kind):
    if way == "OPENCL" and "TENON_LONG_TESTS" not in os.environ:
        pytest.skip("set TENON_LONG_TESTS; it compiles about a thousand kernels")
    errors = outcomes(kind, **WAYS[way])
    assert errors
    surprises = [
        f"{name}: {error}" for name, error in errors.items() if not is_as_listed(name, error)
    ]
    assert not surprises, "\n".join(surprises)


def test_the_light_models_pass(tmp_path, monkeypatch):
    monkeypatch.setenv("ONNX_HOME", str(tmp_path))
    assert list(outcomes("Real", device="CPU").values()) == [None] * 9


def test_the_command_agrees_with_the_runner(tenon):
    report = json.loads(tenon.call("test", DATA / "node", "--json", "--seed", "0").stdout)
    for case in report["cases"]:
        name = Path(case["path"]).name.removeprefix("test_")
        differs = name in EXCEPTIONS["differs"] and name != "loop16_seq_none"
        expected = "refused" if name in EXCEPTIONS["refused"] else "failed" if differs else "passed"
        assert case["outcome"] == expected, case


def test_the_listed_cases_exist():
    known = {folder.name.removeprefix("test_") for folder in DATA.glob("*/test_*")}
    assert {*EXCEPTIONS["refused"], *EXCEPTIONS["differs"]} <= known


def test_inputs_by_position_skip_initializers_and_outputs_have_names():
    model = parse_model(
        "(float[2] w, float[2] x) => (float[2] y, float[2] z) <float[2] w = {1, 2}>"
        "{ y = Add(x, w)  z = Neg(x) }"
    )
    x = np.float32([10, 20])
    prepared = onnx_backend.prepare(model)
    for inputs in (x, [x], {"x": x}):
        outputs = prepared.run(inputs)
        assert outputs[0].tolist() == outputs["y"].tolist() == [11, 22]
        assert outputs.z.tolist() == [-10, -20]
    assert prepared.run({"x": x, "w": x})["y"].tolist() == [20, 40]
    with pytest.raises(TypeError, match="got 2 inputs for x"):
        prepared.run([x, x])


def test_a_node_runs_at_the_opset_given():
    node = onnx.helper.make_node("Softmax", ["x"], ["y"])
    x = np.zeros((1, 2, 2), np.float32)
    assert (onnx_backend.run_node(node, [x])["y"] == 0.5).all()
    assert (onnx_backend.run_node(node, [x], opset_version=11)["y"] == 0.25).all()


def test_devices():
    assert onnx_backend.supports_device("CPU")
    assert not onnx_backend.supports_device("CPU:1")
    assert not onnx_backend.supports_device("CUDA")
    model = parse_model("(float[2] x) => (float[2] y) { y = Neg(x) }")
    assert (
        onnx_backend.Backend.using(device="REFERENCE").prepare(model).model.device == "REFERENCE:0"
    )
