"""Sequences, optionals and strings, inside a model and as its inputs and outputs."""

import numpy as np
import pytest
from support.command import floats, parse_model
from support.loaded_models import check, in_each_way, load, noise, ops_run

import tenon

RAGGED = [noise(2, 3), noise(0, 3), noise(1, 3)]


def position(n):
    return np.array(n, np.int64)


EDITS = """(seq(float[?, 3]) s, float[?, 3] x, int64 p) =>
    (seq(float[?, 3]) inserted, seq(float[?, 3]) appended, seq(float[?, 3]) again,
     seq(float[?, 3]) erased, seq(float[?, 3]) popped, float[?, 3] at, int64 n, float[?, 3] all) {
  inserted = SequenceInsert(s, x, p) appended = SequenceInsert(s, x)
  y = Neg(x) again = SequenceInsert(s, y)
  erased = SequenceErase(s, p) popped = SequenceErase(inserted)
  at = SequenceAt(s, p) n = SequenceLength(appended) all = ConcatFromSequence<axis = 0>(again) }"""


def test_edits_of_a_sequence_that_is_fed():
    check(EDITS, *({"s": RAGGED, "x": noise(4, 3), "p": position(p)} for p in (0, 2, -1, -3)))


@pytest.mark.parametrize("p", [3, -4])
def test_a_position_out_of_range(p):
    with pytest.raises(tenon.errors.InvalidArgumentError, match=f"position {p} is out of range"):
        load(EDITS).run({"s": RAGGED, "x": noise(4, 3), "p": position(p)})


def test_a_sequence_input_is_checked():
    model = load(EDITS)
    assert repr(model.inputs[0]) == "<s: sequence(float32[?, 3])>"
    rest = {"x": noise(4, 3), "p": position(0)}
    with pytest.raises(TypeError, match="give a list"):
        model.run({"s": noise(2, 3)} | rest)
    with pytest.raises(tenon.errors.InvalidArgumentError, match="element of type float64"):
        model.run({"s": [np.ones((1, 3))]} | rest)
    with pytest.raises(tenon.errors.InvalidArgumentError, match="cannot join"):
        model.run({"s": [noise(1, 2)]} | rest)


def test_outputs_own_their_elements():
    model = load(
        """(seq(float[2]) s) => (seq(float[2]) t) {
          w = Constant<value = float[2] {5, 6}>() t = SequenceInsert(s, w) }"""
    )
    fed = floats(1, 9, 2)[::2]
    for _ in range(2):
        first, last = model.run({"s": [fed]})["t"]
        assert [*first, *last] == [1, 2, 5, 6]
        first[:] = last[:] = 0


def test_known_elements_leave_no_sequence():
    model = """(float[n, 6] x) => (float[n, 2] y, float[n, 2, 3] z) {
      two = Constant<value_int = 2>() last = Constant<value_int = -1>()
      s = SplitToSequence<axis = 1>(x, two) y = SequenceAt(s, last)
      t = SequenceErase(s, two) m = Neg(y) u = SequenceInsert(t, m, last)
      z = ConcatFromSequence<axis = -1, new_axis = 1>(u) }"""
    check(model, {"x": noise(3, 6)}, {"x": noise(1, 6)})
    assert not [step for step in load(model).explain() if step.op.startswith("Sequence")]


@pytest.mark.parametrize(
    ("sizes", "attributes"),
    [
        (None, "keepdims = 0"),
        (None, "keepdims = 1"),
        (2, "keepdims = 1"),
        ([1, 0, 4], "keepdims = 0"),
    ],
)
@pytest.mark.parametrize("shape", ["5", "n"])
def test_split_to_sequence(sizes, attributes, shape):
    more = "" if sizes is None else f", int64{'[3]' if isinstance(sizes, list) else ''} k"
    model = f"""(float[2, {shape}, 3] x{more}) => (seq(float[]) s) {{
      s = SplitToSequence<axis = -2, {attributes}>(x{more and ", k"}) }}"""
    check(model, {"x": noise(2, 5, 3)} | ({} if sizes is None else {"k": position(sizes)}))


@pytest.mark.parametrize("sizes", [0, -1, [1, 1], [6, -1], [2**63 - 1, 2**63 - 1, 7]])
def test_bad_split_sizes(sizes):
    model = load("(float[n] x, int64[] k) => (seq(float[?]) s) { s = SplitToSequence(x, k) }")
    with pytest.raises(tenon.errors.InvalidArgumentError, match="size"):
        model.run({"x": noise(5), "k": position(sizes)})


