"""The guide's code is quoted from plugins that other tests build and run."""

import re

from support.command import ROOT


def test_each_piece_of_code_is_in_the_file_that_it_names():
    guide = (ROOT / "docs" / "writing_a_plugin.md").read_text()
    quotes = re.findall(r"From \[(\S+)\]\(\.\./\1\):\n\n```c(?:pp)?\n(.*?)```", guide, re.DOTALL)
    assert len(quotes) == guide.count("```c") > 0
    for path, code in quotes:
        assert " ".join(code.split()) in " ".join((ROOT / path).read_text().split()), path
