"""English text, as tokens."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from model_zoo import download

from models.case import Arrays

SENTENCES = [
    "The joiner cut a tenon on each rail and a mortise in each leg.",
    "Oak moves with the seasons, so a wide table top has to be free to shrink and swell across "
    "its grain, or it will split in the first dry winter.",
    "Glue is optional.",
    "A peg driven through an offset hole draws the joint tight and keeps it so for centuries.",
]
PARAGRAPH = " ".join(SENTENCES)


@functools.cache
def tokenizer(repository: str) -> Any:
    from tokenizers import Tokenizer

    loaded = Tokenizer.from_file(str(download(repository, "tokenizer.json")))
    loaded.padding = None
    return loaded.compile()


def padded(repository: str, texts: Sequence[str], on_left: bool = False) -> Arrays:
    """`input_ids` and `attention_mask` for a batch."""
    rows = [tokenizer(repository).encode(text).ids for text in texts]
    ids = np.zeros((len(rows), max(map(len, rows))), np.int64)
    mask = np.zeros_like(ids)
    for index, row in enumerate(rows):
        place = slice(-len(row), None) if on_left else slice(len(row))
        ids[index, place] = row
        mask[index, place] = 1
    return {"input_ids": ids, "attention_mask": mask}


def with_token_types(repository: str, texts: Sequence[str]) -> Arrays:
    """The same with `token_type_ids`, as BERT takes it."""
    inputs = padded(repository, texts)
    return inputs | {"token_type_ids": np.zeros_like(inputs["input_ids"])}
