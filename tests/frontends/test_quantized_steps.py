"""Quantised and half-precision models reach the CPU's kernels, with their weights as stored."""

import subprocess
import sys

import ml_dtypes as ml
import numpy as np
import pytest
from support.command import assert_close
from support.quantized_cases import (
    assert_equal,
    build,
    by_peer,
    by_specification,
    check,
    codes,
    normal,
    scales,
    steps,
)

U8, I8 = np.uint8, np.int8
UNFUSED = ("--jit", "off")
# The codes `x` and `w` become the floats `a` and `b`.
BOTH = "a = DequantizeLinear(x, s, z)  b = DequantizeLinear<axis={}>(w, ws, wz)  "


def qdq_constants(*weights, axis):
    channels = weights[axis]
    return {
        "s": np.float32(0.02),
        "z": U8(119),
        "w": codes(I8, *weights),
        "ws": scales(channels, size=0.003),
        "wz": codes(I8, channels) // 16,
        "bias": normal(channels),
        "t": np.float32(0.05),
    }


def checked_steps(tenon, nodes, inputs, constants, oracle=by_specification, **options):
    constants = {name: value for name, value in constants.items() if name in nodes}
    check(tenon, nodes, inputs, constants, oracle, **options)
    return steps(tenon, nodes, inputs, constants, *UNFUSED, **options)


@pytest.mark.parametrize(
    ("axis", "nodes"),
    [
        (1, "y = MatMul(a, b)"),
        (1, "p = MatMul(a, b)  y = QuantizeLinear(p, t, z)"),
        (1, "p = MatMul(a, b)  q = Add(p, bias)  r = Add(q, a2)  y = Relu(r)"),
        (0, "p = Gemm<transB=1>(a, b, bias)  r = Relu(p)  y = QuantizeLinear(r, t, z)"),
        (0, "c = Transpose(b)  y = MatMul(a, c)"),
        (1, "f = Flatten<axis=1>(a)  y = Gemm(f, b, bias)"),
    ],
)
def test_a_product_of_dequantised_bytes_is_one_step(axis, nodes, tenon):
    inputs = {"x": codes(U8, 9, 35), "a2": normal(9, 35)}
    constants = qdq_constants(35, 35, axis=axis)
    nodes = BOTH.format(axis) + nodes
    check(tenon, nodes, inputs, constants)
    static = {"x2": inputs["x"], "a2": inputs["a2"]}
    assert steps(tenon, nodes.replace("(x,", "(x2,"), static, constants) == ["IntegerMatMul"]


@pytest.mark.parametrize(("dtype", "zero"), [(U8, 0), (U8, 77), (I8, -128), (I8, 5)])
def test_a_fused_quantize_rounds_ties_to_even_and_saturates(dtype, zero, tenon):
    """The product is 0, so the residual is what gets quantised."""
    values = np.float32([1, 3, 5, -1, -3, 0.9, 600, -600, 1e9, -1e9, 3e38, np.inf, -np.inf, np.nan])
    inputs = {"v": np.zeros((2, 4), U8), "r": np.resize(values, (2, 21))}
    constants = {"w": codes(I8, 4, 21), "s": np.float32(2), "z": dtype(zero)}
    nodes = """a = DequantizeLinear(v, s)  b = DequantizeLinear(w, s)  p = MatMul(a, b)
               q = Add(p, r)  y = QuantizeLinear(q, s, z)"""
    limits = np.iinfo(dtype)
    expected = np.nan_to_num((np.rint(inputs["r"] / 2) + zero).clip(limits.min, limits.max))
    check(tenon, nodes, inputs, constants, expected.astype(dtype), assert_equal)
    assert steps(tenon, nodes, inputs, constants) == ["IntegerMatMul"]


def test_convolutions_follow_one_another_in_bytes(tenon):
    nodes = (
        BOTH.format(0)
        + """
        c = Conv<pads=[1,1,1,1]>(a, b, bias)  r = Relu(c)  q = QuantizeLinear(r, t, z)
        d = DequantizeLinear(q, t, z)  e = Conv(d, b)  y = QuantizeLinear(e, t, z)"""
    )
    found = checked_steps(
        tenon, nodes, {"x": codes(U8, 2, 5, 8, 9)}, qdq_constants(5, 5, 3, 3, axis=0)
    )
    assert found == ["Transpose", "IntegerConv", "IntegerConv", "Transpose"]


