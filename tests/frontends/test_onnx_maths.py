"""The ONNX ops that are formulas: elementary functions, Einsum, Det, losses and old forms."""

import numpy as np
import pytest
from onnx import TensorProto, helper
from support.command import floats
from support.onnx_cases import WAYS, ints
from support.onnx_nodes import Case, check_cases, check_refused, evaluator, model_of, normal, whole


def softplus(x):
    return np.logaddexp(x, 0)


# They are computed in long double.
FUNCTIONS = {
    "Tan": np.tan,
    "Asin": np.arcsin,
    "Acos": np.arccos,
    "Atan": np.arctan,
    "Sinh": np.sinh,
    "Cosh": np.cosh,
    "Asinh": np.arcsinh,
    "Acosh": np.arccosh,
    "Atanh": np.arctanh,
    "Elu": lambda x: np.where(x < 0, np.expm1(x), x),
    "Celu": lambda x: np.where(x < 0, np.expm1(x), x),
    "Selu": lambda x: (
        np.float32(1.050701) * np.where(x < 0, np.float32(1.6732632) * np.expm1(x), x)
    ),
    "Softplus": softplus,
    "Softsign": lambda x: x / (1 + np.abs(x)),
    "Mish": lambda x: x * np.tanh(softplus(x)),
    "Swish": lambda x: x / (1 + np.exp(-x)),
}
MOST_ULPS = 6


def arguments(dtype):
    """Of every size, and closely spaced near 1 and where exponentials overflow."""
    limits, random = np.finfo(dtype), np.random.default_rng(0)
    sizes = [
        np.exp2(random.uniform(limits.minexp - limits.nmant, limits.maxexp - 0.01, 3000)),
        random.uniform(0, 3, 4000),
        random.uniform(0, 1.2 * np.log(float(limits.max)), 2000),
        1 + np.outer([-1, 1], np.exp2(random.uniform(-limits.nmant, 0, 500))).ravel(),
        [0, 1, limits.max, limits.tiny, limits.smallest_subnormal, np.inf, np.nan],
    ]
    return np.outer([1, -1], np.concatenate(sizes)).ravel().astype(dtype)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.float16])
@pytest.mark.parametrize("way", WAYS, ids=" ".join)
@np.errstate(all="ignore")
def test_functions_are_accurate_over_their_whole_range(way, dtype, tenon):
    x = arguments(dtype)
    actual = tenon.run(*model_of([Case(op, x) for op in FUNCTIONS], 24), *way)
    for i, (op, function) in enumerate(FUNCTIONS.items()):
        exact = function(x.astype(np.longdouble))
        y, rounded = actual[f"y{i}_0"], exact.astype(dtype)
        finite = np.isfinite(rounded)
        np.testing.assert_array_equal(y[~finite], rounded[~finite], err_msg=op, strict=True)
        below = np.nextafter(np.abs(rounded), dtype(0))
        ulps = (np.abs(y - exact) / np.spacing(below))[finite]
        assert ulps.max() <= MOST_ULPS, (op, x[finite][ulps.argmax()])
        assert (np.signbit(y) == np.signbit(rounded))[(x == 0) & finite].all(), op


def test_activations_with_attributes(tenon):
    x = normal(4, 9) * 2
    cases = [
        Case("Elu", x, alpha=0.3),
        Case("Selu", x, alpha=2.0, gamma=0.5),
        Case("Celu", x, alpha=2.5),
        Case("Celu", x, alpha=-2.0),
        Case("Swish", x, alpha=-1.7),
        Case("ThresholdedRelu", x, alpha=-0.5),
        Case("Shrink", x, bias=1.5, lambd=0.7),
        Case(
            "Shrink",
            np.int8([-9, -1, 0, 2, 9]),
            bias=1.5,
            lambd=1.5,
            expected=np.int8([-7, 0, 0, 0, 7]),
        ),
        Case("Shrink", ints(2**60 + 1, -5), bias=2.0, expected=ints(2**60 - 1, -3)),
    ]
    check_cases(tenon, cases, 24, evaluator)


