"""Runs the CUDA plugin on the stand-in for NVIDIA's libraries (tests/plugins/cuda/stand_in)."""

import os

import pytest
from support.command import BUILD

STAND_IN = BUILD / "tests" / "cuda_stand_in"
HAS_CUDA_PLUGIN = (BUILD / "lib" / "tenon" / "libtenon_cuda.so").exists()

needs_cuda_plugin = pytest.mark.skipif(not HAS_CUDA_PLUGIN, reason="the build has no CUDA plugin")


def stand_in(**settings):
    """The environment variables that give a subprocess GPUs. Skips the test if there is no plugin.

    The settings are those in the stand-in's gpu.h, in lower case:

        tenon.environment |= stand_in(gpus="9.0,7.5", memory=1 << 20)
    """
    if not HAS_CUDA_PLUGIN:
        pytest.skip("the build has no CUDA plugin")
    assert STAND_IN.is_dir(), "build the target cuda_stand_in"
    folders = filter(None, [str(STAND_IN), os.environ.get("LD_LIBRARY_PATH")])
    variables = {f"TENON_STAND_IN_{name.upper()}": str(value) for name, value in settings.items()}
    cache = BUILD / "tests" / "kernel_cache"
    return {"LD_LIBRARY_PATH": ":".join(folders), "TENON_KERNEL_CACHE": str(cache), **variables}
