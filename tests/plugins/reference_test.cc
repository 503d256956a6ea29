// The primitives on values worked out from docs/ops.md. Every device must give these exactly.
#include "tests/support/models.h"

namespace tenon::test {
namespace {

struct Case {
  std::string op;
  std::vector<std::string> inputs;
  std::string attrs;
  std::string expected;
};

// The operands are fed, so that a kernel computes the result and not the folding of sizes.
Tensor compute(const Case& test, const std::string& device) {
  std::string text;
  std::vector<std::string> names;
  std::vector<Tensor> inputs;
  for (const std::string& input : test.inputs) {
    names.push_back(cat("%x", names.size()));
    text +=
        cat("input ", names.back(), ": ", type_string(inputs.emplace_back(tensor_of(input))), " ");
  }
  return run(
      model_of(cat(text, "%y = ", test.op, "(", join(names), ") {", test.attrs, "} return %y"),
               {.device = device}),
      inputs);
}

void expect_all(const std::vector<Case>& cases) {
  for (const char* device : {"REFERENCE", "CPU"}) {
    for (const Case& test : cases) {
      EXPECT_TRUE(is_close(compute(test, device), tensor_of(test.expected)))
          << test.op << " on " << device;
    }
  }
}

TEST(Primitives, IntegersWrapAndTruncate) {
  expect_all({
      {"Add", {"int8[2]{127, -128}", "int8[2]{1, -1}"}, "", "int8[2]{-128, 127}"},
      {"Mul", {"uint16[]{65535}", "uint16[]{65535}"}, "", "uint16[]{1}"},
      {"Abs", {"int8[2]{-128, -3}"}, "", "int8[2]{-128, 3}"},
      {"Div",
       {"int64[3]{-7, 7, 9007199254740993}", "int64[3]{2, -2, 1}"},
       "",
       "int64[3]{-3, -3, 9007199254740993}"},
      {"Div", {"int32[]{-2147483648}", "int32[]{-1}"}, "", "int32[]{-2147483648}"},
      {"Rem", {"int32[3]{-7, 7, -2147483648}", "int32[3]{2, -2, -1}"}, "", "int32[3]{-1, 1, 0}"},
      {"Pow", {"int32[4]{2, 2, -1, 0}", "int32[4]{10, -1, -3, 0}"}, "", "int32[4]{1024, 0, -1, 1}"},
      {"ShiftLeft", {"uint8[3]{3, 3, 3}", "uint8[3]{1, 7, 8}"}, "", "uint8[3]{6, 128, 0}"},
      {"ShiftRight", {"int16[3]{-8, -8, 8}", "int16[3]{1, 99, -1}"}, "", "int16[3]{-4, -1, 0}"},
      {"Not", {"uint8[]{1}"}, "", "uint8[]{254}"},
      {"Not", {"bool[2]{0, 1}"}, "", "bool[2]{1, 0}"},
      {"Less", {"uint64[]{1}", "uint64[]{18446744073709551615}"}, "", "bool[]{1}"},
  });
}

TEST(Primitives, SpecialFloats) {
  expect_all({
      {"Max", {"float32[3]{nan, 1, 1}", "float32[3]{1, nan, 2}"}, "", "float32[3]{nan, nan, 2}"},
      {"Min", {"float64[2]{nan, 1}", "float64[2]{1, nan}"}, "", "float64[2]{nan, nan}"},
      {"Relu", {"float32[3]{nan, -inf, inf}"}, "", "float32[3]{nan, 0, inf}"},
      {"Sign", {"float32[4]{nan, -2, 0, inf}"}, "", "float32[4]{nan, -1, 0, 1}"},
      {"Round", {"float32[4]{0.5, 1.5, 2.5, -2.5}"}, "", "float32[4]{0, 2, 2, -2}"},
      {"Exp", {"float32[5]{nan, -inf, inf, 0, 89}"}, "", "float32[5]{nan, 0, inf, 1, inf}"},
      {"Tanh", {"float32[4]{nan, -inf, 50, 0}"}, "", "float32[4]{nan, -1, 1, 0}"},
      {"Erf", {"float32[4]{nan, -inf, 50, 0}"}, "", "float32[4]{nan, -1, 1, 0}"},
      {"Log", {"float32[3]{-1, 0, 1}"}, "", "float32[3]{nan, -inf, 0}"},
      {"Softmax", {"float32[3]{0, -inf, 0}"}, "axis = 0", "float32[3]{0.5, 0, 0.5}"},
      {"Softmax",
       {"float32[3, 2]{-inf, -inf, nan, 0, inf, 0}"},
       "axis = 1",
       "float32[3, 2]{nan, nan, nan, nan, nan, nan}"},
      {"Equal", {"float32[2]{nan, 0}", "float32[2]{nan, -0}"}, "", "bool[2]{0, 1}"},
  });
}

TEST(Primitives, Casts) {
  expect_all({
      {"Cast",
       {"float32[5]{1.7, -1.7, nan, 1e10, -inf}"},
       "to = int32",
       "int32[5]{1, -1, 0, 2147483647, -2147483648}"},
      {"Cast", {"float32[3]{100, 0, nan}"}, "to = bool", "bool[3]{1, 0, 1}"},
      {"Cast", {"int32[2]{257, -1}"}, "to = uint8", "uint8[2]{1, 255}"},
      {"Cast", {"float32[2]{2049, 1e5}"}, "to = float16", "float16[2]{2048, inf}"},
  });
}

TEST(Primitives, Movement) {
  const std::string matrix = "int32[2, 3]{1, 2, 3, 4, 5, 6}";
  expect_all({
      {"Transpose", {matrix}, "perm = [1, 0]", "int32[3, 2]{1, 4, 2, 5, 3, 6}"},
      {"Broadcast", {"int8[2, 1]{1, 2}"}, "shape = [1, 2, 2]", "int8[1, 2, 2]{1, 1, 2, 2}"},
      {"Slice", {matrix}, "starts = [1, 2], sizes = [1, 2], steps = [1, -2]", "int32[1, 2]{6, 4}"},
      {"Concat",
       {matrix, "int32[2, 0]{}", "int32[2, 1]{7, 8}"},
       "axis = 1",
       "int32[2, 4]{1, 2, 3, 7, 4, 5, 6, 8}"},
      {"Pad",
       {"int32[1, 1]{1}", "int32[]{9}"},
       "low = [1, 0], high = [0, 1]",
       "int32[2, 2]{9, 9, 1, 9}"},
      {"Gather", {matrix, "int32[2]{-1, 0}"}, "axis = 1", "int32[2, 2]{3, 1, 6, 4}"},
      {"Scatter",
       {"int32[3]{1, 2, 3}", "int64[2]{-1, 2}", "int32[2]{10, 20}"},
       "",
       "int32[3]{1, 2, 20}"},
      {"Scatter",
       {"int32[3]{1, 2, 3}", "int64[2]{-1, 2}", "int32[2]{10, 20}"},
       "kind = \"sum\"",
       "int32[3]{1, 2, 33}"},
      {"Select", {"bool[2, 1]{1, 0}", matrix, "int32[]{0}"}, "", "int32[2, 3]{1, 2, 3, 0, 0, 0}"},
  });
}

TEST(Primitives, ReductionsAndProducts) {
  const std::string matrix = "int32[2, 3]{1, 2, 3, 4, 5, 6}";
  expect_all({
      {"Reduce", {matrix}, "kind = \"prod\", axes = [0]", "int32[1, 3]{4, 10, 18}"},
      {"Reduce", {"float32[3]{1, nan, 2}"}, "kind = \"max\", axes = [0]", "float32[1]{nan}"},
      {"Reduce", {"int8[0]{}"}, "kind = \"min\", axes = [0]", "int8[1]{127}"},
      {"Reduce", {"bool[0]{}"}, "kind = \"max\", axes = [0]", "bool[1]{0}"},
      {"Mean", {"float16[3]{60000, 60000, 60000}"}, "axes = [0]", "float16[1]{60000}"},
      {"Scan", {matrix}, "kind = \"sum\", axis = 1", "int32[2, 3]{1, 3, 6, 4, 9, 15}"},
      {"ArgSort", {"float32[4]{2, nan, 1, 2}"}, "axis = 0", "int64[4]{2, 0, 3, 1}"},
      {"ArgSort",
       {"float32[4]{2, nan, 1, 2}"},
       "axis = 0, descending = true",
       "int64[4]{1, 0, 3, 2}"},
      {"MatMul", {matrix, matrix}, "transpose_b = true", "int32[2, 2]{14, 32, 32, 77}"},
      {"MatMul", {"float32[1, 0]{}", "float32[0, 2]{}"}, "", "float32[1, 2]{0, 0}"},
  });
}

TEST(Primitives, FaultsAreErrors) {
  for (const char* device : {"REFERENCE", "CPU"}) {
    EXPECT_TRUE(is_invalid(
        [&] {
          compute({"Gather", {"int32[3]{1, 2, 3}", "int64[]{3}"}}, device);
        },
        "index 3 is out of range for an axis of size 3"));
    EXPECT_TRUE(is_invalid(
        [&] {
          compute({"Gather", {"int32[0]{}", "int64[]{0}"}}, device);
        },
        "out of range"));
    EXPECT_TRUE(is_invalid(
        [&] {
          compute({"Div", {"int32[]{1}", "int32[]{0}"}}, device);
        },
        "division by zero"));
  }
}

}  // namespace
}  // namespace tenon::test
