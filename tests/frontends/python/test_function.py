"""Traced functions, and the variables that they use."""

import collections
import copy
import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tenon
from tenon.errors import FailedPreconditionError, InvalidArgumentError, UnimplementedError


def grid(*shape):
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape)


def test_one_trace_serves_every_shape_of_a_signature():
    @tenon.function
    def centred(x, y):
        total = x + y
        return tenon.reshape(total - tenon.reduce_mean(total, 0), (-1,))

    for a, b in [
        ((4, 3), (4, 3)),
        ((1, 3), (5, 3)),
        ((6, 2), (1, 1)),
        ((1, 7), (2, 1)),
        ((9, 9), (9, 9)),
    ]:
        total = grid(*a) + grid(*b)
        assert_allclose(centred(grid(*a), grid(*b)), (total - total.mean(0)).ravel(), atol=1e-5)
    assert centred.experimental_get_tracing_count() == 1
    with pytest.raises(InvalidArgumentError, match=r"\[2, 3\] with \[4, 3\]"):
        centred(grid(2, 3), grid(4, 3))
    centred(grid(2), grid(2))
    centred(np.ones(2), np.ones(2))
    assert centred.experimental_get_tracing_count() == 3


def test_reading_a_dimension_ties_the_trace_to_that_one_alone():
    scaled = tenon.function(lambda x: x / tenon.concat([x, x], 1).shape[-1])
    for shape, traces in [((2, 4), 1), ((7, 4), 1), ((2, 8), 2), ((3, 4), 2)]:
        assert_array_equal(scaled(grid(*shape)), grid(*shape) / (2 * shape[1]))
        assert scaled.experimental_get_tracing_count() == traces


def test_a_size_may_depend_on_data():
    @tenon.function
    def ramp(count):
        steps = tenon.range(count)
        assert steps.shape == (None,)
        return tenon.reduce_sum(steps * 2)

    assert [int(ramp(np.int32(count))) for count in (4, 0, 100)] == [12, 0, 9900]
    reshaped = tenon.function(lambda x, shape: tenon.reshape(x, shape).ndim)
    assert [int(reshaped(grid(6), np.array(shape))) for shape in ([6], [-1, 2], [3, 2])] == [
        1,
        2,
        2,
    ]


def test_the_graph_is_optimised_as_a_whole():
    layer = tenon.function(lambda x: tenon.relu(x @ grid(3, 2) + tenon.exp(tenon.zeros(2))))
    assert [step.op for step in layer.profile(grid(4, 3))] == ["FusedMatMul"]
    assert_array_equal(layer(grid(4, 3)), grid(4, 3) @ grid(3, 2) + 1)


def test_arguments_and_results_nest_and_python_values_select_a_trace():
    pair = collections.namedtuple("pair", "sum rest")

    @tenon.function()
    def combine(items, scale=1, *, flip=False):
        total = (items["a"] + items["b"][0]) * scale
        return pair(-total if flip else total, {"none": None, "count": len(items)})

    items = {"a": np.float32(1), "b": [tenon.constant(2.0)]}
    result = combine(items, 2)
    assert (float(result.sum), result.rest["none"], int(result.rest["count"])) == (6, None, 2)
    assert float(combine(scale=2, items=items).sum) == 6
    assert combine.experimental_get_tracing_count() == 1
    assert float(combine(items, 2, flip=True).sum) == -6
    assert [np.signbit(combine(items, zero).sum.numpy()) for zero in (0.0, -0.0)] == [False, True]


def test_a_function_inside_another_joins_its_graph():
    inner = tenon.function(tenon.relu)
    outer = tenon.function(lambda x: inner(x @ grid(2, 2)))
    assert len(outer.profile(grid(1, 2))) == 1


def test_a_captured_array_is_a_snapshot():
    weights = grid(2)
    shifted = tenon.function(lambda x: x + weights)
    shifted(grid(2))
    weights[:] = 100
    assert shifted(grid(1)).numpy().tolist() == [0, 1]


def test_a_method_has_traces_for_each_object_and_lets_it_go():
    class Scaler:
        def __init__(self, factor):
            self.factor = tenon.Variable(factor)

        @tenon.function
        def __call__(self, x):
            return x * self.factor

    first, second = Scaler(2.0), Scaler(3.0)
    assert [float(scaler(grid(2))[1]) for scaler in (first, second, first)] == [2, 3, 2]
    assert first.__call__.experimental_get_tracing_count() == 1
    alive = weakref.ref(first)
    del first
    gc.collect()
    assert alive() is None


def test_a_symbolic_tensor_has_no_value():
    with pytest.raises(TypeError, match="use where"):
        tenon.function(lambda x: x if x > 0 else -x)(np.float32(1))
    leaked = []
    tenon.function(leaked.append)(grid(2))
    for use in (lambda x: x.numpy(), lambda x: x + 1, tenon.function(lambda _: leaked[0] + 1)):
        with pytest.raises(FailedPreconditionError, match="is symbolic"):
            use(leaked[0])


