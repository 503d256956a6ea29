"""Loading and running models."""

import os
import signal
import sys
import threading
import time

import numpy as np
import onnx
import pytest
from numpy.testing import assert_array_equal
from support.command import parse_model

import tenon
from tenon import errors

TEXT = """(float[batch, 3] x, float[batch, width] a) => (float[batch, 3] y, float[batch, width] b) {
    t = Mul(x, x)  y = Add(t, x)  b = Neg(a) }"""
MODEL = parse_model(TEXT).SerializeToString()
X = np.arange(6, dtype=np.float32).reshape(2, 3)


def test_a_path_and_bytes_give_the_same_model(tmp_path):
    proto = parse_model(TEXT)
    onnx.helper.set_model_props(proto, {"author": "nobody"})
    onnx.save(proto, tmp_path / "é.onnx")
    contents = proto.SerializeToString()
    for source in (tmp_path / "é.onnx", str(tmp_path / "é.onnx"), contents, memoryview(contents)):
        model = tenon.load(source)
        assert [(s.name, s.dtype, s.shape) for s in model.inputs] == [
            ("x", tenon.float32, ("batch", 3)),
            ("a", tenon.float32, ("batch", "width")),
        ]
        assert (model.metadata["author"], model.device) == ("nobody", "CPU:0")
        outputs = model.run({"a": [[1], [2]], "x": X})
        assert list(outputs) == [spec.name for spec in model.outputs] == ["y", "b"]
        assert_array_equal(outputs["y"], X * X + X, strict=True)


def test_external_data_of_a_model_in_memory_needs_its_folder(tmp_path):
    proto = parse_model("(float[2, 3] x) => (float[2, 3] y) { y = Add(x, w) }")
    proto.graph.initializer.append(onnx.numpy_helper.from_array(X, "w"))
    onnx.save(proto, tmp_path / "m.onnx", save_as_external_data=True, size_threshold=0)
    contents = (tmp_path / "m.onnx").read_bytes()
    assert_array_equal(tenon.load(contents, folder=tmp_path).run([X])["y"], 2 * X)
    with pytest.raises(errors.InvalidArgumentError, match="name the folder"):
        tenon.load(contents)


def test_dimensions_can_be_fixed():
    model = tenon.load(MODEL, dims={"batch": 2}, shapes={"a": (None, 5)})
    assert [spec.shape for spec in model.outputs] == [(2, 3), (2, 5)]
    with pytest.raises(errors.InvalidArgumentError, match=r"expected float32\[2, 5\]"):
        model.run([X, X])
    with pytest.raises(errors.InvalidArgumentError, match="the names are batch, width"):
        tenon.load(MODEL, dims={"n": 2})
    with pytest.raises(errors.InvalidArgumentError, match="does not fit"):
        tenon.load(MODEL, shapes={"x": (2, 4)})


def test_each_failure_has_the_class_of_its_code(tmp_path):
    unsupported = parse_model("(float[1] x) => (float[1] y) { y = acme.Foo(x) }")
    for call, kind, message in [
        (lambda: tenon.load(tmp_path / "none.onnx"), errors.NotFoundError, "none.onnx"),
        (lambda: tenon.load(MODEL[:40]), errors.DataLossError, "cut short"),
        (lambda: tenon.load(unsupported.SerializeToString()), errors.UnimplementedError, "Foo"),
        (lambda: tenon.load(MODEL).run([X]), errors.InvalidArgumentError, "missing input 'a'"),
        (lambda: tenon.load(MODEL).run({"z": X}), errors.InvalidArgumentError, "no input 'z'"),
        (
            lambda: tenon.load(MODEL).run([X, np.ones((2, 1))]),
            errors.InvalidArgumentError,
            "convert it to float32",
        ),
    ]:
        with pytest.raises(kind, match=message):
            call()


