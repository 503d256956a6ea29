#include "frontends/libtensorflow/op_outputs.h"

#include <unordered_map>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "core/error.h"

namespace tenon::capi {
namespace {

using tensorflow::DTypes;
using tensorflow::NodeDef;
using tensorflow::Strings;

constexpr int64_t kMaxListLength = 1 << 20;

// An output is a type's number, or the attribute that holds one type or several, with its default
// after '='. '&' before it makes a _REF type, and "*N" after it a list of the length in N.
struct Group {
  const char* outputs;
  const char* ops;
};

constexpr Group kGroups[] = {
#include "frontends/libtensorflow/op_outputs.inc"
};

Strings words(const char* text) { return absl::StrSplit(text, ' ', absl::SkipEmpty()); }

void append_types(const NodeDef& node, const std::string& output, DTypes& types) {
  const bool is_reference = output[0] == '&';
  const std::pair<std::string, std::string> type_and_length =
      absl::StrSplit(output.substr(is_reference ? 1 : 0), '*');
  const std::pair<std::string, std::string> name_and_default =
      absl::StrSplit(type_and_length.first, '=');
  const auto& [attribute, otherwise] = name_and_default;
  if (node.find<tensorflow::EmptyList>(attribute) != nullptr) return;
  if (const auto* list = node.find<DTypes>(attribute)) {
    types.insert(types.end(), list->begin(), list->end());
    return;
  }
  const std::string& number = absl::ascii_isdigit(attribute[0]) ? attribute : otherwise;
  DType dtype = number.empty() ? DType::invalid : static_cast<DType>(std::stoi(number));
  if (const auto* given = node.find<DType>(attribute)) dtype = *given;
  const auto* length = node.find<int64_t>(type_and_length.second);
  if (length != nullptr && (*length < 0 || *length > kMaxListLength))
    invalid(describe(node), " cannot have ", *length, " outputs");
  types.insert(types.end(), length != nullptr ? *length : 1,
               is_reference ? ref_dtype(dtype) : dtype);
}

}  // namespace

std::optional<DTypes> output_types(const NodeDef& node) {
  static const auto* const outputs = [] {
    auto* table = new std::unordered_map<std::string, const char*>;
    for (const Group& group : kGroups) {
      for (std::string& op : words(group.ops)) table->emplace(std::move(op), group.outputs);
    }
    return table;
  }();
  const auto found = outputs->find(node.op);
  if (found == outputs->end()) return std::nullopt;
  DTypes types;
  for (const std::string& output : words(found->second)) append_types(node, output, types);
  return types;
}

}  // namespace tenon::capi
