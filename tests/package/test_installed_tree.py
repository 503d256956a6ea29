"""What `cmake --install` gives, after it was moved."""

import re
import shutil
from pathlib import Path

import pytest
from support import packages
from support.command import BUILD, ROOT
from support.kit import scratch
from support.packages import VERSION, call, run


@pytest.fixture(scope="module")
def prefix():
    run("cmake", "--install", BUILD, "--prefix", scratch() / "installed")
    return (scratch() / "installed").rename(scratch() / "moved")


def test_the_command_works(prefix):
    packages.assert_command_works(prefix / "bin" / "tenon", prefix)


def test_nothing_leads_back_to_the_checkout_or_the_first_prefix(prefix):
    paths = run("readelf", "--dynamic", prefix / "bin" / "tenon", *prefix.rglob("*.so"))
    texts = [
        file.read_text() for kind in ("cmake", "pc", "h") for file in prefix.rglob(f"*.{kind}")
    ]
    for text in (paths, *texts):
        assert not [old for old in (ROOT, BUILD, scratch() / "installed") if f"{old}/" in text]


def test_a_cmake_project_uses_it(prefix):
    application = packages.build_with_cmake(packages.write_application("with_cmake"), prefix)
    packages.assert_application_works(application, prefix)


def test_pkg_config_gives_what_a_program_needs(prefix):
    application = packages.build_with_pkg_config(packages.write_application("with_pc"), prefix)
    packages.assert_application_works(application, prefix)
    version = run("pkg-config", "--modversion", "tenon", PKG_CONFIG_PATH=prefix / "lib/pkgconfig")
    assert version.strip() == VERSION


def test_the_umbrella_header_has_the_whole_api(prefix):
    folder = prefix / "include" / "tenon"
    included = re.findall(r'#include "tenon/(.*)"', (folder / "tenon.h").read_text())
    # testing.h needs GoogleTest, and the other two are the plugin kit's.
    apart = {"tenon.h", "testing.h", "plugin.h", "tf_types.h"}
    assert set(included) == {header.name for header in folder.glob("*.h")} - apart


def test_an_older_release_than_is_asked_for_is_not_found(prefix):
    major, minor, _ = map(int, VERSION.split("."))
    later = f"find_package(Tenon {major}.{minor + 1} REQUIRED)"
    folder = packages.write_application("later_minor", later)
    result = call("cmake", "-S", folder, "-B", folder / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    assert result.returncode != 0
    assert f"version: {VERSION}" in result.stderr


def changed_abseil(folder, header, pattern, replacement):
    """A copy of two of the system's headers, one of them changed."""
    system = Path(run("pkg-config", "--variable=includedir", "absl_base").strip())
    base = folder / "absl" / "base"
    base.mkdir(parents=True)
    for name in ("config.h", "options.h"):
        shutil.copy(system / "absl" / "base" / name, base)
    text, count = re.subn(pattern, replacement, (base / header).read_text(), flags=re.M)
    assert count == 1
    (base / header).write_text(text)
    return folder


RELEASE = ("config.h", r"^(#define ABSL_LTS_RELEASE_VERSION) \d+", r"\1 20990101")
NAMESPACE = ("options.h", r"^(#define ABSL_OPTION_INLINE_NAMESPACE_NAME) \w+", r"\1 elsewhere")
TYPES = (
    "options.h",
    r"^(#define ABSL_OPTION_USE_STD_STRING_VIEW) (\d)",
    lambda match: f"{match[1]} {int(match[2] == '0')}",
)


@pytest.mark.parametrize(
    ("change", "named"), [(RELEASE, "20990101"), (NAMESPACE, "elsewhere"), (TYPES, "string_view")]
)
def test_find_package_rejects_another_abseil(change, named, prefix, tmp_path):
    headers = changed_abseil(tmp_path / "include", *change)
    # As when a project builds Abseil itself.
    abseil = f"""
        add_library(status INTERFACE)
        add_library(absl::status ALIAS status)
        target_include_directories(status INTERFACE
          $<BUILD_INTERFACE:{headers}> $<INSTALL_INTERFACE:include>)"""
    folder = packages.write_application(named, abseil)
    result = call("cmake", "-S", folder, "-B", folder / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    message = " ".join(result.stderr.split())
    assert result.returncode != 0
    assert re.search("Tenon was built with Abseil .*, but this project has Abseil", message)
    assert named in message


@pytest.mark.parametrize("change", [RELEASE, NAMESPACE], ids=["release", "namespace"])
def test_the_header_rejects_another_abseil(change, prefix, tmp_path):
    headers = changed_abseil(tmp_path, *change)
    options = ["-std=c++20", "-fsyntax-only", f"-I{headers}", f"-I{prefix}/include", "-xc++"]
    result = call("c++", *options, "-include", "tenon/tenon.h", "/dev/null")
    assert result.returncode != 0
    assert "Tenon was built with Abseil" in result.stderr
