"""A model's weights: held once, found again for a new trace, and independent of the file."""

import gc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support.command import parse_model

import tenon

RANDOM = np.random.default_rng(0)
WEIGHTS = {
    "u": RANDOM.standard_normal((256, 512), np.float32),
    "v": RANDOM.standard_normal((256, 512), np.float32),
    "s": RANDOM.standard_normal(256, np.float32),
    "spare": RANDOM.standard_normal((256, 256), np.float32),
}
X = RANDOM.standard_normal((3, 256), np.float32)
# The weights are results in the branch that a matrix takes, which no trace sees at load.
TEXT = """(float[n, 256] x, int64[k] shape) => (float[n, 256] y, float[] all) {
    h = MatMul(x, u)  t = Transpose(v)  p = MatMul(h, t)  y = Mul(p, s)
    zero = Constant<value_int = 0>()  one = Constant<value_int = 1>()
    length = Size(shape)  is_long = Greater(length, one)
    all = If(is_long) <
        then_branch = a() => (float[] r) { r = Concat<axis = 0>(u, v, spare_twice) },
        else_branch = b() => (float[] r) { r = Identity(s) }>
    spare_twice = Concat<axis = 1>(spare, spare) }"""
LAYERS = """(float[n, 256] x) => (float[n, 256] y) {
    h = MatMul(x, u)  t = Transpose(v)  p = MatMul(h, t)  y = Mul(p, s) }"""


def with_weights(text):
    proto = parse_model(text)
    for name, values in WEIGHTS.items():
        proto.graph.initializer.append(onnx.numpy_helper.from_array(values, name))
    return proto


def assert_right(y, x):
    expected = x.astype(np.float64) @ WEIGHTS["u"] @ WEIGHTS["v"].T * WEIGHTS["s"]
    assert y.shape == expected.shape
    assert_allclose(y, expected, atol=1e-5 * np.abs(expected).max(initial=0))


def held():
    gc.collect()
    return tenon.config.get_memory_info("CPU")["current"]


def load_and_ruin(proto, folder, way):
    if way == "bytes":
        return tenon.load(proto.SerializeToString(), "CPU")
    onnx.save(proto, folder / "m.onnx", save_as_external_data=way == "external")
    model = tenon.load(folder / "m.onnx", "CPU")
    assert str(folder) not in Path("/proc/self/maps").read_text()
    for file in folder.iterdir():
        with file.open("r+b") as opened:
            opened.write(b"\xff" * file.stat().st_size)
            opened.truncate(100)
    return model


@pytest.mark.parametrize("way", ["file", "external", "bytes"])
def test_new_traces_find_the_weights_when_the_file_is_ruined(tmp_path, way):
    model = load_and_ruin(with_weights(TEXT), tmp_path, way)
    everything = np.concatenate([WEIGHTS["u"], WEIGHTS["v"], np.tile(WEIGHTS["spare"], 2)])

    def run(rows, length):
        outputs = model.run([X[:rows], np.zeros(length, np.int64)])
        assert_right(outputs["y"], X[:rows])
        assert_array_equal(outputs["all"], everything if length > 1 else WEIGHTS["s"], strict=True)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(run, [3, 0, 1, 2] * 2, [1, 2, 2, 1] * 2))


def test_the_host_keeps_only_the_weights_that_no_kernel_has_packed(tmp_path):
    before = held()
    model = load_and_ruin(with_weights(LAYERS), tmp_path, "file")
    assert held() - before < WEIGHTS["spare"].nbytes + WEIGHTS["u"].nbytes / 8
    assert_right(model.run([X])["y"], X)
    del model
    assert held() == before
