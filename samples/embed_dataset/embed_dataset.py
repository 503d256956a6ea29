"""Adds a sentence embedding to each row of a Parquet data set, on the workers of a Ray cluster."""

import argparse
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import ray
from numpy.typing import NDArray
from tokenizers import Padding, Truncation

import tenon

sys.path.append(str(Path(__file__).resolve().parents[1] / "common"))
import errors
from hub import model_file
from tokenizer import read_tokenizer

MAX_TOKENS = 256


def embed(model: tenon.Model, tokenizer: Any, texts: list[str]) -> NDArray[np.float32]:
    """One unit vector for each text: the direction of the mean of its tokens' states."""
    rows = tokenizer.encode_batch(texts, padding=Padding(), truncation=Truncation(MAX_TOKENS))
    ids = np.array([row.ids for row in rows])
    mask = np.array([row.attention_mask for row in rows])
    inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
    states = model.run(inputs)[model.outputs[0].name]
    sums = (states * mask[:, :, None]).sum(axis=1)
    return np.asarray(sums / np.linalg.norm(sums, axis=1, keepdims=True), np.float32)


class Embedder:
    """Ray makes one in each worker, and again if that worker dies."""

    def __init__(self, shared: list[Any], device: str, column: str) -> None:
        # Unpickling loads the model, for a device of this machine.
        with tenon.device(device):
            self.model, self.tokenizer = ray.get(shared)
        self.column = column

    def __call__(self, rows: pa.Table) -> pa.Table:
        texts = [text or "" for text in rows[self.column].to_pylist()]
        vectors = embed(self.model, self.tokenizer, texts)
        rows = rows.append_column("embedding", pa.array(list(vectors), pa.list_(pa.float32())))
        return rows.append_column("device", pa.repeat(self.model.device, len(rows)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="a Parquet file, or a folder of them")
    parser.add_argument("destination", type=Path, help="a new folder")
    parser.add_argument("--column", default="text", help="default: %(default)s")
    parser.add_argument(
        "--model",
        default="Xenova/all-MiniLM-L6-v2",
        help="a repository on huggingface.co, or a folder (default: %(default)s)",
    )
    parser.add_argument("--onnx", default="onnx/model.onnx", help="the ONNX file in it")
    parser.add_argument("--device", default="auto", help="each worker finds its own by this name")
    parser.add_argument("--address", default="auto", help="of a running Ray cluster")
    parser.add_argument("--workers", type=int, default=2, help="default: %(default)s")
    parser.add_argument("--threads", type=int, default=1, help="for each worker")
    parser.add_argument("--gpus", type=float, default=0, help="that Ray reserves for each worker")
    parser.add_argument("--block-rows", type=int, default=4096, help="a worker takes at a time")
    options = parser.parse_args()
    if options.destination.exists() and any(options.destination.iterdir()):
        raise FileExistsError(f"{options.destination} is not empty")

    # A model from bytes is pickled with them, so the workers need no copy of the file.
    source = model_file(options.model, options.onnx).read_bytes()
    model = tenon.load(source, threads=options.threads)
    tokenizer = read_tokenizer(options.model)

    ray.init(address=options.address)
    rows = ray.data.read_parquet(str(options.source.absolute()))
    types = dict(zip(rows.schema().names, rows.schema().types, strict=True))
    if types.get(options.column) not in (pa.string(), pa.large_string()):
        raise ValueError(f"'{options.column}' is not a column of text; there are {types}")
    # A block goes to one worker, and is what Ray does again if that dies. As read, it may be huge.
    rows.repartition(target_num_rows_per_block=options.block_rows).map_batches(
        Embedder,
        fn_constructor_args=([ray.put(model), ray.put(tokenizer)], options.device, options.column),
        compute=ray.data.ActorPoolStrategy(size=options.workers),
        num_cpus=options.threads,
        num_gpus=options.gpus,
        batch_size=32,
        batch_format="pyarrow",
    ).write_parquet(str(options.destination.absolute()))


if __name__ == "__main__":
    errors.run(main)
