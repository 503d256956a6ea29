"""Inputs for the real models, and their comparison with ONNX Runtime."""

import model_zoo
import numpy as np
import pytest
from support.command import assert_close
from support.peer import peer


def fetch(model):
    try:
        return model()
    except model_zoo.UnavailableError as error:
        pytest.skip(str(error))


def tokens(batch, length):
    """Sentences of unequal lengths, padded."""
    random = np.random.default_rng(length)
    mask = np.arange(length) < np.linspace(length, (length + 1) // 2, batch)[:, None]
    return {
        "input_ids": random.integers(1000, 30000, (batch, length)) * mask,
        "attention_mask": mask.astype(np.int64),
        "token_type_ids": random.integers(0, 2, (batch, length)),
    }


def images(batch, seed=0):
    shape = (batch, *model_zoo.IMAGE_SHAPE)
    return {"image": np.random.default_rng(seed).standard_normal(shape, np.float32)}


def assert_matches_peer(model, inputs, outputs):
    for name, expected in peer(model)(inputs).items():
        assert_close(outputs[name], expected)
