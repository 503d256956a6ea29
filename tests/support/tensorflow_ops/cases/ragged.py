"""Ragged and sparse tensors, and counting into bins."""

import numpy as np
from support.tensorflow_ops.case import Bad, Case, counted, f32, i32, i64, normal, parameter, whole

VALUES = counted(7)
WORDS = np.array([b"a", b"", b"c\0", b"d", b"e", b"f", b"g"], object)
SPLITS = i64([0, 3, 3, 4, 7, 7])
ROWS = i64([0, 0, 0, 2, 3, 3, 3])
OUTER = i64([0, 2, 2, 5])
OUTER_ROWS = i64([0, 0, 2, 2, 2])
NO_WEIGHTS = parameter([], np.float32)
IDS = i64([3, 0, 3, 9, 1, 1, 1])
BY_SPLITS = ["ROW_SPLITS"]
BY_ROWS = ["FIRST_DIM_SIZE", "VALUE_ROWIDS"]


def to_tensor(shape, values, fill, kinds, *partitions, kind=Case):
    # TensorFlow builds no graph with a Placeholder that it knows to be a scalar here.
    shape = i64(shape) if np.isscalar(shape) else parameter(shape, np.int64)
    return kind("RaggedTensorToTensor", shape, values, fill, partitions, row_partition_types=kinds)


def padding():
    for shape in (-1, [-1, -1], [-1, 2], [3, 5], [7, -1], [0, 2], [2, 0]):
        yield to_tensor(shape, VALUES, -1.0, BY_SPLITS, SPLITS)
        yield to_tensor(shape, VALUES, -1.0, BY_ROWS, i64(5), ROWS)
    yield to_tensor(-1, WORDS, "é", BY_SPLITS, i32(SPLITS))
    yield to_tensor([-1, 2, -1], counted(7, 2), f32([8, 9]), BY_SPLITS, SPLITS)
    for shape in (-1, [2, 2, 2]):
        yield to_tensor(shape, IDS, i64(0), BY_SPLITS * 2, OUTER, SPLITS)
        yield to_tensor(shape, IDS, i64(0), [*BY_ROWS, "VALUE_ROWIDS"], i64(3), OUTER_ROWS, ROWS)
        yield to_tensor(shape, IDS, i64(0), [*BY_ROWS, *BY_SPLITS], i64(3), OUTER_ROWS, SPLITS)
        yield to_tensor(shape, IDS, i64(0), [*BY_SPLITS, "VALUE_ROWIDS"], OUTER, ROWS)
    yield to_tensor([-1, 3], VALUES[:0], 1.0, BY_ROWS, i64(2), ROWS[:0])
    yield to_tensor(-1, VALUES[:0], 1.0, BY_SPLITS, i64([0, 0, 0]))
    yield to_tensor(-1, VALUES[:0], 1.0, BY_SPLITS, i64([0]))
    yield to_tensor([-1], VALUES, 0.0, BY_SPLITS, SPLITS, kind=Bad)
    yield to_tensor([-1, -1, 3], counted(7, 2), 0.0, BY_SPLITS, SPLITS, kind=Bad)
    yield to_tensor(-1, VALUES, f32([1, 2]), BY_SPLITS, SPLITS, kind=Bad)
    yield to_tensor(-1, VALUES, 0.0, BY_ROWS, i64(3), ROWS, kind=Bad)


def sparse():
    yield Case("RaggedTensorToSparse", (SPLITS,), WORDS)
    yield Case("RaggedTensorToSparse", (i32(OUTER), i32(SPLITS)), counted(7, 2, 3))
    yield Case("RaggedTensorToSparse", (i64([0, 0]),), VALUES[:0])
    yield Bad("RaggedTensorToSparse", (i64([1, 7]),), VALUES)

    indices = i32([[0, 1], [0, 3], [2, 0]])
    yield Case("SparseToDense", indices, [3, 4], VALUES[:3], -1.0)
    yield Case("SparseToDense", indices, [3, 4], WORDS[:3], "none")
    yield Case("SparseToDense", indices[:0], [3, 4], VALUES[:0], 2.0)
    yield Case("SparseToDense", i32([1, 3]), [5], True, False)
    yield Case("SparseToDense", i32(2), [3], 7, 0)
    for wrong in (indices[::-1], indices[[0, 0, 1]]):
        yield Case("SparseToDense", wrong, [3, 4], VALUES[:3], 0.0, validate_indices=False)
        yield Bad("SparseToDense", wrong, [3, 4], VALUES[:3], 0.0)
    for validate in (True, False):
        yield Bad("SparseToDense", indices, [4, 3], 1.0, 0.0, validate_indices=validate)
        yield Bad("SparseToDense", i32([[1, -1]]), [3, 4], 1.0, 0.0, validate_indices=validate)
    yield Bad("SparseToDense", indices, [3, 4], VALUES, 0.0)
    yield Bad("SparseToDense", indices, [12], 1.0, 0.0)


def bins():
    five = np.int64(5)
    matrix = whole(0, 7, 3, 6, dtype=np.int64)
    places = i64([ROWS, [0, 1, 2, 0, 0, 1, 2]]).T
    yield Case("Bincount", i32(matrix), 5, parameter([], np.int64))
    yield Case("Bincount", i32(IDS), 12, normal(7))
    yield Case("Bincount", i32([]), 2, NO_WEIGHTS)
    yield Case("Bincount", i32(IDS), 0, NO_WEIGHTS)
    yield Bad("Bincount", i32([1, -1]), 3, NO_WEIGHTS)
    yield Bad("Bincount", i32(IDS), -1, NO_WEIGHTS)
    yield Bad("Bincount", i32(IDS), 5, normal(3))
    for binary, weights in [(False, NO_WEIGHTS), (True, NO_WEIGHTS), (False, normal(7))]:
        yield Case("DenseBincount", IDS, five, weights, binary_output=binary)
        yield Case("RaggedBincount", SPLITS, IDS, five, weights, binary_output=binary)
        shape = parameter([5, 3], np.int64)
        yield Case("SparseBincount", places, IDS, shape, five, weights, binary_output=binary)
    yield Case("DenseBincount", matrix, five, NO_WEIGHTS, binary_output=True)
    yield Case("DenseBincount", matrix, five, normal(3, 6))
    yield Case("DenseBincount", matrix[:, :0], five, NO_WEIGHTS)
    yield Bad("DenseBincount", -matrix, five, NO_WEIGHTS)
    yield Bad("DenseBincount", matrix[None], five, NO_WEIGHTS)
    yield Case("RaggedBincount", i64([0, 0, 0]), IDS[:0], five, NO_WEIGHTS)
    yield Bad("RaggedBincount", SPLITS, -IDS, five, NO_WEIGHTS)
    yield Bad("RaggedBincount", SPLITS[:3], IDS, five, NO_WEIGHTS)
    yield Case("SparseBincount", ROWS[:, None], IDS, i64([4]), five, NO_WEIGHTS)
    yield Bad("SparseBincount", places, IDS, i64([3, 3]), five, NO_WEIGHTS)


CASES = [*padding(), *sparse(), *bins()]