@pytest.mark.parametrize(
    ("nodes", "outputs", "expected"),
    [
        # The floats have another reader.
        ("p = MatMul(a, b)  y = QuantizeLinear(p, t, z)", "yp", ["IntegerMatMul", "Quantize"]),
        # The result has a scale for each channel, or 16 bits.
        ("p = MatMul(a, b)  y = QuantizeLinear(p, wide)", "y", ["IntegerMatMul", "Quantize"]),
        (
            "p = MatMul(a, b)  y = QuantizeLinear<output_dtype=5>(p, t)",
            "y",
            ["IntegerMatMul", "Quantize"],
        ),
        # Only clamps join.
        ("p = MatMul(a, b)  y = Tanh(p)", "y", ["IntegerMatMul", "Tanh"]),
        # Nothing may join after the Quantize.
        (
            "p = MatMul(a, b)  q = QuantizeLinear(p, t, z)  y = Add(q, q)",
            "y",
            ["IntegerMatMul", "Add"],
        ),
        # The input has a scale for each term of the sum.
        ("c = DequantizeLinear(x, ws)  y = MatMul(c, b)", "y", ["Dequantize", "BlockMatMul"]),
        # So have the weights.
        ("c = DequantizeLinear<axis=0>(w, ws)  y = MatMul(a, c)", "y", ["Dequantize", "MatMul"]),
    ],
)
def test_near_misses_of_the_qdq_form(nodes, outputs, expected, tenon):
    constants = qdq_constants(35, 35, axis=1) | {"wide": scales(35, size=0.02)}
    inputs = {"x": codes(U8, 9, 35)}
    nodes = BOTH.format(1) + nodes
    assert checked_steps(tenon, nodes, inputs, constants, outputs=outputs) == expected


def test_sums_that_could_overflow_32_bits_are_made_in_floats(tenon):
    inputs = {"x": np.full((1, 40000), 255, U8)}
    constants = {"s": np.float32(2**-8), "w": np.full((40000, 1), 255, U8)}
    nodes = "a = DequantizeLinear(x, s)  b = DequantizeLinear(w, s)  y = MatMul(a, b)"
    y = tenon.run(build(nodes, inputs, constants), inputs)["y"]
    assert_close(y, np.float32([[40000 * (255 / 256) ** 2]]), 1e-3)
    assert "BlockMatMul" in steps(tenon, nodes, inputs, constants)


DYNAMIC = """q, qs, qz = DynamicQuantizeLinear(x)  i = MatMulInteger(q, w, qz, wz)
             f = Cast<to=1>(i)  both = Mul(qs, ws)  """


@pytest.mark.parametrize(
    ("nodes", "outputs", "after"),
    [
        ("p = Mul(f, both)  y = Add(bias, p)", "y", []),
        ("y = Mul(both, f)", "y", []),
        ("y = Mul(f, both)", "yi", ["Cast", "Mul"]),
        ("y = Mul(f, both)", "yf", ["Cast", "Mul"]),
        ("y = Mul(f, rows)", "y", ["Cast", "Mul"]),
        ("y = Add(i, i)", "y", ["Add"]),
    ],
)
def test_the_dynamic_form(nodes, outputs, after, tenon):
    constants = qdq_constants(9, 9, axis=1) | {"rows": scales(9, 1)}
    found = checked_steps(tenon, DYNAMIC + nodes, {"x": normal(9, 9)}, constants, outputs=outputs)
    rest = found[found.index("IntegerMatMul") + 1 :]
    assert set(rest) == set(after)


