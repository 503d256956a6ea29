#include "frontends/python/conversion.h"

#include <nanobind/stl/vector.h>

#include <optional>

#include "core/tensor_parts.h"
#include "frontends/python/arrays.h"
#include "tenon/variable.h"

namespace tenon::python {
namespace {

// Neither class can be subclassed.
template <typename T>
const T* instance(nb::handle value) {
  static PyTypeObject* const type = reinterpret_cast<PyTypeObject*>(nb::type<T>().ptr());
  return Py_TYPE(value.ptr()) == type && nb::inst_ready(value) ? nb::inst_ptr<T>(value) : nullptr;
}

Tensor own_tensor(nb::handle value) {
  if (const auto* tensor = instance<Tensor>(value)) return *tensor;
  const auto* variable = instance<Variable>(value);
  return variable != nullptr ? variable->read_value() : Tensor();
}

bool is_plain_array(nb::handle value) {
  static const nb::handle ndarray =
      nb::object(nb::module_::import_("numpy").attr("ndarray")).release();
  return value.type().is(ndarray);
}

Tensor view_of_plain_array(nb::handle value) {
  return is_plain_array(value) ? borrow_array(value) : Tensor();
}

// Not NumPy's scalars, which have types of their own.
std::optional<TensorLike> bare_number(nb::handle value) {
  PyObject* const object = value.ptr();
  if (PyBool_Check(object)) return object == Py_True;
  if (PyFloat_CheckExact(object)) return PyFloat_AS_DOUBLE(object);
  if (PyComplex_CheckExact(object))
    return std::complex(PyComplex_RealAsDouble(object), PyComplex_ImagAsDouble(object));
  if (!PyLong_CheckExact(object)) return std::nullopt;
  int overflow = 0;
  const int64_t number = PyLong_AsLongLongAndOverflow(object, &overflow);
  return overflow == 0 ? std::optional<TensorLike>(number) : std::nullopt;
}

Tensor convert_in_python(const char* function, nb::handle value, DType hint) {
  const nb::object dtype = hint == DType::invalid ? nb::none() : nb::object(from_dtype(hint));
  return nb::cast<Tensor>(call_package("tenon._convert", function, value, dtype));
}

}  // namespace

TensorLike to_operand(nb::handle value, DType hint) {
  if (Tensor tensor = own_tensor(value)) return tensor;
  if (const std::optional<TensorLike> number = bare_number(value)) {
    if (hint == DType::invalid) return *number;
    const StatusOr<Tensor> tensor = number->to_tensor(hint);
    if (!tensor.ok()) throw nb::type_error(std::string(tensor.status().message()).c_str());
    return tensor;
  }
  const Tensor view = view_of_plain_array(value);
  if (view && (hint == DType::invalid || hint == view.dtype())) return view;
  return convert_in_python("to_operand", value, hint);
}

DType leading_dtype(std::span<const nb::handle> values) {
  for (const nb::handle value : values) {
    if (const auto* tensor = instance<Tensor>(value)) return tensor->dtype();
    if (const auto* variable = instance<Variable>(value)) return variable->dtype();
  }
  for (const nb::handle value : values) {
    if (nb::hasattr(value, "dtype")) return to_operand(value).dtype();
  }
  for (const nb::handle value : values) {
    if (!bare_number(value)) return to_operand(value).dtype();
  }
  return DType::invalid;
}

ShapeLike to_sizes(nb::handle value) {
  if (const Tensor tensor = own_tensor(value)) return tensor;
  if (PyTuple_CheckExact(value.ptr()) || PyList_CheckExact(value.ptr())) {
    if (Ints sizes; nb::try_cast(value, sizes, false)) return sizes;
  }
  return convert_in_python("to_sizes", value, DType::invalid);
}

Tensor to_argument(nb::handle value, DType hint) {
  if (Tensor tensor = own_tensor(value)) return tensor;
  if (Tensor known = is_plain_array(value) ? known_array(value) : Tensor()) return known;
  const Tensor view = view_of_plain_array(value);
  return known_by_owner(value, view ? view : convert_in_python("to_argument", value, hint));
}

Tensor to_target(nb::handle value) {
  if (const auto* tensor = instance<Tensor>(value)) return *tensor;
  if (instance<Variable>(value) != nullptr)
    throw nb::type_error("a variable cannot be an output; assign the result to it");
  const Tensor view = convert_in_python("to_target", value, DType::invalid);
  if (!storage_of(view).is_borrowed)
    throw nb::value_error(
        "an output's array must hold valid elements, and on a device be dense and aligned");
  return known_by_owner(value, view);
}

nb::object to_numpy(const Tensor& tensor) {
  expect_values(tensor);
  if (!info(tensor.dtype()).numpy.empty()) return share_as_array(tensor);
  return call_package("tenon._convert", "to_numpy", tensor);
}

}  // namespace tenon::python