def test_logarithms_of_sums(tenon):
    x = floats([1000, 1000], [-np.inf, -np.inf], [np.inf, 1], [-1000, -np.inf], [np.nan, 1])
    expected = floats(1000 + np.log(2), -np.inf, np.inf, -1000, np.nan)
    cases = [
        Case("ReduceLogSumExp", x, ints(1), keepdims=0, expected=expected),
        Case("ReduceLogSumExp", x[:0], expected=floats([-np.inf])),
        Case("ReduceLogSumExp", normal(3, 4, 5), ints(0, -1)),
        Case("ReduceLogSum", np.abs(normal(3, 4)), ints(0)),
        Case("ReduceLogSum", np.float16([6e4, 6e4]), expected=np.float16([np.log(12e4)])),
    ]
    check_cases(tenon, cases, tolerance=1e-6)


def test_bit_casts(tenon):
    bits = np.int32([0x7FC00001, -(2**31), 1, 0x3F800000])
    cases = [
        Case("BitCast", bits.view(np.float32), to=6, expected=bits),
        Case("BitCast", bits, to=12, expected=bits.view(np.uint32)),
        Case("BitCast", np.uint16([0x3C00]), to=10, expected=np.float16([1])),
        Case("BitCast", np.bool_([0, 1]), to=3, expected=np.int8([0, 1])),
    ]
    check_cases(tenon, cases, 26)
    check_refused(tenon, Case("BitCast", bits, to=7), "cannot take the bits of int32 for int64", 26)
    check_refused(tenon, Case("Cast", bits, to=24), "float8e8m0 is not supported", 26)


EQUATIONS = {
    "ij,jk": [(2, 3), (3, 4)],
    "ji, kj -> ki": [(3, 2), (4, 3)],
    "bhqd,bkhd->bhqk": [(2, 3, 4, 5), (2, 6, 3, 5)],
    "abc,cbd->da": [(2, 3, 4), (4, 3, 5)],
    "...ij,...jk->...ik": [(5, 1, 2, 3), (4, 3, 2)],
    "i...j,j": [(2, 3, 4, 5), (5,)],
    "ij,ij->i": [(3, 1), (3, 4)],
    "i,j->ji": [(3,), (4,)],
    "i,i": [(7,), (7,)],
    ",i->i": [(), (3,)],
    "ii": [(4, 4)],
    "ijiki->kij": [(3, 2, 3, 4, 3)],
    "iij,jkk->ik": [(2, 2, 3), (3, 4, 4)],
    "bA": [(2, 3)],
    "ab,cd,bc,d->a": [(2, 3), (4, 5), (3, 4), (5,)],
    "ij,ij,ij->j": [(3, 4), (3, 4), (3, 4)],
    "ik,kj->ij": [(2, 0), (0, 3)],
    "bi,bj->bij": [(1, 1), (1, 3)],
}


@pytest.mark.parametrize("dtype", [np.float32, np.int64])
def test_einsum(dtype, tenon):
    cases = []
    for equation, shapes in EQUATIONS.items():
        operands = [whole(-5, 6 + i, *shape, dtype=dtype) for i, shape in enumerate(shapes)]
        expected = [np.einsum(equation, *operands)]
        cases.append(Case("Einsum", *operands, equation=equation, expected=expected))
    check_cases(tenon, cases)


def test_an_einsum_of_attention_is_one_product(tenon):
    x = normal(2, 3, 4, 5)
    model, _ = model_of([Case("Einsum", x, x, equation="bhqd,bhkd->bhqk")], 21)
    assert [step["op"] for step in tenon.json("explain", tenon.save(model))["steps"]] == ["MatMul"]


