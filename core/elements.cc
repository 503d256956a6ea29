#include "core/elements.h"

#include <array>
#include <charconv>

#include "core/error.h"
#include "tenon/plugin/scalar.h"

namespace tenon {
namespace {

using plugin::convert;

// Calls `visitor` with a reference to the element.
template <typename Visitor>
void visit_element(const Tensor& tensor, int64_t index, const Visitor& visitor) {
  const bool known = plugin::visit_scalar_type(
      static_cast<TenonDType>(tensor.dtype()),
      [&]<typename T>(T) { visitor(static_cast<T*>(tensor.data())[index]); });
  if (!known) unimplemented("there is no arithmetic on ", name(tensor.dtype()));
}

template <typename To>
To read(const Tensor& tensor, int64_t index) {
  To result{};
  visit_element(tensor, index, [&](auto element) { result = convert<To>(element); });
  return result;
}

template <typename From>
void write(const Tensor& tensor, int64_t index, From value) {
  visit_element(tensor, index, [&]<typename T>(T& element) { element = convert<T>(value); });
}

// The type through which `T` is printed and parsed.
template <typename T>
using Printed = std::conditional_t<std::is_class_v<T>, float,
                                   std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>>;

template <typename T>
std::string format_number(T value) {
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value).ptr};
}

}  // namespace

double element_as_double(const Tensor& tensor, int64_t index) {
  return read<double>(tensor, index);
}

int64_t element_as_int(const Tensor& tensor, int64_t index) { return read<int64_t>(tensor, index); }

void set_element(const Tensor& tensor, int64_t index, double value) { write(tensor, index, value); }

void set_element(const Tensor& tensor, int64_t index, int64_t value) {
  write(tensor, index, value);
}

Tensor scalar_tensor(DType dtype, double value) {
  Tensor tensor = unwrap(Tensor::allocate(dtype, {}));
  set_element(tensor, 0, value);
  return tensor;
}

std::string format_element(const Tensor& tensor, int64_t index) {
  std::string text;
  visit_element(tensor, index,
                [&]<typename T>(T element) { text = format_number(convert<Printed<T>>(element)); });
  return text;
}

void parse_element(const Tensor& tensor, int64_t index, std::string_view text) {
  visit_element(tensor, index, [&]<typename T>(T& element) {
    Printed<T> value{};
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc() || end != text.data() + text.size()) {
      invalid("'", text, "' is not a value of type ", name(tensor.dtype()));
    }
    element = convert<T>(value);
  });
}

std::string format_double(double value) { return format_number(value); }

bool has_arithmetic(DType dtype) {
  return plugin::visit_scalar_type(static_cast<TenonDType>(dtype), [](auto) {});
}

}  // namespace tenon
