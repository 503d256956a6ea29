"""Resampling, blocks and boxes."""

import numpy as np
from support.tensorflow_ops.case import (
    INF,
    Bad,
    Case,
    Refused,
    counted,
    f32,
    i32,
    normal,
    positive,
    whole,
)

X = normal(1, 4, 5, 2)
GREY = normal(1, 7, 6, 1)
MODES = [{}, {"align_corners": True}, {"half_pixel_centers": True}]
REGIONS = f32([[0, 0, 1, 1], [0.9, 0.3, 0.1, 0.6], [-0.2, 0.5, 0.7, 1.4]])


def boxes(*shape):
    corners = whole(0, 8, *shape, 2, dtype=np.float32) / 16
    return np.concatenate(
        [corners, corners + whole(6, 12, *shape, 2, dtype=np.float32, seed=1) / 16], -1
    )


def scores(*shape):
    count = np.prod(shape)
    return f32(np.random.default_rng(0).permutation(count) / count).reshape(shape)


CASES = []
for op in ("ResizeNearestNeighbor", "ResizeBilinear", "ResizeBicubic", "ResizeArea"):
    for mode in MODES[: 2 if op == "ResizeArea" else 3]:
        CASES += [Case(op, X, [7, 3], **mode), Case(op, GREY, [1, 11], **mode)]
    CASES += [
        Case(op, whole(0, 256, 2, 2, 3, 1, dtype=np.uint8), [4, 3]),
        Bad(op, X, [0, 3]),
        Bad(op, X[0], [2, 3]),
    ]
CASES += [
    # Sizes at which float32's rounding picks other pixels than exact arithmetic would.
    Case("ResizeNearestNeighbor", counted(1, 1, size, 1, dtype=np.uint8), [1, to], **mode)
    for mode in MODES
    for size, to in [(2, 41), (14, 46), (26, 22), (4, 7)]
]
CASES += [
    Case("ScaleAndTranslate", GREY, [3, 8], [3 / 7, 8 / 6], [0.0, 0.0], kernel_type=kernel)
    for kernel in (
        "lanczos1",
        "lanczos3",
        "lanczos5",
        "gaussian",
        "box",
        "triangle",
        "keyscubic",
        "mitchellcubic",
    )
]
CASES += [
    Bad("ResizeBilinear", X, [2, 2], align_corners=True, half_pixel_centers=True),
    Case("ResizeBilinear", X.astype(np.float16), [3, 6], half_pixel_centers=True),
    Case("ScaleAndTranslate", X, [4, 5], [0.5, 1.5], [1.25, -2.0], antialias=False),
    Bad("ScaleAndTranslate", X, [4, 5], [0.5, -1.0], [0.0, 0.0]),
    Case(
        "CropAndResize", normal(2, 4, 5, 2), REGIONS, i32([1, 0, 1]), [3, 4], extrapolation_value=9
    ),
    Case("CropAndResize", normal(2, 4, 5, 2), REGIONS, i32([1, 0, 1]), [3, 4], method="nearest"),
    Case(
        "CropAndResize", whole(0, 256, 1, 4, 5, 1, dtype=np.uint8), REGIONS, i32([0, 0, 0]), [1, 2]
    ),
    Case("CropAndResize", X, REGIONS[:0], i32([]), [2, 2]),
    Bad("CropAndResize", X, REGIONS, i32([0, 0]), [2, 2]),
    Bad("CropAndResize", X, REGIONS, i32([0, 1, 0]), [2, 2]),
    Bad("CropAndResize", X, f32([[0, 0, INF, 1]]), i32([0]), [2, 2]),
    Case("AdjustContrastv2", positive(2, 2, 3, 2), 1.5),
    Case("DepthToSpace", counted(1, 2, 3, 8), block_size=2),
    Case(
        "DepthToSpace",
        counted(1, 8, 2, 1),
        block_size=2,
        data_format="NCHW",
        like=lambda tf, x: tf.transpose(
            tf.nn.depth_to_space(tf.transpose(x, [0, 2, 3, 1]), 2), [0, 3, 1, 2]
        ),
    ),
    Bad("DepthToSpace", counted(1, 1, 1, 6), block_size=2),
    Case("SpaceToDepth", counted(1, 4, 6, 2), block_size=2),
    Bad("SpaceToDepth", counted(1, 2, 3, 1), block_size=2),
    Case("SpaceToBatch", counted(1, 3, 4, 1), [[1, 0], [0, 0]], block_size=2),
    Case("SpaceToBatchND", counted(2, 3, 4, 2), [2, 3], [[0, 1], [1, 1]]),
    Case("SpaceToBatchND", counted(2, 4), [2], [[0, 0]]),
    Bad("SpaceToBatchND", counted(2, 3), [2], [[0, 0]]),
    Bad("SpaceToBatchND", counted(2, 4), [0], [[0, 0]]),
    Case("BatchToSpace", counted(4, 2, 2, 1), [[1, 0], [0, 0]], block_size=2),
    Case("BatchToSpaceND", counted(12, 2, 1, 2), [2, 3], [[0, 1], [1, 0]]),
    Bad("BatchToSpaceND", counted(3, 2), [2], [[0, 0]]),
    Bad("BatchToSpaceND", counted(2, 2), [2], [[3, 2]]),
    Case("NonMaxSuppression", boxes(12), scores(12), 20),
    Case("NonMaxSuppressionV2", boxes(12), scores(12), 3, 0.3),
    Case("NonMaxSuppressionV3", boxes(12), scores(12), 20, 0.4, 0.25),
    # Equal scores, an overlap that equals the threshold, swapped corners and a box with no area.
    Case(
        "NonMaxSuppressionV3",
        f32([[0, 0, 2, 2], [0, 0, 1, 2], [2, 2, 0, 0], [1, 1, 1, 1]]),
        f32([1, 1, 1, 1]),
        9,
        0.5,
        -INF,
    ),
    Case("NonMaxSuppressionV3", boxes(0), normal(0), 5, 0.5, 0.0),
    Bad("NonMaxSuppressionV3", boxes(3), scores(3), 5, 1.5, 0.0),
    Bad("NonMaxSuppressionV3", boxes(3), scores(2), 5, 0.5, 0.0),
    Case("NonMaxSuppressionV4", boxes(12), scores(12), 20, 0.4, 0.1),
    Case("NonMaxSuppressionV4", boxes(12), scores(12), 14, 0.4, 0.1, pad_to_max_output_size=True),
    Case(
        "NonMaxSuppressionV5", boxes(12), scores(12), 9, 0.4, 0.1, 0.0, pad_to_max_output_size=True
    ),
    Refused("soft_nms_sigma", "NonMaxSuppressionV5", boxes(12), scores(12), 9, 0.4, 0.1, 0.5),
    Case("CombinedNonMaxSuppression", boxes(2, 6, 1), scores(2, 6, 3), 2, 5, 0.4, 0.3),
    Case(
        "CombinedNonMaxSuppression",
        boxes(2, 4, 2),
        scores(2, 4, 2),
        3,
        10,
        0.4,
        0.2,
        clip_boxes=False,
    ),
    Case(
        "CombinedNonMaxSuppression",
        boxes(1, 6, 1),
        scores(1, 6, 2),
        2,
        10,
        0.4,
        0.7,
        pad_per_class=True,
    ),
    Bad("CombinedNonMaxSuppression", boxes(1, 4, 2), scores(1, 4, 3), 2, 5, 0.4, 0.3),
]
