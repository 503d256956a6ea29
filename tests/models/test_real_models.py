"""Whole models against ONNX Runtime. One that cannot be had is skipped, with the reason."""

import shutil
import subprocess
from collections import Counter

import model_zoo
import numpy as np
import pytest
from support.command import BUILD, Tenon
from support.peer import peer
from support.real_models import assert_matches_peer, fetch, images, tokens

DEVICES = ["CPU", "REFERENCE"]


def check_from_one_load(model, device, batches, folder):
    files = [folder / f"{kind}{i}.npz" for i in range(len(batches)) for kind in ("in", "out")]
    for inputs, file in zip(batches, files[::2], strict=True):
        np.savez(file, **inputs)
    command = [BUILD / "tests" / "run_many", model, device, *files]
    allocations = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.split()
    for inputs, file in zip(batches, files[1::2], strict=True):
        assert_matches_peer(model, inputs, np.load(file))
    assert allocations == [b"1"] * len(batches), "a repeat allocates its one output and no more"


@pytest.mark.parametrize("device", DEVICES)
def test_minilm_at_several_sizes(device, tmp_path):
    sizes = [(1, 16), (3, 37), (1, 1), (2, 7), (1, 128), (1, 16)]
    if device == "CPU":
        sizes += [(8, 128), (1, 512)]
    check_from_one_load(
        fetch(model_zoo.minilm), device, [tokens(*size) for size in sizes], tmp_path
    )


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("model", [model_zoo.resnet50, model_zoo.mobilenetv2])
def test_image_models(model, device, tmp_path):
    batches = [images(1), images(3, seed=1)] if device == "CPU" else [images(1)]
    check_from_one_load(fetch(model), device, batches, tmp_path)


def test_mobilenet_depends_on_its_input():
    first, second = peer(fetch(model_zoo.mobilenetv2))(images(2))["logits"]
    assert np.abs(first - second).max() > 0.01 * np.abs(first).max()


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (model_zoo.minilm, {"FusedMatMul": 36, "Attention": 6, "Transpose": 0, "Erf": 0}),
        (model_zoo.resnet50, {"FusedConv": 53, "Transpose": 1, "Add": 0, "Mul": 0, "Relu": 0}),
        (model_zoo.mobilenetv2, {"FusedConv": 52, "Transpose": 1, "Add": 0, "Mul": 0, "Clip": 0}),
    ],
)
def test_the_tuned_path_is_taken(model, expected, tenon):
    steps = tenon.json("explain", fetch(model))["steps"]
    assert {step["device"] for step in steps} == {"CPU:0"}
    counts = Counter(step["op"] for step in steps)
    assert {op: counts[op] for op in expected} == expected


def test_minilm_takes_at_most_ten_steps_a_layer(tenon):
    steps = tenon.json("explain", fetch(model_zoo.minilm))["steps"]
    # Each layer has one attention, so a layer's worth of steps lies from each to the next.
    places = [i for i, step in enumerate(steps) if step["op"] == "Attention"]
    assert len(places) == 6
    assert max(np.diff([*places, len(steps)])) <= 10


def test_minilm_refuses_a_length_past_its_positions(tenon):
    error = tenon.refusal(fetch(model_zoo.minilm), tokens(1, 513))
    assert "INVALID_ARGUMENT: node '/embeddings/Add_1' (Add): cannot broadcast" in error
    assert "513" in error
    assert "512" in error


@pytest.mark.parametrize("shape", [(0, 5), (2, 0)])
def test_minilm_on_no_tokens(shape, tenon):
    inputs = {name: np.zeros(shape, np.int64) for name in tokens(1, 1)}
    assert tenon.run(fetch(model_zoo.minilm), inputs)["last_hidden_state"].shape == (*shape, 384)


def test_minilm_without_the_optimiser(tenon):
    model, inputs = fetch(model_zoo.minilm), tokens(2, 9)
    assert_matches_peer(model, inputs, tenon.run(model, inputs, "--no-optimize"))


def test_minilm_on_a_device_with_opaque_memory_and_a_deferred_queue(tenon):
    model, inputs = fetch(model_zoo.minilm), tokens(2, 9)
    options = ["--plugin", BUILD / "tests" / "libtenon_deferred.so", "--device", "DEFERRED"]
    assert_matches_peer(model, inputs, tenon.run(model, inputs, *options))
    steps = tenon.json("explain", model, *options)["steps"]
    on_device = Counter(step["kernel"] for step in steps if step["device"] == "DEFERRED:0")
    assert on_device["MatMul"] == 36
    assert all(on_device[kernel] > 0 for kernel in ("Gather", "Add", "upload", "download"))


def test_minilm_with_and_without_the_cpu_plugins_file(tmp_path):
    model, inputs = fetch(model_zoo.minilm), tokens(1, 8)
    for folder in ("bin", "lib"):
        shutil.copytree(BUILD / folder, tmp_path / folder)
    tenon = Tenon(tmp_path, tmp_path / "bin" / "tenon")
    plugin = tmp_path / "lib" / "tenon" / "libtenon_cpu.so"

    plugin.rename(tmp_path / "aside")
    assert tenon.json("explain", model)["device"] == "REFERENCE:0"
    assert_matches_peer(model, inputs, tenon.run(model, inputs))
    assert "there is no device 'CPU'" in tenon.refusal(model, inputs, "--device", "CPU")

    (tmp_path / "aside").rename(plugin)
    assert {step["device"] for step in tenon.json("explain", model)["steps"]} == {"CPU:0"}
