// What the parts of the extension module `tenon._core` share.
#pragma once

#include <nanobind/nanobind.h>

#include <memory>
#include <utility>

#include "core/error.h"
#include "frontends/python/gil.h"
#include "tenon/cancellation.h"
#include "tenon/dtype.h"

namespace tenon::python {

namespace nb = nanobind;

void bind_config(nb::module_& module);
void bind_ops(nb::module_& module);
void bind_programs(nb::module_& module);
void bind_tensor(nb::module_& module);

// Any object, under a name for the type stubs. The function that takes one converts it itself, so
// that a refusal can say more than "incompatible arguments".
template <auto kName>
struct Hinted : nb::object {
  static constexpr auto Name = kName;  // NOLINT(readability-identifier-naming)

  using nb::object::object;
  Hinted(nb::object value) : nb::object(std::move(value)) {}  // NOLINT(google-explicit-constructor)
  static bool check_(nb::handle /*value*/) {
    return true;
  }  // NOLINT(readability-identifier-naming)
};

using AnyTensor = Hinted<nb::detail::const_name("tenon._typing.TensorLike")>;
using AnyShape = Hinted<nb::detail::const_name("tenon._typing.ShapeLike")>;
using AnyDType = Hinted<nb::detail::const_name("tenon._typing.DTypeLike")>;
using Anything = Hinted<nb::detail::const_name("typing.Any")>;
using DTypeObject = Hinted<nb::detail::const_name("tenon.dtypes.DType")>;

// Calls a function that is written in Python.
template <typename... Arguments>
nb::object call(nb::handle function, const Arguments&... arguments) {
  const nb::tuple packed = nb::make_tuple<nb::rv_policy::copy>(arguments...);
  PyObject* const result =
      or_park([&] { return PyObject_CallObject(function.ptr(), packed.ptr()); });
  if (result == nullptr) nb::raise_python_error();
  return nb::steal(result);
}

// The same for one in the package's own modules.
template <typename... Arguments>
nb::object call_package(const char* module, const char* name, const Arguments&... arguments) {
  const nb::object imported = nb::steal(or_park([&] { return PyImport_ImportModule(module); }));
  if (!imported.is_valid()) nb::raise_python_error();
  return call(nb::getattr(imported, name), arguments...);
}

DType to_dtype(nb::handle value);
DTypeObject from_dtype(DType dtype);

// A reference that any thread may drop, with or without the GIL.
std::shared_ptr<void> share(nb::object value);
inline nb::object shared_object(const std::shared_ptr<void>& shared) {
  return nb::borrow(static_cast<PyObject*>(shared.get()));
}

// Runs Python's signal handlers now and then, and is true once one has raised.
std::function<bool()> signal_poll();

// Everything that can run a program or wait for one goes through here. It must not hold the GIL:
// the thread that it waits for may need it, to free an array or to log.
template <typename Body>
auto without_gil(const Body& body) {
  const ReleaseGil released;
  const CancellationScope interruptible(signal_poll());
  return body();
}

}  // namespace tenon::python
