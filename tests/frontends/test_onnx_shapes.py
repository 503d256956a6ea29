"""Models whose symbolic shapes defeat the importer's first guess."""

import numpy as np
import pytest
from support.onnx_cases import check, ints


def sample(*shape):
    return np.random.default_rng(0).random(shape, np.float32)


def test_batch_norm_whose_channels_are_symbolic(tenon):
    graph = """(float[N, L] x) => (float[N, ?, 2] y)
        <int64[3] sizes = {0, -1, 2}, float[3] a = {1, 2, 3}, float[3] b = {4, 5, 6}> {
        r = Reshape(x, sizes)  y = BatchNormalization(r, a, b, a, b) }"""
    check(tenon, graph, {"x": sample(2, 6)})


def test_a_constant_reshaped_by_an_input(tenon):
    graph = "(int64[2] s) => (float[?, ?] y) <float[4] c = {1, 2, 3, 4}> { y = Reshape(c, s) }"
    check(tenon, graph, {"s": ints(4, 1)})


def test_a_squeeze_of_dimensions_that_turn_out_to_be_one(tenon):
    graph = """(float[N, 2, H] x) => (float[N, 1] y) <float[2, 1] w = {1, 2}> {
        s = Squeeze(x)  y = Gemm(s, w) }"""
    check(tenon, graph, {"x": sample(3, 2, 1)})


def test_a_slice_from_the_back_by_a_size(tenon):
    graph = """(float[N] x) => (float[N] y) <float[4] c = {1, 2, 3, 4}, int64[1] far = {99}> {
        n = Shape(x)  start = Neg(n)  tail = Slice(c, start, far)  y = Add(x, tail) }"""
    check(tenon, graph, {"x": sample(3)})


def test_the_last_row_is_broadcast_without_a_trace_for_each_size(tenon):
    graph = """(float[N, 2] x) => (float[N, 2] y)
        <int64[1] last = {-1}, int64[1] far = {9223372036854775807}> {
        tail = Slice(x, last, far)  y = Div(x, tail) }"""
    assert (
        tenon.json("explain", tenon.save(graph), "--jit", "off")["steps"][0]["result"]
        == "float32[1, 2]"
    )
    for rows in (3, 1, 0):
        check(tenon, graph, {"x": sample(rows, 2)})


def test_dimensions_that_can_broadcast_only_if_one_is_one(tenon):
    graph = """(float[N] x) => (float[?] y) <float[3] c = {1, 2, 3}> {
        longer = Concat<axis=0>(x, c)  y = Add(longer, x) }"""
    check(tenon, graph, {"x": sample(1)})
    assert "cannot broadcast [5] with [2]" in tenon.refusal(graph, {"x": sample(2)})


@pytest.mark.parametrize(
    "layer",
    [
        "Slice({}, one, last, axis)",
        "MaxPool<kernel_shape=[3], strides=[2], pads=[1, 1], ceil_mode=1>({})",
    ],
)
def test_a_long_chain_of_layers_that_each_change_a_size(layer, tenon):
    body = " ".join(f"v{i + 1} = {layer.format(f'v{i}')}" for i in range(40))
    graph = f"""(float[1, 1, N] v0) => (float[1, 1, ?] v40)
        <int64[1] one = {{1}}, int64[1] last = {{-1}}, int64[1] axis = {{2}}> {{ {body} }}"""
    check(tenon, graph, {"v0": sample(1, 1, 100)})


def test_int32_arithmetic_on_sizes_wraps(tenon):
    graph = """(float[N] x) => (int64[1] y) <int32 big = {1073741824}> {
        n = Shape(x)  narrow = Cast<to=6>(n)  product = Mul(narrow, big)
        y = Cast<to=7>(product) }"""
    check(tenon, graph, {"x": sample(5)}, ints(2**30))


def test_pads_that_pytorch_reorders_as_a_matrix_are_never_read(tenon):
    graph = """(float[N, L] x) => (float[N, ?] y)
        <int64[1] last = {-1}, int64[1] before = {-9}, int64[1] first = {0},
         int64[3] rest = {1, 0, 2}, int64[2] pairs = {-1, 2}> {
        n = Shape<start = 1>(x)  given = Concat<axis = 0>(n, rest)  rows = Reshape(given, pairs)
        turned = Slice(rows, last, before, first, last)  sides = Transpose(turned)
        pads = Reshape(sides, last)  y = Pad(x, pads) }"""
    x = sample(2, 3)
    check(tenon, graph, {"x": x}, np.pad(x, [(0, 2), (3, 1)]))
    assert [step["op"] for step in tenon.json("explain", tenon.save(graph))["steps"]] == ["Pad"]
