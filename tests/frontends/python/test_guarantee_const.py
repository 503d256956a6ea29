"""The promise is used, and never gives a stale result."""

import weakref

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support.command import parse_model

import tenon
from tenon.errors import FailedPreconditionError, InvalidArgumentError

X = np.ones((1, 2), np.float32)
MODEL = parse_model(
    "(float[n, 2] x, float[2, m] w) => (float[n, m] y) { s = Mul(w, w) y = MatMul(x, s) }"
).SerializeToString()


def weights(value):
    return np.full((2, 2), value, np.float32)


@pytest.fixture(params=["function", "model"])
def layer(request):
    """Gives the first element of x @ (w * w), with w guaranteed."""
    if request.param == "model":
        model = tenon.load(MODEL, const_inputs=["w"])
        return lambda w: model.run({"x": X, "w": w})["y"][0, 0]
    traced = tenon.function(lambda x, w: x @ tenon.square(tenon.guarantee_const(w, "w")))
    return lambda w: traced(X, w).numpy()[0, 0]


def allocations(device="CPU"):
    return tenon.config.get_memory_info(device)["allocations"]


def test_it_takes_a_variable_and_refuses_its_handle():
    variable = tenon.Variable(10.0)
    assert float(tenon.guarantee_const(variable)) == 10
    for promise in (tenon.guarantee_const, tenon.function(tenon.guarantee_const)):
        with pytest.raises(InvalidArgumentError, match="cannot be a resource variable") as caught:
            promise(variable.handle)
        assert caught.value.error_code == 3


@pytest.mark.parametrize(
    "wrap", [np.asarray, tenon.constant, lambda w: tenon.Variable(w).read_value()]
)
def test_constant_work_is_done_once(layer, wrap):
    w = wrap(weights(3))
    assert layer(w) == 18
    before = allocations()
    assert layer(w) == 18
    assert allocations() == before + 1  # the output


def test_another_tensor_is_never_mistaken_for_the_last(layer):
    assert [layer(weights(value)) for value in range(20)] == [2 * value**2 for value in range(20)]
    memory = weights(1)
    for value in (1, 2, 3):
        memory[:] = value
        assert layer(tenon.constant(memory)) == 2 * value**2
        assert layer(memory[:]) == 2 * value**2


def test_an_array_whose_layout_changed_in_place_is_another_tensor():
    total = tenon.function(lambda w: tenon.reduce_sum(tenon.guarantee_const(w), 0))
    array = np.arange(6).reshape(2, 3)
    assert total(array).numpy().tolist() == [3, 5, 7]
    array.shape = (3, 2)
    assert total(array).numpy().tolist() == [6, 9]


def test_the_last_array_is_kept_and_earlier_ones_are_let_go(layer):
    w = weights(1)
    alive = weakref.ref(w)
    layer(w)
    del w
    assert alive() is not None
    layer(weights(2))
    assert alive() is None


def test_weights_may_alternate_while_the_caller_keeps_them(layer):
    sets = [weights(1), tenon.constant(weights(2)), weights(3)]
    assert [layer(w) for w in sets] == [2, 8, 18]
    before = allocations()
    assert [layer(w) for w in sets] == [2, 8, 18]
    assert allocations() == before + 3


def test_weights_of_other_shapes_are_let_go_too(layer):
    alive = []
    for columns in range(2, 8):
        w = np.ones((2, columns), np.float32)
        alive.append(weakref.ref(w))
        layer(w)
    assert [w() is not None for w in alive] == [False] * 5 + [True]


def test_a_finaliser_of_old_weights_may_call_the_program(layer):
    results, w = [], weights(1)
    weakref.finalize(w, lambda: results.append(layer(weights(3))))
    layer(w)
    del w
    assert (layer(weights(2)), results) == (8, [18])


def test_verification_catches_a_change_in_place_and_names_the_node(layer):
    w = tenon.constant(weights(1))
    assert layer(w) == 2
    w.numpy()[0, 0] = 2
    tenon.config.set_verify_constants(True)
    with pytest.raises(FailedPreconditionError, match=r"node 'w' \(GuaranteeConst\).*in place"):
        layer(w)
    w.mark_changed()
    assert layer(w) == 5


def test_assigning_a_guaranteed_variable_recomputes():
    variable = tenon.Variable(weights(1))
    traced = tenon.function(lambda x: x @ tenon.square(tenon.guarantee_const(variable)))
    assert [step.op for step in traced.profile(X)] == ["MatMul"]
    variable.assign(weights(2))
    assert traced(X).numpy()[0, 0] == 8


def test_writing_an_output_into_a_guaranteed_array_recomputes(layer):
    w = weights(1)
    assert layer(w) == 2
    tenon.load(MODEL).run({"x": weights(1), "w": weights(1)}, {"y": w})
    assert layer(w) == 8


def test_a_promise_about_a_computed_value_covers_the_work_behind_it():
    @tenon.function
    def merged(x, base, update):
        return x @ tenon.guarantee_const(base + update @ update) + update[0]

    base, update = weights(1), weights(2)
    assert [step.op for step in merged.profile(X, base, update)] == ["Slice", "FusedMatMul"]
    assert_array_equal(merged(X, base, weights(3)), X @ (base + weights(18)) + 3)


def test_a_device_receives_the_weights_once(deferred):
    traced = tenon.function(lambda x, w: x @ tenon.guarantee_const(w))
    w = weights(2)
    with tenon.device(deferred):
        traced(X, w)
        before = allocations(deferred)
        assert [step.kernel for step in traced.profile(X, w)] == ["upload", "MatMul", "download"]
        assert traced(np.ones((1, 2), np.float32), w).numpy()[0, 0] == 4
        assert allocations(deferred) == before
        assert traced(X, weights(3)).numpy()[0, 0] == 6
