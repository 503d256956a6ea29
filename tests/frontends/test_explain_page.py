"""The page that `tenon explain --html` writes."""

import itertools
import re
from html.parser import HTMLParser
from xml.etree.ElementTree import TreeBuilder

import pytest
from support.command import BUILD, ROOT, parse_model

SPLIT = ["--plugin", BUILD / "tests" / "libtenon_deferred.so", "--device", "DEFERRED"]
BLOCK = """(float[n, 4] x, float[4, 4] w) => (float[n, 4] y) {
    first = MatMul(x, w)  wave = Sin(first)  bent = Exp(wave)
    second = MatMul(bent, w)  y = Add(second, first)
}"""


class Parser(HTMLParser):
    def __init__(self):
        super().__init__()
        self.tree = TreeBuilder()

    def handle_starttag(self, tag, attrs):
        self.tree.start(tag, dict(attrs))
        if tag == "meta":
            self.tree.end(tag)

    def handle_endtag(self, tag):
        assert self.tree.end(tag).tag == tag

    def handle_data(self, data):
        self.tree.data(data)


def draw(tenon, model, *options):
    """The page's root element, and the steps that it shows."""
    steps = tenon.json("explain", tenon.save(model), "--html", "page.html", *options)["steps"]
    parser = Parser()
    parser.feed((tenon.folder / "page.html").read_text(errors="replace").strip())
    return parser.tree.close(), steps


def having(name, root):
    return [element for element in root.iter() if name in element.get("class", "").split()]


def text_of(element):
    return "".join(element.itertext())


def edges_of(page):
    """The steps at both ends, counted from 0, and the lane."""
    styles = [edge.get("style") for edges in having("edges", page) for edge in edges]
    numbers = [map(int, re.findall(r"\d+", style)) for style in styles]
    return [(start - 1, end - 1, lane) for start, end, lane in numbers]


@pytest.mark.requires_xla
def test_a_model_on_two_devices(tenon):
    page, steps = draw(tenon, BLOCK, *SPLIT, "--shape", "x=3x4")
    rows = having("step", page)
    colours = {"DEFERRED:0": "device-0", "CPU:0": "device-1"}
    assert {step["device"] for step in steps} == colours.keys()
    for row, step in zip(rows, steps, strict=True):
        assert row.get("class") == f"step {colours[step['device']]}"
        time = text_of(having("time", row)[0])
        assert time in (f"{step['ms']:.3f} ms", f"{1000 * step['ms']:.1f} µs")
        assert [chip.text for chip in having("chip", row)] == step.get("fused_ops", [])
    assert [text_of(node) for node in having("fused", page.find("body/main"))] == [
        "FusionSinExpfell back"
    ]
    assert "x float32[3, 4]" in text_of(page.find("body/header"))
    widths = [float(link.get("style")[6:-1]) for link in having("strip", page)[0]]
    total = sum(step["ms"] for step in steps)
    assert widths == pytest.approx([100 * step["ms"] / total for step in steps], abs=1e-3)


def test_the_edges_are_the_models(tenon):
    page, steps = draw(tenon, BLOCK, "--no-optimize", "--jit", "off")
    names = [step["sources"][0] for step in steps]
    assert {(names[start], names[end]) for start, end, _ in edges_of(page)} == {
        *itertools.pairwise(["first", "wave", "bent", "second", "y"]),
        ("first", "y"),
    }


@pytest.mark.parametrize("name", ["llama-optimum", "bert-traced"])
def test_no_two_results_share_a_stretch_of_a_lane(name, tenon):
    model = ROOT / "tests" / "models" / "exported" / f"{name}.onnx"
    page, steps = draw(tenon, model, "--no-optimize", "--jit", "off")
    edges = edges_of(page)
    assert [edge[:2] for edge in edges] == [
        (start, end) for end, step in enumerate(steps) for start in step["reads"]
    ]
    owners = {}
    for start, end, lane in edges:
        for row in range(start, end) if end > start + 1 else ():
            assert lane > 0
            assert owners.setdefault((lane, row), start) == start
    assert max(lane for lane, _ in owners) > 2


