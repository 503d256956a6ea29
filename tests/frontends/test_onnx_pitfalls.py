"""Small graphs that other runtimes have got wrong, each with its inputs fed and as constants, with
the optimiser on and off, on each device."""

import functools

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from support import onnx_nodes
from support.command import BUILD, assert_close, floats, parse_model
from support.onnx_cases import ints
from support.onnx_nodes import Case

INF = np.inf
DECLARED = {"float32": "float", "float16": "float16", "int64": "int64"}
OPENCL = BUILD / "lib" / "tenon" / "libtenon_opencl.so"
WAYS = [
    ["--device", device, "--fallback", "allow", *optimiser]
    for device in ["CPU", "REFERENCE", *["OPENCL"] * OPENCL.exists()]
    for optimiser in ([], ["--no-optimize"])
]
check_cases = functools.partial(onnx_nodes.check_cases, ways=WAYS)
check_refused = functools.partial(onnx_nodes.check_refused, ways=WAYS)


@pytest.fixture
def tenon(tenon):
    del tenon.environment["OCL_ICD_VENDORS"]
    tenon.environment["POCL_CACHE_DIR"] = str(BUILD / "tests" / "pocl_cache")
    return tenon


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


def test_padding_of_attention_may_be_anywhere(tenon):
    body = """t = Transpose<perm=[0, 1, 3, 2]>(k)  scores = MatMul(q, t)
        masked = Sub(one, mask)  bias = Mul(masked, far)  biased = Add(scores, bias)
        p = Softmax(biased)  y = MatMul(p, v)"""
    v = floats(1, 2, 4, 8).reshape(1, 1, 4, 1)
    inputs = {"q": 0 * v, "k": 0 * v, "v": v, "mask": image(0, 1, 0, 1)}
    check_graph(tenon, body, inputs, {"y": 0 * v + 5}, {"one": floats(1), "far": floats(-10000)})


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


def test_a_norm_does_not_sum_squares_in_float16(tenon):
    ones = np.ones((1, 2048), np.float16)
    body = "y = RMSNormalization(x, scale)"
    check_graph(tenon, body, {"x": 300 * ones}, {"y": ones}, {"scale": ones[0]}, opset=23)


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
    check_refused(tenon, Case("Gather", x, ints(3)), "is out of range")


def test_integer_division_is_the_same_folded_and_fed(tenon):
    a, b = ints(-7, 7, 2**53 + 1), ints(2, -2, 1)
    cases = [
        Case("Div", a, b, expected=ints(-3, -3, 2**53 + 1)),
        Case("Mod", a, b, expected=ints(1, -1, 0)),
        Case("Mod", a, b, fmod=1, expected=ints(-1, 1, 0)),
    ]
    check_cases(tenon, cases)


def test_unsorted_nodes_are_sorted(tenon):
    check_graph(tenon, "y = Neg(t)  t = Relu(x)", {"x": floats(-1, 2)}, {"y": floats(0, -2)})


@pytest.mark.parametrize("way", WAYS, ids=" ".join)
def test_an_initializer_that_is_an_input_is_folded_only_if_it_is_not_fed(way, tenon):
    graph = """(float[1] x, float[1] w) => (float[1] y) <float[1] w = {2}, float one = {1}> {
        t = Add(w, one)  y = Mul(x, t) }"""
    x = {"x": floats(10)}
    assert tenon.run(graph, x, *way)["y"] == 30
    assert tenon.run(graph, x | {"w": floats(5)}, *way)["y"] == 60
    assert tenon.run(parse_model(graph, 8, ir_version=3), x, *way)["y"] == 30


def test_a_git_lfs_pointer_in_the_place_of_weights_or_an_input(tenon):
    model = parse_model("(float[2] x) => (float[2] y) { y = Add(x, w) }")
    model.graph.initializer.append(numpy_helper.from_array(floats(1, 2), "w"))
    path = tenon.folder / "m.onnx"
    onnx.save(model, path, save_as_external_data=True, location="m.data", size_threshold=0)
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 8\n"
    for name in ("x.npy", "x.pb"):
        (tenon.folder / name).write_text(pointer)
        assert "Git LFS" in tenon.refusal(path, None, "--input", f"x={name}")
    (tenon.folder / "m.data").write_text(pointer)
    assert "Git LFS" in tenon.refusal(path, {"x": floats(1, 2)})
