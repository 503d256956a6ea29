"""Writes frontends/libtensorflow/op_outputs.inc from the registry of an installed TensorFlow.

A GraphDef does not say how many outputs a node has, nor of which types, and the C API must.
"""

import re
import textwrap
from collections import defaultdict
from pathlib import Path
from typing import Any

TABLE = Path(__file__).resolve().parents[1] / "frontends" / "libtensorflow" / "op_outputs.inc"
# Families that no exported model has.
LEFT_OUT = re.compile(
    r"^_|Dataset|Iterator|TPU|Xla|Collective|BoostedTrees|Apply|Accumulator|Summary|Reader|Grad"
    r"|Quantized|SparseMatrix|feed|Stage|Barrier|Nccl|Cudnn|Debug"
)


def describe(op: Any, output: Any) -> str:
    """One output, in the notation that op_outputs.cc reads."""
    attribute = output.type_attr or output.type_list_attr
    text = str(attribute or output.type)
    for declared in op.attr:
        if declared.name == attribute and declared.default_value.type:
            text += f"={declared.default_value.type}"
    return ("&" if output.is_ref else "") + text + (output.number_attr and f"*{output.number_attr}")


def table() -> str:
    from tensorflow.core.framework import op_def_pb2
    from tensorflow.python.client import pywrap_tf_session as c_api

    ops = op_def_pb2.OpList.FromString(c_api.TF_GetBuffer(c_api.TF_GetAllOpList())).op
    groups = defaultdict(list)
    for op in ops:
        if not LEFT_OUT.search(op.name):
            groups[" ".join(describe(op, output) for output in op.output_arg)].append(op.name)
    lines = ["// Written by tools/tensorflow_op_outputs.py: outputs, and the ops that have them."]
    for outputs, names in sorted(groups.items()):
        rows = textwrap.wrap(" ".join(sorted(names)), 90)
        joined = ' "\n "'.join(rows)
        gap = " " if len(rows) == 1 and len(outputs) + len(joined) < 90 else "\n "
        lines.append(f'{{"{outputs}",{gap}"{joined}"}},')
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    TABLE.write_text(table())
