"""The code in the manual runs. What is done with a block depends on its language:

python   A page's blocks run in order, in one process.
sh       It runs, and each command must succeed.
console  Each command, after "$ ", must print the lines below it, in which "..." stands for
         anything. It must fail if one of those is an error, and succeed otherwise.
cpp      It is the body of a function that returns a Status. One with an #include stands at the top
         of a file instead, and its `main` is run if it has one. All are compiled at once.
(none)   It is output, or graph text, which must load.

A block after "From [PATH](../PATH):" is quoted from a file that other tests use, and must be in it.
One after "<!-- not run: REASON -->" is left alone.
"""

import re
import sys

import pytest
from support.command import BUILD, ROOT
from support.kit import build_file, run
from support.manual import PAGES, Reader, blocks_of

# The examples of the others work as they stand, in a checkout.
WITH_OWN_FILES = {"docs/checking_a_plugin.md", "docs/tensorflow_models.md", "docs/text.md"}

BLOCKS = [block for page in PAGES for block in blocks_of(page)]
TO_RUN = [block for block in BLOCKS if not block.source and not block.excuse]


def written_in(language):
    return [block for block in TO_RUN if block.language == language]


def each(blocks):
    assert blocks
    return pytest.mark.parametrize("block", blocks, ids=lambda block: f"{block.page}:{block.line}")


def reader_of(page, folder):
    reader = Reader(folder)
    if page in WITH_OWN_FILES:
        reader.add_own_files()
    return reader


def test_each_block_is_in_a_language_that_is_run():
    # The last two are those of docs/install.md, which tests/package tries.
    known = {"", "python", "sh", "console", "cpp", "cmake", "toml"}
    assert {block.language for block in TO_RUN} == known


@each([block for block in BLOCKS if block.source])
def test_quotation(block):
    assert " ".join(block.code.split()) in " ".join((ROOT / block.source).read_text().split())


@pytest.mark.parametrize("page", sorted({block.page for block in written_in("python")}))
def test_python(page, tmp_path):
    script = ""
    for block in written_in("python"):
        if block.page == page:  # at its own line, for the sake of a traceback
            script += "\n" * (block.line - 1 - script.count("\n")) + block.code
    (tmp_path / "page.py").write_text(script)
    reader_of(page, tmp_path).run(sys.executable, "page.py")


@each(written_in("sh"))
def test_shell(block, tmp_path):
    reader_of(block.page, tmp_path).run("bash", "-euo", "pipefail", "-c", block.code)


@each(written_in("console"))
def test_console(block, tmp_path):
    reader = reader_of(block.page, tmp_path)
    exports = ""
    assert block.code.startswith("$ ")
    for step in re.split(r"^\$ ", block.code, flags=re.MULTILINE)[1:]:
        command, _, shown = step.partition("\n")
        result = reader.call("bash", "-c", exports + command)
        if command.startswith("export "):
            exports += command + "\n"
        # Columns are as wide as their widest cell, so any number of spaces is one.
        printed, shown = (re.sub(" +", " ", text) for text in (result.stdout, shown))
        pattern = ".*".join(
            map(re.escape, re.split(r"^\.\.\.\n|\.\.\.", shown, flags=re.MULTILINE))
        )
        assert re.fullmatch(pattern, printed, re.DOTALL), f"{command}\n{result.stdout}"
        assert (result.returncode != 0) == bool(re.search("^error: ", shown, re.MULTILINE))


@each([block for block in written_in("") if block.code.startswith("tenon_graph")])
def test_graph_text(block, tenon):
    (tenon.folder / "graph.txt").write_text(block.code)
    assert tenon.json("explain", "graph.txt")["steps"]


@pytest.fixture(scope="module")
def cpp_examples(tmp_path_factory):
    """A program that runs the example whose number it is given."""
    includes = {f"#include <{name}>" for name in ("tenon/tenon.h", "chrono", "iostream")}
    examples, calls = [], []
    for number, block in enumerate(written_in("cpp")):
        own = re.findall("^#include .*", block.code, re.MULTILINE)
        includes.update(own)
        code = re.sub("^#include .*", "", block.code, flags=re.MULTILINE)
        code = f'\n#line {block.line} "{block.page}"\n{code}'
        if not own:
            code = f"""tenon::Status body() {{ {code} return absl::OkStatus(); }}
                int main() {{ std::cerr << body(); return body().ok() ? 0 : 1; }}"""
        examples.append(f"namespace example_{number} {{ {code} }}")
        if "int main()" in code:
            calls.append(f"if (std::stoi(argv[1]) == {number}) return example_{number}::main();")
    source = tmp_path_factory.mktemp("cpp") / "examples.cc"
    main = ["int main(int, char** argv) {", *calls, "}"]
    source.write_text("\n".join([*sorted(includes), *examples, *main]))
    return build_file(
        source,
        source.with_suffix(""),
        "c++",
        "-std=c++20",
        "-O0",
        *(f"-I{ROOT / part / 'include'}" for part in ("core", "frontends", "plugin_api")),
        *(f"-L{BUILD / 'lib'}", f"-Wl,-rpath,{BUILD / 'lib'}", "-ltenon_frontends", "-ltenon"),
        *run("pkg-config", "--cflags", "--libs", "absl_statusor").split(),
    )


@each(written_in("cpp"))
def test_cpp(block, cpp_examples, tmp_path):
    reader_of(block.page, tmp_path).run(cpp_examples, str(written_in("cpp").index(block)))
