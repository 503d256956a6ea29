"""The shape of a tensor."""

import math
from collections.abc import Sequence
from typing import Any, overload

from tenon._core import Tensor


class TensorShape(Sequence[Any]):
    """A sequence of sizes, equal to the tuple or list of them.

    A size that depends on data is None while a function is traced. Any other is the size in the
    call that caused the trace, and reading it has the function traced again when it differs.
    """

    def __init__(self, tensor: Tensor) -> None:
        self._rank = tensor.ndim
        # Only a symbolic tensor is read lazily, so that a shape keeps no memory alive.
        self._size = (
            tensor._dim
            if tensor.is_symbolic
            else tuple(map(tensor._dim, range(self._rank))).__getitem__
        )

    @property
    def rank(self) -> int:
        return self._rank

    def as_list(self) -> list[Any]:
        return list(self)

    def num_elements(self) -> int | None:
        return None if None in self else math.prod(self)

    def __len__(self) -> int:
        return self._rank

    @overload
    def __getitem__(self, index: int) -> Any: ...
    @overload
    def __getitem__(self, index: slice) -> tuple[Any, ...]: ...
    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return tuple(self[axis] for axis in range(self._rank)[index])
        size = self._size(range(self._rank)[index])
        return None if size < 0 else size

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and tuple(self) == tuple(other)

    def __hash__(self) -> int:
        return hash(tuple(self))

    def __add__(self, other: Sequence[Any]) -> tuple[Any, ...]:
        return (*self, *other)

    def __radd__(self, other: Sequence[Any]) -> tuple[Any, ...]:
        return (*other, *self)

    def __repr__(self) -> str:
        return repr(tuple(self))
