"""A model's memory limit, and runs that are stopped."""

import shutil
import threading

import numpy as np
import pytest
from onnx import numpy_helper
from support.command import ROOT, floats, parse_model

import tenon
from tenon import errors

MIB = 1 << 20
GROWING = "(float[n] x) => (float[] y) { t = CumSum(x, zero)  y = CumSum(t, zero) }"
ENDLESS = """(float[2] x, int64 count) => (float[2] y, float[?, 2] all) <bool go = {1}> {
    y, all = Loop(count, go, x) <body = body (int64 i, bool c, float[2] a)
        => (bool d, float[2] b, float[2] row) { d = Identity(c)  b = Neg(a)  row = Abs(a) }> }"""
FOREVER = {"x": floats(1, 2), "count": np.array(1 << 62)}
THRICE = {"x": floats(1, 2), "count": np.array(3)}


def load(graph, constants=None, **options):
    model = parse_model(graph)
    model.graph.initializer.extend(
        numpy_helper.from_array(value, name) for name, value in (constants or {}).items()
    )
    return tenon.load(model.SerializeToString(), **options)


@pytest.mark.parametrize("device", ["CPU", "REFERENCE"])
def test_weights_count_whether_or_not_they_are_packed(device):
    graph = "(float[1, 512] x) => (float[1, 512] y) { t = MatMul(x, v)  y = MatMul(t, w) }"
    weights = {"v": np.eye(512, dtype="f4"), "w": 2 * np.eye(512, dtype="f4")}
    with pytest.raises(errors.ResourceExhaustedError, match="memory_limit"):
        load(graph, weights, device=device, memory_limit=3 * MIB // 2)
    model = load(graph, weights, device=device, memory_limit=4 * MIB)
    assert (model.run([np.ones((1, 512), "f4")])["y"] == 2).all()


def test_a_refused_run_costs_nothing_and_outputs_belong_to_the_caller():
    model = load(GROWING, {"zero": np.array(0)}, memory_limit=3 * MIB)
    kept = []
    for _ in range(10):
        with pytest.raises(errors.ResourceExhaustedError, match=f"over the limit of {3 * MIB};"):
            model.run([np.zeros(MIB, "f4")])
        kept.append(model.run([np.zeros(MIB // 4, "f4")])["y"])
    assert sum(array.nbytes for array in kept) == 10 * MIB


def test_the_limit_holds_on_a_device(deferred):
    model = load(
        "(float[n] x) => (float[n] y) { y = Add(x, x) }", device=deferred, memory_limit=MIB
    )
    with pytest.raises(errors.ResourceExhaustedError, match="device memory"):
        model.run([np.zeros(MIB // 5, "f4")])
    assert model.run([floats(1, 2)])["y"].tolist() == [2, 4]


def test_a_loop_cannot_stack_past_the_limit():
    with pytest.raises(errors.ResourceExhaustedError):
        load(ENDLESS, memory_limit=MIB).run(FOREVER)


def test_a_loop_cannot_gather_empty_tensors_without_end():
    graph = """(float[0] x, int64 count) => (seq(float[0]) all) <bool go = {1}> {
        none = SequenceEmpty()
        all = Loop(count, go, none) <body = body (int64 i, bool c, seq(float[0]) a)
            => (bool d, seq(float[0]) b) { d = Identity(c)  t = Neg(x)  b = SequenceInsert(a, t) }>
    }"""
    with pytest.raises(errors.ResourceExhaustedError):
        load(graph, memory_limit=MIB).run(FOREVER | {"x": floats()}, timeout=60)


def test_the_text_of_strings_counts():
    graph = "(int64[1] shape) => (string[] y) { y = Expand(text, shape) }"
    model = load(graph, {"text": np.array(["a" * 100_000], object)}, memory_limit=MIB)
    with pytest.raises(errors.ResourceExhaustedError):
        model.run([np.array([100])])
    assert model.run([np.array([2])])["y"].shape == (2,)


def test_cached_work_makes_room_for_new_work():
    graph = "(float[1, 512] x, float[512, 512] w) => (float[1, 512] y) { y = MatMul(x, w) }"
    model = load(graph, device="CPU", const_inputs=["w"], memory_limit=4 * MIB)
    weights = [np.full((512, 512), i, "f4") for i in range(12)]
    for i, w in enumerate(weights):
        assert (model.run([np.ones((1, 512), "f4"), w])["y"] == 512 * i).all()


@pytest.mark.parametrize("device", ["CPU", "REFERENCE"])
def test_a_deadline_ends_a_loop(device):
    model = load(ENDLESS, device=device)
    with pytest.raises(errors.DeadlineExceededError):
        model.run(FOREVER, timeout=0.05)
    assert model.run(THRICE, timeout=600)["y"].tolist() == [-1, -2]


def test_another_thread_cancels_a_loop():
    model, event = load(ENDLESS), threading.Event()
    assert model.run(THRICE, cancel=event)["y"].tolist() == [-1, -2]
    threading.Timer(0.05, event.set).start()
    with pytest.raises(errors.CancelledError):
        model.run(FOREVER, cancel=event)
    assert model.run(THRICE)["y"].tolist() == [-1, -2]


def test_limits_are_read_and_set_by_name():
    before = tenon.config.limits()["nodes"]
    tenon.config.set_limit("nodes", 1)
    try:
        with pytest.raises(errors.ResourceExhaustedError, match="raise 'nodes'"):
            load(GROWING, {"zero": np.array(0)})
    finally:
        tenon.config.set_limit("nodes", before)
    with pytest.raises(errors.InvalidArgumentError, match="cannot be -1"):
        tenon.config.set_limit("nodes", -1)


@pytest.mark.parametrize("name", ["plain", "frozen.pb"])
def test_tensorflows_files_may_be_ruined_after_the_load(name, tmp_path):
    models = ROOT / "tests/frontends/tensorflow_models"
    copy = shutil.copytree(models, tmp_path / "models")
    model, untouched = tenon.load(copy / name), tenon.load(models / name)
    for file in copy.rglob("*"):
        if file.is_file():
            file.write_bytes(b"")
    for size in (3, 0, 1):
        inputs = {
            spec.name: np.ones(
                [dim if isinstance(dim, int) else size for dim in spec.shape],
                spec.dtype.as_numpy_dtype,
            )
            for spec in model.inputs
        }
        np.testing.assert_equal(model.run(inputs), untouched.run(inputs))
