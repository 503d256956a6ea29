"""Seeded inputs for the networks."""

import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray

SYLLABLES = [a + b for a in "bdgklmnrst" for b in "aeiou"]


def images(batch: int, height: int, width: int) -> NDArray[Any]:
    """Noisy patches of colour. Noise alone would look the same in every image, once pooled."""
    random = np.random.default_rng(batch)
    patches = random.uniform(0, 200, (batch, 3, 3, 3))
    smooth = patches[:, np.arange(height) * 3 // height][:, :, np.arange(width) * 3 // width]
    return np.asarray(smooth + random.uniform(0, 55, smooth.shape), np.float32)


def lengths(batch: int, longest: int) -> NDArray[Any]:
    return np.linspace(longest, (longest + 1) // 2, batch).astype(int)


def tokens(batch: int, length: int, words: int) -> NDArray[Any]:
    """Rows of unequal lengths, padded with 0."""
    ids = np.random.default_rng(length).integers(1, words, (batch, length))
    return np.asarray(ids * (np.arange(length) < lengths(batch, length)[:, None]), np.int32)


def vocabulary(size: int) -> list[str]:
    return ["".join(word) for word in itertools.islice(itertools.product(*[SYLLABLES] * 3), size)]


def sentences(batch: int, length: int, words: int) -> NDArray[Any]:
    """With capitals, punctuation, and some words that `vocabulary(words)` lacks."""
    random = np.random.default_rng(length)
    choices = vocabulary(words + words // 8)

    def word() -> str:
        form = random.choice(["{}", "{}", "{},", '"{}!" '])
        return str(form.format(choices[random.integers(len(choices))]))

    texts = [" ".join(word() for _ in range(count)) for count in lengths(batch, length)]
    return np.array([text.capitalize().encode() for text in texts])
