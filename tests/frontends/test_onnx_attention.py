"""ONNX's own ops for transformers, beyond its node tests."""

import numpy as np
import onnx
import pytest
from support.command import assert_close, floats, parse_model
from support.one_node import WAYS, OneNode, by_onnx_runtime, by_reference, given, integers

import tenon

# Batch, queries, new keys and past keys.
SIZES = [
    {"b": 2, "n": 5, "m": 7, "p": 3},
    {"b": 1, "n": 1, "m": 1, "p": 20},
    {"b": 3, "n": 19, "m": 19, "p": 0},
]
WITH_CACHE = ("y", "keys", "values")


def sparse(dims):
    """A boolean mask that leaves each query the first key."""

    def make(random, shape, sizes):
        return (random.random(shape) < 0.6) | (np.arange(shape[-1]) == 0)

    return dims, make


def operands(kv_heads):
    return ["b, 6, n, 8", f"b, {kv_heads}, m, 8", f"b, {kv_heads}, m, 4"]


@pytest.mark.parametrize("kv_heads", [6, 2, 1])
@pytest.mark.parametrize(
    "mask", [None, "n, m", "b, 1, 1, m", "1, 6, 1, m", "6, n, m", "m", sparse("b, 1, n, m")]
)
def test_attention_with_grouped_heads_and_each_broadcast_of_the_mask(kv_heads, mask):
    node = OneNode("Attention", [*operands(kv_heads), mask], opset=23)
    node.check(SIZES, by_reference_in_float32)
    assert node.steps(SIZES[0]).count("Attention") == 1


def by_reference_in_float32(model, feeds):
    return [value.astype(np.float32) for value in by_reference(model, feeds)]


@pytest.mark.parametrize("mask", [None, "n, p+m"])
@pytest.mark.parametrize("attributes", [{}, {"is_causal": 1, "scale": 0.7}, {"softcap": 1.5}])
def test_attention_with_heads_side_by_side_and_a_cache(mask, attributes):
    inputs = ["b, n, 32", "b, m, 16", "b, m, 6", mask, "b, 2, p, 8", "b, 2, p, 3"]
    node = OneNode("Attention", inputs, WITH_CACHE, q_num_heads=4, kv_num_heads=2, **attributes)
    node.check(SIZES, by_reference)


def test_attention_is_one_step_when_its_heads_lie_side_by_side():
    node = OneNode("Attention", ["b, n, 32"] * 3, q_num_heads=4, kv_num_heads=4)
    assert node.steps(SIZES[0]) == ["Attention"]


def test_attention_is_causal_under_a_boolean_mask():
    inputs = ["b, 6, n, 8", "b, 2, n, 8", "b, 2, n, 8", sparse("n, n")]
    OneNode("Attention", inputs, opset=23, is_causal=1).check(SIZES, by_onnx_runtime)


@pytest.mark.parametrize("mode", range(4))
def test_attention_shows_each_stage(mode):
    # With a softcap the reference evaluator gives mode 1's result for mode 0, against the spec.
    cap = {"softcap": 2.0} if mode else {}
    outputs = ("y", "keys", "values", "scores")
    node = OneNode("Attention", [*operands(2), "n, m"], outputs, qk_matmul_output_mode=mode, **cap)
    node.check(SIZES, by_reference)


def test_attention_shows_the_product_from_before_the_softcap():
    inputs = [given("1, 1, 1, 4", 3, np.float32)] * 3
    expected = [np.full((1, 1, 1, 4), 3, np.float32), np.full((1, 1, 1, 1), 18, np.float32)]
    OneNode("Attention", inputs, ("y", "", "", "s"), softcap=1.0).check([{}], lambda *_: expected)


def test_attention_with_a_short_mask_and_lengths():
    inputs = ["b, 6, n, 8", "b, 2, m+2, 8", "b, 2, m+2, 4", "b, 1, n, m", None, None]
    OneNode("Attention", [*inputs, integers("b", 1, "m")]).check(SIZES, by_reference)


@pytest.mark.parametrize(
    ("dtype", "precision", "tolerance"),
    [
        (np.float16, onnx.TensorProto.FLOAT, 3e-3),
        (np.float32, onnx.TensorProto.DOUBLE, 1e-5),
        (np.float32, onnx.TensorProto.FLOAT16, 3e-3),
        (np.float64, onnx.TensorProto.DOUBLE, 1e-12),
    ],
)
def test_attention_in_other_precisions(dtype, precision, tolerance):
    node = OneNode("Attention", operands(3), dtype=dtype, softmax_precision=precision)
    node.check(SIZES, by_reference, tolerance)


