"""The rules for quantised ONNX ops, against the reference evaluator or ONNX Runtime."""

import ml_dtypes as ml
import numpy as np
import pytest
from support.command import assert_close, floats
from support.quantized_cases import (
    assert_equal,
    build,
    by_peer,
    capped_at,
    check,
    codes,
    instruction_sets,
    normal,
    scales,
    steps,
)

U8, I8 = np.uint8, np.int8
ROUND_TRIP = "q = QuantizeLinear<{0}>(x, s, z)  y = DequantizeLinear<{0}>(q, s, z)"


@pytest.mark.parametrize(
    ("dtype", "attributes", "shape"),
    [
        (U8, "axis=1", ()),
        (I8, "axis=1", (1,)),
        (I8, "axis=0", (3,)),
        (np.uint16, "axis=-1", (5,)),
        (np.int16, "axis=1, block_size=4", (3, 3, 5)),
        (ml.int4, "axis=1", (11,)),
        (ml.uint4, "axis=-1, block_size=2", (3, 11, 3)),
        (ml.int2, "axis=0, block_size=2", (2, 11, 5)),
        (ml.uint2, "axis=1", ()),
        (ml.float8_e4m3fn, "axis=1", (11,)),
        (ml.float8_e5m2fnuz, "axis=1", ()),
        (ml.float4_e2m1fn, "axis=2, block_size=3", (3, 11, 2)),
    ],
)
def test_a_round_trip_at_each_granularity(dtype, attributes, shape, tenon):
    name = np.dtype(dtype).name
    zero = np.zeros(shape, dtype) if "float" in name else codes(dtype, *shape)
    constants = {"s": scales(*shape, size=0.004 if "8" in name else 0.3), "z": zero}
    nodes = ROUND_TRIP.format(attributes)
    check(tenon, nodes, {"x": normal(3, 11, 5)}, constants, compare=assert_equal)


@pytest.mark.parametrize("opset", [10, 13, 19, 21, 23])
def test_ties_go_to_even_before_the_zero_point_is_added(opset, tenon):
    x = floats(1, 3, 5, -1, -3, 1e3, -1e3, np.inf, -np.inf, 3e38, -3e38)
    expected = I8([1, 3, 3, 1, -1, 127, -128, 127, -128, 127, -128])
    constants = {"s": np.float32(2), "z": I8(1)}
    nodes = "y = QuantizeLinear(x, s, z)"
    check(tenon, nodes, {"x": x}, constants, expected, assert_equal, opset=opset)


@pytest.mark.parametrize(
    ("nodes", "x", "scale", "expected"),
    [
        ("y = QuantizeLinear(x, s)", np.int32([-3, 7, 900]), np.float32(2), U8([0, 4, 255])),
        ("y = QuantizeLinear(x, s)", np.int32([-3, 7, 900]), np.int32(2), U8([0, 4, 255])),
        ("y = QuantizeLinear<output_dtype=5>(x, s)", floats(2049), np.float16(1), np.int16([2048])),
        (
            "y = QuantizeLinear<output_dtype=5, precision=1>(x, s)",
            floats(2049),
            np.float16(1),
            np.int16([2049]),
        ),
        (
            "y = DequantizeLinear(x, s)",
            np.int32([-7, 1 << 20]),
            np.float32(2),
            floats(-14, 1 << 21),
        ),
        ("y = DequantizeLinear(x, s)", np.uint16([65535]), np.float16(0.5), np.float16([32768])),
        (
            "y = DequantizeLinear<output_dtype=1>(x, s)",
            np.int16([2049]),
            np.float16(1),
            floats(2049),
        ),
        (
            "q = QuantizeLinear<output_dtype=19, saturate=0>(x, s)  y = DequantizeLinear(q, s)",
            floats(3, 1e6),
            np.float32(2),
            floats(3, np.inf),
        ),
        ("y = QuantizeLinear(x, s)", floats(), np.float32(2), U8([])),
    ],
)
def test_types_and_precisions(nodes, x, scale, expected, tenon):
    check(tenon, nodes, {"x": x}, {"s": scale}, expected, assert_equal)


@pytest.mark.parametrize("x", [normal(7, 33), normal(9) ** 2, -(normal(9) ** 2), floats(0, 0)])
def test_dynamic_quantisation(x, tenon):
    nodes = "y, s, z = DynamicQuantizeLinear(x)"
    check(tenon, nodes, {"x": x}, {}, by_peer, assert_equal, outputs="ysz", opset=11)


