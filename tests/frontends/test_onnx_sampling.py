"""The ops that read an image where data says, and that choose boxes."""

import numpy as np
import pytest
from support.command import floats
from support.onnx_cases import ints
from support.onnx_layers import by_evaluator, compare, each, known, noise, refusal

IMAGE = {"x": noise(2, 4, 9, 11)}
PADDINGS = ["zeros", "border", "reflection"]
SAMPLE = 'GridSample<mode="{m}", padding_mode="{p}", align_corners={a}>(x, grid)'


def test_grid_sample(tenon):
    nodes = each(SAMPLE, m=["linear", "nearest", "cubic"], p=PADDINGS, a=[0, 1])
    compare(tenon, nodes, IMAGE | {"grid": noise(2, 5, 6, 2) * 3}, opset=20)
    nodes = each(SAMPLE, m=["bilinear", "bicubic"], p=["zeros"], a=[0])
    compare(tenon, nodes, IMAGE, {"grid": noise(2, 5, 6, 2)}, opset=16)


def test_grid_sample_of_volumes_and_lines(tenon):
    nodes = each(SAMPLE, m=["linear", "nearest"], p=PADDINGS, a=[0, 1])
    compare(tenon, nodes, {"x": noise(2, 1, 3, 4, 5), "grid": noise(2, 2, 3, 4, 3) * 2}, opset=20)
    line = {"x": noise(2, 3, 5), "grid": noise(2, 9, 1) * 2}
    compare(tenon, nodes, line, oracle=by_evaluator)


def test_points_far_outside_read_nothing_or_the_border(tenon):
    nodes = each(SAMPLE, m=["linear"], p=["zeros", "border"], a=[0])
    grid = floats(-np.inf, -9, 1e30).reshape(1, 3, 1)
    x = floats(np.nan, 1, 2).reshape(1, 1, 3)
    expected = [floats(*row).reshape(1, 1, 3) for row in [(0, 0, 0), (np.nan, np.nan, 2)]]
    compare(tenon, nodes, {"x": x, "grid": grid}, oracle=known(*expected))


@pytest.mark.parametrize("size", [(2, 1, 4, 5), (2, 1, 3, 2, 4)])
def test_affine_grid(size, tenon):
    nodes = each("AffineGrid<align_corners={a}>(theta, size)", a=[0, 1])
    theta = noise(2, len(size) - 2, len(size) - 1)
    compare(tenon, nodes, {"theta": theta}, {"size": ints(*size)}, opset=20)


def test_deformable_convolution(tenon):
    attributes = "strides=[2, 3], pads=[1, 0, 1, 1], dilations=[1, 2], offset_group=2"
    nodes = [
        f"DeformConv<{attributes}, group=2>(x, half, offset, b, mask)",
        f"DeformConv<{attributes}>(x, whole, offset)",
    ]
    fields = {"offset": noise(2, 24, 5, 4) * 3, "mask": noise(2, 12, 5, 4)}
    given = {"half": noise(6, 2, 3, 2), "whole": noise(5, 4, 3, 2), "b": noise(6)}
    compare(tenon, nodes, IMAGE | fields, given)


def test_a_deformable_convolution_with_no_offsets_is_a_convolution(tenon):
    x, w = noise(1, 2, 3, 4, 5), noise(3, 2, 2, 2, 2)
    windows = np.lib.stride_tricks.sliding_window_view(x, (2, 2, 2), (2, 3, 4))
    expected = known(np.einsum("ncdhwijk,ocijk->nodhw", windows, w))
    inputs = {"x": x, "offset": np.zeros((1, 24, 2, 3, 4), np.float32)}
    compare(tenon, ["DeformConv(x, w, offset)"], inputs, {"w": w}, oracle=expected)


# Whole, small, across an edge, outside, and empty.
BOXES = np.float32(
    [[0, 0, 21, 17], [3.3, 4.1, 5.2, 4.9], [-7, 9, 8.5, 30], [40, 40, 50, 47], [6, 6, 6, 6]]
)
REGIONS = {"rois": BOXES, "images": ints(1, 0, 1, 0, 0)}
ALIGN = "RoiAlign<output_height=2, output_width=3, spatial_scale=0.5, {a}>(x, rois, images)"


