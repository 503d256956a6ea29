"""Takes nested lists, tuples and dicts apart, and puts them together again."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from typing import Any

from tenon._core import Tensor, Variable

Structure = Any
"""None for a leaf that was taken out, a Static, or (type, keys, the items' structures)."""


class Static:
    """A leaf that stays in the structure. A variable is known by identity, all else by value."""

    __slots__ = ("_key", "value")

    def __init__(self, value: Any) -> None:
        self.value = value
        key: Hashable = repr(value) if isinstance(value, float | complex) else value  # -0.0, NaN
        if isinstance(value, Variable):
            key = id(value)
        try:
            hash(key)
        except TypeError:
            raise TypeError(
                f"a {type(value).__name__} cannot be hashed, so a change in it would go unnoticed; "
                "pass its tensors in a list, tuple or dict"
            ) from None
        self._key = (type(value), key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Static) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)


def flatten(value: Any, is_leaf: Callable[[Any], bool], leaves: list[Any]) -> Structure:
    """Appends the leaves that pass the test, and gives the hashable rest."""
    if isinstance(value, list | tuple):
        return type(value), None, tuple([flatten(item, is_leaf, leaves) for item in value])
    if type(value) is not Tensor and isinstance(value, Mapping):
        items = tuple([flatten(item, is_leaf, leaves) for item in value.values()])
        return dict, tuple(value), items
    if not is_leaf(value):
        return Static(value)
    leaves.append(value)
    return None


def rebuild(structure: Structure, leaves: Iterator[Any]) -> Any:
    if structure is None:
        return next(leaves)
    if isinstance(structure, Static):
        return structure.value
    kind, keys, parts = structure
    items = [rebuild(part, leaves) for part in parts]
    if keys is not None:
        return dict(zip(keys, items, strict=True))
    return kind(*items) if hasattr(kind, "_fields") else kind(items)
