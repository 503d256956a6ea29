"""The methods of Tensor and Variable that need no speed. Each is given a tensor."""

import operator
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tenon import _convert, _core
from tenon._core import Tensor

# The kinds of tenon::Subscript.
_RANGE, _INDEX, _NEW_AXIS, _ELLIPSIS = range(4)


def _bound(value: Any) -> int | None:
    return None if value is None else max(min(operator.index(value), 2**62), -(2**62))


def subscript(tensor: Tensor, key: Any) -> Tensor:
    if isinstance(key, Tensor) and key.is_symbolic and key.ndim == 0:
        return _core.gather(tensor, key)
    items: list[tuple[int, int | None, int | None, int]] = []
    for item in key if isinstance(key, tuple) else (key,):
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


def as_array(tensor: Tensor, dtype: Any, copy: bool | None) -> NDArray[Any]:
    if copy is False and tensor.dtype.bits < 8:
        raise ValueError(f"NumPy cannot view the elements of a tensor of {tensor.dtype.name}")
    return np.array(_core.to_array(tensor), dtype, copy=copy)


def as_dlpack(
    tensor: Tensor, stream: Any, max_version: Any, dl_device: Any, copy: bool | None
) -> Any:
    # Consumers ignore the read-only flag, and PyTorch aborts on a negative stride.
    if copy or not _core.can_share_writably(tensor):
        if copy is False:
            raise BufferError(
                "a tensor that is read-only or runs backwards crosses DLPack as a copy"
            )
        tensor = tensor.copy()
    return _core.share_as_dlpack(tensor).__dlpack__(
        stream=stream, max_version=max_version, dl_device=dl_device
    )


def reduce(tensor: Tensor) -> tuple[Any, ...]:
    return _convert.convert_to_tensor, (_core.to_array(tensor), tensor.dtype)
