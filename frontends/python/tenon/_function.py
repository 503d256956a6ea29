"""Python functions that are traced into graphs."""

import functools
import inspect
import threading
import types
from collections.abc import Callable
from typing import Any, Generic, TypeVar, cast, overload

from tenon import _convert, _core, _nest
from tenon._core import StepInfo, Tensor, Variable
from tenon._keywords import with_keyword_hints

Result = TypeVar("Result")

# Each distinct set of Python values among the arguments has traces of its own.
_MAX_STRUCTURES = 256


def _is_tensor(value: Any) -> bool:
    return type(value) is Tensor or (
        _convert._is_array(value) and not isinstance(value, Variable | type)
    )


class Function(Generic[Result]):
    """What `function` returns."""

    def __init__(
        self, python_function: Callable[..., Result], jit_compile: bool | None = None
    ) -> None:
        functools.update_wrapper(self, python_function, updated=())
        self.python_function = python_function
        if isinstance(jit_compile, str):
            raise TypeError(f"jit_compile is True or False, not {jit_compile!r}")
        self.jit_compile = None if jit_compile is None else bool(jit_compile)
        self._traces: dict[_nest.Structure, _core.TraceCache] = {}
        self._tracing_count = 0
        self._lock = threading.Lock()
        self._attribute: str | None = None

    def __call__(self, *args: Any, **kwargs: Any) -> Result:
        traces, tensors, body = self._prepare(args, kwargs)
        results, structure = traces.call(tensors, body)
        return _nest.rebuild(structure, iter(results))  # type: ignore[no-any-return]

    def profile(self, *args: Any, **kwargs: Any) -> list[StepInfo]:
        """Runs once, and gives the steps that were taken."""
        traces, tensors, body = self._prepare(args, kwargs)
        return traces.profile(tensors, body)

    def experimental_get_tracing_count(self) -> int:
        """How often the Python function has been called."""
        return self._tracing_count

    def __set_name__(self, owner: type, name: str) -> None:
        self._attribute = name

    def __get__(self, instance: Any, owner: type | None = None) -> "Function[Result]":
        """As a method, it has traces for each object, which go when the object does."""
        if instance is None:
            return self
        if not hasattr(instance, "__dict__"):
            return cast("Function[Result]", types.MethodType(self, instance))
        key = f"_traced_{self._attribute}_{id(self)}"
        bound: Function[Result] | None = vars(instance).get(key)
        # A copy of an object has its original's attributes.
        if bound is None or bound.python_function.__self__ is not instance:  # type: ignore[attr-defined]
            bound = vars(instance)[key] = Function(
                self.python_function.__get__(instance), self.jit_compile
            )
        return bound

    def __reduce__(self) -> tuple[Any, ...]:
        return Function, (self.python_function, self.jit_compile)

    def _prepare(
        self, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> tuple[_core.TraceCache, list[Any], Any]:
        if kwargs:
            bound = inspect.signature(self.python_function).bind(*args, **kwargs)
            args, kwargs = bound.args, bound.kwargs
        tensors: list[Any] = []
        structure = _nest.flatten((args, kwargs), _is_tensor, tensors)
        with self._lock:
            traces = self._traces.pop(structure, None) or _core.TraceCache(self.jit_compile)
            self._traces[structure] = traces  # the most recent comes last
            if len(self._traces) > _MAX_STRUCTURES:
                del self._traces[next(iter(self._traces))]
        return traces, tensors, functools.partial(self._trace, structure)

    def _trace(
        self, structure: _nest.Structure, symbols: list[Tensor]
    ) -> tuple[list[Tensor], _nest.Structure]:
        self._tracing_count += 1
        args, kwargs = _nest.rebuild(structure, iter(symbols))
        results: list[Any] = []
        returned = _nest.flatten(
            self.python_function(*args, **kwargs), lambda leaf: leaf is not None, results
        )
        return [_convert.convert_to_tensor(result) for result in results], returned


@overload
def function(
    func: Callable[..., Result], *, jit_compile: bool | None = None
) -> Function[Result]: ...
@overload
def function(
    *, jit_compile: bool | None = None
) -> Callable[[Callable[..., Result]], Function[Result]]: ...
@with_keyword_hints
def function(func: Any = None, *, jit_compile: bool | None = None) -> Any:
    """Traces `func` into a graph that is optimised as a whole, and runs that graph on each call.

    Tensors and arrays among the arguments, which may be nested in lists, tuples and dicts, become
    symbolic tensors. There is one trace for each device, each set of their types and ranks, and
    each set of values of the other arguments. Dimensions stay symbolic, unless `func` reads them.

    With `jit_compile` unset, ops are fused and compiled where the device can. True, all of them run
    on the device, compiled or in its libraries, or it is an error. False, they run one by one.
    """
    decorate = functools.partial(Function, jit_compile=jit_compile)
    return decorate if func is None else decorate(func)
