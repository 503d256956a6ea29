"""`tenon bench --profile` and `--trace`."""

import itertools
import json

import pytest

LAYERS = """(float[N, 8] x, float[8, 8] w, float[8, 3] v) => (float[N, 3] y) {
    a = MatMul(x, w)  b = MatMul(a, w)  y = MatMul(b, v) }"""
LOOP = """(float[4] x) => (float[4] y) {
    n = Constant <value = int64 {5}> ()  go = Constant <value = bool {1}> ()
    z = Loop(n, go, x) <body = body (int64 i, bool more, float[4] a) => (bool again, float[4] b) {
        again = Identity(more)  b = Sin(a) }>
    y = Neg(z) }"""
QUICK = ["--seconds", 0, "--device", "CPU"]


def test_steps_that_are_alike_share_a_row(tenon):
    ops = tenon.json("bench", tenon.save(LAYERS), "--shape", "x=5x8", "--profile", *QUICK)["ops"]
    assert sorted((op["op"], op["count"]) for op in ops) == [("MatMul", 1), ("MatMul", 2)]
    assert ops[0]["ms"] >= ops[1]["ms"]
    assert sum(op["share"] for op in ops) == pytest.approx(1)


def test_the_table_ends_with_the_sum(tenon):
    lines = tenon.text("bench", tenon.save(LAYERS), "--profile", *QUICK).splitlines()
    assert lines[-4].split()[:5] == ["ms", "share", "count", "GFLOP/s", "GB/s"]
    assert lines[-1].split()[1:3] == ["100.0%", "3"]


def test_a_trace_has_a_loops_steps_inside_it(tenon):
    path = tenon.folder / "trace.json"
    assert "ops" not in tenon.json("bench", tenon.save(LOOP), "--trace", path, *QUICK)
    events = {event["name"]: event for event in json.loads(path.read_text())["traceEvents"]}
    loop, inner, after = events["Loop"], events["Sin"], events["Neg"]
    assert inner["args"]["runs"] == 5
    times = [loop["ts"], inner["ts"], inner["ts"] + inner["dur"], loop["ts"] + loop["dur"]]
    assert all(a <= b + 1e-6 for a, b in itertools.pairwise([*times, after["ts"]]))
