"""Tenon as a backend of the `onnx` package, which must be installed.

The module itself serves as one, and so does its class `Backend`.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
import onnx
from onnx import helper
from onnx.backend import base

from tenon import config
from tenon._model import Model, load


def _decoded(value: Any) -> Any:
    """ONNX's strings are UTF-8, and its package holds them as `str`."""
    if isinstance(value, list):
        return list(map(_decoded, value))
    if isinstance(value, np.ndarray) and value.dtype == object:
        return np.array([text.decode() for text in value.flat], object).reshape(value.shape)
    return value


class PreparedModel(base.BackendRep):
    def __init__(self, model: Model) -> None:
        self.model = model
        self._outputs = [spec.name for spec in model.outputs]
        self._result = base.namedtupledict("Outputs", self._outputs)
        self._positional = [x.name for x in model.inputs if x.is_optional or not x.has_default]

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Takes a dict, a lone array, or a list of the inputs that have no initializer.

        The result can be indexed by position and by name. Its strings are `str`.
        """
        if not isinstance(inputs, Mapping):
            values = inputs if isinstance(inputs, list | tuple) else [inputs]
            if len(values) > len(self._positional):
                raise TypeError(f"got {len(values)} inputs for {', '.join(self._positional)}")
            inputs = dict(zip(self._positional, values, strict=False))
        outputs = self.model.run(inputs)
        return self._result(*(_decoded(outputs[name]) for name in self._outputs))


class Backend(base.Backend):
    """Keyword arguments are those of `tenon.load`."""

    _options: ClassVar[dict[str, Any]] = {}

    @classmethod
    def using(cls, **options: Any) -> type[Backend]:
        """A backend that loads with these options.

        ONNX's runner knows only CPU and CUDA, so a `device` given here takes the place of its CPU.
        """
        return type(cls.__name__, (cls,), {"_options": cls._options | options})

    @classmethod
    def supports_device(cls, device: str) -> bool:
        kind, _, index = cls._device(device).partition(":")
        return len(config.list_physical_devices(kind)) > int(index or 0)

    @classmethod
    def prepare(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> PreparedModel:
        # ONNX's runner passes on the tolerances that it is given.
        given = {name: value for name, value in kwargs.items() if name not in ("rtol", "atol")}
        options: dict[str, Any] = cls._options | given | {"device": cls._device(device)}
        return PreparedModel(load(model.SerializeToString(), **options))

    @classmethod
    def run_node(
        cls,
        node: onnx.NodeProto,
        inputs: Any,
        device: str = "CPU",
        outputs_info: Any = None,
        **kwargs: Any,
    ) -> tuple[Any, ...]:
        """Runs one node on arrays, at `opset_version` or else the newest opset of its domain."""
        if not isinstance(inputs, Mapping):
            inputs = dict(zip(filter(None, node.input), inputs, strict=True))
        arrays = {name: np.asarray(value) for name, value in inputs.items()}
        declared = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in arrays.items()
        ]
        results = [helper.make_empty_tensor_value_info(name) for name in node.output if name]
        newest = {
            "": onnx.defs.onnx_opset_version(),
            "ai.onnx.ml": onnx.defs.onnx_ml_opset_version(),
        }
        opset = kwargs.pop("opset_version", newest.get(node.domain, 1))
        model = helper.make_model(
            helper.make_graph([node], node.op_type, declared, results),
            opset_imports=[helper.make_opsetid(node.domain, opset)],
        )
        return cls.prepare(model, device, **kwargs).run(arrays)

    @classmethod
    def _device(cls, device: str) -> str:
        return str(cls._options.get("device", device)) if device == "CPU" else device


is_compatible = Backend.is_compatible
prepare = Backend.prepare
run_model = Backend.run_model
run_node = Backend.run_node
supports_device = Backend.supports_device