needs_avx2 = pytest.mark.skipif("AVX2" not in instruction_sets(), reason="there is no AVX2")


@needs_avx2
@pytest.mark.parametrize("flags", [[], ["--no-optimize"]])
@pytest.mark.parametrize("is_fed", [False, True])
def test_sums_are_exact_on_avx2_without_vnni(is_fed, flags, tenon):
    """Pairs that saturate at 16 bits would give 1,048,544."""
    x, w = {"x": np.full((1, 64), 255, U8)}, {"w": np.full((64, 16), 127, I8)}
    inputs, constants = (x | w, {}) if is_fed else (x, w)
    path = tenon.save(build("y = MatMulInteger(x, w)", inputs, constants))
    flags = [*capped_at("AVX2"), *flags]
    assert_equal(tenon.run(path, inputs, *flags)["y"], np.full((1, 16), 2_072_640, np.int32))
    assert "products, AVX2" in tenon.text("explain", path, "--shape", "x=1x64", *flags)


@pytest.mark.parametrize(("a", "b"), [(255, I8(127)), (255, I8(-128)), (255, U8(255))])
def test_pairs_of_products_do_not_saturate(a, b, tenon):
    expected = np.full((7, 16), 64 * a * int(b), np.int32)
    x, w = np.full((7, 64), a, U8), np.full((64, 16), b)
    check(tenon, "y = MatMulInteger(x, w)", {"x": x}, {"w": w}, expected)
    images = {"x": x.reshape(7, 64, 1, 1)}
    weights = {"w": w.reshape(16, 64, 1, 1)}
    check(tenon, "y = ConvInteger(x, w)", images, weights, expected.reshape(7, 16, 1, 1))


@pytest.mark.parametrize(
    ("a_type", "b_type", "a", "b", "a_zero", "b_zero"),
    [
        (U8, I8, (2, 101, 67), (67, 83), (), ()),
        # On both sides of AMX's 16 rows and 64 terms, and of four such blocks of rows.
        *((U8, I8, (rows, 64), (64, 16), (), ()) for rows in (15, 16, 17, 49, 64, 65)),
        *((I8, U8, (40, depth), (depth, 19), (), (19,)) for depth in (60, 61, 65, 128, 188, 193)),
        (U8, I8, (250, 132), (132, 40), (), ()),
        (I8, U8, (5, 33), (33, 17), (1,), (17,)),
        (I8, I8, (3, 4, 9), (3, 9, 20), (), (20,)),
        (U8, U8, (4, 9), (2, 9, 3), (), ()),
        (U8, U8, (2, 1, 4, 9), (3, 9, 3), (), ()),
        (U8, I8, (4, 9), (9, 3), (4,), (3,)),
        (U8, I8, (2, 4, 9), (2, 9, 3), (2, 4, 1), (2, 1, 3)),
        (U8, I8, (9,), (9, 3), (), ()),
        (U8, I8, (4, 9), (9,), (), ()),
        (U8, I8, (0, 9), (9, 3), (), ()),
        (U8, I8, (2, 0), (0, 3), (), ()),
    ],
)
def test_matmul_integer(a_type, b_type, a, b, a_zero, b_zero, tenon):
    x, w = codes(a_type, *a), codes(b_type, *b)
    xz, wz = codes(a_type, *a_zero), codes(b_type, *b_zero, seed=1)
    centred = x.astype(np.int32) - (xz[:, None] if xz.ndim == 1 else xz)
    expected = centred @ (w.astype(np.int32) - wz)
    constants = {"w": w, "xz": xz, "wz": wz}
    check(tenon, "y = MatMulInteger(x, w, xz, wz)", {"x": x}, constants, expected)


