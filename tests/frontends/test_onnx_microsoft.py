"""ONNX Runtime's own ops for transformers, against its CPU kernels."""

import numpy as np
import pytest
from support.command import assert_close
from support.one_node import OneNode, by_onnx_runtime, given, integers

# Batch, queries, new keys and past keys.
SIZES = [
    {"b": 2, "n": 5, "m": 7, "p": 3},
    {"b": 1, "n": 1, "m": 1, "p": 20},
    {"b": 3, "n": 19, "m": 19, "p": 0},
]
WITH_CACHE = ("y", "keys", "values")


def node(op, inputs, outputs=("y",), **attributes):
    return OneNode(f"com.microsoft.{op}", inputs, outputs, opset=17, **attributes)


def ones_and_zeros(dims):
    """A mask with holes anywhere, which leaves each query the first key."""

    def make(random, shape, sizes):
        return ((random.random(shape) < 0.6) | (np.arange(shape[-1]) == 0)).astype(np.int32)

    return dims, make


def ends_then_starts(random, shape, sizes):
    starts = random.integers(0, sizes["n"], sizes["b"])
    return np.concatenate([random.integers(starts, sizes["n"]) + 1, starts]).astype(np.int32)


@pytest.mark.parametrize(
    ("op", "inputs", "attributes"),
    [
        ("Gelu", ["b, n"], {}),
        ("BiasGelu", ["b, n, 6", "6"], {}),
        ("FastGelu", ["b, n, 6"], {}),
        ("FastGelu", ["b, n, 6", "6"], {}),
        ("QuickGelu", ["b, n"], {}),
        ("QuickGelu", ["b, n"], {"alpha": 0.5}),
        ("FusedMatMul", ["b, n, 4", "4, m"], {"alpha": 0.25}),
        ("FusedMatMul", ["b, 4, n", "b, m, 4"], {"transA": 1, "transB": 1}),
        ("FusedMatMul", ["n, b, 2, 4", "b, 2, 4, m"], {"transBatchA": 1}),
        ("FusedMatMul", ["b, 2, n, 4", "m, b, 2, 4"], {"transBatchB": 1, "transB": 1}),
        ("FusedMatMul", ["4", "b, m, 4"], {"transA": 1, "transB": 1}),
        ("FusedMatMul", ["n, 4", "4"], {}),
        ("FusedGemm", ["n, 4", "m, 4", "m"], {"activation": "Tanh", "transB": 1, "alpha": 0.5}),
        ("FusedGemm", ["n, 4", "4, m"], {"activation": "LeakyRelu", "activation_alpha": 0.3}),
        (
            "FusedGemm",
            ["n, 4", "4, m"],
            {"activation": "Selu", "activation_alpha": 0.3, "activation_gamma": 2.0},
        ),
        ("FusedConv", ["b, 2, n, 4", "3, 2, 1, 1", "3", "b, 3, n, 4"], {"activation": "Relu"}),
        *(
            ("FusedConv", ["b, 2, n, 4", "3, 2, 1, 3"], {"activation": op, "activation_params": p})
            for op, p in [("Clip", [-0.5, 1.0]), ("HardSigmoid", [0.1, 0.4]), ("LeakyRelu", [0.3])]
        ),
    ],
)
def test_activations_and_products(op, inputs, attributes):
    node(op, inputs, **attributes).check(SIZES)


def test_a_fused_activation_that_is_unknown_is_refused():
    node("FusedGemm", ["2, 4", "4, 3"], activation="ScaledTanh").refuses("'ScaledTanh'")


def test_simplified_layer_normalization_in_onnxs_own_domain():
    outputs = ("y", "inverse")
    OneNode("SimplifiedLayerNormalization", ["b, n, 6", "6"], outputs, 17, epsilon=0.1).check(SIZES)


@pytest.mark.parametrize("skip", ["b, n, 6", "1, n, 6", "n, 6"])
@pytest.mark.parametrize(
    ("op", "vectors"),
    [
        ("SkipLayerNormalization", ["6"]),
        ("SkipLayerNormalization", ["6", "6", "6"]),
        ("SkipLayerNormalization", ["6", None, "6"]),
        ("SkipSimplifiedLayerNormalization", ["6"]),
        ("SkipSimplifiedLayerNormalization", ["6", "6"]),
    ],
)
def test_skip_norms(op, vectors, skip):
    node(op, ["b, n, 6", skip, *vectors], ("y", "", "", "sum"), epsilon=0.1).check(SIZES)


