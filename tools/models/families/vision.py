"""An image classifier and a detector, on the photographs that come with scikit-learn."""

import importlib.util
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from model_zoo import UnavailableError, download

from models.case import Arrays, Case, once
from models.exports import by_optimum, exported

VIT = "google/vit-base-patch16-224"
DETR = "facebook/detr-resnet-50"
# The mean and the deviation of each channel that the models were trained with.
VIT_STATISTICS = (0.5, 0.5)
DETR_STATISTICS = ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))


def photographs(names: Sequence[str], height: int, width: int, statistics: Any) -> Arrays:
    if importlib.util.find_spec("sklearn") is None:
        raise UnavailableError("the photographs are scikit-learn's: run ./dev models")
    from PIL import Image
    from sklearn.datasets import load_sample_image

    images = [Image.fromarray(load_sample_image(f"{name}.jpg")) for name in names]
    pixels = np.stack([np.asarray(image.resize((width, height))) for image in images])
    mean, deviation = statistics
    normalised = ((pixels / 255 - mean) / deviation).transpose(0, 3, 1, 2)
    return {"pixel_values": np.ascontiguousarray(normalised, np.float32)}


def write_vit(folder: Path) -> None:
    """With its position embeddings resized to the image, so that it takes any size."""
    import torch
    from transformers import ViTForImageClassification

    torch.onnx.export(
        ViTForImageClassification.from_pretrained(VIT).eval(),
        (torch.zeros(1, 3, 224, 224),),
        folder / "model.onnx",
        kwargs={"interpolate_pos_encoding": True},
        input_names=["pixel_values"],
        output_names=["logits"],
        dynamic_axes={"pixel_values": {0: "batch", 2: "height", 3: "width"}},
        opset_version=17,
        dynamo=False,
    )


def vit() -> Path:
    download(VIT, "config.json")
    return exported("vit-base-patch16-224-traced", write_vit) / "model.onnx"


CASES = [
    Case(
        "vit",
        f"{VIT}, by PyTorch's tracer",
        vit,
        {
            "224x224": once(photographs, ["china"], 224, 224, VIT_STATISTICS),
            "2 of 160x240": once(photographs, ["china", "flower"], 160, 240, VIT_STATISTICS),
        },
    ),
    Case(
        "detr",
        f"{DETR}, by Optimum",
        lambda: by_optimum(DETR, "object-detection") / "model.onnx",
        {
            "427x640": once(photographs, ["china"], 427, 640, DETR_STATISTICS),
            "2 of 256x320": once(photographs, ["china", "flower"], 256, 320, DETR_STATISTICS),
        },
    ),
]