@pytest.mark.parametrize("attributes", [{}, {"softcap": 5.0}])
@pytest.mark.parametrize("mask", [[[True, True], [False, False]], [[0, 0], [-np.inf, -np.inf]]])
def test_a_query_that_may_see_no_key_gives_zeros(mask, attributes):
    zeros = given("1, 1, 2, 1", 0, np.float32)
    values = given("1, 1, 2, 1", [[1], [3]], np.float32)
    mask = given("2, 2", mask, bool if mask[0][0] is True else np.float32)
    expected = [np.array([2, 0], np.float32).reshape(1, 1, 2, 1)]
    node = OneNode("Attention", [zeros, zeros, values, mask], opset=23, **attributes)
    node.check([{}], lambda *_: expected)


@pytest.mark.parametrize("way", WAYS, ids=str)
@pytest.mark.parametrize(
    ("weights", "blind"), [("Identity(p)", np.nan), ("Where(is_nan, zero, p)", 0)]
)
def test_written_out_attention_keeps_its_formula_for_a_query_that_sees_no_key(weights, blind, way):
    text = f"""(float[1,1,2,1] q, float[1,1,2,1] k, float[1,1,2,1] v, float[2,2] mask)
        => (float[] y) <float zero = {{0}}> {{
            t = Transpose<perm = [0, 1, 3, 2]>(k)  s = MatMul(q, t)  m = Add(s, mask)
            p = Softmax(m)  is_nan = IsNaN(p)  w = {weights}  y = MatMul(w, v) }}"""
    model = tenon.load(parse_model(text, 23).SerializeToString(), threads=1, **way)
    zeros, values = (floats(*column).reshape(1, 1, 2, 1) for column in [(0, 0), (1, 3)])
    mask = floats(0, 0, -np.inf, -np.inf).reshape(2, 2)
    y = model.run({"q": zeros, "k": zeros, "v": values, "mask": mask})["y"]
    np.testing.assert_array_equal(y.ravel(), [2, blind])
    assert way != WAYS[0] or len(model.explain()) == 1


def test_a_long_row_whose_first_keys_are_all_masked():
    mask = given("1, 700", np.arange(700) >= 690)
    node = OneNode("Attention", ["1, 2, n, 8", "1, 2, 700, 8", "1, 2, 700, 8", mask])
    node.check([{"n": 1}, {"n": 17}], by_reference)


@pytest.mark.parametrize("queries", [1, 8, 16])
def test_many_small_weights_count_beside_a_large_one(queries):
    """Each is under half of the large one's last place."""
    count = 4000
    scores = np.where(np.arange(count) == 0, 0, -18.0)
    inputs = [
        given(f"1, 1, {queries}, 1", 1, np.float32),
        given(f"1, 1, {count}, 1", scores[:, None], np.float32),
        given(f"1, 1, {count}, 2", np.stack([scores == 0, np.ones(count)], 1), np.float32),
    ]
    expected = np.float32([[[[1 / np.exp(scores).sum(), 1]] * queries]])
    node = OneNode("Attention", inputs)
    feeds = node.feeds({})
    assert_close(node.load(feeds, device="CPU").run(feeds)["y"], expected, 1e-5)


def test_a_query_that_is_nan_is_not_taken_for_a_masked_one():
    queries = given("1, 1, 2, 1", [[0], [np.nan]], np.float32)
    ones = given("1, 1, 2, 1", 1, np.float32)
    expected = [np.array([1, np.nan], np.float32).reshape(1, 1, 2, 1)]
    OneNode("Attention", [queries, ones, ones, given("2", True)]).check([{}], lambda *_: expected)


@pytest.mark.parametrize("empty", ["b", "n", "m"])
def test_attention_on_nothing(empty):
    sizes = SIZES[0] | {empty: 0}
    expected = [np.zeros((sizes["b"], 6, sizes["n"], 4), np.float32)]
    OneNode("Attention", [*operands(2), "n, m"], is_causal=1).check([sizes], lambda *_: expected)


