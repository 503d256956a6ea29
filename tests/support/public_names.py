"""Lists what is public in the Python package, the C++ headers and the command."""

import ast
import inspect
import re

from support.command import ROOT, Tenon

HEADERS = sorted(
    header for part in ("core", "frontends") for header in (ROOT / part).glob("include/tenon/*.h")
)
CPP_TYPE = re.compile(r"^(class|struct) (\w+) [^;{]*\{(.*?)^\};", re.DOTALL | re.MULTILINE)
CPP_FUNCTION = re.compile(
    r"^(?:  )?(?!return |static_assert|explicit operator|using )\w[\w:<>,&* ]*[\w>&*] (\w+)\(",
    re.MULTILINE,
)


def imported_for_own_use(module):
    """As type checkers have it, `import x as x` and `__all__` pass a name on."""
    imports = (
        node
        for node in ast.parse(inspect.getsource(module)).body
        if isinstance(node, ast.Import | ast.ImportFrom)
    )
    names = {
        alias.asname or alias.name.partition(".")[0]
        for node in imports
        for alias in node.names
        if alias.asname != alias.name
    }
    return names - set(getattr(module, "__all__", ()))


def python_members(owner, path):
    """The dotted name and the value of all that is public in a module or a class, at any depth."""
    is_module = inspect.ismodule(owner)
    hidden = imported_for_own_use(owner) if is_module else set()
    # A dataclass has only an annotation for a field without a default.
    members = dict.fromkeys(inspect.get_annotations(owner)) | dict(vars(owner))
    for name, value in members.items():
        if name.startswith(("_", "pytest_")) or name in hidden:
            continue
        yield f"{path}.{name}", value
        if inspect.ismodule(value) or inspect.isclass(value):
            yield from python_members(value, f"{path}.{name}")


def public_text(header):
    text = re.sub(r"(?s)namespace (\S*detail) {.*?}  // namespace \1", "", header.read_text())
    text = re.sub(r"//.*|\[\[\w+\]\] ", "", text)
    return re.sub(r"^ private:.*?^};", "};", text, flags=re.DOTALL | re.MULTILINE)


def declared_in(header):
    """Its types, functions and `Type::method`s, by the form that clang-format gives them."""
    text = public_text(header)
    names = set(re.findall(r"^(?:class|struct|enum class|using) (\w+) [{:=]", text, re.MULTILINE))
    names.update(CPP_FUNCTION.findall(CPP_TYPE.sub("", text)))
    for _, owner, body in CPP_TYPE.findall(text):
        names.update(f"{owner}::{method}" for method in CPP_FUNCTION.findall(body))
    return {name for name in names if not name.endswith("operator")}


def struct_members(header):
    """The data members of each struct, in order."""
    member = re.compile(r"^  (?:std::function<.*>|[^(=\n]*) (\w+)(?: = .*)?; *$", re.MULTILINE)
    types = CPP_TYPE.findall(public_text(header))
    return {name: member.findall(body) for kind, name, body in types if kind == "struct"}


def enumerators(header):
    enums = re.findall(r"enum (?:class )?(\w+)[^{;]*\{([^#}]*)\}", public_text(header))
    return {name: re.findall(r"(?:^|,)\s*(\w+)", body) for name, body in enums}


def help_of(*command):
    return Tenon(ROOT).text(*command, "--help")


def commands():
    return re.findall(r"^  ([a-z-]+)  ", help_of().partition("Subcommands:")[2], re.MULTILINE)
