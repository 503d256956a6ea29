"""String ops, on text with UTF-8, NUL bytes, empty strings and bytes that are no text."""

import ml_dtypes
import numpy as np
from support.tensorflow_ops.case import INF, NAN, Bad, Case, Refused, f32, i32, i64, parameter


def texts(values):
    encoded = np.vectorize(lambda s: s.encode() if isinstance(s, str) else s, "O")
    return encoded(np.array(values, object))


def drawn(pieces, *shape, most=7, seed=0):
    rng = np.random.default_rng(seed)
    pieces = texts(pieces)
    strings = [b"".join(rng.choice(pieces, rng.integers(most))) for _ in np.ndindex(shape)]
    return texts(strings).reshape(shape)


PIECES = ["a", "B", "z", "ab", " ", "  ", "\t", "\n", ",", ",,", "é", "Σ", "ß", "İ", "日", "🙂"]
BROKEN = [b"\x80", b"\xc3", b"\xe2\x82", b"\xed\xa0", b"\xf0\x9f", b"\xf4\x90", b"\xc0", b"\xff"]
WORDS = drawn([*PIECES, "\0"], 40)
GRID = drawn([*PIECES, "\0"], 2, 3, 4, seed=1)
DAMAGED = drawn([*PIECES[-6:], "a", "\x01", *BROKEN], 60, seed=2)
NONE = texts([])
REALS = f32([0, -0.0, 1.5, -2.25, 1 / 3, 123456789, 1e20, 1e-7, INF, -INF, NAN])
INTEGERS = i64([0, 7, -42, 2**63 - 1, -(2**63)])
NGRAMS = {"separator": "|", "left_pad": "<", "right_pad": ">", "preserve_short_sequences": False}
TOKENS = texts(["a", "é", "", "d\0", "e", "f", "g"])
SPLITS = i64([0, 4, 4, 5, 7])


def changes_of_case():
    for op in ("StringLower", "StringUpper"):
        yield from (Case(op, x) for x in (WORDS, GRID, DAMAGED, NONE, texts("@AZ[`az{")))
        # With utf-8, TensorFlow cuts a string short at a NUL.
        for x in (drawn(PIECES, 40), DAMAGED, texts(["ΟΔΟΣ ΟΔΟΣ.", "ŉ ﬁ ǅ"])):
            yield Case(op, x, encoding="utf-8")
        yield Bad(op, WORDS, encoding="latin1")


def patterns():
    for pattern, rewrite in [
        (r"[,\s]+", ""),
        (r"(\pL)(\pL)", r"\2-\1"),
        ("", "."),
        (".", r"[\0]"),
        (r"\x00", "é"),
        ("a", r"\3"),
    ]:
        for everywhere in (True, False):
            yield Case("RegexReplace", WORDS, pattern, rewrite, replace_global=everywhere)
        yield Case("StaticRegexReplace", DAMAGED, pattern=pattern, rewrite=rewrite)
    for pattern in ("", ".*", r"(?i)[a-z\s]*", r"(?s).*\p{Han}.*"):
        yield Case("RegexFullMatch", WORDS, pattern)
        yield Case("StaticRegexFullMatch", GRID, pattern=pattern)
    yield Case("StaticRegexReplace", NONE, pattern="a", rewrite="b")
    yield Bad("RegexReplace", WORDS, "(a", "")
    yield Bad("RegexReplace", WORDS, np.array([b"a", b"b"], object), "")
    yield Bad("StaticRegexReplace", WORDS, pattern="a{2,1}", rewrite="")
    yield Bad("RegexFullMatch", WORDS, r"(a)\1")
    yield Bad("StaticRegexFullMatch", WORDS, pattern="[")


def splits():
    for delimiter in ("", ",", " ,", "ab", "é"):
        for skip in (True, False):
            yield Case("StringSplit", WORDS, delimiter, skip_empty=skip)
        for most in (-1, 0, 1, 2):
            yield Case("StringSplitV2", WORDS, delimiter, maxsplit=most)
    for op in ("StringSplit", "StringSplitV2"):
        yield Case(op, NONE, " ")
        yield Case(op, texts(["", ""]), "")
        yield Bad(op, GRID, " ")
        yield Bad(op, WORDS, np.array([b" ", b","], object))


