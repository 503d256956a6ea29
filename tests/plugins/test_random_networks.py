"""Random networks, optimised in float32 on the CPU, against REFERENCE's unoptimised float64.

tests/plugins/cpu_random_graphs_test.cc has the graphs that must agree exactly.
"""

import os

import numpy as np
from support.random_networks import Network

import tenon

COUNT = int(os.environ.get("TENON_RANDOM_GRAPHS", 300))
TOLERANCE = 1e-4


def run(network, device, optimize):
    return tenon.load(network.model(), device, optimize=optimize).run(network.inputs)


def error_of(actual, expected):
    """Inputs and weights are near 1, so a smaller result is what is left of a cancellation."""
    assert {name: y.shape for name, y in actual.items()} == {
        name: y.shape for name, y in expected.items()
    }
    return np.max(
        [np.abs(actual[name] - y).max() / max(np.abs(y).max(), 1) for name, y in expected.items()]
    )


def test_they_match_float64():
    errors, steep = [], []
    for seed in range(COUNT):
        network = Network(seed, "f4")
        expected = run(Network(seed, "f8"), "REFERENCE", False)
        error = error_of(run(network, "CPU", True), expected)
        if error <= TOLERANCE:
            errors.append(error)
            continue
        # A norm of nearly equal numbers is nearly a step, where float32 as written is off too.
        assert error <= 10 * error_of(run(network, "REFERENCE", False), expected), f"seed {seed}"
        steep.append(seed)
    print(f"{len(errors)} networks are within {max(errors):.1e}; these are too steep: {steep}")
    assert len(steep) <= COUNT // 200
