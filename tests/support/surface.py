"""The ops, the APIs and the command as lines of `name: facts`, and their record in frozen/v1.

Run as a module, it rewrites the record. docs/compatibility.md says when.
"""

import ast
import dataclasses
import inspect
import operator
import re

from support import public_names
from support.abi import FROZEN, GNU_CXX
from support.command import BUILD, ROOT
from support.kit import build_file, run, scratch

import tenon
import tenon.onnx_backend

PROTOCOLS = {"__init__", "__call__", "__iter__", "__len__", "__array__", "__dlpack__"}
OPERATORS = {name for name in vars(operator) if callable(vars(operator)[name]) and "__" in name}
SPECIAL_METHODS = PROTOCOLS | OPERATORS | {f"__r{name[2:]}" for name in OPERATORS}


def parse(text):
    return {name: facts for name, _, facts in (line.partition(": ") for line in text.splitlines())}


def ops():
    """From the built library, since helpers put most definitions together."""
    folders = (ROOT, ROOT / "core" / "include", ROOT / "plugin_api" / "include")
    flags = [f"-I{folder}" for folder in folders]
    flags += [f"-L{BUILD / 'lib'}", f"-Wl,-rpath,{BUILD / 'lib'}", "-ltenon"]
    source = ROOT / "tests" / "abi" / "list_ops.cc"
    return parse(run(build_file(source, scratch() / "list_ops", *GNU_CXX, *flags)))


def signature_of(function):
    """Without types. None for what is no function."""
    if isinstance(function, staticmethod | classmethod):
        function = function.__func__
    if hasattr(function, "__nb_signature__"):
        # It has only text, with each default as \N or \=N, so Python is given that to define.
        ((text, _, defaults),) = function.__nb_signature__
        tree = ast.parse(re.sub(r"\\=?(\d+)", r"defaults[\1]", text) + ": ...")
        scope = {"defaults": defaults}
        exec(f"from __future__ import annotations\n{ast.unparse(tree)}", scope)
        function = scope[tree.body[0].name]
    return inspect.signature(function) if inspect.isroutine(function) else None


def function_facts(name, signature):
    facts, needed = {}, []
    for position, parameter in enumerate(signature.parameters.values()):
        if parameter.name in ("self", "cls"):
            continue
        label = {
            parameter.POSITIONAL_ONLY: str(position),
            parameter.VAR_POSITIONAL: "*",
            parameter.VAR_KEYWORD: "**",
        }.get(parameter.kind, parameter.name)
        key = f"{name}({label})"
        facts[key] = f"position {position}" if parameter.kind < parameter.VAR_POSITIONAL else ""
        if parameter.default is not parameter.empty:
            facts[f"{key} default"] = repr(parameter.default)
        elif "*" not in label:
            needed.append(label)
    return {name: " ".join(["needs", *needed])} | facts


def python():
    facts = {}
    for name, value in public_names.python_members(tenon, "tenon"):
        signature = signature_of(value)
        facts |= {name: ""} if signature is None else function_facts(name, signature)
        if inspect.isclass(value) and not dataclasses.is_dataclass(value):
            methods = SPECIAL_METHODS & vars(value).keys()
            facts |= {f"{name}.{method}": "" for method in methods - {"__init__"}}
            # Users do not make the others themselves.
            if value in (tenon.Variable, tenon.Function):
                facts |= function_facts(name, signature_of(value.__init__))
    return facts


def declarations(headers):
    facts = {}
    for header in headers:
        facts |= {f"{header.name} {name}": "" for name in public_names.declared_in(header)}
        # Designated initialisers must follow the order of the members.
        for owner, members in public_names.struct_members(header).items():
            for position, member in enumerate(members):
                facts[f"{header.name} {owner}::{member}"] = f"position {position}"
        for owner, values in public_names.enumerators(header).items():
            facts |= {f"{header.name} {owner}::{value}": "" for value in values}
    return facts


def cpp():
    return declarations(public_names.HEADERS)


def kit():
    return declarations(sorted(ROOT.glob("plugin_api/include/tenon/plugin/*.h")))


def cli():
    facts = {}
    for command in [[], *([name] for name in public_names.commands())]:
        text = public_names.help_of(*command).partition("Examples:")[0]
        name = " ".join(["tenon", *command])
        facts[name] = re.search(r"^Usage: .*\[OPTIONS\] ?(.*)", text, re.MULTILINE)[1]
        for flags, value in re.findall(r"^  (-\S+)(?: (\S+))?", text, re.MULTILINE):
            for flag in flags.split(","):
                facts[f"{name} {flag}"] = "takes a value" if value else "takes no value"
                if "|" in value:
                    facts |= {f"{name} {flag} {choice}": "" for choice in value.split("|")}
    return facts


PARTS = {part.__name__: part for part in (ops, python, cpp, kit, cli)}


def recorded(part):
    return parse((FROZEN / f"{part}.txt").read_text())


def is_compatible(old, new):
    revisions = [re.match(r"revision (\d+)", facts) for facts in (old, new)]
    if all(revisions):
        return old == new or int(revisions[0][1]) < int(revisions[1][1])
    if old.startswith("needs") and new.startswith("needs"):
        return set(new.split()) <= set(old.split())
    # A name that was recorded without facts has only to stay.
    return old in ("", new)


def breaks(old, new):
    gone = [f"{name} is gone" for name in old if name not in new]
    return gone + [
        f"{name} was '{facts}' and is '{new[name]}'"
        for name, facts in old.items()
        if name in new and not is_compatible(facts, new[name])
    ]


def rewrite_record():
    for part, list_facts in PARTS.items():
        facts = list_facts()
        if (FROZEN / f"{part}.txt").exists():
            for problem in breaks(recorded(part), facts):
                print(f"{part}: {problem}")
        lines = (f"{name}: {facts[name]}" if facts[name] else name for name in sorted(facts))
        (FROZEN / f"{part}.txt").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    rewrite_record()
