"""Eager ops and the same ops in a function, against NumPy."""

import math
import operator
import random

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tenon
from tenon.errors import InvalidArgumentError


def normal(*shape):
    return np.random.default_rng(len(shape) + sum(shape)).normal(size=shape).astype(np.float32)


def check(ours, theirs, *arrays):
    expected = np.asarray(theirs(*arrays))
    for run in (ours, tenon.function(ours)):
        actual = np.asarray(run(*map(tenon.constant, arrays)))
        assert_allclose(actual, expected, rtol=1e-5, atol=1e-6, strict=True)


def softmax(x, axis):
    return np.exp(x) / np.exp(x).sum(axis, keepdims=True)


erf = np.vectorize(math.erf, [np.float32])

UNARY = {
    **{
        name: getattr(np, name)
        for name in [
            "abs",
            "ceil",
            "cos",
            "exp",
            "floor",
            "negative",
            "round",
            "sign",
            "sin",
            "square",
            "tanh",
            "zeros_like",
            "ones_like",
            "real",
            "imag",
            "conj",
            "transpose",
        ]
    },
    "erf": erf,
    "gelu": lambda x: x * (1 + erf(x / 2**0.5)) / 2,
    "relu": lambda x: np.maximum(x, 0),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "is_nan": np.isnan,
    "identity": lambda x: x,
    "softmax": lambda x: softmax(x, -1),
    "log_softmax": lambda x: np.log(softmax(x, -1)),
    "cumsum": lambda x: x.cumsum(0),
    "argmax": lambda x: x.argmax(0),
    "argmin": lambda x: x.argmin(0),
    "shape": lambda x: np.array(x.shape, np.int32),
}


@pytest.mark.parametrize("name", UNARY)
def test_unary_ops(name):
    check(getattr(tenon, name), UNARY[name], normal(3, 5))


def test_ops_on_positive_numbers():
    x = np.abs(normal(7))
    check(
        lambda x: tenon.log(x) + tenon.sqrt(x) * tenon.rsqrt(x + 1) + x**x,
        lambda x: np.log(x) + np.sqrt(x / (x + 1)) + x**x,
        x,
    )


@pytest.mark.parametrize(
    "name", ["add", "sub", "mul", "truediv", "floordiv", "mod", "lt", "le", "gt", "ge", "eq", "ne"]
)
@pytest.mark.parametrize("dtype", [np.float32, np.int32, np.int64])
def test_operators_broadcast(name, dtype):
    op = getattr(operator, name)
    a, b = np.array([[7], [-7], [6]], dtype), np.array([2, -2, 6, -9], dtype)
    for left, right in [(a, b), (b, a), (a, a[:1]), (b[:0], a), (b[0], b)]:
        check(op, op, left, right)
    check(lambda x: op(x, 3), lambda x: op(x, 3), b)
    check(lambda x: op(3, x), lambda x: op(3, x), b)
    check(lambda x: op(a, x), lambda x: op(a, x), b)


def test_bits_and_logic():
    a, b = np.array([12, -3]), np.array([10, 6])
    check(*[lambda x, y: (x & y) + (x | y) * (x ^ ~y)] * 2, a, b)
    p, q = np.array([True, True, False, False]), np.array([True, False, True, False])
    for name in ("logical_and", "logical_or", "logical_xor"):
        check(getattr(tenon, name), getattr(np, name), p, q)
    check(tenon.logical_not, np.logical_not, p)
    check(tenon.reduce_all, np.all, p)
    check(tenon.reduce_any, np.any, p)


@pytest.mark.parametrize("name", ["sum", "prod", "min", "max", "mean"])
@pytest.mark.parametrize("axis", [None, 1, (-1, 0), ()])
@pytest.mark.parametrize("keepdims", [False, True])
def test_reductions(name, axis, keepdims):
    check(
        lambda x: getattr(tenon, f"reduce_{name}")(x, axis, keepdims),
        lambda x: getattr(np, name)(x, axis, keepdims=keepdims),
        normal(2, 3, 4),
    )


