"""NVIDIA's libraries through ctypes. As a script, it prints their versions and paths.

The loader finds them where it finds the plugin's. The constants are those of CUDA 13's headers.
"""

import ctypes
from collections.abc import Callable
from ctypes import byref, c_int, c_size_t, c_void_p
from functools import partial
from pathlib import Path

RUNTIME = "libcudart.so.13"
BLAS = "libcublasLt.so.13"
NVRTC = "libnvrtc.so.13"
CUDNN = "libcudnn.so.9"


class Library:
    def __init__(self, name: str) -> None:
        self._library = ctypes.CDLL(name)

    def bind(self, function: str, *arguments: object) -> Callable[[], None]:
        """A call that raises unless its status is 0. A plain integer is passed as an `int`."""
        unchecked = partial(getattr(self._library, function), *arguments)

        def call() -> None:
            if status := unchecked():
                raise RuntimeError(f"{function} gave the status {status}")

        return call

    def call(self, function: str, *arguments: object) -> None:
        self.bind(function, *arguments)()

    def create(self, function: str, *arguments: object) -> c_void_p:
        """The handle or address that the function stores through its first argument."""
        handle = c_void_p()
        self.call(function, byref(handle), *arguments)
        return handle

    def version(self, function: str, parts: int) -> str:
        """From a function that stores that many integers, or else returns a size_t."""
        if parts == 0:
            getter = getattr(self._library, function)
            getter.restype = c_size_t
            return str(getter())
        numbers = [c_int() for _ in range(parts)]
        self.call(function, *map(byref, numbers))
        return ".".join(str(number.value) for number in numbers)


def loaded_path(name: str) -> str:
    mappings = Path("/proc/self/maps").read_text().splitlines()
    return next((line.split(maxsplit=5)[-1] for line in mappings if f"/{name}" in line), name)


def main() -> None:
    for label, name, function, parts in [
        ("CUDA driver API", RUNTIME, "cudaDriverGetVersion", 1),
        ("CUDA runtime", RUNTIME, "cudaRuntimeGetVersion", 1),
        ("cuBLASLt", BLAS, "cublasLtGetVersion", 0),
        ("NVRTC", NVRTC, "nvrtcVersion", 2),
        ("cuDNN", CUDNN, "cudnnGetVersion", 0),
    ]:
        try:
            print(f"{label} {Library(name).version(function, parts)}, in {loaded_path(name)}")
        except (OSError, AttributeError, RuntimeError) as error:
            print(f"{label}: no version: {error}")


if __name__ == "__main__":
    main()
