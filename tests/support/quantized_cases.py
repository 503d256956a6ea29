"""Small ONNX models with operands of any element type, fed or constant."""

import functools

import ml_dtypes
import numpy as np
import onnx
import onnxruntime
from onnx.reference import ReferenceEvaluator
from support.command import BUILD, Tenon, assert_close
from support.onnx_cases import WAYS


def codes(dtype, *shape, seed=0):
    """Integers from the type's whole range, or floats that it holds."""
    random = np.random.default_rng([seed, *shape])
    if "float" in np.dtype(dtype).name:
        return (2 * random.standard_normal(shape)).clip(-6, 6).astype(dtype)
    limits = ml_dtypes.iinfo(dtype)
    return np.asarray(random.integers(limits.min, limits.max + 1, shape)).astype(dtype)


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(np.float32)


def scales(*shape, size=0.01):
    return np.asarray(size * np.random.default_rng(shape).uniform(0.5, 1.5, shape), np.float32)


def build(nodes, inputs, constants, opset=25, outputs=("y",)):
    """`nodes` are in ONNX's textual syntax. The first axis of the input `x` is symbolic."""
    header = f'<ir_version: 10, opset_import: ["": {opset}, "com.microsoft": 1]>'
    model = onnx.parser.parse_model(f"{header} model () => () {{ {nodes} }}")
    for name, value in inputs.items():
        shape = ["n", *value.shape[1:]] if name == "x" and value.ndim else value.shape
        dtype = onnx.helper.np_dtype_to_tensor_dtype(value.dtype)
        model.graph.input.append(onnx.helper.make_tensor_value_info(name, dtype, shape))
    for name, value in constants.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(value), name))
    model.graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, outputs))
    return model


def by_specification(model, inputs):
    names = [output.name for output in model.graph.output]
    return dict(zip(names, ReferenceEvaluator(model).run(None, inputs), strict=True))


def by_peer(model, inputs):
    """Without its optimiser, so that it computes what is written."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    names = [output.name for output in model.graph.output]
    return dict(zip(names, session.run(None, inputs), strict=True))


def assert_equal(actual, expected):
    np.testing.assert_array_equal(actual, expected, strict=True)


def assert_near(actual, expected):
    """Floats to 1e-5. Bytes may be one step apart in 1 of 200, as ties round either way."""
    if expected.dtype.kind == "f":
        assert_close(actual, expected, 1e-5)
    elif expected.itemsize > 1:
        assert_equal(actual, expected)
    else:
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
        assert len(np.unique(expected)) > min(expected.size / 4, 20), "the case mostly saturates"
        steps = np.abs(actual.astype(int) - expected)
        assert steps.max() <= 1
        assert steps.sum() <= 1 + expected.size // 200


def check(tenon, nodes, inputs, constants, oracle=by_specification, compare=assert_near, **options):
    """Runs it in each way, and then with the constants fed, where NumPy's files hold their type."""
    model = build(nodes, inputs, constants, **options)
    expected = oracle(model, inputs) if callable(oracle) else {"y": oracle}
    fed = {name: np.asarray(value) for name, value in constants.items()}
    fed = {name: value for name, value in fed.items() if value.dtype.isbuiltin == 1}
    rest = {name: value for name, value in constants.items() if name not in fed}
    runs = [(model, inputs, way) for way in WAYS]
    runs += [(model, inputs, capped_at(name)) for name in instruction_sets()[:-1]]
    if fed:
        runs.append((build(nodes, inputs | fed, rest, **options), inputs | fed, WAYS[0]))
    for graph, values, way in runs:
        actual = tenon.run(graph, values, *way)
        for name, value in expected.items():
            compare(actual[name], np.asarray(value))


def capped_at(instruction_set):
    return ["--device", "CPU", "--option", f"cpu.instruction_set={instruction_set}"]


@functools.cache
def instruction_sets():
    """Those that this processor has, the best last."""
    names = ["portable", "AVX2", "AVX512"]
    return [x for x in names if Tenon(BUILD).call("devices", *capped_at(x)[2:]).returncode == 0]


def steps(tenon, nodes, inputs, constants, *flags, **options):
    """The steps of a run on the CPU device, none of which may be a reference kernel."""
    path = tenon.save(build(nodes, inputs, constants, **options))
    found = tenon.json("explain", path, "--device", "CPU", *flags)["steps"]
    assert {step["device"] for step in found} == {"CPU:0"}
    return [step["op"] for step in found]