@needs_avx2
@pytest.mark.parametrize("dtype", [U8, I8])
@pytest.mark.parametrize("depth", [64, 67])
@pytest.mark.parametrize(
    ("outlier", "share", "products"), [(64, 1, "8-bit"), (127, 0.002, "8-bit"), (65, 1, "16-bit")]
)
def test_bytes_are_multiplied_as_they_are_only_where_that_is_exact(
    dtype, depth, outlier, share, products, tenon
):
    """Half the rows are at their largest, and some pairs of weights have one sign and size."""
    x, w, random = codes(dtype, 12, depth), codes(I8, depth, 40) // 2, np.random.default_rng(0)
    x[::2] = np.iinfo(dtype).max
    chosen = random.random((32, 40)) < share
    w[0:64:2][chosen] = w[1:64:2][chosen] = random.choice([-outlier, outlier], chosen.sum())
    w[:2, 0] = outlier
    constants = {"w": w, "xz": dtype(3), "wz": codes(I8, 40)}
    expected = (x.astype(np.int32) - 3) @ (w.astype(np.int32) - constants["wz"])
    nodes = "y = MatMulInteger(x, w, xz, wz)"
    check(tenon, nodes, {"x": x}, constants, expected)
    path = tenon.save(build(nodes, {"x": x}, constants))
    assert products in tenon.text("explain", path, "--shape", f"x=12x{depth}", *capped_at("AVX2"))


@pytest.mark.parametrize("depth", [128, 132, 135])
@pytest.mark.parametrize("outlier", [32, 33, 127, -32, -33, -128])
def test_two_steps_share_16_bits_only_where_that_is_exact(depth, outlier, tenon):
    """Weights are small but for a few runs, and four of 32 are the most that fit."""
    x, w = codes(U8, 7, depth), codes(I8, depth, 40) // 8
    x[::2] = 255
    w[8:16, 3] = w[-6:, 17] = w[32:34, 39] = w[36:38, 39] = outlier
    check(tenon, "y = MatMulInteger(x, w)", {"x": x}, {"w": w}, x.astype(np.int32) @ w)


WINDOWS = [
    ((2, 5, 9, 11), (19, 5, 3, 3), "pads=[1,1,1,1]"),
    ((1, 32, 12, 12), (48, 32, 1, 1), "group=1"),
    ((1, 3, 15, 14), (8, 3, 7, 7), "strides=[2,2], pads=[3,3,3,3]"),
    ((1, 8, 7, 7), (4, 8, 1, 1), "strides=[2,2]"),
    ((2, 21, 8, 9), (21, 1, 3, 3), 'group=21, strides=[2,1], auto_pad="SAME_LOWER"'),
    ((1, 17, 6, 6), (17, 1, 2, 2), "group=17"),
    ((1, 6, 8, 9), (9, 2, 2, 3), "group=3, dilations=[2,2], pads=[0,3,1,0]"),
    ((1, 16, 5, 5), (6, 8, 1, 1), "group=2"),
    ((1, 4, 6, 6), (8, 1, 3, 3), "group=4"),
    ((2, 3, 20), (5, 3, 4), "strides=[3], pads=[5,2]"),
    ((1, 2, 4, 5, 6), (3, 2, 2, 3, 2), "pads=[1,0,1,0,1,1]"),
]


@pytest.mark.parametrize(("dtype", "divisor"), [(U8, 1), (U8, 2), (I8, 2)])
@pytest.mark.parametrize(("x", "w", "attributes"), WINDOWS)
def test_conv_integer(x, w, attributes, dtype, divisor, tenon):
    """Against a Conv of the centred codes, whose sums are exact in float32."""
    x, xz, w, wz = codes(dtype, *x), dtype(77), codes(I8, *w) // divisor, codes(I8, w[0])
    wide = {"x": x - 77.0, "w": w - wz.astype(float).reshape(-1, *[1] * (w.ndim - 1))}
    wide = {name: value.astype(np.float32) for name, value in wide.items()}
    expected = by_peer(build(f"y = Conv<{attributes}>(x, w)", wide, {}), wide)["y"]
    assert np.abs(expected).max() < 1 << 22
    nodes = f"y = ConvInteger<{attributes}>(x, w, xz, wz)"
    check(tenon, nodes, {"x": x}, {"w": w, "xz": xz, "wz": wz}, expected.astype(np.int32))


@pytest.mark.parametrize(("x", "w", "attributes"), WINDOWS[::2])
def test_qlinear_conv(x, w, attributes, tenon):
    constants = {
        "xs": scales(),
        "xz": U8(120),
        "w": codes(U8, *w),
        "ws": scales(w[0]),
        "wz": np.full(w[0], 131, U8),
        "ys": np.float32(0.01 * np.sqrt(np.prod(w[1:]))),
        "yz": U8(100),
        "b": codes(np.int16, w[0]).astype(np.int32),
    }
    nodes = f"y = QLinearConv<{attributes}>(x, xs, xz, w, ws, wz, ys, yz, b)"
    check(tenon, nodes, {"x": codes(U8, *x)}, constants, by_peer, opset=10)