@pytest.mark.parametrize("rows", [1, 7])
@pytest.mark.parametrize(
    ("dtype", "attributes", "shape", "transposed"),
    [
        (I8, "axis=1", (), False),
        (U8, "axis=1", (19,), False),
        (np.int16, "axis=0", (19,), True),
        (ml.int4, "axis=0, block_size=32", (10, 19), False),
        (ml.uint4, "axis=1, block_size=20", (19, 16), True),
        (ml.uint2, "axis=0, block_size=7", (43, 19), False),
        (ml.float8_e4m3fn, "axis=1", (19,), False),
        (ml.float4_e2m1fn, "axis=1, block_size=16", (19, 19), True),
    ],
)
def test_weights_alone_are_decoded_by_the_product(
    dtype, attributes, shape, transposed, rows, tenon
):
    weights = codes(dtype, *((19, 301) if transposed else (301, 19)))
    zero = np.zeros(shape, dtype) if "float" in weights.dtype.name else codes(dtype, *shape)
    constants = {"w": weights, "s": scales(*shape), "z": zero, "bias": normal(19)}
    nodes = f"""b = DequantizeLinear<{attributes}>(w, s, z)
                c = {"Transpose" if transposed else "Identity"}(b)
                p = MatMul(x, c)  q = Add(p, bias)  y = Relu(q)"""
    assert checked_steps(tenon, nodes, {"x": normal(rows, 301)}, constants) == ["BlockMatMul"]


def test_a_convolution_of_floats_reads_its_quantised_weights(tenon):
    nodes = "b = DequantizeLinear<axis=0>(w, ws, wz)  y = Conv<strides=[2,1]>(x, b, bias)"
    inputs = {"x": normal(2, 5, 8, 9)}
    assert "BlockMatMul" in checked_steps(tenon, nodes, inputs, qdq_constants(7, 5, 3, 3, axis=0))


@pytest.mark.parametrize(
    ("dtype", "attributes", "shape"),
    [
        (U8, "axis=0", ()),
        (I8, "axis=0", (50,)),
        (I8, "axis=1", (24,)),
        (ml.int4, "axis=1, block_size=16", (50, 2)),
        (ml.uint4, "axis=0, block_size=16", (4, 24)),
    ],
)
def test_rows_of_a_table_are_picked_before_they_are_dequantised(dtype, attributes, shape, tenon):
    constants = {"w": codes(dtype, 50, 24), "s": scales(*shape), "z": codes(dtype, *shape)}
    nodes = f"b = DequantizeLinear<{attributes}>(w, s, z)  y = Gather(b, x)"
    inputs = {"x": np.array([[0, 49, -1], [17, -50, -3]])}
    assert checked_steps(tenon, nodes, inputs, constants)[-1] != "Gather"
    model = build(nodes, inputs, constants)
    assert "index 50 is out of range" in tenon.refusal(model, {"x": np.array([[0, 50, 1]])})


@pytest.mark.parametrize(
    ("attributes", "shape"),
    [("axis=0", (50,)), ("axis=1, block_size=16", (50, 2)), ("axis=0, block_size=16", (4, 24))],
)
@pytest.mark.parametrize(
    "move",
    ["Slice(b, first, end, first, two)", "Reshape(b, folded)", "Reshape(b, split)", "Transpose(b)"],
)
def test_codes_keep_their_scales_when_they_move(attributes, shape, move, tenon):
    constants = {"w": codes(I8, 50, 24), "s": scales(*shape), "z": codes(I8, *shape)}
    lists = {"first": [0], "end": [33], "two": [2], "folded": [24, 50], "split": [50, 4, 6]}
    constants |= {name: np.int64(values) for name, values in lists.items()}
    nodes = f"b = DequantizeLinear<{attributes}>(w, s, z)  m = {move}  y = Add(m, x)"
    model, inputs = build(nodes, {"x": normal()}, constants), {"x": normal()}
    assert_close(tenon.run(model, inputs)["y"], by_specification(model, inputs)["y"], 1e-6)


def peak_bytes(tenon, model, inputs, *flags):
    """Measured from a small process, since a child starts with its parent's peak."""
    script = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""
    job = [tenon.program, *tenon.job(model, inputs), "--device", "CPU", *flags]
    command = [sys.executable, "-c", script, *job]
    return 1024 * int(subprocess.check_output(command, cwd=tenon.folder, env=tenon.environment))


