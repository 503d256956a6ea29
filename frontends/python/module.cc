// The extension module: errors, signals, and the tables that the package is built from.
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>
#include <unistd.h>

#include <ctime>

#include "core/nearest.h"
#include "frontends/python/bindings.h"
#include "tenon/config.h"

namespace tenon::python {
namespace {

// Each poll takes the GIL, and may have to wait for it.
constexpr int64_t kPollMilliseconds = 100;

int64_t coarse_milliseconds() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    // A signal handler's own exception, such as KeyboardInterrupt, is the one to raise.
    if (PyErr_Occurred() != nullptr) return;
    const std::string_view text = error.what();
    const nb::object message =
        nb::steal(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
    const nb::object raised =
        call_package("tenon.errors", "_from_code", static_cast<int>(error.code()), message);
    PyErr_SetObject(raised.type().ptr(), raised.ptr());
  }
}

const char* kind_name(DTypeClass kind) {
  constexpr std::array kNames = {"floating", "signed",    "unsigned", "boolean",
                                 "complex",  "quantized", "opaque"};
  return kNames.at(static_cast<size_t>(kind));
}

void bind_tables(nb::module_& module) {
  module.def("dtype_table", []() -> Anything {
    nb::list rows;
    for (const DTypeInfo& type : dtypes()) {
      rows.append(nb::make_tuple(as_datatype_enum(type.dtype), type.name, type.cc_name,
                                 type.enum_name, type.bits, kind_name(type.kind), type.onnx,
                                 type.dlpack, type.numpy));
    }
    return rows;
  });
#define TENON_ENTRY(NAME, number) table[#NAME] = (number);
  module.def("code_table", []() -> Anything {
    nb::dict table;
    TENON_CODES(TENON_ENTRY)
    return table;
  });
  module.def("attr_type_table", []() -> Anything {
    nb::dict table;
    TENON_ATTR_TYPES(TENON_ENTRY)
    return table;
  });
#undef TENON_ENTRY
}

}  // namespace

DType to_dtype(nb::handle value) {
  const nb::object dtype = call_package("tenon.dtypes", "as_dtype", value);
  return static_cast<DType>(nb::cast<int>(dtype.attr("as_datatype_enum")));
}

DTypeObject from_dtype(DType dtype) {
  static const nb::handle by_number =
      nb::getattr(nb::module_::import_("tenon.dtypes"), "_BY_NUMBER").release();
  return nb::object(by_number[nb::int_(as_datatype_enum(dtype))]);
}

std::shared_ptr<void> share(nb::object value) {
  return {value.release().ptr(), [](PyObject* object) {
            if (!nb::is_alive()) return;
            const HoldGil gil;
            Py_DECREF(object);
          }};
}

std::function<bool()> signal_poll() {
  return [due = coarse_milliseconds() + kPollMilliseconds]() mutable {
    if (coarse_milliseconds() < due) return false;
    due = coarse_milliseconds() + kPollMilliseconds;
    if (gettid() != getpid()) return false;  // only the main thread runs handlers
    const HoldGil gil;
    return PyErr_CheckSignals() != 0;
  };
}

}  // namespace tenon::python

NB_MODULE(_core, module) {  // NOLINT
  using namespace tenon::python;
  // Tensors in a module's globals often outlive the interpreter's last collection.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);
  module.def("version", tenon::version);
  module.def("did_you_mean", [](std::string_view typed, const std::vector<std::string>& names) {
    return tenon::did_you_mean(typed, names);
  });
  bind_tables(module);
  bind_tensor(module);
  bind_ops(module);
  bind_programs(module);
  bind_config(module);
}
