"""Models from files."""

from __future__ import annotations

import functools
import os
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypeAlias

from tenon import _core, config
from tenon._core import StepInfo, Tensor, TensorSpec
from tenon._keywords import with_keyword_hints
from tenon._typing import DTypeLike, TensorLike

Inputs: TypeAlias = "Mapping[str, TensorLike | None] | Sequence[TensorLike | None]"

_COMMAND_PRECISIONS = {"f32": "float32", "bf16": "bfloat16", "f16": "float16"}


class Model:
    """A program that is ready to run on a device, from any number of threads. See `load`.

    It pickles as the arguments of `load`, so a process that unpickles it loads it anew, and there
    "auto" means that process's device. Variables and random sequences start afresh.
    """

    def __init__(self, model: _core.Model, load_again: Callable[[], Model]) -> None:
        self._model = model
        self._load_again = load_again

    def __reduce__(self) -> tuple[Callable[[], Model], tuple[()]]:
        return self._load_again, ()

    def __repr__(self) -> str:
        return f"<Model on {self.device}: {self.inputs} -> {self.outputs}>"

    @property
    def inputs(self) -> list[TensorSpec]:
        return self._model.inputs

    @property
    def outputs(self) -> list[TensorSpec]:
        return self._model.outputs

    @property
    def metadata(self) -> dict[str, str]:
        return self._model.metadata

    @property
    def device(self) -> str:
        return self._model.device

    def run(
        self,
        inputs: Inputs,
        targets: Mapping[str, Any] | None = None,
        *,
        timeout: float | None = None,
        cancel: threading.Event | None = None,
    ) -> dict[str, Any]:
        """Runs the model on inputs by name, or in order, and gives its outputs by name.

        Arrays are read where they are, and must have the declared types. An output that is named in
        `targets` is written into that array, which must have its type and shape. A sequence is a
        list of arrays, and an optional without a value is None, as an input and as an output.

        The run ends between two steps with DeadlineExceededError after `timeout` seconds, and with
        CancelledError once `cancel` is set.
        """
        arrays: dict[str, Any] = self._model.run(
            self._named(inputs), dict(targets or {}), False, timeout, cancel
        )
        return arrays

    def run_on_device(
        self,
        inputs: Inputs,
        targets: Mapping[str, Any] | None = None,
        *,
        timeout: float | None = None,
        cancel: threading.Event | None = None,
    ) -> dict[str, Tensor]:
        """As `run`, but gives tensors, which stay in the device's memory if it keeps any.

        A later run reads them there, and so does a library that takes them through DLPack.
        """
        tensors: dict[str, Tensor] = self._model.run(
            self._named(inputs), dict(targets or {}), True, timeout, cancel
        )
        return tensors

    def explain(self) -> list[StepInfo]:
        """The steps for inputs of any shape."""
        return self._model.explain()

    def profile(self, inputs: Inputs) -> list[StepInfo]:
        """Runs once, and gives the steps that were taken with their algorithms and times."""
        return self._model.profile(self._named(inputs))

    def release_memory(self) -> None:
        """Frees the arenas and bindings that are kept for later runs, which make them again."""
        self._model.release_memory()

    def _named(self, inputs: Any) -> dict[str, Any]:
        if isinstance(inputs, dict | Mapping):
            return dict(inputs)
        names = [spec.name for spec in self.inputs]
        if not isinstance(inputs, list | tuple) or len(inputs) > len(names):
            raise TypeError(f"expected a dict or a list of these inputs: {', '.join(names)}")
        return dict(zip(names, inputs, strict=False))


@with_keyword_hints
def load(
    source: str | os.PathLike[str] | bytes | bytearray | memoryview,
    device: str = "auto",
    *,
    const_inputs: Sequence[str] = (),
    shapes: Mapping[str, Sequence[int | None]] | None = None,
    dims: Mapping[str, int] | None = None,
    fallback: Literal["warn", "error", "allow"] | None = None,
    threads: int | None = None,
    tf32: bool | None = None,
    verify_constants: bool | None = None,
    jit_compile: bool | None = None,
    precision: DTypeLike = "float32",
    optimize: bool = True,
    grow_caches: bool = False,
    spin: bool | None = None,
    memory_limit: int | None = None,
    folder: str | os.PathLike[str] = "",
    signature: str = "",
    tags: Sequence[str] = (),
    feeds: Sequence[str] = (),
    fetches: Sequence[str] = (),
) -> Model:
    """Reads a model from a path or from bytes, and makes it ready to run on the device.

    `const_inputs` are treated as `guarantee_const` does. `shapes` fixes the shapes of inputs, where
    None leaves a dimension open, and `dims` fixes dimensions by name. `jit_compile` is as for
    `function`, and the other options that are None follow `tenon.config`.
    A `precision` of bfloat16 or float16 permits the device to do float32 work in that type.
    With `grow_caches`, an output that extends an input, as a decoder's cache does, is read-only and
    has room for more; when that very array is fed back, only the new rows are written.
    `spin` says whether threads spin after a run; by default they do unless runs are short and far
    apart. `memory_limit` is the most bytes that the model may take, by default the machine's.
    For a model in bytes, `folder` is where its external data is. Such a model keeps the bytes, to
    be pickled with them; one from a path is pickled with the absolute path.

    `signature` and `tags` pick from a SavedModel. `feeds` and `fetches` name tensors of a
    TensorFlow graph, to run the part between them.
    """
    arguments = dict(locals())
    lists = {"const_inputs": const_inputs, "tags": tags, "feeds": feeds, "fetches": fetches}
    for parameter, names in lists.items():
        if isinstance(names, str):
            raise TypeError(f"{parameter} is a list of names")
    for parameter in ("tf32", "verify_constants", "jit_compile", "optimize", "grow_caches", "spin"):
        if isinstance(arguments[parameter], str):
            raise TypeError(f"{parameter} is True or False, not {arguments[parameter]!r}")
    part = _core.ModelPart()
    part.signature = signature
    part.tags = list(tags)
    part.feeds = list(feeds)
    part.fetches = list(fetches)
    options = _core.ModelOptions()
    options.device = device
    options.const_inputs = list(const_inputs)
    options.shapes = {
        name: [-1 if size is None else size for size in shape]
        for name, shape in (shapes or {}).items()
    }
    options.dims = dict(dims or {})
    options.fallback = None if fallback is None else config._policy(fallback)
    options.threads = threads
    options.tf32 = tf32
    options.verify_constants = verify_constants
    options.jit_compile = jit_compile
    options.set_precision(
        _COMMAND_PRECISIONS.get(precision, precision) if isinstance(precision, str) else precision
    )
    options.optimize = optimize
    options.grow_caches = grow_caches
    options.spin = spin
    options.memory_limit = memory_limit
    if isinstance(source, bytes | bytearray | memoryview):
        source = bytes(source)
        model = _core.load_bytes(source, options, os.fsencode(folder), part)
    else:
        model = _core.load_file(os.fsencode(source), options, part)
        source = _absolute(source)
    # Copies, which mean the same after the caller has changed its lists or its directory.
    arguments |= {name: getattr(part, name) for name in ("tags", "feeds", "fetches")}
    arguments |= {name: getattr(options, name) for name in ("const_inputs", "shapes", "dims")}
    arguments |= {"source": source, "folder": folder and _absolute(folder)}
    return Model(model, functools.partial(load, **arguments))


def _absolute(path: str | os.PathLike[str]) -> str:
    return str(Path(os.fsdecode(path)).absolute())