def joins():
    yield Case("StringJoin", (GRID, texts("é"), GRID[::-1]), separator=", ")
    yield Case("StringJoin", (WORDS,))
    yield Case("StringJoin", (NONE, texts("a")))
    yield Bad("StringJoin", (WORDS, WORDS[:1]))
    for axes in (0, -1, [0, 2], [2, 0], [1, 2, 0], []):
        yield Case("ReduceJoin", GRID, axes, separator="+")
    yield Case("ReduceJoin", GRID, [2, 1], keep_dims=True)
    yield Case("ReduceJoin", GRID[:, :0], 1, separator="+")
    yield Bad("ReduceJoin", GRID, 3)
    yield Bad("ReduceJoin", GRID, [1, 1])
    yield Case("UnsortedSegmentJoin", TOKENS, i32([2, 0, 2, 4, 0, 0, 2]), 6, separator="+")
    yield Case("UnsortedSegmentJoin", GRID, i64([[1, 0, 1], [1, 1, 0]]), 2)
    yield Bad("UnsortedSegmentJoin", TOKENS[:2], i32([0, 2]), 2)
    yield Bad("UnsortedSegmentJoin", TOKENS[:2], i32([0, -1]), 2)


def ngrams():
    for widths in ([1], [2], [3, 1, 2], [6]):
        for padding in (0, 1, -1):
            yield Case(
                "StringNGrams", TOKENS, SPLITS, ngram_widths=widths, pad_width=padding, **NGRAMS
            )
    short = NGRAMS | {"preserve_short_sequences": True, "ngram_widths": [5]}
    yield from (Case("StringNGrams", TOKENS, i32(SPLITS), pad_width=n, **short) for n in (0, 1))
    pairs = NGRAMS | {"ngram_widths": [2], "pad_width": 1}
    yield Case("StringNGrams", NONE, i64([0, 0, 0]), **pairs)
    for wrong in ([1, 7], [0, 5, 3, 7], [0, 8]):
        yield Bad("StringNGrams", TOKENS, i64(wrong), **pairs)
    yield Bad("StringNGrams", TOKENS, SPLITS, **pairs | {"ngram_widths": [0]})


def parts():
    yield from (Case("StringStrip", x) for x in (WORDS, texts(["\v\f\r a \r", " "]), NONE))
    words = texts([["héllo", "日本語です"], ["a\0b🙂", "abcd"]])
    for unit in ("BYTE", "UTF8_CHAR"):
        yield from (Case("StringLength", x, unit=unit) for x in (GRID, DAMAGED))
        for position, length in [
            (0, 2),
            (1, 99),
            (4, 1),
            (-1, 1),
            (-4, 2),
            (-3, 99),
            (2, 0),
            (1, -1),
        ]:
            yield Case("Substr", words, position, length, unit=unit)
        yield Case("Substr", words, i64([1, -2]), i64([2, 1]), unit=unit)
        yield Case("Substr", words[0, :1], i32([0, 2, 5]), i32([1, 2, 3]), unit=unit)
        yield from (Bad("Substr", words, position, 1, unit=unit) for position in (5, -5))
    yield Bad("Substr", words, i32([0, 1]), 1)


