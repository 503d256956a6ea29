#include "frontends/conformance/forms.h"

#include <algorithm>

#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "core/error.h"

namespace tenon::conformance {

std::vector<Form> op_forms(bool channels_last) {
  std::vector<Form> forms = window_forms(channels_last);
  for (const auto family : {elementwise_forms, movement_forms, reduction_forms, product_forms})
    std::ranges::move(family(), std::back_inserter(forms));
  std::ranges::move(quantized_forms(channels_last), std::back_inserter(forms));
  return forms;
}

const std::vector<DType>& case_dtypes() {
  static const std::vector<DType> all = [] {
    std::vector<DType> types = {float32, float16, bfloat16, float64, int32, int64};
    for (const DTypeInfo& type : dtypes()) {
      const bool reaches_plugins = type.bits > 0 || type.dtype == DType::string;
      if (reaches_plugins && !is_ref(type.dtype) && std::ranges::count(types, type.dtype) == 0)
        types.push_back(type.dtype);
    }
    return types;
  }();
  return all;
}

std::string input_name(size_t position) { return {static_cast<char>('a' + position)}; }

std::string graph_text(const Form& form, DType dtype) {
  std::string text = "tenon_graph 1\n";
  std::vector<std::string> operands;
  for (size_t i = 0; i < form.operands.size(); ++i) {
    const Operand& operand = form.operands[i];
    if (operand.fill == Fill::kAbsent) {
      operands.emplace_back("_");
      continue;
    }
    text += cat("input %", input_name(i), ": ",
                name(operand.dtype == DType::invalid ? dtype : operand.dtype), "[", operand.dims,
                "]", operand.is_constant ? "  # constant\n" : "\n");
    if (operand.fill != Fill::kUnused) operands.push_back("%" + input_name(i));
  }
  if (form.op.empty()) {
    text += form.text;
  } else {
    text += cat("%y = ", form.op, "(", join(operands), ")",
                form.text.empty() ? "" : " {" + form.text + "}", "\nreturn %y");
  }
  return absl::StrReplaceAll(text, {{"@", std::string(name(dtype))}});
}

Ints dims_at(const Form& form, std::string_view dims, const Ints& sizes) {
  Ints values;
  for (const absl::string_view dim :
       absl::StrSplit(std::string(dims), absl::ByAnyChar(", "), absl::SkipEmpty())) {
    const size_t symbol = form.symbols.find(dim[0]);
    values.push_back(symbol != std::string::npos ? sizes.at(symbol) : std::stoll(std::string(dim)));
  }
  return values;
}

std::string image_dims(bool channels_last, const std::string& batch, const std::string& spatial,
                       const std::string& channels) {
  return channels_last ? cat(batch, ", ", spatial, ", ", channels)
                       : cat(batch, ", ", channels, ", ", spatial);
}

}  // namespace tenon::conformance
