"""Loads a small ONNX model once in each way that it can be run, and compares its runs."""

import re

import numpy as np
from onnx import numpy_helper
from support.command import BUILD, assert_close, parse_model
from support.peer import peer

import tenon

YES, NO = np.array(True), np.array(False)


def to_bytes(model, opset=17):
    return (parse_model(model, opset) if isinstance(model, str) else model).SerializeToString()


def load(model, **options):
    return tenon.load(to_bytes(model), **({"device": "CPU"} | options))


def in_each_way(model):
    """DEFERRED has its own memory and few kernels, so values cross to the host and back."""
    tenon.config.load_plugin(BUILD / "tests" / "libtenon_deferred.so")
    yield load(model)
    yield load(model, optimize=False)
    yield load(model, device="REFERENCE")
    yield load(model, device="DEFERRED", fallback="allow")


def assert_same(actual, expected, tolerance=1e-5):
    if expected is None:
        assert actual is None
    elif isinstance(expected, list):
        assert isinstance(actual, list)
        for ours, theirs in zip(actual, expected, strict=True):
            assert_same(ours, theirs, tolerance)
    elif expected.dtype.kind == "f":
        assert_close(actual, expected, tolerance)
    else:
        np.testing.assert_array_equal(actual, expected, strict=True)


def check(model, *runs, expected=None, tolerance=1e-5):
    """Makes the runs, twice over. `expected` gives outputs for inputs; by default ONNX Runtime."""
    expected = expected or peer(to_bytes(model))
    answers = [expected(inputs) for inputs in runs]
    for loaded in in_each_way(model):
        for inputs, answer in [*zip(runs, answers, strict=True)] * 2:
            outputs = loaded.run(inputs)
            for name, value in answer.items():
                assert_same(outputs[name], value, tolerance)


def ops_run(model, inputs):
    model.run(inputs)
    return [step.op for step in model.profile(inputs)]


def noise(*shape):
    return np.random.default_rng([len(shape), *shape]).standard_normal(shape, np.float32)


def branch(condition, then, otherwise, result="y"):
    """Each branch is the text of nodes that make `r`, which is renamed to be unique."""
    graphs = [
        f"{name}_branch = g () => ({result}_{name}) {{ "
        + re.sub(r"\br =", f"{result}_{name} =", text)
        + " }"
        for name, text in (("then", then), ("else", otherwise))
    ]
    return f"{result} = If({condition}) <{', '.join(graphs)}>"


def with_weights(graph, **weights):
    model = parse_model(graph)
    model.graph.initializer.extend(numpy_helper.from_array(v, k) for k, v in weights.items())
    return model


def both(**inputs):
    return [inputs | {"c": YES}, inputs | {"c": NO}]
