#include "core/elements.h"

#include <array>
#include <charconv>

#include "core/error.h"
#include "core/graph/quote.h"
#include "tenon/plugin/elements.h"

namespace tenon {
namespace {

using plugin::convert_element;

template <typename Visitor>
void visit_type(const Tensor& tensor, const Visitor& visitor) {
  if (!plugin::visit_element_type(as_datatype_enum(tensor.dtype()), visitor)) {
    invalid("expected numbers, got ", name(tensor.dtype()));
  }
}

template <typename To>
To read(const Tensor& tensor, int64_t index) {
  To result{};
  visit_type(tensor, [&]<typename T>(T) {
    result = convert_element<To>(plugin::load_element<T>(tensor.data(), index));
  });
  return result;
}

template <typename From>
void write(const Tensor& tensor, int64_t index, From value) {
  visit_type(tensor, [&]<typename T>(T) {
    plugin::store_element(tensor.data(), index, convert_element<T>(value));
  });
}

// The type through which a real `T` is printed and parsed.
template <typename T>
using Printed = std::conditional_t<plugin::IsSmallInt<T> || std::is_same_v<T, bool>, int8_t,
                                   std::conditional_t<std::is_class_v<T>, float, T>>;

template <typename T>
std::string format_number(T value) {
  if constexpr (plugin::IsComplex<T>) {
    return cat(format_number(value.real()), std::signbit(value.imag()) ? "" : "+",
               format_number(value.imag()), "j");
  } else {
    std::array<char, 32> text{};
    char* const begin = text.data();
    return {begin,
            std::to_chars(begin, begin + text.size(), convert_element<Printed<T>>(value)).ptr};
  }
}

}  // namespace

bool is_real(DType dtype) { return info(dtype).bits != 0 && !is_complex(dtype) && !is_ref(dtype); }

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
  if (tensor.dtype() == DType::string) {
    const TenonString& text = static_cast<const TenonString*>(tensor.data())[index];
    return quote({text.data, text.size});
  }
  if (info(tensor.dtype()).bits == 0) {
    const Object* object = static_cast<Object**>(tensor.data())[index];
    return object != nullptr ? object->to_string() : "null";
  }
  std::string text;
  visit_type(tensor, [&]<typename T>(T) {
    text = format_number(plugin::load_element<T>(tensor.data(), index));
  });
  return text;
}

void parse_element(const Tensor& tensor, int64_t index, std::string_view text) {
  visit_type(tensor, [&]<typename T>(T) {
    Printed<T> value{};
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc() || end != text.data() + text.size()) {
      invalid("'", text, "' is not a value of type ", name(tensor.dtype()));
    }
    plugin::store_element(tensor.data(), index, convert_element<T>(value));
  });
}

std::string format_double(double value) { return format_number(value); }

}  // namespace tenon
