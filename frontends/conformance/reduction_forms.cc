// Reductions, scans and sorts, and the composites that work along rows.
#include "core/error.h"
#include "frontends/conformance/forms.h"

namespace tenon::conformance {
namespace {

using enum Accuracy;
using enum Fill;

// It works along the symbol n, and leaves m alone.
Form along(const char* op, const std::string& name, const Operand& operand,
           const std::string& attrs, Accuracy accuracy) {
  return {.op = op,
          .name = name,
          .operands = {operand},
          .text = attrs,
          .symbols = "mn",
          .sizes = {{11, 37}, {1, 1}, {0, 5}, {3, 0}, {4, 256}, {3, 1031}},
          .accuracy = accuracy,
          .terms = "n"};
}

Form large(Form form) {
  form.sizes.insert(form.sizes.end(), {{1, kLarge}, {kLarge, 2}});
  return form;
}

Form basic(Form form) {
  form.is_basic = true;
  return large(std::move(form));
}

void add_reductions(const std::string& kind, Fill fill, Accuracy accuracy,
                    std::vector<Form>& forms) {
  const auto with_kind = [&](const char* op, const char* name, const char* dims, const char* rest) {
    return along(op, kind + name, {dims, fill}, cat("kind = \"", kind, "\", ", rest), accuracy);
  };
  forms.push_back(basic(with_kind("Reduce", "", "m, n", "axes = [1]")));
  forms.push_back(large(with_kind("Reduce", "_first_axis", "n, m", "axes = [0]")));
  forms.push_back(basic(with_kind("Scan", "", "m, n", "axis = 1")));
  forms.push_back(with_kind("Scan", "_middle_axis", "2, 1, n, m", "axis = 2"));
  if (kind != "sum" && kind != "max") return;
  forms.push_back(with_kind("Reduce", "_apart", "3, m, n, 2", "axes = [0, 2]"));
  forms.back().terms = "3, n";
  forms.push_back(with_kind("Reduce", "_all", "m, n", "axes = [0, 1]"));
  forms.back().terms = "m, n";
  forms.push_back(with_kind("Reduce", "_no_axes", "m, n", "axes = []"));
}

// The mean of no integers is a division by zero.
Form mean(const char* name, const char* dims, const char* axes) {
  Form form = along("Mean", name, {dims}, axes, kSum);
  std::erase(form.sizes, Ints{3, 0});
  form.terms = "1";
  return form;
}

void add_layer_norms(std::vector<Form>& forms) {
  const auto norm = [](const char* name, const std::vector<Operand>& operands, const char* attrs) {
    Form form = along("LayerNorm", name, {}, attrs, kFormula);
    form.operands = operands;
    form.terms = "16";
    return form;
  };
  // The epsilon is large enough to show in the result.
  forms.push_back(basic(norm("plain", {{"m, n", kWide}, {"n"}, {"n"}}, "epsilon = 0.5")));
  forms.push_back(norm("bare", {{"2, m, n", kWide}}, "epsilon = 1e-5"));
  forms.push_back(norm("scale", {{"m, n", kWide}, {"n"}}, "epsilon = 1e-5"));
  forms.push_back(norm("shift", {{"m, n", kWide}, {"", kAbsent}, {"n"}}, "epsilon = 1e-5"));
  forms.push_back(norm("constant",
                       {{"m, n, 24", kPositive}, {"24", kUnit, true}, {"24", kUnit, true}},
                       "epsilon = 1e-12"));
}

}  // namespace

std::vector<Form> reduction_forms() {
  std::vector<Form> forms;
  add_reductions("sum", kUnit, kSum, forms);
  add_reductions("prod", kNearOne, kRelative, forms);
  add_reductions("min", kWide, kExact, forms);
  add_reductions("max", kWide, kExact, forms);

  forms.push_back(basic(mean("last_axis", "m, n", "axes = [1]")));
  forms.push_back(mean("middle_axes", "m, n, 3, 5", "axes = [1, 2]"));

  forms.push_back(basic(along("ArgSort", "ascending", {"m, n", kFew}, "axis = 1", kExact)));
  forms.push_back(along("ArgSort", "distinct", {"m, n", kWide}, "axis = 1", kExact));
  forms.push_back(
      along("ArgSort", "descending", {"n, m", kFew}, "axis = 0, descending = true", kExact));
  forms.push_back(basic(along("ArgTop", "few", {"m, n", kWide},
                              "axis = 1, count = [min(n, 5)], descending = true", kExact)));
  forms.push_back(
      along("ArgTop", "half", {"n, m", kFew}, "axis = 0, count = [div(n + 1, 2)]", kExact));

  for (const auto& [op, accuracy] : {std::pair("Softmax", kRelative), {"LogSoftmax", kFormula}}) {
    forms.push_back(basic(along(op, "last_axis", {"m, n"}, "axis = 1", accuracy)));
    forms.push_back(along(op, "middle_axis", {"2, 1, n, m"}, "axis = 2", accuracy));
    // Without terms it gets the largest numbers, which overflow unless the maximum is taken out.
    forms.push_back(along(op, "extremes", {"m, n", kWide}, "axis = 1", kFormula));
    forms.back().terms = "";
    forms.back().sizes = {{299, 3}};
  }
  add_layer_norms(forms);
  return forms;
}

}  // namespace tenon::conformance