@pytest.mark.parametrize(
    ("equation", "cause"),
    [
        ("ij", "1 terms and 2 operands"),
        ("ijk,ij", "does not fit"),
        ("i,ij", "does not fit"),
        ("i.j,ij", "only letters"),
        ("ij,jk", "cannot broadcast"),
        ("ii,jk", "diagonal"),
        ("ij,ij->k", "must come from an operand"),
        ("ij,ij->ii", "only once"),
    ],
)
def test_a_bad_equation(equation, cause, tenon):
    check_refused(tenon, Case("Einsum", normal(2, 3), normal(2, 3), equation=equation), cause)


def test_determinants(tenon):
    swaps = floats([[0, 1, 0], [0, 0, 2], [3, 0, 0]], [[0, 1, 0], [0, 2, 0], [0, 3, 1]])
    tiny_pivot = floats([1e-20, 1, 1], [1, 1, 0], [1, 0, 2])
    matrices = [
        swaps,
        tiny_pivot,
        normal(1, 1),
        normal(2, 3, 6, 6),
        normal(0, 2, 2),
        normal(3, 0, 0),
    ]
    matrices.append(normal(20, 20, dtype=np.float64))
    check_cases(tenon, [Case("Det", x, expected=np.linalg.det(x)) for x in matrices])
    check_refused(tenon, Case("Det", normal(2, 3)), "square")


@pytest.mark.parametrize("op", ["NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss"])
def test_losses(op, tenon):
    scores, targets, weights = normal(3, 4, 5), whole(0, 4, 3, 5), np.abs(normal(4))
    padded = np.where(targets == 1, -100, targets)
    cases = [
        Case(op, *operands, reduction=reduction, **ignored)
        for reduction in ("none", "sum", "mean")
        for operands, ignored in (
            ((scores, targets), {}),
            ((scores[:, :, 0], targets[:, 0].astype(np.int32), weights), {}),
            ((scores, padded), {"ignore_index": -100}),
            ((scores, targets, weights), {"ignore_index": 2}),
        )
    ]
    check_cases(tenon, cases, oracle=evaluator)
    for target in (-1, 4):
        check_refused(tenon, Case(op, scores[:, :, 0], ints(0, target, 0)), "out of range")


@pytest.mark.parametrize("count", [0, 3])
def test_optimisers(count, tenon):
    def step(op, states, **attributes):
        tensors = [np.abs(normal(role + 1, n))[-1] for role in range(2 + states) for n in (3, 5)]
        return Case(
            f"ai.onnx.preview.training.{op}",
            *(np.float32(0.1), np.int64(count), *tensors),
            outputs=2 + 2 * states,
            norm_coefficient=0.2,
            **attributes,
        )

    cases = [
        step("Adagrad", 1, decay_factor=0.3, epsilon=0.01),
        step("Adam", 2, alpha=0.8, beta=0.7, epsilon=0.01, norm_coefficient_post=0.1),
        step("Momentum", 1, alpha=0.8, beta=0.7, mode="standard"),
        step("Momentum", 1, alpha=0.8, beta=0.7, mode="nesterov"),
    ]

    def oracle(model, feeds):
        return [y.astype(np.float32) for y in evaluator(model, feeds)]

    check_cases(tenon, cases, oracle=oracle)


def test_preparation_of_features(tenon):
    x = np.concatenate([normal(3, 4), floats([0, 0, 0, 0], [-1, -2, -3, -4])])
    cases = [
        Case("ai.onnx.ml.Binarizer", x, threshold=0.25),
        Case("ai.onnx.ml.ArrayFeatureExtractor", x, ints(3, 0, 3)),
        Case("ai.onnx.ml.ArrayFeatureExtractor", x[0], ints([1], [2])),
        Case("ai.onnx.ml.Scaler", x, offset=[1.0, 2, 3, 4], scale=[0.5, 1, 2, 3]),
        Case("ai.onnx.ml.Scaler", whole(0, 9, 2, 3), offset=[0.5], scale=[3.0]),
        *(Case("ai.onnx.ml.Normalizer", x, norm=norm) for norm in ("MAX", "L1", "L2")),
    ]
    check_cases(tenon, cases)


