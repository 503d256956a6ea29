"""Subgraphs and sequences as a user of the command meets them."""

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from support.command import floats

NESTED = """(float[n] x, int64 m) => (float[n] y, float[?, n] all) {
  y, all = Loop(m, "", x)
  <body = b (int64 i, bool c, float[n] v) => (bool d, float[n] w, float[n] row) {
    d = Identity(c) row = Neg(v) top = ReduceMax<keepdims = 0>(v)
    limit = Constant<value_float = 3.0>() small = Less(top, limit)
    w = If(small) <then_branch = t () => (float[n] p) { p = Add(v, x) },
                   else_branch = e () => (float[n] q) { q = Sub(v, x) }> }> }"""
INPUTS = {"x": floats(1, 2), "m": np.array(3, np.int64)}
ROWS = floats([-1, -2], [-2, -4], [-1, -2])


def test_explain_shows_each_subgraph_under_its_node(tenon):
    steps = tenon.json("explain", tenon.save(NESTED), "--jit", "off")["steps"]
    places = {step["op"]: (step.get("depth", 0), step.get("subgraph")) for step in steps}
    expected = {"Loop": (0, None), "If": (1, "body"), "Add": (2, "then"), "Sub": (2, "else")}
    assert places.items() >= expected.items()
    np.savez(tenon.folder / "in.npz", **INPUTS)
    table = tenon.text("explain", "model.onnx", "--inputs", "in.npz", "--jit", "off")
    assert "body: If x3" in table
    assert "then: Add x2" in table


def test_the_printed_graph_is_a_model(tenon):
    text = tenon.text("explain", tenon.save(NESTED), "--graph")
    path = tenon.folder / "graph.txt"
    path.write_text(text)
    outputs = tenon.run(path, INPUTS)
    np.testing.assert_array_equal(outputs["output_0"], [2, 4])
    np.testing.assert_array_equal(outputs["output_1"], ROWS)


def test_devices_are_compared_across_a_loop(tenon):
    np.savez(tenon.folder / "in.npz", **INPUTS)
    devices = ["--device", "CPU", "--against", "REFERENCE"]
    tenon.text("compare", tenon.save(NESTED), "--inputs", "in.npz", *devices)


APPEND = """(seq(float[?]) s, float[?] x) => (seq(float[?]) t) { t = SequenceInsert(s, x) }"""


def test_sequences_are_read_from_pb_and_written_by_element(tenon):
    sequence = numpy_helper.from_list([floats(1), floats(2, 3)])
    (tenon.folder / "s.pb").write_bytes(sequence.SerializeToString())
    outputs = tenon.run(APPEND, {"x": floats(4)}, "--input", "s=s.pb")
    assert {name: list(part) for name, part in outputs.items()} == {
        "t/0": [1],
        "t/1": [2, 3],
        "t/2": [4],
    }
    assert "expected sequence(float32[?])" in tenon.refusal(
        APPEND, {"x": floats(4), "s": floats(1)}
    )


@pytest.mark.parametrize(
    ("expected", "message"),
    [([[1], [4]], None), ([[1], [5]], "tensor 1"), ([[1]], "expected 1 tensors, got 2")],
)
def test_the_test_command_compares_sequences(tenon, expected, message):
    data = tenon.folder / "test_data_set_0"
    data.mkdir()
    tenon.save(APPEND)
    onnx.save_tensor(numpy_helper.from_array(floats(4)), data / "input_1.pb")
    for name, parts in (("input_0", [[1]]), ("output_0", expected)):
        sequence = numpy_helper.from_list([floats(*part) for part in parts])
        (data / f"{name}.pb").write_bytes(sequence.SerializeToString())
    result = tenon.call("test", ".")
    assert result.returncode == (0 if message is None else 1)
    assert message is None or message in result.stdout