def test_skip_norms_statistics():
    def statistics(model, feeds):
        total = feeds["x0"] + feeds["x1"]
        mean, inverse = total.mean(-1, keepdims=True), (total.var(-1, keepdims=True) + 0.5) ** -0.5
        return [(total - mean) * inverse * feeds["x2"], mean, inverse]

    inputs = ["b, n, 6", "b, n, 6", "6"]
    node("SkipLayerNormalization", inputs, ("y", "m", "i"), epsilon=0.5).check(SIZES, statistics)


def test_a_skip_norm_in_half_precision_does_not_overflow():
    large = given("1, 1, 64", 40000, np.float16)
    inputs = [large, large, given("64", 1, np.float16)]
    expected = [np.ones((1, 1, 64), np.float16)]
    node("SkipSimplifiedLayerNormalization", inputs).check([{}], lambda *_: expected)


@pytest.mark.parametrize("with_segments", [True, False])
@pytest.mark.parametrize(
    "optional", [[], [ones_and_zeros("b, n")], [None, integers("1, n", 0, 19, np.int32)]]
)
def test_embed_layer_normalization(with_segments, optional):
    segments, table = (integers("b, n", 0, 1, np.int32), "2, 6") if with_segments else (None, None)
    inputs = [integers("b, n", 0, 8, np.int32), segments, "9, 6", "20, 6", table, "6", "6"]
    node("EmbedLayerNormalization", inputs + optional, ("y", "lengths", "sum")).check(SIZES)


@pytest.mark.parametrize("unidirectional", [0, 1])
@pytest.mark.parametrize(
    "mask",
    [
        None,
        integers("b", 1, "n", np.int32),
        ("b+b", ends_then_starts),
        ones_and_zeros("b, n"),
        ones_and_zeros("b, n, n"),
    ],
)
def test_attention_with_each_kind_of_mask(mask, unidirectional):
    def small(random, shape, sizes):
        return random.standard_normal(shape).astype(np.float32) / 4

    inputs = ["b, n, 10", ("10, 36", small), "36", mask]
    case = node("Attention", inputs, num_heads=3, unidirectional=unidirectional)
    # Where it may see only padding, a query's scores are rounded as numbers near -10000 are.
    case.check(SIZES, tolerance=1e-3 if unidirectional and mask and mask[0] == "b+b" else 1e-5)
    assert case.steps(SIZES[0]).count("Attention") == 1


def test_attention_with_a_bias():
    inputs = ["b, n, 5", "5, 24", "24", ones_and_zeros("b, n"), None, "1, 2, n, n"]
    node("Attention", inputs, num_heads=2, scale=0.1).check(SIZES)


def test_attention_with_a_past():
    inputs = ["b, n, 5", "5, 24", "24", ones_and_zeros("b, p+n"), "2, b, 2, p, 4"]
    attributes = {"num_heads": 2, "unidirectional": 1, "scale": 0.1, "mask_filter_value": -3.0}
    node("Attention", inputs, ("y", "present"), **attributes).check(SIZES)


def test_attention_with_narrower_values():
    inputs = ["b, n, 5", "5, 22", "22"]
    node("Attention", inputs, num_heads=2, qkv_hidden_sizes=[8, 8, 6], scale=0.1).check(SIZES)


def test_attention_sees_past_padding_on_the_left():
    weights = given("1, 3", [[0, 0, 1]], np.float32)
    x = given("1, 4, 1", [[1], [2], [4], [8]], np.float32)
    inputs = [x, weights, given("3", 0, np.float32), given("1, 4", [0, 1, 0, 1], np.int32)]
    expected = [np.full((1, 4, 1), 5, np.float32)]
    node("Attention", inputs, num_heads=1).check([{}], lambda *_: expected)


@pytest.mark.parametrize(
    "optional",
    [
        [],
        ["22"],
        ["22", integers("b", 1, "m", np.int32)],
        [None, ones_and_zeros("b, m"), "b, 1, n, m"],
        [None, ones_and_zeros("b, n, m")],
    ],
)
def test_multi_head_attention(optional):
    inputs = ["b, n, 8", "b, m, 8", "b, m, 6", *optional]
    node("MultiHeadAttention", inputs, num_heads=2).check(SIZES)


