"""ONNX models that are damaged, or that are small and stand for something vast."""

import numpy as np
import onnx
import pytest
from onnx import AttributeProto, TensorProto, helper
from support.command import floats, parse_model

X = {"x": floats(1, 2)}


def model_with(body, constants=""):
    header = '<ir_version: 8, opset_import: ["": 17, "com.microsoft": 1]>'
    graph = f"(float[2] x) => (float[] y) <int64 zero = {{0}}{constants}> {{ {body} }}"
    return onnx.parser.parse_model(f"{header} model {graph}")


@pytest.mark.parametrize(
    ("body", "constants", "cause"),
    [
        (
            "y = com.microsoft.GatherBlockQuantized<block_size=16>(codes, zero, scales, points)",
            ", uint8[1, 1] codes = {1}, float[1, 1] scales = {1}, uint8[1] points = {1}",
            "expected rank 2 or more, got uint8[1]",
        ),
        (
            "m = ConstantOfShape(sizes)  y = Det(m)",
            ", int64[3] sizes = {0, 1000000, 1000000}",
            "(Det): the number of nodes is 24000000, over the limit",
        ),
    ],
)
def test_a_bad_node(body, constants, cause, tenon):
    assert cause in tenon.refusal(model_with(body, constants), X)


def test_a_table_of_n_grams_is_measured_before_it_is_made(tenon):
    count = 4000
    model = model_with("tokens = Cast<to=7>(x)")
    attributes = {
        "min_gram_length": 1,
        "max_gram_length": count,
        "max_skip_count": 0,
        "mode": "TF",
        "ngram_counts": [0] + [count] * (count - 1),
        "ngram_indexes": list(range(count)),
        "pool_int64s": list(range(count)),
    }
    model.graph.node.append(helper.make_node("TfIdfVectorizer", ["tokens"], ["y"], **attributes))
    needed = count * (count + 1) * 16
    assert f"{needed} bytes" in tenon.refusal(model, X, "--memory-limit", "10MB")


@pytest.mark.parametrize(("length", "copies"), [(100_000, 1), (60, 2)])
def test_scales_behind_a_chain_of_concats(length, copies, tenon):
    model = model_with("y = Resize(x, , scales)", ", float[1] two = {2}, float[0] t0 = {}")
    for i in range(length):
        model.graph.node.append(
            helper.make_node("Concat", [f"t{i}"] * copies, [f"t{i + 1}"], axis=0)
        )
    model.graph.node.append(helper.make_node("Concat", [f"t{length}", "two"], ["scales"], axis=0))
    np.testing.assert_array_equal(tenon.run(model, X)["y"], [1, 1, 2, 2])


def graph_of(nodes):
    return helper.make_graph(
        nodes, "graph", [], [helper.make_tensor_value_info("r", TensorProto.FLOAT, None)]
    )


def if_of_argument(output):
    node = helper.make_node("If", ["c"], [output])
    for name in ("then_branch", "else_branch"):
        node.attribute.add(name=name, ref_attr_name="g", type=AttributeProto.GRAPH)
    return node


def passing_graphs(levels):
    """Each function hands the next a graph that uses the one that it was given twice."""
    model = parse_model("(float[2] x) => (float[2] y) { c = Constant<value = bool {1}>() }")
    first = graph_of([helper.make_node("Neg", ["x"], ["r"])])
    model.graph.node.append(helper.make_node(f"f{levels}", ["c"], ["y"], domain="acme", g=first))
    for i in range(levels + 1):
        twice = graph_of([if_of_argument("r")])
        call = helper.make_node(f"f{i - 1}", ["c"], ["out"], domain="acme", g=twice)
        nodes = [call if i else if_of_argument("out")]
        model.functions.append(
            helper.make_function("acme", f"f{i}", ["c"], ["out"], nodes, [], ["g"])
        )
    return model


@pytest.mark.parametrize(
    ("levels", "options", "limit"),
    [(30, [], "nodes"), (8, ["--limit", "subgraph_depth=8"], "subgraph_depth")],
)
def test_a_graph_that_is_passed_on_counts_wherever_it_is_used(levels, options, limit, tenon):
    assert f"raise '{limit}'" in tenon.refusal(passing_graphs(levels), X, *options)


def test_a_graph_that_is_passed_on_runs(tenon):
    assert tenon.run(passing_graphs(3), X)["y"].tolist() == [-1, -2]


@pytest.mark.parametrize("side", ["input", "output"])
def test_a_function_with_too_many_operands(side, tenon):
    model = model_with("y = Neg(x)")
    getattr(model.functions.add(domain="acme", name="f"), side).extend(["a"] * 65_537)
    assert f"the number of a function's {side}s is 65537" in tenon.refusal(model, X)
