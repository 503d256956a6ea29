"""What exporters write, in the files that tools/models/miniatures.py makes."""

from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from models.decoding import continued, decoded, empty_cache
from models.measure import differences, peer
from support.one_node import WAYS

import tenon

FOLDER = Path(__file__).with_name("exported")
SIZES = [(1, 1), (1, 7), (3, 19)]


def tokens(batch, length, on_left=False):
    """Each row has more padding than the one before."""
    ids = np.random.default_rng(length).integers(32, size=(batch, length))
    mask = (np.arange(length) < length - 4 * np.arange(batch)[:, None]).astype(np.int64)
    return {"input_ids": ids, "attention_mask": mask[:, ::-1].copy() if on_left else mask}


def encode(run, batch, length):
    return run(tokens(batch, length))


def encode_pairs(run, batch, length):
    inputs = tokens(batch, length)
    return run(inputs | {"token_type_ids": inputs["input_ids"] % 2})


def generate(head_size):
    def use(run, batch, length):
        cache = empty_cache(1, (batch, 2, 0, head_size))
        return continued(run, tokens(batch, length, on_left=True), cache, steps=4)

    return use


def translate(run, batch, length):
    states = np.random.default_rng(length).standard_normal((batch, length, 16), np.float32)
    mask = tokens(batch, length)["attention_mask"]
    context = {"encoder_hidden_states": states, "encoder_attention_mask": mask}
    cache = empty_cache(1, (batch, 2, 0, 8), with_encoder=True)
    return decoded(run, context, np.zeros((batch, 1), np.int64), cache, steps=4)


USES = {
    "bert-traced": encode_pairs,
    "bert-fused": encode_pairs,
    "bert-tf2onnx": encode,
    "distilbert-dynamo": encode,
    "gpt2-optimum": generate(head_size=8),
    "llama-optimum": generate(head_size=4),
    "llama-dynamo": generate(head_size=4),
    "t5-merged": translate,
}
NAMES = sorted(path.stem for path in FOLDER.glob("*.onnx"))


def test_each_file_has_a_use():
    assert sorted(USES) == NAMES


def check(name, path, way):
    ours, theirs = tenon.load(path, threads=1, **way).run, peer(path, threads=1)
    for size in SIZES:
        errors = differences(USES[name](ours, *size), USES[name](theirs, *size))
        assert max(errors.values()) < 1e-4, size


@pytest.mark.parametrize("way", WAYS, ids=str)
@pytest.mark.parametrize("name", NAMES)
def test_an_export_matches_onnx_runtime_from_one_load(name, way):
    check(name, FOLDER / f"{name}.onnx", way)


@pytest.mark.parametrize("name", ["gpt2-optimum", "llama-optimum", "llama-dynamo", "t5-merged"])
def test_a_decoders_cache_grows_in_place_and_attention_reads_it_there(name):
    check(name, FOLDER / f"{name}.onnx", {"device": "CPU", "grow_caches": True})
    model = tenon.load(FOLDER / f"{name}.onnx", "CPU", threads=1, grow_caches=True)
    steps = []

    def run(inputs):
        steps[:] = model.profile(inputs)
        return model.run(inputs)

    USES[name](run, 1, 7)
    assert [step.kernel for step in steps].count("append") == 2
    readers = [step for step in steps if "append" in [steps[i].kernel for i in step.reads]]
    assert [step.kernel for step in readers] == ["blocked_attention"]


@pytest.mark.parametrize("name", NAMES)
def test_an_export_that_onnx_runtime_has_optimised_and_saved(name, tmp_path):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(tmp_path / "model.onnx")
    options.log_severity_level = 3
    onnxruntime.InferenceSession(FOLDER / f"{name}.onnx", options)
    check(name, tmp_path / "model.onnx", {"device": "CPU"})


@pytest.mark.parametrize("name", NAMES)
def test_an_exports_attention_is_fused_and_no_step_needs_a_reference_kernel(name):
    model = tenon.load(FOLDER / f"{name}.onnx", "CPU", threads=1)

    def run(inputs):
        steps = model.profile(inputs)
        assert [step.op for step in steps if step.device.startswith("REFERENCE")] == []
        fused = sum(step.kernel.startswith("blocked_attention") for step in steps)
        assert fused == (2 if name == "t5-merged" else 1)
        return model.run(inputs)

    USES[name](run, *SIZES[-1])