def test_roi_align(tenon):
    attributes = each(
        'mode="{m}", sampling_ratio={s}, coordinate_transformation_mode="{c}"',
        m=["avg", "max"],
        s=[0, 2],
        c=["half_pixel", "output_half_pixel"],
    )
    compare(tenon, each(ALIGN, a=attributes), IMAGE | REGIONS, opset=16)
    compare(tenon, each(ALIGN, a=['mode="avg"']), IMAGE, REGIONS, opset=10)


def test_max_roi_pool(tenon):
    nodes = each("MaxRoiPool<pooled_shape=[2, 3], spatial_scale={s}>(x, rois)", s=[0.5, 1.0])
    rois = np.column_stack([REGIONS["images"], BOXES]).astype(np.float32)
    compare(tenon, nodes, IMAGE | {"rois": rois}, opset=16)


def test_no_regions(tenon):
    nodes = each(ALIGN, a=['mode="avg"', 'mode="max"', "sampling_ratio=2"])
    nodes.append("MaxRoiPool<pooled_shape=[2, 3]>(x, five)")
    inputs = IMAGE | {"rois": noise(0, 4), "images": ints(), "five": noise(0, 5)}
    compare(tenon, nodes, inputs, oracle=known(*[noise(0, 4, 2, 3)] * 4))


@pytest.mark.parametrize("image", [-1, 2, 2**62])
def test_a_region_of_an_image_that_is_not_there(image, tenon):
    inputs = IMAGE | {"rois": BOXES[:1], "images": ints(image)}
    assert "out of range" in refusal(tenon, "RoiAlign(x, rois, images)", inputs)


LIMITS = {
    "few": ints(7),
    "all": ints(2**63 - 1),
    "zero": ints(0),
    "iou": floats(0.3),
    "least": floats(0.5),
    "above": floats(2),
}


@pytest.mark.parametrize("count", [3000, 1])
def test_non_max_suppression(count, tenon):
    centres, sides = noise(2, count, 2), noise(2, count, 2, seed=1) * 0.1 + 0.2
    inputs = {
        "centred": np.concatenate([centres, sides], 2),
        "corners": np.concatenate([centres, centres + sides * np.sign(centres)], 2),
        "scores": np.round(noise(2, 3, count), 2),  # so that many are equal
    }
    operands = ["few, iou", "all, iou, least", "few, iou, above", "zero, iou", "few"]
    nodes = [
        *each("NonMaxSuppression(corners, scores, {o})", o=operands),
        "NonMaxSuppression<center_point_box=1>(centred, scores, all, iou)",
    ]
    compare(tenon, nodes, inputs, LIMITS)


def test_non_max_suppression_of_no_boxes(tenon):
    inputs = {"boxes": noise(1, 0, 4), "scores": noise(1, 3, 0)}
    nodes = ["NonMaxSuppression(boxes, scores, few, iou)", "NonMaxSuppression(boxes, scores)"]
    compare(tenon, nodes, inputs, LIMITS, oracle=known(*[ints().reshape(0, 3)] * 2))


@pytest.mark.parametrize(
    ("node", "message"),
    [
        ('GridSample<mode="area">(x, grid)', "unknown mode 'area'"),
        ('GridSample<padding_mode="wrap">(x, grid)', "unknown padding_mode 'wrap'"),
        ("GridSample(x, x)", "expected a grid"),
        ("DeformConv(x, x, grid)", "expected offsets"),
        ("DeformConv<offset_group=3>(x, x, grid)", "into 3 groups"),
        ('RoiAlign<mode="sum">(x, rois, images)', "unknown mode 'sum'"),
        ("RoiAlign<output_height=0>(x, rois, images)", "positive numbers of bins"),
        ("MaxRoiPool<pooled_shape=[2, 2]>(x, rois)", "expected regions"),
        ("NonMaxSuppression(rois, x)", "expected rank 3"),
    ],
)
def test_bad_nodes(node, message, tenon):
    assert message in refusal(tenon, node, IMAGE, REGIONS | {"grid": noise(2, 3, 3, 2)})