def test_a_run_with_the_callers_memory_allocates_nothing():
    model = tenon.load(MODEL)
    outputs = {"y": np.empty_like(X), "b": np.empty_like(X)}
    model.run([X, X], outputs)
    before = tenon.config.get_memory_info("CPU")["allocations"]
    assert model.run([X + 1, X], outputs)["y"] is outputs["y"]
    assert tenon.config.get_memory_info("CPU")["allocations"] == before
    assert_array_equal(outputs["y"], (X + 1) * (X + 2))


def test_an_output_may_be_strided_or_an_input():
    x, canvas = X.copy(), np.zeros((3, 4), np.float32)
    tenon.load(MODEL).run([x, x], {"y": x, "b": canvas[::-1, 1::2].T})
    assert_array_equal(x, X * X + X)
    assert_array_equal(canvas[::-1, 1::2].T, -X)
    assert not canvas[:, ::2].any()
    halves = np.zeros((2, 6), np.float32)
    tenon.load(MODEL).run([X, X], {"y": halves[:, :3], "b": halves[:, 3:]})
    assert_array_equal(halves, np.hstack([X * X + X, -X]))


@pytest.mark.parametrize(
    ("target", "message"),
    [
        (lambda good: np.zeros((3, 2), np.float32), r"is float32\[2, 3\], and the tensor given"),
        (lambda good: np.zeros((2, 3)), "is float64"),
        (lambda good: np.broadcast_to(X, (2, 3)), "cannot be written"),
        (lambda good: np.zeros((2, 3), ">f4"), "byte order"),
        (lambda good: good[:], "overlaps"),
        (lambda good: good[::-1], "overlaps"),
        (lambda good: tenon.Variable(X), "assign the result"),
    ],
)
def test_if_one_output_does_not_fit_none_is_written(target, message):
    good = np.zeros_like(X)
    with pytest.raises((errors.InvalidArgumentError, ValueError, TypeError), match=message):
        tenon.load(MODEL).run([X, X], {"y": good, "b": target(good)})
    assert not good.any()


def test_spare_memory_can_be_released():
    model, large = tenon.load(MODEL, jit_compile=False), np.ones((100_000, 3), np.float32)
    total = tenon.function(lambda x: tenon.reduce_sum(-x), jit_compile=False)
    for run, release in [
        (lambda: model.run([large, large]), model.release_memory),
        (lambda: total(large), tenon.release_memory),
    ]:
        release()
        before = tenon.config.get_memory_info("CPU")["current"]
        run()
        assert tenon.config.get_memory_info("CPU")["current"] >= before + large.nbytes
        release()
        assert tenon.config.get_memory_info("CPU")["current"] <= before
    assert_array_equal(model.run([X, X])["b"], -X)


@pytest.fixture
def long_run():
    """A run of many steps, which would take minutes."""
    steps = " ".join(f"x{i + 1} = MatMul(x{i}, x0)" for i in range(5000))
    text = f"(float[n, n] x0) => (float[n, n] x5000) {{ {steps} }}"
    model = tenon.load(parse_model(text).SerializeToString(), "REFERENCE")
    return model, lambda: model.run([np.zeros((300, 300), np.float32)])


def test_ctrl_c_stops_a_run_and_other_threads_go_on_meanwhile(long_run):
    model, run = long_run
    main = threading.get_ident()

    def press_during_the_run():
        while sys._current_frames()[main].f_code is not tenon.Model.run.__code__:
            time.sleep(0.01)
        time.sleep(0.05)
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=press_during_the_run, daemon=True).start()
    before = tenon.config.get_memory_info("CPU")["current"]
    with pytest.raises(KeyboardInterrupt):
        run()
    # A run that had gone to its end would have kept its arena.
    assert tenon.config.get_memory_info("CPU")["current"] <= before
    assert model.run([np.ones((1, 1), np.float32)])["x5000"] == 1


def test_a_lower_precision_is_only_a_permission():
    model = tenon.load(MODEL, precision=tenon.bfloat16)
    assert {step.precision for step in model.explain()} == {"float32"}
    with pytest.raises(tenon.errors.InvalidArgumentError, match="not int8"):
        tenon.load(MODEL, precision="int8")
