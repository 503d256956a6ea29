"""ONNX ops whose results are strings."""

import numpy as np
import pytest
from support.loaded_models import in_each_way
from support.onnx_nodes import Case, model_of


def results(case, opset=21, version=1):
    for fed in (True, False):
        model, feeds = model_of([case], opset, fed)
        model.opset_import[-1].version = version if case.domain else opset
        for loaded in in_each_way(model):
            values = loaded.run(feeds)["y0_0"].tolist()
            yield [value.decode() if isinstance(value, bytes) else value for value in values]


@pytest.mark.parametrize(
    ("x", "expected"),
    [
        (np.float32([314.15926, 1e8, 1e-5, -0.0]), ["314.15927", "100000000", "0.00001", "-0"]),
        (np.float64([np.inf, -np.inf, np.nan, 0.1]), ["INF", "-INF", "NaN", "0.1"]),
        (np.float64([5e-324]), ["0." + "0" * 323 + "5"]),
        (np.int8([-128, 5]), ["-128", "5"]),
        (np.uint64([2**64 - 1]), [str(2**64 - 1)]),
        (np.bool_([1, 0]), ["1", "0"]),
        (np.float16([]), []),
    ],
)
def test_numbers_become_plain_text(x, expected):
    for actual in results(Case("Cast", x, to=8)):
        assert actual == expected


def test_constants():
    for actual in results(Case("Constant", value_strings=["a", "", "é"])):
        assert actual == ["a", "", "é"]


def test_the_last_of_equal_keys_counts_and_nan_is_one():
    table = {"keys_floats": [1.0, np.nan, 1.0], "values_strings": ["first", "nan", "last"]}
    case = Case("ai.onnx.ml.LabelEncoder", np.float32([np.nan, 2, 1]), **table)
    for actual in results(case, version=4):
        assert actual == ["nan", "_Unused", "last"]
