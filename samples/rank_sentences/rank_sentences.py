"""Ranks sentences by how near in meaning they are to a query, with MiniLM run by `tenon`."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from tokenizers import Tokenizer

MODEL = "Xenova/all-MiniLM-L6-v2"
HUB_UNAVAILABLE = 3  # the exit status
QUERY = "How do I make my program run faster?"
SENTENCES = [
    "The bakery on the corner opens at seven.",
    "Profile the code first, then optimise the hot loops.",
    "A tenon is the part of a joint that fits the mortise.",
    "She ran the marathon in under four hours.",
    "Heavy rain is expected over the weekend.",
]


def tokenize(vocabulary: str, texts: list[str]) -> dict[str, NDArray[np.int64]]:
    tokenizer = Tokenizer.from_file(vocabulary)
    tokenizer.padding = None
    compiled = tokenizer.compile()
    tokens = [compiled.encode(text).ids for text in texts]
    ids = np.zeros((len(texts), max(map(len, tokens))), np.int64)
    mask = np.zeros_like(ids)
    for row, sentence in enumerate(tokens):
        ids[row, : len(sentence)] = sentence
        mask[row, : len(sentence)] = 1
    return {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}


def embed(command: list[str], inputs: dict[str, NDArray[np.int64]]) -> NDArray[np.float64]:
    """One unit vector for each sentence: the direction of the mean of its tokens' states."""
    with tempfile.TemporaryDirectory() as folder:
        given, taken = Path(folder) / "inputs.npz", Path(folder) / "outputs.npz"
        np.savez(given, allow_pickle=False, **inputs)
        files = ["--inputs", str(given), "--output", str(taken)]
        if subprocess.run([*command, *files], stdout=subprocess.DEVNULL).returncode != 0:
            sys.exit(1)
        states = np.load(taken)["last_hidden_state"]
    sums = (states * inputs["attention_mask"][:, :, None]).sum(axis=1)
    return np.asarray(sums / np.linalg.norm(sums, axis=1, keepdims=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("query", nargs="?", default=QUERY)
    parser.add_argument("sentences", nargs="*", default=SENTENCES)
    parser.add_argument("--tenon", default="tenon", help="the path of the tenon command")
    parser.add_argument("--device", default="auto")
    arguments = parser.parse_args()

    try:
        vocabulary = hf_hub_download(MODEL, "tokenizer.json")
        model = hf_hub_download(MODEL, "onnx/model.onnx")
    except Exception as error:  # the client has no one class for "no network"
        print(
            f"Cannot fetch {MODEL} from huggingface.co ({type(error).__name__}).", file=sys.stderr
        )
        sys.exit(HUB_UNAVAILABLE)

    inputs = tokenize(vocabulary, [arguments.query, *arguments.sentences])
    vectors = embed([arguments.tenon, "run", model, "--device", arguments.device], inputs)
    print(arguments.query)
    for score, sentence in sorted(
        zip(vectors[1:] @ vectors[0], arguments.sentences, strict=True), reverse=True
    ):
        print(f"  {score:5.2f}  {sentence}")


if __name__ == "__main__":
    main()
