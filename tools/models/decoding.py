"""Greedy decoding with a key-value cache, over the names that Optimum gives inputs and outputs."""

import json
from typing import Any

import numpy as np
from model_zoo import download
from numpy.typing import NDArray

from models.case import Arrays, Run


def configuration(repository: str) -> Any:
    return json.loads(download(repository, "config.json").read_text())


def empty_cache(layers: int, shape: tuple[int, ...], with_encoder: bool = False) -> Arrays:
    sides = ["decoder.", "encoder."] if with_encoder else [""]
    return {
        f"past_key_values.{layer}.{side}{part}": np.zeros(shape, np.float32)
        for layer in range(layers)
        for side in sides
        for part in ("key", "value")
    }


def carried(outputs: Arrays, without: str | None = None) -> Arrays:
    """The cache among a step's outputs, as the next step's inputs."""
    return {
        name.replace("present", "past_key_values"): value
        for name, value in outputs.items()
        if name.startswith("present") and (without is None or without not in name)
    }


def transcript(logits: list[NDArray[Any]]) -> Arrays:
    """What is compared: each step's scores for the next token, and the tokens that they choose."""
    scores = np.stack(logits, axis=1)
    return {"logits": scores, "tokens": scores.argmax(-1)}


def continued(run: Run, prompts: Arrays, cache: Arrays, steps: int) -> Arrays:
    """For a model that is only a decoder. The prompts are padded on the left."""
    ids, mask = prompts["input_ids"], prompts["attention_mask"]
    logits = []
    for _ in range(steps):
        positions = np.maximum(mask.cumsum(1) - 1, 0)[:, -ids.shape[1] :]
        outputs = run({"input_ids": ids, "attention_mask": mask, "position_ids": positions} | cache)
        logits.append(outputs["logits"][:, -1])
        ids = logits[-1].argmax(-1, keepdims=True)
        mask = np.concatenate([mask, np.ones_like(ids)], axis=1)
        cache = carried(outputs)
    return transcript(logits)


def decoded(run: Run, context: Arrays, ids: NDArray[Any], cache: Arrays, steps: int) -> Arrays:
    """For a merged decoder, whose If makes the cache of the encoder's states on the first step."""
    logits = []
    for step in range(steps):
        outputs = run(
            {"input_ids": ids, "use_cache_branch": np.array([step > 0])} | context | cache
        )
        logits.append(outputs["logits"][:, -1])
        ids = logits[-1].argmax(-1, keepdims=True)
        cache = cache | carried(outputs, without="encoder" if step > 0 else None)
    return transcript(logits)
