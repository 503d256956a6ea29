"""Model-local functions, and the kinds of attribute and initializer that few ops have."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from support.command import floats, parse_model
from support.onnx_cases import check, ints

X = {"x": floats(-2, 3)}
UNARY = "(float[n] x) => (float[n] y)"


def with_functions(graph, *functions, opset=17):
    header = f'<domain: "acme", opset_import: ["": {opset}, "acme": 1]>'
    return parse_model(graph + "".join(f"\n{header}\n{text}" for text in functions), ir_version=10)


def test_attributes_are_passed_defaulted_or_left_out(tenon):
    model = with_functions(
        "(float[n] x) => (float[n] given, float[n] default, float[n] absent) {"
        "  given = acme.outer<slope = 0.5>(x) default = acme.outer(x) absent = acme.inner(x) }",
        "outer <slope: float = 0.25> (x) => (y) { y = acme.inner<a: float = @slope>(x) }",
        "inner <a> (x) => (y) { y = LeakyRelu<alpha: float = @a>(x) }",
    )
    outputs = tenon.run(model, X)
    np.testing.assert_allclose(outputs["given"], [-1, 3])
    np.testing.assert_allclose(outputs["default"], [-0.5, 3])
    np.testing.assert_allclose(outputs["absent"], [-0.02, 3])
    assert tenon.json("inspect", "model.onnx")["ops"]["LeakyRelu"] == 3


def test_inputs_and_outputs_may_be_left_out(tenon):
    model = with_functions(
        UNARY + "{ zero = Constant<value_float = 0.0>() t = acme.f(x, zero) y = acme.f(t) }",
        "f (x, low) => (t, y) { y = Neg(x) t = Clip(y, low) }",
    )
    check(tenon, model, X, floats(-2, 0))


def test_overloads_are_different_functions(tenon):
    model = with_functions(
        UNARY + "{ t = acme.f(x) y = acme.f(t) }",
        "f (x) => (y) { y = Neg(x) }",
        "f (x) => (y) { y = Relu(x) }",
    )
    model.functions[1].overload = model.graph.node[1].overload = "second"
    check(tenon, model, X, floats(2, 0))


def test_a_function_has_its_own_opset(tenon):
    model = with_functions(
        "(float[1, 2, 2] x) => (y) { y = acme.f(x) }", "f (x) => (y) { y = Softmax(x) }", opset=11
    )
    check(tenon, model, {"x": np.zeros((1, 2, 2), "f")}, np.full((1, 2, 2), 0.25, "f"))


def test_each_call_reads_its_own_sizes(tenon):
    model = with_functions(
        "(float[6] x, int64[2] a, int64[2] b) => (float[?, ?] y, float[?, ?] z) {"
        "  y = acme.f(x, a) z = acme.f(x, b) }",
        "f (x, shape) => (y) { sizes = Abs(shape) y = Reshape(x, sizes) }",
    )
    check(tenon, model, {"x": np.arange(6, dtype="f"), "a": ints(2, 3), "b": ints(6, 1)})


def chain(depth, calls):
    steps = [
        f"f{i} (t0) => (t{calls}) {{"
        + " ".join(f"t{k + 1} = acme.f{i + 1}(t{k})" for k in range(calls))
        + "}"
        for i in range(depth - 1)
    ]
    return [*steps, f"f{depth - 1} (x) => (y) {{ y = Neg(x) }}"]


def test_calls_may_nest_to_the_limit(tenon):
    check(tenon, with_functions(UNARY + "{ y = acme.f0(x) }", *chain(100, 1)), X, floats(2, -3))


@pytest.mark.parametrize(
    ("functions", "message"),
    [
        (chain(101, 1), "limit of 100"),
        (chain(60, 2), "limit of 4000000; raise 'nodes'"),
        (["f0 (x) => (y) { y = acme.g(x) }", "g (x) => (y) { y = acme.f0(x) }"], "recursive"),
        (["f0 (x) => (y) { y = Neg(x) }"] * 2, "defined twice"),
        (["f0 () => (y) { y = Constant<value_int = 1>() }"], "has 0 inputs"),
        (["f0 (a) => (y) { y = Neg(x) }"], "nothing defines"),
        (["f0 (x) => (y) { y = acme.Missing(x) }"], "unsupported ops: acme.Missing"),
    ],
)
def test_bad_functions_are_refused(tenon, functions, message):
    assert message in tenon.refusal(with_functions(UNARY + "{ y = acme.f0(x) }", *functions), X)


def with_sparse(indices, as_attribute=False):
    values = numpy_helper.from_array(floats(5, 7), "w")
    sparse = helper.make_sparse_tensor(values, numpy_helper.from_array(indices), [2, 2])
    model = parse_model("(float[2] x) => (float[2, 2] y) { y = Add(x, w) }")
    if as_attribute:
        model.graph.node.append(helper.make_node("Constant", [], ["w"], value=0.0))
        model.graph.node[-1].attribute[0].CopyFrom(helper.make_attribute("value", sparse))
    else:
        model.graph.sparse_initializer.append(sparse)
    return model


@pytest.mark.parametrize("indices", [ints(1, 2), ints([0, 1], [1, 0])])
@pytest.mark.parametrize("as_attribute", [False, True])
def test_sparse_tensors_are_made_dense(tenon, indices, as_attribute):
    check(tenon, with_sparse(indices, as_attribute), X, floats([-2, 8], [5, 3]))


@pytest.mark.parametrize("indices", [ints(1, 4), ints(-1, 2), ints([0, 2], [1, 0]), ints(1)])
def test_bad_sparse_indices_are_refused(tenon, indices):
    assert "sparse tensor 'w'" in tenon.refusal(with_sparse(indices), X)


def test_the_command_lists_ops_that_exist(tenon):
    ops = tenon.json("ops")["onnx"]
    assert "Conv" in ops
    assert tenon.text("ops").split() == ops == sorted(ops)
    known = {schema.name for schema in onnx.defs.get_all_schemas_with_history()}
    assert {op for op in ops if "." not in op} - known <= {"SimplifiedLayerNormalization"}