def test_it_needs_nothing_else_and_its_links_lead_to_steps(tenon):
    page, _ = draw(tenon, BLOCK)
    assert not page.findall(".//script")
    assert not re.search(r"url\(|@import", text_of(page.find("head/style")))
    assert {name for element in page.iter() for name in element.attrib} == {
        *("lang", "charset", "http-equiv", "name", "content"),
        *("class", "id", "style", "href", "tabindex", "title"),
    }
    targets = {link.get("href") for link in page.iter("a")}
    assert targets == {"#" + row.get("id") for row in having("step", page)}


@pytest.mark.parametrize(
    "name",
    [
        "<script>alert(1)</script>",
        "\"'><img src=x onerror=alert(1)>",
        "</title></style></bdi><!-- &amp; &lt",
        "naïve 日本",
    ],
)
def test_names_stay_text(name, tenon):
    def page_with(name):
        model = parse_model(BLOCK)
        model.graph.input[0].name = model.graph.node[0].input[0] = name
        model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = name
        model.graph.output[0].name = model.graph.node[-1].output[0] = name + "!"
        for node in model.graph.node:
            node.name = name
        file = tenon.save(model).rename(tenon.folder / name.replace("/", "|"))
        return draw(tenon, file, *SPLIT)[0]

    plain, page = page_with("plain"), page_with(name)
    assert [(e.tag, e.keys()) for e in page.iter()] == [(e.tag, e.keys()) for e in plain.iter()]
    assert {source.text for source in having("name", page)} == {name}
    assert f"{name} float32[1, 4]" in text_of(page.find("body/header"))
    assert page.find("head/title").text.endswith(name.replace("/", "|"))


def test_names_that_are_not_text(tenon):
    model = parse_model("(float[2] x) => (float[2] y) { y = Neg(x) }")
    model.graph.node[0].name = "ABCDEF"
    file = tenon.folder / "bytes.onnx"
    file.write_bytes(model.SerializeToString().replace(b"ABCDEF", b"\0\x1b\xe2<b>"))
    assert [source.text for source in having("name", draw(tenon, file)[0])] == [
        "\ufffd" * 3 + "<b>"
    ]


def test_the_steps_of_a_loop_are_a_level_deeper(tenon):
    model = """(int64 count, float[2] x) => (float[2] y) {
        y = Loop(count, "", x) <body = b (int64 i, bool go, float[2] v) => (bool on, float[2] w) {
            on = Identity(go)  w = Sin(v)
        }>
    }"""
    page, _ = draw(tenon, model)
    depths = {text_of(node): node.get("style") for node in having("node", page)}
    assert (depths["Loop"], depths["bodySin"]) == ("--depth:0", "--depth:1")


def test_a_model_without_steps(tenon):
    page, steps = draw(tenon, "(float[2] x) => (float[2] y) { y = Constant<value_float = 1.0>() }")
    assert len(having("step", page)) == len(steps)


def test_without_inputs_that_run_there_are_no_times(tenon):
    # A made-up index is 1, and so is the table's length.
    model = tenon.save("(float[n] x, int64[1] i) => (float[1] y) { y = Gather(x, i) }")
    page, steps = draw(tenon, model)
    assert len(having("step", page)) == len(steps) > 0
    assert not having("time", page)
    assert "There are no times" in text_of(page.find("body/header"))
    assert "no times" in tenon.call("explain", model, "--html", "page.html").stderr
    assert tenon.call("explain", model, "--html", "other.html", "--shape", "x=1").returncode == 1
    assert not (tenon.folder / "other.html").exists()


def test_a_page_that_cannot_be_written(tenon):
    model = tenon.save(BLOCK)
    (tenon.folder / "folder").mkdir()
    for path in ("nowhere/page.html", "folder"):
        result = tenon.call("explain", model, "--html", path)
        assert result.returncode == 1
        assert f"{path}: cannot write the file" in result.stderr
    assert sorted(file.name for file in tenon.folder.iterdir()) == ["folder", "model.onnx"]
    assert tenon.call("explain", model, "--html", "page.html", "--graph").returncode == 2
