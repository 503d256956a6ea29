"""Lookup tables that are filled from text files, and tables that would have to change."""

import numpy as np
import pytest
from support.tensorflow_ops.fixtures import const, field, placeholder, type_number

import tenon

INVALID, NOT_FOUND, CONFLICT, OUT_OF_RANGE = 3, 5, 9, 11
LINE, NUMBER = -2, -1
WORDS = np.array([b"a", "é".encode(), b"b\0 c"], object)
IDS = np.array([0, 1, 7])

# The file, the op's attributes, what is asked, the default, and the values or the status code.
CASES = [
    ("é\nb\0 c\n", {}, WORDS, -1, [-1, 0, 1]),
    ("é\r\na", {"offset": 5}, WORDS, -1, [6, 5, -1]),
    ("a\né\n\n", {"vocab_size": 1}, WORDS, -1, [0, -1, -1]),
    ("a\né\n", {"key_index": NUMBER, "value_index": LINE}, IDS, b"?", [b"a", WORDS[1], b"?"]),
    ("7\n 0\n", {}, IDS, -1, [1, -1, 0]),
    ("x\t1.5\té\n\t-2\ta\n", {"key_index": 2, "value_index": 1}, WORDS, 0.0, [-2, 1.5, 0]),
    ("a,3\na,3\n", {"key_index": 0, "value_index": 1, "delimiter": b","}, WORDS, 0, [3, 0, 0]),
    (None, {}, WORDS, -1, NOT_FOUND),
    ("", {}, WORDS, -1, OUT_OF_RANGE),
    ("a\na\n", {}, WORDS, -1, CONFLICT),
    ("a\n\nb\n", {}, WORDS, -1, INVALID),
    ("a\n", {"vocab_size": 2}, WORDS, -1, INVALID),
    ("a\n", {}, IDS, -1, INVALID),
    ("a\n", {}, WORDS, 0.0, INVALID),
    ("a\t1\nb\n", {"key_index": 0, "value_index": 1}, WORDS, -1, INVALID),
    ("a\n", {"delimiter": b", "}, WORDS, -1, INVALID),
]


def node(name, op, inputs="", **attributes):
    """An attribute is an integer, bytes, or an array that stands for its type."""

    def encoded(value):
        if isinstance(value, np.ndarray):
            return field(6, type_number(value))
        return field(3 if isinstance(value, int) else 2, value)

    parts = [field(1, name.encode()), field(2, op.encode())]
    parts += [field(3, source.encode()) for source in inputs.split()]
    parts += [field(5, field(1, k.encode()) + field(2, encoded(v))) for k, v in attributes.items()]
    return field(1, b"".join(parts))


def graph_for(folder, text, attributes, asked, otherwise):
    path = folder / "words.txt"
    if text is not None:
        path.write_bytes(text.encode())
    otherwise = np.array(otherwise, object if isinstance(otherwise, bytes) else None)
    attributes = {"key_index": LINE, "value_index": NUMBER} | attributes
    return b"".join(
        [
            placeholder("x", asked, False),
            const("path", np.array(bytes(path), object)),
            const("otherwise", otherwise),
            node("table", "HashTableV2", key_dtype=asked, value_dtype=otherwise),
            node("fill", "InitializeTableFromTextFileV2", "table path", **attributes),
            node("y", "LookupTableFindV2", "table x otherwise ^fill", Tin=asked, Tout=otherwise),
        ]
    )


def in_tenon(graph, asked, folder):
    try:
        return tenon.load(graph, folder=folder).run({"x": asked})["y"].tolist()
    except tenon.errors.OpError as error:
        return error.error_code


def in_tensorflow(graph, asked, _folder):
    tf = pytest.importorskip("tensorflow", reason="needs ./dev test --peers")
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        tf.import_graph_def(tf.compat.v1.GraphDef.FromString(graph), name="")
        try:
            return session.run("y:0", {"x:0": asked}).tolist()
        except tf.errors.OpError as error:
            return error.error_code


@pytest.mark.parametrize("run", [in_tenon, in_tensorflow])
def test_a_file_fills_a_table(run, tmp_path_factory):
    for text, attributes, asked, otherwise, expected in CASES:
        folder = tmp_path_factory.mktemp("case")
        graph = graph_for(folder, text, attributes, asked, otherwise)
        assert run(graph, asked, folder) == expected, (text, attributes)


def test_a_vocabulary_must_be_in_the_models_folder(tmp_path):
    graph = graph_for(tmp_path, "a\n", {}, WORDS, -1)
    (tmp_path / "inner").mkdir()
    (tmp_path / "inner/graph.pb").write_bytes(graph)
    for source, cause in {tmp_path / "inner/graph.pb": "leads out", graph: "from memory"}.items():
        with pytest.raises(tenon.errors.InvalidArgumentError, match=cause):
            tenon.load(source).run({"x": WORDS})


def test_a_vocabulary_is_read_once(tmp_path):
    graph = graph_for(tmp_path, "a\nb\n", {}, WORDS, -1)
    of_any_rank = node("x", "Placeholder", dtype=WORDS)
    (tmp_path / "graph.pb").write_bytes(graph.replace(placeholder("x", WORDS, False), of_any_rank))
    model = tenon.load(tmp_path / "graph.pb")
    (first,) = model.run({"x": np.array(["b"], object)}).values()
    (tmp_path / "words.txt").unlink()
    (of_another_rank,) = model.run({"x": np.array([["b"]], object)}).values()
    assert (first.tolist(), of_another_rank.tolist()) == ([1], [[1]])


@pytest.mark.parametrize(
    ("keys", "order", "cause"),
    [("x", "", "must be a constant"), ("ids", "^before", "cannot change once it has been used")],
)
def test_a_table_that_would_change_in_a_run_is_refused(keys, order, cause):
    types = {"Tin": IDS, "Tout": IDS}
    graph = [
        placeholder("x", IDS, True),
        const("ids", IDS),
        node("table", "MutableHashTableV2", key_dtype=IDS, value_dtype=IDS),
        node("before", "LookupTableFindV2", "table x ids", **types),
        node("fill", "LookupTableImportV2", f"table {keys} ids {order}", **types),
        node("y", "LookupTableFindV2", "table x ids ^fill", **types),
    ]
    with pytest.raises(tenon.errors.UnimplementedError, match=cause):
        tenon.load(b"".join(graph))
