"""Elementwise ops."""

import numpy as np
from ml_dtypes import bfloat16
from support.tensorflow_ops.case import (
    INF,
    NAN,
    Bad,
    Case,
    Refused,
    bits,
    f32,
    i32,
    i64,
    normal,
    other,
    positive,
    whole,
)

SPECIAL = f32([-INF, -30, -2.5, -1, -0.5, -1e-6, -0.0, 0, 1e-6, 0.3, 0.5, 1, 1.5, 7, 30, INF, NAN])
SIZES = [-7, -2.5, -0.5, 0, 0.5, 3]
LEFT, RIGHT = f32([[x] for x in [*SIZES, INF, NAN]]), f32([*SIZES, -INF, NAN])
COMPLEX = normal(5, dtype=np.complex64)

FUNCTIONS = """
    Abs Acos Acosh Asin Asinh Atan Atanh Ceil Cos Cosh Erf Erfc Exp Expm1 Floor Inv IsFinite IsInf
    IsNan LeakyRelu Log Log1p Neg Reciprocal Relu Relu6 Rint Round Rsqrt Sigmoid Sign Sin Sinh
    Softsign Sqrt Square Tan Tanh
"""
ARITHMETIC = "Add AddV2 Sub Mul RealDiv Maximum Minimum SquaredDifference Atan2"
COMPARISONS = "Equal NotEqual Less LessEqual Greater GreaterEqual"
DIVISIONS = "Div FloorDiv TruncateDiv Mod FloorMod TruncateMod"


def erfinv(tf, x):
    """TensorFlow's loses the digits of `x` that 1 + x does not hold."""
    wide = tf.cast(x, tf.float64)
    return tf.cast(tf.where(abs(wide) < 1e-9, wide * np.pi**0.5 / 2, tf.math.erfinv(wide)), x.dtype)