@pytest.mark.parametrize("outputs", [WITH_CACHE, (*WITH_CACHE, "scores")])
def test_multi_head_attention_with_a_cache(outputs):
    inputs = [*["b, n, 8"] * 3, "24", None, "1, 2, n, p+n", "b, 2, p, 4", "b, 2, p, 4"]
    unidirectional = int(len(outputs) == 3)
    case = node("MultiHeadAttention", inputs, outputs, num_heads=2, unidirectional=unidirectional)
    case.check(SIZES)


def test_multi_head_attention_to_keys_that_are_split_already():
    inputs = ["b, n, 8", "b, 2, m, 4", "b, 2, m, 4", "24"]
    node("MultiHeadAttention", inputs, num_heads=2).check(SIZES)


@pytest.mark.parametrize("inputs", [["b, n, 2, 3, 4"], ["b, n, 8", "b, m, 2, 2, 4"]])
def test_multi_head_attention_with_packed_operands(inputs):
    def unpacked(model, feeds):  # ONNX Runtime takes packed ones only on a GPU
        *apart, packed = feeds.values()
        parts = [x.reshape(*x.shape[:2], 8) for x in np.moveaxis(packed, 3, 0)]
        plain = {f"x{i}": x for i, x in enumerate([*apart, *parts])}
        case = node("MultiHeadAttention", ["b, n, 8", "b, m, 8", "b, m, 8"], num_heads=2)
        return by_onnx_runtime(case.model(plain), plain)

    node("MultiHeadAttention", inputs, num_heads=2).check(SIZES, unpacked)


@pytest.mark.parametrize("ids", [integers("b, n", 0, 39), integers("1", 0, 20)])
@pytest.mark.parametrize(
    ("x", "pairs", "attributes"),
    [
        ("b, n, 24", 4, {}),
        ("b, 3, n, 8", 4, {"interleaved": 1}),
        ("b, n, 24", 2, {"rotary_embedding_dim": 4, "num_heads": 3}),
    ],
)
def test_rotary_embedding(x, pairs, attributes, ids):
    node("RotaryEmbedding", [x, ids, f"40, {pairs}", f"40, {pairs}"], **attributes).check(SIZES)


# The cache has `room` places, of which the longest sequence has filled `p`.
STEPS = [
    {"b": 2, "n": 5, "p": 0, "room": 0},
    {"b": 3, "n": 1, "p": 9, "room": 9},
    {"b": 1, "n": 4, "p": 6, "room": 6},
    {"b": 2, "n": 1, "p": 7, "room": 30},
    {"b": 2, "n": 18, "p": 0, "room": 30},
]


def group_query(optional=(), packed=False, with_past=True, **attributes):
    def lasts(random, shape, sizes):
        shorter = np.arange(sizes["b"]) * 2 if sizes["p"] else 0
        return np.broadcast_to(sizes["p"] + sizes["n"] - 1 - shorter, shape).astype(np.int32)

    total = "", lambda random, shape, sizes: np.int32(sizes["p"] + sizes["n"])
    operands = ["b, n, 128", None, None] if packed else ["b, n, 64", "b, n, 32", "b, n, 32"]
    inputs = [*operands, *["b, 2, room, 16" if with_past else None] * 2, ("b", lasts), total]
    attributes = {"num_heads": 4, "kv_num_heads": 2} | attributes
    return node("GroupQueryAttention", [*inputs, *optional], WITH_CACHE, **attributes)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"packed": True, "scale": 0.1},
        {"local_window_size": 3},
        {"softcap": 2.0},
        {"smooth_softmax": 1},
        {"optional": [None, None, None, None, "4"]},
        {"optional": [None, None, None, "b, 4, n, p+n"]},
        {"optional": [None, None, None, "1, 1, n, p+n"]},
        {"optional": ["40, 8", "40, 8"], "do_rotary": 1},
        {"optional": ["40, 8", "40, 8"], "do_rotary": 1, "rotary_interleaved": 1, "packed": True},
        {"optional": ["60, 8", "60, 8", integers("b, n", 0, 39)], "do_rotary": 1},
    ],
)
def test_group_query_attention(options):
    group_query(**options).check(STEPS)