def test_narrow_types_do_not_overflow_on_the_way():
    assert tenon.reduce_mean(np.full(300, 100, np.int8)).numpy() == 100
    assert tenon.reduce_sum(np.ones(4096, np.float16)).numpy() == 4096
    assert tenon.argmax([1, np.nan, 9, np.nan]).numpy() == 1


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (lambda x: tenon.reshape(x, (-1, 4)), lambda x: x.reshape(-1, 4)),
        (lambda x: tenon.reshape(x, [tenon.shape(x)[0], -1]), lambda x: x.reshape(2, -1)),
        (lambda x: tenon.reshape(x + 1, tenon.shape(x)[::-1]), lambda x: (x + 1).reshape(4, 3, 2)),
        (lambda x: tenon.transpose(x, (1, -1, 0)), lambda x: x.transpose(1, 2, 0)),
        (lambda x: tenon.squeeze(tenon.expand_dims(x[:1], -1)), lambda x: x[0]),
        (
            lambda x: tenon.broadcast_to(x[:, :1], (5, 2, 3, 4)),
            lambda x: np.broadcast_to(x[:, :1], (5, 2, 3, 4)),
        ),
        (lambda x: tenon.concat([x, x[:, 1:]], -2), lambda x: np.concatenate([x, x[:, 1:]], 1)),
        (lambda x: tenon.stack([x, -x], -1), lambda x: np.stack([x, -x], -1)),
        (lambda x: tenon.constant([x[0], x[1]]), lambda x: x),
        (lambda x: tenon.gather(x, [[2], [0]], axis=1), lambda x: x[:, [[2], [0]]]),
        (
            lambda x: tenon.pad(x, [(0, 1), (2, 0), (0, 0)], constant_values=7),
            lambda x: np.pad(x, [(0, 1), (2, 0), (0, 0)], constant_values=7),
        ),
        (lambda x: tenon.where(x > 0, x, 0.5), lambda x: np.where(x > 0, x, np.float32(0.5))),
        (lambda x: tenon.clip_by_value(x, -0.5, 1), lambda x: x.clip(-0.5, 1)),
        (lambda x: tenon.maximum(x, 0) - tenon.minimum(x, 0), np.abs),
        (lambda x: x @ tenon.transpose(x[0]), lambda x: x @ x[0].T),
        (lambda x: tenon.matmul(x, x, transpose_a=True), lambda x: x.swapaxes(1, 2) @ x),
        (lambda x: tenon.fill(tenon.shape(x), x[0, 0, 0]), lambda x: np.full_like(x, x[0, 0, 0])),
        (lambda x: tenon.range(1, tenon.shape(x)[2], 2), lambda x: np.arange(1, 4, 2, np.int32)),
        (lambda x: tenon.stack(list(x)[::-1]), lambda x: x[::-1]),
    ],
)
def test_moving_elements(ours, theirs):
    check(ours, theirs, normal(2, 3, 4))


def test_random_subscripts():
    generator = random.Random(1)
    array = np.arange(60).reshape(3, 4, 5)

    def bound():
        return generator.choice([None, None, 10**30, -(10**30), *range(-7, 8)])

    for _ in range(150):
        key = [
            generator.choice(
                [
                    generator.randint(-3, 2),
                    slice(bound(), bound(), generator.choice([None, 2, -1, -3])),
                ]
            )
            for _ in range(generator.randint(0, 3))
        ]
        for extra in generator.sample([None, None, ...], generator.randint(0, 2)):
            key.insert(generator.randint(0, len(key)), extra)
        pick = operator.itemgetter(tuple(key))
        check(pick, pick, array)


def test_making_tensors():
    assert_array_equal(tenon.ones((2, 3)), np.ones((2, 3), np.float32), strict=True)
    assert_array_equal(tenon.zeros(2, tenon.bool), np.zeros(2, bool), strict=True)
    assert_array_equal(tenon.constant(7, shape=(2, 1)), np.full((2, 1), 7, np.int32), strict=True)
    assert_array_equal(tenon.range(5, 0, -2), np.array([5, 3, 1], np.int32), strict=True)
    assert_array_equal(tenon.range(0, 1, 0.25), np.arange(0, 1, 0.25, np.float32), strict=True)
    assert_array_equal(tenon.range(3, dtype=tenon.int64), np.arange(3), strict=True)
    assert tenon.range(3, 1).shape == (0,)


