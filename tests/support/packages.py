"""Uses Tenon's packages as a user would: outside the checkout, with none of its settings."""

import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from support.command import BUILD, ROOT, assert_close
from support.kit import LAUNCHER, scratch

VERSION = re.search(r"project\(Tenon VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1]
DIGITS = ROOT / "samples" / "digits"
BUILT_PLUGINS = {path.stem.removeprefix("libtenon_") for path in BUILD.glob("lib/tenon/*.so")}
# What manylinux lets a wheel expect of the system.
SYSTEM_LIBRARY = re.compile(r"ld-linux|lib(atomic|c|dl|gcc_s|m|mvec|pthread|rt|stdc\+\+|z)\.so")

needs_packages = pytest.mark.skipif("TENON_DIST" not in os.environ, reason="needs ./dev package")


def built_package(pattern):
    (file,) = Path(os.environ["TENON_DIST"]).glob(pattern)
    return file


def build_setting(name):
    return re.search(rf"^{name}:\w+=(.*)$", (BUILD / "CMakeCache.txt").read_text(), re.M)[1]


def call(*command, **variables):
    own = ("TENON_", "PYTHON", "LD_LIBRARY_PATH", "CUDA_HOME", "CMAKE_PREFIX_PATH", "PKG_CONFIG")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(own)}
    environment |= {
        "CCACHE_BASEDIR": scratch(),
        "CCACHE_NOHASHDIR": 1,
        "CMAKE_CXX_COMPILER_LAUNCHER": "".join(LAUNCHER),
        "CMAKE_GENERATOR": "Ninja",
        "OCL_ICD_VENDORS": scratch() / "no_drivers",
        "TENON_KERNEL_CACHE": "off",
        "TMPDIR": scratch(),
    }
    return subprocess.run(
        [str(word) for word in command],
        cwd=scratch(),
        env={name: str(value) for name, value in (environment | variables).items()},
        capture_output=True,
        text=True,
    )


def run(*command, **variables):
    """The output of a command that must succeed."""
    result = call(*command, **variables)
    assert result.returncode == 0, f"status {result.returncode}\n{result.stdout}{result.stderr}"
    return result.stdout


def unpack(archive, folder):
    """The one folder in the archive."""
    with tarfile.open(archive) as file:
        (top,) = {name.split("/")[0] for name in file.getnames()}
    folder.mkdir()
    run("tar", "-xf", archive, "-C", folder)
    return folder / top


class Environment:
    """A new virtual environment, which is never on PATH."""

    def __init__(self, name):
        self.prefix = scratch() / name
        run(sys.executable, "-m", "venv", "--without-pip", self.prefix)
        self.python = self.prefix / "bin" / "python"
        self.tenon = self.prefix / "bin" / "tenon"
        (self.site,) = self.prefix.glob("lib/python*/site-packages")

    def pip(self, *arguments, **variables):
        return run(sys.executable, "-m", "pip", "--python", self.python, *arguments, **variables)

    def install(self, *arguments, **variables):
        self.pip("install", "--no-compile", *arguments, **variables)


def loaded_plugins(tenon, **variables):
    """By name, as the command lists them."""
    plugins = json.loads(run(tenon, "devices", "--json", **variables))["plugins"]
    assert all(plugin["loaded"] for plugin in plugins), plugins
    return {plugin["name"]: plugin for plugin in plugins}


def expected_digits():
    session = onnxruntime.InferenceSession(DIGITS / "digits.onnx")
    return session.run(["probabilities"], dict(np.load(DIGITS / "examples.npz")))[0]


def assert_command_works(tenon, prefix):
    assert run(tenon, "--version").strip() == VERSION
    plugins = loaded_plugins(tenon)
    assert set(plugins) == BUILT_PLUGINS
    for plugin in plugins.values():
        assert plugin["version"] == VERSION
        assert Path(plugin["path"]).is_relative_to(prefix)
    output = scratch() / "digits.npz"
    output.unlink(missing_ok=True)
    files = [DIGITS / "digits.onnx", "--inputs", DIGITS / "examples.npz", "--output", output]
    run(tenon, "run", *files, "--device", "CPU")
    assert_close(np.load(output)["probabilities"], expected_digits())


def libraries_of(*binaries):
    """The files that the loader picks for them, but for those that every system has."""
    listing = run("ldd", *binaries)
    assert "not found" not in listing
    found = re.findall(r"^\s*(\S+) => (.+) \(0x", listing, re.M)
    return {Path(path).resolve() for name, path in found if not SYSTEM_LIBRARY.match(name)}


def assert_carries_its_libraries(tree, prefix):
    """Each library comes from the prefix, and has a notice whose licences are there too."""
    libraries = libraries_of(tree / "bin" / "tenon", *tree.rglob("*.so"))
    assert any("libdnnl" in library.name for library in libraries)
    assert not [library for library in libraries if not library.is_relative_to(prefix)]

    documents = tree / "share" / "doc" / "tenon"
    assert (documents / "LICENSE").read_text() == (ROOT / "LICENSE").read_text()
    folder = documents / "third_party"
    rows = re.findall(r"^(\S+)  (\S+\.txt)  \S+=\S+$", (folder / "README.txt").read_text(), re.M)
    notices = {re.match(r"\w+", file)[0]: (folder / notice).read_text() for file, notice in rows}
    others = {re.match(r"\w+", file.name)[0] for file in libraries if "libtenon" not in file.name}
    assert others | {"boost", "CLI", "nlohmann", "protozero"} <= set(notices)
    assert all("copyright" in notice.lower() for notice in notices.values())
    assert "LGPL" in notices["libunistring"]
    assert {"Apache-2.0", "GPL-3", "LGPL-3"} <= {f.name for f in folder.glob("common-licenses/*")}


def manual_block(language, containing):
    """The block of code in docs/install.md that has the text."""
    page = (ROOT / "docs" / "install.md").read_text()
    blocks = re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL)
    (block,) = [block for block in blocks if containing in block]
    return block


def write_application(name, before=""):
    """The manual's CMake project, with the digits sample as its source."""
    folder = scratch() / name
    folder.mkdir()
    project = manual_block("cmake", "find_package(Tenon ")
    (folder / "CMakeLists.txt").write_text(
        project.replace("find_package", f"{before}\nfind_package")
    )
    shutil.copy(DIGITS / "digits.cc", folder / "app.cc")
    return folder


def build_with_cmake(folder, prefix, *options):
    run("cmake", "-S", folder, "-B", folder / "build", f"-DCMAKE_PREFIX_PATH={prefix}", *options)
    run("cmake", "--build", folder / "build")
    return folder / "build" / "app"


def build_with_pkg_config(folder, prefix, **variables):
    """By the manual's commands."""
    script = manual_block("sh", "pkg-config --cflags").replace("/opt/tenon", str(prefix))
    run("bash", "-ec", f"cd {folder}\n{script}", **variables)
    return folder / "app"


def assert_application_works(application, prefix):
    lines = run(application, DIGITS / "digits.onnx", DIGITS / "examples.npz", "CPU").splitlines()
    assert lines[-2].split() == [str(digit) for digit in expected_digits().argmax(axis=1)]
    assert prefix / "lib" / "libtenon.so" in libraries_of(application)