def test_group_query_attention_with_no_past():
    group_query(with_past=False).check([STEPS[0], STEPS[-1]])


def test_group_query_attention_to_a_first_prompt_with_padding():
    case = group_query(["40, 8", "40, 8"], do_rotary=1, local_window_size=2)
    case.inputs["x5"] = given("b", [4, 2], np.int32)
    feeds = case.feeds(STEPS[0])
    actual, expected = case.load(feeds).run(feeds), by_onnx_runtime(case.model(feeds), feeds)[0]
    assert_close(actual["y"][0], expected[0])
    assert_close(actual["y"][1, :3], expected[1, :3])
    assert np.isfinite(actual["y"]).all()


def test_group_query_attention_reaches_the_fused_op():
    assert group_query().steps(STEPS[0]).count("Attention") == 1


def test_group_query_attention_grows_a_full_cache_in_place():
    case = group_query(["40, 8", "40, 8"], do_rotary=1)
    steps = [case.feeds({"b": 1, "n": 1, "p": p, "room": p}) for p in range(4, 8)]
    model = case.load(steps[0], device="CPU", grow_caches=True)
    cache, addresses = {}, set()
    for feeds in steps:
        feeds |= cache
        actual = list(model.run(feeds).values())
        dense = {name: np.array(value) for name, value in feeds.items()}
        for ours, theirs in zip(actual, by_onnx_runtime(case.model(dense), dense), strict=True):
            assert_close(ours, theirs)
        cache = {"x3": actual[1], "x4": actual[2]}
        addresses.add((actual[1].ctypes.data, actual[2].ctypes.data))
    assert len(addresses) == 1


def test_group_query_attention_does_not_read_the_unused_part_of_a_cache():
    def with_nan(random, shape, sizes):
        cache = random.standard_normal(shape).astype(np.float32)
        cache[:, :, sizes["p"] :] = np.nan
        return cache

    case = group_query()
    case.inputs["x3"] = case.inputs["x4"] = "b, 2, room, 16", with_nan
    case.check(STEPS)


def test_group_query_attention_refuses_a_length_beyond_its_cache():
    case = group_query()
    case.inputs["x5"] = given("b", 10, np.int32)
    case.refuses("out of range", STEPS[1])


SELF = ["1, 2, 4", "4, 12", "12"]


@pytest.mark.parametrize(
    ("case", "message"),
    [
        (node("Attention", SELF, num_heads=2, do_rotary=1), "do_rotary"),
        (node("Attention", SELF, num_heads=2, past_present_share_buffer=1), "share_buffer"),
        (node("Attention", [*SELF, given("1, 1, 2, 2", 1, np.int32)], num_heads=2), "a mask of"),
        (node("Attention", [*SELF, given("5", 1, np.int32)], num_heads=2), "a mask of"),
        (node("Attention", SELF, num_heads=3), "cannot split"),
        (node("Attention", SELF, num_heads=2, qkv_hidden_sizes=[4, 4]), "qkv_hidden_sizes"),
        (node("Attention", SELF), "'num_heads' is missing"),
        (
            node(
                "MultiHeadAttention", ["1, 2, 4", *["1, 3, 4"] * 2], num_heads=2, unidirectional=1
            ),
            "another sequence",
        ),
        (
            node("MultiHeadAttention", [*["1, 2, 4"] * 3, *[None] * 5, given("1", 0)], num_heads=2),
            "input 8",
        ),
        (group_query(k_quant_type="PER_TENSOR"), "quantised cache"),
        (group_query(qk_output=1), "qk_output"),
        (group_query(do_rotary=1), "is missing"),
        (node("RotaryEmbedding", ["1, 2, 8", given("1", 3), "4, 4", "4, 4"]), "out of range"),
        (node("RotaryEmbedding", ["1, 2, 8", given("1", 0), "4, 4", "4, 4"], scale=2.0), "scale"),
        (node("SkipLayerNormalization", ["1, 2, 4", "3, 2, 4", "4"]), "expected a sum"),
        (node("BiasGelu", ["2, 4", "3"]), "expected a bias"),
    ],
)
def test_refusals(case, message):
    case.refuses(message, STEPS[0])
