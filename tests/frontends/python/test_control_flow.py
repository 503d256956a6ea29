"""If, Loop and Scan."""

import concurrent.futures
import os
import signal
import threading

import numpy as np
import pytest
from onnx import helper
from support.command import floats, parse_model
from support.loaded_models import NO, YES, both, branch, check, load, noise, ops_run, with_weights

import tenon


def count(n):
    return np.array(n, np.int64)


# If


@pytest.mark.parametrize(
    "then",
    [
        "r = Add(t, t)",
        "r = Identity(t)",
        "r = Constant<value = float[3] {7, 8, 9}>()",
        branch("c", "r = Add(t, t)", "r = Abs(t)", "nested") + " r = Identity(nested)",
    ],
)
@pytest.mark.parametrize("is_fed", [True, False])
def test_a_value_that_only_a_branch_reads(then, is_fed):
    nodes = "t = Cast<to = 1>(x) " + branch("c", then, "r = Neg(t)")
    if is_fed:
        model = f"(float[n] x, bool c) => (float[?] y) {{ {nodes} }}"
        check(model, *both(x=floats(1, 2)), *both(x=noise(5)), *both(x=noise(0)))
    else:
        check(with_weights(f"(bool c) => (float[?] y) {{ {nodes} }}", x=floats(1, 2)), *both())


def test_a_branch_may_return_a_captured_value_and_shadow_a_name():
    model = """(float[n] x, bool c) => (float[n] y) {
      t = Neg(x)
      y = If(c) <then_branch = a () => (t) {}, else_branch = b () => (t) { t = Add(x, x) }> }"""
    check(model, *both(x=floats(1, 2)), expected=lambda i: {"y": i["x"] * (-1 if i["c"] else 2)})


def test_branches_may_differ_in_shape_and_in_rank():
    tail = "s = Shape(y) z = Relu(y) }"
    head = "(float[n, 1] x, bool c) => (z, int64[?] s) { one = Constant<value_ints = [1]>()"
    for then in ("r = Concat<axis = 1>(x, x)", "r = Squeeze(x, one)"):
        model = head + branch("c", then, "r = Neg(x)") + tail
        check(model, *both(x=noise(3, 1)), *both(x=noise(1, 1)))


def test_outcomes_that_alternate_compile_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("TENON_DUMP", str(tmp_path))
    nodes = branch("c", "r = ReduceSum<keepdims = 0>(x)", "r = Cast<to = 7>(x)") + " z = Neg(y)"
    model = load(f"(float[n] x, bool c) => (z) {{ {nodes} }}")
    counts = []
    for n in range(2, 9):
        total, integers = (model.run(inputs)["z"] for inputs in both(x=np.ones(n, "f")))
        np.testing.assert_array_equal(total, np.float32(-n), strict=True)
        np.testing.assert_array_equal(integers, np.full(n, -1), strict=True)
        counts.append(len(list(tmp_path.iterdir())))
    # The guess at load, and then each outcome once a run has shown it.
    assert counts == [2] + [3] * 6


def test_a_result_may_have_another_shape_than_its_branch_suggests():
    nodes = branch("c", "r = Add(a, b)", "r = Mul(a, b)") + " z = Concat<axis = 0>(y, y)"
    sizes = [(3, 3), (1, 3), (3, 1), (1, 1)]
    runs = [run for n, m in sizes for run in both(a=noise(n), b=noise(m))]
    check(f"(float[n] a, float[m] b, bool c) => (float[?] z) {{ {nodes} }}", *runs)


@pytest.mark.parametrize("size", ["n", "3"])
def test_an_invalid_branch_fails_only_when_it_is_taken(size):
    then = "s = Constant<value_ints = [2, 2]>() m = Reshape(x, s) r = ReduceSum<keepdims = 0>(m)"
    nodes = branch("c", then, "r = ReduceMax<keepdims = 0>(x)")
    model = load(f"(float[{size}] x, bool c) => (float y) {{ {nodes} }}")
    for _ in range(2):
        assert model.run({"x": floats(1, 2, 3), "c": NO})["y"] == 3
        with pytest.raises(tenon.errors.InvalidArgumentError, match="Reshape"):
            model.run({"x": floats(1, 2, 3), "c": YES})


