"""Convolutions, pools and norms."""

import numpy as np
from support.tensorflow_ops.case import Bad, Case, Refused, f32, normal, other, positive, whole

X = normal(2, 5, 4, 2)
W = other(3, 2, 2, 3)
VOLUME = normal(1, 3, 4, 3, 2)
ONES = [1, 1, 1, 1]
MARGINS = [0, 0, 1, 0, 1, 1, 0, 0]
STATISTICS = [other(2), normal(2), other(3)[1:], positive(2)]


def around(*values):
    return [1, *values, 1]


def channels_first(op, *inputs, image=0, **attributes):
    """The case with its image turned. TensorFlow's CPU kernels may take only the other layout."""
    rank = inputs[image].ndim
    order = [0, rank - 1, *range(1, rank - 1)]

    def like(tf, *given):
        from support.tensorflow_ops.record import single_node

        given = [
            *inputs[:image],
            tf.transpose(given[image], np.argsort(order)),
            *given[image + 1 :],
        ]
        first, *rest = tf.nest.flatten(single_node(Case(op, *inputs, **attributes), given))
        return [tf.transpose(first, order), *rest]

    def turned(value):
        return [value[axis] for axis in order] if isinstance(value, list) else value

    own = [x.transpose(order).copy() if i == image else turned(x) for i, x in enumerate(inputs)]
    return Case(
        op,
        *own,
        like=like,
        data_format="NCDHW" if rank == 5 else "NCHW",
        **{k: turned(v) for k, v in attributes.items()},
    )


def batch_norm(op, x, statistics=STATISTICS, kind=Case, **attributes):
    """Without the results that are kept for gradients."""

    def build(tf, *inputs):
        names = ("x", "scale", "offset", "mean", "variance")
        return getattr(tf.raw_ops, op)(**dict(zip(names, inputs, strict=True)), **attributes)[:3]

    return kind(op, x, *statistics, build=build, **attributes)


