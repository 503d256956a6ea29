"""What this build contains. These say nothing of the devices that are present.

`tenon.pytest_plugin` has a marker to skip a test in a build without the compiler.
"""

from tenon._core import is_built_with_cuda, is_built_with_gpu_support, is_built_with_xla

__all__ = ["is_built_with_cuda", "is_built_with_gpu_support", "is_built_with_xla"]