@pytest.mark.parametrize(
    "test",
    [
        "c = Equal(n, one)",
        "g = Greater(n, one) c = Not(g)",
        "f = Cast<to = 1>(n) l = Constant<value_float = 1.5>() c = Less(f, l)",
    ],
)
def test_a_condition_on_shapes_leaves_one_branch(test, tmp_path, monkeypatch):
    model = f"""(float[n] x) => (y) {{
      n = Shape(x) one = Constant<value_ints = [1]>() {test}
      {branch("c", "r = Squeeze(x)", "r = Neg(x)")} }}"""
    check(model, *({"x": noise(n)} for n in (3, 1, 4)))
    monkeypatch.setenv("TENON_DUMP", str(tmp_path))
    loaded = load(model)
    for n in range(1, 20):
        assert "If" not in ops_run(loaded, {"x": noise(n)})
    assert len(list(tmp_path.iterdir())) <= 5


def test_a_constant_condition_leaves_one_branch():
    nodes = "s = ReduceSum(w) c = Cast<to = 9>(s)" + branch("c", "r = Neg(x)", "r = Abs(x)")
    model = load(with_weights(f"(float[n] x) => (float[n] y) {{ {nodes} }}", w=noise(100)))
    assert [step.op for step in model.explain()] == ["Neg"]


def test_captured_sizes_stay_dimensions():
    model = f"""(float[n, 4] x, float[m] v, bool c) => (float[?, ?] y) {{
      s = Shape(x) {branch("c", "r = Expand(v, s)", "r = ConstantOfShape(s)")} }}"""
    check(model, *both(x=noise(3, 4), v=noise(4)), *both(x=noise(0, 4), v=noise(1)))
    assert "ReadSizes" not in [step.op for step in load(model).explain()]


@pytest.mark.parametrize("is_guaranteed", [False, True])
def test_captured_weights_are_folded_and_packed(is_guaranteed):
    weights = noise(512, 512)
    nodes = "t = Transpose(w)" + branch("c", "r = MatMul(x, t)", "a = Abs(x) r = MatMul(a, t)")
    if is_guaranteed:
        graph = f"(float[n, 512] x, bool c, float[512, 512] w) => (float[n, 512] y) {{ {nodes} }}"
        model, more = load(graph, const_inputs=["w"]), {"w": weights}
    else:
        graph = f"(float[n, 512] x, bool c) => (float[n, 512] y) {{ {nodes} }}"
        model, more = load(with_weights(graph, w=weights)), {}
    for inputs in both(x=noise(2, 512), **more):
        x = inputs["x"] if inputs["c"] else np.abs(inputs["x"])
        np.testing.assert_allclose(model.run(inputs)["y"], x @ weights.T, atol=1e-3)
        steps = model.profile(inputs)
        assert [step.kernel for step in steps if "MatMul" in step.op] == ["packed_matmul"]
        assert "Transpose" not in [step.op for step in steps]


def test_a_result_never_shares_memory_with_an_input():
    model = load(
        """(float[n] x, int64 m) => (float[n] y, float[n] z) { y, z = Loop(m, "", x, x)
          <body = b (i, c, p, q) => (c, q, p) {}> }"""
    )
    for trips in (0, 3):
        x = floats(1, 2)
        y, z = model.run({"x": x, "m": count(trips)}).values()
        assert not (np.shares_memory(x, y) or np.shares_memory(y, z) or np.shares_memory(x, z))


def nested_ifs(depth):
    nodes = [helper.make_node("Neg", ["x"], ["y0"])]
    for level in range(depth):
        value = helper.make_tensor_value_info(f"y{level}", 1, None)
        then = helper.make_graph(nodes, "g", [], [value])
        otherwise = helper.make_graph([], "g", [], [helper.make_tensor_value_info("x", 1, None)])
        node = helper.make_node("If", ["c"], [f"y{level + 1}"], else_branch=otherwise)
        node.attribute.add(name="then_branch", type=5).g.CopyFrom(then)
        nodes = [node]
    model = parse_model(f"(float[n] x, bool c) => (float[n] y{depth}) {{}}")
    model.graph.node.extend(nodes)
    return model


