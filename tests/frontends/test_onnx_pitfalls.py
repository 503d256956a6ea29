"""Small graphs that other runtimes have got wrong, each with its inputs fed and as constants."""

import os

import numpy as np
import pytest
from onnx import numpy_helper
from support.command import assert_close, floats, parse_model
from support.onnx_cases import WAYS, ints
from support.onnx_nodes import Case, check_cases, check_refused

INF = np.inf
DECLARED = {"float32": "float", "int64": "int64"}


def check_graph(tenon, body, inputs, expected, weights=None, opset=17):
    """`weights` are constants in both forms."""
    outputs = ", ".join(f"float[] {name}" for name in expected)
    for fed in (inputs, {}):
        declared = ", ".join(
            f"{DECLARED[x.dtype.name]}{list(x.shape) if x.ndim else ''} {name}"
            for name, x in fed.items()
        )
        model = parse_model(f"({declared}) => ({outputs}) {{ {body} }}", opset)
        for name, x in (inputs | (weights or {})).items():
            if name not in fed:
                model.graph.initializer.append(numpy_helper.from_array(x, name))
        for way in WAYS:
            actual = tenon.run(model, fed, *way)
            for name, value in expected.items():
                if value.dtype.kind == "f":
                    assert_close(actual[name], value, 1e-6)
                else:
                    np.testing.assert_array_equal(actual[name], value, strict=True)


def image(*values):
    return floats(*values).reshape(1, 1, 1, -1)


def statistics(channels, scale, shift, mean, variance):
    values = {"scale": scale, "shift": shift, "mean": mean, "variance": variance}
    return {name: np.full(channels, value, np.float32) for name, value in values.items()}


def test_zero_padding_before_a_max_pool_counts(tenon):
    body = "p = Pad(x, pads)  y = MaxPool<kernel_shape=[1, 2]>(p)"
    pads = {"pads": ints(0, 0, 0, 1, 0, 0, 0, 1)}
    check_graph(tenon, body, {"x": image(-1, -2)}, {"y": image(0, -1, 0)}, pads, opset=19)


def test_a_folded_batch_norm_scales_the_bias_and_spares_shared_weights(tenon):
    body = """c = Conv<group=2>(x, w, b)  other = Conv<group=2>(x, w)
        y = BatchNormalization<epsilon=1.0>(c, scale, shift, mean, variance)"""
    x = np.ones((1, 2, 1, 1), np.float32)
    weights = {"w": 2 * x.reshape(2, 1, 1, 1), "b": floats(3, 3), **statistics(2, 4, 1, 1, 3)}
    check_graph(tenon, body, {"x": x}, {"y": 9 * x, "other": 2 * x}, weights)


def test_a_batch_norm_is_not_folded_across_a_relu(tenon):
    body = """c = Conv(x, w)  r = Relu(c)
        y = BatchNormalization<epsilon=0.25>(r, scale, shift, mean, variance)"""
    weights = {"w": image(1), **statistics(1, 1, -1, 0, 0.75)}
    check_graph(tenon, body, {"x": image(-2, 3)}, {"y": image(-1, 2)}, weights)


def test_fusion_keeps_a_value_that_is_an_output(tenon):
    body = """c = Conv(x, w)
        u = BatchNormalization<epsilon=0.25>(c, scale, shift, mean, variance)  y = Relu(u)"""
    weights = {"w": image(1), **statistics(1, 1, 0, 0, 0.75)}
    check_graph(tenon, body, {"x": image(-1, 2)}, {"u": image(-1, 2), "y": image(0, 2)}, weights)


def test_a_sum_that_stretches_a_product_is_no_bias(tenon):
    weights = {"b": floats([1], [2], [3]), "c": floats([10, 20, 30, 40])}
    inputs, expected = {"x": np.eye(3, dtype=np.float32)}, {"y": weights["b"] + weights["c"]}
    check_graph(tenon, "p = MatMul(x, b)  y = Add(p, c)", inputs, expected, weights)


@pytest.mark.parametrize(
    ("axis", "scale", "expected"),
    [(0, floats(1), [[-1, -1], [1, 1]]), (-1, floats([2], [3]), [[-2, 2], [-3, 3]])],
)
def test_what_only_resembles_a_layer_norm(axis, scale, expected, tenon):
    body = f"""m = ReduceMean<axes=[{axis}]>(x)  d = Sub(x, m)  s = Pow(d, two)
        v = ReduceMean<axes=[{axis}]>(s)  e = Add(v, epsilon)  r = Sqrt(e)  n = Div(d, r)
        y = Mul(n, scale)"""
    weights = {"two": np.array(2, np.float32), "epsilon": floats(1e-12), "scale": scale}
    check_graph(tenon, body, {"x": floats([1, 2], [5, 10])}, {"y": floats(*expected)}, weights)


@pytest.mark.parametrize(
    ("through", "x", "expected"),
    [(6, [1.7, -1.7], [1, -1]), (9, [100, 0], [1, 0]), (10, [2049], [2048])],
)
def test_each_cast_of_a_chain_loses_what_it_should(through, x, expected, tenon):
    body = f"t = Cast<to={through}>(x)  y = Cast<to=1>(t)"
    check_graph(tenon, body, {"x": floats(*x)}, {"y": floats(*expected)})


