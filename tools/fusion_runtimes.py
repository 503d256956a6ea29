"""The runtimes of bench_fusion.py, behind one interface. Each is imported only when it is used."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, partialmethod
from types import EllipsisType
from typing import Any

import numpy as np
import onnx
from fusion_cases import Array, Formula, Ops, Tensor

OPSET = 18


@dataclass(frozen=True)
class Runtime:
    tensor: Callable[[Array], Tensor]
    # A formula as a function of tensors like those given. The work may wait for its first call.
    function: Callable[[Formula, list[Tensor]], Callable[..., Tensor]]


def traced(module: Any, erf: Callable[[Tensor], Tensor], **options: bool) -> Runtime:
    """Tenon or TensorFlow, which have the same names."""
    ops = Ops(
        exp=module.exp,
        erf=erf,
        sqrt=module.sqrt,
        maximum=module.maximum,
        row_max=partial(module.reduce_max, axis=-1, keepdims=True),
        row_sum=partial(module.reduce_sum, axis=-1, keepdims=True),
        row_mean=partial(module.reduce_mean, axis=-1, keepdims=True),
        concat=partial(module.concat, axis=-1),
        transpose=module.transpose,
    )

    def function(formula: Formula, _inputs: list[Tensor]) -> Any:
        return module.function(lambda *inputs: formula(ops, *inputs), **options)

    return Runtime(module.constant, function)


def start_tenon(threads: int, jit_compile: bool | None) -> Runtime:
    tenon = importlib.import_module("tenon")
    tenon.config.threading.set_intra_op_parallelism_threads(threads)
    options = {} if jit_compile is None else {"jit_compile": jit_compile}
    return traced(tenon, tenon.erf, **options)


def start_xla(threads: int) -> Runtime:
    tf = importlib.import_module("tensorflow")
    tf.config.threading.set_intra_op_parallelism_threads(threads)
    # AutoGraph's rewriting of the Python source would count against the first call.
    return traced(tf, tf.math.erf, jit_compile=True, autograph=False)


@dataclass(frozen=True)
class OnnxValue:
    """A value in an ONNX graph. Its operators add nodes."""

    graph: onnx.GraphProto
    name: str

    def apply(self, op: str, *others: Any, **attributes: Any) -> "OnnxValue":
        names = [self.name, *(self.name_of(other) for other in others)]
        result = f"value{len(self.graph.node)}"
        self.graph.node.append(onnx.helper.make_node(op, names, [result], **attributes))
        return OnnxValue(self.graph, result)

    def name_of(self, operand: "OnnxValue | float | list[int]") -> str:
        if isinstance(operand, OnnxValue):
            return operand.name
        name = f"constant{len(self.graph.initializer)}"
        array = np.array(operand, np.int64 if isinstance(operand, list) else np.float32)
        self.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
        return name

    __neg__ = partialmethod(apply, "Neg")
    __add__ = partialmethod(apply, "Add")
    __sub__ = partialmethod(apply, "Sub")
    __mul__ = partialmethod(apply, "Mul")
    __truediv__ = partialmethod(apply, "Div")

    def __getitem__(self, index: tuple[EllipsisType, slice]) -> "OnnxValue":
        part = index[1]
        stop = np.iinfo(np.int64).max if part.stop is None else part.stop
        return self.apply("Slice", [part.start or 0], [stop], [-1])


ONNX = Ops(
    exp=lambda x: x.apply("Exp"),
    erf=lambda x: x.apply("Erf"),
    sqrt=lambda x: x.apply("Sqrt"),
    maximum=lambda x, y: x.apply("Max", y),
    row_max=lambda x: x.apply("ReduceMax", [-1]),
    row_sum=lambda x: x.apply("ReduceSum", [-1]),
    row_mean=lambda x: x.apply("ReduceMean", [-1]),
    concat=lambda parts: parts[0].apply("Concat", *parts[1:], axis=-1),
    transpose=lambda x: x.apply("Transpose"),
)


def onnx_model(formula: Formula, shapes: dict[str, list[int]]) -> bytes:
    def declared(name: str, shape: list[int] | None) -> onnx.ValueInfoProto:
        return onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)

    graph = onnx.helper.make_graph([], "formula", [declared(*item) for item in shapes.items()], [])
    result = formula(ONNX, *(OnnxValue(graph, name) for name in shapes))
    graph.output.append(declared(result.name, None))
    opsets = [onnx.helper.make_opsetid("", OPSET)]
    return bytes(
        onnx.helper.make_model_gen_version(graph, opset_imports=opsets).SerializeToString()
    )


def start_onnxruntime(threads: int) -> Runtime:
    onnxruntime = importlib.import_module("onnxruntime")
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads

    def function(formula: Formula, inputs: list[Tensor]) -> Callable[..., Tensor]:
        shapes = {f"input{i}": tensor.shape() for i, tensor in enumerate(inputs)}
        model = onnx_model(formula, shapes)
        session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        outputs = [output.name for output in session.get_outputs()]

        def run(*tensors: Tensor) -> Tensor:
            return session.run_with_ort_values(outputs, dict(zip(shapes, tensors, strict=True)))[0]

        return run

    return Runtime(onnxruntime.OrtValue.ortvalue_from_numpy, function)