@pytest.mark.parametrize(
    ("dtype", "w", "columns"), [(U8, (40, 35), ()), (I8, (40, 35), (35,)), (U8, (2, 40, 35), ())]
)
def test_qlinear_matmul(dtype, w, columns, tenon):
    middle = dtype(128 if dtype == U8 else 0)
    constants = {"xs": scales(), "xz": middle + dtype(9), "w": codes(dtype, *w)}
    constants |= {"ws": scales(*columns), "wz": np.full(columns, middle)}
    constants |= {"ys": np.float32(0.07), "yz": middle}
    nodes = "y = QLinearMatMul(x, xs, xz, w, ws, wz, ys, yz)"
    check(tenon, nodes, {"x": codes(dtype, 2, 9, 40)}, constants)


def test_qlinear_matmul_of_float8(tenon):
    nodes = """q = QuantizeLinear(x, s, z)  p = QLinearMatMul(q, s, z, w, s, z, s, z)
               y = DequantizeLinear(p, s, z)"""
    f8 = ml.float8_e4m3fn
    constants = {"s": np.float32(0.5), "z": f8(0), "w": np.array([[2, 448], [3, 448]], f8)}
    check(tenon, nodes, {"x": floats(1, 2)[None]}, constants, floats(4, 224)[None])


@pytest.mark.parametrize(
    ("bits", "block", "depth", "rows", "zeros"),
    [
        (4, 32, 64, (1,), None),
        (4, 16, 83, (2, 5), "packed"),
        (4, 128, 600, (3,), "floats"),
        (4, 32, 300, (200,), "packed"),
        (8, 32, 70, (1, 1), "packed"),
        (8, 64, 70, (9,), None),
        (2, 16, 90, (2,), "packed"),
        (2, 32, 64, (8,), None),
        (4, 32, 300, (6,), "packed"),
        (4, 64, 24, (1,), None),
        (4, 32, 64, (), None),
        (4, 32, 64, (0,), None),
    ],
)
def test_matmul_n_bits(bits, block, depth, rows, zeros, tenon):
    blocks = -(-depth // block)
    constants = {"w": codes(U8, 37, blocks, block * bits // 8), "b": normal(37)}
    constants["s"] = scales(37 * blocks) if zeros is None else scales(37, blocks)
    if zeros:
        packed = codes(U8, 37, -(-blocks * bits // 8))
        constants["z"] = packed if zeros == "packed" else 7 + normal(37, blocks)
    attributes = f"K={depth}, N=37, bits={bits}, block_size={block}"
    nodes = f"y = com.microsoft.MatMulNBits<{attributes}>(x, w, s, {'z' if zeros else ''}, , b)"
    check(tenon, nodes, {"x": normal(*rows, depth)}, constants, by_peer)


@pytest.mark.parametrize("block", [16, 32, 128])
def test_4_bit_products_keep_the_range_and_accuracy_of_float32(block, tenon):
    """Each row is judged by itself, against float64. The first makes the largest integer sums."""
    x = normal(6, 128)
    x[0] = np.float32(0x3F7F80 / 2**21)
    x[1] *= np.float32(10) ** np.linspace(-6, 6, 128, dtype=np.float32)
    x[2] *= 1e30
    x[3] *= 1e-33
    x[4, 32:] = 0
    x[5, 40] = np.inf
    packed, scale = codes(U8, 19, 128 // block, block // 2), scales(19, 128 // block)
    packed[0] = 255
    zero = np.resize(np.float32([0, 8, 15]), scale.shape)
    nodes = f"y = com.microsoft.MatMulNBits<K=128, N=19, block_size={block}>(x, w, s, z)"
    unpacked = np.stack([packed & 15, packed >> 4], -1).reshape(19, -1, block)
    weights = ((unpacked - zero[..., None].astype(float)) * scale[..., None]).reshape(19, 128)
    with np.errstate(invalid="ignore"):
        expected = (x[:, None] * weights).sum(-1).astype(np.float32)

    def compare(actual, expected):
        for ours, theirs in zip(actual, expected, strict=True):
            assert_close(ours, theirs, 1e-6)

    check(tenon, nodes, {"x": x}, {"w": packed, "s": scale, "z": zero}, expected, compare)


@pytest.mark.parametrize("outlier", [1e4, 1e7])
def test_an_outlier_that_meets_a_weight_of_zero_costs_nothing(outlier, tenon):
    x = np.full((1, 32), 0.3, np.float32)
    x[0, 0] = outlier
    packed = np.full((1, 1, 16), 0x99, np.uint8)  # 1, given the zero point of 8
    packed[0, 0, 0] = 0x98
    nodes = "y = com.microsoft.MatMulNBits<K=32, N=1, block_size=32>(x, w, s)"
    check(tenon, nodes, {"x": x}, {"w": packed, "s": np.float32([1])}, np.float32([[9.3]]))


@pytest.mark.parametrize(
    ("dtype", "table", "attributes", "blocks", "zeros"),
    [
        (ml.int4, (9, 40), "block_size=16", (9, 3), None),
        (ml.uint4, (9, 40), "block_size=16", (9, 3), None),
        (ml.uint4, (9, 33), "block_size=32", (9, 2), (9, 2)),
        (ml.int4, (40, 9), "block_size=16, quantize_axis=0, gather_axis=1", (3, 9), (3, 9)),
        (ml.int4, (40, 6), "block_size=16, quantize_axis=0", (3, 6), (3, 6)),
        (U8, (9, 24), "block_size=16", (9, 3), None),
        (U8, (9, 32), "block_size=16", (9, 4), (9, 2)),
        (U8, (9, 32), "block_size=16, bits=8", (9, 2), (9, 2)),
    ],
)
def test_gather_block_quantized(dtype, table, attributes, blocks, zeros, tenon):
    constants = {"w": codes(dtype, *table), "s": scales(*blocks)}
    if zeros:
        constants["z"] = codes(dtype, *zeros)
    nodes = f"y = com.microsoft.GatherBlockQuantized<{attributes}>(w, x, s{', z' if zeros else ''})"
    check(tenon, nodes, {"x": np.array([[0, 8, -1], [3, 3, -9]])}, constants, by_peer)


@pytest.mark.parametrize(
    ("call", "x"),
    [
        ("DynamicQuantizeMatMul(x, w, ws, wz, bias)", normal(2, 5, 20)),
        ("DynamicQuantizeMatMul(x, w, s)", normal(5, 20)),
        ("MatMulIntegerToFloat(x, w, s, ws, z, wz, bias)", codes(U8, 5, 20)),
        ("QGemm<alpha=0.5>(x, s, z, w, ws, wz, c)", codes(U8, 5, 20)),
        ("QGemm<transA=1, transB=1>(x, s, z, w, s, z, c, t, z)", codes(U8, 20, 5)),
        ("QLinearAdd(x, s, z, w, t, none, t, z)", codes(U8, 3, 1, 20)),
        ("QLinearMul(x, s, z, w, s, z, s, z)", codes(U8, 20)),
        ("QLinearSigmoid(x, t, z, s, none)", codes(U8, 9, 20)),
        ("QLinearLeakyRelu<alpha=0.3>(x, t, z, t, z)", codes(U8, 9, 20)),
        ("QLinearGlobalAveragePool(x, t, z, s, z)", codes(U8, 2, 30, 5, 7)),
        ("QLinearGlobalAveragePool<channels_last=1>(x, t, z, s, z)", codes(U8, 2, 5, 7, 30)),
        (
            "QLinearAveragePool<kernel_shape=[3,3], strides=[2,2], pads=[1,0,1,0]>(x, t, z, s2, z)",
            codes(U8, 2, 6, 9, 8),
        ),
        (
            "QLinearAveragePool<kernel_shape=[3], channels_last=1>(x, t, z, s2, z)",
            codes(U8, 2, 9, 8),
        ),
        ("QLinearSoftmax<axis=1, opset=13>(x, s, z, unit, none)", codes(U8, 4, 5, 6)),
        ("QLinearConcat<axis=-1>(t, z, x, s, z, w, t, z)", codes(U8, 20, 3)),
        ("QLinearWhere(mask, x, s, z, w, t, z, t, z)", codes(U8, 20, 20)),
        ("QuantizeLinear<axis=1>(x, ws, wz)", normal(3, 20)),
        ("DequantizeLinear(x, s, z)", codes(U8, 3, 20)),
    ],
)
def test_what_onnx_runtimes_quantiser_writes(call, x, tenon):
    operands = {
        "w": codes(U8, 20, 20),
        "ws": scales(20),
        "wz": codes(U8, 20),
        "s": np.float32(0.013),
        "t": np.float32(0.071),
        "s2": np.float32(0.0437),
        "unit": np.float32(1 / 256),
        "z": U8(121),
        "none": U8(0),
        "bias": normal(20),
        "c": codes(np.int16, 20).astype(np.int32),
        "mask": normal(20, 20) > 0,
    }
    names = call[call.index("(") + 1 : -1].split(", ")
    constants = {name: value for name, value in operands.items() if name in names}
    check(tenon, f"y = com.microsoft.{call}", {"x": x}, constants, by_peer)


@pytest.mark.parametrize(("columns", "unidirectional"), [((), 0), ((48,), 1)])
def test_quantised_attention(columns, unidirectional, tenon):
    inputs = {"x": codes(U8, 2, 5, 16), "mask": np.int32([[1, 1, 1, 1, 1], [1, 1, 1, 0, 0]])}
    constants = {"w": codes(I8, 16, 48) // 2, "b": normal(48), "s": scales(), "z": U8(121)}
    constants |= {"ws": scales(*columns), "wz": np.zeros(columns, I8)}
    nodes = f"""y = com.microsoft.QAttention<num_heads=2, unidirectional={unidirectional}>
                    (x, w, b, s, ws, mask, z, wz)"""
    check(tenon, nodes, inputs, constants, by_peer)
    assert steps(tenon, nodes, inputs, constants).count("IntegerMatMul") == 3


def test_quantised_embeddings(tenon):
    inputs = {"x": np.int32([[3, 29, 0], [7, 7, 1]]), "kinds": np.int32([[0, 0, 1], [0, 1, 1]])}
    shapes = {"words": (30, 8), "places": (5, 8), "types": (2, 8), "gamma": (8,), "beta": (8,)}
    constants = {name: codes(U8, *shapes[name], seed=i) for i, name in enumerate(shapes)}
    for i in range(5):
        constants |= {f"s{i}": np.float32(0.01 + 0.003 * i), f"z{i}": U8(120 + i)}
    nodes = """y, lengths = com.microsoft.QEmbedLayerNormalization<epsilon=0.001>(
        x, kinds, words, places, types, gamma, beta, , s0, s1, s2, s3, s4, z0, z1, z2, z3, z4)"""
    check(tenon, nodes, inputs, constants, by_peer)


N_BITS = "com.microsoft.MatMulNBits<N=2, {}>(f, packed, pair{})"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("QuantizeLinear(f, pair)", "expected a scale or zero point of shape [16], got [2]"),
        ("QuantizeLinear<axis=2>(f, pair)", "axis 2 is out of range"),
        ("QuantizeLinear<block_size=4>(f, pair)", "of shape [3, 4], got [2]"),
        ("QuantizeLinear<block_size=-1>(f, s)", "block_size -1"),
        ("QuantizeLinear<output_dtype=3>(f, s, z)", "the output_dtype is int8"),
        ("QuantizeLinear(f, s, s)", "got float32"),
        ("DequantizeLinear(f, s)", "got float32"),
        ("DequantizeLinear(q, s, s)", "operands of one type"),
        ("MatMulInteger(f, f)", "got float32"),
        ("MatMulInteger(q, q)", "cannot multiply [3, 16] by [3, 16]"),
        (N_BITS.format("K=16, block_size=16, bits=3", ""), "bits=3 is not supported"),
        (N_BITS.format("K=16, block_size=12", ""), "power of 2"),
        (N_BITS.format("K=15, block_size=16", ""), "K is 15"),
        (N_BITS.format("K=16, block_size=32", ""), "INVALID_ARGUMENT"),
        (N_BITS.format("K=16, block_size=16", ", , z"), "input 4 ('z') is not supported"),
    ],
)
def test_refusals(call, message, tenon):
    inputs = {"f": normal(3, 16), "q": codes(U8, 3, 16)}
    constants = {"s": scales(), "pair": scales(2), "z": U8(0), "packed": codes(U8, 2, 1, 8)}
    assert message in tenon.refusal(build(f"y = {call}", inputs, constants), inputs)
