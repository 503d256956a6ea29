"""Runs a small ONNX model in each way that it can be run."""

import numpy as np
from support.command import assert_close
from support.peer import peer

WAYS = [["--device", "CPU"], ["--device", "CPU", "--no-optimize"], ["--device", "REFERENCE"]]


def ints(*values):
    return np.array(values, np.int64)


def check(tenon, model, inputs, expected=None):
    """Compares the outputs with ONNX Runtime's, or the output `y` with `expected`."""
    path = tenon.save(model)
    outputs = peer(path)(inputs) if expected is None else {"y": expected}
    for way in WAYS:
        actual = tenon.run(path, inputs, *way)
        for name, value in outputs.items():
            assert_close(actual[name], value, 1e-5)
