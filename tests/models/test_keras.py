"""Keras's exports against TensorFlow's outputs; see tools/keras_models/catalogue.py."""

import importlib.util
import shutil
from collections import Counter

import numpy as np
import pytest
from keras_models import catalogue
from models.measure import differences
from support.one_node import WAYS
from support.real_models import fetch

import tenon

WHOLE = list(catalogue.WHOLE) if importlib.util.find_spec("tensorflow") else []

LAYER_NORM = "Reduce Div Sub Mul Reduce Div Add Sqrt Div Mul Add"  # the op's own decomposition
STEPS = {
    "mobile": {"FusedConv": 3, "FusedMatMul": 1},
    "residual": {"FusedConv": 2, "MaxPool": 1, "FusedMatMul": 1},
    "excited": {"FusedConv": 5, "Mul": 1, "FusedMatMul": 1},
    "encoder": {"FusedMatMul": 12, "attention": 2, LAYER_NORM: 4},
    "MobileNetV2": {"FusedConv": 52, "FusedMatMul": 1},
    "ResNet50": {"FusedConv": 53, "MaxPool": 1, "FusedMatMul": 1},
    "EfficientNetB0": {"FusedConv": 81, "Mul": 16, "Reduce Div": 17, "FusedMatMul": 1},
    "Encoder": {"FusedMatMul": 36, "attention": 6, LAYER_NORM: 12},
}
# At the two ends: scaling pixels, looking up tokens, the global pool, the softmax.
OTHER_STEPS = 4
STEPS_IN_AN_LSTM = 10


def samples(folder):
    """Pairs of inputs and TensorFlow's outputs."""
    return [
        (dict(np.load(inputs)), dict(np.load(folder / inputs.name.replace("in", "out"))))
        for inputs in sorted(folder.glob("inputs*.npz"))
    ]


def check(model, folder):
    pairs = samples(folder)
    assert len(pairs) >= 2
    for inputs, expected in pairs:
        actual = model.run(inputs)
        assert actual.keys() == expected.keys()
        assert max(differences(actual, expected).values()) < 1e-4
    # A network that ignored its input would prove little.
    (rows,) = pairs[-1][1].values()
    assert np.abs(rows[0] - rows[1]).max() > 0.01 * np.abs(rows).max()


def check_steps(name, model, folder):
    steps = model.profile(samples(folder)[-1][0])
    slow = [step.op for step in steps if step.device.startswith("REFERENCE")]
    if name.lower().startswith("text"):
        # The words are compared with the padding's token, once.
        assert slow == ["Equal"]
        in_loops = [step for step in steps if step.depth > 0]
        assert sum(step.kernel == "packed_matmul" for step in in_loops) == 4
        assert sum("Tanh" in step.fused_ops for step in in_loops) == 2
        assert len(in_loops) <= 2 * STEPS_IN_AN_LSTM
        return
    assert slow == []
    # By its op; a fused loop by its parts.
    counts = Counter(" ".join(step.fused_ops) or step.op for step in steps)
    counts["attention"] = sum(step.kernel.startswith("blocked_attention") for step in steps)
    expected = STEPS[name.removesuffix("-keras2")]
    assert {kind: counts[kind] for kind in expected} == expected
    assert len(steps) <= sum(expected.values()) + OTHER_STEPS


@pytest.fixture(params=catalogue.MINIATURES)
def miniature(request, tmp_path):
    folder = tmp_path / request.param
    shutil.unpack_archive(catalogue.MINIATURES_FOLDER / f"{request.param}.tar.xz", folder)
    return folder


@pytest.mark.parametrize("way", WAYS, ids=str)
def test_a_miniature_matches_tensorflow_from_one_load(miniature, way):
    check(tenon.load(miniature / "model", threads=1, **way), miniature)


def test_a_miniature_reaches_the_fused_kernels(miniature):
    check_steps(miniature.name, tenon.load(miniature / "model", "CPU", threads=1), miniature)


@pytest.mark.parametrize("name", WHOLE)
def test_a_whole_network_matches_tensorflow_from_one_load(name):
    folder = fetch(lambda: catalogue.whole(name))
    model = tenon.load(folder / "model", "CPU")
    check(model, folder)
    check_steps(name, model, folder)
