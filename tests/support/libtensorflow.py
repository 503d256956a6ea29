"""Builds our client of TensorFlow's C API, against either library."""

import importlib.util
from pathlib import Path

from support.command import ROOT
from support.kit import WARNINGS, run

CLIENT = ROOT / "tests" / "frontends" / "libtensorflow"
FIXTURES = CLIENT / "fixtures"


def pkg_config(prefix, option):
    folder = str(prefix / "lib" / "pkgconfig")
    return run("pkg-config", option, "tensorflow", PKG_CONFIG_PATH=folder).split()


def ours(prefix):
    """The flags for compiling and those for linking."""
    return pkg_config(prefix, "--cflags"), [
        *pkg_config(prefix, "--libs"),
        f"-Wl,-rpath,{prefix}/lib",
    ]


def real_tensorflow():
    """The same for the libraries in TensorFlow's wheel."""
    folder = Path(importlib.util.find_spec("tensorflow").origin).parent
    libraries = [folder / f"libtensorflow_{name}.so.2" for name in ("cc", "framework")]
    options = [f"-Wl,-rpath,{folder}", "-Wl,--allow-shlib-undefined"]
    return ["-isystem", folder / "include"], [*libraries, *options]


def build_client(output, compiling, linking):
    sources = sorted(CLIENT.glob("*.c"))
    run("cc", "-std=c99", "-pthread", *WARNINGS, *compiling, *sources, "-o", output, *linking)
    return output


def transcript(client):
    return run(client, cwd=FIXTURES, OCL_ICD_VENDORS="no_drivers", TENON_PLUGIN_PATH="")
