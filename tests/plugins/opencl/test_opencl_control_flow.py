"""Subgraphs on the OpenCL device, with no op left to the host."""

import numpy as np
import pytest
from frontends.test_control_flow_command import INPUTS, NESTED, ROWS
from plugins.opencl.test_opencl_command import PLUGIN, STRICT, with_drivers
from support.command import assert_close
from support.peer import peer

pytestmark = pytest.mark.skipif(not PLUGIN.exists(), reason="the OpenCL plugin was not built")


def test_a_branch_in_a_loop(tenon):
    outputs = with_drivers(tenon).run(NESTED, INPUTS, *STRICT)
    np.testing.assert_array_equal(outputs["all"], ROWS)
    steps = tenon.json("explain", "model.onnx", *STRICT)["steps"]
    assert {step["device"] for step in steps if step["op"] in ("Add", "Sub")} == {"OPENCL:0"}


@pytest.mark.parametrize("guarantees", [[], ["--const", "w", "--const", "r"]])
def test_a_recurrent_layer(tenon, guarantees):
    model = tenon.save(
        """(float[t, 2, 3] x, float[1, 32, 3] w, float[1, 32, 8] r) => (float[t, 1, 2, 8] y) {
          y = LSTM<hidden_size = 8>(x, w, r) }"""
    )
    random = np.random.default_rng(0)
    shapes = {"x": (5, 2, 3), "w": (1, 32, 3), "r": (1, 32, 8)}
    inputs = {name: random.standard_normal(shape, np.float32) for name, shape in shapes.items()}
    outputs = with_drivers(tenon).run(model, inputs, *STRICT, *guarantees)
    assert_close(outputs["y"], peer(model)(inputs)["y"], 1e-5)