@pytest.mark.parametrize(
    ("inputs", "attributes", "message"),
    [
        (operands(4), {}, "no multiple"),
        (["1, 2, 8"] * 3, {}, "'q_num_heads' is missing"),
        (["1, 2, 8"] * 3, {"q_num_heads": 3, "kv_num_heads": 1}, "cannot split"),
        (["1, 2, 8"] * 3, {"q_num_heads": 0, "kv_num_heads": 1}, "must be positive"),
        (operands(2), {"q_num_heads": 2}, "q_num_heads is 2"),
        (["2, 8"] * 3, {}, "rank"),
        ([*operands(2), None, "b, 2, p, 8"], {}, "together"),
        ([*operands(2), "n, m+1"], {}, "longer than the keys"),
        ([*operands(2), "4, n, m"], {}, "broadcast"),
        (operands(2), {"qk_matmul_output_mode": 4}, "qk_matmul_output_mode"),
        (operands(2), {"softmax_precision": onnx.TensorProto.INT32}, "float type"),
        ([*operands(2), None, None, None, integers("b", 1, 2)], {"opset": 23}, "input 6"),
    ],
)
def test_attention_refuses(inputs, attributes, message):
    OneNode("Attention", inputs, **attributes).refuses(message, SIZES[0])


def modifier(body):
    return onnx.parser.parse_graph(f"modify (float[b, h, n, m] s) => (float[b, h, n, m] t) {body}")


@pytest.mark.parametrize(
    "attributes",
    [
        {},
        {"score_mod": modifier("{ t = Tanh(s) }"), "scale": 0.9},
        {"prob_mod": modifier("{ t = Mul(s, s) }")},
    ],
)
def test_flex_attention(attributes):
    OneNode("ai.onnx.preview.FlexAttention", operands(2), **attributes).check(SIZES, by_reference)


def test_flex_attention_refuses_a_modifier_that_changes_the_shape():
    node = OneNode(
        "ai.onnx.preview.FlexAttention", operands(2), score_mod=modifier("{ t = ReduceSum(s) }")
    )
    node.refuses("expected a result", SIZES[0])


@pytest.mark.parametrize("interleaved", [0, 1])
@pytest.mark.parametrize("turned", [0, 4])
@pytest.mark.parametrize("x", ["b, 3, n, 8", "b, n, 24"])
@pytest.mark.parametrize("with_ids", [True, False])
def test_rotary_embedding(interleaved, turned, x, with_ids):
    pairs = (turned or 8) // 2
    tables = [f"30, {pairs}", f"30, {pairs}", integers("b, n", 0, 29)]
    inputs = [x, *tables] if with_ids else [x, f"b, n, {pairs}", f"b, n, {pairs}"]
    attributes = {"interleaved": interleaved, "rotary_embedding_dim": turned, "num_heads": 3}
    OneNode("RotaryEmbedding", inputs, opset=23, **attributes).check(SIZES)


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        (["1, 1, 2, 8", "5, 4", "5, 4", given("1, 2", 5)], "out of range"),
        (["1, 1, 2, 8", "5, 3", "5, 3", given("1, 2", 0)], "is not for 8 elements"),
        (["1, 1, 2, 8", "1, 3, 4", "1, 3, 4"], "broadcast"),
        (["1, 2, 8", "1, 2, 4", "1, 2, 4"], "'num_heads' is missing"),
    ],
)
def test_rotary_embedding_refuses(inputs, message):
    OneNode("RotaryEmbedding", inputs).refuses(message)


@pytest.mark.parametrize(("axis", "scale"), [(-1, "6"), (1, "n, 6"), (1, "6"), (0, "1")])
def test_rms_normalization(axis, scale):
    node = OneNode("RMSNormalization", ["b, n, 6", scale], opset=23, axis=axis, epsilon=0.1)
    node.check(SIZES, by_reference)


def test_rms_normalization_is_one_step():
    assert OneNode("RMSNormalization", ["b, n, 64", "64"]).steps(SIZES[0]) == ["Fusion"]


def test_rms_normalization_does_not_sum_squares_in_half_precision():
    inputs = [given("1, 2048", 300, np.float16), given("2048", 1, np.float16)]
    expected = [np.ones((1, 2048), np.float16)]
    OneNode("RMSNormalization", inputs, opset=23).check([{}], lambda *_: expected)


