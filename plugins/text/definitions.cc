#include "plugins/text/definitions.h"

#include <algorithm>

namespace tenon::text {
namespace {

constexpr size_t kMaxQuoted = 200;

std::string name_of(TenonDType dtype) {
#define TENON_NAME(NAME, number, bits, kind) \
  if (dtype == (number)) return "DT_" #NAME;
  TENON_DTYPES(TENON_NAME)
#undef TENON_NAME
  return std::to_string(dtype);
}

}  // namespace

void invalid(const std::string& message) { throw plugin::Error(TENON_INVALID_ARGUMENT, message); }

std::string quoted(std::string_view text) {
  std::string result = "'";
  // A message ends at its first NUL, and must be valid UTF-8 whatever the text is.
  for (const unsigned char byte : text.substr(0, kMaxQuoted)) {
    constexpr std::string_view kDigits = "0123456789abcdef";
    if (byte >= ' ' && byte <= '~') {
      result += static_cast<char>(byte);
    } else {
      result += {'\\', 'x', kDigits[byte >> 4], kDigits[byte & 15]};
    }
  }
  return result + (text.size() > kMaxQuoted ? "...'" : "'");
}

std::string_view stripped(std::string_view text) {
  text = text.substr(0, text.find_last_not_of(kWhitespace) + 1);
  return text.substr(std::min(text.find_first_not_of(kWhitespace), text.size()));
}

Operand expect(const Node& node, int input, std::initializer_list<TenonDType> dtypes, int rank) {
  const Operand operand = node.input(input);
  const std::string subject = "input " + std::to_string(input) + " must ";
  if (std::ranges::count(dtypes, operand.dtype()) == 0) {
    std::string names;
    for (const TenonDType dtype : dtypes) names += (names.empty() ? "" : " or ") + name_of(dtype);
    invalid(subject + "be " + names + ", not " + name_of(operand.dtype()));
  }
  if (rank != kAnyRank && operand.rank() != rank) {
    invalid(subject + "have rank " + std::to_string(rank) + ", not " +
            std::to_string(operand.rank()));
  }
  return operand;
}

TenonType shaped(TenonDType dtype, plugin::Dims dims) {
  TenonType type{.dtype = dtype, .rank = static_cast<int32_t>(dims.size())};
  std::ranges::copy(dims, type.dims);
  return type;
}

TenonType counted(TenonDType dtype, const Node& node, int input) {
  return shaped(dtype, {expect(node, input, {TENON_DT_INT64}, 0).constant<int64_t>(), 1});
}

void expect_total(std::span<const int64_t> lengths, int64_t total) {
  int64_t rest = total;
  for (const int64_t length : lengths) {
    if (length < 0) invalid("a row has the length " + std::to_string(length));
    if (rest >= 0) rest -= length;
  }
  if (rest != 0) invalid("the lengths of the rows do not add up to " + std::to_string(total));
}

TenonOp Definition::op() const {
  return {.name = name,
          .num_inputs = num_inputs,
          .num_outputs = num_outputs,
          .num_attrs = static_cast<int32_t>(attrs.size()),
          .attrs = attrs.data(),
          .size_inputs = size_inputs};
}

TenonKernel Definition::kernel() const {
  return {.op = name, .name = "text", .flags = TENON_KERNEL_EMPTY_INPUTS | TENON_KERNEL_HOST_WORK};
}

}  // namespace tenon::text