CASES = []
for padding in ("SAME", "VALID"):
    for strides in (ONES, around(2, 3)):
        window = {"strides": strides, "padding": padding}
        counts = [
            -(-(n - (k - 1) * (padding == "VALID")) // s)
            for n, k, s in zip((5, 4), (3, 2), strides[1:], strict=False)
        ]
        CASES += [
            Case("Conv2D", X, W, **window),
            Case("Conv2DBackpropInput", [2, 5, 4, 2], W, normal(2, *counts, 3), **window),
            Case("MaxPool", X, ksize=around(3, 2), **window),
            Case(
                "MaxPoolWithArgmax",
                X.round(),
                ksize=around(3, 2),
                include_batch_in_index=padding == "SAME",
                **window,
            ),
            Case("AvgPool", X, ksize=around(3, 2), **window),
            Case("ExtractImagePatches", X[:1], ksizes=around(2, 2), rates=around(2, 1), **window),
            Case("Dilation2D", X, other(2, 3, 2), rates=around(2, 1), **window),
        ]
    window = {"strides": around(1, 2, 2), "padding": padding}
    CASES += [
        Case("Conv2D", X, W, strides=ONES, padding=padding, dilations=around(2, 3)),
        Case("DepthwiseConv2dNative", X, W, strides=around(2, 2), padding=padding),
        Case("Conv3D", VOLUME, other(2, 3, 2, 2, 2), **window),
        Case("MaxPool3D", VOLUME, ksize=around(2, 3, 2), **window),
        Case("AvgPool3D", VOLUME, ksize=around(2, 3, 2), **window),
    ]

PLAIN = {"strides": ONES, "padding": "VALID"}
HALVING = {"strides": around(2, 2), "padding": "SAME"}
EXPLICIT = {"strides": ONES, "padding": "EXPLICIT", "explicit_paddings": MARGINS}
CASES += [
    Case("Conv2D", X, W, **EXPLICIT),
    Case("Conv2D", X, other(2, 2, 1, 4), **HALVING),
    Case("Conv2D", X.astype(np.float64), W.astype(np.float64), use_cudnn_on_gpu=False, **HALVING),
    Case("Conv2D", X.astype(np.float16), W.astype(np.float16), **HALVING),
    Case("Conv2D", normal(0, 5, 4, 2), W, **HALVING),
    Case("Conv2D", normal(1, 2, 4, 2), W, **PLAIN),
    channels_first("Conv2D", X, W, strides=around(2, 1), padding="SAME"),
    Bad("Conv2D", normal(1, 1, 4, 2), W, **PLAIN),
    Bad("Conv2D", normal(1, 5, 4, 3), W, **PLAIN),
    Bad("Conv2D", normal(5, 4, 2), W, **PLAIN),
    Bad("Conv2D", X, W, strides=[2, 1, 1, 1], padding="VALID"),
    channels_first("Conv3D", VOLUME, other(2, 1, 2, 2, 1), strides=around(1, 2, 1), padding="SAME"),
    Case("DepthwiseConv2dNative", X, other(3, 3, 2, 1), **EXPLICIT),
    Case(
        "DepthwiseConv2dNative",
        X,
        other(2, 2, 2, 1),
        dilations=around(2, 2),
        like=lambda tf, x, w: tf.nn.depthwise_conv2d(x, w, ONES, "VALID", dilations=[2, 2]),
        **PLAIN,
    ),
    channels_first("DepthwiseConv2dNative", X, W, **HALVING),
    Bad("DepthwiseConv2dNative", X, other(2, 2, 1, 2), **PLAIN),
    Case("Conv2DBackpropInput", [1, 4, 6, 2], other(4, 2, 2, 3), normal(1, 2, 3, 3), **HALVING),
    Case("Conv2DBackpropInput", [3, 5], other(4, 4, 2, 3), normal(1, 2, 3, 3), **HALVING),
    Case(
        "Conv2DBackpropInput",
        [1, 5, 7, 2],
        other(2, 2, 2, 3),
        normal(1, 2, 3, 3),
        strides=around(2, 2),
        padding="VALID",
    ),
    Case("Conv2DBackpropInput", [1, 3, 2, 2], W, normal(1, 2, 3, 3), **EXPLICIT),
    channels_first("Conv2DBackpropInput", [1, 4, 5, 2], W, normal(1, 2, 3, 3), image=2, **HALVING),
    Bad("Conv2DBackpropInput", [1, 7, 6, 2], W, normal(1, 2, 3, 3), **HALVING),
    Bad("Conv2DBackpropInput", [1, 4, 6, 3], W, normal(1, 2, 3, 3), **HALVING),
    Case(
        "Conv3DBackpropInputV2",
        [1, 2, 4, 3, 1],
        other(2, 3, 2, 1, 2),
        normal(1, 2, 2, 2, 2),
        strides=around(1, 2, 2),
        padding="SAME",
    ),
    Case("MaxPool", -positive(1, 3, 3, 2), ksize=around(2, 2), **EXPLICIT),
    Case("MaxPool", whole(-9, 9, 1, 3, 3, 1), ksize=around(2, 2), **HALVING),
    channels_first("MaxPool", X, ksize=around(3, 2), **HALVING),
    Bad("MaxPool", X, ksize=[2, 1, 1, 1], **PLAIN),
    Bad("MaxPool", X, ksize=around(7, 1), **PLAIN),
    Refused("ksize", "MaxPool", X, ksize=[1, 1, 1, 2], strides=[1, 1, 1, 2], padding="VALID"),
    Case("MaxPoolV2", X, around(2, 2), around(2, 1), padding="SAME"),
    channels_first("AvgPool", X, ksize=around(3, 3), **HALVING),
    Case("BiasAdd", X, other(2)),
    Case("BiasAdd", whole(0, 9, 2, 3), whole(0, 5, 3)),
    Case("BiasAdd", normal(2, 3, 2), other(3), data_format="NCHW"),
    Bad("BiasAdd", X, other(1)),
    Bad("BiasAdd", normal(2), other(2)),
    Case("BiasAddV1", normal(2, 3), other(3)),
    batch_norm("FusedBatchNorm", X, is_training=False),
    batch_norm("FusedBatchNormV2", X.astype(np.float16), is_training=False),
    batch_norm("FusedBatchNormV3", X, is_training=False, epsilon=0.5),
    batch_norm("FusedBatchNormV3", normal(2, 2, 3, 1), is_training=False, data_format="NCHW"),
    batch_norm("FusedBatchNormV3", VOLUME, is_training=False, data_format="NDHWC"),
    batch_norm("FusedBatchNormV3", X, [*STATISTICS[:2], normal(0), normal(0)]),
    batch_norm("FusedBatchNormV3", X, exponential_avg_factor=0.25),
    batch_norm("FusedBatchNormV3", normal(1, 2, 2, 3), kind=Bad, is_training=False),
    Case("LRN", normal(1, 2, 1, 8)),
    Case("LRN", normal(1, 2, 1, 8), depth_radius=2, bias=2.0, alpha=0.1, beta=0.75),
    Bad("LRN", normal(2, 8)),
    Case("FakeQuantWithMinMaxArgs", normal(24) * 4),
    Case("FakeQuantWithMinMaxArgs", normal(24), min=-0.3, max=1.1, num_bits=4, narrow_range=True),
    Case("FakeQuantWithMinMaxArgs", f32(np.arange(-2, 9) / 2), min=0.5, max=3.5, num_bits=2),
    Bad("FakeQuantWithMinMaxArgs", normal(2), min=1, max=1),
    Case("FakeQuantWithMinMaxVars", normal(24), -1.3, -0.2),
    Case("FakeQuantWithMinMaxVars", normal(4), 0.0, 0.0),
    Bad("FakeQuantWithMinMaxVars", normal(4), 0.0, 1.0, num_bits=17),
    Case(
        "FakeQuantWithMinMaxVarsPerChannel",
        normal(6, 3),
        [-1.0, 0, -0.1],
        [1.0, 0, 0.7],
        num_bits=3,
    ),
    Bad("FakeQuantWithMinMaxVarsPerChannel", normal(6, 3), [0.0], [1.0]),
]
