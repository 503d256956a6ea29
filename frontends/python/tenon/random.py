"""The seed of a model's random ops."""

from tenon._core import set_seed

__all__ = ["set_seed"]
