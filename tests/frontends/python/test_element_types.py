"""Every type can be held, copied, reshaped and printed, and numeric ones computed on."""

import copy
import pickle

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tenon

BASE = [dtype for dtype in tenon.dtypes.all_dtypes()[1:] if not dtype.is_ref]
NUMERIC = [dtype for dtype in BASE if dtype.is_numeric]
SMALL_FLOATS = [dtype for dtype in BASE if dtype.is_floating and dtype.bits <= 16]


def numpy_type(dtype):
    return dtype.as_numpy_dtype[0] if dtype.is_quantized else dtype.as_numpy_dtype


def example(dtype):
    if dtype is tenon.string:
        return np.array([b"a", b"", b"nul\0", "é".encode(), b"x" * 100, b"\xff"], object)
    return np.array([1, 0, 1, 1, 0, 0] if dtype.is_bool else [1, 0, 3, 2, 1, 1]).astype(
        numpy_type(dtype)
    )


def assert_same(tensor, dtype, expected):
    assert tensor.dtype is dtype
    assert tensor.numpy().dtype == expected.dtype
    assert tensor.numpy().tolist() == expected.tolist()


@pytest.mark.parametrize("dtype", [d for d in BASE if d.is_numpy_compatible], ids=repr)
@pytest.mark.parametrize("device", ["CPU", "REFERENCE"])
def test_values_survive_being_held_and_moved(dtype, device):
    array = example(dtype)
    tensor = tenon.constant(array, dtype)
    grid, matrix = tenon.reshape(tensor, (2, 3)), array.reshape(2, 3)
    mask = [True, False, True]
    with tenon.device(device):
        for result, expected in [
            (tensor, array),
            (tensor.copy(), array),
            (copy.deepcopy(tensor), array),
            (pickle.loads(pickle.dumps(tensor)), array),
            (tenon.guarantee_const(tensor), array),
            (
                tenon.function(lambda x: tenon.reshape(tenon.guarantee_const(x), (2, 3)))(tensor),
                matrix,
            ),
            (tenon.transpose(grid), matrix.T),
            (tensor[4:0:-1], array[4:0:-1]),
            (tenon.concat([tensor[:3], tensor], 0), np.concatenate([array[:3], array])),
            (tenon.gather(tensor, [5, 0, 2]), array[[5, 0, 2]]),
            (tenon.where(mask, grid[0], grid[1]), np.where(mask, *matrix)),
        ]:
            assert_same(result, dtype, expected)
        assert_array_equal(tenon.equal(grid[0], grid[1]), matrix[0] == matrix[1])
    assert str(grid).startswith(f"{dtype.name}[2, 3]{{{{")


def test_strings_outlive_the_tensors_that_they_came_from():
    joined = tenon.concat([tenon.constant(["x" * 999]), tenon.constant(["y" * 999])], 0)
    litter = [tenon.constant(["z" * 999]) for _ in range(50)]
    assert joined.numpy().tolist() == [b"x" * 999, b"y" * 999]
    assert tenon.pad(litter[0][:0], [(1, 0)]).numpy().tolist() == [b""]


def test_variants_and_resources_hold_objects():
    things = [{"a": 1}, len]
    variants = tenon.reshape(tenon.constant(things, tenon.variant).copy(), (2, 1))
    passed = tenon.function(tenon.guarantee_const)(variants)
    assert passed.numpy()[0, 0] is things[0]
    assert str(passed) == "variant[2, 1]{{{'a': 1}}, {<built-in function len>}}"

    variable = tenon.Variable([1.0, 2.0], name="v")
    handles = tenon.reshape(variable.handle.copy(), (1,))
    assert str(handles) == "resource[1]{<variable 'v': float32[2]>}"
    tenon.Variable.from_handle(handles).assign([3, 4])
    assert variable.numpy().tolist() == [3, 4]
    with pytest.raises(tenon.errors.UnimplementedError, match="can only be passed on"):
        tenon.concat([handles, handles], 0)


def test_printing():
    assert (
        str(tenon.constant([[1.5, -0.0], [np.inf, np.nan]]))
        == "float32[2, 2]{{1.5, -0}, {inf, nan}}"
    )
    assert str(tenon.constant(1 - 2j)) == "complex128[]{1-2j}"
    assert str(tenon.constant([-8, 7], tenon.int4)) == "int4[2]{-8, 7}"
    assert repr(tenon.constant(['a"\n'])) == '<tenon.Tensor: string[1]{"a\\"\\n"}>'
    assert (
        str(tenon.constant(np.arange(2000)[::-1])) == "int64[2000]{1999, 1998, 1997, ..., 2, 1, 0}"
    )
    assert str(tenon.zeros((0, 2))) == "float32[0, 2]{}"


