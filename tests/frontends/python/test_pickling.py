"""A model pickles as its source and options."""

import inspect
import os
import pickle
import subprocess
import sys

import numpy as np
import onnx
import pytest
from numpy.testing import assert_array_equal
from support.command import BUILD, ROOT, parse_model
from support.cuda import stand_in

import tenon

TEXT = "(float[n, 256] x) => (float[n, 256] y) { y = MatMul(x, w) }"
W = np.arange(256 * 256, dtype=np.float32).reshape(256, 256) % 7
X = np.ones((2, 256), np.float32)


@pytest.fixture
def path(tmp_path):
    model = parse_model(TEXT)
    model.graph.initializer.append(onnx.numpy_helper.from_array(W, "w"))
    onnx.save(model, tmp_path / "model.onnx")
    return tmp_path / "model.onnx"


def again(model):
    return pickle.loads(pickle.dumps(model))


def test_a_path_travels_without_the_weights_and_from_any_directory(path, monkeypatch):
    monkeypatch.chdir(path.parent)
    model = tenon.load(path.name)
    monkeypatch.chdir("/")
    pickled = pickle.dumps(model)
    assert len(pickled) < W.nbytes / 100
    assert_array_equal(again(pickle.loads(pickled)).run([X])["y"], X @ W)
    path.unlink()
    with pytest.raises(tenon.errors.NotFoundError, match=str(path)):
        pickle.loads(pickled)


def test_bytes_travel_as_they_were_loaded(path):
    source = bytearray(path.read_bytes())
    model = tenon.load(memoryview(source))
    source[:] = bytes(len(source))
    path.unlink()
    assert_array_equal(again(model).run([X])["y"], X @ W)


def test_external_data_is_found_again(path, monkeypatch):
    onnx.save(onnx.load(path), path, save_as_external_data=True, location="weights")
    monkeypatch.chdir(path.parent)
    model = tenon.load(path.read_bytes(), folder=".")
    monkeypatch.chdir("/")
    assert_array_equal(again(model).run([X])["y"], X @ W)


def test_options_travel(path):
    dims = {"n": 2}
    model = tenon.load(path, "REFERENCE", dims=dims, precision=tenon.bfloat16)
    dims["n"] = 3
    copy = again(model)
    assert (copy.device, copy.inputs[0].shape) == ("REFERENCE:0", (2, 256))
    assert again(tenon.load(path, shapes={"x": (5, None)})).inputs[0].shape == (5, 256)
    steps = again(tenon.load(path, const_inputs=["x"])).profile([X])
    assert "MatMul" not in [step.op for step in steps]
    assert set(copy.__reduce__()[0].keywords) == set(inspect.signature(tenon.load).parameters)


def test_a_saved_model_keeps_its_signature_and_starts_afresh():
    folder = ROOT / "tests" / "frontends" / "tensorflow_models" / "stateful"
    model = tenon.load(folder, signature="counter")
    inputs = {spec.name: np.ones((), spec.dtype.as_numpy_dtype) for spec in model.inputs}
    first = model.run(inputs)
    assert model.run(inputs) != first
    assert again(model).run(inputs) == first


def test_auto_follows_the_scope_of_whoever_unpickles(path):
    with tenon.device("REFERENCE"):
        model = tenon.load(path)
        assert again(model).device == "REFERENCE:0"
    assert again(model).device == "CPU:0"


def test_each_process_picks_its_own_device(path):
    def device_in(pickled, environment):
        code = "import pickle, sys; print(pickle.load(sys.stdin.buffer).device)"
        environment = os.environ | {"PYTHONPATH": str(BUILD / "python")} | environment
        command = [sys.executable, "-c", code]
        return subprocess.check_output(command, input=pickled, env=environment).decode().strip()

    automatic, named = pickle.dumps(tenon.load(path)), pickle.dumps(tenon.load(path, "CPU"))
    assert device_in(automatic, {}) == "CPU:0"
    assert device_in(automatic, stand_in(gpus="9.0")) == "CUDA:0"
    assert device_in(named, stand_in(gpus="9.0")) == "CPU:0"


def test_an_error_crosses_processes_with_its_class():
    error = again(tenon.errors.NotFoundError("no such device"))
    assert (type(error), error.message) == (tenon.errors.NotFoundError, "no such device")
