"""The ONNX ops that pick, place and search."""

import itertools

import numpy as np
import pytest
from support.command import floats
from support.onnx_cases import ints
from support.onnx_nodes import Case, check_cases, check_refused, model_of, normal, whole

NAN = np.nan
X = normal(3, 4, 5)


def test_triangles_and_diagonals(tenon):
    cases = [
        Case("Trilu", x, k, upper=upper)
        for x in (X, whole(0, 2, 4, 2, dtype=bool), normal(0, 3))
        for k in (None, np.int64(-1), np.int64(2), np.int64(-100))
        for upper in (0, 1)
    ]
    cases += [Case("EyeLike", X[0], k=k, dtype=7) for k in (-5, -1, 0, 2)]
    check_cases(tenon, [*cases, Case("EyeLike", X[0])])


def test_running_sums_and_products(tenon):
    cases = [
        Case(op, x, np.int32(axis), exclusive=exclusive, reverse=reverse)
        for op, x in (("CumSum", X), ("CumProd", whole(-3, 4, 2, 3, 300)), ("CumSum", X[:, :0]))
        for axis, exclusive, reverse in itertools.product((0, -2, 2), (0, 1), (0, 1))
    ]
    check_cases(tenon, cases, opset=26)


def test_a_long_running_sum_keeps_its_tail(tenon):
    x = np.full(100_000, 0.1, np.float32)
    exact = np.cumsum(x, dtype=np.float64).astype(np.float32)
    check_cases(tenon, [Case("CumSum", x, np.int64(0), expected=exact)], tolerance=1e-7)


def test_gathers(tenon):
    points = np.stack([whole(-4, 4, 3, 6), whole(-5, 5, 3, 6)], axis=-1)
    cases = [
        Case("GatherElements", X, whole(-3, 3, 7, 4, 5)),
        Case("GatherElements", X, whole(-4, 4, 2, 9, 3, dtype=np.int32), axis=1),
        Case("GatherElements", X, whole(-5, 5, 1, 4, 1), axis=-1),
        Case("GatherElements", X, whole(0, 5, 3, 4, 0), axis=2),
        Case("GatherND", X, ints(-1, 2, 3)),
        Case("GatherND", X, whole(-3, 3, 2, 4, 2)),
        Case("GatherND", X, points, batch_dims=1),
        Case("GatherND", X, whole(-5, 5, 3, 4, 1), batch_dims=2),
        Case("GatherND", X, whole(0, 3, 0, 2)),
        Case("ReverseSequence", X, ints(0, 3, 1, 2), expected=reversed_sequences(X, [0, 3, 1, 2])),
        Case("ReverseSequence", X, ints(4, 1, 2), batch_axis=0, time_axis=1),
    ]
    check_cases(tenon, cases)


def reversed_sequences(x, lengths):
    result = x.copy()
    for i, length in enumerate(lengths):
        result[:length, i] = x[:length, i][::-1]
    return result


@pytest.mark.parametrize("dtype", [np.float32, np.int64])
def test_scatters(dtype, tenon):
    x = (X * 4).astype(dtype)
    cases = [Case("ScatterND", x, whole(0, 3, 0, 1), x[:0])]
    for reduction in ("none", "add", "mul", "min", "max"):
        updates = whole(-3, 4, 2, 6, 3, dtype=dtype)
        rows = whole(-9, 9, 4, 2, 5, dtype=dtype)
        cases += [
            Case("ScatterElements", x, whole(-4, 4, 2, 6, 3), updates, axis=1, reduction=reduction),
            Case("ScatterND", x, whole(-3, 3, 4, 2, 2), rows, reduction=reduction),
        ]
    check_cases(tenon, cases)


def test_scatters_of_truth_values(tenon):
    x, indices, updates = np.bool_([0, 1, 0, 1]), ints(0, 0, 1, 2), np.bool_([1, 1, 0, 0])
    kinds = ("none", "add", "mul")
    check_cases(tenon, [Case("ScatterElements", x, indices, updates, reduction=k) for k in kinds])