def test_forms_before_opset_7(tenon):
    x, row = normal(3, 3, 3), floats(1, 2, 3)
    column = row[:, None]
    cases = [
        Case("Add", x, row, broadcast=1, expected=x + row),
        Case("Sub", x, row, broadcast=1, axis=1, expected=x - column),
        Case("Greater", x, x[0], broadcast=1, axis=0, expected=x > x[0][:, :, None]),
        Case("PRelu", x, row, expected=np.where(x < 0, x * column, x)),
        Case("Relu", x, consumed_inputs=[0], expected=np.maximum(x, 0)),
        Case("Reshape", x, shape=[0, -1], expected=x.reshape(3, 9)),
        Case("Concat", x, x, expected=np.concatenate([x, x], 1)),
    ]
    check_cases(tenon, cases, opset=3)
    check_refused(tenon, Case("Add", x, row), "expected a second operand of shape", opset=6)


@pytest.mark.parametrize("to", [TensorProto.FLOAT16, TensorProto.BFLOAT16])
@pytest.mark.parametrize("jit", ["on", "off"])
@np.errstate(all="ignore")
def test_casts_through_16_bits_at_every_value_and_tie(to, jit, tenon):
    narrow = helper.tensor_dtype_to_np_dtype(to)
    values = np.arange(2**16, dtype=np.uint16).view(narrow).astype(np.float32)
    ties = values[:-1] + np.diff(values) / 2
    x = np.concatenate([values, ties, np.nextafter(ties, 0), np.nextafter(ties, 2 * ties)])
    x = np.concatenate([x, arguments(np.float32), floats(65519.996, 65520)])
    graph = f"(float[N] x) => (float[N] y) {{ t = Cast<to={to}>(x)  y = Cast<to=1>(t) }}"
    y = tenon.run(graph, {"x": x}, "--device", "CPU", "--jit", jit)["y"]
    np.testing.assert_array_equal(y, x.astype(narrow).astype(np.float32), strict=True)
    assert (np.signbit(y) == np.signbit(x))[~np.isnan(x)].all()


def texts(*values):
    return np.array(values, object)


def test_casts_from_strings(tenon):
    reals = texts("3.14", "1e-5", "1E8", "+INF", "inf", "-Inf", "nan", "-0", "1e400", "+2")
    numbers = np.array([float(text) for text in reals])
    cases = [
        Case("Cast", reals, to=1, expected=numbers.astype(np.float32)),
        Case("Cast", reals, to=11, expected=numbers),
        Case("Cast", texts("0.1", "65504"), to=10, expected=np.float16([0.1, 65504])),
        Case("Cast", texts(str(2**53 + 1), "-100.5"), to=7, expected=np.int64([2**53 + 1, -100])),
        Case("Cast", texts(str(2**64 - 1)), to=13, expected=np.uint64([2**64 - 1])),
        Case("Cast", texts("0", "0.5"), to=9, expected=np.bool_([0, 1])),
        Case("CastLike", texts("-7"), np.int8(0), expected=np.int8([-7])),
    ]
    check_cases(tenon, cases, tolerance=0)
    check_refused(tenon, Case("Cast", texts("1", "one"), to=1), "'one' is not a number")
    check_refused(tenon, Case("Cast", texts("1e30"), to=7), "out of the range of int64")


def test_encoders_and_imputers(tenon):
    x = np.float32([[1, np.nan, 3], [np.nan, 5, 1]])
    words = {"cats_strings": ["a", "b"], "cats_int64s": [7, 9]}
    cases = [
        Case(
            "ai.onnx.ml.Imputer", x, imputed_value_floats=[7.0, 8, 9], replaced_value_float=np.nan
        ),
        Case("ai.onnx.ml.Imputer", whole(0, 3, 2, 4), imputed_value_int64s=[9]),
        Case("ai.onnx.ml.CategoryMapper", texts("b", "c", "a"), default_int64=-5, **words),
    ]
    check_cases(tenon, cases)
