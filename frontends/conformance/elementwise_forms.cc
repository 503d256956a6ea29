#include <array>

#include "core/error.h"
#include "frontends/conformance/forms.h"

namespace tenon::conformance {
namespace {

using enum Accuracy;
using enum Fill;

struct Function {
  const char* op;
  Accuracy accuracy;
  Fill first;
  Fill second = kAbsent;
  const char* attrs = "";
};

constexpr auto kFunctions = std::to_array<Function>({
    {"Neg", kExact, kWide},
    {"Abs", kExact, kWide},
    {"Sign", kExact, kFew},
    {"Not", kExact, kWide},
    {"Floor", kExact, kWide},
    {"Ceil", kExact, kWide},
    {"Round", kExact, kWide},
    {"Imag", kExact, kWide},
    {"Sqrt", kRelative, kPositive},
    {"Exp", kRelative, kWide},
    {"Log", kRelative, kPositive},
    {"Tanh", kRelative, kWide},
    {"Erf", kRelative, kWide},
    {"Sin", kRelative, kWide},
    {"Cos", kRelative, kWide},
    {"Relu", kExact, kWide},
    {"Clip", kExact, kWide, kAbsent, "min = -1.5, max = 6"},
    {"Sigmoid", kFormula, kWide},
    {"Swish", kFormula, kWide},
    {"Gelu", kFormula, kWide},
    {"GeluTanh", kFormula, kWide},
    {"Erfc", kFormula, kWide},
    {"Add", kExact, kWide, kWide},
    {"Sub", kExact, kWide, kWide},
    {"Mul", kExact, kWide, kWide},
    {"Div", kRelative, kWide, kDivisor},
    {"Rem", kExact, kWide, kDivisor},
    {"Pow", kRelative, kPositive, kFew},
    {"Min", kExact, kWide, kWide},
    {"Max", kExact, kWide, kWide},
    {"And", kExact, kWide, kWide},
    {"Or", kExact, kWide, kWide},
    {"Xor", kExact, kWide, kWide},
    {"ShiftLeft", kExact, kWide, kShift},
    {"ShiftRight", kExact, kWide, kShift},
    {"Equal", kExact, kFew, kFew},
    {"Less", kExact, kFew, kFew},
    {"LessEqual", kExact, kFew, kFew},
    {"Complex", kExact, kWide, kWide},
    {"Threefry", kExact, kWide, kWide},
});

// The first holds every pair of special values.
Form plain(const std::string& op, std::vector<Operand> operands, const std::string& attrs = "") {
  return {.op = op,
          .name = "plain",
          .operands = std::move(operands),
          .text = attrs,
          .symbols = "mn",
          .sizes = {{29, 31}, {1, 1}, {0, 5}, {3, 0}, {4, 64}, {1, kLarge}, {kLarge, 1}},
          .is_basic = true};
}

// The same op on operands of other dimensions.
Form reshaped(Form form, const char* name, const std::vector<const char*>& dims) {
  form.name = name;
  form.is_basic = false;
  for (size_t i = 0; i < dims.size(); ++i) form.operands[i].dims = dims[i];
  form.sizes = {{29, 31}, {1, 1}, {0, 5}, {257, 3}};
  return form;
}

Form scalar(const Form& form) {
  Form result = reshaped(form, "scalar", std::vector<const char*>(form.operands.size(), ""));
  result.symbols = "";
  result.sizes = {{}};
  return result;
}

void add_function(const Function& function, std::vector<Form>& forms) {
  Form form = plain(function.op, {{"m, n", function.first}}, function.attrs);
  form.accuracy = function.accuracy;
  if (function.second != kAbsent) form.operands.push_back({"m, n", function.second});
  forms.push_back(form);
  forms.push_back(scalar(form));
  if (function.second == kAbsent) return;
  forms.push_back(reshaped(form, "broadcast", {"m, 1, 3", "n, 1"}));
  forms.push_back(reshaped(form, "constant", {"m, n, 5", "5"}));
  forms.back().operands[1].is_constant = true;
  if (form.op == "Sub") forms.push_back(reshaped(form, "scalar_first", {"", "m, n"}));
  if (form.op == "Mul") forms.push_back(reshaped(form, "scalar_second", {"m, n", ""}));
  if (form.op == "Add")
    forms.push_back(reshaped(form, "rank_7", {"2, 1, m, 1, 3, 1, 2", "2, 1, n, 1, 2, 2"}));
}

// Every type to and from a float and an integer, and the pairs that have rules of their own.
void add_casts(std::vector<Form>& forms) {
  const auto add = [&](DType from, DType to) {
    Form form = plain("Cast", {{"m, n", kWide}}, cat("to = ", name(to)));
    form.name = cat("to_", name(to));
    form.only = from;
    forms.push_back(form);
  };
  const auto is_hub = [](DType dtype) { return dtype == float32 || dtype == int64; };
  for (const DType from : case_dtypes()) {
    for (const DType to : case_dtypes()) {
      if (from == to || from == DType::string || to == DType::string) continue;
      if (is_hub(from) || is_hub(to)) add(from, to);
    }
  }
  add(float64, float16);
  add(float64, int32);
  add(float16, bfloat16);
  add(bfloat16, float16);
  add(float16, uint8);
  add(int8, uint32);
  add(uint8, int32);
  add(int32, bool_);
  add(complex64, complex128);
  forms.push_back(scalar(plain("Cast", {{"", kWide}}, "to = int32")));
}

void add_bit_casts(std::vector<Form>& forms) {
  for (const auto& [from, to] :
       {std::pair(float32, int32), {float64, uint64}, {bfloat16, uint16}, {int4, uint4}}) {
    forms.push_back(plain("BitCast", {{"m, n", kWide}}, cat("to = ", name(to))));
    forms.back().name = cat("to_", name(to));
    forms.back().only = from;
  }
}

}  // namespace

std::vector<Form> elementwise_forms() {
  std::vector<Form> forms;
  for (const Function& function : kFunctions) add_function(function, forms);
  const Form select = plain("Select", {{.dims = "m, n", .dtype = bool_}, {"m, n"}, {"m, n"}});
  forms.push_back(select);
  forms.push_back(scalar(select));
  forms.push_back(reshaped(select, "broadcast", {"m, 1", "n", ""}));
  forms.push_back(
      reshaped(plain("Clip", {{"", kWide}}, "min = -inf, max = 0.25"), "open_below", {"m, n"}));
  add_casts(forms);
  add_bit_casts(forms);
  return forms;
}

}  // namespace tenon::conformance
