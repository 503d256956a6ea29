"""Quantised and half-precision models. ONNX Runtime's tools make those that are not published.

A sum that is off in its last place can flip a rounding, and the flips spread. Hence the wide
bounds: docs/quantization.md has the measurements.
"""

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import model_zoo
import numpy as np
import onnx
import onnxruntime

from models import exports, text
from models.case import Arrays, Case, once
from models.families.text_decoders import SMOLLM2, generating, smollm2
from models.families.text_encoders import on_sentences


def photographs(count: int, size: int) -> Arrays:
    """Squares of scikit-learn's two photographs, normalised as for ImageNet."""
    from sklearn.datasets import load_sample_images

    whole = load_sample_images().images
    squares = [whole[i % 2][100:, 150 + 30 * (i // 2) :][:size, :size] for i in range(count)]
    pixels = (np.stack(squares) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    return {"image": pixels.transpose(0, 3, 1, 2).astype(np.float32, order="C")}


def simplified(source: str, target: Path) -> Path:
    """At opset 17, after the basic passes, which fold batch norms and keep to ONNX's ops."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(target)
    newer = onnx.version_converter.convert_version(onnx.load(source), 17)
    onnxruntime.InferenceSession(newer.SerializeToString(), options)
    return target


def write_qdq(folder: Path, source: str, samples: Iterable[Arrays], **options: Any) -> None:
    """Weights get 7 bits, since with 8 the peer's sums saturate on a processor without VNNI."""
    from onnxruntime import quantization

    remaining = iter(samples)

    class Samples(quantization.CalibrationDataReader):  # type: ignore[misc]
        def get_next(self) -> Arrays | None:
            return next(remaining, None)

    quantization.quantize_static(
        simplified(source, folder / "float.onnx"),
        folder / "model.onnx",
        Samples(),
        per_channel=True,
        reduce_range=True,
        activation_type=quantization.QuantType.QUInt8,
        **options,
    )
    (folder / "float.onnx").unlink()


def write_qdq_encoder(folder: Path, source: str, tokens: str) -> None:
    samples = [{name: np.array(rows) for name, rows in json.loads(tokens).items()}]
    write_qdq(folder, source, samples, op_types_to_quantize=["MatMul", "Gather"])


def minilm_qdq() -> Path:
    # The exporters' process has another release of the tokenizer.
    inputs = text.with_token_types(model_zoo.MINILM, text.SENTENCES)
    tokens = json.dumps({name: rows.tolist() for name, rows in inputs.items()})
    source = str(model_zoo.minilm())
    return exports.exported("minilm-qdq", write_qdq_encoder, source, tokens) / "model.onnx"


def write_qdq_classifier(folder: Path, source: str) -> None:
    write_qdq(folder, source, [photographs(2, 224)])


def write_4_bits(folder: Path, source: str) -> None:
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    quantizer = MatMulNBitsQuantizer(onnx.load(source), block_size=32, is_symmetric=True)
    quantizer.process()
    onnx.save(quantizer.model.model, folder / "model.onnx")


def write_float16(folder: Path, source: str) -> None:
    """With LayerNormalization whole, since the peer fails to load it in float16 as a formula."""
    from onnxruntime.transformers.float16 import convert_float_to_float16

    path = simplified(source, folder / "model.onnx")
    onnx.save(convert_float_to_float16(onnx.load(path), keep_io_types=True), path)


def converted(
    name: str, write: Callable[[Path, str], None], source: Callable[[], Path]
) -> Callable[[], Path]:
    return lambda: exports.exported(name, write, str(source())) / "model.onnx"


SENTENCES = on_sentences(text.with_token_types, model_zoo.MINILM)
PHOTOGRAPHS = {
    "a photograph": once(photographs, 1, 224),
    "3 photographs": once(photographs, 3, 224),
}

CASES = [
    Case(
        "minilm-int8",
        f"{model_zoo.MINILM}, as published: int8, dynamic",
        lambda: model_zoo.download(model_zoo.MINILM, "onnx/model_quantized.onnx"),
        SENTENCES,
        bound=0.1,
        everyday=True,
    ),
    Case(
        "minilm-qdq",
        f"{model_zoo.MINILM}, by ONNX Runtime's quantiser: int8, QDQ",
        minilm_qdq,
        SENTENCES,
        bound=0.2,
    ),
    Case(
        "minilm-4bit",
        f"{model_zoo.MINILM}, by ONNX Runtime's quantiser: MatMulNBits",
        converted("minilm-4bit", write_4_bits, model_zoo.minilm),
        SENTENCES,
    ),
    Case(
        "smollm2-4bit",
        f"{SMOLLM2}, by ONNX Runtime's quantiser: MatMulNBits",
        converted("smollm2-4bit", write_4_bits, smollm2),
        generating(SMOLLM2),
    ),
    Case(
        "minilm-float16",
        f"{model_zoo.MINILM}, by ONNX Runtime's converter: float16",
        converted("minilm-float16", write_float16, model_zoo.minilm),
        SENTENCES,
        bound=0.01,
    ),
    Case(
        "resnet50-qdq",
        f"{model_zoo.RESNET50}, by ONNX Runtime's quantiser: int8, QDQ",
        converted("resnet50-qdq", write_qdq_classifier, model_zoo.resnet50),
        PHOTOGRAPHS,
        bound=0.06,
    ),
]