def test_deep_nesting():
    model = load(nested_ifs(30))
    assert model.run({"x": floats(1), "c": YES})["y30"] == -1
    assert max(step.depth for step in model.explain()) == 30


# Loop

DOUBLING = """(float[n] x, int64 m, bool c, float limit) => (float[n] y, float[?, n] all) {
  y, all = Loop(m, c, x) <body = b (int64 i, bool go, float[n] v) => (bool more, w, float[n] row) {
    w = Add(v, v) f = Cast<to = 1>(i) row = Mul(x, f)
    top = ReduceMax<keepdims = 0>(w) more = Less(top, limit) }> }"""


def doubling(trips, limit=np.inf, go=YES, size=2):
    return {"x": np.ones(size, "f"), "m": count(trips), "c": go, "limit": np.array(limit, "f")}


def test_a_loop_ends_by_its_count_or_its_condition():
    check(DOUBLING, doubling(5), doubling(100, 9), doubling(1, size=3), doubling(3, size=0))


def test_a_loop_of_no_trips_gives_empty_stacks():
    empty = {"y": floats(1, 1), "all": np.zeros((0, 2), "f")}
    check(DOUBLING, doubling(0), doubling(-4), doubling(5, go=NO), expected=lambda _: empty)


def test_a_loop_with_only_a_count_ignores_its_condition():
    model = DOUBLING.replace("Loop(m, c,", 'Loop(m, "",')
    check(model, doubling(4, limit=0), expected=lambda _: {"y": floats(16, 16)})


def test_a_loop_with_only_a_condition():
    check(DOUBLING.replace("Loop(m, c,", 'Loop("", c,'), doubling(0, 100), doubling(0, 3))


def test_trip_counts_compile_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("TENON_DUMP", str(tmp_path))
    model = load(DOUBLING)
    programs = set(tmp_path.iterdir())
    for trips in range(30):
        assert len(model.run(doubling(trips, size=2 + trips))["all"]) == trips
    assert set(tmp_path.iterdir()) == programs


@pytest.mark.parametrize("shape", ["n", "1"])
def test_carried_shapes_may_change(shape):
    """`b` keeps its shape for one trip, and then follows `a`."""
    model = f"""(float[{shape}] x, int64 m) => (float[?] y, float[?] z) {{
      y, z = Loop(m, "", x, x)
      <body = g (int64 i, bool c, a, b) => (bool d, float[?] p, float[?] q) {{
        d = Identity(c) p = Concat<axis = 0>(a, x) q = Neg(a) }}> }}"""
    check(model, *({"x": noise(1), "m": count(m)} for m in (1, 4, 0, 2)))


def test_iterations_whose_shapes_are_steady_allocate_nothing():
    def allocations(trips):
        before = tenon.config.get_memory_info("CPU")["allocations"]
        model.run(doubling(trips))
        return tenon.config.get_memory_info("CPU")["allocations"] - before

    model = load(DOUBLING)
    allocations(3)
    assert allocations(100) == allocations(3)


def test_a_long_stack_keeps_its_rows_as_it_grows():
    check(DOUBLING, doubling(30, size=3000), doubling(2**62, 2**21, size=3000))


def test_a_loop_whose_shapes_settle_after_some_trips():
    model = """(float[n] x, int64 m) => (float[?] y, float[?] all) {
      zero = Constant<value_ints = [0]>() four = Constant<value_ints = [4]>()
      y, all = Loop(m, "", x) <body = g (int64 i, bool c, a) => (bool d, float[?] b, float sum) {
        d = Identity(c) f = Cast<to = 1>(i) more = Add(x, f) joined = Concat<axis = 0>(more, a)
        b = Slice(joined, zero, four) sum = ReduceSum<keepdims = 0>(b) }> }"""
    check(model, *({"x": noise(1), "m": count(m)} for m in (2, 4, 5, 9)))