@pytest.mark.parametrize(
    ("cache", "update", "axis"),
    [("b, 2, p+n, 3", "b, 2, n, 3", -2), ("b, p+n", "b, n", 1), ("b, 2, 3, p+n", "b, 2, 3, n", -1)],
)
@pytest.mark.parametrize("starts", [None, integers("b", 0, "p")])
def test_tensor_scatter(cache, update, axis, starts):
    node = OneNode("TensorScatter", [cache, update, starts], axis=axis)
    node.check([*SIZES, SIZES[0] | {"n": 0}], by_reference)


def test_tensor_scatter_wraps_around():
    inputs = [integers("b, p+n, 2", 0, 99), integers("b, n, 2", 100, 199), integers("b", -50, 50)]
    OneNode("TensorScatter", inputs, mode="circular").check(SIZES, by_reference)


@pytest.mark.parametrize(
    ("inputs", "attributes", "message"),
    [
        (["2, 5, 1", "2, 2, 1", given("2", [4, 0])], {}, "out of range"),
        (["2, 5, 1", "2, 2, 1", given("2", [0, -1])], {}, "out of range"),
        (["2, 5, 1", "2, 6, 1"], {}, "exceeds"),
        (["2, 5, 1", "2, 2, 3"], {}, "expected an update"),
        (["2, 5", "2, 5"], {}, "batch"),
        (["2, 5, 1", "2, 2, 1"], {"mode": "spiral"}, "spiral"),
    ],
)
def test_tensor_scatter_refuses(inputs, attributes, message):
    OneNode("TensorScatter", inputs, **attributes).refuses(message)


@pytest.mark.parametrize("activation", ["none", "silu"])
@pytest.mark.parametrize("optional", [[], ["5", "b, 5, 3"], [None, "b, 5, 3"]])
def test_causal_convolution(activation, optional):
    inputs = ["b, 5, n", "5, 1, 4", *optional]
    node = OneNode("CausalConvWithState", inputs, ("y", "state"), opset=27, activation=activation)
    node.check(SIZES, by_reference)


def test_causal_convolution_of_no_tokens_keeps_its_state():
    node = OneNode("CausalConvWithState", ["2, 5, n", "5, 1, 4", None, "2, 5, 3"], ("y", "s"), 27)
    node.check([{"n": 0}], lambda model, feeds: [feeds["x0"], feeds["x3"]])


def linear_attention(optional, **attributes):
    def small(random, shape, sizes):  # as normalised keys are, so that the state stays bounded
        return random.uniform(-0.4, 0.4, shape).astype(np.float32)

    inputs = [dims and (dims, small) for dims in ["b, n, 32", "b, n, 16", "b, n, 6", *optional]]
    heads = {"q_num_heads": 4, "kv_num_heads": 2}
    return OneNode("LinearAttention", inputs, ("y", "state"), opset=27, **heads | attributes)


@pytest.mark.parametrize("past", [None, "b, 2, 8, 3"])
@pytest.mark.parametrize(
    ("gates", "attributes"),
    [
        ([], {"update_rule": "linear", "scale": 0.5}),
        (["b, n, 16"], {"update_rule": "gated"}),
        ([None, "b, n, 1"], {"update_rule": "delta"}),
        (["b, n, 2", "b, n, 2"], {}),
    ],
)
def test_linear_attention(past, gates, attributes):
    linear_attention([past, *gates], **attributes).check(SIZES, by_reference)


def test_linear_attention_to_no_tokens_keeps_its_state():
    node = linear_attention(["b, 2, 8, 3"], update_rule="linear")
    nothing = np.zeros((2, 0, 12), np.float32)
    node.check([{"b": 2, "n": 0}], lambda model, feeds: [nothing, feeds["x3"]])


@pytest.mark.parametrize(
    ("optional", "attributes", "message"),
    [
        ([], {"update_rule": "hebbian"}, "hebbian"),
        ([], {}, "needs decay"),
        ([None, None, "b, n, 2"], {"update_rule": "linear"}, "takes no beta"),
        ([None, "b, n, 4"], {"update_rule": "gated"}, "expected decay"),
        ([None, None, "b, n, 4"], {"update_rule": "delta"}, "expected beta"),
        (["b, 2, 3, 8"], {"update_rule": "linear"}, "expected a past_state"),
        ([], {"update_rule": "linear", "q_num_heads": 1}, "no multiple"),
    ],
)
def test_linear_attention_refuses(optional, attributes, message):
    linear_attention(optional, **attributes).refuses(message, SIZES[0])
