"""Faults of other runtimes that show only within one process."""

import os

import numpy as np
import onnx
import pytest
from support.command import floats, parse_model
from support.loaded_models import load, to_bytes

import tenon


@pytest.fixture(params=["CPU", "REFERENCE", "OPENCL"])
def device(request, monkeypatch):
    monkeypatch.setenv("TENON_KERNEL_CACHE", "off")
    if not tenon.config.list_physical_devices(request.param):
        pytest.skip(f"there is no {request.param} device")
    return request.param


@pytest.fixture(params=[True, False], ids=["optimised", "as written"])
def way(request, device):
    return {"device": device, "optimize": request.param, "fallback": "allow"}


def test_external_weights_of_a_model_in_memory_are_folded(way, tmp_path):
    model = parse_model("(float[3, 3] x) => (float[3, 3] y) { t = Add(w, v)  y = Add(x, t) }")
    ones = np.ones((3, 3), np.float32)
    for name, value in {"w": ones, "v": 2 * ones}.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(value, name))
    onnx.save(model, tmp_path / "m.onnx", save_as_external_data=True, size_threshold=0)
    contents = (tmp_path / "m.onnx").read_bytes()
    loaded = tenon.load(contents, folder=tmp_path, **way)
    np.testing.assert_array_equal(loaded.run({"x": 0 * ones})["y"], 3 * ones, strict=True)
    with pytest.raises(tenon.errors.InvalidArgumentError, match="name the folder"):
        tenon.load(contents, **way)


def test_some_boxes_then_none_then_some(way):
    graph = """(float[N, 4] x) => (float top, float[N] rows) <int64[1] axes = {1}> {
        top = ReduceMax<keepdims=0>(x)  rows = ReduceMax<keepdims=0>(x, axes) }"""
    model = tenon.load(to_bytes(graph, 18), **way)
    for count in (3, 0, 3):
        x = np.arange(4 * count, dtype=np.float32).reshape(count, 4)
        outputs = model.run({"x": x})
        np.testing.assert_array_equal(outputs["top"], x.max(initial=-np.inf), strict=True)
        np.testing.assert_array_equal(outputs["rows"], x[:, 3], strict=True)


def test_views_are_read_by_their_strides(way):
    graph = "(float[A, B] x) => (float[A, B] y, float[A, B] z) { y = Identity(x)  z = Neg(x) }"
    model = load(graph, **way)
    x = floats([1, 2, 3], [4, 5, 6])
    for view in (x.T, x[::-1, ::-1], x[:, ::2], np.broadcast_to(x[0], (4, 3))):
        outputs = model.run({"x": view})
        np.testing.assert_array_equal(outputs["y"], view)
        np.testing.assert_array_equal(outputs["z"], -view)


@pytest.mark.parametrize("optimize", [True, False])
@pytest.mark.parametrize("constants", [[], ["w"]])
@pytest.mark.parametrize(
    ("op", "x", "w"),
    [
        ("Conv", (1, 64, 56, 56), (64, 64, 3, 3)),
        ("Conv", (1, 32, 56, 56), (32, 32, 1, 1)),
        ("MatMul", (4, 512), (512, 512)),
        ("MatMul", (128, 512), (512, 512)),
    ],
)
def test_the_cpu_multiplies_no_denormals_and_restores_each_thread(op, x, w, constants, optimize):
    """A thread that did multiply them, slowly, would leave numbers near 1e-18 in its share."""
    graph = f"(float{list(x)} x, float{list(w)} w) => (float[] y) {{ y = {op}(x, w) }}"
    model = load(graph, const_inputs=constants, optimize=optimize)
    inputs = {"x": np.full(x, 1e20, np.float32), "w": np.full(w, 1e-40, np.float32)}
    assert not model.run(inputs)["y"].any()

    tiny = np.full(1 << 20, 1e-40, np.float32)
    twice = (tiny + tiny).view(np.uint32)
    assert twice.all()
    on_all_threads = load("(float[N] x) => (float[N] y) { y = Add(x, x) }").run({"x": tiny})["y"]
    np.testing.assert_array_equal(on_all_threads.view(np.uint32), twice)


@pytest.mark.skipif("TENON_LONG_TESTS" not in os.environ, reason="set TENON_LONG_TESTS; takes 5 GB")
@pytest.mark.parametrize("constants", [[], ["table"]])
def test_a_row_of_a_table_of_more_than_2_to_the_31_elements(constants, way):
    graph = """(uint8[262144, 8960] table, int64 row) => (uint8[8960] y) {
        y = Gather(table, row) }"""
    table = np.zeros((262144, 8960), np.uint8)
    table[-1] = 7
    model = load(graph, const_inputs=constants, **way)
    assert model.run({"table": table, "row": np.array(262143)})["y"].tolist() == [7] * 8960