@pytest.mark.parametrize("way", WAYS, ids=" ".join)
def test_folding_passes_over_what_is_huge_and_no_more(way, tenon):
    graph = """(float x) => (float[16384, 16384] y, bool[3] z)
        <float one = {1}, int64[2] shape = {16384, 16384},
         float[3] a = {1, 2, 3}, float[3] b = {3, 2, 1}> {
        huge = Expand(one, shape)  y = Add(huge, x)  z = GreaterOrEqual(a, b) }"""
    steps = tenon.json("explain", tenon.save(parse_model(graph, 15)), *way)["steps"]
    sources = {source for step in steps if step["op"] != "Copy" for source in step["sources"]}
    assert sources == {"huge", "y"}


def test_numbers_that_are_not_finite(tenon):
    body = """s = Sigmoid(x)  silu = Mul(x, s)  soft = Softmax(masked)
        d = Sub(odd, odd)  difference = IsNaN(d)  p = Mul(odd, zero)  product = IsNaN(p)"""
    inputs = {"x": floats(-100, 1, 100), "masked": floats(0, -INF, 0), "odd": floats(INF, 1)}
    expected = {"silu": floats(0, 0.731059, 100), "soft": floats(0.5, 0, 0.5)}
    expected |= dict.fromkeys(["difference", "product"], np.bool_([1, 0]))
    check_graph(tenon, body, inputs, expected, {"zero": floats(0)})


def test_float32_is_not_computed_in_less(tenon):
    a, b = np.full((64, 1024), 1 + 2**-12, np.float32), np.ones((1024, 64), np.float32)
    expected = {"y": np.full((64, 64), 1024.25, np.float32), "square": floats(90000)}
    body = "y = MatMul(a, b)  square = Mul(x, x)"
    check_graph(tenon, body, {"a": a, "x": floats(300)}, expected, {"b": b})


def test_small_constants_survive_code_generation(tenon):
    body = "leaky = LeakyRelu<alpha=0.1>(x)  y = Mul(large, small)"
    inputs, expected = (
        {"x": floats(-10), "large": floats(1e10)},
        {"leaky": floats(-1), "y": floats(1)},
    )
    check_graph(tenon, body, inputs, expected, {"small": floats(1e-10)})


@pytest.mark.parametrize(
    ("opset", "attributes", "axes"),
    [(11, {}, (1, 2)), (12, {}, (1, 2)), (13, {}, 2), (13, {"axis": 1}, 1)],
)
def test_softmax_changed_its_axis_at_opset_13(opset, attributes, axes, tenon):
    x = floats([[0, 1], [2, 3]])
    expected = np.exp(x) / np.exp(x).sum(axes, keepdims=True)
    check_cases(tenon, [Case("Softmax", x, expected=expected, **attributes)], opset)


def test_squeeze_with_its_axes_given_in_each_way(tenon):
    x = np.ones((1, 3, 1), np.float32)
    check_cases(tenon, [Case("Squeeze", x, axes=[0], expected=x[0])], 11)
    check_cases(
        tenon, [Case("Squeeze", x, *rest, expected=x[0, :, 0]) for rest in ([], [None])], 13
    )


def test_the_largest_of_no_boxes(tenon):
    x = np.zeros((0, 4), np.float32)
    cases = [
        Case("ReduceMax", x, keepdims=0, expected=np.float32(-INF)),
        Case("ReduceMax", x, ints(1), keepdims=0, expected=floats()),
    ]
    check_cases(tenon, cases, 18)


def test_slices_to_the_ends_of_int64(tenon):
    x, last, first = floats(1, 2, 3, 4), 2**63 - 1, -(2**63)
    cases = [
        Case("Slice", x, ints(start), ints(end), ints(0), ints(step), expected=expected)
        for start, end, step, expected in [
            (0, last, 1, x),
            (-1, first, -1, x[::-1]),
            (-1, last, -1, x[:0]),
        ]
    ]
    check_cases(tenon, cases)


def test_gather_by_negative_scalar_and_bad_indices(tenon):
    x = floats(10, 20, 30)
    cases = [
        Case("Gather", x, np.int64(-1), expected=np.float32(30)),
        Case("Gather", x, ints(-1), expected=floats(30)),
    ]
    check_cases(tenon, cases)
    check_refused(tenon, Case("Gather", x, ints(3)), "index 3 is out of range")


def test_integer_division_is_the_same_folded_and_fed(tenon):
    a, b = ints(-7, 7, 2**53 + 1), ints(2, -2, 1)
    cases = [
        Case("Div", a, b, expected=ints(-3, -3, 2**53 + 1)),
        Case("Mod", a, b, expected=ints(1, -1, 0)),
        Case("Mod", a, b, fmod=1, expected=ints(-1, 1, 0)),
    ]
    check_cases(tenon, cases)


@pytest.mark.skipif(
    os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") < 6 << 30, reason="takes 2.35 GB"
)
def test_a_row_of_a_table_of_more_than_2_to_the_31_elements(tenon):
    graph = """(uint8[262144, 1] column, int64[1] row) => (uint8[1, 8960] y)
        <int64[2] shape = {262144, 8960}> {
        table = Expand(column, shape)  y = Gather(table, row) }"""
    column = np.zeros((262144, 1), np.uint8)
    column[-1] = 7
    y = tenon.run(graph, {"column": column, "row": ints(262143)}, "--device", "CPU")["y"]
    assert y.tolist() == [[7] * 8960]