@pytest.mark.parametrize(
    ("value", "name"),
    [
        (1, "int32"),
        (2**40, "int64"),
        ([1, 2**63], "uint64"),
        (1.5, "float32"),
        ([1, 2.5], "float32"),
        ([], "float32"),
        (True, "bool"),
        (1j, "complex128"),
        ("a", "string"),
        ([[b"a"], ["b"]], "string"),
        (np.float64(1), "float64"),
        ([np.float32(1), 2.5], "float32"),
        ([np.zeros(2, np.int16)], "int16"),
    ],
)
def test_python_values_get_tensorflows_types(value, name):
    assert tenon.constant(value).dtype.name == name


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda: tenon.ones(2) + tenon.ones(3), InvalidArgumentError, r"Add: .*\[2\] with \[3\]"),
        (
            lambda: tenon.ones((2, 3)) @ tenon.ones((2, 3)),
            InvalidArgumentError,
            r"\[2, 3\] by \[2, 3\]",
        ),
        (lambda: tenon.ones(2) + tenon.range(2), InvalidArgumentError, "float32 and int32"),
        (lambda: tenon.range(2) * 1.5, TypeError, "1.5 cannot become int32"),
        (lambda: tenon.range(2) * np.ones(2), TypeError, "cannot become int32"),
        (lambda: tenon.ones(2, tenon.int8) + 300, TypeError, "int8 cannot hold 300"),
        (lambda: tenon.ones(2, tenon.uint64) + -1, TypeError, "uint64 cannot hold -1"),
        (lambda: tenon.constant([256], tenon.uint8), TypeError, "uint8 cannot hold 256"),
        (lambda: tenon.constant([1, "a"]), TypeError, "cannot hold int"),
        (lambda: tenon.constant(None), TypeError, "NoneType"),
        (lambda: tenon.range(2) // 0, InvalidArgumentError, "division by zero"),
        (lambda: tenon.ones(2)[2], InvalidArgumentError, "index 2 is out of range"),
        (lambda: tenon.ones(2)[::0], InvalidArgumentError, "must not be 0"),
        (lambda: tenon.ones(2)[0, 0], InvalidArgumentError, "too many subscripts"),
        (lambda: tenon.gather([1], 5), InvalidArgumentError, "index 5 is out of range"),
        (
            lambda: tenon.reshape(tenon.ones(6), (4, -1)),
            InvalidArgumentError,
            r"\[6\] to \[4, -1\]",
        ),
        (lambda: tenon.ones((2, -1)), InvalidArgumentError, "must not be negative"),
        (lambda: tenon.ones((2**30, 2**30)), tenon.errors.ResourceExhaustedError, "limit"),
        (lambda: tenon.reduce_sum([1], 1), InvalidArgumentError, "axis 1 is out of range"),
        (lambda: tenon.argmax(tenon.ones(0)), InvalidArgumentError, "is empty"),
        (lambda: tenon.logical_not(1), InvalidArgumentError, "expected bool"),
        (lambda: bool(tenon.ones(2)), ValueError, "size 1"),
    ],
)
def test_a_mistake_is_named(call, kind, message):
    with pytest.raises(kind, match=message):
        call()


def test_the_same_expressions_in_tensorflow():
    tf = pytest.importorskip("tensorflow", reason="needs ./dev test --peers")
    for text in [
        "m.constant([7, -7]) / 2",
        "m.cast([7, -7], m.int8) / 2",
        "m.constant([7, -7]) // 2",
        "m.constant([7.5, -7.5]) % -2",
        "m.constant([1.5]) + np.ones(2)",
        "np.ones(2) * m.constant([1.5])",
        "m.reduce_mean(m.constant([1, 2]))",
        "m.round([0.5, 1.5, -2.5])",
        "m.cast([1.9, -1.9], m.int32)",
        "m.cast([1j, 1], m.bool)",
        "m.range(0, 1, 0.1)[-1:] > 0.85",
        "m.range(2, 11, 3)",
        "m.squeeze([[1]], [])",
        "m.constant(['a', 'b']) == 'a'",
        "m.zeros([2], m.string)",
        "m.argmax([[1, 9], [9, 9]])",
        "m.Variable([1.0, 2]).assign_add([3, 4])",
    ]:
        ours, theirs = (eval(text, {"m": module, "np": np}) for module in (tenon, tf))
        assert_array_equal(ours.numpy(), theirs.numpy(), strict=True, err_msg=text)
