// Tensors as text for people.
#include <ostream>

#include "core/elements.h"
#include "core/error.h"
#include "core/tensor_parts.h"

namespace tenon {
namespace {

constexpr int64_t kMaxShownInFull = 1000;
constexpr int64_t kShownAtEachEnd = 3;

std::string axis_text(const Tensor& tensor, int axis, int64_t first) {
  if (axis == tensor.rank()) return format_element(tensor, first);
  const int64_t count = tensor.dim(axis);
  const bool cut = tensor.size() > kMaxShownInFull && count > 2 * kShownAtEachEnd;
  std::vector<std::string> items;
  for (int64_t i = 0; i < count; ++i) {
    if (cut && i == kShownAtEachEnd) {
      items.emplace_back("...");
      i = count - kShownAtEachEnd;
    }
    items.push_back(axis_text(tensor, axis + 1, first + i * tensor.strides()[axis]));
  }
  return cat("{", join(items), "}");
}

}  // namespace

std::string type_string(const Tensor& tensor) {
  if (!tensor) return "no tensor";
  const auto text = [](int64_t dim) { return dim < 0 ? "?" : cat(dim); };
  return cat(name(tensor.dtype()), "[", join(layout_of(tensor).shape, text), "]");
}

std::string to_string(const Tensor& tensor) {
  if (!tensor) return type_string(tensor);
  if (tensor.is_symbolic()) return "symbolic " + type_string(tensor);
  if (tensor.size() == 0) return type_string(tensor) + "{}";
  const StatusOr<Tensor> readable = tensor.to_host();
  if (!readable.ok()) return cat(type_string(tensor), " (", readable.status().message(), ")");
  const std::string values = axis_text(*readable, 0, 0);
  return type_string(tensor) + (tensor.rank() == 0 ? cat("{", values, "}") : values);
}

std::ostream& operator<<(std::ostream& out, const Tensor& tensor) {
  return out << to_string(tensor);
}

}  // namespace tenon
