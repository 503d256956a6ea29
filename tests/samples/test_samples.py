import re
import subprocess

import numpy as np
import pytest
from support.command import BUILD, ROOT, assert_close
from support.cuda import stand_in
from support.peer import peer

DIGITS = ROOT / "samples" / "digits"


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


def sample(tenon, name, *arguments):
    tenon.program = BUILD / "samples" / name
    return tenon.call(*arguments)


def test_load_plugin(tenon):
    result = sample(tenon, "load_plugin", BUILD / "tests" / "libtenon_tiny.so")
    assert result.returncode == 0, result.stderr
    assert "Loaded 'tiny', with kernels for: Neg\n" in result.stdout
    assert "{{-7, -10}, {-15, -22}}" in result.stdout
    assert "MatMul ran on CPU:0\n    Neg ran on TINY:0" in result.stdout
    reference = sample(tenon, "load_plugin", BUILD / "lib" / "tenon" / "libtenon_reference.so")
    assert "determinism: true\n  tf32: false" in reference.stdout
    assert "not a shared object" in sample(tenon, "load_plugin", __file__).stderr


def test_select_device(tenon):
    assert sample(tenon, "select_device").stdout.startswith("CPU:0 ")
    by_name = sample(tenon, "select_device", "/device:reference:0").stdout
    assert by_name.startswith("REFERENCE:0 ")
    assert by_name.endswith("{{25}}\n")
    assert sample(tenon, "select_device", "--with", "determinism").stdout.startswith("CPU:0 ")
    nothing = sample(tenon, "select_device", "--with", "tf32")
    assert nothing.returncode == 1
    assert "no device has 'tf32'; tried CPU:0, REFERENCE:0" in nothing.stderr
    assert "the devices are CPU:0" in sample(tenon, "select_device", "NPU").stderr


def test_select_device_finds_a_gpu_by_capability(tenon):
    tenon.environment |= stand_in(gpus="7.5,9.0")
    assert sample(tenon, "select_device", "--with", "tf32").stdout.startswith("CUDA:1 ")


def test_tf32_precision(tenon):
    def results(*arguments):
        lines = sample(tenon, "tf32_precision", *arguments).stdout.splitlines()
        return lines[0], *(float(line.split()[1]) for line in lines[1:])

    full = pytest.approx(1024.1, abs=0.02)
    assert results() == ("REFERENCE:0 has TF32", 1024, full)
    assert results("CPU") == ("CPU:0 has no TF32", full, full)


def test_guarantee_const(tenon):
    output = sample(tenon, "guarantee_const").stdout
    assert re.findall(r"y = (\S+)", output) == ["2", "2", "3", "3"]
    assert output.endswith("traces: 1\n")
