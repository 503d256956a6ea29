"""`tenon new-plugin`, and the project that it writes."""

import shutil

import numpy as np
import pytest
from support.command import BUILD, Tenon, assert_close
from support.kit import build_project, installed_kit, run, scratch

LAYER = "(float[B, N, 5] x, float[5, 7] w) => (float[B, N, 7] y) { p = MatMul(x, w) y = Relu(p) }"
GEMM = "(float[N, 5] x, float[7, 5] w) => (float[N, 7] y) { y = Gemm<transB = 1>(x, w) }"


@pytest.fixture(scope="module")
def plugin():
    source = scratch() / "new" / "acme"
    Tenon(scratch()).text("new-plugin", "acme_2", source)
    # The kit is found in the first, and the command in the second.
    return build_project(source, source / "build", prefix=f"{installed_kit()};{BUILD}")


def test_the_project_passes_its_own_test_which_is_tenon_check(plugin):
    output = run("ctest", "--test-dir", plugin.parent, "--verbose", "--no-tests=error")
    assert f'{BUILD / "bin" / "tenon"} "check" "{plugin}"' in output


def test_its_kernels_are_used_and_right(plugin, tenon):
    random = np.random.default_rng(0)
    x, w = random.standard_normal((2, 3, 5), np.float32), random.standard_normal((5, 7), np.float32)
    options = ["--plugin", plugin, "--device", "ACME_2", "--fallback", "error"]
    assert_close(tenon.run(LAYER, {"x": x, "w": w}, *options)["y"], np.maximum(x @ w, 0))
    assert_close(tenon.run(GEMM, {"x": x[0], "w": w.T}, *options)["y"], x[0] @ w)


def test_it_installs_where_tenon_looks(plugin, tmp_path):
    for folder in ("bin", "lib"):
        shutil.copytree(BUILD / folder, tmp_path / folder)
    run("cmake", "--install", plugin.parent, "--prefix", tmp_path)
    plugins = Tenon(tmp_path, tmp_path / "bin" / "tenon").json("devices")["plugins"]
    assert {entry.get("name"): entry.get("version") for entry in plugins}["acme_2"] == "0.1.0"


def test_an_empty_folder_is_filled_and_no_placeholder_is_left(tenon):
    report = tenon.json("new-plugin", "npu", ".")
    assert report["device_type"] == "NPU"
    files = sorted(tenon.folder / file for file in report["files"])
    assert files == sorted(tenon.folder.iterdir())
    names = ["CMakeLists.txt", "README.md", "plugin.cc", "pyproject.toml"]
    assert [file.name for file in files] == names
    assert not [file for file in files if "@" in file.read_text()]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        *((name, "small letters") for name in ["", "Acme", "9x", "_x", "a-b", "../x", "é", "a\nb"]),
        ("a" * 65, "up to 64"),
        ("cpu", "comes with Tenon"),
        ("gpu", "has a meaning in device names"),
        ("auto", "has a meaning in device names"),
    ],
)
def test_a_bad_name_is_refused(name, cause, tenon):
    result = tenon.call("new-plugin", name, "project")
    assert result.returncode == 1
    assert result.stderr.startswith("error: INVALID_ARGUMENT: ")
    assert cause in result.stderr
    assert not list(tenon.folder.iterdir())


@pytest.mark.parametrize(
    ("folder", "cause"),
    [
        (".", "ALREADY_EXISTS"),
        ("README.md", "ALREADY_EXISTS"),
        ("README.md/inner", "cannot make the folder"),
        ("", "cannot make the folder"),
    ],
)
def test_nothing_is_overwritten(folder, cause, tenon):
    (tenon.folder / "README.md").write_text("mine")
    result = tenon.call("new-plugin", "acme", folder)
    assert result.returncode == 1
    assert cause in result.stderr
    assert [file.read_text() for file in tenon.folder.iterdir()] == ["mine"]
