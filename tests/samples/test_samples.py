import subprocess
import sys

import numpy as np
import pytest
from support.command import BUILD, ROOT, assert_close
from support.peer import peer

DIGITS = ROOT / "samples" / "digits"
HUB_UNAVAILABLE = 3


@pytest.mark.parametrize("device", ["CPU", "REFERENCE"])
def test_digits(device, tenon):
    model, examples = DIGITS / "digits.onnx", DIGITS / "examples.npz"
    command = [BUILD / "samples" / "digits", model, examples, device]
    lines = subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()
    assert lines[-2].split() == list("0123456789")
    inputs = dict(np.load(examples))
    actual = tenon.run(model, inputs, "--device", device)["probabilities"]
    assert_close(actual, peer(model)(inputs)["probabilities"])
    assert model.stat().st_size < 200_000


def test_rank_sentences():
    script = ROOT / "samples" / "rank_sentences" / "rank_sentences.py"
    sentences = [
        "A cat sat.",
        "Taxes are due in April.",
        "The kitten is sitting down.",
        "It snows.",
    ]
    command = [sys.executable, script, "--tenon", BUILD / "bin" / "tenon", *sentences]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode == HUB_UNAVAILABLE:
        pytest.skip(result.stderr)
    assert result.returncode == 0, result.stderr
    assert result.stdout.splitlines()[1].endswith("The kitten is sitting down.")
