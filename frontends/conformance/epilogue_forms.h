// Makes the forms of FusedMatMul and FusedConv from those of MatMul and Conv.
#pragma once

#include "absl/strings/ascii.h"
#include "core/error.h"
#include "frontends/conformance/forms.h"

namespace tenon::conformance {

// `extras` are the bias and the residual.
inline Form fused(Form form, const std::string& name, const std::vector<Operand>& extras,
                  const std::string& activation) {
  form.op = "Fused" + form.op;
  form.name = name;
  form.accuracy = Accuracy::kFormula;
  form.operands.insert(form.operands.end(), extras.begin(), extras.end());
  form.text += cat(form.text.empty() ? "" : ", ", "activation = \"", activation, "\"",
                   activation == "Clip" ? ", min = -0.5, max = 1.5" : "");
  return form;
}

// Each stage alone, and all together. `result` has the dimensions of the product.
inline void add_epilogues(const Form& form, const std::string& result, const Operand& bias,
                          std::vector<Form>& forms) {
  const std::string prefix = bias.is_constant ? "constant_" : "";
  forms.push_back(fused(form, prefix + "bias", {bias}, ""));
  forms.back().is_basic = !bias.is_constant;
  forms.push_back(fused(form, prefix + "residual", {{"", Fill::kAbsent}, {result}}, ""));
  for (const char* activation : {"Relu", "Clip", "Sigmoid", "Swish", "Tanh", "Gelu", "GeluTanh"})
    forms.push_back(fused(form, prefix + absl::AsciiStrToLower(activation), {}, activation));
  forms.push_back(fused(form, prefix + "all_stages", {bias, {result}}, "Relu"));
}

}  // namespace tenon::conformance
