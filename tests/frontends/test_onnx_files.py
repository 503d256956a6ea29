"""The structure of ONNX files: external data, initializers and the order of nodes."""

import onnx
import pytest
from support.command import floats, parse_model

SUM = "(float[2] x) => (float[2] y) { t = Add(w, v)  y = Add(x, t) }"
X = {"x": floats(10, 20)}


def with_external_data(folder):
    model = parse_model(SUM)
    for name, values in {"w": floats(1, 2), "v": floats(3, 4)}.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(values, name))
    folder.mkdir()
    onnx.save(
        model, folder / "m.onnx", save_as_external_data=True, location="m.data", size_threshold=0
    )
    return folder / "m.onnx"


def test_external_data(tenon):
    assert tenon.run(with_external_data(tenon.folder / "a é"), X)["y"].tolist() == [14, 26]


def test_external_data_in_a_hubs_cache_of_links(tenon):
    snapshot = with_external_data(tenon.folder / "snapshot").parent
    (tenon.folder / "blobs").mkdir()
    for blob, name in {"a": "m.onnx", "b": "m.data"}.items():
        (snapshot / name).rename(tenon.folder / "blobs" / blob)
        (snapshot / name).symlink_to(f"../blobs/{blob}")
    assert tenon.run(snapshot / "m.onnx", X)["y"].tolist() == [14, 26]


def test_external_data_that_is_missing_or_short(tenon):
    model = with_external_data(tenon.folder / "m")
    data = model.with_name("m.data")
    data.write_bytes(data.read_bytes()[:-1])
    assert "tensor 'v': external data 'm.data': the file is cut short" in tenon.refusal(model, X)
    data.unlink()
    assert "external data 'm.data': cannot read the file: No such file" in tenon.refusal(model, X)


def test_external_data_stays_inside_the_models_folder(tenon):
    model = with_external_data(tenon.folder / "m")
    model.with_name("m.data").rename(tenon.folder / "abc")
    model.with_name("m.data").symlink_to("../abc")
    assert "a link leads out of the model's folder" in tenon.refusal(model, X)
    model.write_bytes(model.read_bytes().replace(b"m.data", b"../abc"))
    assert "must be a path inside the model's folder" in tenon.refusal(model, X)


def test_an_initializer_that_is_also_an_input_can_be_overridden(tenon):
    graph = """(float[1] x, float[1] w = {2}) => (float[1] y) <float one = {1}> {
        t = Add(w, one)  y = Mul(x, t) }"""
    assert tenon.run(graph, {"x": floats(10)})["y"] == [30]
    assert tenon.run(graph, {"x": floats(10), "w": floats(5)})["y"] == [60]
    old = parse_model(graph, ir_version=3)
    assert "no input 'w'" in tenon.refusal(old, {"x": floats(10), "w": floats(5)})


def test_unsorted_nodes(tenon):
    graph = "(float[2] x) => (float[2] y) { y = Neg(t)  t = Relu(x) }"
    assert tenon.run(graph, {"x": floats(-1, 2)})["y"].tolist() == [0, -2]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("y = Neg(t)  t = Add(x, y)", "cycle"),
        ("y = Neg(t)", "node 'y' (Neg): nothing defines the value 't'"),
        ("y = Neg(x)  y = Abs(x)", "two nodes make the value 'y'"),
        ("y = Relu<slope=2>(x)", "node 'y' (Relu): the attribute 'slope' is not supported"),
        ("y = Identity(x, x)", "input 1 ('x') is not supported"),
        ("y, z = Neg(x)", "output 1 ('z') is not supported"),
        ("y = Softmax<axis=1.5>(x)", "the attribute 'axis' has the wrong type"),
    ],
)
def test_a_bad_graph(body, cause, tenon):
    assert cause in tenon.refusal(f"(float[2] x) => (float[2] y) {{ {body} }}", X)


def test_an_opset_out_of_range(tenon):
    model = parse_model("(float[2] x) => (float[2] y) { y = Neg(x) }", opset=28)
    assert "opset 28 is not supported, only 1 to 27" in tenon.refusal(model, X)
