"""The importer's rules, against the specification and ONNX Runtime."""

import itertools

import numpy as np
import onnx
import pytest
from support.command import floats, parse_model
from support.onnx_cases import check, ints

RESHAPE = "(float[A, B] x, int64[2] s) => (float[?, ?] y) { r = Reshape(x, s)  y = Softmax(r) }"


@pytest.mark.parametrize("sizes", [(4, 3), (-1, 2), (0, -1), (12, 1)])
def test_reshape_whose_sizes_are_an_input(sizes, tenon):
    check(tenon, RESHAPE, {"x": np.arange(12, dtype=np.float32).reshape(2, 6), "s": ints(*sizes)})


@pytest.mark.parametrize("sizes", [(5, 3), (-1, 5), (-1, -1), (-2, -6), (2**62, 2**62)])
def test_reshape_to_sizes_that_do_not_fit(sizes, tenon):
    error = tenon.refusal(RESHAPE, {"x": np.zeros((2, 6), np.float32), "s": ints(*sizes)})
    assert "INVALID_ARGUMENT: node 'r' (Reshape)" in error


@pytest.mark.parametrize("shape", [(2, 3), (1, 3), (3, 1), (1, 1), (0, 3)])
def test_an_exporters_shape_chain(shape, tenon):
    graph = """(float[A, B] x) => (float[?, ?, ?] y)
        <int64[1] one = {1}, int64[1] zero = {0}, int64[1] open = {-1},
         int64 first = {0}, int64 step = {1}> {
        s = Shape(x)  b = Gather(s, one)  a = Gather(s, zero)  n = Squeeze(b, zero)
        r = Range(first, n, step)  f = Cast<to=1>(r)
        wanted = Concat<axis=0>(a, open, b)  keep = Equal(wanted, open)
        sizes = Where(keep, one, wanted)  e = Expand(f, sizes)
        u = Unsqueeze(x, one)  y = Add(e, u) }"""
    check(tenon, graph, {"x": np.random.default_rng(0).random(shape, np.float32)})
    assert "ReadSizes" not in tenon.text("explain", "model.onnx")


@pytest.mark.parametrize("length", [0, 1, 4])
@pytest.mark.parametrize("fed", [False, True])
def test_slices_of_a_symbolic_axis(length, fed, tenon):
    bounds = [-(2**63), -5, -1, 0, 2, 2**63 - 1]
    cases = list(itertools.product(bounds, bounds, [1, 3, -1, -2]))[:: 29 if fed else 1]
    x = np.arange(length, dtype=np.float32)
    operands = {
        f"{name}{i}": ints(value)
        for i, case in enumerate(cases)
        for name, value in zip("set", case, strict=True)
    }
    declared = "".join(f", int64[1] {name}" for name in operands) if fed else ""
    outputs = ", ".join(f"float[?] y{i}" for i in range(len(cases)))
    body = " ".join(f"y{i} = Slice(x, s{i}, e{i}, axis, t{i})" for i in range(len(cases)))
    model = parse_model(
        f"(float[N] x{declared}) => ({outputs}) <int64[1] axis = {{0}}> {{ {body} }}"
    )
    if not fed:
        model.graph.initializer.extend(
            onnx.numpy_helper.from_array(v, k) for k, v in operands.items()
        )
    actual = tenon.run(model, {"x": x, **(operands if fed else {})})
    for i, (start, end, step) in enumerate(cases):
        # Unlike NumPy, ONNX clamps the start of a backward slice to the first element.
        expected = x[max(start, -length) : end : step] if length else x
        assert actual[f"y{i}"].tolist() == expected.tolist(), cases[i]


@pytest.mark.parametrize("shape", [(1, 3), (2, 3), (1, 1)])
def test_squeeze_without_axes(shape, tenon):
    x = np.ones(shape, np.float32)
    check(tenon, "(float[A, B] x) => (float[] y) { y = Squeeze(x) }", {"x": x}, x.squeeze())


