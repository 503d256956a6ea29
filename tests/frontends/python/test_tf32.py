"""The permission to use TF32, seen through the reference device's emulation."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support.command import parse_model

import tenon
from tenon import config

# 1 + 2^-12 is 1 in TF32, and the float32 sum is exact in any order.
A = np.full((1, 1024), 1 + 2**-12, np.float32)
B = np.ones((1024, 1), np.float32)
TF32, FULL = 1024, 1024.25
MODEL = parse_model(
    "(float[n, k] a, float[k, m] b) => (float[n, m] y) { y = MatMul(a, b) }"
).SerializeToString()


@pytest.fixture
def emulated():
    config.set_plugin_option("reference.emulate_tf32", 1)
    with tenon.device("REFERENCE"):
        yield


def run(model):
    return model.run([A, B])["y"].item()


def test_it_is_a_permission_that_is_given_by_default():
    assert config.tensor_float_32_execution_enabled() is True
    assert config.find_device("CPU").capabilities["tf32"] is False
    assert not config.find_device("REFERENCE").has("tf32")
    for device in ("CPU", "REFERENCE"):
        assert run(tenon.load(MODEL, device)) == FULL
    with ThreadPoolExecutor() as pool:
        pool.submit(config.experimental.enable_tensor_float_32_execution, False).result()
    assert config.experimental.tensor_float_32_execution_enabled() is False


def test_tensorflows_example(emulated):
    x, y = tenon.fill((1024, 1024), 1.0001), tenon.ones((1024, 1024))
    assert config.find_device("REFERENCE").has("tf32")
    assert np.all((x @ y).numpy() == 1024)
    config.enable_tensor_float_32_execution(False)
    np.testing.assert_allclose(x @ y, 1024.1, atol=0.02, rtol=0)


def test_rounding_is_to_nearest_with_ties_away_from_zero(emulated):
    values = np.array(
        [[1 + 2**-11], [-1 - 2**-11], [1 + 3 * 2**-12], [np.inf], [np.nan]], np.float32
    )
    expected = [1 + 2**-10, -1 - 2**-10, 1 + 2**-10, np.inf, np.nan]
    np.testing.assert_array_equal(tenon.matmul(values, B[:1]).numpy().ravel(), expected)
    assert float(tenon.matmul(A.astype(np.float64), B.astype(np.float64))) == FULL


def test_a_change_reaches_what_has_already_run(emulated):
    traced, model = tenon.function(tenon.matmul), tenon.load(MODEL)
    for enabled, expected, precision in [(True, TF32, "tf32"), (False, FULL, "float32")] * 2:
        config.enable_tensor_float_32_execution(enabled)
        assert [float(traced(A, B)), float(tenon.matmul(A, B)), run(model)] == [expected] * 3
        assert model.explain()[0].precision == model.profile([A, B])[0].precision == precision
    assert traced.experimental_get_tracing_count() == 1
    config.enable_tensor_float_32_execution(True)
    config.set_plugin_option("reference.emulate_tf32", 0)
    assert run(model) == FULL


def test_a_scope_holds_for_its_thread_and_a_models_option_beats_it(emulated):
    follows, never, always = (tenon.load(MODEL, tf32=option) for option in (None, False, True))
    with config.tensor_float_32_scope(False), ThreadPoolExecutor() as pool:
        assert not config.tensor_float_32_execution_enabled()
        assert [run(follows), run(always), pool.submit(run, follows).result()] == [FULL, TF32, TF32]
        with config.tensor_float_32_scope(True):
            assert [run(follows), run(never)] == [TF32, FULL]
    assert run(follows) == TF32


def test_a_scope_inside_a_function_is_obeyed_or_refused(emulated):
    @tenon.function
    def exact(a, b, then):
        with config.tensor_float_32_scope(False):
            y = a @ b
        return then(y)

    assert float(exact(A, B, tenon.identity)) == FULL
    with pytest.raises(tenon.errors.UnimplementedError, match="must cover all of its ops"):
        exact(A, B, tenon.square)


def test_constant_folding_never_uses_it(emulated):
    promise = tenon.guarantee_const
    assert float(tenon.function(lambda: tenon.matmul(A, B))()) == FULL
    assert float(tenon.function(lambda a, b: promise(a) @ promise(b))(A, B)) == FULL
    assert run(tenon.load(MODEL, const_inputs=["a", "b"])) == FULL
    assert run(tenon.load(MODEL, const_inputs=["b"])) == TF32


def test_convolutions_obey_it(emulated):
    text = "(float[1,1024,1,1] x, float[1,1024,1,1] w) => (float[1,1,1,1] y) { y = Conv(x, w) }"
    inputs = [array.reshape(1, 1024, 1, 1) for array in (A, B)]
    for enabled, expected in [(True, TF32), (False, FULL)]:
        model = tenon.load(parse_model(text).SerializeToString(), tf32=enabled)
        assert model.run(inputs)["y"].item() == expected
