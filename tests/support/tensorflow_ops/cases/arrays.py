"""Ops on shapes, and those that join, cut and pad."""

import numpy as np
from support.tensorflow_ops.case import Bad, Case, bits, counted, f32, i32, i64, parameter

X = counted(2, 3, 4)
M = counted(2, 3)
V = counted(4)
TEXT = np.array([[b"a", b"bc"], [b"", b"d"]], object)
FAR = 2**63 - 1


def subscripts(x, *items, kind=Case):
    """A StridedSlice with the masks that Python's subscripts give."""
    names = ("begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask")
    masks, rows = dict.fromkeys(names, 0), []
    for i, item in enumerate(items):
        part = item if isinstance(item, slice) else slice(0, 0)
        is_index = isinstance(item, int)
        flags = (part.start is None, part.stop is None, item is ..., item is None, is_index)
        for name, flag in zip(names, flags, strict=True):
            masks[name] |= flag << i
        rows.append(
            (item, item + 1, 1) if is_index else (part.start or 0, part.stop or 0, part.step or 1)
        )
    return kind(
        "StridedSlice",
        x,
        *map(list, zip(*rows, strict=True)),
        **{k: v for k, v in masks.items() if v},
    )


def flattened_rows(tf, x):
    """Arithmetic on a shape, as layers write it."""
    shape = tf.shape(x)
    rows = tf.reduce_prod(tf.gather(shape, [0, 1]))
    return tf.reshape(x, tf.stack([rows, (shape[-1] - 5) // 2 + 3, -1]))


s = np.s_
CASES = [
    *(Case(op, M) for op in ("Identity", "Snapshot", "StopGradient", "PreventGradient")),
    Case("GuaranteeConst", [1.0, 2.0]),
    Case("IdentityN", (M, TEXT)),
    Case("EnsureShape", M, shape=[None, 3]),
    Bad("EnsureShape", M, shape=[None, 2]),
    Bad("EnsureShape", M, shape=[None]),
    Case("Shape", X),
    Case("Shape", counted(), out_type="int64"),
    Case("ShapeN", (X, V)),
    Case("Size", X),
    Case("Size", counted(0, 2), out_type="int64"),
    Case("Rank", X),
    Case("BroadcastArgs", [2, 1, 3], [4, 1]),
    Bad("BroadcastArgs", [2], [3]),
    Case("Fill", [2, 3], f32(1.5)),
    Case("Fill", parameter([0, 3], np.int64), True),
    Case("Fill", [2], "text"),
    Bad("Fill", [2, -1], 1.0),
    Bad("Fill", [2], V),
    Case("Empty", [2, 3], dtype="int32", init=True),
    Case("ZerosLike", M),
    Case("ZerosLike", TEXT),
    Case("OnesLike", bits(2, 1)),
    Case("Range", 2, i32(11), 3),
    Case("Range", i64(5), np.int64(-2), np.int64(-2)),
    Case("Range", 3, 3, 1),
    Case("Range", 0.5, f32(2.1), 0.25),
    Case("Range", 1.0, 0.0, -0.3),
    Case("Range", 0.0, 4.0, 1.0),
    Bad("Range", 0, 4, 0),
    Bad("Range", 4, 0, 1),
    Bad("Range", 4.0, 3.5, 1.0),
    Case("LinSpace", f32(1), 2.5, 7),
    Case("LinSpace", 1.0, 2.5, 1),
    Bad("LinSpace", 1.0, 2.5, 0),
    Case("Reshape", X, [4, -1]),
    Case("Reshape", counted(1, 1), []),
    Case("Reshape", counted(0, 6), [-1, 2]),
    Case("Reshape", counted(0, 6), [0, 2, -1]),
    Case("Reshape", counted(0, 6), [5, 0]),
    Case("Reshape", X, build=flattened_rows),
    Bad("Reshape", X, [5, -1]),
    Bad("Reshape", X, [0, 3, 4]),
    Bad("Reshape", X, [-1, -1]),
    Bad("Reshape", X, [-2, -12]),
    Case("Squeeze", counted(1, 3, 1)),
    Case("Squeeze", counted(1, 3, 1), squeeze_dims=[-1, 2]),
    Bad("Squeeze", M, squeeze_dims=[0]),
    Case("ExpandDims", M, -1),
    Case("ExpandDims", M, [1]),
    Bad("ExpandDims", M, 3),
    Case("Transpose", X, [2, 0, 1]),
    Case("Transpose", TEXT, [1, 0]),
    Case("Transpose", X, [0, -1, 1]),
    Bad("Transpose", X, [0, 0, 1]),
    Bad("Transpose", X, [1, 0]),
    Case("ConjugateTranspose", (M * (1 + 2j)).astype(np.complex64), [1, 0]),
    Case("BroadcastTo", counted(3, 1), [2, 3, 2]),
    Bad("BroadcastTo", M, [2, 1]),
    Bad("BroadcastTo", M, [3]),
    Case("Tile", M, [2, 2]),
    Case("Tile", TEXT, [0, 2]),
    Bad("Tile", M, [2]),
    Bad("Tile", M, [1, -1]),
    Case("Pack", (M, -M), axis=-1),
    Case("Pack", (i32(2), 3, -1)),
    Case("Pack", (TEXT,), axis=1),
    Bad("Pack", (M, counted(1, 3))),
    Case("Unpack", X, num=3, axis=-2),
    Case("Unpack", i32([5, 6]), num=2),
    Bad("Unpack", M, num=3),
    Case("Concat", 0, (M, counted(1, 3))),
    Case("ConcatV2", (M, counted(2, 0), counted(2, 2)), -1),
    Case("ConcatV2", (TEXT, TEXT), 1),
    Bad("ConcatV2", (M, counted(3, 3)), 1),
    Bad("ConcatV2", (M, M), 2),
    Case("Split", -1, X, num_split=2),
    Bad("Split", 1, X, num_split=2),
    Case("SplitV", X, [1, -1, 0], 2, num_split=3),
    Bad("SplitV", X, [1, 1], 1, num_split=2),
    Bad("SplitV", X, [-1, -1], 1, num_split=2),
    Bad("SplitV", X, [4, -1], 1, num_split=2),
    Case("Slice", X, [1, 0, 1], [1, -1, 2]),
    Case("Slice", M, [2, 0], [-1, 3]),
    Bad("Slice", M, [1, 0], [2, 1]),
    Bad("Slice", M, [-1, 0], [1, 1]),
    Bad("Slice", M, [3, 0], [0, 1]),
    Case("StridedSlice", V, [-1], [0], [1], shrink_axis_mask=1),
    Case("StridedSlice", V, [0], [-1], [1]),
    Case("StridedSlice", V, [1], [0], [1], end_mask=1),
    Case("StridedSlice", V, [2], [0], [1], begin_mask=1, end_mask=1, shrink_axis_mask=1),
    Case("StridedSlice", M, [0, 1], [0, 2], [1, 1], new_axis_mask=1, shrink_axis_mask=3),
    Case("StridedSlice", X, [0, 1], [0, 2], [1, 1], ellipsis_mask=1, new_axis_mask=1),
    Case("StridedSlice", V, *(parameter([n], np.int64) for n in (FAR, -FAR - 1, -1))),
    Case("StridedSlice", V, *(parameter([n], np.int64) for n in (-FAR, FAR, 2**31))),
    Case("StridedSlice", V, [], [], []),
    subscripts(X, s[:], s[::-1], s[1::2]),
    subscripts(X, ..., -2),
    subscripts(X, 1, None, ..., None, s[3:0:-2]),
    subscripts(X, s[5:], s[-9:9], s[-9::-1]),
    subscripts(X, s[1:1], s[2:1], s[:-9:-3]),
    subscripts(X, 0, 2, -4, ...),
    subscripts(counted(0, 2), s[::-1], 1),
    subscripts(counted(), None, ...),
    subscripts(TEXT, s[::-1], 0),
    subscripts(V, 4, kind=Bad),
    subscripts(V, -5, kind=Bad),
    subscripts(V, 0, 0, kind=Bad),
    subscripts(X, ..., 0, ..., kind=Bad),
    Bad("StridedSlice", V, [0], [4], [0]),
    Bad("StridedSlice", V, [1], [0], [-1], shrink_axis_mask=1),
    Case("TensorStridedSliceUpdate", M, [1, 2], [2, 0], [1, -1], -counted(2), shrink_axis_mask=1),
    Case("TensorStridedSliceUpdate", M, [0, 1], [2, 3], [1, 1], f32(0)),
    Case("XlaDynamicUpdateSlice", X, -counted(1, 2, 2), i32([1, 0, 1])),
    Case("XlaDynamicUpdateSlice", M, -counted(1, 2), i64([-1, 7])),
    Case("Pad", M, [[1, 0], [2, 1]]),
    Case("Pad", counted(0, 1), parameter([[1, 1], [0, 0]], np.int64)),
    Bad("Pad", M, [[1, -1], [0, 0]]),
    Bad("Pad", M, [[1, 1]]),
    Case("PadV2", M, [[0, 1], [1, 0]], -2.5),
    Case("PadV2", TEXT, [[0, 1], [1, 0]], "pad"),
    Case("MirrorPad", M, [[1, 0], [2, 2]], mode="REFLECT"),
    Case("MirrorPad", M, [[2, 1], [1, 3]], mode="SYMMETRIC"),
    Bad("MirrorPad", M, [[2, 0], [0, 0]], mode="REFLECT"),
    Bad("MirrorPad", M, [[0, 0], [0, 4]], mode="SYMMETRIC"),
    Case("Reverse", X, [True, False, True]),
    Case("ReverseV2", X, [-1, 0]),
    Case("ReverseV2", counted(0, 2), [0]),
    Bad("ReverseV2", X, [2, -1]),
    Case("ReverseSequence", X, i32([3, 2]), seq_dim=1),
    Case("ReverseSequence", X, i64([2, 0, 1, 2]), seq_dim=0, batch_dim=2),
    Bad("ReverseSequence", X, i32([4, 2]), seq_dim=1),
    Bad("ReverseSequence", X, i32([-1, 2]), seq_dim=1),
    Case("Roll", X, [1, -6, 1], [1, -1, 1]),
    Case("Roll", V, i32(1), 0),
    Bad("Roll", V, [1], [1]),
]
