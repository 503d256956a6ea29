"""Builds plugins as a third party would: out of tree, against the installed kit.

Each result is made once in a test session, in a folder that is removed at its end.
"""

import atexit
import functools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from support.command import ROOT

WARNINGS = ["-Wall", "-Wextra", "-Wno-missing-field-initializers", "-Werror"]
LAUNCHER = ["ccache"] if shutil.which("ccache") else []


@functools.cache
def scratch():
    folder = Path(tempfile.mkdtemp(prefix="tenon-kit-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def run(*command, cwd=None, **variables):
    """The output of a command that must succeed."""
    # With paths relative to the scratch folder, one session's objects serve the next.
    ccache = {"CCACHE_BASEDIR": str(scratch()), "CCACHE_NOHASHDIR": "1"}
    result = subprocess.run(
        [str(word) for word in command],
        cwd=cwd or scratch(),
        env=os.environ | ccache | variables,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, f"status {result.returncode}\n{result.stdout}{result.stderr}"
    return result.stdout


@functools.cache
def installed_kit():
    """The kit's prefix: installed from a copy of plugin_api/ that is gone, and then moved."""
    work = scratch() / "kit-work"
    shutil.copytree(ROOT / "plugin_api", work / "source")
    run("cmake", "-S", work / "source", "-B", work / "build", "-G", "Ninja")
    run("cmake", "--install", work / "build", "--prefix", work / "prefix")
    prefix = (work / "prefix").rename(scratch() / "kit")
    shutil.rmtree(work)
    return prefix


def build_project(source, build, *options, prefix=None):
    """Configures and builds a CMake project with warnings as errors, and gives its one plugin."""
    settings = [f"-DCMAKE_PREFIX_PATH={prefix or installed_kit()}", "-DCMAKE_BUILD_TYPE=Release"]
    for language in ("C", "CXX"):
        settings.append(f"-DCMAKE_{language}_FLAGS={' '.join(WARNINGS)}")
        settings.append(f"-DCMAKE_{language}_COMPILER_LAUNCHER={''.join(LAUNCHER)}")
    run("cmake", "-S", source, "-B", build, "-G", "Ninja", *settings, *options)
    run("cmake", "--build", build)
    (plugin,) = build.glob("libtenon_*.so")
    return plugin


@functools.cache
def built_sample(name):
    """The plugin that samples/plugins/NAME builds. It can reach nothing else in the repository."""
    source = shutil.copytree(ROOT / "samples" / "plugins" / name, scratch() / name)
    return build_project(source, scratch() / f"{name}-build")


def build_file(source, output, compiler, *flags):
    """Compiles and links one source file without CMake."""
    compiled = output.with_suffix(".o")
    options = [*WARNINGS, "-O1", "-fPIC", *flags]
    if "clang" in compiler:
        options.append("-Qunused-arguments")  # each of the two steps is given the other's flags
    run(*LAUNCHER, compiler, "-c", source, "-o", compiled, *options)
    run(compiler, compiled, "-o", output, *options)
    return output


@functools.cache
def built_plugin(source, compiler, *flags):
    """The plugin of one source file. Headers that `flags` name come before those of the kit."""
    folder = Path(tempfile.mkdtemp(dir=scratch()))
    flags = [*flags, f"-I{installed_kit() / 'include'}", "-shared", "-Wl,-z,defs"]
    return build_file(source, folder / f"{source.stem}.so", compiler, *flags)
