"""What a version of tenon/plugin.h means to a binary, as the compilers see it.

Clang lists the declarations, and a generated program prints their offsets, sizes and values. So no
struct or constant is named here.
"""

import functools
import json
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

from support.command import ROOT
from support.kit import run, scratch

LIVE = ROOT / "plugin_api" / "include" / "tenon" / "plugin.h"
FROZEN = ROOT / "tests" / "abi" / "frozen" / "v1"
KEPT = FROZEN / "tenon" / "plugin.h"
MINOR = "TENON_ABI_MINOR"

# Commands that compile C++20.
GNU_CXX = ("g++", "-std=c++20")
LLVM_CXX = ("clang++", "-std=c++20", "-stdlib=libc++")


@dataclass
class Abi:
    sizes: dict  # struct -> bytes
    offsets: dict  # "struct.member" -> bytes
    types: dict  # member, typedef or function -> its type as it is written
    constants: dict  # enumerator or macro -> its value, as text


def declarations(header):
    tree = json.loads(run("clang", "-fsyntax-only", "-xc", "-Xclang", "-ast-dump=json", header))
    members, types, enumerators = {}, {}, []
    for node in tree["inner"]:
        name, parts = node.get("name", ""), node.get("inner", [])
        if node["kind"] == "EnumDecl":
            enumerators += [part["name"] for part in parts if is_ours(part.get("name", ""))]
        elif node["kind"] == "RecordDecl" and is_ours(name) and node.get("completeDefinition"):
            fields = [part for part in parts if part["kind"] == "FieldDecl"]
            members[name] = [field["name"] for field in fields]
            types |= {f"{name}.{field['name']}": field["type"]["qualType"] for field in fields}
        elif node["kind"] in ("TypedefDecl", "FunctionDecl") and is_ours(name):
            types[name] = node["type"]["qualType"]
    return members, types, enumerators


def is_ours(name):
    return name.lower().startswith("tenon")


@functools.cache
def read_abi(text, compiler=("gcc",)):
    folder = Path(tempfile.mkdtemp(dir=scratch()))
    header = folder / "plugin.h"
    header.write_text(text)
    members, types, enumerators = declarations(header)
    facts = [("constants", name, name) for name in enumerators]
    for struct, names in members.items():
        facts.append(("sizes", struct, f"sizeof({struct})"))
        facts += [("offsets", f"{struct}.{name}", f"offsetof({struct}, {name})") for name in names]
    prints = [f'printf("{kind} {name} %ld\\n", (long)({value}));' for kind, name, value in facts]
    (folder / "probe.c").write_text(
        "\n".join(['#include "plugin.h"', "int main() {", *prints, "}"])
    )
    run(*compiler, "probe.c", "-o", "probe", cwd=folder)

    macros = run(compiler[0], "-E", "-dM", "-xc", header)
    abi = Abi({}, {}, types, dict(re.findall(r"^#define (TENON_\w+) (.+)$", macros, re.MULTILINE)))
    for kind, name, value in map(str.split, run(folder / "probe").splitlines()):
        getattr(abi, kind)[name] = value if kind == "constants" else int(value)
    return abi


def broken_promises(old, new):
    """Each way in which a binary built from `old` could go wrong with one built from `new`."""
    problems = []
    for kind in ("offsets", "types", "constants"):
        for name, was in getattr(old, kind).items():
            now = getattr(new, kind).get(name, "gone")
            if now != was and name != MINOR:
                problems.append(f"{name} was {was} and is {now}")
    for struct, size in old.sizes.items():
        may_grow = old.offsets.get(f"{struct}.struct_size") == 0
        if not may_grow and new.sizes.get(struct) != size:
            problems.append(f"{struct} has no struct_size, and its size changed")
    for member in new.offsets.keys() - old.offsets.keys():
        # An old struct_size covers the old padding, which may hold anything.
        if new.offsets[member] < old.sizes.get(member.split(".")[0], 0):
            problems.append(f"{member} is new, and lies within the old size")
    if new != old and int(new.constants[MINOR]) <= int(old.constants[MINOR]):
        problems.append(f"there are changes, and {MINOR} has not risen")
    return problems


def with_next_minor(text):
    return re.sub(rf"(?<=#define {MINOR} )\d+", lambda minor: str(int(minor[0]) + 1), text)


def grown(text):
    """A later header, in which every struct that may grow has."""
    pattern = r"(typedef struct \w+ \{\n  size_t struct_size;.*?\n)\}"
    return with_next_minor(re.sub(pattern, r"\1  void* later[3];\n}", text, flags=re.DOTALL))