@pytest.mark.parametrize(
    "case",
    [
        Case("GatherElements", X[0], [[5]], axis=1),
        Case("GatherElements", X[0], [[0], [-6]], axis=1),
        Case("GatherND", X, [[0, 4]]),
        Case("GatherND", X, [[4], [0], [0]], batch_dims=1),
        Case("ScatterElements", X[0], [[5]], floats([1]), axis=1),
        Case("ScatterND", X, [[1, 0, -6]], floats(1)),
        Case("ReverseSequence", X, ints(0, 4, 0, 0)),
        Case("ReverseSequence", X, ints(0, -1, 0, 0)),
        Case("Compress", X, np.bool_([0, 0, 0, 1]), axis=0),
        Case("Pad", X[0, :0], ints(1, 0, 0, 0), mode="edge"),
    ],
    ids=repr,
)
def test_an_index_never_reaches_a_neighbour(case, tenon):
    check_refused(tenon, case, "is out of range")


@pytest.mark.parametrize(
    ("case", "cause"),
    [
        (Case("GatherElements", X[0], whole(0, 4, 2, 6)), "do not fit"),
        (Case("GatherND", X, whole(0, 2, 2, 4)), "too many"),
        (Case("ScatterND", X, [[0]], X), "expected updates of shape"),
        (Case("ScatterND", X, [[0]], X[:1], reduction="mean"), "unknown reduction"),
        (Case("TopK", X, ints(6), outputs=2), "cannot take 6 of 5"),
        (Case("TopK", X, ints(-1), outputs=2), "cannot take -1 of"),
        (Case("ArgMax", X[:0]), "is empty"),
        (Case("Pad", X[0, 0], ints(1, 1), mode="mirror"), "unknown mode"),
        (Case("Range", *floats(0, 1, 0)), "the step is zero"),
        (Case("Range", *floats(0.5, np.inf, 1)), "not finite"),
    ],
    ids=repr,
)
def test_operands_that_do_not_fit(case, cause, tenon):
    check_refused(tenon, case, cause)


@pytest.mark.parametrize("mode", ["edge", "reflect", "wrap"])
def test_pads_of_any_width(mode, tenon):
    cases = [
        Case(
            "Pad",
            x,
            ints(0, low, 1, high),
            mode=mode,
            expected=np.pad(x, [(0, 1), (low, high)], mode),
        )
        for x in (X[0], X[0, :, :1], X[0, :, :2])
        for low, high in ((0, 2), (3, 0), (11, 9))
    ]
    cropped = np.pad(X[:, :, 2:], [(0, 0), (0, 0), (0, 2)], mode)
    cases.append(Case("Pad", X, ints(-2, 2), None, ints(-1), mode=mode, expected=cropped))
    check_cases(tenon, cases)


@pytest.mark.parametrize("opset", [9, 11])
def test_one_hot_counts_from_the_end_since_opset_11(opset, tenon):
    last = [2, 2, 7] if opset == 11 else [2, 2, 2]
    expected = ints([2, 7, 2], last, [2, 2, 2], [2, 2, 2])
    indices = floats(1.7, -1, 3, -4)
    cases = [
        Case("OneHot", indices, np.float32(3.5), ints(2, 7), expected=expected),
        Case("OneHot", indices, ints(3), ints(2, 7), axis=0, expected=expected.T),
    ]
    check_cases(tenon, cases, opset)


def test_ranges_of_floats(tenon):
    bounds = [(0, 1, 0.1), (2, -3.5, -0.75), (5, 1, 1), (0, 7, 2), (-1.5, 4, 1)]
    check_cases(tenon, [Case("Range", *t(b)) for b in bounds for t in (np.float32, np.float64)])


def test_a_float_range_over_a_size_reads_no_data(tenon):
    graph = """(float[N] x) => (float[N] y) <float zero = {0}, float one = {1}> {
        n = Size(x)  f = Cast<to=1>(n)  r = Range(zero, f, one)  y = Add(x, r) }"""
    assert tenon.run(graph, {"x": floats(5, 5, 5)})["y"].tolist() == [5, 6, 7]
    assert "ReadSizes" not in tenon.text("explain", "model.onnx")


