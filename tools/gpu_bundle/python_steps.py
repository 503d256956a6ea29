"""The steps that use the Python package, where this Python can import it."""

import importlib.machinery
import importlib.util
import sys

from checking import Lines, SkipError, expect_torch
from machine import Environment
from tenon_command import Tenon


def package_path(tenon: Tenon) -> Environment:
    """What makes the bundle's package importable."""
    folder = tenon.machine.folder / "python"
    version = f"{sys.version_info.major}.{sys.version_info.minor}"
    remedy = f"make the bundle from a build whose python3 is {version}"
    extensions = [path.name for path in folder.glob("tenon/_core.*.so")]
    if not extensions:
        raise SkipError(f"the build had no Python package; {remedy}")
    if not any(f"_core{suffix}" in extensions for suffix in importlib.machinery.EXTENSION_SUFFIXES):
        raise SkipError(f"Python {version} cannot import {extensions[0]}; {remedy}")
    if importlib.util.find_spec("ml_dtypes") is None:
        raise SkipError("the package needs ml_dtypes; bring its wheel and install it")
    inherited = tenon.machine.environment.get("PYTHONPATH")
    return {"PYTHONPATH": f"{folder}:{inherited}" if inherited else str(folder)}


def resident_tensors(tenon: Tenon) -> Lines:
    environment = tenon.machine.environment | package_path(tenon)
    yield from tenon.script("resident_tensors.py", environment=environment)


def dlpack(tenon: Tenon) -> Lines:
    environment = tenon.machine.torch_environment | package_path(tenon)
    expect_torch()
    yield from tenon.script("dlpack_trip.py", tenon.machine.torch_device, environment=environment)
