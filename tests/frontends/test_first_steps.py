"""What a new user tries, having seen the command's way in Python or Python's in the command."""

import sys

import pytest
from support.manual import DIGITS, Reader

import tenon as runtime

MODEL = DIGITS / "digits.onnx"


@pytest.mark.parametrize("command", [[], ["run"], ["devices"]])
def test_help_is_also_a_word(command, tenon):
    assert tenon.text("help", *command) == tenon.text(*command, "--help")


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        (["run", "m", "--threads", "all"], "expected a number of 0 or more, got 'all'"),
        (["bench", "m", "--seconds", "nan"], "expected a number of 0 or more, got 'nan'"),
        (["check", "p", "--timeout", "0"], "expected a number above 0, got '0'"),
        (["run", "m", "--input", "inputs.npz"], "--inputs takes a file of named tensors"),
    ],
)
def test_a_wrong_value(arguments, problem, tenon):
    result = tenon.call(*arguments)
    assert result.returncode == 2
    assert problem in result.stderr


@pytest.mark.parametrize("spelling", ["bf16", "bfloat16"])
def test_both_spellings_of_a_precision_reach_a_device_that_needs_it(spelling, tmp_path):
    reader = Reader(tmp_path)
    reader.environment["TENON_PLUGIN_PATH"] = "build/samples/libtenon_graph_compiler.so"
    reader.run("tenon", "bench", MODEL, "--seconds=0", "--device=NPU", f"--precision={spelling}")
    script = f"import tenon; print(tenon.load('{MODEL}', 'NPU', precision='{spelling}').device)"
    assert reader.run(sys.executable, "-c", script).endswith("NPU:0\n")


def test_a_switch_is_not_a_word_in_python():
    with pytest.raises(TypeError, match="tf32 is True or False, not 'off'"):
        runtime.load(MODEL, tf32="off")


def test_a_model_prints_what_it_takes_and_gives():
    assert repr(runtime.load(MODEL, "CPU")) == (
        "<Model on CPU:0: [<images: float32[batch, 1, 8, 8]>] -> "
        "[<probabilities: float32[batch, 10]>]>"
    )


@pytest.mark.skipif(not runtime.test.is_built_with_cuda(), reason="there is no CUDA plugin")
def test_cudas_switches_take_pythons_truth_values():
    runtime.config.set_plugin_option("cuda.graphs", False)
    runtime.config.set_plugin_option("cuda.graphs", True)
    with pytest.raises(runtime.errors.InvalidArgumentError, match="expected on or off"):
        runtime.config.set_plugin_option("cuda.graphs", 2)
