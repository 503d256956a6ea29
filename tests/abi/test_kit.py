"""The ways to find the plugin kit, and what it installs."""

import shutil

import pytest
from support.command import BUILD, ROOT, floats
from support.kit import build_file, build_project, installed_kit, run

MINIMAL = ROOT / "samples" / "plugins" / "minimal"
SOFTMAX = "(float[2] x) => (float[2] y) { y = Softmax(x) }"


def assert_works(plugin, tenon):
    exported = run("nm", "--dynamic", "--defined-only", "--format=just-symbols", plugin)
    assert exported.split() == ["tenon_plugin_init"]
    options = ["--plugin", plugin, "--device", "MINIMAL", "--fallback", "error"]
    assert tenon.run(SOFTMAX, {"x": floats(3, 3)}, *options)["y"].tolist() == [0.5, 0.5]


def files_under(prefix):
    return {path.relative_to(prefix) for path in prefix.rglob("*")}


def abi_version():
    macros = run("gcc", "-E", "-dM", ROOT / "plugin_api" / "include" / "tenon" / "plugin.h")
    values = dict(line.split()[1:] for line in macros.splitlines() if " TENON_ABI_M" in line)
    return int(values["TENON_ABI_MAJOR"]), int(values["TENON_ABI_MINOR"])


def test_the_whole_project_installs_the_same_kit(tenon):
    prefix = tenon.folder / "prefix"
    run("cmake", "--install", BUILD, "--component", "plugin_kit", "--prefix", prefix)
    assert files_under(prefix) == files_under(installed_kit())
    assert_works(build_project(MINIMAL, tenon.folder / "build", prefix=prefix), tenon)


def test_the_build_tree_is_a_prefix(tenon):
    assert_works(build_project(MINIMAL, tenon.folder / "build", prefix=BUILD), tenon)


def test_a_prefix_with_a_space(tenon):
    prefix = shutil.copytree(installed_kit(), tenon.folder / "my kit")
    assert_works(build_project(MINIMAL, tenon.folder / "build", prefix=prefix), tenon)


@pytest.mark.parametrize("prefix", [installed_kit, lambda: BUILD], ids=["installed", "built"])
def test_pkg_config(prefix, tenon):
    def ask(*options):
        folder = str(prefix() / "share" / "pkgconfig")
        return run("pkg-config", *options, "tenon-plugin", PKG_CONFIG_LIBDIR=folder).split()

    assert ask("--modversion") == ["{}.{}".format(*abi_version())]
    flags = ["-std=c99", "-pedantic-errors", "-shared", *ask("--cflags", "--libs"), "-lm"]
    assert_works(build_file(MINIMAL / "minimal.c", tenon.folder / "it.so", "gcc", *flags), tenon)


def test_the_package_has_the_version_of_the_abi(tmp_path):
    major, minor = abi_version()
    found = {f"{major}.0": 1, f"{major}.{minor}": 1, f"{major}.{minor + 1}": 0, f"{major - 1}.0": 0}
    lines = ["cmake_minimum_required(VERSION 3.25)", "project(user NONE)"]
    for version in found:
        lines.append(f"find_package(TenonPlugin {version} QUIET)")
        lines.append(f'message(STATUS "{version} gives ${{TenonPlugin_FOUND}}")')
    (tmp_path / "CMakeLists.txt").write_text("\n".join(lines))
    output = run("cmake", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={installed_kit()}", cwd=tmp_path)
    for version, expected in found.items():
        assert f"{version} gives {expected}" in output


def test_the_headers_need_only_the_standard_library():
    include = installed_kit() / "include"
    headers = sorted(include.rglob("*.h"))
    read = run("g++", "-std=c++20", "-x", "c++", "-M", f"-I{include}", *headers)
    assert str(include / "tenon" / "plugin" / "registrar.h") in read
    assert "absl" not in read
    assert str(ROOT / "plugin_api") not in read
