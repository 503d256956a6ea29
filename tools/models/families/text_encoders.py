"""BERT and its kin."""

from collections.abc import Callable, Sequence

import model_zoo

from models import text
from models.case import Arrays, Case, Use, once


def on_sentences(encode: Callable[[str, Sequence[str]], Arrays], repository: str) -> dict[str, Use]:
    return {
        "a sentence": once(encode, repository, text.SENTENCES[:1]),
        "4 sentences, padded": once(encode, repository, text.SENTENCES),
        "a paragraph": once(encode, repository, [text.PARAGRAPH]),
    }


CASES = [
    Case(
        "minilm",
        f"{model_zoo.MINILM}, as published",
        model_zoo.minilm,
        on_sentences(text.with_token_types, model_zoo.MINILM),
        everyday=True,
    ),
]
