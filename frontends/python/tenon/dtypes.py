"""Element types, with TensorFlow's numbers and names. The table is the core's.

Each type is an attribute under both its names: `float32` and `DT_FLOAT`, `float32_ref` and
`DT_FLOAT_REF`.
"""

from __future__ import annotations

import builtins
import dataclasses
import enum
import functools
from typing import Any

import numpy as np

from tenon import _core
from tenon._typing import DTypeLike

_REF_OFFSET = 100


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class DType:
    """There is one object for each type; `as_dtype` finds it."""

    as_datatype_enum: int
    name: str
    cc_name: str
    """As TensorFlow's C++ API prints it."""
    enum_name: str
    bits: int
    """0 for a type with no flat form."""
    kind: str
    """floating, signed, unsigned, boolean, complex, quantized or opaque."""
    _onnx: int
    _dlpack: int
    _numpy: str

    @property
    def size(self) -> int:
        """Bytes for one element, as TensorFlow counts them. Tensors pack the types under 8 bits."""
        return (self.bits + 7) // 8

    @property
    def is_ref(self) -> builtins.bool:
        return self.as_datatype_enum > _REF_OFFSET

    @property
    def base_dtype(self) -> DType:
        return _BY_NUMBER[self.as_datatype_enum % _REF_OFFSET]

    @property
    def ref_dtype(self) -> DType:
        return _BY_NUMBER.get(self.base_dtype.as_datatype_enum + _REF_OFFSET, self)

    @property
    def real_dtype(self) -> DType:
        return as_dtype(f"float{self.bits // 2}") if self.is_complex else self

    @property
    def is_floating(self) -> builtins.bool:
        return self.kind == "floating"

    @property
    def is_integer(self) -> builtins.bool:
        """As in TensorFlow, the quantised types do not count."""
        return self.kind in ("signed", "unsigned")

    @property
    def is_unsigned(self) -> builtins.bool:
        return self.kind == "unsigned"

    @property
    def is_bool(self) -> builtins.bool:
        return self.kind == "boolean"

    @property
    def is_complex(self) -> builtins.bool:
        return self.kind == "complex"

    @property
    def is_quantized(self) -> builtins.bool:
        return self.kind == "quantized"

    @property
    def is_numeric(self) -> builtins.bool:
        return self.kind not in ("boolean", "opaque")

    @property
    def is_numpy_compatible(self) -> builtins.bool:
        return self.bits > 0 or self.base_dtype is string

    @property
    def as_onnx_enum(self) -> int | None:
        """ONNX's TensorProto.DataType."""
        return self._onnx or None

    @property
    def as_dlpack(self) -> tuple[int, int] | None:
        """DLPack's type code and bits."""
        return (self._dlpack, self.bits) if self._dlpack >= 0 else None

    @property
    def as_numpy_dtype(self) -> Any:
        """NumPy's type, or that of ml_dtypes. For a quantised type, a record of one integer."""
        name = self.base_dtype.name
        if self._numpy:
            return np.dtype(self._numpy).type
        if self.is_quantized:
            return np.dtype([(name, name[1:])])
        if not self.is_numpy_compatible:
            raise TypeError(f"NumPy has no type for {self.name}")
        return object if self.bits == 0 else getattr(_ml_dtypes(), name)

    @property
    def min(self) -> Any:
        return self._limits().min

    @property
    def max(self) -> Any:
        return self._limits().max

    def _limits(self) -> Any:
        if self.is_quantized:
            return np.iinfo(self.as_numpy_dtype[0])
        if not self.is_floating and not self.is_integer:
            raise TypeError(f"{self.name} has no least or greatest value")
        library = np if self._numpy else _ml_dtypes()
        return (library.finfo if self.is_floating else library.iinfo)(self.as_numpy_dtype)

    def is_compatible_with(self, other: DTypeLike) -> builtins.bool:
        """Whether `other` is this type, or its _REF form."""
        return self in (as_dtype(other), as_dtype(other).base_dtype)

    def __eq__(self, other: Any) -> builtins.bool:
        try:
            return self is as_dtype(other)
        except TypeError:
            return False

    def __hash__(self) -> int:
        return self.as_datatype_enum

    def __reduce__(self) -> tuple[Any, ...]:
        return as_dtype, (self.as_datatype_enum,)

    def __repr__(self) -> str:
        return f"tenon.{self.name}"

    def __str__(self) -> str:
        return f"<dtype: '{self.name}'>"


