"""Hints for mistyped keyword arguments, which Python itself gives only from 3.13."""

import functools
import inspect
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from tenon import _core

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


def with_keyword_hints(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    names = list(inspect.signature(function).parameters)

    @functools.wraps(function)
    def checked(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        for key in kwargs:
            if key not in names:
                hint = _core.did_you_mean(key, names)
                raise TypeError(f"{function.__name__}() has no option {key!r}{hint}")
        return function(*args, **kwargs)

    return checked