def test_positions_of_extremes(tenon):
    ties = whole(0, 3, 3, 40, 5, dtype=np.int32)
    cases = [
        Case(op, x, axis=axis, select_last_index=last, keepdims=last)
        for op in ("ArgMax", "ArgMin")
        for x in (X, ties)
        for axis, last in itertools.product((0, 1, -1), (0, 1))
    ]
    odd = floats([1, NAN, np.inf, NAN], [-np.inf] * 4)
    cases += [Case(op, odd, axis=1, expected=ints([1], [0])) for op in ("ArgMax", "ArgMin")]
    check_cases(tenon, cases)


@pytest.mark.parametrize("opset", [11, 13])
def test_hardmax_changed_its_axis_at_opset_13(opset, tenon):
    ties = whole(0, 3, 3, 4, 5, dtype=np.float32)
    check_cases(tenon, [Case("Hardmax", ties), Case("Hardmax", ties, axis=1)], opset)


def test_top_k(tenon):
    ties = whole(-20, 20, 3, 700)
    cases = [
        Case("TopK", x, ints(k), axis=axis, largest=largest, outputs=2)
        for x, axis, counts in ((X, 1, (0, 1, 4)), (ties, -1, (3, 400)), (normal(50_000), 0, (50,)))
        for k in counts
        for largest in (0, 1)
    ]
    odd = floats(0, NAN, -np.inf, -0.0, np.inf)
    cases.append(Case("TopK", odd, ints(4), expected=[odd[[1, 4, 0, 3]], ints(1, 4, 0, 3)]))
    check_cases(tenon, cases)
    check_cases(tenon, [Case("TopK", X, k=2, outputs=2)], opset=9)


def test_sizes_that_depend_on_data(tenon):
    masks = [X > 0, X > 9, np.round(X), floats(0, NAN, -0.0, 2), X[:, :0]]
    cases = [Case("NonZero", x, expected=np.array(np.nonzero(x))) for x in masks]
    cases += [
        Case("NonZero", np.float32(3), expected=np.zeros((0, 1), np.int64)),
        Case("Compress", X, np.bool_([1, 0, 1]), axis=-1),
        Case("Compress", X, np.bool_([0, 0, 0, 0]), axis=0),
        Case("Compress", X, X.ravel()[:50] > 0),
    ]
    check_cases(tenon, cases)


@pytest.mark.parametrize("op", ["NonZero", "Unique"])
def test_one_program_serves_every_count(op, tenon):
    model, _ = model_of([Case(op, X)], 21)
    steps = tenon.json("explain", tenon.save(model))["steps"]
    assert [step["op"] for step in steps].count("ReadSizes") == 1
    assert [step for step in steps if step["device"].startswith("REFERENCE")] == []


def test_unique(tenon):
    few = whole(0, 2, 9, 3, 7, dtype=np.float32)[:, :, [0, 1, 0, 2, 1, 3, 4]]
    cases = [
        Case("Unique", x, sorted=order, outputs=4, **axis)
        for x, axis in (
            (whole(-9, 9, 4, 8), {}),
            (few[:, :, 0], {"axis": 0}),
            (few, {"axis": -1}),
            (few, {"axis": 1}),
        )
        for order in (0, 1)
    ]
    odd = floats(NAN, 1, NAN, 0, -0.0)
    results = [floats(0, 1, NAN), ints(3, 1, 0), ints(2, 1, 2, 0, 0), ints(2, 1, 2)]
    cases.append(Case("Unique", odd, expected=results))
    cases.append(Case("Unique", floats(), expected=[floats(), ints(), ints(), ints()]))
    check_cases(tenon, cases)


def test_searches_among_strings(tenon):
    graph = """() => (int64[?] firsts, int64[?] counts, int64[1, ?] filled, bool[6] same)
        <string[4] x = {"b", "", "ab", "b"}, int64[2] pads = {1, 1}, string b = {"b"}> {
        p = Pad(x, pads)  u, firsts, inverse, counts = Unique(p)
        filled = NonZero(p)  same = Equal(p, b) }"""
    assert {name: y.tolist() for name, y in tenon.run(graph).items()} == {
        "firsts": [0, 3, 1],
        "counts": [3, 1, 2],
        "filled": [[1, 3, 4]],
        "same": [False, True, False, False, True, False],
    }
