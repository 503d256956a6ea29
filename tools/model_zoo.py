"""The real models that the tests and benchmarks use, fetched or exported once and then cached."""

import functools
import importlib.util
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

MINILM = "Xenova/all-MiniLM-L6-v2"
RESNET50 = "timm/resnet50.a1_in1k"
IMAGE_SHAPE = (3, 224, 224)


class UnavailableError(Exception):
    """The model cannot be had here. The message says why."""


def cache_folder() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "tenon"
    return Path(os.environ.get("TENON_CACHE", default))


@functools.cache
def try_download(repository: str, file: str) -> Path | Exception:
    """A failure is remembered too, because with no network the client takes long to give up."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(repository, file)
    try:
        return Path(cached if isinstance(cached, str) else hf_hub_download(repository, file))
    except Exception as error:  # the client has no one class for "no network"
        return error


def download(repository: str, file: str) -> Path:
    """The file from huggingface.co, through the hub's own cache."""
    result = try_download(repository, file)
    if isinstance(result, Exception):
        reason = type(result).__name__
        raise UnavailableError(f"cannot fetch {repository} from huggingface.co ({reason})")
    return result


def minilm() -> Path:
    return download(MINILM, "onnx/model.onnx")


def resnet50() -> Path:
    """The trained classifier."""

    def make() -> Any:
        import timm

        weights = download(RESNET50, "model.safetensors")
        return timm.create_model(RESNET50.removeprefix("timm/"), checkpoint_path=weights)

    return exported("resnet50", make)


def mobilenetv2() -> Path:
    """Seeded random weights, with batch-norm statistics measured on random images.

    Without the statistics its outputs would be near 1e-9, and any runtime would seem to match.
    """

    def make() -> Any:
        import timm
        import torch

        torch.manual_seed(0)
        model = timm.create_model("mobilenetv2_100").train()
        for layer in model.modules():
            if isinstance(layer, torch.nn.BatchNorm2d):
                layer.momentum = None  # a plain mean over the batches
                torch.nn.init.uniform_(layer.weight, 0.5, 1.5)
                torch.nn.init.uniform_(layer.bias, 0, 2)
        with torch.no_grad():
            for _ in range(4):
                model(torch.randn(8, *IMAGE_SHAPE))
        return model

    return exported("mobilenetv2", make)


def exported(name: str, make: Callable[[], Any]) -> Path:
    """A PyTorch classifier as an ONNX file that takes `image` in batches of any size."""
    path = cache_folder() / "models" / f"{name}.onnx"
    if path.exists():
        return path
    if importlib.util.find_spec("timm") is None:
        raise UnavailableError(f"exporting {name} needs PyTorch: run ./dev test --peers once")
    import torch

    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        partial = Path(folder) / path.name
        torch.onnx.export(
            make().eval(),
            (torch.zeros(1, *IMAGE_SHAPE),),
            partial,
            input_names=["image"],
            output_names=["logits"],
            dynamic_axes={"image": {0: "batch"}, "logits": {0: "batch"}},
            opset_version=17,
            dynamo=False,
            # The batch norms stay in the file, so that it is the runtime that folds them.
            do_constant_folding=False,
        )
        partial.replace(path)
    return path
