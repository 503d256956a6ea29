import json
import struct

import numpy as np
import onnx
import pytest

MATRIX = np.arange(6, dtype=np.float32).reshape(2, 3)


def echo(tenon, dtype, *options):
    """Passes the input `x` through a model that takes any shape."""
    kind = onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    x, y = (onnx.helper.make_tensor_value_info(name, kind, None) for name in "xy")
    graph = onnx.helper.make_graph([onnx.helper.make_node("Identity", ["x"], ["y"])], "", [x], [y])
    return tenon.call(
        "run", tenon.save(onnx.helper.make_model(graph)), "--output", "out.npz", *options
    )


def assert_reads(tenon, expected, *options):
    result = echo(tenon, expected.dtype, *options)
    assert result.returncode == 0, result.stderr
    np.testing.assert_array_equal(np.load(tenon.folder / "out.npz")["y"], expected, strict=True)


@pytest.mark.parametrize(
    "code", ["b1", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", "c8", "c16"]
)
def test_every_type_in_each_byte_order_and_as_a_proto(code, tenon):
    array = MATRIX.astype(code)
    for order in "<>":
        np.save(tenon.folder / "x.npy", array.astype(order + code))
        assert_reads(tenon, array, "--input", "x=x.npy")
    kind = onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
    for proto in (
        onnx.numpy_helper.from_array(array),
        onnx.helper.make_tensor("", kind, array.shape, array.ravel()),
    ):
        onnx.save_tensor(proto, tenon.folder / "x.pb")
        assert_reads(tenon, array, "--input", "x=x.pb")


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("array", [MATRIX.T, MATRIX[0], np.array(MATRIX[1, 1]), MATRIX[:0]])
def test_npy_orders_ranks_and_versions(array, version, tenon):
    with (tenon.folder / "x.npy").open("wb") as file:
        np.lib.format.write_array(file, array, version)
    assert_reads(tenon, array, "--input", "x=x.npy")


@pytest.mark.parametrize("code", ["<U9", ">U9", "S20"])
def test_strings_go_in_as_unicode_or_bytes_and_come_out_as_bytes(code, tenon):
    words = np.array([["", "naïve", "a\0b"], ["日本語", "🙂 x", " "]])
    encoded = np.char.encode(words)
    given = (encoded if code == "S20" else words).astype(code)
    for part in (np.asarray, np.transpose, lambda x: np.array(x[0, 1]), lambda x: x[:0]):
        np.save(tenon.folder / "x.npy", part(given))
        assert echo(tenon, object, "--input", "x=x.npy").returncode == 0
        result = np.load(tenon.folder / "out.npz")["y"]
        assert (result.shape, result.tolist()) == (part(encoded).shape, part(encoded).tolist())


def test_strings_that_numpy_and_utf8_do_not_share(tenon):
    np.save(tenon.folder / "x.npy", np.array(["\ud800"]))
    assert "not the number of a character" in echo(tenon, object, "--input", "x=x.npy").stderr
    onnx.save_tensor(
        onnx.numpy_helper.from_array(np.array([b"a\0"], object)), tenon.folder / "x.pb"
    )
    assert "ends in NUL" in echo(tenon, object, "--input", "x=x.pb").stderr


def test_compressed_npz(tenon):
    np.savez_compressed(tenon.folder / "x.npz", x=MATRIX)
    assert_reads(tenon, MATRIX, "--inputs", "x.npz")


def test_safetensors_with_unaligned_data(tenon):
    entry = {"dtype": "F32", "shape": [2, 3], "data_offsets": [0, 24]}
    header = json.dumps({"__metadata__": {}, "x": entry}).ljust(129).encode()
    (tenon.folder / "x.safetensors").write_bytes(struct.pack("<Q", 129) + header + MATRIX.tobytes())
    assert_reads(tenon, MATRIX, "--inputs", "x.safetensors")


def test_bad_files_are_named_for_what_they_are(tenon):
    np.save(tenon.folder / "x.npy", MATRIX)
    np.save(tenon.folder / "text.npy", np.array(["a"], object))
    np.save(tenon.folder / "dates.npy", np.array([1], "M8[s]"))
    np.savez(tenon.folder / "x.npz", x=MATRIX)
    archive = (tenon.folder / "x.npz").read_bytes()
    (tenon.folder / "cut.npy").write_bytes((tenon.folder / "x.npy").read_bytes()[:-1])
    (tenon.folder / "cut.npz").write_bytes(archive[:-30])
    (tenon.folder / "flipped.npz").write_bytes(archive.replace(MATRIX.tobytes(), bytes(24)))
    for option, cause in {
        "--input=x=cut.npy": "cut short",
        "--input=x=text.npy": "save strings with astype(str)",
        "--input=x=dates.npy": "'<M8[s]' are not supported",
        "--input=x=x.npz": "holds named tensors",
        "--inputs=x.npy": "one tensor without a name",
        "--inputs=cut.npz": "damaged or cut short",
        "--inputs=flipped.npz": "CRC error",
    }.items():
        assert cause in echo(tenon, np.float32, option).stderr
        assert not (tenon.folder / "out.npz").exists()
