"""The real NVRTC, which needs no driver."""

import ctypes
import functools
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support.command import BUILD


@functools.cache
def library():
    """That of the toolkit that the plugin was built with."""
    cache = (BUILD / "CMakeCache.txt").read_text()
    toolkit = Path(re.search(r"^TENON_CUDA_INCLUDE_DIR:PATH=(.*)$", cache, re.M)[1]).parent
    ctypes.CDLL(min(toolkit.glob("lib*/libnvrtc-builtins.so.*")))
    return ctypes.CDLL(min(toolkit.glob("lib*/libnvrtc.so.*")))


def compile_kernel(file, architecture):
    """The PTX for a file from the stand-in's `sources`, once it has also become machine code."""
    heading, source = file.read_text().split("\n", 1)
    options = [re.sub(r"(sm|compute)_\d+", architecture, word) for word in heading.split()[1:]]
    nvrtc, program = library(), ctypes.c_void_p()

    def read(what):
        size = ctypes.c_size_t()
        assert getattr(nvrtc, f"nvrtcGet{what}Size")(program, ctypes.byref(size)) == 0
        contents = ctypes.create_string_buffer(size.value)
        assert getattr(nvrtc, f"nvrtcGet{what}")(program, contents) == 0
        return contents.raw

    assert (
        nvrtc.nvrtcCreateProgram(ctypes.byref(program), source.encode(), None, 0, None, None) == 0
    )
    words = (ctypes.c_char_p * len(options))(*(option.encode() for option in options))
    result = nvrtc.nvrtcCompileProgram(program, len(options), words)
    assert result == 0, f"{file} for {architecture}: {read('ProgramLog').decode()}"
    assert read("CUBIN").startswith(b"\x7fELF")
    ptx = read("PTX").decode()
    nvrtc.nvrtcDestroyProgram(ctypes.byref(program))
    assert f".target {architecture}" in ptx
    return ptx


def compile_all(folder):
    """The PTX of every kernel in the folder, for sm_80 and for sm_90."""
    library()
    jobs = [(file, target) for file in folder.glob("*.cu") for target in ("sm_80", "sm_90")]
    assert jobs
    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(lambda job: compile_kernel(*job), jobs))
