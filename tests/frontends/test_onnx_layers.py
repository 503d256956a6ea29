"""Transposed convolutions, pools and norms."""

import numpy as np
import onnx
import pytest
from support.command import floats
from support.onnx_cases import check, ints
from support.onnx_layers import (
    by_evaluator,
    by_runtime,
    compare,
    each,
    known,
    model_of,
    noise,
    refusal,
    steps,
)

IMAGE = {"x": noise(2, 4, 7, 6)}


@pytest.mark.parametrize("spatial", [1, 2, 3])
def test_transposed_convolutions_of_seeded_geometries(spatial, tenon):
    rng = np.random.default_rng(spatial)
    nodes, given = [], {}
    for i in range(24):
        strides = rng.integers(1, 4, spatial)
        # Half have windows that are whole strides, which are computed another way.
        window = strides * rng.integers(1, 3, spatial) if i % 2 else rng.integers(1, 5, spatial)
        dilations = rng.integers(1, 3 if i % 3 == 0 else 2, spatial)
        groups = [1, 2, 4, 1][i // 2 % 4]
        given[f"w{i}"], given[f"b{i}"] = noise(4, 3, *window), noise(3 * groups)
        nodes.append(
            f"ConvTranspose<strides={strides.tolist()}, dilations={dilations.tolist()},"
            f" pads={rng.integers(0, 3, 2 * spatial).tolist()}, group={groups},"
            f" output_padding={rng.integers(0, strides).tolist()}>(x, w{i}, b{i})"
        )
    compare(tenon, nodes, {"x": noise(2, 4, *[5, 6, 5][:spatial])}, given)


def test_transposed_convolutions_with_automatic_padding(tenon):
    nodes = each(
        "ConvTranspose<strides=[2, 2], {a}>(x, {w})",
        a=[
            *each('auto_pad="{p}"', p=["SAME_UPPER", "SAME_LOWER", "VALID"]),
            *each('output_shape=[{h}, 12], auto_pad="{p}"', h=[13, 14], p=["NOTSET", "SAME_UPPER"]),
        ],
        w=["odd", "even"],
    )
    given = {"odd": noise(4, 2, 3, 5), "even": noise(4, 2, 4, 2)}
    compare(tenon, nodes, IMAGE, given)
    compare(
        tenon, nodes[:2], {"x": noise(0, 4, 1, 1)}, given, oracle=known(*[noise(0, 2, 2, 2)] * 2)
    )


@pytest.mark.parametrize(
    ("window", "expected"), [(2, [1, 1, np.inf, np.inf, 2, 2]), (3, [1, 1, *[np.inf] * 3, 2, 2])]
)
def test_a_transposed_convolution_multiplies_no_inserted_zero(window, expected, tenon):
    x, w = floats(1, np.inf, 2).reshape(1, 1, 3), np.ones((1, 1, window), np.float32)
    oracle = known(floats(*expected).reshape(1, 1, -1))
    compare(tenon, ["ConvTranspose<strides=[2]>(x, w)"], {"x": x}, {"w": w}, oracle=oracle)


def test_a_vocoders_upsampling_is_one_convolution_with_its_bias(tenon):
    nodes = ["ConvTranspose<strides=[8], pads=[4, 4]>(x, w, b)"]
    found = steps(tenon, nodes, {"x": noise(1, 6, 9)}, {"w": noise(6, 4, 16), "b": noise(4)})
    assert [step["op"] for step in found if "Conv" in step["op"]] == ["FusedConv"]
    assert len(found) == 3  # and a change of layout on either side


@pytest.mark.parametrize("length", [8192, 9001])
def test_convolutions_of_long_signals(length, tenon):
    """The CPU cuts them into pieces, of which some lie partly or wholly in the padding."""
    geometries = ["pads=[0, 0]", "strides=[2], pads=[3, 1]", "dilations=[700], pads=[2500, 4000]"]
    nodes = [*each("Conv<{g}>(x, w, b)", g=geometries), "Conv<group=2, pads=[1, 1]>(x, half)"]
    inputs = {"x": noise(2, 4, length)}
    given = {"w": noise(4, 4, 3), "half": noise(6, 2, 3), "b": noise(4)}
    compare(tenon, nodes, inputs, given)

    block = ["c = Conv<pads=[1, 1]>(x, w, b)", "d = Add(c, x)", "y = Relu(d)"]
    model = model_of(block, inputs, given)
    del model.graph.output[:-1]
    check(tenon, model, inputs)


def test_col2im(tenon):
    nodes = [
        "Col2Im<strides=[2, 1], pads=[1, 0, 1, 1]>(x, a, block)",
        "Col2Im<strides=[2, 3], dilations=[2, 3]>(x, b, block)",
    ]
    given = {"a": ints(5, 5), "b": ints(7, 17), "block": ints(2, 3)}
    compare(tenon, nodes, {"x": noise(2, 18, 12)}, given)


GEOMETRIES = [
    "kernel_shape=[2, 3]",
    "kernel_shape=[3, 2], strides=[2, 3], pads=[1, 0, 2, 1]",
    "kernel_shape=[2, 3], strides=[2, 2], ceil_mode=1",
    "kernel_shape=[2, 2], dilations=[3, 2], pads=[1, 1, 0, 0]",
    'kernel_shape=[2, 3], strides=[2, 2], auto_pad="SAME_LOWER"',
]


@pytest.mark.parametrize("dtype", [np.float32, np.int8])
def test_max_pool_gives_the_first_of_equal_elements(dtype, tenon):
    pools = each("MaxPool<{g}, storage_order={s}>(x)", g=GEOMETRIES, s=[0, 1])
    nodes = [f"y{i}, i{i} = {pool}" for i, pool in enumerate(pools)]
    compare(tenon, nodes, {"x": np.round(IMAGE["x"] * 3).astype(dtype)})


def test_max_pool_indices_in_three_axes_and_beside_padding(tenon):
    node = "y, i = MaxPool<kernel_shape=[2, 2, 2], pads=[1, 0, 1, 0, 1, 0], storage_order=1>(x)"
    compare(tenon, [node], {"x": noise(2, 2, 3, 4, 5) - 2})


def test_unpooling_puts_each_maximum_back(tenon):
    nodes = [
        "p, i = MaxPool<kernel_shape=[2, 2], strides=[2, 2]>(x)",
        "s = Shape(x)",
        "MaxUnpool<kernel_shape=[2, 2], strides=[2, 2]>(p, i, s)",
    ]
    compare(tenon, nodes, {"x": noise(2, 3, 5, 7)})
    nodes[2] = nodes[2].replace(", s)", ")")
    compare(tenon, nodes, {"x": noise(2, 3, 4, 6)})


def test_lp_pools(tenon):
    nodes = each("LpPool<{g}, p={p}>(x)", g=GEOMETRIES, p=[1, 2, 3])
    compare(tenon, nodes, IMAGE, opset=18)
    compare(tenon, each("GlobalLpPool<p={p}>(x)", p=[1, 2, 3]), IMAGE, opset=18)


def test_the_average_of_nothing_but_padding_is_zero(tenon):
    nodes = ["AveragePool<kernel_shape=[2], dilations=[3], pads=[1, 1]>(x)"]
    compare(
        tenon, nodes, {"x": floats(1, 2).reshape(1, 1, 2)}, oracle=known(np.zeros((1, 1, 1), "f"))
    )


VECTORS = {"a": noise(4), "b": noise(4, seed=1), "m": noise(4, seed=2), "v": noise(4, seed=3) + 2}


def test_norms(tenon):
    nodes = [
        "InstanceNormalization<epsilon=0.25>(x, a, b)",
        *each("GroupNormalization<num_groups={g}>(x, a, b)", g=[1, 2, 4]),
        *each("LRN<size={s}, alpha=2.0, beta=0.6, bias=1.5>(x)", s=[1, 3, 11]),
        *each("LpNormalization<p={p}, axis={a}>(x)", p=[1, 2], a=[0, -1]),
        "MeanVarianceNormalization(x)",
        "MeanVarianceNormalization<axes=[3, 1]>(x)",
    ]
    compare(tenon, nodes, IMAGE, VECTORS, opset=21)


def test_an_even_lrn_reaches_further_up_than_down(tenon):
    x = floats(1, 2, 3).reshape(1, 3)
    nodes = ["LRN<size=2, alpha=2.0, beta=1.0, bias=0.0>(x)"]
    compare(tenon, nodes, {"x": x}, oracle=known(x / floats(5, 13, 9)))


def test_group_norm_had_a_scale_for_each_group(tenon):
    given = {"a": floats(2, 3), "b": floats(10, 20)}
    oracle = known(floats(8, 12, 23, 17).reshape(1, 4))
    node = "GroupNormalization<num_groups=2, epsilon=0.0>(x, a, b)"
    compare(tenon, [node], {"x": floats(0, 1, 7, 3).reshape(1, 4)}, given, 18, oracle)


def test_norms_of_halves_whose_squares_overflow(tenon):
    x = np.float16([[[-300, 300] * 8]])
    given = {"a": np.float16([1]), "b": np.float16([0])}
    nodes = ["InstanceNormalization(x, a, b)", "LpNormalization(x)", "GlobalLpPool(x)"]
    oracle = known(np.sign(x), np.sign(x) / 4, np.float16([[[1200]]]))
    compare(tenon, nodes, {"x": x}, given, oracle=oracle)


def test_batch_norm_in_training(tenon):
    nodes = ["y, rm, rv = BatchNormalization<training_mode=1, momentum=0.7>(x, a, b, m, v)"]
    compare(tenon, nodes, IMAGE, VECTORS, oracle=by_evaluator)

    def by_the_newer_form(model, inputs):
        model = onnx.ModelProto.FromString(model.SerializeToString())
        model.opset_import[0].version = 15
        model.graph.node[0].attribute.append(onnx.helper.make_attribute("training_mode", 1))
        del model.graph.node[0].output[3:], model.graph.output[3:]
        x = inputs["x"]
        return by_evaluator(model, inputs) | {"sm": x.mean((0, 2, 3)), "sv": x.var((0, 2, 3))}

    nodes = ["y, rm, rv, sm, sv = BatchNormalization<momentum=0.7>(x, a, b, m, v)"]
    compare(tenon, nodes, IMAGE, VECTORS, 9, by_the_newer_form)


def test_batch_norm_with_statistics_for_each_position(tenon):
    given = {name: noise(4, 7, 6, seed=i) + 2 for i, name in enumerate("abmv")}
    compare(tenon, ["BatchNormalization<spatial=0>(x, a, b, m, v)"], IMAGE, given, 7, by_runtime)


@pytest.mark.parametrize(
    ("node", "message"),
    [
        ("ConvTranspose<group=3>(x, w)", "in 3 groups do not fit"),
        ("ConvTranspose<pads=[9, 0, 9, 0]>(x, w)", "leaves no output along axis 2"),
        ("ConvTranspose<strides=[0, 1]>(x, w)", "must be positive"),
        ("ConvTranspose<output_shape=[9]>(x, w)", "expected 2 values in 'output_shape'"),
        ("ConvTranspose(x, w, a)", "expected a bias of shape [2]"),
        ("Col2Im(x, two, two)", "cannot fold"),
        ("MaxPool<kernel_shape=[2, 2], storage_order=2>(x)", "unknown storage_order 2"),
        ("MaxUnpool<kernel_shape=[1, 1]>(x, below)", "out of range"),
        ("LpPool<kernel_shape=[2, 2], p=0>(x)", "p must be positive"),
        ("GroupNormalization<num_groups=3>(x, a, b)", "into 3 groups"),
        ("LpNormalization<p=3>(x)", "p must be 1 or 2"),
        ("LRN<size=0>(x)", "must be positive"),
    ],
)
def test_bad_nodes(node, message, tenon):
    given = {"w": noise(4, 2, 3, 3), "two": ints(2, 2), "below": np.full((2, 4, 7, 6), -1)}
    assert message in refusal(tenon, node, IMAGE, VECTORS | given)
