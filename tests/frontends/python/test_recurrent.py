"""RNN, GRU and LSTM, against ONNX Runtime."""

import numpy as np
import pytest
from onnx import helper, numpy_helper
from support.loaded_models import check, load, noise, to_bytes
from support.peer import peer

import tenon

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
FEATURES, HIDDEN = 3, 5
OPERANDS = ["x", "w", "r", "b", "lens", "h", "c", "p"]


class Layer:
    def __init__(self, op, absent=(), fed=(), opset=17, dtype=np.float32, **attributes):
        self.directions = 2 if attributes.get("direction") == "bidirectional" else 1
        self.dtype = dtype
        width = GATES[op] * HIDDEN
        shapes = {"w": (width, FEATURES), "r": (width, HIDDEN), "b": (2 * width,), "p": (15,)}
        names = ["" if name in absent else name for name in OPERANDS[: 8 if op == "LSTM" else 6]]
        weights = {
            name: (0.5 * noise(self.directions, *shape)).astype(dtype)
            for name, shape in shapes.items()
            if name in names
        }
        self.fed = {name: weights.pop(name) for name in fed}
        self.names = [name for name in names if name and name not in weights]
        outputs = ["y", "yh", "yc"][: 3 if op == "LSTM" else 2]
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        ranks = {name: value.ndim for name, value in self.inputs([1]).items()}
        graph = helper.make_graph(
            [helper.make_node(op, names, outputs, hidden_size=HIDDEN, **attributes)],
            "layer",
            [
                helper.make_tensor_value_info(name, 6 if name == "lens" else kind, [None] * rank)
                for name, rank in ranks.items()
            ],
            [helper.make_tensor_value_info(name, kind, None) for name in outputs],
            [numpy_helper.from_array(value, name) for name, value in weights.items()],
        )
        imports = [helper.make_opsetid("", opset)]
        self.model = helper.make_model(graph, opset_imports=imports, ir_version=8)

    def inputs(self, lens, steps=None):
        state = noise(self.directions, len(lens), HIDDEN).astype(self.dtype)
        x = noise(max(lens) if steps is None else steps, len(lens), FEATURES).astype(self.dtype)
        known = {"x": x, "lens": np.array(lens, np.int32), "h": state, "c": -state} | self.fed
        return {name: known[name] for name in self.names}

    def check(self):
        check(self.model, *map(self.inputs, ([4, 2, 0], [1], [7, 7])), tolerance=2e-5)


@pytest.mark.parametrize("op", GATES)
@pytest.mark.parametrize("direction", ["forward", "reverse", "bidirectional"])
@pytest.mark.parametrize("absent", [(), ("b", "lens", "h", "c", "p")])
def test_directions_and_optional_inputs(op, direction, absent):
    Layer(op, absent, direction=direction).check()


@pytest.mark.parametrize(
    ("op", "options"),
    [
        ("GRU", {"linear_before_reset": 1}),
        ("GRU", {"linear_before_reset": 1, "absent": ["b"]}),
        ("LSTM", {"input_forget": 1}),
        *((op, {"clip": 0.4}) for op in GATES),
        *((op, {"fed": ["w", "r", "b"], "opset": 7}) for op in GATES),
        (
            "GRU",
            {"direction": "bidirectional", "activations": ["Sigmoid", "Relu", "Tanh", "Softsign"]},
        ),
        (
            "LSTM",
            {
                "activations": ["HardSigmoid", "LeakyRelu", "ScaledTanh"],
                "activation_alpha": [0.3, 0.1, 1.5],
                "activation_beta": [0.4, 0.7],
            },
        ),
        *(
            ("RNN", {"activations": [name], "activation_alpha": [0.3], "activation_beta": [0.1]})
            for name in ["Affine", "ThresholdedRelu", "Elu", "Softplus"]
        ),
    ],
    ids=str,
)
def test_attributes(op, options):
    Layer(op, **options).check()


@pytest.mark.parametrize("op", GATES)
def test_the_batch_may_come_first(op):
    plain, swapped = (Layer(op, direction="bidirectional", layout=layout) for layout in (0, 1))
    inputs = plain.inputs([4, 2, 3])
    expected = {
        name: value.transpose((2, 0, 1, 3) if name == "y" else (1, 0, 2))
        for name, value in peer(to_bytes(plain.model))(inputs).items()
    }
    inputs = {
        name: value if name == "lens" else value.swapaxes(0, 1) for name, value in inputs.items()
    }
    check(swapped.model, inputs, expected=lambda _: expected)


def test_half_precision_keeps_its_state_in_float32():
    half, single = Layer("LSTM", dtype=np.float16), Layer("LSTM")
    answer = peer(to_bytes(single.model))(single.inputs([20]))
    expected = {name: value.astype(np.float16) for name, value in answer.items()}
    check(half.model, half.inputs([20]), expected=lambda _: expected, tolerance=4e-3)


def test_no_steps_leave_the_state():
    layer = Layer("GRU", absent=["lens"])
    inputs = layer.inputs([0, 0])
    expected = {"y": np.zeros((0, 1, 2, HIDDEN), "f"), "yh": inputs["h"]}
    check(layer.model, inputs, expected=lambda _: expected)


def test_only_the_recurrent_product_is_in_the_loop():
    layer = Layer("LSTM", absent=["lens"])
    model, inputs = load(layer.model), layer.inputs([9, 9])
    model.run(inputs)
    products = [(s.kernel, s.runs) for s in model.profile(inputs) if "MatMul" in s.op]
    assert products == [("packed_matmul", 1), ("packed_matmul", 9)]


@pytest.mark.parametrize("length", [5, -1])
def test_a_length_out_of_range(length):
    layer = Layer("RNN")
    with pytest.raises(tenon.errors.InvalidArgumentError, match="out of range"):
        load(layer.model).run(layer.inputs([length], steps=4))


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({"direction": "sideways"}, "sideways"),
        ({"activations": ["Tanh"]}, "activations"),
        ({"activations": ["Tanh", "Swish"]}, "Swish"),
        ({"input_forget": 1}, "input_forget"),
    ],
)
def test_bad_attributes_are_refused(attributes, message):
    layer = Layer("GRU", **attributes)
    with pytest.raises(tenon.errors.OpError, match=message):
        load(layer.model).run(layer.inputs([2]))
