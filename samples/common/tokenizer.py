"""A model's tokenizer."""

from typing import Any

from hub import model_file
from tokenizers import Tokenizer


def read_tokenizer(model: str) -> Any:
    """From the tokenizer.json of `model`, which is as for `model_file`."""
    path = model_file(model, "tokenizer.json")
    try:
        return Tokenizer.from_file(path).compile()
    except Exception as error:  # the library promises no class, and does not name the file
        raise ValueError(f"{path} is not a valid tokenizer: {error}") from error
