// The classes Tensor and Variable, and the raw ways to make a tensor.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "core/tensor_parts.h"
#include "frontends/python/arrays.h"
#include "frontends/python/conversion.h"
#include "tenon/ops.h"
#include "tenon/variable.h"

namespace tenon::python {
namespace {

using nb::literals::operator""_a;  // NOLINT(misc-unused-using-decls)
using Array = Hinted<nb::detail::const_name("numpy.typing.NDArray[typing.Any]")>;
using ShapeObject = Hinted<nb::detail::const_name("tenon._shape.TensorShape")>;
using Binary = StatusOr<Tensor> (*)(const TensorLike&, const TensorLike&);
using Unary = StatusOr<Tensor> (*)(const TensorLike&);

// An element of a variant tensor.
class HeldObject final : public Object {
 public:
  explicit HeldObject(nb::handle value) : value_(share(nb::borrow(value))) {}

  nb::object value() const { return shared_object(value_); }
  std::string to_string() const override {
    const HoldGil gil;
    return nb::repr(value()).c_str();
  }

 private:
  std::shared_ptr<void> value_;
};

Tensor value_of(nb::handle self) { return *to_operand(self).tensor(); }

Tensor call_binary(Binary op, nb::handle x, nb::handle y) {
  const auto operands = to_operands(x, y);
  return run_op([&] { return op(operands[0], operands[1]); });
}

template <typename Class>
void add_operators(Class& type) {
  const auto binary = [&](const std::string& name, Binary op, bool reflect = true) {
    type.def(cat("__", name, "__").c_str(), [op](nb::handle self, const AnyTensor& other) {
      return call_binary(op, self, other);
    });
    if (!reflect) return;
    type.def(cat("__r", name, "__").c_str(), [op](nb::handle self, const AnyTensor& other) {
      return call_binary(op, other, self);
    });
  };
  binary("add", add);
  binary("sub", subtract);
  binary("mul", multiply);
  binary("truediv", divide);
  binary("floordiv", floordiv);
  binary("mod", floormod);
  binary("pow", pow);
  binary("matmul", [](const TensorLike& a, const TensorLike& b) { return matmul(a, b); });
  binary("and", bitwise_and);
  binary("or", bitwise_or);
  binary("xor", bitwise_xor);
  binary("lt", less, false);
  binary("le", less_equal, false);
  binary("gt", greater, false);
  binary("ge", greater_equal, false);
  for (const auto& [name, op] :
       {std::pair<const char*, Binary>("__eq__", equal), {"__ne__", not_equal}}) {
    type.def(
        name,
        [op = op](nb::handle self, nb::handle other) -> Anything {
          return other.is_none() ? nb::not_implemented() : nb::cast(call_binary(op, self, other));
        },
        "other"_a.none());
  }
  for (const auto& [name, op] : {std::pair<const char*, Unary>("__neg__", negative),
                                 {"__pos__", identity},
                                 {"__abs__", abs},
                                 {"__invert__", invert}}) {
    type.def(name, [op = op](nb::handle self) {
      const TensorLike operand = to_operand(self);
      return run_op([&] { return op(operand); });
    });
  }
  type.attr("__hash__") = nb::none();
  // So that `array + tensor` comes here.
  type.attr("__array_priority__") = 100;
}

// These are written in Python, in _methods.py.
template <typename Result, typename... Arguments, typename Class, typename... Extra>
void delegate(Class& type, const char* name, const char* function, const Extra&... extra) {
  type.def(
      name,
      [function](nb::handle self, const Arguments&... arguments) {
        return nb::cast<Result>(
            call_package("tenon._methods", function, value_of(self), arguments...));
      },
      extra...);
}

template <typename T>
void add_common_members(nb::class_<T>& type) {
  add_operators(type);
  type.def_prop_ro("dtype", [](const T& self) { return from_dtype(self.dtype()); })
      .def_prop_ro("shape",
                   [](nb::handle self) -> ShapeObject {
                     return call_package("tenon._shape", "TensorShape", value_of(self));
                   })
      .def_prop_ro(
          "device",
          [](nb::handle self) {
            const std::string name = value_of(self).device();
            return "/job:localhost/replica:0/task:0/device:" + (name.empty() ? "CPU:0" : name);
          },
          "Where its memory is; CPU:0 stands for the host.")
      .def_prop_ro("ndim", [](nb::handle self) { return value_of(self).rank(); })
      .def("__dlpack_device__", [](nb::handle self) { return dlpack_device_of(value_of(self)); });
  delegate<Tensor, Anything>(type, "__getitem__", "subscript", "key"_a.none());
  delegate<Hinted<nb::detail::const_name("collections.abc.Iterator[Tensor]")>>(type, "__iter__",
                                                                               "rows");
  delegate<int64_t>(type, "__len__", "length");
  delegate<bool>(type, "__bool__", "truth");
  delegate<nb::int_>(type, "__int__", "as_int");
  delegate<nb::int_>(type, "__index__", "as_index");
  delegate<double>(type, "__float__", "as_float");
  delegate<Anything>(type, "__complex__", "as_complex");
  delegate<std::string, std::string>(type, "__format__", "formatted");
  delegate<Array, Anything, Anything>(type, "__array__", "as_array", "dtype"_a = nb::none(),
                                      "copy"_a = nb::none());
  delegate<Anything, Anything, Anything, Anything, Anything>(
      type, "__dlpack__", "as_dlpack", nb::kw_only(), "stream"_a = nb::none(),
      "max_version"_a = nb::none(), "dl_device"_a = nb::none(), "copy"_a = nb::none());
}

Anything array_or_scalar(const Tensor& tensor) {
  nb::object array = to_numpy(tensor);
  return tensor.rank() == 0 ? nb::object(array[nb::tuple()]) : array;
}

void bind_tensor_class(nb::module_& module) {
  nb::class_<Tensor> type(module, "Tensor", nb::is_final(), nb::is_weak_referenceable(),
                          "An array in the host's memory or a device's, or a symbol for one while "
                          "a function is traced.");
  add_common_members(type);
  type.def("numpy", array_or_scalar,
           "An array that shares the tensor's memory if that is the host's, and otherwise a copy; "
           "for a scalar, its value.")
      .def("to_host", on_host, "This tensor if it is in host memory, and otherwise a copy there.")
      .def(
          "to_device",
          [](const Tensor& self, const std::string& name) {
            return unwrap(without_gil([&] { return self.to_device(name); }));
          },
          "name"_a, "The same for a device. One that keeps no tensors stands for the host.")
      .def(
          "copy", [](const Tensor& self) { return unwrap(self.copy()); },
          "A tensor with memory of its own.")
      .def("mark_changed", &Tensor::mark_changed,
           "After a change in place: has work that rests on `guarantee_const` done again.")
      .def_prop_ro("is_symbolic", &Tensor::is_symbolic)
      .def("_dim", &Tensor::dim)
      .def("__str__", [](const Tensor& self) { return to_string(self); })
      .def("__repr__",
           [](const Tensor& self) { return cat("<tenon.Tensor: ", to_string(self), ">"); });
  delegate<Anything>(type, "__reduce__", "reduce");
  type.def("__copy__", [](const Tensor& self) { return unwrap(self.copy()); })
      .def("__deepcopy__",
           [](const Tensor& self, nb::handle /*memo*/) { return unwrap(self.copy()); });
}

void bind_variable_class(nb::module_& module) {
  nb::class_<Variable> type(module, "Variable", nb::is_final(), nb::is_weak_referenceable(),
                            "A tensor of a fixed type and shape that can be replaced.");
  add_common_members(type);
  type.def(
          "__init__",
          [](Variable* self, const AnyTensor& initial_value, const AnyDType& dtype,
             const std::string& name) {
            const auto value = nb::cast<Tensor>(
                call_package("tenon._convert", "convert_to_tensor", initial_value, dtype));
            new (self) Variable(unwrap(Variable::create(value, name)));
          },
          "initial_value"_a, nb::kw_only(), "dtype"_a = nb::none(), "name"_a = "Variable")
      .def_static("from_handle",
                  [](const Tensor& handle) { return unwrap(Variable::from_handle(handle)); })
      .def_prop_ro("name", &Variable::name)
      .def_prop_ro("handle", &Variable::handle, "A scalar of type `resource`.")
      .def("read_value", &Variable::read_value,
           "The value now; later assignments do not change it.")
      .def(
          "numpy",
          [](const Variable& self) { return array_or_scalar(copy_to(self.read_value(), nullptr)); },
          "A copy of the value.")
      .def("__repr__", [](const Variable& self) {
        return cat("<tenon.Variable '", self.name(), "': ", to_string(self.read_value()), ">");
      });
  type.def("__reduce__", [](nb::handle self) -> Anything {
    return call_package("tenon._methods", "reduce_variable", self);
  });
  // Python would rebind the name to a tensor, and leave the variable as it was.
  for (const char* op :
       {"add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul", "and", "or", "xor"}) {
    type.def(cat("__i", op, "__").c_str(),
             [](const Variable& /*self*/, const AnyTensor& /*other*/) -> Anything {
               throw nb::type_error("a variable is changed by assign, assign_add and assign_sub");
             });
  }
  for (const auto& [name, update] : {std::pair("assign", &Variable::assign),
                                     {"assign_add", &Variable::assign_add},
                                     {"assign_sub", &Variable::assign_sub}}) {
    type.def(
        name,
        [update = update](Variable& self, const AnyTensor& value) -> Variable& {
          const TensorLike operand = to_operand(value, self.dtype());
          check(without_gil([&] { return (self.*update)(operand); }));
          return self;
        },
        "value"_a, nb::rv_policy::reference);
  }
}

// For _convert.py and _methods.py.
void bind_raw_access(nb::module_& module) {
  module.def("borrow_array", [](const Array& array, const DTypeObject& dtype) {
    const Tensor tensor = borrow_array(array, to_dtype(dtype));
    return tensor ? std::optional(tensor) : std::nullopt;
  });
  module.def(
      "from_dlpack", [](const Anything& source) { return borrow_dlpack(source); }, "source"_a,
      "A tensor over the memory of an object with `__dlpack__`, or of a DLPack capsule.");
  module.def("from_bytes", [](const DTypeObject& dtype, const Ints& shape, const nb::bytes& bytes) {
    return unwrap(Tensor::from_bytes(to_dtype(dtype), shape,
                                     {static_cast<const std::byte*>(bytes.data()), bytes.size()}));
  });
  module.def("from_strings", [](const Ints& shape, const std::vector<nb::bytes>& strings) {
    std::vector<std::string_view> views;
    views.reserve(strings.size());
    for (const nb::bytes& text : strings) views.emplace_back(text.c_str(), text.size());
    return unwrap(Tensor::from_strings(shape, views));
  });
  module.def("from_objects", [](const Ints& shape, const Anything& values) {
    std::vector<std::shared_ptr<Object>> objects;
    for (const nb::handle value : values) objects.push_back(std::make_shared<HeldObject>(value));
    return unwrap(Tensor::from_objects(DType::variant, shape, objects));
  });
  module.def("share_as_array",
             [](const Tensor& tensor) -> Array { return share_as_array(tensor); });
  module.def("share_as_dlpack",
             [](const Tensor& tensor) -> Anything { return share_as_dlpack(tensor); });
  module.def("to_array", [](const Tensor& tensor) -> Array { return to_numpy(tensor); });
  module.def("to_bytes", [](const Tensor& tensor) {
    const Tensor dense = copy_to(tensor, nullptr);
    return nb::bytes(dense.data(), dense.byte_size());
  });
  module.def("to_objects", [](const Tensor& tensor) -> Anything {
    nb::list values;
    for (const std::string_view text : tensor.strings())
      values.append(nb::bytes(text.data(), text.size()));
    for (const std::shared_ptr<Object>& object : tensor.objects()) {
      const auto* held = dynamic_cast<const HeldObject*>(object.get());
      if (held == nullptr)
        invalid("the elements of this ", type_string(tensor), " have no form in Python");
      values.append(held->value());
    }
    return values;
  });
  module.def("is_on_host", [](const Tensor& tensor) { return !device_memory(tensor); });
  module.def("can_share_writably", [](const Tensor& tensor) {
    return !tensor.is_read_only() &&
           std::ranges::all_of(tensor.strides(), [](int64_t stride) { return stride >= 0; });
  });
}

}  // namespace

void bind_tensor(nb::module_& module) {
  bind_tensor_class(module);
  bind_variable_class(module);
  bind_raw_access(module);
}

}  // namespace tenon::python
