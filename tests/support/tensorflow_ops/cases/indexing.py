"""Ops that read or write at computed places."""

import numpy as np
from support.tensorflow_ops.case import (
    Bad,
    Case,
    Refused,
    bits,
    counted,
    f32,
    i32,
    i64,
    normal,
    other,
    whole,
)

X = counted(2, 3, 4)
M = normal(5, 2)
TEXT = np.array([b"a", b"bc", b""], object)

CASES = [
    Case("Gather", M, i32([[4, 0], [1, 1]])),
    Case("GatherV2", X, i64([[3], [0]]), -1),
    Case("GatherV2", X, 1, 1),
    Case("GatherV2", TEXT, i32([2, 1, 1]), 0),
    Case("GatherV2", M, i32([]), 0),
    Case("GatherV2", X, whole(0, 3, 2, 2), 1, batch_dims=1),
    Case("GatherV2", X, whole(0, 4, 2, 2), 2, batch_dims=1),
    Case("GatherV2", X, whole(0, 4, 2, 3, 2), 2, batch_dims=-1),
    Case("GatherV2", X, whole(0, 4, 2, 3), -1, batch_dims=2),
    Bad("GatherV2", X, whole(0, 2, 2, 2), 0, batch_dims=1),
    Bad("GatherV2", M, i32([5]), 0),
    Bad("GatherV2", M, i32([-1]), 0),
    Bad("GatherV2", M, i32([0]), 2),
    Bad("GatherV2", X, i32([[3], [0]]), 1, batch_dims=1),
    Bad("GatherV2", X, i32([[0], [-1]]), 1, batch_dims=1),
    Bad("GatherV2", X, i32([[0]]), 1, batch_dims=1),
    Case("GatherNd", X, i32([[[1, 2]], [[0, 1]]])),
    Case("GatherNd", X, i64([1, 2, 3])),
    Case("GatherNd", M, np.zeros((2, 0), np.int32)),
    Bad("GatherNd", X, i32([[0, 3]])),
    Bad("GatherNd", X, i32([[1, -1]])),
    Bad("GatherNd", M, i32([[0, 0, 0]])),
    Refused("IGNORE", "GatherNd", M, i32([[9]]), bad_indices_policy="IGNORE"),
    Case("ScatterNd", i32([[3], [0], [3]]), normal(3, 2), [4, 2]),
    Case("ScatterNd", i32([[0, 1], [0, 1], [1, 0]]), np.array([True, True, False]), [2, 2]),
    Case("ScatterNd", i32([[1], [1]]), normal(2, dtype=np.complex64), [3]),
    Bad("ScatterNd", i32([[4]]), normal(1), [4]),
    Bad("ScatterNd", i32([[0]]), normal(2), [4]),
    Case("TensorScatterUpdate", TEXT, i32([[2]]), TEXT[:1]),
    Case("OneHot", i32([[0, 2], [-1, 3]]), 3, 1.0, 0.0),
    Case("OneHot", np.array([1, 0], np.uint8), 3, 5, -5, axis=0),
    Case("OneHot", i64(1), 0, True, False),
    Bad("OneHot", i32([1]), -1, 1.0, 0.0),
    Bad("OneHot", i32([1]), 2, 1.0, 0.0, axis=2),
    Case("DynamicPartition", M, i32([2, 0, 2, 0, 0]), num_partitions=3),
    Case("DynamicPartition", X, bits(2, 3).astype(np.int32), num_partitions=2),
    Bad("DynamicPartition", M, i32([0, 0, 2, 0, 0]), num_partitions=2),
    Case(
        "DynamicStitch",
        (i32([[2, 0]]), i32(1), i32([2])),
        (normal(1, 2, 2), other(2), counted(1, 2)),
    ),
    Case("ParallelDynamicStitch", (i32([1]), i32([0, 2])), (f32([5]), f32([6, 7]))),
    Bad("DynamicStitch", (i32([0, -1]),), (normal(2),)),
    Case("InvertPermutation", i32([2, 0, 3, 1])),
    Bad("InvertPermutation", i32([0, 0])),
]
for kind in ("Update", "Add", "Sub", "Min", "Max"):
    op = f"TensorScatter{kind}"
    CASES += [
        Case(op, M, i32([[3], [0], [3]]), other(3, 2)),
        Case(op, whole(0, 9, 2, 3), i64([[[1, 2], [0, 0]]]), i32([[4, 5]])),
        Bad(op, M, i32([[0, 2]]), other(1)),
        Bad(op, M, i32([[-1, 0]]), other(1)),
    ]
for kind in ("Sum", "Prod", "Min", "Max"):
    op = f"UnsortedSegment{kind}"
    CASES += [
        Case(op, M, i32([2, -3, 0, 2, 2]), 4, compare="each"),
        Case(op, whole(-9, 9, 2, 2, 2), i64([[0, 2], [2, 0]]), 3),
        Case(op, normal(2, dtype=np.float16), i32([1, 1]), 2, compare="each"),
        Bad(op, M, i32([0, 0, 0, 0, 2]), 2),
    ]
for kind in ("Sum", "Prod", "Min", "Max", "Mean"):
    op = f"Segment{kind}"
    CASES += [
        Case(op, M, i32([1, 1, 3, 3, 3])),
        Case(op, whole(-9, 9, 4), i64([0, 0, 0, 2])),
        Case(op, normal(0, 2), i32([])),
        Bad(op, M, i32([0, 1, 0, 1, 1])),
        Bad(op, M, i32([-1, 0, 0, 1, 1])),
    ]
for kind in ("Sum", "Mean", "SqrtN"):
    op = f"SparseSegment{kind}"
    CASES += [
        Case(op, M, i32([4, 0, 0, 2]), i32([0, 0, 0, 2])),
        Case(f"{op}WithNumSegments", M, i64([4, 1]), i32([1, 1]), 3),
        Bad(op, M, i32([5]), i32([0])),
        Bad(f"{op}WithNumSegments", M, i32([0]), i32([3]), 3),
    ]
