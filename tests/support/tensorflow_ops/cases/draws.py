"""Random numbers."""

import numpy as np
from ml_dtypes import bfloat16
from support.tensorflow_ops.case import Bad, Case, counted, i32, i64, normal

SEED = i32([7, -3])
KEY = np.array([2**63 + 12345], np.uint64)
# Its low half overflows in the second block.
COUNTER = np.array([2**64 - 1, 5], np.uint64)
SEEDS = {"seed": 1, "seed2": 2, "compare": "shape"}

CASES = [
    Case(op, [3, 3], KEY, COUNTER, 1, dtype=np.dtype(dtype).name)
    for op in ("StatelessRandomUniformV2", "StatelessRandomNormalV2")
    for dtype in (np.float32, np.float64, np.float16, bfloat16)
]
CASES += [
    Case("StatelessRandomGetAlg"),
    Case("StatelessRandomGetKeyCounter", SEED),
    Case("StatelessRandomGetKeyCounterAlg", i64([2**40, -1])),
    Bad("StatelessRandomGetKeyCounter", i32([1])),
    Case("StatelessRandomUniform", [2, 150], SEED),
    Case("StatelessRandomUniformV2", [0, 2], KEY, COUNTER, 3),
    Bad("StatelessRandomUniformV2", [2], KEY, COUNTER, 2),
    Case("StatelessRandomNormal", [5], SEED),
    Case("StatelessRandomUniformInt", [9], SEED, -5, 2**31 - 1),
    Case(
        "StatelessRandomUniformIntV2", [9], KEY, COUNTER, 1, np.int64(-(2**62)), np.int64(2**62 + 7)
    ),
    Bad("StatelessRandomUniformInt", [2], SEED, 3, 3),
    Case("RandomUniform", [2, 3], dtype="float16", **SEEDS),
    Bad("RandomUniform", [-2], dtype="float32"),
    Case("RandomUniformInt", [2, 3], 2, 9, **SEEDS),
    Bad("RandomUniformInt", [2], 9, 2),
    Case("RandomStandardNormal", [4], dtype="float64", **SEEDS),
    Case("TruncatedNormal", [], dtype="float32", **SEEDS),
    Case("RandomShuffle", counted(4, 2), **SEEDS),
    Case("Multinomial", normal(2, 3), 4, output_dtype="int32", **SEEDS),
    Bad("Multinomial", normal(3), 4),
]
