import json
import shutil
import socket
import sys

import numpy as np
import pytest
from models.decoding import continued, empty_cache
from plugins.opencl.test_opencl_command import PLUGIN, with_drivers
from support.command import ROOT
from support.peer import peer
from support.samples import Sample, skip_if_offline
from tokenizers import Tokenizer, models, pre_tokenizers

EXPORTED = ROOT / "tests" / "models" / "exported"
# From transformers 4.57.6 with HuggingFaceTB/SmolLM2-135M-Instruct in float32, decoding greedily.
QUESTION, ANSWER = "What is the capital of France?", "The capital of France is Paris."
PROMPT = [3, 14, 15, 9]
TINY = ["w3 w14 w15 w9", "--raw", "--model", ".", "--onnx", "model.onnx"]
# A decoder of few kernels, since each takes OpenCL long to compile. Its next token is the sum of
# all so far, which only the cache can tell it.
ADDER = """(int64[1, n] input_ids, float[1, 1, p, 1] "past_key_values.0.key")
    => (float[1, 1, 32] logits, float[1, 1, t, 1] "present.0.key")
    <int64[2] axes = {1, 3}, int64[1] time = {2}, float zero = {0}, float one = {1},
     float n32 = {32}>
{
    ids = Cast<to = 1>(input_ids)  new = Unsqueeze(ids, axes)
    "present.0.key" = Concat<axis = 2>("past_key_values.0.key", new)
    sum = ReduceSum<keepdims = 0>("present.0.key", time)
    words = Range(zero, n32, one)  gap = Sub(sum, words)  far = Abs(gap)  logits = Neg(far)
}"""
# Runs the sample, and says where the cache was at each step.
SPY = """
import runpy, sys, tenon
run = tenon.Model.run_on_device
def spy(model, inputs):
    cache = [value for name, value in inputs.items() if name.startswith("past")]
    print("cache on", *{value.device.split("device:")[-1] for value in cache}, file=sys.stderr)
    return run(model, inputs)
tenon.Model.run_on_device = spy
del sys.argv[0]
sys.path.insert(0, sys.argv[0].rpartition("/")[0])
runpy.run_path(sys.argv[0], run_name="__main__")
"""


@pytest.fixture
def sample(tmp_path):
    return Sample("generate_text", tmp_path)


def tiny(folder, name="llama-optimum", head_size=4, **config):
    """Makes a model of the folder, whose word N is token N. Gives ONNX Runtime's next words."""
    shutil.copy(EXPORTED / f"{name}.onnx", folder / "model.onnx")
    (folder / "config.json").write_text(json.dumps(config))
    tokenizer = Tokenizer(models.WordLevel({f"w{i}": i for i in range(32)}, unk_token="w0"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.save(folder / "tokenizer.json")
    ids = np.array([PROMPT])
    prompt = {"input_ids": ids, "attention_mask": np.ones_like(ids)}
    cache = empty_cache(1, (1, 2, 0, head_size))
    return [f"w{i}" for i in continued(peer(folder / "model.onnx"), prompt, cache, 12)["tokens"][0]]


def test_smollm2_answers_word_by_word_and_stops(sample):
    reader, writer = socket.socketpair(type=socket.SOCK_SEQPACKET)  # which keeps writes apart
    sample.environment.pop("PYTHONUNBUFFERED", None)
    with reader, writer, sample.start(QUESTION, "--device", "CPU", stdout=writer) as process:
        log = process.communicate()[1]
        writer.close()
        pieces = [piece.decode() for piece in iter(lambda: reader.recv(1000), b"")]
    skip_if_offline(process.returncode, log)
    assert "".join(pieces) == ANSWER + "\n", log
    assert pieces[:3] == ["The", " capital", " of"]
    assert "Ran on CPU:0" in log


@pytest.mark.parametrize(
    ("name", "head_size", "device"), [("llama-optimum", 4, "CPU"), ("gpt2-optimum", 8, "REFERENCE")]
)
def test_an_export_in_a_folder(sample, tmp_path, name, head_size, device):
    expected = tiny(tmp_path, name, head_size)
    assert sample.text(*TINY, "--max-tokens", 12, "--device", device).split() == expected


@pytest.mark.skipif(not PLUGIN.exists(), reason="the OpenCL plugin was not built")
def test_the_cache_stays_on_the_device(sample, tmp_path):
    tiny(tmp_path)
    sample.save(ADDER)
    sample.command = [sys.executable, "-c", SPY, sample.command[1]]
    result = with_drivers(sample).call("w1 w2", *TINY[1:], "--max-tokens", 4, "--device", "OPENCL")
    assert result.stdout.split() == ["w3", "w6", "w12", "w24"], result.stderr
    places = [line for line in result.stderr.splitlines() if line.startswith("cache on")]
    assert places[1:] == ["cache on OPENCL:0"] * 3


def test_it_stops_where_the_context_ends(sample, tmp_path):
    expected = tiny(tmp_path, max_position_embeddings=len(PROMPT) + 2)
    assert sample.text(*TINY).split() == expected[:2]
    assert "has 9 tokens; the model's limit is 6" in sample.error("w1 " * 9, *TINY[1:])


def test_bad_input_is_named(sample, tmp_path):
    tiny(tmp_path, model_type="gpt2")
    (tmp_path / "tokenizer_config.json").write_text("{}")
    (tmp_path / "model.safetensors").touch()
    assert "continue the prompt with --raw" in sample.error("w1", *TINY[2:])
    assert "name its ONNX file with --onnx" in sample.error(*TINY[:-2])
    assert "the devices are CPU:0" in sample.error(*TINY, "--device", "NPU")
    shutil.copy(EXPORTED / "bert-traced.onnx", tmp_path / "model.onnx")
    assert "no key-value cache" in sample.error(*TINY)


def test_a_damaged_tokenizer_is_named(sample, tmp_path):
    (tmp_path / "config.json").write_text("{}")
    (tmp_path / "tokenizer.json").write_text('{"model": ')
    (line,) = sample.error(*TINY).splitlines()
    assert line.startswith("error: tokenizer.json is not a valid tokenizer: ")
