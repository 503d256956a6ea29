"""From Python's values and NumPy's arrays to tensors, and back."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tenon import _core, dtypes
from tenon._core import Tensor, Variable
from tenon._shape import TensorShape
from tenon._typing import DTypeLike, ShapeLike, TensorLike
from tenon.dtypes import DType, as_dtype

# A value converts to a type of its own kind or a higher one.
_KIND_ORDER = {
    "boolean": 0,
    "signed": 1,
    "unsigned": 1,
    "quantized": 1,
    "floating": 2,
    "complex": 3,
}


def constant(
    value: TensorLike,
    dtype: DTypeLike | None = None,
    shape: ShapeLike | None = None,
    name: str = "",
) -> Tensor:
    """A tensor of the value. An array of the right type is not copied: they share their memory.

    With `shape`, a single element fills it and any other value is reshaped. `name` is unused.
    """
    tensor = convert_to_tensor(value, dtype)
    if shape is None:
        return tensor
    if tensor.shape.num_elements() == 1:
        return _core.fill(shape, _core.reshape(tensor, ()))
    return _core.reshape(tensor, shape)


def convert_to_tensor(value: TensorLike, dtype: DTypeLike | None = None) -> Tensor:
    """As `constant`. Python's numbers become bool, int32 (or int64), float32 or complex128.

    An array is cast to `dtype`. A tensor of another type is refused, and so is a float for an
    integer type and an integer that the type cannot hold.
    """
    wanted = None if dtype is None else as_dtype(dtype)
    if wanted is not None and (wanted.is_ref or wanted.as_datatype_enum == 0):
        raise TypeError(f"no tensor has the type {wanted.name}")
    if type(value) is np.ndarray and wanted is None:
        return _from_array(value)
    if isinstance(value, Tensor | Variable):
        if wanted not in (None, value.dtype):
            raise TypeError(f"expected {as_dtype(wanted).name}, got {value.dtype.name}; cast it")
        return value.read_value() if isinstance(value, Variable) else value
    if wanted is dtypes.variant:
        objects = np.asarray(value, object)
        return _core.from_objects(objects.shape, objects.flat)
    if not _is_array(value):
        return _from_python(value, wanted)
    tensor = _from_foreign(value)
    return (
        tensor
        if wanted in (None, tensor.dtype)
        else _from_array(_cast(_core.to_array(tensor), as_dtype(wanted)), wanted)
    )


def to_operand(value: TensorLike, hint: DType | None) -> Tensor:
    """For an op whose other operand has the type `hint`."""
    if hint is not None and _is_array(value):
        tensor = _from_foreign(value)
        if tensor.dtype is hint:
            return tensor
        _expect_no_higher_kind(tensor.dtype, hint)
    return convert_to_tensor(value, hint)


def to_argument(value: TensorLike, hint: DType | None) -> Tensor:
    """For a model or a function, which never converts an array."""
    return convert_to_tensor(value, None if _is_array(value) else hint)


def to_target(value: Any, _hint: None) -> Tensor:
    if not isinstance(value, np.ndarray):
        return _core.from_dlpack(value)
    tensor = _view(value, as_dtype(value.dtype))
    if tensor is None:
        raise ValueError(
            "an output's array must hold aligned numbers, in this machine's byte order"
        )
    return tensor


def to_sizes(value: Any, _hint: None) -> Tensor:
    sizes = (
        list(value)
        if isinstance(value, list | tuple | range | TensorShape) or np.ndim(value)
        else [value]
    )
    if any(isinstance(size, Tensor) and size.is_symbolic for size in sizes):
        return _core.stack(
            [
                _core.cast(size, dtypes.int64) if isinstance(size, Tensor) else operator.index(size)
                for size in sizes
            ]
        )
    return _from_array(np.array([operator.index(size) for size in sizes], np.int64))


def to_numpy(tensor: Tensor) -> NDArray[Any]:
    """For the types that NumPy itself lacks."""
    dtype, shape = tensor.dtype, tuple(tensor.shape)
    if dtype.bits == 0:
        return np.fromiter(_core.to_objects(tensor), object).reshape(shape)
    if dtype.bits < 8:
        packed = np.frombuffer(_core.to_bytes(tensor), np.uint8)
        codes = (packed[:, None] >> _shifts(dtype)) & (2**dtype.bits - 1)
        elements: NDArray[Any] = codes.ravel()[: math.prod(shape)].reshape(shape)
        return elements.view(_element_type(dtype))
    return _core.share_as_array(tensor).view(_element_type(dtype))


def _is_array(value: Any) -> bool:
    return not isinstance(value, str | bytes) and any(
        hasattr(value, name) for name in ("__array__", "__dlpack__")
    )


def _element_type(dtype: DType) -> np.dtype[Any]:
    own: np.dtype[Any] = np.dtype(dtype.as_numpy_dtype)
    return own[0] if dtype.is_quantized else own


def _shifts(dtype: DType) -> NDArray[np.uint8]:
    return np.arange(0, 8, dtype.bits, dtype=np.uint8)


def _from_foreign(value: Any) -> Tensor:
    if isinstance(value, np.ma.MaskedArray):
        raise TypeError("a masked array has elements with no value; call its `filled` first")
    if isinstance(value, np.ndarray) or not hasattr(value, "__dlpack__"):
        return _from_array(np.asarray(value))
    return _core.from_dlpack(value)


def _view(array: NDArray[Any], dtype: DType) -> Tensor | None:
    if dtype.bits < 8 or not array.dtype.isnative:
        return None
    # Only NumPy's own types have a buffer format.
    is_plain = array.dtype.kind in "biuc" or dtype in (
        dtypes.float16,
        dtypes.float32,
        dtypes.float64,
    )
    return _core.borrow_array(array if is_plain else array.view(f"u{dtype.size}"), dtype)


def _from_array(array: NDArray[Any], dtype: DType | None = None) -> Tensor:
    dtype = dtype or as_dtype(array.dtype)
    if dtype is dtypes.string:
        return _core.from_strings(array.shape, [_encoded(text) for text in array.flat])
    if dtype.bits < 8:
        codes = np.zeros(-(-array.size * dtype.bits // 8) * 8 // dtype.bits, np.uint8)
        codes[: array.size] = array.ravel().view(np.uint8) & (2**dtype.bits - 1)
        packed = np.bitwise_or.reduce(codes.reshape(-1, 8 // dtype.bits) << _shifts(dtype), axis=1)
        return _core.from_bytes(dtype, array.shape, packed.tobytes())
    tensor = _view(array, dtype)
    if tensor is None:
        return _core.from_bytes(
            dtype, array.shape, array.astype(array.dtype.newbyteorder("=")).tobytes()
        )
    return tensor


def _encoded(text: Any) -> bytes:
    if not isinstance(text, str | bytes):
        raise TypeError(f"a tensor cannot hold {type(text).__name__} objects, except as a variant")
    return text.encode() if isinstance(text, str) else bytes(text)


def _expect_no_higher_kind(own: DType, wanted: DType) -> None:
    if _KIND_ORDER.get(own.kind, math.inf) > _KIND_ORDER.get(wanted.kind, -1):
        raise TypeError(f"{own.kind} values cannot become {wanted.name}; cast them")


def _cast(array: NDArray[Any], wanted: DType) -> NDArray[Any]:
    if wanted.bits == 0 or array.dtype.kind == "O":
        raise TypeError(f"an array of {array.dtype} cannot become {wanted.name}")
    with np.errstate(over="ignore"):
        return array.astype(_element_type(wanted))


def _holds_tensors(value: Any) -> bool:
    if not isinstance(value, list | tuple):
        return isinstance(value, Tensor | Variable)
    kinds = set(map(type, value))
    return not kinds <= {int, float, bool, complex, str, bytes} and any(map(_holds_tensors, value))


def _from_python(value: Any, wanted: DType | None) -> Tensor:
    if _holds_tensors(value):
        if wanted is None:
            wanted = convert_to_tensor(next(filter(_holds_tensors, value))).dtype
        return _core.stack([convert_to_tensor(item, wanted) for item in value])
    array = np.asarray(value)
    if array.dtype.kind in "SU":
        # NumPy's own strings drop trailing NULs, and make text of numbers.
        array = np.asarray(value, object)
    elif array.dtype.kind in "fO" and array.size > 0:
        array = _with_large_integers(value, array, wanted)
    own = as_dtype(array.dtype)
    if wanted is None:
        wanted = _default_type(value, array, own)
    if own is wanted or array.size == 0:
        return _from_array(array.astype(_element_type(wanted)), wanted)
    if not (wanted.is_bool and own.is_integer):
        _expect_no_higher_kind(own, wanted)
    if own.is_integer and not (wanted.is_floating or wanted.is_complex):
        low, high = (0, 1) if wanted.is_bool else (wanted.min, wanted.max)
        for extreme in (int(array.min()), int(array.max())):
            if not low <= extreme <= high:
                raise TypeError(f"{wanted.name} cannot hold {extreme}")
    return _from_array(_cast(array, wanted), wanted)


def _with_large_integers(value: Any, array: NDArray[Any], wanted: DType | None) -> NDArray[Any]:
    """NumPy makes floats or objects of a list with integers past int64."""
    if array.dtype.kind == "f" and not np.any(array >= 2.0**63):
        return array
    items = np.asarray(value, object)
    if not all(isinstance(item, int | float) for item in items.flat):
        return array
    if all(isinstance(item, int) for item in items.flat) and not (
        wanted and (wanted.is_floating or wanted.is_complex)
    ):
        if not all(0 <= item < 2**64 for item in items.flat):
            raise TypeError("no integer type can hold these values")
        return items.astype(np.uint64)
    return items.astype(np.float64)


def _default_type(value: Any, array: NDArray[Any], own: DType) -> DType:
    first = value
    while isinstance(first, list | tuple) and first:
        first = first[0]
    if _is_array(first):
        leading = as_dtype(np.asarray(first).dtype)
        has_numbers = any(type(item) in (int, float) for item in value)
        return leading if has_numbers and leading.kind == own.kind else own
    if own is dtypes.int64 and (array.size == 0 or -(2**31) <= array.min() <= array.max() < 2**31):
        return dtypes.int32
    return dtypes.float32 if own is dtypes.float64 else own
