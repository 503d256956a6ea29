"""The CUDA plugin through the `tenon` command: on the stand-in, and on the real runtime."""

import ctypes.util
import re
import shutil
import subprocess

import model_zoo
import numpy as np
import pytest
from support.command import BUILD, assert_close, floats
from support.cuda import STAND_IN, needs_cuda_plugin, stand_in
from support.peer import peer

pytestmark = needs_cuda_plugin

PRODUCT = "(float[M, K] x, float[K, N] w) => (float[M, N] y) { y = MatMul(x, w) }"
SMALL = {"x": floats([1, 2]), "w": floats([3], [4])}


def gpus(tenon):
    return [device for device in tenon.json("devices")["devices"] if device["type"] == "CUDA"]


def loaded_libraries(tenon, *arguments):
    """The paths of the CUDA libraries that a command loads, from the loader's own log."""
    tenon.environment["LD_DEBUG"] = "libs"
    result = tenon.call(*arguments)
    assert result.returncode == 0
    return re.findall(r"calling init: (\S*/lib(?:cudart|cublas)\S*)", result.stderr)


def test_devices(tenon):
    tenon.environment |= stand_in(gpus="9.0,7.5", memory=123456)
    common = {"gpu": True, "determinism": True, "memory": 123456}
    assert [(gpu["name"], gpu["description"], gpu["capabilities"]) for gpu in gpus(tenon)] == [
        ("CUDA:0", "Stand-in GPU 0", {**common, "tf32": True, "compute_capability": [9, 0]}),
        ("CUDA:1", "Stand-in GPU 1", {**common, "tf32": False, "compute_capability": [7, 5]}),
    ]


@pytest.mark.parametrize(
    ("name", "device"), [("auto", "CPU:0"), ("GPU", "CUDA:0"), ("gpu:1", "CUDA:1")]
)
def test_names(name, device, tenon):
    tenon.environment |= stand_in(gpus="9.0,7.5")
    assert tenon.json(*tenon.job(PRODUCT, SMALL), "--device", name)["device"] == device
    assert np.load(tenon.folder / "outputs.npz")["y"] == [[11]]


@pytest.mark.parametrize(
    ("capability", "setting", "override", "rounds"),
    [
        ("8.0", None, None, True),
        ("9.0", "off", None, False),
        ("7.5", "on", None, False),
        ("9.0", "on", "0", False),
    ],
)
def test_tensorflows_example_of_tf32(capability, setting, override, rounds, tenon):
    tenon.environment |= stand_in(gpus=capability)
    tenon.environment.pop("NVIDIA_TF32_OVERRIDE", None)
    if override:
        tenon.environment["NVIDIA_TF32_OVERRIDE"] = override
        assert not gpus(tenon)[0]["capabilities"]["tf32"]
    options = ["--device", "GPU", *(["--tf32", setting] if setting else [])]
    ones = np.ones((1024, 1024), np.float32)
    y = tenon.run(PRODUCT, {"x": ones * np.float32(1.0001), "w": ones}, *options)["y"]
    assert (y == 1024).all() if rounds else (np.abs(y - 1024.1) <= 0.02).all()
    shapes = ["--shape", "x=8x8", "--shape", "w=8x8"]
    steps = tenon.json("explain", "model.onnx", *shapes, *options)["steps"]
    assert [(s["kernel"], s["precision"]) for s in steps if s["op"] == "MatMul"] == [
        ("cublaslt_matmul", "tf32" if rounds else "float32")
    ]


def test_a_const_input_is_uploaded_once(tenon):
    log = tenon.folder / "log"
    tenon.environment |= stand_in(log=log)
    options = ["--shape", "x=1x5", "--shape", "w=5x3", "--seconds", 0, "--device", "CUDA"]
    runs = tenon.json("bench", tenon.save(PRODUCT), *options, "--const", "w")["runs"] + 1
    events = log.read_text().splitlines()
    assert (events.count("upload 60"), events.count("upload 20")) == (1, runs)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"gpus": ""}, "UNAVAILABLE: .*no CUDA-capable device"),
        ({"memory": 16}, r"RESOURCE_EXHAUSTED: .*CUDA:0: cannot allocate \d+ bytes"),
    ],
)
def test_errors(settings, expected, tenon):
    tenon.environment |= stand_in(**settings)
    assert re.search(expected, tenon.refusal(PRODUCT, SMALL, "--device", "CUDA"))


def test_cublas_is_loaded_only_for_a_product(tenon):
    tenon.environment |= stand_in()
    job = tenon.job(PRODUCT, SMALL)
    assert not loaded_libraries(tenon, *job)  # `auto` knows that the CPU wins
    (runtime,) = loaded_libraries(tenon, "devices")
    assert runtime.startswith(f"{STAND_IN}/libcudart.so.")
    assert "libcublasLt" in loaded_libraries(tenon, *job, "--device", "CUDA")[1]


def test_a_library_that_lacks_a_function_is_reported(tenon):
    (runtime,) = STAND_IN.glob("libcudart.so.*")
    shutil.copy(BUILD / "lib" / "tenon" / "libtenon_reference.so", tenon.folder / runtime.name)
    tenon.environment["LD_LIBRARY_PATH"] = str(tenon.folder)
    assert f"{runtime.name} has no cuda" in tenon.json("devices")["unavailable"]["CUDA"]


def test_the_plugin_links_no_cuda_library():
    command = ["ldd", BUILD / "lib" / "tenon" / "libtenon_cuda.so"]
    listing = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    assert "libc.so" in listing
    assert "libcu" not in listing


def test_the_real_runtime_without_a_driver(tenon):
    if ctypes.util.find_library("nvidia-ml"):
        pytest.skip("this machine has an NVIDIA driver")
    reason = "no NVIDIA driver is installed"
    assert reason in tenon.json("devices")["unavailable"]["CUDA"]
    for name in ("CUDA", "GPU:0"):
        assert reason in tenon.refusal(PRODUCT, SMALL, "--device", name)
    assert not [name for name in loaded_libraries(tenon, "devices") if "cublas" in name]


def test_minilm_by_fallback(tenon):
    try:
        model = model_zoo.minilm()
    except model_zoo.UnavailableError as error:
        pytest.skip(str(error))
    tenon.environment |= stand_in()
    ids = np.random.default_rng(0).integers(1000, 30000, (2, 9))
    inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": ids * 0}
    options = ["--device", "CUDA", "--tf32", "off"]
    outputs = tenon.run(model, inputs, *options)
    for name, expected in peer(model)(inputs).items():
        assert_close(outputs[name], expected)
    steps = tenon.json("explain", model, *options)["steps"]
    assert [step["device"] for step in steps if step["op"].endswith("MatMul")] == ["CUDA:0"] * 48
