"""What this build contains. These say nothing of the devices that are present."""

from tenon._core import is_built_with_cuda, is_built_with_gpu_support

__all__ = ["is_built_with_cuda", "is_built_with_gpu_support"]