@pytest.mark.parametrize("dtype", NUMERIC, ids=repr)
def test_arithmetic_is_that_of_a_wide_type_rounded_once(dtype):
    a = example(dtype).reshape(2, 3)
    b = a[:, ::-1].copy()
    if dtype.is_complex:
        a, b = a + 1j * b, b - 2j
    wide = np.complex128 if dtype.is_complex else np.float64 if dtype.is_floating else np.int64
    x, y = tenon.constant(a, dtype), tenon.constant(b, dtype)
    a, b = a.astype(wide), b.astype(wide)
    for result, expected in [
        (x + y, a + b),
        (x - y, a - b),
        (x * y, a * b),
        (-x, -a),
        (x + 1, a + 1),
        (tenon.matmul(x, y, transpose_b=True), a @ b.T),
        (tenon.reduce_sum(x, 0), a.sum(0)),
    ]:
        assert_same(result, dtype, expected.astype(numpy_type(dtype)))
    if not dtype.is_complex:
        assert_array_equal(x < y, a < b)
        assert_same(tenon.reduce_max(x, 1), dtype, a.max(1).astype(numpy_type(dtype)))
        assert_same(tenon.reduce_min(x, 1), dtype, a.min(1).astype(numpy_type(dtype)))


@pytest.mark.parametrize("source", [*NUMERIC, tenon.bool], ids=repr)
def test_every_cast(source):
    values = np.array([1, 0, 0, 1, 1])
    for target in [*NUMERIC, tenon.bool]:
        result = tenon.cast(tenon.constant(values.astype(numpy_type(source)), source), target)
        assert_same(result, target, values.astype(numpy_type(target)))


@pytest.mark.parametrize("dtype", SMALL_FLOATS, ids=repr)
def test_small_floats_convert_as_in_ml_dtypes(dtype):
    codes = np.arange(2**dtype.bits, dtype=f"u{dtype.size}").view(dtype.as_numpy_dtype)
    with np.errstate(all="ignore"):
        values = codes.astype(np.float32)
        assert_array_equal(tenon.cast(codes, tenon.float32), values)
        exact = np.unique(values[np.isfinite(values)])
        ties = exact[:-1] / 2 + exact[1:] / 2
        beyond = np.outer([1.01, 1.04, 1.07, 1.13, 1.3, 9, np.inf], exact[[0, -1]]).ravel()
        near = [np.nextafter(ties, np.float32(side)) for side in (-np.inf, np.inf)]
        probes = np.concatenate([values, ties, *near, beyond], dtype=np.float32)
        expected = probes.astype(dtype.as_numpy_dtype).astype(np.float32)
        actual = tenon.cast(probes, dtype).numpy().astype(np.float32)
    assert_array_equal(actual, expected)
    assert_array_equal(np.signbit(actual[actual == 0]), np.signbit(expected[actual == 0]))


def test_complex_functions_match_numpy():
    z = np.array([3 + 4j, -1 + 0.5j, 0.25 - 2j], np.complex64)
    for name in ("abs", "conj", "real", "imag", "exp", "log", "sqrt", "tanh", "sin", "cos"):
        np.testing.assert_allclose(getattr(tenon, name)(z), getattr(np, name)(z), 1e-6, strict=True)
    np.testing.assert_allclose(tenon.constant(z) ** z / z[::-1], z**z / z[::-1], 1e-5, strict=True)
    assert_array_equal(tenon.complex(z.real, z.imag), z, strict=True)
    assert (tenon.constant(1j) ** 2).numpy() == -1
    assert tenon.cast(z, tenon.int32).numpy().tolist() == [3, -1, 0]
    with pytest.raises(tenon.errors.InvalidArgumentError, match="expected real numbers"):
        tenon.less(z, z)


def test_casts_at_the_limits():
    assert tenon.cast([99.0, -99.0, np.nan], tenon.int4).numpy().tolist() == [7, -8, 0]
    assert tenon.cast([21, -21], tenon.int4).numpy().tolist() == [5, -5]
    empty = tenon.zeros((0,), ml_dtypes.float8_e4m3fn)
    assert float(tenon.reduce_max(empty)) == -448
    with pytest.raises(tenon.errors.UnimplementedError, match="no cast from string to float32"):
        tenon.cast("1", tenon.float32)
    with pytest.raises(tenon.errors.InvalidArgumentError, match="float32_ref; use float32"):
        tenon.cast(1.0, 101)
