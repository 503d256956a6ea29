import numpy as np
import onnx
import pytest
from support.command import parse_model
from support.cuda import stand_in
from support.kit import built_sample
from support.samples import Sample

PRODUCT = "(float[8, 64] x, float[64, 8] w) => (float[8, 8] y) { y = MatMul(x, w) }"
OPTIONS = ["--model", ".", "--onnx", "model.onnx", "--inputs", "inputs.npz", "--seconds", 0]
# Each product is of 1 and this, which TF32 and bfloat16 both round to 1. The sums are exact.
FINE = 1 + 2**-12


@pytest.fixture
def sample(tmp_path):
    onnx.save(parse_model(PRODUCT), tmp_path / "model.onnx")
    np.savez(tmp_path / "inputs.npz", x=np.full((8, 64), FINE, "f"), w=np.ones((64, 8), "f"))
    return Sample("device_report", tmp_path)


def rows(output):
    cells = [line.split(maxsplit=5) for line in output.splitlines()[1:]]
    return {(device, permitted): rest for device, permitted, *rest in cells}


def test_minilm_on_every_device(sample):
    table = rows(sample.online("--seconds", 0).stdout)
    assert {device for device, _ in table} == {"CPU:0", "REFERENCE:0"}
    milliseconds, error, fallbacks, used = table["CPU:0", "float32"]
    assert float(milliseconds) > 0
    assert 0 < float(error) < 1e-4
    assert (fallbacks[:2], used) == ("0/", "float32")


def test_tf32_shows_in_the_error(sample):
    sample.environment |= stand_in(gpus="9.0,7.5")
    table = rows(sample.text(*OPTIONS, "--device", "CUDA:0", "--device", "CUDA:1"))
    assert {device for device, _ in table} == {"CUDA:0", "CUDA:1"}
    assert float(table["CUDA:0", "float32"][1]) == float(table["CUDA:1", "float32"][1]) == 0
    assert float(table["CUDA:0", "tf32"][1]) == pytest.approx(1 - 1 / FINE, rel=0.05)
    assert "tf32" in table["CUDA:0", "tf32"][3]
    assert ("CUDA:1", "tf32") not in table


def test_a_device_that_needs_lower_precision_says_so(sample):
    sample.environment["TENON_PLUGIN_PATH"] = str(built_sample("graph_compiler"))
    table = rows(sample.text(*OPTIONS))
    assert table["NPU:0", "float32"][0] == "failed:"
    assert float(table["NPU:0", "bfloat16"][1]) == pytest.approx(1 - 1 / FINE, rel=0.05)
    assert "bfloat16" in table["NPU:0", "bfloat16"][3]
    assert float(table["CPU:0", "float32"][1]) == 0


def test_bad_input_is_named(sample, tmp_path):
    assert "the devices are CPU:0" in sample.error(*OPTIONS, "--device", "NPU")
    np.savez(tmp_path / "inputs.npz", x=np.ones((8, 64), "f"))
    assert "'w'" in sample.error(*OPTIONS)
