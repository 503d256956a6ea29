"""Another library on the stand-in's GPU, as PyTorch is on a real one: it has a stream of its own,
never waits unasked, and knows Tenon only through DLPack."""

import ctypes as c

import numpy as np
from support.cuda import STAND_IN

cudart = c.CDLL(next(STAND_IN.glob("libcudart.so.*")))
UPLOAD, DOWNLOAD, NON_BLOCKING, CUDA, FLOAT = 1, 2, 1, 2, 2

stream = c.c_void_p()
assert cudart.cudaStreamCreateWithFlags(c.byref(stream), NON_BLOCKING) == 0


class Managed(c.Structure):
    """A DLManagedTensor."""

    _fields_ = (
        ("data", c.c_void_p),
        ("device", c.c_int32 * 2),
        ("rank", c.c_int32),
        ("code", c.c_uint8),
        ("bits", c.c_uint8),
        ("lanes", c.c_uint16),
        ("shape", c.POINTER(c.c_int64)),
        ("strides", c.POINTER(c.c_int64)),
        ("offset", c.c_uint64),
        ("context", c.c_void_p),
        ("deleter", c.c_void_p),
    )


new_capsule = c.PYFUNCTYPE(c.py_object, c.c_void_p, c.c_char_p, c.c_void_p)(
    ("PyCapsule_New", c.pythonapi)
)
open_capsule = c.PYFUNCTYPE(c.POINTER(Managed), c.py_object, c.c_char_p)(
    ("PyCapsule_GetPointer", c.pythonapi)
)
NAME = b"dltensor"
kept = []  # what queued work, or a consumer, may still read


def queue_copy(to, source, size, kind):
    arguments = c.c_void_p(to), c.c_void_p(source), c.c_size_t(size), kind, stream
    assert cudart.cudaMemcpyAsync(*arguments) == 0


def wait():
    assert cudart.cudaStreamSynchronize(stream) == 0


def queue_read(address, count):
    values = np.zeros(count, np.float32)
    kept.append(values)
    queue_copy(values.ctypes.data, address, values.nbytes, DOWNLOAD)
    return values


def queue_upload(*values):
    array, address = np.array(values, np.float32), c.c_void_p()
    kept.append(array)
    assert cudart.cudaMalloc(c.byref(address), c.c_size_t(array.nbytes)) == 0
    queue_copy(address.value, array.ctypes.data, array.nbytes, UPLOAD)
    return address.value


class Array:
    """A view of floats."""

    def __init__(self, address, shape, strides, gpu=0):
        lists = [(c.c_int64 * len(shape))(*numbers) for numbers in (shape, strides)]
        self.managed = Managed(address, (CUDA, gpu), len(shape), FLOAT, 32, 1, *lists)
        kept.append(self.managed)

    def __dlpack_device__(self):
        return tuple(self.managed.device)

    def __dlpack__(self, **_options):
        return new_capsule(c.addressof(self.managed), NAME, None)


def contents(capsule):
    return open_capsule(capsule, NAME).contents