def test_elements_may_differ_in_rank():
    model = """(float[2] a, float[2, 2] b, int64 p) => (y) {
      s = SequenceConstruct(a, b) e = SequenceAt(s, p) y = Transpose<perm = [1, 0]>(e) }"""
    inputs = {"a": noise(2), "b": noise(2, 2)}
    check(model, inputs | {"p": position(1)}, expected=lambda i: {"y": i["b"].T})
    with pytest.raises(tenon.errors.InvalidArgumentError, match="Transpose"):
        load(model).run(inputs | {"p": position(0)})


def test_a_warm_run_takes_each_element_once():
    model = load(
        """(seq(float[2]) s, int64 p, int64 q) => (y) {
          a = SequenceAt(s, p) b = SequenceAt(s, q) y = Add(a, b) }"""
    )
    inputs = {"s": [floats(1, 2), floats(3, 4)], "p": position(0), "q": position(1)}
    assert ops_run(model, inputs) == ["SequenceAt", "SequenceAt", "Add"]


def test_a_loop_builds_a_sequence():
    model = """(float[n, 2] x) => (seq(float[2]) s, float[2, ?] y) {
      n = Shape<end = 1>(x) empty = SequenceEmpty() rows = SplitToSequence<keepdims = 0>(x)
      s = Loop(n, "", empty)
      <body = g (int64 i, bool c, seq(float[2]) a) => (bool d, seq(float[2]) b) {
        d = Identity(c) row = SequenceAt(rows, i) twice = Add(row, row)
        b = SequenceInsert(a, twice) }>
      y = ConcatFromSequence<axis = 1, new_axis = 1>(s) }"""
    check(model, *({"x": noise(n, 2)} for n in (3, 1, 50)))


def test_sequence_map():
    model = """(seq(float[?, 3]) s, float[3] w, float k) => (seq(float[?, 3]) t, seq(int64[2]) u) {
      t, u = SequenceMap(s, s, w) <body = g (float[?, 3] a, float[?, 3] b, float[3] c) =>
        (float[?, 3] d, int64[2] e) { p = Mul(a, b) d = Sum(p, c, k) e = Shape(a) }> }"""
    runs = ({"s": s, "w": noise(3), "k": np.array(2, "f")} for s in (RAGGED, [], RAGGED[:1]))
    check(
        model,
        *runs,
        expected=lambda i: {
            "t": [a * a + i["w"] + 2 for a in i["s"]],
            "u": [np.array(a.shape) for a in i["s"]],
        },
    )


@pytest.mark.parametrize(("kind", "value"), [("float[2]", noise(2)), ("seq(float[?, 3])", RAGGED)])
def test_an_optional_passes_through(kind, value):
    model = f"""(optional({kind}) x) => (optional({kind}) y, bool has) {{
      y = Identity(x) has = OptionalHasElement(x) }}"""
    runs = ({"x": value}, {"x": None}, {})
    check(
        model, *runs, expected=lambda i: {"y": i.get("x"), "has": np.array(i.get("x") is not None)}
    )


def test_an_optional_without_a_value_cannot_be_read():
    model = load("(optional(float[1]) x) => (float[1] y) { y = OptionalGetElement(x) }")
    assert model.run({"x": floats(3)})["y"] == 3
    with pytest.raises(tenon.errors.InvalidArgumentError, match="has no value"):
        model.run({"x": None})


def test_a_loop_carries_an_optional_that_gains_a_value():
    model = """(float[2] x, int64 m) => (optional(float[2]) y) { none = Optional()
      y = Loop(m, "", none) <body = g (i, c, o) => (c, p) { has = OptionalHasElement(o)
        v = If(has) <then_branch = a () => (sum) { e = OptionalGetElement(o) sum = Add(e, x) },
                     else_branch = b () => (x) {}>
        p = Optional(v) }> }"""
    runs = ({"x": floats(1, 2), "m": position(m)} for m in (3, 0, 1))
    check(model, *runs, expected=lambda i: {"y": i["x"] * int(i["m"]) if i["m"] else None})


def test_strings_cross_loops_and_sequences():
    model = parse_model(
        """(string[n] x) => (string[n] y, seq(string[1]) s) { s = SplitToSequence(x)
          y = Scan(x) <num_scan_inputs = 1, scan_input_directions = [1],
                       body = g (v) => (v) {}> }"""
    )
    words = [b"one", b"", "zwölf".encode() * 20]
    for loaded in in_each_way(model):
        outputs = loaded.run({"x": np.array(words, object)})
        assert list(outputs["y"]) == words[::-1]
        assert [part[0] for part in outputs["s"]] == words
