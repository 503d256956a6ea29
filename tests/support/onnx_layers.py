"""Compares many ONNX nodes at once with another implementation."""

import itertools

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator
from support.command import assert_close, parse_model
from support.onnx_cases import WAYS
from support.peer import peer


def noise(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).uniform(-1, 1, shape).astype(np.float32)


def each(template, **choices):
    """The template, filled in with every combination of the choices."""
    rows = itertools.product(*choices.values())
    return [template.format(**dict(zip(choices, row, strict=True))) for row in rows]


def model_of(nodes, inputs, parameters=None, opset=22, fed=False):
    """A model whose outputs are all that the nodes make. Each is `Op<...>(...)` or `a, b = Op...`.

    Every dimension of the inputs is symbolic. The parameters are constants, unless they are `fed`.
    """
    named = [n if " = " in n else f"y{i} = {n}" for i, n in enumerate(nodes)]
    model = parse_model(f"() => () {{ {'  '.join(named)} }}", opset, ir_version=10)
    del model.opset_import[1:]
    graph = model.graph
    for name, array in (inputs | (parameters or {})).items():
        if name in inputs or fed:
            dims = [f"{name}{i}" for i in range(array.ndim)] if name in inputs else array.shape
            element = onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
            graph.input.append(onnx.helper.make_tensor_value_info(name, element, dims))
        else:
            graph.initializer.append(onnx.numpy_helper.from_array(array, name))
    for node in graph.node:
        graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, node.output))
    return model


def by_runtime(model, inputs):
    return peer(model.SerializeToString())(inputs)


def by_evaluator(model, inputs):
    evaluator = ReferenceEvaluator(model)
    return dict(zip(evaluator.output_names, evaluator.run(None, inputs), strict=True))


def known(*arrays):
    """An oracle that gives these, in the order of the outputs."""
    return lambda model, _: dict(zip([o.name for o in model.graph.output], arrays, strict=True))


def compare(tenon, nodes, inputs, parameters=None, opset=22, oracle=by_runtime):
    """Runs the nodes each way, and on the CPU also with their parameters fed."""
    model = model_of(nodes, inputs, parameters, opset)
    expected = oracle(model, inputs)
    runs = [(model, inputs, way) for way in WAYS]
    if parameters:
        runs.append(
            (model_of(nodes, inputs, parameters, opset, True), inputs | parameters, WAYS[0])
        )
    for version, feed, way in runs:
        actual = tenon.run(version, feed, "--threads", "1", *way)
        for text, node in zip(nodes, model.graph.node, strict=True):
            for name in node.output:
                try:
                    if expected[name].dtype.kind == "f":
                        assert_close(actual[name], expected[name], 1e-5)
                    else:
                        np.testing.assert_array_equal(actual[name], expected[name], strict=True)
                except AssertionError as error:
                    raise AssertionError(f"{text}, {way}, fed {list(feed)}: {error}") from None


def refusal(tenon, node, inputs, parameters=None, opset=22):
    return tenon.refusal(model_of([node], inputs, parameters, opset), inputs)


def steps(tenon, nodes, inputs, parameters=None):
    """The CPU's steps, where only the last node's result is an output."""
    model = model_of(nodes, inputs, parameters)
    del model.graph.output[:-1]
    np.savez(tenon.folder / "inputs.npz", **inputs)
    return tenon.json("explain", tenon.save(model), "--inputs", "inputs.npz")["steps"]
