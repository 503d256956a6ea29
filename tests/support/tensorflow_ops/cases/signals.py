"""Fourier transforms."""

import numpy as np
from support.tensorflow_ops.case import Bad, Case, normal

Z = normal(2, 3, 4, dtype=np.complex64)

CASES = [Case(f"{op}{axes}", Z) for op in ("FFT", "IFFT") for axes in ("", "2D", "3D")]
CASES += [
    Case("FFT", normal(7, dtype=np.complex128)),
    Case("FFT", normal(2, 0, dtype=np.complex64)),
    Bad("FFT2D", Z[0, 0]),
    Case("RFFT", normal(2, 8), [8]),
    Case("RFFT", normal(2, 8), [5]),
    Case("RFFT", normal(6, dtype=np.float64), [6], Tcomplex="complex128"),
    Bad("RFFT", normal(2, 4), [8]),
    Case("RFFT2D", normal(2, 4, 5), [3, 4]),
    Case("RFFT3D", normal(2, 3, 4), [2, 3, 4]),
    Case("IRFFT", Z, [6]),
    Case("IRFFT", Z, [5]),
    Bad("IRFFT", Z, [8]),
    Case("IRFFT2D", Z, [2, 6]),
    Case("IRFFT3D", Z, [2, 3, 7]),
]
