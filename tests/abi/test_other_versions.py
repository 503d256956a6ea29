"""Older and newer plugins on this host, and today's plugins on older and newer hosts."""

import functools
from pathlib import Path

import numpy as np
import pytest
from support.abi import FROZEN, GNU_CXX, KEPT, LLVM_CXX, grown
from support.command import BUILD, floats
from support.kit import build_file, built_plugin, run, scratch

HERE = Path(__file__).parent
KEPT_HEADER = f"-I{FROZEN}"
NEG = "(float[N] x) => (float[N] y) { y = Neg(x) }"
EMBEDDING = """(float[R, 2] table, int64[N] rows) => (float[N, 3] y)
    <float[2, 3] w = {1, 2, 3, 4, 5, 6}, float[3] b = {10, 20, 30}, float half = {0.5}> {
    x = Gather(table, rows) p = MatMul(x, w) s = Add(p, b) y = Mul(s, half) }"""


def on(plugin, device):
    return ["--plugin", plugin, "--device", device, "--fallback", "error"]


@functools.cache
def later_header():
    header = scratch() / "later" / "tenon" / "plugin.h"
    header.parent.mkdir(parents=True)
    header.write_text(grown(KEPT.read_text()))
    return f"-I{header.parents[1]}"


@pytest.mark.parametrize(
    ("compiler", "header"),
    [("gcc", lambda: KEPT_HEADER), ("clang", lambda: KEPT_HEADER), ("gcc", later_header)],
    ids=["gcc", "clang", "later header"],
)
def test_a_c_plugin_of_every_level(compiler, header, tenon):
    plugin = built_plugin(FROZEN / "c_plugin.c", compiler, header(), "-std=c99", "-pedantic-errors")
    listing = tenon.json("devices", "--plugin", plugin, "--option", "kept.level=7")
    assert (listing["plugins"][0]["version"], listing["plugins"][0]["libraries"]) == ("1.2", "libc")
    (device,) = (device for device in listing["devices"] if device["type"] == "KEPT")
    assert (device["description"], device["capabilities"]) == ("from the kept header", {"level": 7})

    inputs = {"table": floats([1, 2], [3, 4], [5, 6]), "rows": np.array([2, 0, -2, 2])}
    expected = (inputs["table"][inputs["rows"]] @ [[1, 2, 3], [4, 5, 6]] + [10, 20, 30]) / 2
    np.testing.assert_array_equal(tenon.run(EMBEDDING, inputs, *on(plugin, "KEPT"))["y"], expected)
    job = ["model.onnx", "--inputs", "inputs.npz", "--threads", 1, *on(plugin, "KEPT")]
    steps = {step["kernel"]: step for step in tenon.json("explain", *job)["steps"]}
    assert steps["kept_matmul"]["algorithm"] == "rows on one thread"
    assert {"kept_loop", "upload", "download"} < steps.keys()

    error = tenon.refusal(EMBEDDING, inputs | {"rows": np.array([3])}, *on(plugin, "KEPT"))
    assert "(Gather) on KEPT:0: an index is out of range" in error


@pytest.mark.parametrize(
    ("compiler", "runtimes"),
    [
        (GNU_CXX, ["libstdc++"]),
        (LLVM_CXX, ["libc++"]),
        (("clang++", "-std=c++20", "-nostdinc++", "-nostdlib++", "-fno-exceptions"), []),
    ],
    ids=["libstdc++", "libc++", "no runtime"],
)
def test_a_cxx_plugin_with_any_runtime(compiler, runtimes, tenon):
    plugin = built_plugin(FROZEN / "cxx_plugin.cc", *compiler, KEPT_HEADER)
    linked = run("readelf", "--dynamic", plugin)
    assert [name for name in ("libstdc++", "libc++") if f"[{name}.so" in linked] == runtimes
    assert tenon.run(NEG, {"x": floats(1, -2)}, *on(plugin, "KEPT"))["y"].tolist() == [-1, 2]
    error = tenon.refusal(NEG, {"x": floats(1, np.nan)}, *on(plugin, "KEPT"))
    assert "OUT_OF_RANGE: node 'y' (Neg) on KEPT:0: element 1 is not a number" in error


@pytest.mark.parametrize(("size", "version"), [("-DSHORTER", ""), ("-DLONGER", "2")])
def test_the_host_reads_just_what_both_sides_know(size, version, tenon):
    plugin = built_plugin(HERE / "resized_plugin.c", "gcc", KEPT_HEADER, size)
    assert tenon.json("devices", "--plugin", plugin)["plugins"][0]["version"] == version
    assert tenon.run(NEG, {"x": floats(1, -2)}, *on(plugin, "RESIZED"))["y"].tolist() == [-1, 2]


@functools.cache
def kept_host():
    return build_file(FROZEN / "host.c", scratch() / "kept_host", "gcc", KEPT_HEADER)


@pytest.mark.parametrize("sizes", ["kept", "shorter", "longer"])
def test_the_kits_helpers_on_another_host(sizes):
    lines = run(kept_host(), built_plugin(HERE / "kit_plugin.cc", *GNU_CXX), sizes).splitlines()
    optional = [] if sizes == "shorter" else ["capabilities 1", "code y = -x", "algorithm a loop"]
    assert lines == ["plugin kit", "description a test", *optional, "result -1 2 -3"]


def test_the_reference_plugin_on_the_kept_host():
    output = run(kept_host(), BUILD / "lib" / "tenon" / "libtenon_reference.so", "kept")
    assert output.endswith("result -1 2 -3\n")
