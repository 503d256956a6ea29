"""Resize and the other ops that change an image's size."""

import numpy as np
import pytest
from support.command import floats
from support.onnx_cases import ints
from support.onnx_layers import by_evaluator, compare, each, known, noise, refusal, steps

IMAGE = {"x": noise(2, 3, 7, 10)}
COORDINATES = ["half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "asymmetric"]
ROUNDINGS = ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]
SCALES = {"up": floats(1, 1, 2, 1.75), "down": floats(1, 1, 0.625, 0.5)}
SIZES = {"large": ints(2, 3, 12, 15), "small": ints(2, 3, 3, 4)}
TARGETS = ["up", "down", ", large", ", small"]


def resizes(attributes, coordinates, targets=TARGETS, **choices):
    template = f'Resize<coordinate_transformation_mode="{{c}}", {attributes}>(x, , {{t}})'
    return each(template, c=coordinates, t=targets, **choices)


def test_linear_and_cubic(tenon):
    nodes = resizes('mode="{m}"', [*COORDINATES, "align_corners"], m=["linear", "cubic"])
    compare(tenon, nodes, IMAGE, SCALES | SIZES)


def test_nearest(tenon):
    nodes = resizes('nearest_mode="{r}"', [*COORDINATES, "align_corners"], ["up"], r=ROUNDINGS)
    compare(tenon, nodes, IMAGE, SCALES)
    nodes = resizes('nearest_mode="{r}"', COORDINATES, ["down", ", small"], r=ROUNDINGS)
    compare(tenon, nodes, IMAGE, SCALES | SIZES, oracle=by_evaluator)


def test_antialias_and_exclude_outside(tenon):
    attributes = 'mode="{m}", antialias={a}, exclude_outside={e}, cubic_coeff_a=-0.5'
    nodes = resizes(attributes, ["half_pixel"], m=["linear", "cubic"], a=[0, 1], e=[0, 1])
    compare(tenon, nodes, IMAGE, SCALES | SIZES, oracle=by_evaluator)


def test_axes_and_aspect_ratios(tenon):
    nodes = each(
        'Resize<mode="linear", antialias=1, axes={a}, keep_aspect_ratio_policy="{p}">(x, , , {s})',
        a=["[2, 3]", "[3, 1]"],
        p=["stretch", "not_larger", "not_smaller"],
        s=["wide", "tall"],
    )
    compare(tenon, nodes, IMAGE, {"wide": ints(2, 9), "tall": ints(11, 4)}, oracle=by_evaluator)


def test_crop_and_resize(tenon):
    nodes = each(
        'Resize<mode="{m}", coordinate_transformation_mode="tf_crop_and_resize",'
        " extrapolation_value=9.0>(x, {r}, , {s})",
        m=["linear", "nearest"],
        r=["inside", "beyond"],
        s=["large", "thin", "same"],
    )
    regions = {
        "inside": floats(0, 0, 0.21, 0.87, 1, 1, 0.97, 0.13),
        "beyond": floats(0, 0, -0.31, 0.43, 1, 1, 0.77, 1.41),
    }
    sizes = SIZES | {"thin": ints(2, 3, 1, 5), "same": ints(2, 3, 7, 10)}
    compare(tenon, nodes, IMAGE, regions | sizes, oracle=by_evaluator)


def test_a_crop_that_ends_at_the_edge_stays_inside(tenon):
    node = 'Resize<mode="linear", coordinate_transformation_mode="tf_crop_and_resize">(x, r, , s)'
    expected = known(np.linspace(0.21 * 6, 6, 12, dtype=np.float32))
    given = {"r": floats(0.21, 1), "s": ints(12)}
    compare(tenon, [node], {"x": floats(*range(7))}, given, oracle=expected)


@pytest.mark.parametrize(
    ("coordinates", "x", "expected"),
    [
        ("half_pixel", [0, 12], [0, 3, 9, 12]),
        ("align_corners", [0, 12], [0, 4, 8, 12]),
        ("asymmetric", [0, 12], [0, 6, 12, 12]),
        ("pytorch_half_pixel", range(10), [0]),
        ("half_pixel", range(10), [4.5]),
    ],
)
def test_where_each_transformation_samples(coordinates, x, expected, tenon):
    nodes = resizes('mode="linear"', [coordinates], ["scale", ", size"])
    given = {"scale": floats(len(expected) / len(x)), "size": ints(len(expected))}
    oracle = known(floats(*expected), floats(*expected))
    compare(tenon, nodes, {"x": floats(*x)}, given, oracle=oracle)
    compare(tenon, nodes, {}, given | {"x": floats(*x)}, oracle=oracle)


