"""Models that are nested deeper than the protobuf library will write."""

from large_graphs import model_of
from onnx import AttributeProto, GraphProto, TensorProto, helper


def field(number, contents):
    length, rest = bytearray(), len(contents)
    while rest >= 0x80:
        length.append(rest & 0x7F | 0x80)
        rest >>= 7
    return bytes([number << 3 | 2, *length, rest]) + contents


def nested_ifs(depth):
    """The bytes of a model that negates x inside `depth` branches, if the sum of x is not 0."""

    def graph(nodes, result):
        output = helper.make_tensor_value_info(result, TensorProto.FLOAT, [2])
        return GraphProto(node=nodes, output=[output])

    def branch_to(inner, result):
        other = graph([helper.make_node("Abs", ["x"], [f"{result}_else"])], f"{result}_else")
        then = AttributeProto(name="then_branch", type=AttributeProto.GRAPH).SerializeToString()
        node = helper.make_node("If", ["c"], [result], else_branch=other).SerializeToString()
        return field(1, node + field(5, then + field(6, inner)))

    inner = graph([helper.make_node("Neg", ["x"], ["r0"])], "r0").SerializeToString()
    for level in range(1, depth):
        inner = branch_to(inner, f"r{level}") + graph([], f"r{level}").SerializeToString()
    model = model_of(
        [
            helper.make_node("ReduceSum", ["x"], ["sum"], keepdims=0),
            helper.make_node("Cast", ["sum"], ["c"], to=TensorProto.BOOL),
        ]
    )
    main = model.graph.SerializeToString() + branch_to(inner, "y")
    model.ClearField("graph")
    return model.SerializeToString() + field(7, main)