@pytest.mark.parametrize(
    "nodes",
    [
        "b = DequantizeLinear(w, s)  y = MatMul(x, b)",
        "b = DequantizeLinear(w, s)  i = Cast<to=7>(x)  j = Mul(i, none)  y = Gather<axis=1>(b, j)",
        """q = QuantizeLinear(x, s)  a = DequantizeLinear(q, s)  b = DequantizeLinear(w, s)
           y = MatMul(a, b)""",
        "y = com.microsoft.MatMulNBits<K=256, N={}, block_size=256, bits=8>(x, w, each)",
    ],
    ids=["weights", "table", "qdq", "n_bits"],
)
def test_no_float_copy_of_the_weights_is_ever_held(nodes, tenon):
    """The file's pages, the model's copy and the packed one are 3 bytes a weight; floats add 4."""

    def peak(columns, *flags):
        constants = {"w": np.ones((256, columns), U8), "s": scales(), "each": scales(columns)}
        inputs = {"x": normal(1, 256)}
        model = build(nodes.format(columns), inputs, constants | {"none": np.int64(0)})
        return peak_bytes(tenon, model, inputs, *flags)

    limit = peak(16) + 3.5 * 256 * 65536
    assert peak(65536) < limit
    if "DequantizeLinear" in nodes:  # which only the optimiser removes, so floats would show
        assert peak(65536, "--no-optimize") > limit


NARROW = {"float16": (np.float16, 10), "bfloat16": (ml.bfloat16, 16)}


@pytest.mark.parametrize("kind", NARROW)
@pytest.mark.parametrize(
    ("nodes", "x", "w", "op"),
    [
        ("r = MatMul(h, w)", (5, 40), (40, 24), "MatMul"),
        ("r = Conv<pads=[1,1,1,1]>(h, w)", (2, 4, 6, 6), (8, 4, 3, 3), "Conv"),
        ("r = MaxPool<kernel_shape=[2,2]>(h)", (2, 4, 6, 6), (), "MaxPool"),
        ("r = AveragePool<kernel_shape=[2,2]>(h)", (2, 4, 6, 6), (), "AveragePool"),
        (
            "t = Transpose<perm=[0,2,1]>(h)  p = MatMul(h, t)  s = Softmax(p)  r = MatMul(s, h)",
            (2, 5, 8),
            (),
            "Attention",
        ),
    ],
)
def test_narrow_floats_run_on_the_float32_kernels(kind, nodes, x, w, op, tenon):
    dtype, number = NARROW[kind]
    inputs = {"x": normal(*x).astype(dtype).astype(np.float32)}
    weights = normal(*w).astype(dtype)
    wide = build(f"h = Identity(x)  {nodes}", inputs, {"w": weights.astype(np.float32)}, 22, "r")
    exact = by_peer(wide, inputs)["r"]
    nodes = f"h = Cast<to={number}>(x)  {nodes}  y = Cast<to=1>(r)"
    assert op in steps(tenon, nodes, inputs, {"w": weights})
    y = tenon.run(build(nodes, inputs, {"w": weights}), inputs)["y"]
    # Rounded once, to the narrow type.
    assert_equal(y, y.astype(dtype).astype(np.float32))
    np.testing.assert_allclose(y, exact, rtol=float(ml.finfo(dtype).eps) / 2, atol=1e-5)


def test_a_narrow_product_is_rounded_before_its_bias_is_added(tenon):
    inputs = {"x": np.float16([[2048, 1]])}
    constants = {"w": np.ones((2, 1), np.float16), "bias": np.float16([-2048])}
    nodes = "p = MatMul(x, w)  y = Add(p, bias)"
    check(tenon, nodes, inputs, constants, np.float16([[0]]), assert_equal)


def test_half_activations_times_4_bit_weights(tenon):
    inputs = {"x": normal(3, 64).astype(np.float16)}
    constants = {"w": codes(U8, 19, 2, 16), "s": scales(19, 2).astype(np.float16)}
    nodes = "y = com.microsoft.MatMulNBits<K=64, N=19, block_size=32>(x, w, s)"
    check(tenon, nodes, inputs, constants, by_peer, lambda a, b: assert_close(a, b, 2**-10))
    assert steps(tenon, nodes, inputs, constants) == ["Cast", "BlockMatMul", "Cast"]
