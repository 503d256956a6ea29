#include "core/ops/assertion.h"

#include <algorithm>

#include "core/elements.h"
#include "core/error.h"
#include "core/ops/ops.h"

namespace tenon {
namespace {

std::string excerpt(const Tensor& tensor, int64_t shown) {
  const bool is_text = tensor.dtype() == DType::string;
  if (!is_text && !is_real(tensor.dtype())) return type_string(tensor);
  const std::vector<std::string_view> strings = tensor.strings();
  const int64_t count = shown < 0 ? tensor.size() : std::min(shown, tensor.size());
  std::string text;
  for (int64_t i = 0; i < count; ++i)
    text += cat(i > 0 ? " " : "", is_text ? std::string(strings[i]) : format_element(tensor, i));
  return count < tensor.size() ? text + "..." : text;
}

}  // namespace

void add_assert(Value condition, const std::string& message, const Values& data, int64_t shown) {
  Values operands = {reshape(condition, {})};
  if (condition.dtype() == DType::bool_ && scalar_literal(operands[0]) == 1.0) return;
  operands.insert(operands.end(), data.begin(), data.end());
  emit("Assert", operands, {{"message", message}, {"shown", shown}});
}

void run_assert(const Node& node, std::span<const Tensor> operands) {
  if (element_as_int(unwrap(operands[0].to_host()), 0) != 0) return;
  std::string message = node.attr<std::string>("message");
  for (const Tensor& tensor : operands.subspan(1))
    message += cat(" [", excerpt(unwrap(tensor.to_host()), node.attr<int64_t>("shown")), "]");
  invalid(message);
}

}  // namespace tenon
