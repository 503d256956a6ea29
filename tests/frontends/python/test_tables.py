"""Types, codes and attribute types have TensorFlow's numbers, in C, C++ and Python."""

import pickle
import subprocess

import ml_dtypes
import numpy as np
import onnx
import pytest
from support import tensorflow_tables
from support.command import ROOT

import tenon

TABLES = tensorflow_tables.stored()


def test_the_stored_tables_are_those_of_the_pinned_tensorflow():
    pytest.importorskip("tensorflow", reason="needs ./dev test --peers")
    assert tensorflow_tables.from_tensorflow() == TABLES


def test_python_has_every_type_and_no_other():
    ours = tenon.dtypes.all_dtypes()
    assert {dtype.enum_name: dtype.as_datatype_enum for dtype in ours} == TABLES["DataType"]
    assert [tensorflow_tables.describe(dtype) for dtype in ours[1:]] == TABLES["dtypes"]


def test_python_has_every_code_and_attribute_type():
    assert {name: getattr(tenon.errors, name[3:]) for name in TABLES["TF_Code"]} == TABLES[
        "TF_Code"
    ]
    assert {f"TF_ATTR_{kind.name}": kind for kind in tenon.AttrType} == TABLES["TF_AttrType"]
    assert len(TABLES["errors"]) == 16
    for name, code in TABLES["errors"].items():
        kind = getattr(tenon.errors, name)
        assert issubclass(kind, tenon.errors.OpError)
        assert pickle.loads(pickle.dumps(kind("why"))).error_code == code
        assert tenon.errors.exception_type_from_error_code(code) is kind


def assert_compiles(compiler, header, claims):
    lines = [f"typedef char claim{i}[({claim}) ? 1 : -1];" for i, claim in enumerate(claims)]
    folders = [f"-I{ROOT / folder / 'include'}" for folder in ("plugin_api", "core")]
    result = subprocess.run(
        [*compiler, "-pedantic-errors", "-fsyntax-only", *folders, "-"],
        input="\n".join([f"#include <{header}>", *lines]),
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr


def test_the_c_headers_have_the_same_numbers():
    numbers = TABLES["TF_DataType"] | TABLES["TF_Code"] | TABLES["TF_AttrType"]
    assert numbers["TF_COMPLEX"] == numbers["TF_COMPLEX64"]
    numbers |= {f"TENON_{name}": number for name, number in TABLES["DataType"].items()}
    claims = [f"{name} == {number}" for name, number in numbers.items()]
    assert_compiles(["cc", "-std=c99", "-xc"], "tenon/tf_types.h", claims)


def test_cpp_has_the_same_numbers():
    numbers = TABLES["DataType"].copy()
    numbers |= {f"errors::{name[3:]}": code for name, code in TABLES["TF_Code"].items()}
    numbers |= {f"AttrType::{name[8:]}": kind for name, kind in TABLES["TF_AttrType"].items()}
    for number, name, *_ in TABLES["dtypes"]:
        if number < 100:
            numbers["DType::" + name.replace("bool", "bool_")] = number
    claims = [f"static_cast<int>(tenon::{name}) == {number}" for name, number in numbers.items()]
    assert_compiles(["c++", "-std=c++20", "-xc++"], "tenon/dtype.h", claims)


@pytest.mark.parametrize("dtype", tenon.dtypes.all_dtypes()[1:], ids=repr)
def test_a_type_is_found_by_each_of_its_names(dtype):
    for key in (dtype, dtype.as_datatype_enum, dtype.name, dtype.cc_name, dtype.enum_name):
        assert tenon.as_dtype(key) is dtype
    assert getattr(tenon.dtypes, dtype.name) is getattr(tenon.dtypes, dtype.enum_name) is dtype
    assert pickle.loads(pickle.dumps(dtype)) is dtype
    assert dtype.ref_dtype.as_datatype_enum == dtype.base_dtype.as_datatype_enum + 100
    if dtype.is_numpy_compatible:
        assert tenon.as_dtype(dtype.as_numpy_dtype) is dtype.base_dtype


def test_other_ways_to_name_a_type():
    assert tenon.as_dtype(101).name == "float32_ref"
    assert tenon.as_dtype("TF_COMPLEX") is tenon.complex64
    assert tenon.as_dtype("half") is tenon.half is tenon.float16
    assert tenon.as_dtype(float) is tenon.float32
    assert tenon.as_dtype(np.dtype(">i4")) is tenon.int32
    assert tenon.as_dtype(ml_dtypes.bfloat16) is tenon.bfloat16
    assert tenon.float32 == np.float32
    assert tenon.float32 != tenon.as_dtype(101)
    assert tenon.float32.is_compatible_with(101)
    for unknown in (34, 99, 100, 134, -1, "float33", None, True, np.longdouble, list):
        with pytest.raises(TypeError, match="no element type"):
            tenon.as_dtype(unknown)


def test_onnx_counterparts_are_those_of_the_onnx_package():
    for dtype in tenon.dtypes.all_dtypes()[1:]:
        if dtype.as_onnx_enum is not None:
            assert onnx.helper.tensor_dtype_to_np_dtype(dtype.as_onnx_enum) == dtype.as_numpy_dtype
    lacking = [d.name for d in tenon.dtypes.all_dtypes()[1:34] if d.as_onnx_enum is None]
    assert all(name.startswith(("q", "resource", "variant", "float8_e4m3b11")) for name in lacking)
