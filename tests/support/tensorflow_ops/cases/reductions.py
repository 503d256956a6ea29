"""Ops that combine, order or search along axes."""

import numpy as np
from support.tensorflow_ops.case import (
    INF,
    NAN,
    Bad,
    Case,
    bits,
    f32,
    i32,
    i64,
    normal,
    other,
    positive,
    whole,
)

X = normal(2, 3, 4)
TIES = f32([[1, 3, 3, 0, 0], [2, 2, -INF, INF, 2]])

CASES = []
for op in ("Sum", "Prod", "Min", "Max", "Mean", "EuclideanNorm"):
    CASES += [
        Case(op, X, [-1, 0]),
        Case(op, X, 1, keep_dims=True),
        Case(op, normal(0, 2), [0]),
        Case(op, whole(-9, 9, 3, 3), np.int64(1)),
        Case(op, f32([[1, NAN, 2], [1, INF, 2]]), [1]),
        Bad(op, X, [3]),
    ]
for op in ("All", "Any"):
    CASES += [Case(op, bits(6, 2), [1]), Case(op, bits(0, 2), [0], keep_dims=True)]
for op in ("Cumsum", "Cumprod"):
    CASES += [
        Case(op, normal(2, 4), -1, exclusive=exclusive, reverse=reverse)
        for exclusive in (False, True)
        for reverse in (False, True)
    ]
    CASES += [Case(op, whole(-3, 4, 4, 2), 0), Case(op, normal(0, 2), 0), Bad(op, X, 3)]
for op in ("ArgMax", "ArgMin"):
    CASES += [
        Case(op, X, 1),
        Case(op, TIES, -1, output_type="int32"),
        Case(op, bits(3, 4), 1),
        Case(op, normal(0, 2), 1),
        Bad(op, normal(0, 2), 0),
        Bad(op, X, -4),
    ]
for op in ("Softmax", "LogSoftmax"):
    CASES += [
        Case(op, X * 20),
        Case(op, f32([0, -INF, 0])),
        Case(op, normal(2, 3, dtype=np.float16)),
        Bad(op, normal()),
    ]
for op in ("LowerBound", "UpperBound"):
    CASES += [
        Case(op, f32([[0, 1, 1, 5], [2, 3, 4, 4]]), f32([[1, -1, 9], [4, 2.5, 2]])),
        Case(op, i32([[1, 2]]), i32([[2]]), out_type="int64"),
        Bad(op, normal(1, 2), normal(2, 2)),
    ]
CASES += [
    Case("Sum", X, []),
    Case("Sum", normal(3, dtype=np.complex64), [0]),
    Case("Mean", np.full(300, 100, np.int8), [0]),
    Case("Mean", normal(2, 8, dtype=np.float16), [1]),
    Bad("Sum", X, [1, -2]),
    Case("L2Loss", X),
    Case("TopKV2", X, 2),
    Case("TopKV2", TIES, 5, index_type="int64"),
    Case("TopKV2", whole(0, 4, 9), 4),
    Case("TopKV2", X, 0),
    Bad("TopKV2", X, 5),
    Bad("TopKV2", X, -1),
    Case("InTopKV2", f32([[1, 3, 3], [1, 2, 3], [1, 2, NAN], [1, 2, 3]]), i32([2, 1, 1, 5]), 1),
    Case("InTopKV2", normal(6, 4), whole(0, 4, 6), 2),
    Case("Unique", whole(0, 6, 12)),
    Case("Unique", np.array([b"b", b"", b"b", b"a"], object), out_idx="int64"),
    Case("Unique", normal(0)),
    Case("Unique", f32([NAN, 1, NAN, 1])),
    Case("UniqueV2", f32([[1, 1, NAN, NAN, 1], [2, 2, 0, 0, 3]]), [-1]),
    Bad("Unique", X),
    Case("UniqueV2", whole(0, 2, 2, 7), [1]),
    Case("UniqueWithCounts", f32([2, 0, -0.0, 2, 1])),
    Case("UniqueWithCountsV2", whole(0, 3, 7), []),
    Case("ListDiff", i32([1, 2, 3, 2, 5]), i32([3, 1, 9])),
    Case("ListDiff", i32([1, 2]), i32([])),
    Case("Where", bits(2, 3, 2)),
    Case("Where", f32([0, NAN, -0.0, 2])),
    Case("Where", np.zeros((2, 2), bool)),
    Case("SoftmaxCrossEntropyWithLogits", other(2, 4), positive(2, 4)),
    Case("SparseSoftmaxCrossEntropyWithLogits", other(2, 4), i64([3, 0])),
    Bad("SparseSoftmaxCrossEntropyWithLogits", other(2, 4), i64([3, -1])),
]
