"""The references name everything that is public."""

import inspect
import re
import types

from support.command import ROOT
from support.manual import prose_of

import tenon
import tenon.onnx_backend


def names_in(text):
    """The words that are set as code."""
    return {word for code in re.findall("`([^`]+)`", text) for word in re.findall(r"\w+", code)}


def public_names(owner):
    """Of a module or a class of Tenon's, and of those in it."""
    names = set()
    for name, value in vars(owner).items():
        home = getattr(value, "__name__" if inspect.ismodule(value) else "__module__", None)
        is_imported = inspect.ismodule(owner) and not str(home).startswith("tenon")
        if name.startswith(("_", "pytest_")) or name.isupper() or is_imported:
            continue
        names.add(name)
        is_part = isinstance(value, types.ModuleType) and home == f"{owner.__name__}.{name}"
        if is_part or inspect.isclass(value):
            names |= public_names(value)
    return names


def test_python():
    names = public_names(tenon) | set(inspect.signature(tenon.load).parameters)
    assert {"matmul", "set_fallback", "run_on_device", "to_host", "float32", "tf32"} <= names
    assert names - names_in(prose_of("docs/python_api.md")) == set()


def declared_in(header):
    """Its types and functions, by the form that clang-format gives their declarations."""
    text = re.sub(r"//.*|\[\[\w+\]\] ", "", header.read_text())
    text = re.sub(r"^ private:.*?^};", "};", text, flags=re.DOTALL | re.MULTILINE)
    types = re.findall(r"^(?:class|struct|enum class|using) (\w+) [{:=]", text, re.MULTILINE)
    declaration = (
        r"^(?:  )?(?!return |static_assert|explicit operator|using )\w[\w:<>,&* ]*[\w>&*] (\w+)\("
    )
    return {*types, *re.findall(declaration, text, re.MULTILINE)} - {"operator"}


def members_of(struct, header):
    body = re.search(rf"^struct {struct} {{(.*?)^}};", header.read_text(), re.DOTALL | re.MULTILINE)
    return set(re.findall(r"(\w+)(?: = .*)?;", re.sub("//.*|friend .*", "", body[1])))


def test_cpp():
    core, frontends = (ROOT / part / "include" / "tenon" for part in ("core", "frontends"))
    names = set().union(*map(declared_in, [*core.glob("*.h"), *frontends.glob("*.h")]))
    names |= members_of("ModelOptions", core / "model.h")
    names |= members_of("ModelPart", frontends / "load.h")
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
