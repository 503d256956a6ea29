"""Damaged GraphDefs, which are written field by field."""

import pytest
from support.nesting import field


def attribute(name, value):
    return field(5, field(1, name.encode()) + field(2, value))


def node(name, op, inputs=(), **functions):
    fields = [field(1, name.encode()), field(2, op.encode())]
    fields += [field(3, text.encode()) for text in inputs]
    fields += [attribute(key, field(10, field(1, f.encode()))) for key, f in functions.items()]
    return b"".join(fields)


def function(name, arguments, nodes, result):
    signature = field(1, name.encode()) + field(3, field(1, b"result"))
    signature += b"".join(field(2, field(1, argument.encode())) for argument in arguments)
    returns = field(4, field(1, b"result") + field(2, result.encode()))
    return field(1, signature) + b"".join(field(3, each) for each in nodes) + returns


def graph_def(nodes, functions=()):
    zero = node("x", "Const") + attribute("value", field(8, b"\x08\x01"))  # a float32 scalar
    library = b"".join(field(1, each) for each in functions)
    return b"".join(field(1, each) for each in [zero, *nodes]) + field(2, library)


def calls_linked_from_the_inside(depth):
    """The linker meets the innermost function first, so it never goes far down at once."""
    functions = [function("f0", ["a"], [], "a")]
    for i in range(1, depth):
        call = node("call", "PartitionedCall", ["a"], f=f"f{i - 1}")
        functions.append(function(f"f{i}", ["a"], [call], "call:output:0"))
    calls = [node(f"call{i}", "PartitionedCall", ["x"], f=f"f{i}") for i in range(depth)]
    return graph_def(calls, functions)


def loop_with_a_spare_argument():
    functions = [function("test", ["a"], [], "a"), function("body", ["a", "b"], [], "b")]
    return graph_def([node("y", "While", ["x"], cond="test", body="body")], functions)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: calls_linked_from_the_inside(150), "calls and loops is 101, over the limit"),
        (loop_with_a_spare_argument, "the function 'body' takes 2 arguments, not 1"),
    ],
)
def test_a_bad_graph(make, cause, tenon):
    path = tenon.folder / "graph.pb"
    path.write_bytes(make())
    assert cause in tenon.refusal(path)


@pytest.mark.parametrize(
    ("op", "inputs"),
    [("Tanh", []), ("LogicalNot", []), ("Range", []), ("Substr", ["x"]), ("Concat", ["x"])],
)
def test_a_node_without_its_operands(op, inputs, tenon):
    path = tenon.folder / "graph.pb"
    path.write_bytes(graph_def([node("y", op, inputs)]))
    assert tenon.refusal(path).startswith("error: INVALID_ARGUMENT")
