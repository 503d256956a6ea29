"""Memory that is shared with NumPy, and through DLPack."""

import gc
import weakref

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support.command import parse_model

import tenon

GRID = np.arange(24, dtype=np.float32).reshape(4, 6)
VIEWS = {
    "dense": GRID,
    "transposed": GRID.T,
    "reversed": GRID[::-1, ::-1],
    "stepped": GRID[1::2, ::3],
    "broadcast": np.broadcast_to(GRID[0], (3, 6)),
    "fortran": np.asfortranarray(GRID),
}
AWKWARD = {
    "big-endian": GRID.astype(">f4"),
    "unaligned": np.frombuffer(b"\0" + GRID.tobytes(), np.float32, offset=1).reshape(4, 6),
    "field": np.rec.fromarrays([GRID.astype(np.int8), GRID]).f1,
    "empty": GRID[:0],
}


@pytest.mark.parametrize("name", VIEWS | AWKWARD)
def test_any_layout_is_read_correctly_at_every_entry(name):
    array = (VIEWS | AWKWARD)[name]
    model = parse_model("(float[n, m] x) => (float[n, m] y) { y = Neg(x) }").SerializeToString()
    for result in (
        -tenon.constant(array),
        tenon.negative(array),
        tenon.function(tenon.negative)(array),
        tenon.function(lambda x: -tenon.guarantee_const(x))(array),
        tenon.function(lambda x: x - array)(0.0 * np.float32(0)),
        -tenon.Variable(array),
        tenon.load(model).run([array])["y"],
        tenon.load(model, const_inputs=["x"]).run([array])["y"],
    ):
        assert_array_equal(result, -np.array(array, np.float32), strict=True)


@pytest.mark.parametrize("name", VIEWS)
@pytest.mark.parametrize("wrap", [tenon.constant, tenon.from_dlpack])
def test_a_view_goes_in_and_comes_out_without_a_copy(name, wrap):
    array = VIEWS[name]
    tensor = wrap(array)
    for back in (tensor.numpy(), np.asarray(tensor), tenon.guarantee_const(tensor).numpy()):
        assert np.shares_memory(back, array)
        assert back.flags.writeable == array.flags.writeable
        assert_array_equal(back, array, strict=True)
    exported = np.from_dlpack(tensor)
    assert_array_equal(exported, array, strict=True)
    assert np.shares_memory(exported, array) == (name not in ("reversed", "broadcast"))
    assert not np.shares_memory(np.array(tensor), array)
    assert not np.shares_memory(np.from_dlpack(tensor, copy=True), array)


@pytest.mark.parametrize("dtype", [ml_dtypes.bfloat16, ml_dtypes.float8_e5m2, np.complex64, bool])
def test_other_types_are_shared_too(dtype):
    array = GRID.astype(dtype)[:, ::2]
    tensor = tenon.constant(array)
    for back in (tensor.numpy(), tenon.from_dlpack(tensor).numpy()):
        assert np.shares_memory(back, array)
        assert back.dtype == array.dtype


def test_each_side_keeps_the_others_memory_alive_and_no_longer():
    array = np.arange(1000.0)
    alive = weakref.ref(array)
    view = tenon.constant(array).numpy()
    del array
    gc.collect()
    assert alive() is not None
    del view
    assert alive() is None

    before = tenon.config.get_memory_info("CPU")["current"]
    exported = np.from_dlpack(tenon.constant(GRID).copy())
    assert tenon.config.get_memory_info("CPU")["current"] == before + GRID.nbytes
    del exported
    assert tenon.config.get_memory_info("CPU")["current"] == before


def test_bytes_that_are_viewed_as_bool_count_as_true():
    flags = np.array([0, 1, 2, 255], np.uint8).view(bool)
    assert tenon.logical_not(flags).numpy().tolist() == [True, False, False, False]


def test_what_cannot_cross_is_refused():
    with pytest.raises(BufferError, match="string does not cross DLPack"):
        np.from_dlpack(tenon.constant("a"))
    with pytest.raises(BufferError, match="as a copy"):
        np.from_dlpack(tenon.constant(VIEWS["reversed"]), copy=False)
    with pytest.raises(TypeError, match="__dlpack__"):
        tenon.from_dlpack("text")
    with pytest.raises(TypeError, match="masked"):
        tenon.constant(np.ma.masked_less(GRID, 3))


def test_pytorch_shares_memory_both_ways():
    torch = pytest.importorskip("torch", reason="needs ./dev test --peers")
    for dtype in (torch.float32, torch.bfloat16, torch.float8_e4m3fn, torch.complex64, torch.bool):
        theirs = torch.arange(6).reshape(2, 3).to(dtype).T
        ours = tenon.constant(theirs)
        assert f"torch.{ours.dtype.name}" == str(dtype)
        back = torch.from_dlpack(ours)
        assert (back.data_ptr(), back.stride()) == (theirs.data_ptr(), theirs.stride())
    assert (tenon.ones(2) + torch.ones(2)).numpy().tolist() == [2, 2]
    assert torch.from_dlpack(tenon.constant(GRID[0, ::-1])).tolist() == [5, 4, 3, 2, 1, 0]


def test_tensorflow_tensors_cross_both_ways():
    tf = pytest.importorskip("tensorflow", reason="needs ./dev test --peers")
    doubled = tenon.constant(tf.constant(GRID)) * 2
    assert_array_equal(tf.experimental.dlpack.from_dlpack(doubled.__dlpack__()), GRID * 2)
