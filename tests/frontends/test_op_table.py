import json
import re
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "op_table.md"


def test_the_table_lists_each_importers_ops(tenon):
    ops = json.loads(tenon.call("ops", "--json").stdout)
    _, *sections = PAGE.read_text().split("\n## ")
    listed = [re.findall(r"^\| (\S+) \|", section, re.MULTILINE)[1:] for section in sections]
    assert listed == [ops["onnx"], ops["tensorflow"]], "run ./dev op-table"