def test_an_exception_in_the_body_passes_through_and_leaves_no_trace_open():
    @tenon.function
    def recovering(x, divisor):
        with pytest.raises(InvalidArgumentError, match=r"\[2\] with \[3\]"):
            x + grid(3)
        return x + 1 / divisor

    with pytest.raises(ZeroDivisionError):
        recovering(grid(2), 0)
    assert not (tenon.ones(1) + tenon.Variable(1.0)).is_symbolic
    assert recovering(grid(2), 1).numpy().tolist() == [1, 2]


def test_a_scope_inside_a_function_must_cover_all_its_ops():
    @tenon.function
    def scoped(x, rest):
        with tenon.device("REFERENCE"):
            y = x + x
        return rest(y)

    assert {step.device for step in scoped.profile(grid(2), tenon.identity)} == {"REFERENCE:0"}
    with pytest.raises(UnimplementedError, match="a function runs on one device"):
        scoped(grid(2), tenon.tanh)


def test_a_variable_owns_its_value():
    source = grid(2)
    variable = tenon.Variable(source, name="weights")
    before = variable.read_value()
    source[:] = 9
    variable.numpy()[:] = 9
    assert variable.assign_add([1, 1]) is variable
    variable.assign_sub(tenon.constant([0.5, 0.5]))
    assert (before.numpy().tolist(), variable.numpy().tolist()) == ([0, 1], [0.5, 1.5])
    assert not before.numpy().flags.writeable
    assert (variable.handle.dtype, variable.handle.shape) == (tenon.resource, ())
    for wrong in (grid(3), tenon.range(2)):
        with pytest.raises(InvalidArgumentError, match=r"'weights', which is float32\[2\]"):
            variable.assign(wrong)
    assert variable.numpy().tolist() == [0.5, 1.5]


def test_a_function_reads_and_assigns_variables_in_program_order():
    total, last = tenon.Variable([0.0, 0.0]), tenon.Variable([0.0, 0.0])

    @tenon.function
    def step(x):
        old = total.read_value()
        total.assign_add(x)
        last.assign(x)
        return old, total * 10

    assert [t.numpy().tolist() for t in step(grid(2))] == [[0, 0], [0, 10]]
    total.assign([5, 5])
    assert [t.numpy().tolist() for t in step(grid(2))] == [[5, 5], [50, 60]]
    with pytest.raises(InvalidArgumentError, match=r"shape \[2\], got \[1\]"):
        step(np.ones(1, np.float32))
    assert (total.numpy().tolist(), last.numpy().tolist()) == ([5, 6], [0, 1])


def test_a_variable_that_the_body_makes_and_drops_starts_afresh():
    counting = tenon.function(lambda x: tenon.Variable(1.0).assign_add(x) * 1)
    assert [float(counting(np.float32(2))) for _ in range(2)] == [3, 3]


def test_threads_share_a_function_and_lose_no_update():
    counter = tenon.Variable(0)

    @tenon.function
    def add(x):
        counter.assign_add(tenon.reduce_sum(x))

    def work(size):
        for _ in range(100):
            add(np.ones(size, np.int32))
            counter.assign_add(1)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, [1, 2, 3, 4]))
    assert int(counter) == 1400
    assert add.experimental_get_tracing_count() == 1


def test_a_captured_tensor_is_one_snapshot_for_all_its_readers():
    w = tenon.ones((2, 2))
    both = tenon.function(lambda x: x @ w + x * w)
    both(grid(2, 2))
    w.numpy()[:] = 5
    assert_array_equal(both(grid(2, 2)), grid(2, 2) @ np.ones((2, 2)) + grid(2, 2))


def test_a_change_inside_an_argument_never_goes_unnoticed():
    doubled = tenon.function(lambda items: items["a"] * 2)
    items = collections.UserDict(a=tenon.constant(1))
    doubled(items)
    items["a"] = tenon.constant(5)
    assert int(doubled(items)) == 10
    with pytest.raises(TypeError, match="a deque cannot be hashed"):
        doubled(collections.deque())


def test_state_that_the_first_call_sets_up_is_set_up_once():
    state = []

    @tenon.function
    def count():
        if not state:
            state.append(tenon.Variable(0.0).assign(10.0))
        return state[0].assign_add(1.0)

    assert [float(count()) for _ in range(3)] == [11, 12, 13]
    assert count.experimental_get_tracing_count() == 2


@pytest.mark.parametrize(
    "text", ["x[:n]", "x[n, 0]", "x[None, 1:, n:]", "x[..., n::-1, 1]", "x[n, ..., -n : n + 3 : 2]"]
)
def test_subscripts_may_be_symbolic(text):
    pick = eval(f"lambda x, n: {text}")
    traced = tenon.function(pick)
    for n in (0, 2, -1):
        assert_array_equal(traced(grid(3, 4, 5), np.int32(n)), pick(grid(3, 4, 5), n), strict=True)
    assert traced.experimental_get_tracing_count() == 1


def test_a_variable_is_copied_whole_and_never_changed_by_accident():
    variable = tenon.Variable(1.5, name="v")
    twin = copy.deepcopy(variable).assign_add(1)
    assert (f"{variable:.2f}", f"{twin:.2f}", twin.name) == ("1.50", "2.50", "v")
    with pytest.raises(TypeError, match="assign_add"):
        variable += 1
