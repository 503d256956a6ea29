"""Language models that generate with a key-value cache."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from models import text
from models.case import Arrays, Case, Run, Use
from models.decoding import configuration, continued, decoded, empty_cache
from models.exports import by_optimum, from_hub

GPT2 = "openai-community/gpt2"
SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
T5 = "google-t5/t5-small"


def cache_for(config: Any, batch: int, length: int = 0) -> Arrays:
    if config["model_type"] == "gpt2":
        layers, heads = config["n_layer"], config["n_head"]
        size = config["n_embd"] // heads
    else:
        layers, heads = config["num_hidden_layers"], config["num_key_value_heads"]
        size = config["hidden_size"] // config["num_attention_heads"]
    return empty_cache(layers, (batch, heads, length, size))


def generate(repository: str, prompts: Sequence[str], steps: int, run: Run) -> Arrays:
    tokens = text.padded(repository, prompts, on_left=True)
    return continued(run, tokens, cache_for(configuration(repository), len(prompts)), steps)


def generating(repository: str) -> dict[str, Use]:
    return {
        "a sentence, then 64 tokens": functools.partial(
            generate, repository, text.SENTENCES[:1], 64
        ),
        "4 padded, then 8 tokens": functools.partial(generate, repository, text.SENTENCES, 8),
    }


def write_by_dynamo(folder: Path, repository: str) -> None:
    """At opset 23, for which the exporter writes ONNX's Attention op."""
    import torch
    from transformers import AutoModelForCausalLM, DynamicCache

    model = AutoModelForCausalLM.from_pretrained(repository, dtype=torch.float32).eval()

    def step(ids: Any, mask: Any, positions: Any, past: list[Any]) -> tuple[Any, ...]:
        cache = DynamicCache.from_legacy_cache(tuple(zip(past[::2], past[1::2], strict=True)))
        logits = model(ids, mask, positions, cache).logits
        return logits, *(part for layer in cache.to_legacy_cache() for part in layer)

    module = torch.nn.Sequential(model).eval()
    module.forward = step
    cache = cache_for(model.config.to_dict(), batch=2, length=4)
    ids, mask, positions = (torch.ones((2, length), dtype=torch.int64) for length in (3, 7, 3))
    new, total = {0: "batch", 1: "length"}, {0: "batch", 1: "total"}
    torch.onnx.export(
        module,
        (ids, mask, positions, [torch.from_numpy(part) for part in cache.values()]),
        folder / "model.onnx",
        input_names=["input_ids", "attention_mask", "position_ids", *cache],
        output_names=["logits", *(name.replace("past_key_values", "present") for name in cache)],
        dynamic_shapes=(new, total, new, [{0: "batch", 2: "past"}] * len(cache)),
        opset_version=23,
        dynamo=True,
    )


def smollm2() -> Path:
    return by_optimum(SMOLLM2, "text-generation-with-past") / "model.onnx"


def t5_files() -> list[Path]:
    folder = by_optimum(T5, "text2text-generation-with-past")
    return [folder / "encoder_model.onnx", folder / "decoder_model_merged.onnx"]


def translate(sentences: Sequence[str], steps: int, encoder: Run, decoder: Run) -> Arrays:
    config = configuration(T5)
    tokens = text.padded(T5, [f"translate English to German: {line}" for line in sentences])
    states = encoder(tokens)["last_hidden_state"]
    context = {"encoder_hidden_states": states, "encoder_attention_mask": tokens["attention_mask"]}
    shape = (len(sentences), config["num_heads"], 0, config["d_kv"])
    start = np.full((len(sentences), 1), config["decoder_start_token_id"])
    cache = empty_cache(config["num_layers"], shape, with_encoder=True)
    return {"states": states} | decoded(decoder, context, start, cache, steps)


CASES = [
    Case(
        "gpt2",
        f"{GPT2}, by Optimum",
        lambda: by_optimum(GPT2, "text-generation-with-past") / "model.onnx",
        generating(GPT2),
    ),
    Case(
        "smollm2",
        f"{SMOLLM2}, by Optimum",
        smollm2,
        generating(SMOLLM2),
    ),
    Case(
        "smollm2-dynamo",
        "The same by PyTorch's dynamo exporter, at opset 23",
        lambda: from_hub(SMOLLM2, "dynamo", write_by_dynamo) / "model.onnx",
        generating(SMOLLM2),
    ),
    Case(
        "t5",
        f"{T5}, by Optimum: encoder and merged decoder",
        t5_files,
        {
            "a sentence, to 24 tokens": functools.partial(translate, text.SENTENCES[:1], 24),
            "4 padded, to 48 tokens": functools.partial(translate, text.SENTENCES, 48),
        },
    ),
]
