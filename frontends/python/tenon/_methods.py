"""The methods of Tensor and Variable that need no speed."""

import functools
import operator
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tenon import _convert, _core
from tenon._core import Tensor, Variable

# The kinds of tenon::Subscript.
_RANGE, _INDEX, _NEW_AXIS, _ELLIPSIS = range(4)
# As DLPack names it.
_HOST = (1, 0)


def _bound(value: Any) -> int | None:
    return None if value is None else max(min(operator.index(value), 2**62), -(2**62))


def _is_symbolic(item: Any) -> bool:
    parts = (item.start, item.stop, item.step) if isinstance(item, slice) else (item,)
    return any(isinstance(part, Tensor) and part.is_symbolic for part in parts)


def _positions(item: Any, size: Tensor) -> Tensor:
    """What an index or a slice with symbolic parts picks from an axis."""
    if not isinstance(item, slice):
        return _core.identity(item)
    step = 1 if item.step is None else operator.index(item.step)
    back = int(step < 0)

    def clamped(index: Any, default: Any) -> Any:
        if index is None:
            return default
        index = _core.cast(index, size.dtype)
        return _core.clip_by_value(_core.where(index < 0, index + size, index), -back, size - back)

    first, end = (size - 1, -1) if back else (0, size)
    return _core.range(clamped(item.start, first), clamped(item.stop, end), step)


def _gather_symbolic(tensor: Tensor, key: list[Any]) -> Tensor:
    """Applies the subscripts that have symbolic parts, and leaves the others in `key`."""
    for place in reversed([place for place, item in enumerate(key) if _is_symbolic(item)]):
        from_back = any(item is Ellipsis for item in key[:place])
        counted = sum(item is not None for item in (key[place:] if from_back else key[:place]))
        axis = -counted if from_back else counted
        positions = _positions(key[place], _core.cast(_core.shape(tensor)[axis], "int64"))
        tensor = _core.gather(tensor, positions, axis=axis)
        key[place : place + 1] = [slice(None)] * positions.ndim
    return tensor


def subscript(tensor: Tensor, key: Any) -> Tensor:
    key = list(key) if isinstance(key, tuple) else [key]
    tensor = _gather_symbolic(tensor, key)
    items: list[tuple[int, int | None, int | None, int]] = []
    for item in key:
        if isinstance(item, slice):
            step = _bound(item.step)
            items.append(
                (_RANGE, _bound(item.start), _bound(item.stop), 1 if step is None else step)
            )
        elif item is None or item is Ellipsis:
            items.append((_NEW_AXIS if item is None else _ELLIPSIS, None, None, 1))
        elif isinstance(item, bool | list) or getattr(item, "ndim", 0) > 0:
            raise TypeError("subscripts are integers, slices, None and ...; use gather or where")
        else:
            items.append((_INDEX, _bound(item), None, 1))
    return _core.strided_slice(tensor, items)


def length(tensor: Tensor) -> int:
    if tensor.ndim == 0 or tensor.shape[0] is None:
        raise TypeError(f"{tensor} has no length")
    return int(tensor.shape[0])


def rows(tensor: Tensor) -> Iterator[Tensor]:
    # A tensor as the index, so that all rows share one compiled op.
    return (_core.gather(tensor, row) for row in range(length(tensor)))


def _item(tensor: Tensor) -> Any:
    if tensor.is_symbolic:
        raise TypeError(
            f"a {tensor} has no value while its function is traced; use where to choose"
        )
    return _core.to_array(tensor).item()


def truth(tensor: Tensor) -> bool:
    return bool(_item(tensor))


def as_int(tensor: Tensor) -> int:
    return int(_item(tensor))


def as_index(tensor: Tensor) -> int:
    if tensor.ndim > 0 or not tensor.dtype.is_integer:
        raise TypeError("only a scalar integer tensor can be an index")
    return as_int(tensor)


def as_float(tensor: Tensor) -> float:
    return float(_item(tensor))


def as_complex(tensor: Tensor) -> complex:
    return complex(_item(tensor))


def formatted(tensor: Tensor, specification: str) -> str:
    return format(_item(tensor), specification) if specification else str(tensor)


def as_array(tensor: Tensor, dtype: Any, copy: bool | None) -> NDArray[Any]:
    if copy is False and tensor.dtype.bits < 8:
        raise ValueError(f"NumPy cannot view the elements of a tensor of {tensor.dtype.name}")
    if copy is False and not _core.is_on_host(tensor):
        raise ValueError(f"NumPy cannot view the memory of {tensor.device}")
    return np.array(_core.to_array(tensor), dtype, copy=copy)


def as_dlpack(
    tensor: Tensor, _stream: Any, max_version: Any, dl_device: Any, copy: bool | None
) -> Any:
    if not _core.is_on_host(tensor) and tuple(dl_device or tensor.__dlpack_device__()) == _HOST:
        if copy is False:
            raise BufferError(f"a tensor on {tensor.device} reaches the host as a copy")
        tensor, copy = tensor.to_host(), None
    # Consumers ignore the read-only flag, and PyTorch aborts on a negative stride.
    if copy or not _core.can_share_writably(tensor):
        if copy is False:
            raise BufferError(
                "a tensor that is read-only or runs backwards crosses DLPack as a copy"
            )
        tensor = tensor.copy()
    # Tenon's work on it is done, so the consumer's stream has nothing to wait for.
    return _core.share_as_dlpack(tensor).__dlpack__(max_version=max_version, dl_device=dl_device)


def reduce(tensor: Tensor) -> tuple[Any, ...]:
    return _convert.convert_to_tensor, (_core.to_array(tensor), tensor.dtype)


def reduce_variable(variable: Variable) -> tuple[Any, ...]:
    return functools.partial(Variable, name=variable.name), (variable.read_value(),)
