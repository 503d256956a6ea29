"""ONNX's string ops on seeded text, and the text plugin's own ops as a model calls them."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx.reference import ReferenceEvaluator
from support.command import BUILD, Tenon
from support.peer import peer

import tenon

PIECES = ["a", "B", "ab", " ", "  ", "\t", ",", "é", "Σ", "日", "🙂"]


def drawn(*shape, pieces=PIECES, least=0, most=6):
    rng = np.random.default_rng(shape)
    strings = ["".join(rng.choice(pieces, rng.integers(least, most))) for _ in np.ndindex(shape)]
    return np.array(strings, object).reshape(shape)


def model_of(nodes, inputs, constants=None):
    """It returns what the last node makes."""
    declared = [
        helper.make_tensor_value_info(
            name, helper.np_dtype_to_tensor_dtype(x.dtype), [None] * x.ndim
        )
        for name, x in inputs.items()
    ]
    outputs = list(map(helper.make_empty_tensor_value_info, nodes[-1].output))
    initializers = [numpy_helper.from_array(x, name) for name, x in (constants or {}).items()]
    domains = {"": 20, "ai.onnx.ml": 4} | {n.domain: 1 for n in nodes if n.domain == "tenon.text"}
    return helper.make_model(
        helper.make_graph(nodes, "text", declared, outputs, initializers),
        opset_imports=[helper.make_opsetid(*item) for item in domains.items()],
        ir_version=9,
    ).SerializeToString()


def node(op, inputs, outputs="y", **attributes):
    domain, _, op = op.rpartition(".")
    return helper.make_node(op, inputs.split(), outputs.split(), domain=domain, **attributes)


def plain(array):
    array = np.asarray(array)
    return array.shape, [x.decode() if isinstance(x, bytes) else x for x in array.ravel().tolist()]


def onnxruntime(model, inputs):
    return peer(model)(inputs).values()


def evaluator(model, inputs):
    return ReferenceEvaluator(model).run(None, inputs)


def check(only_node, oracle=onnxruntime, **inputs):
    expected = list(map(plain, oracle(model_of([only_node], inputs), inputs)))
    for device in ("CPU", "REFERENCE"):
        fed = tenon.load(model_of([only_node], inputs), device=device).run(inputs)
        constant = tenon.load(model_of([only_node], {}, inputs), device=device).run({})
        assert list(map(plain, fed.values())) == expected
        assert list(map(plain, constant.values())) == expected


def test_concat_broadcasts():
    check(node("StringConcat", "a b"), a=drawn(3, 1), b=drawn(2, 1, 4))


def test_full_match():
    check(node("RegexFullMatch", "x", pattern=r"(?i)[\pL ]*b.?"), x=drawn(8, 8))


@pytest.mark.parametrize("delimiter", ["", ",", "ab"])
@pytest.mark.parametrize("limit", [{}, {"maxsplit": 0}, {"maxsplit": 1}])
def test_split(delimiter, limit):
    split = node("StringSplit", "x", "y counts", delimiter=delimiter, **limit)
    check(split, evaluator, x=drawn(40))


def test_split_keeps_the_other_axes():
    check(node("StringSplit", "x", "y counts", delimiter=","), x=drawn(3, 4, least=1))


@pytest.mark.parametrize(
    ("attributes", "words", "expected"),
    [
        ({"stopwords": ["école", "a"]}, ["ÉCOLE", "b", "", "A", "a b"], ["b", "", "a b"]),
        ({"stopwords": ["é"], "is_case_sensitive": 1}, [["É", "é"]], [["É"]]),
        ({"stopwords": ["X"], "case_change_action": "UPPER"}, [["x", "X"]], [[""]]),
        ({"case_change_action": "LOWER", "locale": "en_US"}, ["ÀB\0C"], ["àb\0c"]),
    ],
)
def test_normalizer(attributes, words, expected):
    normalizer = node("StringNormalizer", "x", **attributes)
    check(normalizer, lambda *_: [np.array(expected, object)], x=np.array(words, object))


@pytest.mark.parametrize("mode", ["TF", "IDF", "TFIDF"])
@pytest.mark.parametrize(("shortest", "longest", "skip"), [(1, 3, 0), (1, 2, 2), (2, 3, 50)])
def test_tf_idf(mode, shortest, longest, skip):
    pool = np.array([2, 0, 0, 1, 1, 1, 2, 0, 0, 1, 2, 1, 1, 1])
    tokens = np.random.default_rng(0).integers(0, 4, (3, 30))
    words = np.array(["", "é", "a b", "c"], object)
    common = {
        "mode": mode,
        "min_gram_length": shortest,
        "max_gram_length": longest,
        "max_skip_count": skip,
        "ngram_counts": [0, 2, 8],
        "ngram_indexes": [6, 0, 1, 3, 2, 5, 4],
        "weights": np.arange(1.0, 8.0).tolist(),
    }
    check(node("TfIdfVectorizer", "x", pool_int64s=pool, **common), x=tokens.astype(np.int32))
    check(
        node("TfIdfVectorizer", "x", pool_strings=list(words[pool]), **common), x=words[tokens[0]]
    )


def test_labels():
    words = drawn(50)
    keys = sorted(set(words[:30]))
    numbers = list(range(-5, len(keys) - 5))
    ids = np.arange(-8, 40).reshape(6, 8)
    check(node("ai.onnx.ml.LabelEncoder", "x", keys_strings=keys, values_int64s=numbers), x=words)
    check(node("ai.onnx.ml.LabelEncoder", "x", keys_int64s=numbers, values_strings=keys), x=ids)
    reals = node("ai.onnx.ml.LabelEncoder", "x", keys_floats=[0.5, np.nan], values_int64s=[1, 2])
    check(reals, x=np.array([np.nan, 0.5, 3], np.float32))
    mapper = node("ai.onnx.ml.CategoryMapper", "x", cats_strings=keys, cats_int64s=numbers)
    check(mapper, x=words)
    check(mapper, x=ids)


SPLITTING = {"any_byte": 0, "skip_empty": 0, "max_splits": -1}


def test_a_model_can_count_and_then_fill():
    inputs = {"x": np.array([b"a,b\0", b"", b"c"], object), "comma": np.array(",", object)}
    nodes = [
        node("tenon.text.SplitCounts", "x comma", "counts", **SPLITTING),
        node("ReduceSum", "counts", "count", keepdims=0),
        node("tenon.text.Split", "x comma count", **SPLITTING),
    ]
    model = tenon.load(model_of(nodes, inputs))
    assert model.run(inputs)["y"].tolist() == [b"a", b"b\0", b"", b"c"]
    assert model.run(inputs | {"comma": np.array("\0", object)})["y"].tolist() == [
        b"a,b",
        b"",
        b"",
        b"c",
    ]


@pytest.mark.parametrize(
    ("only_node", "second", "cause"),
    [
        (node("tenon.text.Split", "x s n", **SPLITTING), 1, "too small"),
        (node("tenon.text.Split", "x s n", **SPLITTING), 9, "too large"),
        (node("tenon.text.Split", "x s n", **SPLITTING), -1, "negative size"),
        (node("tenon.text.Join", "x n", separator=""), [1, 2], "do not add up to 2"),
        (node("tenon.text.Join", "x n", separator=""), [3, -1], "the length -1"),
        (node("tenon.text.Find", "x n"), [1], "must be DT_INT64, not DT_STRING"),
        (node("tenon.text.Hash", "x", buckets=0), 0, "at least one bucket"),
        (node("RegexFullMatch", "x", pattern="(é"), 0, r"pattern '\(\\xc3\\xa9' is not valid"),
    ],
)
def test_bad_uses_are_errors(only_node, second, cause):
    inputs = {"x": np.array(["a b", "c"], object), "n": np.array(second)}
    model = model_of([only_node], inputs, {"s": np.array("", object)})
    with pytest.raises(tenon.errors.InvalidArgumentError, match=cause):
        tenon.load(model).run(inputs)


def test_keys_may_change_between_runs():
    inputs = {"x": np.array([5, 6, 7]), "keys": np.array([7, 5, 7])}
    model = tenon.load(model_of([node("tenon.text.Find", "x keys")], inputs))
    assert model.run(inputs)["y"].tolist() == [1, -1, 2]
    assert model.run(inputs | {"keys": np.array([6])})["y"].tolist() == [-1, 0, -1]


def test_a_search_is_not_fallback_on_another_device(deferred):
    inputs = {"x": np.array([7, 5])}
    nodes = [node("tenon.text.Find", "x keys", "rows"), node("Gather", "table rows")]
    constants = {"keys": np.array([5, 7]), "table": np.array([0.5, 1.5], np.float32)}
    model = tenon.load(model_of(nodes, inputs, constants), device=deferred, fallback="error")
    assert model.run(inputs)["y"].tolist() == [1.5, 0.5]


def test_strings_that_a_loop_makes_outlive_it():
    text = helper.make_tensor_type_proto(TensorProto.STRING, [])
    body = helper.make_graph(
        [
            node("StringConcat", "word x", "longer"),
            node("SequenceInsert", "words longer", "more"),
        ],
        "body",
        [
            helper.make_tensor_value_info("i", TensorProto.INT64, []),
            helper.make_tensor_value_info("go", TensorProto.BOOL, []),
            helper.make_value_info("word", text),
            helper.make_value_info("words", helper.make_sequence_type_proto(text)),
        ],
        list(map(helper.make_empty_tensor_value_info, ["go", "longer", "more"])),
    )
    nodes = [
        node("SequenceEmpty", "", "none", dtype=TensorProto.STRING),
        node("Loop", "n yes x none", "last all", body=body),
        node("ConcatFromSequence", "all", axis=0, new_axis=1),
    ]
    inputs = {"x": np.array("ab", object), "n": np.array(40)}
    model = tenon.load(model_of(nodes, inputs, {"yes": np.array(True)}))
    assert model.run(inputs)["y"].tolist() == [b"ab" * n for n in range(2, 42)]


def test_threads_share_a_model_and_its_table():
    keys = [f"{i}{i}" for i in range(2000)]
    nodes = [
        node("StringConcat", "x x", "twice"),
        node("ai.onnx.ml.LabelEncoder", "twice", keys_strings=keys, values_int64s=range(2000)),
    ]
    model = tenon.load(model_of(nodes, {"x": drawn(1)}))

    def run(count):
        return model.run({"x": np.arange(count).astype(str)})["y"].tolist() == list(range(count))

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(run, range(0, 2000, 50)))


def test_without_the_plugin_the_error_names_it(tmp_path):
    shutil.copytree(BUILD / "lib", tmp_path / "lib", symlinks=True)
    (tmp_path / "bin").mkdir()
    command = Tenon(tmp_path, shutil.copy(BUILD / "bin" / "tenon", tmp_path / "bin"))
    model = tmp_path / "model.onnx"
    model.write_bytes(model_of([node("StringConcat", "x x")], {"x": drawn(1)}))
    inputs = {"x": np.array(["é", ""])}
    assert command.run(model, inputs)["y"].tolist() == ["éé".encode(), b""]
    plugin = tmp_path / "lib" / "tenon" / "libtenon_text.so"
    plugin.write_bytes(b"")
    assert f"which is not loaded: {plugin}: not a plugin" in command.refusal(model, inputs)
    plugin.unlink()
    assert "needs the plugin 'text' (libtenon_text.so)" in command.refusal(model, inputs)
