"""Each command's help has examples that run, and options that the reference names."""

import re

import pytest
from support.manual import Reader, prose_of
from support.public_names import commands, help_of

COMMANDS = commands()


@pytest.mark.parametrize("command", [[], *([name] for name in COMMANDS)], ids=" ".join)
def test_the_examples_run(command, tmp_path):
    examples = re.findall(
        "^  (tenon .*)", help_of(*command).partition("Examples:")[2], re.MULTILINE
    )
    assert examples
    reader = Reader(tmp_path)
    reader.add_own_files()
    for example in examples:
        assert example.split()[1 : 1 + len(command)] == command
        assert reader.run("bash", "-c", example)


def test_the_reference_has_the_commands_and_options_that_there_are():
    reference = prose_of("docs/cli.md")
    assert set(re.findall(r"^\| `tenon ([a-z-]+)", reference, re.MULTILINE)) == set(COMMANDS)
    helps = "".join([help_of(), *map(help_of, COMMANDS)])
    flags = re.compile(r"--[a-z][a-z0-9-]*")
    assert set(flags.findall(reference)) == set(flags.findall(helps))
