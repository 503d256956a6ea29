"""TensorFlow's types and codes, as a table.

The everyday tests read a copy, so that they need no TensorFlow. Run this file where TensorFlow is
installed to write that copy again.
"""

import json
import re
from pathlib import Path

import numpy as np

COPY = Path(__file__).with_suffix(".json")
FLAGS = ("is_floating", "is_integer", "is_unsigned", "is_complex", "is_quantized", "is_bool")


def describe(dtype):
    """What TensorFlow's DType and ours must agree on."""
    numpy = str(np.dtype(dtype.as_numpy_dtype)) if dtype.is_numpy_compatible else None
    has_limits = dtype.is_floating or dtype.is_integer
    return [
        dtype.as_datatype_enum,
        dtype.name,
        dtype.size,
        dtype.base_dtype.name,
        " ".join(flag for flag in FLAGS if getattr(dtype, flag)),
        numpy,
        [float(dtype.min), float(dtype.max)] if has_limits else None,
    ]


def c_enum(include, header, name):
    text = re.sub(r"//.*", "", (include / header).read_text())
    body = re.search(rf"typedef enum {name} {{(.*?)}}", text, re.DOTALL)[1]
    return {key: int(value) for key, value in re.findall(r"(\w+)\s*=\s*(\d+)", body)}


def from_tensorflow():
    import tensorflow as tf
    from tensorflow.core.framework import types_pb2

    include = Path(tf.sysconfig.get_include())
    codes = c_enum(include, "xla/tsl/c/tsl_status.h", "TSL_Code")
    classes = [
        kind for kind in vars(tf.errors).values() if kind in tf.errors.OpError.__subclasses__()
    ]
    numbers = dict(sorted(types_pb2.DataType.items(), key=lambda item: item[1]))
    return {
        "version": tf.__version__,
        "DataType": numbers,
        "TF_DataType": c_enum(include, "tensorflow/c/tf_datatype.h", "TF_DataType"),
        "TF_Code": {name.replace("TSL_", "TF_"): code for name, code in codes.items()},
        "TF_AttrType": c_enum(include, "tensorflow/c/tf_attrtype.h", "TF_AttrType"),
        "errors": {kind.__name__: kind(None, None, "").error_code for kind in classes},
        "dtypes": [describe(tf.as_dtype(number)) for number in numbers.values() if number != 0],
    }


def stored():
    return json.loads(COPY.read_text())


if __name__ == "__main__":
    parts = []
    for key, value in from_tensorflow().items():
        rows = ",\n  ".join(map(json.dumps, value)) if key == "dtypes" else None
        parts.append(f"{json.dumps(key)}: " + (f"[\n  {rows}]" if rows else json.dumps(value)))
    COPY.write_text("{" + ",\n".join(parts) + "}\n")