CASES = [Case(op, SPECIAL, compare="each") for op in FUNCTIONS.split()]
# Near 0 TensorFlow's own lose their relative accuracy.
CASES += [Case(op, SPECIAL) for op in ("Elu", "Selu", "Softplus")]
CASES += [
    Case(op, normal(6, dtype=dtype))
    for op in ("Elu", "Erfc", "Rsqrt", "Selu", "Sigmoid", "Softplus", "Tanh", "Relu6")
    for dtype in (np.float16, bfloat16, np.float64)
]
CASES += [
    Case(op, i32([-9, -1, 0, 3, 8]))
    for op in ("Abs", "Neg", "Relu", "Relu6", "Round", "Sign", "Square", "Invert")
]
CASES += [
    Case(op, COMPLEX)
    for op in ("Angle", "ComplexAbs", "Conj", "Exp", "Imag", "Real", "Reciprocal", "Sign", "Sqrt")
]
CASES += [Case(op, LEFT, RIGHT, compare="each") for op in f"{ARITHMETIC} {COMPARISONS}".split()]
CASES += [
    Case(op, f32([[x] for x in SIZES]), f32(SIZES), compare="each")
    for op in f"Pow MulNoNan DivNoNan Xdivy Xlogy Xlog1py {DIVISIONS}".split()
]
CASES += [
    Case(op, whole(-9, 9, 4, 1), i32([-4, -1, 2, 3]))
    for op in f"AddV2 Mul Maximum BitwiseAnd BitwiseOr BitwiseXor {COMPARISONS} {DIVISIONS}".split()
]
CASES += [Case(op, i64([-7, 7, 2**53 + 1]), i64([2, -2, 1])) for op in DIVISIONS.split()]
CASES += [Bad(op, i32([1, 2]), i32([1, 0])) for op in DIVISIONS.split()]
CASES += [
    Case(op, np.array([[-7], [100]], dtype), np.array([-1, 0, 3, 7, 8, 70], dtype))
    for op in ("LeftShift", "RightShift")
    for dtype in (np.int8, np.int64)
]
CASES += [
    Case("Cast", np.array([0, 1, 1.7, 100.5]).astype(source), DstT=np.dtype(to).name)
    for source, to in [
        (np.float32, np.int32),
        (np.float32, bool),
        (np.float32, bfloat16),
        (np.float64, np.float16),
        (np.uint8, np.float32),
        (bool, np.float32),
        (np.int64, np.int32),
        (np.float32, np.complex64),
        (np.complex64, np.float64),
    ]
]
CASES += [
    Case("Erfc", np.linspace(-4, 9, 53, dtype=np.float32), compare="each"),
    Case("Erfc", np.linspace(-4, 26, 31), compare="each"),
    Case(
        "Erfinv",
        f32([-1, -0.9999999, -0.7, -1e-20, 0, 1e-4, 0.3, 0.5, 0.99, 1]),
        like=erfinv,
        compare="each",
    ),
    Case("Erfinv", np.array([-1 + 2**-40, -0.25, 0.75]), compare="each"),
    Case("LeakyRelu", normal(6), alpha=1.5),
    Refused("complex64 is not supported", "Tan", COMPLEX),
    Case("Complex", normal(2, 1), other(3)),
    Case("SquaredDifference", COMPLEX, other(5, dtype=np.complex64)),
    Case("MulNoNan", f32([INF, NAN, 2]), f32([0, 0, 3])),
    Case("Atan2", f32([[0], [-0.0], [3e38], [-INF]]), f32([-0.0, 0, -3e38, INF]), compare="each"),
    Case("AddV2", normal(2, 1, 3), other(2, 4, 1)),
    Case("AddV2", normal(0, 3), other(1, 3)),
    Case("AddV2", np.array([200], np.uint8), np.array([100], np.uint8)),
    Bad("AddV2", normal(2, 3), other(2)),
    Case("Add", np.array([[b"a"], [b""]], object), np.array([b"b", b"cd"], object)),
    Case("AddN", (normal(2, 3), other(2, 3), positive(2, 3))),
    Case("AddN", (i32([1, 2]),)),
    Bad("AddN", (normal(2, 3), other(1, 3))),
    Case("Pow", i32([[-3], [0], [2]]), i32([0, 1, 5])),
    Case("Pow", normal(6), 3.0),
    Bad("Pow", i32([2, 2]), i32([1, -1])),
    Case("Equal", np.array([b"a", b""], object), np.array([[b"a"], [b"ab"]], object)),
    Case("Equal", normal(2), normal(3), incompatible_shape_error=False),
    Case("NotEqual", normal(2), normal(3), incompatible_shape_error=False),
    Case("NotEqual", normal(2, 1), normal(1, 3), incompatible_shape_error=False),
    Bad("Equal", normal(2), normal(3)),
    Case("ApproximateEqual", f32([1, 1, 1]), f32([1, 1.000001, 1.1])),
    Case("ApproximateEqual", normal(6), other(6), tolerance=0.5),
    Case("CheckNumerics", normal(3), message="x"),
    Bad("CheckNumerics", f32([1, INF]), message="x"),
    Case("LogicalAnd", bits(4, 1), bits(4, seed=1)),
    Case("LogicalOr", bits(4, 1), bits(4, seed=1)),
    Case("LogicalNot", bits(6)),
    Case("Select", bits(2, 3), normal(2, 3), other(2, 3)),
    Case("Select", np.array([True, False]), normal(2, 2), other(2, 2)),
    Case("Select", np.array(False), normal(2), other(2)),
    Bad("Select", bits(3), normal(2, 3), other(2, 3)),
    Bad("Select", bits(2), normal(2, 3), other(1, 3)),
    Case("SelectV2", np.array([True, False]), normal(2, 2), 0.5),
    Case("SelectV2", bits(3), np.array([b"a", b"b", b"c"], object), "other"),
    Bad("SelectV2", bits(2), normal(2, 3), 0.5),
    Case("ClipByValue", SPECIAL[:-1], -1.0, 0.5),
    Case("ClipByValue", normal(6), 1.0, -1.0),
    Case("ClipByValue", normal(6), -positive(6), 0.25),
    Case("ClipByValue", whole(-9, 9, 6), -2, 3),
    Bad("ClipByValue", normal(2, 3), other(3), 1.0),
    Case("Cast", f32([-1.7, 2.5]), DstT="int64", Truncate=True),
    Refused("Truncate", "Cast", normal(3), DstT="bfloat16", Truncate=True),
    Case("Bitcast", normal(3), type="int32"),
    Case("Bitcast", normal(3), type="uint8"),
    Case("Bitcast", whole(-99, 99, 3, 2), type="int64"),
    Bad("Bitcast", whole(0, 99, 2, 3, dtype=np.uint8), type="float32"),
    Case("Bucketize", SPECIAL, boundaries=[-1, 0, 0.3, 7]),
    Case("Bucketize", whole(-4, 4, 2, 4), boundaries=[-0.5, 1, 1]),
    Case("Bucketize", normal(2), boundaries=[]),
    Bad("Bucketize", normal(2), boundaries=[1, 0]),
]
# A LeakyRelu as it is written out, in either order, and with a factor that makes it none.
CASES += [
    Case(
        "Maximum",
        f32([-10, 10]),
        factor,
        build=lambda tf, x, f, order=order: tf.maximum(*[x, f * x][::order]),
    )
    for factor in (0.1, 2.0)
    for order in (1, -1)
]