@pytest.mark.parametrize(("op", "expected"), [("MaxPool", [2, 5]), ("AveragePool", [1.5, 4])])
def test_ceil_mode_adds_no_window_that_lies_in_the_padding(op, expected, tenon):
    attributes = "kernel_shape=[3], strides=[3], pads=[1, 1], ceil_mode=1"
    graph = f"(float[1, 1, N] x) => (float[1, 1, ?] y) {{ y = {op}<{attributes}>(x) }}"
    check(tenon, graph, {"x": floats([[1, 2, 3, 4, 5]])}, floats([expected]))


@pytest.mark.parametrize("size", [(1, 8, 8), (2, 13, 10)])
def test_a_small_network_of_every_kind_of_block(size, tenon):
    model = parse_model("""(float[N, 3, H, W] x) => (float[N, 5] y, float[N, 8, ?, ?] shared)
        <float zero = {0}, float six = {6}> {
        c1 = Conv<auto_pad="SAME_UPPER", strides=[2, 2]>(x, stem, bias)
        n1 = BatchNormalization(c1, scale, bias, mean, variance)  r1 = Relu(n1)
        p1 = MaxPool<kernel_shape=[3, 3], pads=[1, 1, 1, 1]>(r1)
        c2 = Conv<group=8, pads=[1, 1, 1, 1]>(p1, depthwise)
        n2 = BatchNormalization(c2, scale, mean, bias, variance)  r2 = Clip(n2, zero, six)
        c3 = Conv(r2, pointwise)  n3 = BatchNormalization(c3, scale, bias, mean, variance)
        sum = Add(n3, p1)  shared = Conv(sum, pointwise)
        squeezed = GlobalAveragePool(sum)  c4 = Conv(squeezed, pointwise)  gate = Sigmoid(c4)
        excited = Mul(sum, gate)  swish = HardSwish(excited)  both = Concat<axis=1>(swish, r1)
        p2 = AveragePool<kernel_shape=[2, 2], pads=[1, 0, 0, 1], count_include_pad=1>(both)
        pooled = GlobalMaxPool(p2)  flat = Flatten(pooled)
        y = Gemm<transB=1, alpha=0.5>(flat, dense) }""")
    random = np.random.default_rng(0)
    shapes = {
        "stem": (8, 3, 3, 3),
        "depthwise": (8, 1, 3, 3),
        "pointwise": (8, 8, 1, 1),
        "dense": (5, 16),
    }
    for name, shape in {
        **shapes,
        **dict.fromkeys(["bias", "scale", "mean", "variance"], 8),
    }.items():
        values = random.random(shape, np.float32) + np.float32(0.5 if name == "variance" else -0.5)
        model.graph.initializer.append(onnx.numpy_helper.from_array(values, name))
    check(tenon, model, {"x": random.standard_normal((size[0], 3, *size[1:]), np.float32)})


@pytest.mark.parametrize(
    ("body", "value", "expected"),
    [("y = Gemm<alpha=0.25>(x, x)", 400, 40000), ("y = Mean(x, x, x)", 30000, 30000)],
)
def test_float16_does_not_overflow_on_the_way(body, value, expected, tenon):
    graph = f"(float16[1, 1] x) => (float16[1, 1] y) {{ {body} }}"
    check(tenon, graph, {"x": np.float16([[value]])}, np.float16([[expected]]))


def test_operands_of_integer_types(tenon):
    power = "(float[1] x, int64[1] n) => (float[1] y) { y = Pow(x, n) }"
    check(tenon, power, {"x": floats(-1), "n": ints(2**24 + 1)}, floats(-1))
    check(tenon, "(int64[2] x) => (int64[1] y) { y = ReduceL2(x) }", {"x": ints(3, 4)}, ints(5))


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("m = Flatten(x)  y = Gemm<transB=1>(m, m, w)", "expected a result of shape [1, 1]"),
        ("y = Conv(x, w)", "a window of [3] does not fit [1, 1, 2]"),
        ("y = Conv<kernel_shape=[1]>(x, w)", "expected weights of shape [1, 1, 1]"),
    ],
)
def test_layers_whose_shapes_do_not_fit(body, cause, tenon):
    graph = f"(float[1, 1, 2] x) => (float[] y) <float[1, 1, 3] w = {{1, 2, 3}}> {{ {body} }}"
    assert cause in tenon.refusal(graph, {"x": floats([[1, 2]])})
