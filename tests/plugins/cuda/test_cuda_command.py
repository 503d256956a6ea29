"""The CUDA plugin through the `tenon` command: on the stand-in, and on the real runtime."""

import ctypes.util
import re
import shutil
import subprocess

import numpy as np
import pytest
from support.command import BUILD, floats
from support.cuda import STAND_IN, needs_cuda_plugin, stand_in

pytestmark = needs_cuda_plugin

PRODUCT = "(float[M, K] x, float[K, N] w) => (float[M, N] y) { y = MatMul(x, w) }"
NEG = "(float[N] x) => (float[N] y) { y = Neg(x) }"
STRICT = ["--device", "CUDA", "--fallback", "error"]
SMALL = {"x": floats([1, 2]), "w": floats([3], [4])}


def gpus(tenon):
    return [device for device in tenon.json("devices")["devices"] if device["type"] == "CUDA"]


def loaded_libraries(tenon, *arguments):
    """The CUDA libraries that a command loads, from the loader's own log."""
    tenon.environment["LD_DEBUG"] = "libs"
    result = tenon.call(*arguments)
    assert result.returncode == 0
    return re.findall(r"calling init: \S*/lib(cudart|cublas\w*|nvrtc|cudnn)\.so", result.stderr)


def test_devices(tenon):
    tenon.environment |= stand_in(gpus="9.0,7.5", memory=123456)
    common = {"gpu": True, "determinism": True, "xla": True, "memory": 123456}
    assert [(gpu["name"], gpu["description"], gpu["capabilities"]) for gpu in gpus(tenon)] == [
        ("CUDA:0", "Stand-in GPU 0", {**common, "tf32": True, "compute_capability": [9, 0]}),
        ("CUDA:1", "Stand-in GPU 1", {**common, "tf32": False, "compute_capability": [7, 5]}),
    ]


@pytest.mark.parametrize(
    ("name", "device"), [("auto", "CUDA:0"), ("GPU", "CUDA:0"), ("gpu:1", "CUDA:1")]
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


def test_each_library_is_loaded_only_for_its_work(tenon):
    tenon.environment |= stand_in()
    assert not loaded_libraries(tenon, *tenon.job(PRODUCT, SMALL), "--device", "CPU")
    assert loaded_libraries(tenon, "devices") == ["cudart"]
    assert loaded_libraries(tenon, *tenon.job(PRODUCT, SMALL)) == ["cudart", "cublasLt"]
    assert loaded_libraries(tenon, *tenon.job(NEG, {"x": floats(1)})) == ["cudart", "nvrtc"]


def test_a_gpu_that_is_too_old_is_passed_by_and_refused(tenon):
    tenon.environment |= stand_in(gpus="7.0")
    assert tenon.json(*tenon.job(PRODUCT, SMALL))["device"] == "CPU:0"
    assert "7.0, and CUDA 13 needs 7.5" in tenon.refusal(PRODUCT, SMALL, "--device", "CUDA")


@pytest.mark.parametrize("settings", [{"gpus": "13.0"}, {"no_pools": 1}], ids=str)
def test_a_gpu_that_is_newer_than_nvrtc_or_has_no_pools(settings, tenon):
    tenon.environment |= stand_in(**settings)
    assert tenon.run(NEG, {"x": floats(3)}, *STRICT)["y"] == [-3]


def test_the_disk_cache_serves_other_shapes_but_no_other_gpu(tenon):
    log, cache = tenon.folder / "log", tenon.folder / "cache"

    def compilations(gpus, size):
        tenon.environment |= stand_in(gpus=gpus, log=log) | {"TENON_KERNEL_CACHE": str(cache)}
        log.write_text("")
        assert (tenon.run(NEG, {"x": floats(*[2] * size)}, *STRICT)["y"] == -2).all()
        return log.read_text().splitlines().count("compile")

    assert [compilations("9.0", 1), compilations("9.0", 99), compilations("8.0", 1)] == [1, 0, 1]
    for entry in cache.glob("cuda/*"):
        entry.write_bytes(entry.read_bytes()[:-99])
    assert [compilations("9.0", 1), compilations("9.0", 1)] == [1, 0]


def test_bench_can_leave_out_the_transfers(tenon):
    log = tenon.folder / "log"
    tenon.environment |= stand_in(log=log)
    options = ["--shape", "x=5", "--seconds", 0, "--resident"]
    runs = tenon.json("bench", tenon.save(NEG), *options)["runs"] + 1
    events = log.read_text().splitlines()
    assert [events.count(name) for name in ("upload 20", "kernel", "download 20")] == [1, runs, 0]


@pytest.mark.parametrize(
    ("option", "problem"), [("graphs=no", "expected on or off"), ("fast=on", "cudnn and graphs")]
)
def test_a_bad_option(option, problem, tenon):
    assert problem in tenon.refusal(PRODUCT, SMALL, "--option", f"cuda.{option}")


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
    assert loaded_libraries(tenon, *tenon.job(PRODUCT, SMALL)) == ["cudart"]
