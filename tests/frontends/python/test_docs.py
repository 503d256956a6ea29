"""The Python examples in the docs run."""

import re

import pytest
from support.command import ROOT


@pytest.mark.parametrize("page", ["README.md", "docs/api.md"])
def test_examples(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    examples = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert examples
    exec(compile("\n".join(examples), page, "exec"), {})
