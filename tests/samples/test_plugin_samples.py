"""The samples custom_op and graph_compiler, built out of tree and used through the command."""

import numpy as np
import onnx
import pytest
from support.command import assert_close
from support.kit import built_sample

RANDOM = np.random.default_rng(0)
LAYERS = """(float[n, 6] x, float[6, 6] w, float[6] b) => (float[n, 6] y) {
    product = MatMul(x, w)  biased = Add(product, b)  hidden = Relu(biased)
    wave = Sin(hidden)  cheap = Mul(wave, b)  ripple = Cos(cheap)
    mixed = MatMul(ripple, w)  sum = Add(mixed, hidden)  y = Tanh(sum)
}"""
INPUTS = {
    name: RANDOM.uniform(-1, 1, shape).astype(np.float32)
    for name, shape in {"x": (5, 6), "w": (6, 6), "b": (6,)}.items()
}


def swiglu_model(width, attributes=""):
    return onnx.parser.parse_model(f"""<ir_version: 8, opset_import: ["com.example": 1]>
        model (float[n, {width}] x) => (float[n, half] y) {{
            y = com.example.SwiGlu {attributes} (x)
        }}""")


@pytest.mark.parametrize("width", ["6", "width"])
@pytest.mark.parametrize(("attributes", "beta"), [("", 1), ("<beta = 2.5>", 2.5)])
def test_a_model_calls_the_custom_op(tenon, width, attributes, beta):
    a, b = np.split(INPUTS["x"], 2, axis=1)
    options = ["--plugin", built_sample("custom_op"), "--fallback", "error"]
    y = tenon.run(swiglu_model(width, attributes), {"x": INPUTS["x"]}, *options)["y"]
    assert_close(y, a * b / (1 + np.exp(-beta * b)), 1e-6)


def test_misuses_of_the_custom_op_are_named(tenon):
    odd = {"x": np.ones((2, 3), np.float32)}
    assert "unsupported ops: com.example.SwiGlu" in tenon.refusal(swiglu_model("width"), odd)
    tenon.environment["TENON_PLUGIN_PATH"] = str(built_sample("custom_op"))
    assert "must have an even size" in tenon.refusal(swiglu_model("width"), odd)
    assert "'gamma' is not supported" in tenon.refusal(swiglu_model(2, "<gamma = 1.0>"))
    assert "'beta' has the wrong type" in tenon.refusal(swiglu_model(2, "<beta = 1>"))


@pytest.fixture
def npu(tenon):
    """The options that choose it."""
    tenon.environment["TENON_PLUGIN_PATH"] = str(built_sample("graph_compiler"))
    tenon.environment["TENON_KERNEL_CACHE"] = str(tenon.folder / "cache")
    return ["--device", "NPU", "--precision", "bf16", "--const", "w", "--jit", "off"]


def test_the_npu_is_used_only_when_bfloat16_is_permitted(tenon, npu):
    for options in ([], ["--precision", "f16"]):
        assert "--precision bf16" in tenon.refusal(LAYERS, INPUTS, "--device", "NPU", *options)
    exact = tenon.run(LAYERS, INPUTS)["y"]
    rounded = tenon.run(LAYERS, INPUTS, *npu)["y"]
    assert_close(rounded, exact, 16 * 2**-8)
    assert not (rounded.view(np.uint32) & 0xFFFF).any()


def test_partitions_are_compiled_once_for_each_shape(tenon, npu):
    def steps(rows):
        return tenon.json("explain", tenon.save(LAYERS), "--shape", f"x={rows}x6", *npu)["steps"]

    def algorithms(rows):
        return [step["algorithm"] for step in steps(rows) if step["op"] == "Partition"]

    assert algorithms(5) == ["compiled"] * 2
    assert algorithms(5) == ["from the cache"] * 2
    assert algorithms(7) == ["compiled"] * 2
    assert [(s.get("fused_ops", s["op"]), s["device"], s["precision"]) for s in steps(5)] == [
        (["MatMul", "Add", "Relu"], "NPU:0", "bfloat16"),
        ("Sin", "CPU:0", "float32"),
        ("Mul", "CPU:0", "float32"),
        ("Cos", "CPU:0", "float32"),
        (["MatMul", "Add", "Tanh"], "NPU:0", "bfloat16"),
    ]