def test_a_fault_in_a_late_iteration_is_reported():
    model = load(
        """(float[n] x, int64 m) => (y) { y = Loop(m, "")
          <body = g (i, c) => (c, r) { r = Gather(x, i) }> }"""
    )
    with pytest.raises(tenon.errors.InvalidArgumentError, match=r"\(Loop\).*out of range"):
        model.run({"x": noise(5), "m": count(6)})
    np.testing.assert_array_equal(model.run({"x": noise(5), "m": count(5)})["y"], noise(5))


def test_a_carried_rank_may_change():
    model = """(float[2] x, int64 m) => (y) { zero = Constant<value_ints = [0]>()
      t = Loop(m, "", x) <body = g (i, c, a) => (c, b) { b = Unsqueeze(a, zero) }> y = Neg(t) }"""
    runs = ({"x": noise(2), "m": count(m)} for m in (3, 0, 1))
    check(model, *runs, expected=lambda i: {"y": -i["x"].reshape([1] * int(i["m"]) + [2])})


def test_stacked_values_must_keep_their_shape():
    model = load(
        """(float[1] x, int64 m) => (y, z) { y, z = Loop(m, "", x)
          <body = g (i, c, a) => (c, b, a) { b = Concat<axis = 0>(a, x) }> }"""
    )
    with pytest.raises(tenon.errors.InvalidArgumentError, match=r"\(Loop\): cannot join"):
        model.run({"x": noise(1), "m": count(2)})


def test_loops_and_ifs_nest_and_slice_by_the_counter():
    odd = "two = Constant<value_int = 2>() k = Mod(j, two) odd = Cast<to = 9>(k)"
    model = f"""(float[n, 3] x) => (float[3] y) {{
      zero = Constant<value_ints = [0]>() one = Constant<value_ints = [1]>()
      n = Shape<end = 1>(x) first = Constant<value = float[3] {{0, 1, 2}}>()
      y = Loop(n, "", first)
      <body = a (int64 i, bool c, float[3] sum) => (bool c2, float[3] next) {{
        c2 = Identity(c) begin = Unsqueeze(i, zero) end = Add(begin, one)
        rows = Slice(x, begin, end, zero) row = Squeeze(rows, zero)
        next = Loop(i, "", sum) <body = b (int64 j, bool d, float[3] v) => (bool d2, float[3] w) {{
          d2 = Identity(d) {odd}
          {branch("odd", "r = Add(v, row)", "r = Tanh(v)", "w")} }}> }}> }}"""
    check(model, *({"x": noise(n, 3)} for n in (5, 1, 0)))


def test_each_iteration_draws_its_own_numbers():
    model = load(
        """(int64 m) => (float[?, 4] y) { y = Loop(m, "")
          <body = g (i, c) => (c, float[4] r) { r = RandomUniform<shape = [4], seed = 1.0>() }> }"""
    )
    assert len(np.unique(model.run({"m": count(5)})["y"])) == 20


def test_control_flow_in_a_function():
    model = parse_model(
        """(float[n] x, int64 m) => (float[n] y) {
          t = acme.f<a = 0.5>(x, m) y = acme.f<a = 2.0>(t, m) }
        <domain: "acme", opset_import: ["": 17]> f <a> (x, m) => (y) {
          y = Loop(m, "", x)
            <body = g (i, c, x) => (c, z) { z = LeakyRelu<alpha: float = @a>(x) }> }"""
    )
    check(model, {"x": floats(-8, 1), "m": count(2)}, expected=lambda _: {"y": floats(-8, 1)})


def test_the_steps_of_a_body_are_explained_and_timed():
    model = load(DOUBLING, jit_compile=False)
    for steps in (model.explain(), model.profile(doubling(7))):
        assert (steps[0].op, steps[0].depth) == ("Loop", 0)
        assert {(step.depth, step.subgraph) for step in steps[1:]} == {(1, "body")}
        assert {"Add", "Mul", "Reduce", "Less"} <= {step.op for step in steps}
    assert [step.runs for step in steps] == [1] + [7] * (len(steps) - 1)
    assert all(step.milliseconds > 0 for step in steps)


