"""What the API accepts, for type checkers."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

import numpy as np

if TYPE_CHECKING:
    from tenon._core import Tensor, Variable
    from tenon.dtypes import DType


class SupportsDLPack(Protocol):
    def __dlpack_device__(self) -> Any: ...


TensorLike: TypeAlias = (
    "Tensor | Variable | np.ndarray[Any, Any] | np.generic | SupportsDLPack"
    " | complex | str | bytes | Sequence[Any]"
)
ShapeLike: TypeAlias = "Tensor | np.ndarray[Any, Any] | int | Sequence[int | Tensor | None]"
DTypeLike: TypeAlias = "DType | str | int | type | np.dtype[Any]"