def test_opset_11_with_empty_inputs_and_tensorflows_nearest(tenon):
    node = (
        'Resize<nearest_mode="floor", coordinate_transformation_mode="tf_half_pixel_for_nn">'
        "(x, none, none, size)"
    )
    given = {"none": floats(), "size": ints(2)}
    compare(tenon, [node], {"x": floats(10, 20, 30)}, given, 11, known(floats(10, 30)))


@pytest.mark.parametrize(
    ("opset", "node"),
    [
        (7, 'Upsample<mode="{m}", scales=[1.0, 1.0, 2.0, 1.5]>(x)'),
        (9, 'Upsample<mode="{m}">(x, up)'),
        (10, 'Resize<mode="{m}">(x, up)'),
        (10, 'Resize<mode="{m}">(x, down)'),
    ],
)
def test_old_opsets(opset, node, tenon):
    compare(tenon, each(node, m=["nearest", "linear"]), IMAGE, SCALES, opset)


@pytest.mark.parametrize("opset", [10, 11, 19])
def test_a_scale_that_float32_makes_a_little_less_loses_no_element(opset, tenon):
    node = 'Resize<mode="linear">(x, s)' if opset == 10 else 'Resize<mode="linear">(x, none, s)'
    given = {"s": floats(1, 1, 0.7, 1.05), "none": floats()}
    compare(tenon, [node], {"x": noise(1, 1, 10, 20)}, given, opset)


def test_other_types_and_no_images(tenon):
    pixels = (noise(1, 2, 3, 4) * 127 + 128).astype(np.uint8)
    nodes = each('Resize<mode="{m}">(x, , up)', m=["nearest", "linear", "cubic"])
    up = {"up": floats(1, 1, 2, 2)}
    for x in (pixels, pixels.astype(np.int32) * 1001, pixels.astype(np.float64)):
        compare(tenon, nodes, {"x": x}, up, oracle=by_evaluator)
    compare(tenon, nodes[:2], {"x": noise(0, 2, 3, 4)}, up, oracle=known(*[noise(0, 2, 6, 8)] * 2))


def test_an_infinity_reaches_only_the_points_that_weigh_it(tenon):
    nodes = resizes('mode="linear"', ["asymmetric"], ["s"])
    expected = known(floats(1, 1.5, 2, np.inf, np.inf, np.inf))
    compare(tenon, nodes, {"x": floats(1, 2, np.inf)}, {"s": floats(2)}, oracle=expected)


def test_a_resize_between_convolutions_keeps_their_layout_and_reads_no_size(tenon):
    nodes = ["a = Conv(x, w)", 'b = Resize<mode="linear">(a, , s)', "c = Conv(b, w)"]
    given = {"w": noise(3, 3, 3, 3), "s": floats(1, 1, 1.5, 2)}
    compare(tenon, nodes, IMAGE, given)
    ops = [step["op"] for step in steps(tenon, nodes, IMAGE, given)]
    assert ops.count("Interpolate") == ops.count("Transpose") == 2
    assert "ReadSizes" not in ops


def test_blocks_and_crops(tenon):
    nodes = [
        'DepthToSpace<blocksize=2, mode="DCR">(x)',
        'DepthToSpace<blocksize=2, mode="CRD">(x)',
        "SpaceToDepth<blocksize=3>(x)",
        "CenterCropPad<axes=[-1, 1]>(x, a)",
        "CenterCropPad(x, b)",
    ]
    compare(tenon, nodes, {"x": noise(2, 8, 3, 6)}, {"a": ints(9, 3), "b": ints(1, 9, 3, 3)})


@pytest.mark.parametrize(
    ("node", "message"),
    [
        ('Resize<mode="area">(x, , up)', "unknown mode 'area'"),
        ('Resize<nearest_mode="even">(x, , up)', "unknown nearest_mode 'even'"),
        ('Resize<coordinate_transformation_mode="c">(x, , up)', "transformation_mode 'c'"),
        ('Resize<keep_aspect_ratio_policy="p">(x, , , large)', "policy 'p'"),
        ("Resize(x, , up, large)", "got both"),
        ("Resize(x)", "got neither"),
        ("Resize<axes=[2]>(x, , up)", "expected scales of shape [1]"),
        ("Resize(x, , zero)", "the scale 0 is out of range"),
        ("Resize(x, , fed)", "the scales must be positive"),
        ("DepthToSpace<blocksize=2>(x)", "cannot reshape"),
        ("SpaceToDepth<blocksize=0>(x)", "must be positive"),
    ],
)
def test_bad_nodes(node, message, tenon):
    given = SCALES | SIZES | {"zero": floats(1, 1, 0, 1)}
    assert message in refusal(tenon, node, IMAGE | {"fed": floats(1, 1, np.nan, 1)}, given)
