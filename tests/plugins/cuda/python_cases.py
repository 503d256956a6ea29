"""The Python API on the stand-in's GPUs. test_cuda_python.py runs this in a process of its own."""

import pickle

import numpy as np
import pytest
from support import dlpack_peer as other
from support.command import floats, parse_model

import tenon
from tenon import config

NEG = parse_model("(float[N] x) => (float[N] y) { y = Neg(x) }").SerializeToString()


def test_gpus_are_listed_chosen_and_hidden():
    old, new = gpus = config.list_physical_devices("GPU")
    assert gpus == config.list_physical_devices("CUDA")
    assert new == ("/physical_device:GPU:1", "GPU")
    capabilities = [config.get_device_details(gpu)["compute_capability"] for gpu in gpus]
    assert capabilities == [(7, 5), (9, 0)]

    a, b = np.full((8, 1024), 1 + 2**-12, np.float32), np.ones((1024, 8), np.float32)
    layer = tenon.function(lambda x, w: x @ tenon.guarantee_const(w))
    with tenon.device("/gpu:0"):
        assert layer(a, b).numpy()[0, 0] == 1024.25
    assert config.get_memory_info("GPU:0")["current"] >= b.nbytes
    assert config.get_memory_info("GPU:1")["current"] == 0

    config.set_visible_devices(new, "GPU")
    with tenon.device("/gpu:0"):
        assert layer.profile(a, b)[1].device == "CUDA:1"
        assert layer(a, b).numpy()[0, 0] == tenon.matmul(a, b).numpy()[0, 0] == 1024
        with config.tensor_float_32_scope(False):
            assert layer(a, b).numpy()[0, 0] == tenon.matmul(a, b).numpy()[0, 0] == 1024.25

    config.set_visible_devices([], "GPU")
    with pytest.raises(tenon.errors.NotFoundError, match="hidden every GPU"):
        config.find_device("GPU")
    config.set_visible_devices([old, new], "GPU")


def test_a_result_stays_on_the_gpu_and_is_read_as_a_copy():
    y = -tenon.constant([1.0, 2.0])
    y.numpy()[0] = 9
    assert y.numpy().tolist() == pickle.loads(pickle.dumps(y)).numpy().tolist() == [-1, -2]
    assert np.from_dlpack(y, device="cpu").tolist() == [-1, -2]
    assert float(y[1]) == -2
    assert y.device.endswith("CUDA:0")
    assert y.to_host().device.endswith("CPU:0")
    assert y.to_device("GPU:1").__dlpack_device__() == (2, 1)
    with pytest.raises(ValueError, match=r"cannot view the memory of .*CUDA:0"):
        np.asarray(y, copy=False)


def test_a_function_captures_and_assigns_tensors_there():
    step, total = -tenon.constant([1.0, 2.0]), tenon.Variable([0.0, 0.0])
    advance = tenon.function(lambda: total.assign_add(step).read_value())
    for _ in range(3):
        advance()
    assert total.numpy().tolist() == [-3, -6]
    assert total.device == step.device
    assert step.device.endswith("CUDA:0")


def test_a_model_gives_arrays_or_tensors():
    model = tenon.load(NEG)
    y = model.run_on_device([floats(1, 2)])["y"]
    assert y.device.endswith("CUDA:0")
    assert model.run([y])["y"].tolist() == [1, 2]
    assert tenon.load(NEG, "CPU").run_on_device([y])["y"].device.endswith("CPU:0")


def test_another_library_reads_a_result_where_it_is_even_after_dropping_it():
    y = -tenon.constant([[1.0, 2.0, 3.0]])
    capsule = y.__dlpack__(stream=other.stream.value)
    shared = other.contents(capsule)
    assert (tuple(shared.device), shared.shape[:2]) == (y.__dlpack_device__(), [1, 3])
    values = other.queue_read(shared.data, 3)
    del y, capsule, shared
    other.wait()
    assert values.tolist() == [-1, -2, -3]


def test_its_tensors_are_shared_once_its_work_is_done():
    address = other.queue_upload(1, 2, 3, 4)
    x = tenon.from_dlpack(other.Array(address, [2, 2], [2, 1]))
    assert (-x).numpy().tolist() == [[-1, -2], [-3, -4]]
    capsule = x.__dlpack__()
    assert other.contents(capsule).data == address


@pytest.mark.parametrize("owner", ["tenon", "other"])
def test_what_it_writes_later_is_seen_too(owner):
    if owner == "tenon":
        x = -tenon.constant([1.0, 2.0])
    else:
        x = tenon.from_dlpack(other.Array(other.queue_upload(1, 2), [2], [1]))
    capsule = x.__dlpack__()
    for read in (tenon.abs, tenon.Tensor.copy, tenon.Tensor.to_host):
        values = x.numpy() + 7
        other.queue_copy(other.contents(capsule).data, values.ctypes.data, 8, other.UPLOAD)
        assert read(x).numpy().tolist() == values.tolist()


@pytest.mark.parametrize(
    ("start", "shape", "strides", "expected"),
    [
        (1, [3], [1], [2, 3, 4]),
        (0, [2, 2], [1, 2], [[1, 3], [2, 4]]),
        (3, [2], [-2], [4, 2]),
        (1, [3], [0], [2, 2, 2]),
        (0, [0], [1], []),
    ],
)
def test_its_views_are_read_rightly(start, shape, strides, expected):
    view = other.Array(other.queue_upload(1, 2, 3, 4) + 4 * start, shape, strides)
    assert tenon.abs(view).numpy().tolist() == expected


def test_a_model_writes_into_its_tensor():
    x, y = other.queue_upload(1, 2), other.queue_upload(0, 0, 0)
    model = tenon.load(NEG)
    model.run([other.Array(x, [2], [1])], {"y": other.Array(y, [2], [1])})
    values = other.queue_read(y, 3)
    other.wait()
    assert values.tolist() == [-1, -2, 0]
    with pytest.raises(ValueError, match="dense and aligned"):
        model.run([floats(1, 2)], {"y": other.Array(y + 4, [2], [1])})


def test_a_gpu_that_is_not_there_is_named():
    with pytest.raises(tenon.errors.UnimplementedError, match="there is no CUDA:5"):
        tenon.from_dlpack(other.Array(256, [1], [1], gpu=5))
