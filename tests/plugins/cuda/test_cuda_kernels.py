"""Whole models and the conformance suite on the stand-in; and their kernels on the real NVRTC."""

import itertools
import re
import subprocess
from collections import Counter

import model_zoo
import numpy as np
import pytest
from support.command import BUILD, assert_close, floats
from support.cuda import STAND_IN, needs_cuda_plugin, stand_in
from support.nvrtc import compile_all
from support.peer import peer
from support.real_models import assert_matches_peer, fetch, images, tokens

from tenon.test import is_built_with_xla

pytestmark = needs_cuda_plugin

STRICT = ["--device", "CUDA", "--fallback", "error", "--tf32", "off"]
CHAIN = "(float[N] x) => (float[N] y) { a = Mul(x, x) b = Add(a, x) y = Relu(b) }"


@pytest.fixture
def sources(tenon):
    """Where the kernels that the command generates are kept."""
    folder = tenon.folder / "sources"
    folder.mkdir()
    tenon.environment |= stand_in(sources=folder)
    tenon.environment["TENON_KERNEL_CACHE"] = str(tenon.folder / "cache")
    return folder


def test_it_conforms(tenon, sources):
    report = tenon.json("check", BUILD / "lib" / "tenon" / "libtenon_cuda.so", "--timeout", 300)
    outcomes = Counter(case["outcome"] for case in report["cases"])
    assert set(outcomes) == {"passed", "declined"}
    passed = {case["op"] for case in report["cases"] if case["outcome"] == "passed"}
    assert passed >= {"Attention", "Device", "FusedMatMul", "Gather", "Reduce", "Replay"}
    assert ("Fusion" in passed) == is_built_with_xla()
    names = {case["name"] for case in report["cases"] if case["outcome"] == "passed"}
    assert names >= {"MatMul/tf32", "MatMul/bfloat16/plain", "Device/leaks", "Device/copies_within"}
    compile_all(sources)


@pytest.mark.parametrize(
    ("model", "batches"),
    [
        (model_zoo.minilm, [tokens(2, 19), tokens(1, 128)]),
        (model_zoo.resnet50, [images(1)]),
        (model_zoo.mobilenetv2, [images(2)]),
    ],
    ids=["minilm", "resnet50", "mobilenetv2"],
)
def test_a_model_matches_onnx_runtime_and_is_one_launch_when_warm(model, batches, tenon, sources):
    path = fetch(model)
    log = tenon.folder / "log"
    tenon.environment |= {"TENON_STAND_IN_LOG": str(log), "NVIDIA_TF32_OVERRIDE": "0"}
    files = [tenon.folder / f"{kind}{i}.npz" for i in range(len(batches)) for kind in ("in", "out")]
    for inputs, file in zip(batches, files[::2], strict=True):
        np.savez(file, **inputs)
    command = [BUILD / "tests" / "run_many", path, "CUDA", *files]
    subprocess.run(command, check=True, env=tenon.environment)
    for inputs, file in zip(batches, files[1::2], strict=True):
        assert_matches_peer(path, inputs, np.load(file))

    # Calls are logged before a wait, and the work that they queued after it.
    periods = [Counter(re.findall(r"^\w+", part, re.M)) for part in log.read_text().split("wait\n")]
    calls, work = [pair for pair in itertools.pairwise(periods) if pair[1]["replay"]][-1]
    # The downloads are the output and the fault word.
    assert [work[name] for name in ("upload", "replay", "download")] == [len(batches[0]), 1, 2]
    assert calls["queued"] == len(batches[0]) + 1 + 2

    steps = tenon.json("explain", path, *STRICT)["steps"]
    assert {step["device"] for step in steps} == {"CUDA:0"}
    assert not [ptx for ptx in compile_all(sources) if ".local" in ptx], "arrays stay in registers"


def test_kernels_use_vector_loads_warp_shuffles_and_wide_indices(tenon, sources):
    softmax = "(float[M, N] x) => (float[M, N] y) { y = Softmax(x) }"
    tenon.run(softmax, {"x": floats([1, 2])}, *STRICT)
    code = "".join(compile_all(sources))
    for instruction in (
        r"ld\.global\S*\.v4\.",
        r"st\.global\.v4\.",
        r"shfl\.sync",
        r"mul\.lo\.s64",
    ):
        assert re.search(instruction, code), instruction


def test_the_separate_epilogue_compiles(tenon, sources):
    tenon.environment |= stand_in(no_epilogue=1) | {"TENON_KERNEL_CACHE": "off"}
    layer = "(float[1, 1] x) => (float[1, 1] y) { p = MatMul(x, x) y = Relu(p) }"
    assert tenon.run(layer, {"x": floats([3])}, *STRICT)["y"] == [[9]]
    assert all("tenon_epilogue" in ptx for ptx in compile_all(sources))


@pytest.mark.parametrize(("gpu", "code"), [("8.0", "cubin"), ("9.0", "cubin"), ("99.0", "PTX")])
def test_the_plugin_drives_the_real_nvrtc(gpu, code, tenon):
    """The stand-in loads what that makes, and cannot run it."""
    (runtime,) = STAND_IN.glob("libcudart.so.*")
    (tenon.folder / runtime.name).symlink_to(runtime)
    log = tenon.folder / "log"
    tenon.environment |= stand_in(gpus=gpu, log=log)
    tenon.environment |= {"LD_LIBRARY_PATH": str(tenon.folder), "TENON_KERNEL_CACHE": "off"}
    tenon.text("explain", tenon.save(CHAIN), *STRICT)
    assert set(log.read_text().splitlines()) == {f"real {code}"}


def test_convolutions_are_decomposed_where_cudnn_cannot_start(tenon):
    tenon.environment |= stand_in()
    weights = "<float[2, 1, 1, 2] w = {1, 2, 3, 4}>"
    model = f"(float[1, 1, 3, 3] x) => (float[1, 2, 3, 2] y) {weights} {{ y = Conv(x, w) }}"
    inputs = {"x": np.arange(9, dtype=np.float32).reshape(1, 1, 3, 3)}
    result = tenon.call(*tenon.job(model, inputs), *STRICT, "--option", "cuda.cudnn=on")
    if "built without cuDNN" in result.stderr:
        pytest.skip("the plugin was built without cuDNN")
    assert result.returncode == 0, result.stderr
    expected = peer(tenon.save(model))(inputs)["y"]
    assert_close(np.load(tenon.folder / "outputs.npz")["y"], expected)