def _ml_dtypes() -> Any:
    import ml_dtypes  # most programs never need it

    return ml_dtypes


_BY_NUMBER = {row[0]: DType(*row) for row in _core.dtype_table()}
_BY_NAME = {
    name: dtype
    for dtype in _BY_NUMBER.values()
    for name in (dtype.name, dtype.cc_name, dtype.enum_name, "TF" + dtype.enum_name[2:])
}
_BY_NAME["TF_COMPLEX"] = _BY_NAME["complex64"]
_BY_PYTHON_TYPE = {float: "float32", builtins.bool: "bool", str: "string", bytes: "string"}


def all_dtypes() -> list[DType]:
    """`invalid`, the base types and their _REF forms, in the order of their numbers."""
    return list(_BY_NUMBER.values())


def as_dtype(type_value: DTypeLike) -> DType:
    """The type with this number or name, or the twin of a NumPy, Python or TensorFlow type."""
    if isinstance(type_value, DType):
        return type_value
    key: Any = getattr(type_value, "as_datatype_enum", type_value)
    found = None
    if isinstance(key, int | np.integer) and not isinstance(key, builtins.bool):
        found = _BY_NUMBER.get(int(key))
    elif isinstance(key, str):
        found = _BY_NAME.get(key)
    elif isinstance(key, type | np.dtype):
        found = _BY_NAME.get(_BY_PYTHON_TYPE.get(key) or _numpy_name(key))  # type: ignore[arg-type]
    if found is None:
        hint = _core.did_you_mean(key, list(_BY_NAME)) if isinstance(key, str) else ""
        raise TypeError(f"there is no element type for {type_value!r}{hint}")
    return found


def _numpy_name(value: Any) -> str:
    dtype = np.dtype(value)
    if dtype.kind in "SUT" or (
        dtype.kind == "O" and (isinstance(value, np.dtype) or value in (object, np.object_))
    ):
        return "string"
    if dtype.names and dtype.names[0].startswith("q") and len(dtype.names) == 1:
        return str(dtype.names[0]) if dtype[0].name == dtype.names[0][1:] else ""
    return _numpy_type_name(dtype.type)


@functools.cache
def _numpy_type_name(scalar_type: type) -> str:
    """NumPy takes microseconds to work a name out."""
    return str(np.dtype(scalar_type).name)


def __getattr__(name: str) -> DType:
    if name not in _BY_NAME:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return _BY_NAME[name]


AttrType = enum.IntEnum("AttrType", _core.attr_type_table())  # type: ignore[misc]
"""The type of an op's attribute: TensorFlow's TF_AttrType."""

float32 = _BY_NAME["float32"]
float64 = _BY_NAME["float64"]
int32 = _BY_NAME["int32"]
uint8 = _BY_NAME["uint8"]
int16 = _BY_NAME["int16"]
int8 = _BY_NAME["int8"]
string = _BY_NAME["string"]
complex64 = _BY_NAME["complex64"]
int64 = _BY_NAME["int64"]
bool = _BY_NAME["bool"]
qint8 = _BY_NAME["qint8"]
quint8 = _BY_NAME["quint8"]
qint32 = _BY_NAME["qint32"]
bfloat16 = _BY_NAME["bfloat16"]
qint16 = _BY_NAME["qint16"]
quint16 = _BY_NAME["quint16"]
uint16 = _BY_NAME["uint16"]
complex128 = _BY_NAME["complex128"]
float16 = _BY_NAME["float16"]
resource = _BY_NAME["resource"]
variant = _BY_NAME["variant"]
uint32 = _BY_NAME["uint32"]
uint64 = _BY_NAME["uint64"]
float8_e5m2 = _BY_NAME["float8_e5m2"]
float8_e4m3fn = _BY_NAME["float8_e4m3fn"]
float8_e4m3fnuz = _BY_NAME["float8_e4m3fnuz"]
float8_e4m3b11fnuz = _BY_NAME["float8_e4m3b11fnuz"]
float8_e5m2fnuz = _BY_NAME["float8_e5m2fnuz"]
int4 = _BY_NAME["int4"]
uint4 = _BY_NAME["uint4"]
int2 = _BY_NAME["int2"]
uint2 = _BY_NAME["uint2"]
float4_e2m1fn = _BY_NAME["float4_e2m1fn"]
half = float16
double = float64
