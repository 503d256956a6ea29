"""Finding plugins, and files that are no plugin."""

import shutil

import pytest
from support.command import BUILD, floats

TINY = BUILD / "tests" / "libtenon_tiny.so"
DEFERRED = BUILD / "tests" / "libtenon_deferred.so"
NEG = "(float[N] x) => (float[N] y) { y = Neg(x) }"


def device_names(tenon, *options):
    return [device["name"] for device in tenon.json("devices", *options)["devices"]]


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (None, "No such file"),
        (lambda: b"just some text", "not a plugin: the file is not a shared object"),
        (lambda: TINY.read_bytes()[:5000], "cut short"),
        (lambda: (BUILD / "lib" / "libtenon.so").read_bytes(), "does not export tenon_plugin_init"),
        (lambda: DEFERRED.read_bytes().replace(b"libstdc++.so", b"libabsent.so"), "libabsent.so"),
    ],
)
def test_a_file_that_is_no_plugin(contents, cause, tenon):
    if contents:
        (tenon.folder / "bad.so").write_bytes(contents())
    error = tenon.refusal(NEG, {"x": floats(1)}, "--plugin", "bad.so")
    assert "bad.so" in error
    assert cause in error


def test_a_bad_file_on_the_path_is_reported_and_harms_nothing(tenon):
    (tenon.folder / "bad.so").write_text("just some text")
    shutil.copy(TINY, tenon.folder)
    tenon.environment["TENON_PLUGIN_PATH"] = f"{tenon.folder}:/no/such/folder"
    assert device_names(tenon) == ["CPU:0", "TINY:0", "REFERENCE:0"]
    assert "bad.so: not a plugin" in tenon.text("devices")
    assert tenon.run(NEG, {"x": floats(1)}, "--device", "tiny")["y"] == [-1]


def test_the_working_directory_is_never_searched(tenon):
    shutil.copy(TINY, tenon.folder)
    tenon.environment["TENON_PLUGIN_PATH"] = ":"
    assert "TINY:0" not in device_names(tenon)


def test_an_explicit_plugin_wins_over_an_installed_one(tenon):
    shutil.copy(BUILD / "lib" / "tenon" / "libtenon_cpu.so", tenon.folder / "mine.so")
    plugins = tenon.json("devices", "--plugin", "mine.so")["plugins"]
    assert [plugin["path"] for plugin in plugins if plugin.get("name") == "cpu"] == [
        str(tenon.folder / "mine.so")
    ]
