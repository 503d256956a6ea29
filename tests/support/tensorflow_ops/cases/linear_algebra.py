"""Products, diagonals and bands."""

import numpy as np
from ml_dtypes import bfloat16
from support.tensorflow_ops.case import Bad, Case, Refused, counted, normal, other, whole

M = counted(2, 3, 4)
EQUATIONS = {
    "abc,cde->abde": [(2, 2, 3), (3, 2, 2)],
    "abcd,cde->abe": [(2, 2, 2, 3), (2, 3, 2)],
    "aecd,abcd->acbe": [(1, 3, 2, 2), (1, 2, 2, 2)],
    "...ij,...jk->...ik": [(2, 1, 2, 3), (2, 3, 2)],
    "iij->ji": [(2, 2, 3)],
    "ij->": [(2, 3)],
}

CASES = [
    Case(
        "MatMul",
        normal(*(2, 3)[:: -1 if a else 1]),
        other(*(3, 4)[:: -1 if b else 1]),
        transpose_a=a,
        transpose_b=b,
    )
    for a in (False, True)
    for b in (False, True)
]
CASES += [
    Case("MatMul", (normal(2, 3) * 4).astype(dtype), (other(3, 2) * 4).astype(dtype))
    for dtype in (np.float16, bfloat16, np.float64, np.int32, np.complex64)
]
CASES += [
    Case(
        "Einsum", tuple(normal(*shape, seed=i) for i, shape in enumerate(shapes)), equation=equation
    )
    for equation, shapes in EQUATIONS.items()
]
CASES += [
    Case("MatMul", normal(2, 0), other(0, 3)),
    Case("MatMul", normal(2, 3), other(3, 2), grad_a=True),
    Bad("MatMul", normal(2, 3), other(2, 3)),
    Bad("MatMul", normal(2, 2, 3), other(3, 2)),
    Case("BatchMatMul", normal(2, 3, 2), other(2, 3, 4), adj_x=True),
    Bad("BatchMatMul", normal(2, 2, 3), other(1, 3, 4)),
    Case("BatchMatMulV2", normal(2, 1, 2, 3), other(3, 2, 3), adj_y=True),
    Case("BatchMatMulV2", normal(2, 2, 3), other(3, 2)),
    Case(
        "BatchMatMulV2",
        normal(2, 2, dtype=np.complex64),
        other(2, 2, dtype=np.complex64),
        adj_x=True,
        adj_y=True,
    ),
    Bad("BatchMatMulV2", normal(2, 2, 3), other(3, 3, 2)),
    Bad("BatchMatMulV2", normal(3), other(3, 2)),
    Case(
        "BatchMatMulV3",
        whole(-128, 128, 2, 2, 3, dtype=np.int8),
        whole(-128, 128, 3, 2, dtype=np.int8),
        Tout="int32",
    ),
    Bad("Einsum", (normal(2, 3), other(2, 3)), equation="ij,jk->ik"),
    Bad("Einsum", (normal(2, 3),), equation="ijk->i"),
    Case("Cross", normal(2, 3), other(2, 3)),
    Bad("Cross", normal(2), other(2)),
    Case("MatrixBandPart", M, -1, 0),
    Case("MatrixBandPart", M, 1, 2),
    Case("MatrixBandPart", M > 3, 0, -1),
    Bad("MatrixBandPart", M, 4, 0),
    Bad("MatrixBandPart", counted(3), 0, 0),
    Case("Diag", counted(2, 2)),
    Case("DiagPart", counted(2, 2, 2, 2)),
    Bad("DiagPart", counted(2, 3)),
    Case("MatrixDiag", counted(2, 2)),
    Case("MatrixDiagV2", counted(2), -1, -1, 4, 9.0),
    Case("MatrixDiagV3", counted(2, 2), 1, -1, -1, 0.0),
    Case("MatrixDiagV3", counted(2), 0, 2, 3, 0.0),
    Bad("MatrixDiagV3", counted(2), 0, 3, 3, 0.0),
    Case("MatrixDiagPart", M),
    Case("MatrixDiagPartV2", M, -1, 0.0),
    Case("MatrixDiagPartV3", M, [2, 2], 0.0),
    Bad("MatrixDiagPartV3", M, 4, 0.0),
    Refused("several diagonals", "MatrixDiagPartV3", M, [0, 1], 0.0),
    Case("MatrixSetDiag", M, -counted(2, 3)),
    Case("MatrixSetDiagV2", M, -counted(2, 1), -2),
    Case("MatrixSetDiagV3", M, -counted(2, 2), 2),
    Bad("MatrixSetDiagV3", M, -counted(2, 2), 0),
]
