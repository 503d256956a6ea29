"""A mistyped name gets the nearest one, from the command and from Python."""

import re
import shlex

import numpy as np
import pytest
from support.manual import DIGITS, TENSORFLOW, Reader

import tenon as runtime

MODEL = DIGITS / "digits.onnx"
IMAGES = np.zeros((1, 1, 8, 8), np.float32)


@pytest.fixture(scope="module")
def reader(tmp_path_factory):
    reader = Reader(tmp_path_factory.mktemp("reader"))
    reader.add_own_files()
    return reader


def hints_in(message):
    return re.findall(r"\(did you mean '(.*?)'\?\)", message)


@pytest.mark.parametrize(
    ("line", "status", "meant"),
    [
        ("rnu model.onnx", 2, "run"),
        ("device", 2, "devices"),
        ("new_plugin a b", 2, "new-plugin"),
        ("--verison", 2, "--version"),
        ("run --devcie CPU model.onnx", 2, "--device"),
        ("run model.onnx --no-optimise", 2, "--no-optimize"),
        ("run model.onnx --thread=1", 2, "--threads"),
        ("run model.onnx -device CPU", 2, "--device"),
        ("run --jsno", 2, "--json"),  # though the model is missing too
        ("run model.onnx --fallback wran", 2, "warn"),
        ("run model.onnx --precision fp16", 2, "f16"),
        ("run model.onnx --device referense", 1, "REFERENCE"),
        ("run model.onnx --device /cup:0", 1, "CPU"),
        ("run model.onnx --device atuo", 1, "auto"),
        ("compare model.onnx --against REF", 1, "REFERENCE"),
        ("run model.onnx --input Images=images.npy", 1, "images"),
        ("bench model.onnx --shape imgaes=1x1x8x8", 1, "images"),
        ("explain model.onnx --const image", 1, "images"),
        ("run saved_model --signature serving", 1, "serving_default"),
        ("run saved_model --fetch cals", 1, "calls"),
        ("run frozen.pb --fetch havles:1", 1, "halves"),
        ("run frozen.pb --feed prodcut --fetch y", 1, "product"),
        ("devices --option refrence.emulate_tf32=1", 1, "reference"),
        ("devices --option reference.emulate_tf23=1", 1, "emulate_tf32"),
        ("devices --option cpu.instructionset=AVX2", 1, "instruction_set"),
        # Nothing is near, or the name is right.
        ("frobnicate", 2, None),
        ("run model.onnx --colour", 2, None),
        ("run model.onnx --device ABACUS", 1, None),
        ("run model.onnx --device CPU:7", 1, None),
        ("run saved_model --input z=x.npy", 1, None),
        ("devices --option reference.emulate_tf32=maybe", 1, None),
        ("devices --option reference.option=1", 1, None),
    ],
)
def test_the_command(line, status, meant, reader):
    result = reader.call("tenon", *shlex.split(line))
    assert result.returncode == status, result.stdout
    assert result.stdout.startswith("error: ")
    assert hints_in(result.stdout) == ([meant] if meant else [])


def test_an_option_in_the_wrong_place(tenon):
    assert "'--seconds'; it is for bench" in tenon.call("run", "m", "--seconds", "1").stderr
    assert "'--json'; it goes after the command" in tenon.call("--json", "devices").stderr


def test_no_command_gives_the_help(tenon):
    assert tenon.call().stderr.partition("Options:")[2] == tenon.text("-h").partition("Options:")[2]


@pytest.mark.parametrize(
    ("mistake", "meant"),
    [
        (lambda: runtime.load(MODEL, device="cpu0"), "CPU"),
        (lambda: runtime.load(MODEL, devcie="CPU"), "device"),
        (lambda: runtime.load(MODEL, jit=True), "jit_compile"),
        (lambda: runtime.function(jit_complie=True), "jit_compile"),
        (lambda: runtime.load(MODEL, dims={"bacth": 1}), "batch"),
        (lambda: runtime.load(MODEL, shapes={"image": [1, 1, 8, 8]}), "images"),
        (lambda: runtime.load(MODEL, fallback="eror"), "error"),
        (lambda: runtime.load(MODEL, precision="bflaot16"), "bfloat16"),
        (lambda: runtime.load(MODEL).run({"image": IMAGES}), "images"),
        (lambda: runtime.load(MODEL).run([IMAGES], {"probabilites": IMAGES}), "probabilities"),
        (lambda: runtime.load(TENSORFLOW / "saved_model", signature="default"), "serving_default"),
        (lambda: runtime.load(b"tenon_graph 1 input %x: flaot32[] return %x"), "float32"),
        (lambda: runtime.load(b"tenon_graph 1 input %x: int8[] %y = RELU(%x) return %y"), "Relu"),
        (lambda: runtime.config.find_device("referenc"), "REFERENCE"),
        (lambda: runtime.config.set_plugin_option("reference.tf32", 1), "emulate_tf32"),
    ],
)
def test_python(mistake, meant):
    with pytest.raises((runtime.errors.OpError, TypeError, ValueError)) as raised:
        mistake()
    assert hints_in(str(raised.value)) == [meant]


@pytest.mark.parametrize(
    ("typed", "names", "meant"),
    [
        ("input_id", ["input_mask", "input_ids_2", "input_ids"], "input_ids"),
        ("past.10.key", ["past.1.key", "past_10.key"], "past.1.key"),  # the first of equals
        ("ids", ["token_type_ids", "input_ids"], "input_ids"),
        ("abcdef", ["badcef"], "badcef"),
        ("abcdef", ["badcfe"], None),
        ("X", ["y", "x"], "x"),
        ("x", ["y", "max"], None),
        ("", ["", "a"], None),
        ("", ["a"], None),
        ("a", [], None),
        ("a" * 10**6, ["a" * 10**6 + "b"], None),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_is_near(typed, names, meant):
    assert hints_in(runtime._core.did_you_mean(typed, names)) == ([meant] if meant else [])