def numbers():
    flags = [{"width": 12, "fill": fill} for fill in ("", "0", "-", "+", " ")]
    notations = [{"precision": 0}, {"scientific": True}, {"shortest": True, "precision": 3}]
    yield from (Case("AsString", REALS, **how) for how in [{}, *flags, *notations])
    yield from (Case("AsString", INTEGERS, **how) for how in [{}, *flags])
    for dtype in (np.float64, np.float16, ml_dtypes.bfloat16, np.int8, np.uint32, bool):
        yield Case("AsString", f32([[0, 0.1], [1, 100.7]]).astype(dtype), width=5)
    yield Case("AsString", np.array([2**64 - 1], np.uint64))
    yield Case("AsString", np.array([1e300, 1 / 3]), precision=20)
    yield Case("AsString", np.array([1 - 2.5j], np.complex64), precision=1)
    yield Case("AsString", TOKENS[:3], width=3)
    yield Bad("AsString", INTEGERS, precision=2)
    yield Bad("AsString", REALS, scientific=True, shortest=True)
    yield Bad("AsString", REALS, width=3, fill="x")
    yield Refused("'#'", "AsString", REALS, fill="#")

    whole = ["0", "007", " 12 ", "+3", "\t2147483647\n"]
    real = [*whole, "-1.5e3", ".5", "5.", "0x1.8p1", "-Infinity", "nan", "1e999", "1e-999", "0.1"]
    for dtype in (np.float32, np.float64):
        yield Case("StringToNumber", texts(real), out_type=dtype, compare="each")
    for dtype in (np.int32, np.int64, np.uint32, np.uint64):
        limits = np.iinfo(dtype)
        yield Case(
            "StringToNumber", texts([*whole, f"{limits.min}", f"{limits.max}"]), out_type=dtype
        )
        for wrong in (f"{limits.min - 1}", f"{limits.max + 1}", "1.0", "0x1", "+-1"):
            yield Bad("StringToNumber", texts([wrong]), out_type=dtype)
    for wrong in ("", " ", "1 2", "1\0", "1f", "1,5", "é"):
        yield Bad("StringToNumber", texts(["1", wrong]))


def formats():
    cube = np.arange(2 * 7 * 8, dtype=np.int32).reshape(2, 7, 8)
    quoted = texts(['a\n"é\0', "", "'\\\t\x7f"])
    for x in (
        REALS,
        REALS.astype(float) / 3,
        cube,
        cube[:, :0],
        cube[:0],
        quoted,
        texts("a"),
        f32(1),
    ):
        yield from (Case("StringFormat", (x,), summarize=edge) for edge in (3, 1, 0, -1))
    for dtype in (np.float16, np.uint8, bool):
        yield Case("StringFormat", (f32([0, 0.1, 65]).astype(dtype),))
    yield Case("StringFormat", (INTEGERS, TOKENS), template="%s {} and {}.", placeholder="{}")
    yield Case("StringFormat", (), template="nothing")
    yield Refused("complex64", "StringFormat", (np.array([1j], np.complex64),))


def code_points():
    for op in ("UnicodeDecode", "UnicodeDecodeWithOffsets"):
        yield from (Case(op, x, input_encoding="UTF-8") for x in (WORDS, GRID, DAMAGED, NONE))
        yield Case(op, DAMAGED, input_encoding="utf8", errors="ignore", Tsplits=np.int32)
        yield Case(
            op,
            DAMAGED,
            input_encoding="UTF-8",
            replacement_char=63,
            replace_control_characters=True,
        )
        yield Bad(op, DAMAGED, input_encoding="UTF-8", errors="strict")
    yield Refused("UTF-16-BE", "UnicodeDecode", texts(["\0a"]), input_encoding="UTF-16-BE")
    codes = i32([65, 0, 0xE9, 0x65E5, 0x1F642, 0x7FF, 0x10FFFD])
    wrong = i32([65, -1, 0x110000, 0xD800, 66, 0xFFFF, 0xFDD0])
    yield Case("UnicodeEncode", codes, SPLITS, output_encoding="UTF-8", errors="strict")
    yield Case("UnicodeEncode", wrong, SPLITS, output_encoding="UTF-8", replacement_char=63)
    yield Case("UnicodeEncode", wrong, SPLITS, output_encoding="UTF-8", errors="ignore")
    yield Bad("UnicodeEncode", wrong, SPLITS, output_encoding="UTF-8", errors="strict")
    yield Bad("UnicodeEncode", codes, i64([0, 9]), output_encoding="UTF-8")


def hashes():
    lengths = texts([bytes(range(n)) for n in (0, 1, 3, 4, 8, 16, 17, 32, 33, 64, 65, 200)])
    yield Case("StringToHashBucketFast", lengths, num_buckets=2**63 - 1)
    yield Case("StringToHashBucketFast", GRID, num_buckets=7)
    yield Case("StringToHashBucketFast", parameter(b"a", object), num_buckets=1)


CASES = [
    case
    for family in (
        changes_of_case,
        patterns,
        splits,
        joins,
        ngrams,
        parts,
        numbers,
        formats,
        code_points,
        hashes,
    )
    for case in family()
]
