"""Writes tests/models/exported/: each exporter's work on a transformer of one small layer.

With them `./dev test` covers what exporters write, and needs neither PyTorch nor the hub. After
`./dev models` has installed the exporters:

    PYTHONPATH=tools $TENON_CACHE/peers/bin/python -m models.miniatures [NAME...]
"""

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import onnx

from models import exports
from models.families import text_decoders, text_encoders

TARGET = Path(__file__).parents[2] / "tests/models/exported"
COMMON = {"vocab_size": 32, "hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
TOKENS = {"bos_token_id": 1, "eos_token_id": 2, "pad_token_id": 0, "decoder_start_token_id": 0}
# For each architecture, its class and the rest of its configuration.
MODELS: dict[str, tuple[str, dict[str, Any]]] = {
    "bert": ("BertModel", {"intermediate_size": 24, "max_position_embeddings": 32}),
    "distilbert": ("DistilBertModel", {"hidden_dim": 24, "max_position_embeddings": 32}),
    "gpt2": ("GPT2LMHeadModel", {"n_inner": 24, "n_positions": 32}),
    "llama": (
        "LlamaForCausalLM",
        {"intermediate_size": 24, "num_attention_heads": 4, "num_key_value_heads": 2},
    ),
    "t5": ("T5ForConditionalGeneration", {"d_ff": 24, "d_kv": 8, "num_decoder_layers": 1}),
}


def write_merged_decoder(folder: Path, source: str) -> None:
    exports.write_with_optimum(folder, source, "text2text-generation-with-past")
    (folder / "decoder_model_merged.onnx").replace(folder / "model.onnx")


def write_decoder(folder: Path, source: str) -> None:
    exports.write_with_optimum(folder, source, "text-generation-with-past")


def write_fused(folder: Path, source: str) -> None:
    text_encoders.write_by_tracing(folder, source)
    text_encoders.write_fused(folder, str(folder / "model.onnx"))


# Each name starts with its architecture.
WRITERS: dict[str, Callable[[Path, str], None]] = {
    "bert-traced": text_encoders.write_by_tracing,
    "bert-fused": write_fused,
    "bert-tf2onnx": text_encoders.write_by_tf2onnx,
    "distilbert-dynamo": text_encoders.write_by_dynamo,
    "gpt2-optimum": write_decoder,
    "llama-optimum": write_decoder,
    "llama-dynamo": text_decoders.write_by_dynamo,
    "t5-merged": write_merged_decoder,
}


def save_random_model(folder: Path, architecture: str) -> None:
    """The usual initial weights are so small that a query would attend to all keys alike."""
    import torch
    import transformers

    class_name, own = MODELS[architecture]
    config = transformers.AutoConfig.for_model(architecture, **COMMON | TOKENS | own)
    model = getattr(transformers, class_name)(config)
    torch.manual_seed(0)
    for parameter in model.parameters():
        torch.nn.init.normal_(parameter, std=0.5)
    model.save_pretrained(folder)


def without_notes(model: onnx.ModelProto) -> onnx.ModelProto:
    """The dynamo exporter's stack traces and source text would be most of the file."""
    graph = model.graph
    parts: list[Any] = [model, graph, *graph.node, *graph.input, *graph.output, *graph.value_info]
    for part in parts:
        part.ClearField("metadata_props")
        part.ClearField("doc_string")
    return model


def write(target: Path, *names: str) -> None:
    target.mkdir(exist_ok=True)
    for name in names:
        with tempfile.TemporaryDirectory() as source, tempfile.TemporaryDirectory() as folder:
            save_random_model(Path(source), name.split("-")[0])
            WRITERS[name](Path(folder), source)
            model = onnx.load(Path(folder) / "model.onnx")
        onnx.save(without_notes(model), target / f"{name}.onnx")


if __name__ == "__main__":
    exports.run_exporter("models.miniatures", "write", TARGET, *(sys.argv[1:] or WRITERS))