def test_a_body_obeys_the_fallback_policy(deferred, messages):
    with pytest.raises(tenon.errors.UnimplementedError, match=r"cannot run .*Mul"):
        load(DOUBLING, device=deferred, fallback="error")
    load(DOUBLING, device=deferred).run(doubling(3))
    assert sum("Mul" in text for _, text in messages) == 1


def test_threads_share_a_model_with_a_loop():
    model = load(DOUBLING, threads=1)
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        results = pool.map(lambda n: model.run(doubling(n % 9, size=n % 4 + 1)), range(200))
        assert [result["y"][0] for result in results] == [2 ** (n % 9) for n in range(200)]


def test_an_endless_loop_can_be_interrupted():
    model = load('(float x) => (y) { y = Loop("", "", x) <body = g (i, c, v) => (c, v) {}> }')
    timer = threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT))
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        model.run({"x": np.array(1, "f")})
    timer.join()


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        (branch("x", "r = Neg(x)", "r = Abs(x)"), "expected one bool"),
        (branch("c", "r = Neg(q)", "r = Abs(x)"), "nothing defines the value 'q'"),
        (branch("c", "r = Add(x, c)", "r = Mul(x, c)"), "Mul"),
        ("y = If(c) <then_branch = a () => (x) {}, else_branch = b () => (x, x) {}>", "outputs"),
        ('y = Loop("", c, x) <body = g (i, d) => (d, x) {}>', "3 inputs"),
        ("y = Loop(x, c, x) <body = g (i, d, v) => (d, v) {}>", "expected one int64"),
        ("y = Scan(x) <num_scan_inputs = 2, body = g (v) => (v) {}>", "cannot scan"),
        (
            "y = Scan(x) <num_scan_inputs = 1, scan_input_axes = [1], body = g (v) => (v) {}>",
            "axis",
        ),
    ],
)
def test_bad_control_flow_is_refused_at_load(nodes, message):
    with pytest.raises(tenon.errors.InvalidArgumentError, match=message):
        load(f"(float[2] x, bool c) => (y) {{ {nodes} }}")


# Scan

RUNNING_SUM = """body = g (float[?] s, float[?] a, float[?] b) => (float[?] t, float[?] u) {
  p = Mul(a, b) t = Add(s, p) u = Mul(t, w) }"""


@pytest.mark.parametrize("backwards", [0, 1])
@pytest.mark.parametrize("axis", [0, -1])
def test_scan_axes_and_directions(backwards, axis):
    model = f"""(float[k] s0, float[n, k] x, float[k, n] z, float[k] w) =>
      (float[k] s1, float[?, ?] y) {{
      s1, y = Scan(s0, x, z) <num_scan_inputs = 2, scan_input_axes = [0, -1],
        scan_input_directions = [{backwards}, 1], scan_output_axes = [{axis}],
        scan_output_directions = [{backwards}], {RUNNING_SUM}> }}"""
    runs = [{"s0": noise(3), "x": noise(n, 3), "z": noise(3, n), "w": noise(3)} for n in (4, 1, 0)]
    check(model, *runs[:2])
    empty = {"s1": noise(3), "y": np.zeros((0, 3) if axis == 0 else (3, 0), "f")}
    check(model, runs[2], expected=lambda _: empty)


@pytest.mark.parametrize("lengths", ["lens", '""'])
def test_scan_at_opset_8(lengths):
    model = parse_model(
        f"""(int64[b] lens, float[b, 3] s0, float[b, n, 3] x, float[3] w) =>
          (float[b, 3] s1, float[b, n, 3] y) {{
          s1, y = Scan({lengths}, s0, x, x)
            <num_scan_inputs = 2, directions = [0, 1], {RUNNING_SUM}> }}""",
        opset=8,
    )
    runs = [
        {"lens": count(lens), "s0": noise(len(lens), 3), "x": noise(len(lens), 4, 3), "w": noise(3)}
        for lens in ([4, 2, 1], [3])
    ]
    check(model, *runs)
