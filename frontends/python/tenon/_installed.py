"""What other wheels bring for Tenon: plugins, and NVIDIA's libraries."""

import contextlib
import importlib.util
import os
import sys
import warnings
from pathlib import Path

from tenon import _core

_GROUP = "tenon.plugins"


def _folders(package: str) -> list[Path]:
    """Found without importing it, though the packages above it are imported."""
    spec = importlib.util.find_spec(package)
    folders = (spec and spec.submodule_search_locations) or []
    return [Path(folder).absolute() for folder in folders]


def _may_have_plugins() -> bool:
    """Most processes have none, and importing importlib.metadata would slow the start of each."""
    for place in sys.path:
        try:
            names = os.listdir(place or ".")  # noqa: PTH208 (a Path for each name is slower)
        except (OSError, TypeError):
            continue
        for name in names:
            if not name.endswith((".dist-info", ".egg-info")):
                continue
            with contextlib.suppress(OSError):
                if _GROUP.encode() in Path(place, name, "entry_points.txt").read_bytes():
                    return True
    return False


def _plugins_in(package: str) -> list[Path]:
    if not all(map(str.isidentifier, package.split("."))):
        raise ValueError("it must be the name of a package")
    folders = _folders(package)
    if not folders:
        raise ValueError("there is no such package")
    files = [file for folder in folders for file in sorted(folder.glob("libtenon_*.so"))]
    if not files:
        raise ValueError(f"there is no libtenon_*.so in {folders[0]}")
    return files


def _find_plugins() -> list[Path]:
    if not _may_have_plugins():
        return []
    from importlib import metadata

    files = []
    for entry in sorted(metadata.entry_points(group=_GROUP), key=lambda entry: entry.name):
        try:
            files += _plugins_in(entry.value)
        except Exception as error:  # a bad plugin takes no other down, whatever its package raises
            message = f"the entry point '{entry.name} = {entry.value}' in {_GROUP} is ignored"
            warnings.warn(f"{message}: {error}", RuntimeWarning, stacklevel=1)
    return files


plugins = _find_plugins()


def announce() -> None:
    """Tells the runtime where they are. It loads nothing until a device is used."""
    for file in plugins:
        _core.add_installed_plugin(os.fsencode(file))
    # A module that was put into sys.modules by hand may have no spec.
    with contextlib.suppress(ValueError):
        if folders := _folders("nvidia"):
            os.environ.setdefault("TENON_NVIDIA_WHEELS", os.pathsep.join(map(str, folders)))
