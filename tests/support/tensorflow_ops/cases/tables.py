"""Lookup tables, filled and searched in one graph."""

import numpy as np
from support.tensorflow_ops.case import Bad, Case, f32, i32, i64

KEYS = np.array([b"", b"a", b"a\0", "é".encode(), b"\xff"], object)
ASKED = np.array([[b"a\0", b"A", b""], [b"\xff", "é".encode(), b"a\0\0"]], object)
NUMBERS = i64([5, -1, 2**40, 0, 7])


def search(table, fill, keys, values, asked, otherwise, kind=Case):
    def build(tf, asked, otherwise):
        ops = tf.raw_ops
        handle = getattr(ops, table)(key_dtype=keys.dtype, value_dtype=values.dtype)
        filled = [getattr(ops, fill)(table_handle=handle, keys=keys, values=values)] if fill else []
        with tf.control_dependencies(filled):
            found = ops.LookupTableFindV2(table_handle=handle, keys=asked, default_value=otherwise)
            return found, ops.LookupTableSizeV2(table_handle=handle)

    return kind(fill or table, asked, otherwise, build=build)


FIXED = ("HashTableV2", "InitializeTableV2")
IMPORTED = ("HashTableV2", "LookupTableImportV2")
MUTABLE = ("MutableHashTableV2", "LookupTableImportV2")

CASES = [
    *(search(*how, KEYS, NUMBERS, ASKED, i64(-9)) for how in (FIXED, IMPORTED, MUTABLE)),
    search(*FIXED, KEYS, f32(NUMBERS), ASKED, 0.5),
    search(*FIXED, KEYS, KEYS[::-1], ASKED[:0], "?"),
    search(*FIXED, KEYS, NUMBERS > 0, ASKED, False),
    search(*FIXED, NUMBERS, KEYS, i64([7, 2**40, 1, -1]), "?"),
    search(*FIXED, i32([3, 1]), i32([10, 20]), i32(1), 0),
    search(*FIXED, KEYS[[1, 0, 1]], NUMBERS[[1, 0, 1]], ASKED, i64(0)),
    search(*FIXED, KEYS[[1, 0, 1]], NUMBERS[:3], ASKED, i64(0), Bad),
    search(*MUTABLE, KEYS[[0, 1, 0]], NUMBERS[:3], ASKED, i64(0)),
    search(*MUTABLE, KEYS, NUMBERS, ASKED, i64([[1, 2, 3], [4, 5, 6]])),
    search(*FIXED, KEYS, NUMBERS, ASKED, i64([1, 2]), Bad),
    search(*FIXED, KEYS, NUMBERS, ASKED, 0.5, Bad),
    search(*FIXED, KEYS, NUMBERS, NUMBERS, i64(0), Bad),
    search("HashTableV2", None, KEYS, NUMBERS, ASKED, i64(0), Bad),
    search("MutableHashTableV2", None, KEYS, NUMBERS, ASKED, i64(3)),
]
