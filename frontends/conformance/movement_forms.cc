#include "core/error.h"
#include "frontends/conformance/forms.h"

namespace tenon::conformance {
namespace {

using enum Fill;

// On the symbols m and n.
Form movement(const char* op, const char* name, std::vector<Operand> operands, const char* attrs) {
  return {.op = op,
          .name = name,
          .operands = std::move(operands),
          .text = attrs,
          .symbols = "mn",
          .sizes = {{17, 35}, {1, 1}, {0, 5}, {3, 0}, {64, 32}}};
}

Form basic(Form form) {
  form.is_basic = true;
  form.sizes.insert(form.sizes.end(), {{1, kLarge}, {kLarge, 2}});
  return form;
}

// On k indices into n rows, of m elements each.
Form indexed(const char* op, const std::string& name, std::vector<Operand> operands,
             const std::string& attrs) {
  return {.op = op,
          .name = name,
          .operands = std::move(operands),
          .text = attrs,
          .symbols = "nmk",
          .sizes = {{13, 7, 19}, {1, 1, 1}, {5, 3, 0}, {5, 0, 3}, {32, 64, 8}},
          .bound = "n"};
}

Form basic_indexed(Form form) {
  form.is_basic = true;
  form.sizes.insert(form.sizes.end(), {{kLarge, 1, kLarge}, {2, kLarge, 2}});
  return form;
}

Operand indices(const char* dims, DType dtype = int64) { return {dims, kIndex, false, dtype}; }

void add_gathers(std::vector<Form>& forms) {
  forms.push_back(basic_indexed(indexed("Gather", "rows", {{"n, m"}, indices("k")}, "axis = 0")));
  forms.push_back(indexed("Gather", "int32", {{"n, m"}, indices("k", int32)}, "axis = 0"));
  forms.push_back(indexed("Gather", "last_axis", {{"m, n"}, indices("k")}, "axis = 1"));
  forms.push_back(indexed("Gather", "middle_axis", {{"3, n, m"}, indices("k, 2")}, "axis = 1"));
  forms.push_back(indexed("Gather", "scalar_index", {{"n, m, k"}, indices("")}, "axis = 0"));
  Form table = indexed("Gather", "constant", {{"50, 24", kUnit, true}, indices("n, m, k")}, "");
  table.bound = "50";
  table.sizes.pop_back();
  forms.push_back(table);
}

void add_scatters(std::vector<Form>& forms) {
  const std::vector<Operand> operands = {{"n, m"}, indices("k"), {"k, m"}};
  forms.push_back(basic_indexed(indexed("Scatter", "replace", operands, "")));
  forms.push_back(indexed("Scatter", "int32", {{"n, m"}, indices("k, 2", int32), {"k, 2, m"}}, ""));
  for (const std::string kind : {"sum", "prod", "min", "max"}) {
    Form form = indexed("Scatter", kind, operands, cat("kind = \"", kind, "\""));
    form.terms = "k";
    if (kind == "sum" || kind == "prod") form.accuracy = Accuracy::kFormula;
    forms.push_back(form);
  }
}

}  // namespace

std::vector<Form> movement_forms() {
  std::vector<Form> forms;
  forms.push_back(basic(movement("Transpose", "matrix", {{"m, n"}}, "perm = [1, 0]")));
  forms.push_back(movement("Transpose", "heads", {{"2, m, 3, n"}}, "perm = [0, 2, 1, 3]"));
  forms.push_back(movement("Transpose", "rotation", {{"2, 3, m, n"}}, "perm = [0, 2, 3, 1]"));
  forms.push_back(
      movement("Transpose", "rank_6", {{"2, m, 1, 3, n, 2"}}, "perm = [4, 2, 5, 0, 3, 1]"));

  forms.push_back(
      basic(movement("Broadcast", "rows", {{"n"}, {"m, 0", kUnused}}, "shape = [m, n]")));
  forms.push_back(movement("Broadcast", "inner", {{"m, 1, n, 1"}}, "shape = [2, m, 3, n, 5]"));
  forms.push_back(movement("Broadcast", "scalar", {{""}, {"m, n, 0", kUnused}}, "shape = [m, n]"));

  forms.push_back(basic(movement("Slice", "strided", {{"m, n"}},
                                 "starts = [0, 1], sizes = [m, div(n, 2)], steps = [1, 2]")));
  forms.push_back(
      movement("Slice", "reversed", {{"m, n"}},
               "starts = [m - 1, n - 1], sizes = [m, div(n + 2, 3)], steps = [-1, -3]"));
  forms.push_back(movement("Slice", "block", {{"5, m, n, 9"}},
                           "starts = [1, 0, 0, 2], sizes = [3, m, n, 6], steps = [1, 1, 1, 1]"));

  forms.push_back(
      basic(movement("Concat", "last_axis", {{"m, n"}, {"m, 1"}, {"m, n"}}, "axis = 1")));
  forms.push_back(movement("Concat", "first_axis", {{"m, n"}, {"3, n"}}, "axis = 0"));
  forms.push_back(movement("Concat", "constant",
                           {{"2, 1, 3", kUnit, true}, {"2, m, 3"}, {"2, n, 3"}}, "axis = 1"));
  forms.push_back(movement("Concat", "many", std::vector<Operand>(9, {"m, n"}), "axis = 0"));

  forms.push_back(
      basic(movement("Pad", "uneven", {{"m, n"}, {""}}, "low = [0, 2], high = [1, 0]")));
  forms.push_back(movement("Pad", "constant", {{"2, m, n"}, {"", kUnit, true}},
                           "low = [1, 0, m], high = [0, 3, 1]"));

  forms.push_back({.op = "Iota",
                   .name = "plain",
                   .operands = {{"n, 0", kUnused}},
                   .text = "size = [n]",
                   .symbols = "n",
                   .sizes = {{37}, {1}, {0}, {256}, {kLarge}},
                   .is_basic = true,
                   .only = int64});
  add_gathers(forms);
  add_scatters(forms);
  return forms;
}

}  // namespace tenon::conformance
