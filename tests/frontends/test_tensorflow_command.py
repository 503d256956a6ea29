"""TensorFlow's files through the `tenon` command."""

import zipfile

import numpy as np
import pytest
from support.command import ROOT, floats

MODELS = ROOT / "tests" / "frontends" / "tensorflow_models"


def test_run_takes_a_folder_or_its_graph(tenon):
    for path in (MODELS / "plain", MODELS / "plain" / "saved_model.pb"):
        assert tenon.run(path, {"x": np.float32(2)}) == {"product": 6, "sum": 5}
    assert tenon.run(MODELS / "stateful", {}, "--signature", "counter")["output_1"] == 11


def test_feeds_and_fetches_cut_a_graph(tenon):
    graph = MODELS / "unsorted.pb"
    assert tenon.run(graph, {"x": floats(-1, 2)}, "--fetch", "t")["t"].tolist() == [0, 2]
    assert tenon.run(graph, {"t": floats(-1, 2)}, "--feed", "t")["y"].tolist() == [1, -2]
    inner = tenon.run(MODELS / "version_1", {"rows": np.zeros((2, 3), "f")}, "--fetch", "inner")
    assert inner["inner"].tolist() == [[0, 0, 0]] * 2


def test_inspect_needs_neither_rules_nor_weights(tenon):
    (tenon.folder / "saved_model.pb").write_bytes((MODELS / "plain/saved_model.pb").read_bytes())
    report = tenon.json("inspect", ".", "--signature", "unsupported")
    assert [(spec["name"], spec["dtype"]) for spec in report["inputs"]] == [("name", "string")]
    assert report["ops"]["MatchingFiles"] == 1
    assert "RestoreV2" not in report["ops"]
    assert "serving_default" in report["metadata"]["signatures"]
    assert "While" in tenon.json("ops")["tensorflow"]


def test_compare_refuses_a_model_with_state(tenon):
    result = tenon.call("compare", MODELS / "stateful", "--signature", "counter")
    assert "the model assigns variables" in result.stderr


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (b"\x89HDF\r\n\x1a\n" + bytes(40), "(.h5)"),
        (b"\x1c\0\0\0TFL3" + bytes(40), "TensorFlow Lite"),
        (b'# a comment\nnode {\n  name: "x"\n}\n', "as_text=False"),
        (b"saved_model_schema_version: 1\n", "SavedModel in text form"),
        ((MODELS / "plain" / "saved_model.pb").read_bytes(), "load the folder"),
        ((MODELS / "frozen.pb").read_bytes()[:90], "DATA_LOSS"),
    ],
    ids=["h5", "tflite", "graph_text", "saved_model_text", "renamed", "cut"],
)
def test_other_files_are_named(tenon, contents, message):
    (tenon.folder / "model").write_bytes(contents)
    assert message in tenon.refusal(tenon.folder / "model")


def test_a_keras_archive_is_named(tenon):
    with zipfile.ZipFile(tenon.folder / "model", "w") as archive:
        for name in ("metadata.json", "config.json", "model.weights.h5"):
            archive.writestr(name, "{}")
    assert ".export(folder)" in tenon.refusal(tenon.folder / "model")
