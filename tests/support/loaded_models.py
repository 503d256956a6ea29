"""Loads a small ONNX model once in each way that it can be run, and compares its runs."""

import numpy as np
from support.command import BUILD, assert_close, parse_model
from support.peer import peer

import tenon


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
