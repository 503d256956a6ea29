"""The references name everything that is public."""

import inspect
import re

from support.command import ROOT
from support.manual import prose_of
from support.public_names import HEADERS, declared_in, python_members, struct_members

import tenon
import tenon.onnx_backend


def names_in(text):
    """The words that are set as code."""
    return {word for code in re.findall("`([^`]+)`", text) for word in re.findall(r"\w+", code)}


def test_python():
    names = {path.rpartition(".")[2] for path, _ in python_members(tenon, "tenon")}
    names = {name for name in names if not name.isupper()}
    names |= set(inspect.signature(tenon.load).parameters)
    assert {"matmul", "set_fallback", "run_on_device", "to_host", "float32", "tf32"} <= names
    assert names - names_in(prose_of("docs/python_api.md")) == set()


def test_cpp():
    names = {name.rpartition("::")[2] for header in HEADERS for name in declared_in(header)}
    structs = {name: found for header in HEADERS for name, found in struct_members(header).items()}
    names |= {*structs["ModelOptions"], *structs["ModelPart"]}
    assert {"matmul", "run_in_order", "borrow", "DeviceScope", "set_seed", "tf32", "tags"} <= names
    # The page sends its reader to these for the names that both languages have.
    sections = re.split("^## ", prose_of("docs/python_api.md"), flags=re.MULTILINE)
    shared = "".join(text for text in sections if text.startswith(("Ops\n", "Configuration\n")))
    assert names - names_in(prose_of("docs/cpp_api.md") + shared) == set()


def test_environment_variables():
    names = set()
    for folder in ("core", "frontends", "plugin_api", "plugins"):
        for file in (ROOT / folder).rglob("*"):
            if file.suffix in (".cc", ".h", ".py"):
                names.update(re.findall(r'"(TENON_[A-Z_]+)"', file.read_text()))
    assert "TENON_DUMP" in names
    assert names - names_in(prose_of("docs/cli.md")) == set()
