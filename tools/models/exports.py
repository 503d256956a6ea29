"""Files that an exporter writes once, and that are then cached."""

import importlib
import importlib.util
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from model_zoo import UnavailableError, cache_folder, download


def run_exporter(module: str, function: str, folder: Path, *arguments: str) -> None:
    """Calls `function(folder, *arguments)` in a process of its own.

    That sees the packages of tools/requirements/exporters.txt ahead of the peers', whose versions
    they conflict with.
    """
    exporters = cache_folder() / "exporters"
    if importlib.util.find_spec("torch") is None or not exporters.exists():
        raise UnavailableError(f"exporting {folder.name} needs PyTorch: run ./dev models once")
    search_path = os.pathsep.join([str(Path(__file__).parents[1]), str(exporters)])
    result = subprocess.run(
        [sys.executable, "-m", __name__, module, function, str(folder), *arguments],
        env=os.environ | {"PYTHONPATH": search_path},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    if result.returncode != 0:
        raise RuntimeError(f"exporting {folder.name} failed:\n{result.stdout[-4000:]}")


def exported(name: str, write: Callable[..., None], *arguments: str) -> Path:
    """The folder that `write(folder, *arguments)`, a module's own function, has filled."""
    folder = cache_folder() / "models" / name
    if folder.exists():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        partial = Path(scratch) / name
        partial.mkdir()
        run_exporter(write.__module__, write.__name__, partial, *arguments)
        partial.replace(folder)
    return folder


def from_hub(repository: str, variant: str, write: Callable[..., None], *arguments: str) -> Path:
    """The same for `write(folder, repository, *arguments)`, which reads a model on the hub."""
    download(repository, "config.json")  # so that a hub that does not answer is no failure
    return exported(f"{repository.split('/')[1]}-{variant}", write, repository, *arguments)


def write_with_optimum(folder: Path, repository: str, task: str) -> None:
    from optimum.exporters.onnx import main_export

    main_export(repository, folder, task=task, framework="pt", do_validation=False)
    if (folder / "decoder_model_merged.onnx").exists():
        (folder / "decoder_model.onnx").unlink()
        (folder / "decoder_with_past_model.onnx").unlink()


def by_optimum(repository: str, task: str) -> Path:
    """The folder of Optimum's export, with its default settings."""
    return from_hub(repository, "optimum", write_with_optimum, task)


if __name__ == "__main__":
    module, function, target, *rest = sys.argv[1:]
    getattr(importlib.import_module(module), function)(Path(target), *rest)
