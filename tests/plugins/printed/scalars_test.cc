// The printed arithmetic against REFERENCE, element by element, at the edges of each type.
#include <cmath>
#include <cstring>
#include <limits>
#include <map>

#include "core/elements.h"
#include "tests/plugins/printed/fixture.h"

namespace tenon::test {
namespace {

using enum DType;

constexpr std::array kTypes = {float32, float64, float16, bfloat16, int8,   int16, int32,
                               int64,   uint8,   uint16,  uint32,   uint64, bool_};

// The errors that the OpenCL specification allows, in ULP.
const std::map<std::string, double> kInexact = {{"Exp", 3}, {"Log", 3}, {"Tanh", 5}, {"Erf", 16},
                                                {"Sin", 4}, {"Cos", 4}, {"Pow", 16}};

Tensor edge_values(DType dtype) {
  std::vector<double> reals = {0, 0.5, 1, 1.5, 2, 2.5, 7, 0.1, 88, 127.5, 128, 255.5, 256, 65504,
                               65520, 6e-8, 1e-40, 3e-320, 3e38, 1e300, 0x1p15, 0x1p16, 0x1p31,
                               0x1p32, 0x1p63, 0x1p64, INFINITY, NAN,
                               // Rounding these to float32 first would make a tie.
                               1 + 0x1p-11 + 0x1p-40, 1 + 0x1p-8 + 0x1p-40};
  Ints integers = {0, 1, 2, 3, 7, 65519, 65520, (1 << 30) + (1 << 22) + 1, (int64_t{1} << 32) + 1};
  for (const int width : {8, 16, 32, 64}) {
    const auto highest = static_cast<int64_t>(~uint64_t{0} >> (65 - width));
    integers.insert(integers.end(), {width - 1, width, highest, ~highest});
  }
  const int64_t count = is_floating(dtype) ? std::ssize(reals) : std::ssize(integers);
  Tensor tensor = unwrap(Tensor::allocate(dtype, {2 * count}));
  for (int64_t i = 0; i < tensor.size(); ++i) {
    const int64_t k = i / 2;
    if (is_floating(dtype)) {
      set_element(tensor, i, i % 2 == 0 ? reals[k] : -reals[k]);
    } else {
      set_element(
          tensor, i,
          i % 2 == 0 ? integers[k] : static_cast<int64_t>(0 - static_cast<uint64_t>(integers[k])));
    }
  }
  return tensor;
}

// The low bytes of the element, so that zeros of either sign differ and neighbours differ by 1.
uint64_t bits_of(const Tensor& tensor, int64_t index) {
  const size_t size = info(tensor.dtype()).bits / 8;
  uint64_t bits = 0;
  std::memcpy(&bits, static_cast<const char*>(tensor.data()) + index * size, size);
  return bits;
}

testing::AssertionResult is_within(const Tensor& actual, const Tensor& expected, double ulps) {
  if (type_string(actual) != type_string(expected)) return is_close(actual, expected);
  for (int64_t i = 0; i < expected.size(); ++i) {
    if (std::isnan(element_as_double(actual, i)) && std::isnan(element_as_double(expected, i)))
      continue;
    const uint64_t a = bits_of(actual, i);
    const uint64_t e = bits_of(expected, i);
    if (static_cast<double>(std::max(a, e) - std::min(a, e)) <= ulps) continue;
    return testing::AssertionFailure()
           << "element " << i << " of " << type_string(actual) << " is "
           << format_element(actual, i) << ", not " << format_element(expected, i);
  }
  return testing::AssertionSuccess();
}

class PrintedScalars : public Printed {
 protected:
  // Each of `nodes` reads %x0, %x1 and so on. Those that the types do not allow are left out.
  static int64_t check_nodes(const std::vector<Tensor>& inputs, std::vector<std::string> nodes) {
    std::string text;
    for (size_t i = 0; i < inputs.size(); ++i)
      text += cat("input %x", i, ": ", type_string(inputs[i]), " ");
    std::erase_if(nodes, [&](const std::string& node) {
      return !catching([&] { graph_of(cat(text, "%y = ", node, " return %y")); }).ok();
    });
    const Ints indices = axis_range(0, std::ssize(nodes));
    for (const int64_t i : indices) text += cat("%y", i, " = ", nodes[i], " ");
    text += "return " + join(indices, [](int64_t i) { return cat("%y", i); });
    const auto expected =
        unwrap(model_of(text, {.device = "REFERENCE", .optimize = false}).run_in_order(inputs));
    const auto actual = unwrap(on_device(text).run_in_order(inputs));
    for (const int64_t i : indices) {
      const auto inexact = kInexact.find(nodes[i].substr(0, nodes[i].find('(')));
      double ulps =
          inexact != kInexact.end() && is_floating(inputs[0].dtype()) ? inexact->second : 0;
      if (info(inputs[0].dtype()).bits == 16) ulps = std::min(ulps, 1.0);
      EXPECT_TRUE(is_within(actual[i], expected[i], ulps))
          << nodes[i] << " of " << name(inputs[0].dtype());
    }
    return std::ssize(nodes);
  }
};

TEST_F(PrintedScalars, EveryOpAndCastOnEveryPairOfEdgeValues) {
  std::vector<std::string> nodes = {"Div(%x0, %x2)", "Rem(%x0, %x2)", "Select(%x3, %x0, %x1)"};
  for (const char* op : {"Neg", "Abs", "Sign", "Not", "Floor", "Ceil", "Round", "Sqrt", "Exp",
                         "Log", "Tanh", "Erf", "Sin", "Cos"})
    nodes.push_back(cat(op, "(%x0)"));
  for (const char* op : {"Add", "Sub", "Mul", "Pow", "Min", "Max", "And", "Or", "Xor", "ShiftLeft",
                         "ShiftRight", "Equal", "Less", "LessEqual"})
    nodes.push_back(cat(op, "(%x0, %x1)"));
  for (const DType to : kTypes) nodes.push_back(cat("Cast(%x0) {to = ", name(to), "}"));

  std::mt19937 random(0);
  int64_t checked = 0;
  for (const DType dtype : kTypes) {
    const Tensor edges = edge_values(dtype);
    const int64_t count = edges.size();
    std::vector<Tensor> inputs;
    for (const DType type : {dtype, dtype, dtype, bool_})
      inputs.push_back(random_tensor(type, {count * count}, random));
    for (int64_t i = 0; i < count * count; ++i) {
      for (const int k : {0, 1, 2}) {
        const uint64_t bits = bits_of(edges, k == 0 ? i / count : i % count);
        const uint64_t kept = k == 2 && bits == 0 && !is_floating(dtype) ? 1 : bits;
        const size_t size = info(dtype).bits / 8;
        std::memcpy(static_cast<char*>(inputs[k].data()) + i * size, &kept, size);
      }
    }
    checked += check_nodes(inputs, nodes);
  }
  EXPECT_GT(checked, 400);
}

TEST_F(PrintedScalars, EverySixteenBitFloatAndEveryTieBetweenTwo) {
  for (const DType dtype : {float16, bfloat16}) {
    constexpr int64_t kCount = 3 << 16;
    Tensor narrow = unwrap(Tensor::allocate(dtype, {kCount}));
    for (int64_t i = 0; i < kCount; ++i) static_cast<uint16_t*>(narrow.data())[i] = i / 3;
    Tensor wide = unwrap(Tensor::allocate(float32, {kCount}));
    for (int64_t i = 0; i < kCount; ++i) {
      const auto tie = static_cast<float>(
          (element_as_double(narrow, i) + element_as_double(narrow, (i + 3) % kCount)) / 2);
      static_cast<float*>(wide.data())[i] =
          i % 3 == 0 ? tie : std::nextafter(tie, i % 3 == 1 ? INFINITY : -INFINITY);
    }
    EXPECT_EQ(check_nodes({narrow, wide},
                          {"Cast(%x0) {to = float32}", cat("Cast(%x1) {to = ", name(dtype), "}")}),
              2);
  }
}

TEST_F(PrintedScalars, TanhReachesItsLimits) {
  const Model model = on_device("input %x: float32[n] %y = Tanh(%x) return %y");
  EXPECT_EQ(run_text(model, {"float32[4]{-inf, -1e30, 21, nan}"}), "float32[4]{-1, -1, 1, nan}");
}

// (1 + 2^-12)^2 is 1 + 2^-11 + 2^-24, and only an fma keeps the last term.
TEST_F(PrintedScalars, AProductIsRoundedBeforeItIsAdded) {
  const Model model = on_device(
      "input %x: float32[n] input %c: float32[n] %p = Mul(%x, %x) %y = Sub(%p, %c) return %y");
  EXPECT_EQ(run_text(model, {"float32[1]{1.000244140625}", "float32[1]{1.00048828125}"}),
            "float32[1]{0}");
}

}  // namespace
}  // namespace tenon::test
