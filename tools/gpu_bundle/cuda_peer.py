"""The ceilings of the benchmark, called directly: a peer with the run `product` or `copy`.

usage: cuda_peer.py product INPUTS.npz on|off
       cuda_peer.py copy BYTES
"""

import ctypes
import sys
from ctypes import byref, c_float, c_int, c_int64, c_size_t, c_uint64, c_void_p

import numpy as np
from checking import Array
from cuda_libraries import BLAS, RUNTIME, Library
from peer import Run, serve

STREAM_NON_BLOCKING = 1
HOST_TO_DEVICE, DEVICE_TO_HOST, DEVICE_TO_DEVICE = 1, 2, 3
R_32F = 0
COMPUTE_TYPES = {"off": 68, "on": 77}  # CUBLAS_COMPUTE_32F and CUBLAS_COMPUTE_32F_FAST_TF32
PREF_MAX_WORKSPACE_BYTES = 1
WORKSPACE_BYTES = 32 << 20


class HeuristicResult(ctypes.Structure):
    _fields_ = (
        ("algo", c_uint64 * 8),
        ("workspace_size", c_size_t),
        ("state", c_int),
        ("waves_count", c_float),
        ("reserved", c_int * 4),
    )


class Gpu:
    """The first GPU, with one stream. Its memory is freed when the process ends."""

    def __init__(self) -> None:
        self.runtime = Library(RUNTIME)
        self.stream = self.runtime.create("cudaStreamCreateWithFlags", STREAM_NON_BLOCKING)
        self.wait = self.runtime.bind("cudaStreamSynchronize", self.stream)

    def allocate(self, size: int) -> c_void_p:
        return self.runtime.create("cudaMalloc", c_size_t(size))

    def copy(self, to: c_void_p, source: c_void_p, size: int, kind: int) -> None:
        self.runtime.call("cudaMemcpyAsync", to, source, c_size_t(size), kind, self.stream)
        self.wait()

    def upload(self, values: Array) -> c_void_p:
        address = self.allocate(values.nbytes)
        self.copy(address, c_void_p(values.ctypes.data), values.nbytes, HOST_TO_DEVICE)
        return address

    def download(self, address: c_void_p, like: Array) -> Array:
        values = np.empty_like(like)
        self.copy(c_void_p(values.ctypes.data), address, values.nbytes, DEVICE_TO_HOST)
        return values


def product(gpu: Gpu, a: Array, b: Array, tf32: str) -> Run:
    """Of two square matrices, by the algorithm that the library ranks first."""
    blas = Library(BLAS)
    size = len(a)
    handle = blas.create("cublasLtCreate")
    operation = blas.create("cublasLtMatmulDescCreate", COMPUTE_TYPES[tf32], R_32F)
    extents = c_uint64(size), c_uint64(size), c_int64(size)
    layout = blas.create("cublasLtMatrixLayoutCreate", R_32F, *extents)
    preference = blas.create("cublasLtMatmulPreferenceCreate")
    limit = PREF_MAX_WORKSPACE_BYTES, byref(c_uint64(WORKSPACE_BYTES)), c_size_t(8)
    blas.call("cublasLtMatmulPreferenceSetAttribute", preference, *limit)
    best, found = HeuristicResult(), c_int()
    problem = handle, operation, layout, layout, layout, layout
    blas.call("cublasLtMatmulAlgoGetHeuristic", *problem, preference, 1, byref(best), byref(found))
    if found.value == 0:
        raise RuntimeError("cuBLASLt has no algorithm for the product")

    out = gpu.allocate(a.nbytes)
    # The library is column-major, so it gets the operands in reverse.
    factors = byref(c_float(1)), gpu.upload(b), layout, gpu.upload(a), layout
    sums = byref(c_float(0)), out, layout, out, layout
    how = byref(best.algo), gpu.allocate(WORKSPACE_BYTES), c_size_t(best.workspace_size), gpu.stream
    launch = blas.bind("cublasLtMatmul", handle, operation, *factors, *sums, *how)

    def launch_and_wait() -> None:
        launch()
        gpu.wait()

    return Run(launch_and_wait, lambda: gpu.download(out, like=a))


def copy(gpu: Gpu, size: int) -> Run:
    """Of random bytes, since zeros can move faster."""
    source = gpu.upload(np.frombuffer(np.random.default_rng(0).bytes(size), np.uint8))
    to = gpu.allocate(size)
    return Run(lambda: gpu.copy(to, source, size, DEVICE_TO_DEVICE))


def main() -> None:
    if sys.argv[1] == "product":
        a, b = np.load(sys.argv[2]).values()
        serve({"product": product(Gpu(), a, b, sys.argv[3])})
    else:
        serve({"copy": copy(Gpu(), int(sys.argv[2]))})


if __name__ == "__main__":
    main()
