"""BERT and its kin, from each exporter."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import model_zoo

from models import text
from models.case import Arrays, Case, Use, once
from models.exports import exported, from_hub

BERT = "google-bert/bert-base-uncased"
DISTILBERT = "distilbert/distilbert-base-uncased"
MINILM = "sentence-transformers/all-MiniLM-L6-v2"


def on_sentences(encode: Callable[[str, Sequence[str]], Arrays], repository: str) -> dict[str, Use]:
    return {
        "a sentence": once(encode, repository, text.SENTENCES[:1]),
        "4 sentences, padded": once(encode, repository, text.SENTENCES),
        "a paragraph": once(encode, repository, [text.PARAGRAPH]),
    }


def encoder(repository: str, names: list[str]) -> tuple[Any, tuple[Any, ...]]:
    """The PyTorch model, and example inputs."""
    import torch
    from transformers import AutoModel

    model = AutoModel.from_pretrained(repository, return_dict=False).eval()
    example = {name: torch.ones((2, 5), dtype=torch.int64) for name in names}
    example["attention_mask"][1, 3:] = 0  # with nothing masked, a trace would leave the mask out
    return model, tuple(example.values())


def write_by_tracing(folder: Path, repository: str) -> None:
    import torch

    names = ["input_ids", "attention_mask", "token_type_ids"]
    torch.onnx.export(
        *encoder(repository, names),
        folder / "model.onnx",
        input_names=names,
        output_names=["last_hidden_state", "pooler_output"],
        dynamic_axes={name: {0: "batch", 1: "length"} for name in names},
        opset_version=14,  # before LayerNormalization, so the norms are written out
        dynamo=False,
    )


def write_by_dynamo(folder: Path, repository: str) -> None:
    import torch

    names = ["input_ids", "attention_mask"]
    torch.onnx.export(
        *encoder(repository, names),
        folder / "model.onnx",
        output_names=["last_hidden_state"],
        dynamic_shapes={name: {0: "batch", 1: "length"} for name in names},
        dynamo=True,
    )


def write_by_tf2onnx(folder: Path, repository: str) -> None:
    import tensorflow as tf
    import tf2onnx
    from transformers import AutoConfig, AutoModel, TFAutoModel, load_pytorch_model_in_tf2_model

    # The hub has no weights for TensorFlow.
    model = TFAutoModel.from_config(AutoConfig.from_pretrained(repository))
    # TensorFlow's own GELU uses Erfc, which tf2onnx cannot convert.
    for layer in model.bert.encoder.layer:
        layer.intermediate.intermediate_act_fn = lambda x: 0.5 * x * (1 + tf.math.erf(x / 2**0.5))
    load_pytorch_model_in_tf2_model(
        model, AutoModel.from_pretrained(repository), model.dummy_inputs
    )

    def encode(ids: Any, mask: Any) -> Any:
        return {"last_hidden_state": model(ids, attention_mask=mask).last_hidden_state}

    inputs = [tf.TensorSpec((None, None), tf.int64, n) for n in ("input_ids", "attention_mask")]
    tf2onnx.convert.from_function(tf.function(encode), inputs, output_path=folder / "model.onnx")


def write_fused(folder: Path, source: str) -> None:
    from onnxruntime.transformers import optimizer

    fused = optimizer.optimize_model(source, "bert", opt_level=0)
    counts = fused.get_fused_operator_statistics()
    for op in ("Attention", "EmbedLayerNormalization", "SkipLayerNormalization", "BiasGelu"):
        if counts[op] == 0:
            raise RuntimeError(f"the optimiser made no {op}")
    fused.save_model_to_file(str(folder / "model.onnx"))


CASES = [
    Case(
        "minilm",
        f"{model_zoo.MINILM}, as published",
        model_zoo.minilm,
        on_sentences(text.with_token_types, model_zoo.MINILM),
        everyday=True,
    ),
    Case(
        "minilm-fused",
        "The same after ONNX Runtime's transformer optimiser",
        lambda: exported("minilm-fused", write_fused, str(model_zoo.minilm())) / "model.onnx",
        on_sentences(text.with_token_types, model_zoo.MINILM),
    ),
    Case(
        "minilm-tf",
        f"{MINILM} in TensorFlow, by tf2onnx",
        lambda: from_hub(MINILM, "tf2onnx", write_by_tf2onnx) / "model.onnx",
        on_sentences(text.padded, MINILM),
    ),
    Case(
        "bert",
        f"{BERT}, by PyTorch's tracing exporter",
        lambda: from_hub(BERT, "traced", write_by_tracing) / "model.onnx",
        on_sentences(text.with_token_types, BERT),
    ),
    Case(
        "distilbert",
        f"{DISTILBERT}, by PyTorch's dynamo exporter",
        lambda: from_hub(DISTILBERT, "dynamo", write_by_dynamo) / "model.onnx",
        on_sentences(text.padded, DISTILBERT),
    ),
]
