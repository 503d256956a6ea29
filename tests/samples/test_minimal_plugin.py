"""samples/plugins/minimal, built out of tree."""

import model_zoo
import numpy as np
import pytest
from support.command import ROOT, assert_close, floats
from support.kit import built_sample, run

SOURCE = ROOT / "samples" / "plugins" / "minimal" / "minimal.c"


def on_minimal():
    return ["--plugin", built_sample("minimal"), "--device", "MINIMAL"]


def test_it_is_short_and_needs_only_the_c_library():
    assert len(SOURCE.read_text().splitlines()) < 120
    lines = run("readelf", "--dynamic", built_sample("minimal")).splitlines()
    needed = {line.split()[-1] for line in lines if "(NEEDED)" in line}
    assert needed <= {"[libc.so.6]", "[libm.so.6]"}


def test_it_runs_minilm_by_fallback(tenon):
    try:
        model = model_zoo.minilm()
    except model_zoo.UnavailableError as error:
        pytest.skip(str(error))
    mask = (np.arange(11) < np.array([[11], [6]])).astype(np.int64)
    ids = np.random.default_rng(0).integers(1000, 30000, mask.shape) * mask
    inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
    expected = tenon.run(model, inputs, "--device", "CPU")["last_hidden_state"]
    assert_close(tenon.run(model, inputs, *on_minimal())["last_hidden_state"], expected)

    # Given inputs, `explain` lists the steps that a run took.
    steps = tenon.json("explain", model, "--inputs", "inputs.npz", *on_minimal())["steps"]
    assert [step["op"] for step in steps if step["device"] == "MINIMAL:0"] == ["Softmax"] * 6


def test_its_kernel_follows_the_op_at_the_extremes(tenon):
    model = "(float[R, 2] x) => (float[R, 2] y) { y = Softmax(x) }"
    x = floats([1000, 1000], [0, -np.inf], [np.nan, 1], [np.inf, 1], [-np.inf, -np.inf])
    y = tenon.run(model, {"x": x}, *on_minimal(), "--fallback", "error")["y"]
    np.testing.assert_array_equal(y, [[0.5, 0.5], [1, 0], *[[np.nan, np.nan]] * 3])


def test_it_declines_another_axis(tenon):
    model = "(float[2, 3] x) => (float[2, 3] y) { y = Softmax<axis = 0>(x) }"
    x = np.zeros((2, 3), np.float32)
    assert (tenon.run(model, {"x": x}, *on_minimal())["y"] == 0.5).all()
    error = tenon.refusal(model, {"x": x}, *on_minimal(), "--fallback", "error")
    assert "MINIMAL:0 cannot run" in error
