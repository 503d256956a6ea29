"""Checks that the Python package keeps tensors on the GPU between calls."""

import numpy as np
from numpy.testing import assert_array_equal, assert_equal

import tenon

DLPACK_FIRST_GPU = (2, 0)


def main() -> None:
    values = np.arange(12, dtype=np.float32).reshape(3, 4)
    with tenon.device("GPU"):
        doubled = tenon.constant(values) * 2
        assert_equal(doubled.device[-6:], "CUDA:0")
        assert_equal(tuple(doubled.__dlpack_device__()), DLPACK_FIRST_GPU)
        total = tenon.from_dlpack(doubled) + tenon.constant(values).to_device("GPU")
    assert_array_equal(total.to_host().numpy(), 3 * values)
    print("results stay on the GPU, cross DLPack there, and copy to the host")


if __name__ == "__main__":
    main()
