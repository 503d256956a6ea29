// The lowering to loop programs and the code for them, on seeded random nodes, against REFERENCE.
#include <algorithm>
#include <cmath>

#include "core/elements.h"
#include "core/ops/op_def.h"
#include "tenon/plugin/scalar.h"
#include "tests/support/instruction_sets.h"
#include "tests/support/models.h"

namespace tenon::test {
namespace {

class CpuLoops : public WithInstructionSet {
 protected:
  int64_t pick(int64_t count) { return static_cast<int64_t>(random() % count); }

  // Sizes around those of a vector and of a tile.
  Ints shape(int64_t least_rank = 0) {
    const Ints sizes = {0, 1, 1, 2, 3, 3, 17, 17, 33, 70, 1025};
    Ints dims(least_rank + pick(5 - least_rank));
    int64_t total = 1;
    for (int64_t& dim : dims) {
      dim = sizes[pick(std::ssize(sizes))];
      if (total * dim > 100000) dim = 2;
      total *= std::max<int64_t>(dim, 1);
    }
    std::ranges::shuffle(dims, random);
    return dims;
  }

  Ints broadcastable(Ints dims) {
    for (int64_t& dim : dims) dim = pick(3) == 0 ? 1 : dim;
    return {dims.begin() + (pick(2) == 0 ? 0 : pick(std::ssize(dims) + 1)), dims.end()};
  }

  DType any_width() {
    return std::array{DType::uint8, DType::float16, DType::float32, DType::int64}.at(pick(4));
  }
  Tensor tensor(DType dtype, const Ints& dims) { return random_tensor(dtype, dims, random); }
  static std::string list(const Ints& values) { return cat("[", join(values), "]"); }

  static std::string text_for(const std::string& op, const std::vector<Tensor>& inputs,
                              const std::string& attrs) {
    std::string text;
    for (size_t i = 0; i < inputs.size(); ++i)
      text += cat("input %x", i, ": ", type_string(inputs[i]), " ");
    const std::string operands =
        join(axis_range(0, std::ssize(inputs)), [](int64_t i) { return cat("%x", i); });
    return cat(text, "%y = ", op, "(", operands, ") {", attrs, "} return %y");
  }

  static void check(const std::string& op, const std::vector<Tensor>& inputs,
                    const std::string& attrs = "", double tolerance = 0) {
    const std::string text = text_for(op, inputs, attrs);
    const Model model =
        model_of(text, {.device = "CPU", .optimize = false, .jit_compile = compiles()});
    EXPECT_EQ(unwrap(model.explain()).at(0).kernel, compiles() ? "loop_compiler" : "loop_evaluator")
        << text;
    EXPECT_TRUE(matches_reference(text, model, inputs, tolerance));
  }

  std::mt19937 random{0};
};

TENON_FOR_EACH_INSTRUCTION_SET(CpuLoops);

TEST_P(CpuLoops, EveryElementwiseOpOnEveryTypeThatItTakes) {
  using enum DType;
  int checked = 0;
  for (const OpDef& op : all_ops()) {
    if (!op.has(kElementwise) || !op.attrs.empty() || op.name == "Complex") continue;
    for (const DType dtype : {float32, float16, bfloat16, float64, int8, int16, int32, int64, uint8,
                              uint16, uint32, uint64, bool_}) {
      const Ints dims = shape();
      std::vector<Tensor> inputs;
      inputs.reserve(op.num_inputs);
      for (int i = 0; i < op.num_inputs; ++i) {
        inputs.push_back(tensor(op.name == "Select" && i == 0 ? bool_ : dtype,
                                i == 0 ? dims : broadcastable(dims)));
      }
      if (op.name == "Div" || op.name == "Rem") {
        for (int64_t i = 0; i < inputs[1].size(); ++i) {
          if (element_as_double(inputs[1], i) == 0) set_element(inputs[1], i, 1.0);
        }
      }
      if (!catching([&] { graph_of(text_for(op.name, inputs, "")); }).ok()) continue;
      check(
          op.name, inputs, "",
          dtype == float64 ? 1e-14 : (dtype == float32 ? 1e-6 : (dtype == float16 ? 1e-3 : 8e-3)));
      ++checked;
    }
  }
  EXPECT_GT(checked, 230);
}

TEST_P(CpuLoops, EveryCast) {
  const auto is_common = [](DType dtype) {
    return plugin::visit_scalar_type(as_datatype_enum(dtype), [](auto) {});
  };
  for (const DTypeInfo& from : dtypes()) {
    for (const DTypeInfo& to : dtypes()) {
      if (is_common(from.dtype) && is_common(to.dtype))
        check("Cast", {tensor(from.dtype, {37})}, cat("to = ", to.name));
    }
  }
}

TEST_P(CpuLoops, TranscendentalsAreWithinFourUlps) {
  std::vector<float> values;
  for (int i = -20000; i <= 20000; ++i) {
    const auto step = static_cast<float>(i);
    values.insert(values.end(), {step * 0.0044F, step * 0.00025F,
                                 std::copysign(std::exp2(-std::abs(step) / 200), step)});
  }
  const Tensor x = unwrap(Tensor::from_values({std::ssize(values)}, values));
  const std::map<std::string, double (*)(double)> functions = {
      {"Exp", std::exp}, {"Tanh", std::tanh}, {"Erf", std::erf}, {"Log", std::log}};
  for (const auto& [op, function] : functions) {
    const Tensor y =
        run(model_of(text_for(op, {x}, ""), {.device = "CPU", .jit_compile = compiles()}), {x});
    for (size_t i = 0; i < values.size(); ++i) {
      const double exact = function(values[i]);
      if (!std::isfinite(exact)) {
        ASSERT_EQ(std::isnan(y.values<float>()[i]), std::isnan(exact)) << op << " of " << values[i];
        ASSERT_FALSE(std::isfinite(y.values<float>()[i])) << op << " of " << values[i];
        continue;
      }
      const auto size = static_cast<float>(std::abs(exact));
      const double ulp = std::nextafter(size, INFINITY) - size;
      ASSERT_LE(std::abs(y.values<float>()[i] - exact), 4 * ulp) << op << " of " << values[i];
    }
  }
}

TEST_P(CpuLoops, TransposesBroadcastsAndSlices) {
  for (int round = 0; round < 100; ++round) {
    const Ints dims = shape();
    const Tensor x = tensor(any_width(), dims);
    Ints perm = axis_range(0, x.rank());
    std::ranges::shuffle(perm, random);
    check("Transpose", {x}, "perm = " + list(perm));
    check("Broadcast", {tensor(x.dtype(), broadcastable(dims))}, "shape = " + list(dims));

    Ints starts;
    Ints sizes;
    Ints steps;
    for (const int64_t dim : dims) {
      const int64_t step = steps.emplace_back(Ints{1, 1, 1, 2, -1, -3}[pick(6)]);
      const int64_t start = starts.emplace_back(dim == 0 || pick(2) == 0 ? 0 : pick(dim));
      sizes.push_back(dim == 0 ? 0 : (step > 0 ? dim - 1 - start : start) / std::abs(step) + 1);
    }
    check("Slice", {x},
          cat("starts = ", list(starts), ", sizes = ", list(sizes), ", steps = ", list(steps)));
  }
}

TEST_P(CpuLoops, PadsConcatsAndGathers) {
  for (int round = 0; round < 100; ++round) {
    Ints dims = shape(1);
    const Tensor x = tensor(any_width(), dims);
    const int64_t axis = pick(x.rank());
    Ints low;
    Ints high;
    for (int i = 0; i < x.rank(); ++i) {
      low.push_back(pick(2) * pick(3));
      high.push_back(pick(2) * pick(3));
    }
    check("Pad", {x, tensor(x.dtype(), {})}, cat("low = ", list(low), ", high = ", list(high)));

    const Tensor indices =
        tensor(pick(2) == 0 ? DType::int32 : DType::int64, Ints(pick(3), 1 + pick(3)));
    const int64_t size = dims[axis];
    for (int64_t i = 0; i < indices.size() && size > 0; ++i)
      set_element(indices, i, pick(2 * size) - size);
    if (size > 0) check("Gather", {x, indices}, cat("axis = ", axis));

    std::vector<Tensor> parts = {x};
    for (int64_t more = pick(3); more > 0; --more) {
      dims[axis] = pick(4);
      parts.insert(parts.begin() + pick(2), tensor(x.dtype(), dims));
    }
    check("Concat", parts, cat("axis = ", axis));
  }
}

TEST_P(CpuLoops, Reductions) {
  for (int round = 0; round < 200; ++round) {
    const std::string kind = std::array{"sum", "max", "min", "prod"}.at(pick(4));
    // A long product of floats underflows at a point that depends on the order.
    const DType dtype = kind == "prod"
                            ? DType::int32
                            : std::array{DType::float32, DType::float64, DType::int16}.at(pick(3));
    const Tensor x = tensor(dtype, shape());
    for (int64_t i = 0; i < x.size(); ++i) set_element(x, i, std::abs(element_as_double(x, i)));
    Ints axes = axis_range(0, x.rank());
    std::erase_if(axes, [&](int64_t /*axis*/) { return pick(2) == 0; });
    check("Reduce", {x}, cat("kind = \"", kind, "\", axes = ", list(axes)),
          kind == "sum" ? 1e-5 : 0);
  }
}

TEST_P(CpuLoops, OneProgramServesEveryShape) {
  const std::string text = R"(
      input %x: float32[n, m]
      %steps = Iota() {size = [m]}  %real = Cast(%steps) {to = float32}  %sum = Add(%x, %real)
      %padded = Pad(%sum, float32[]{1}) {low = [m, 1], high = [0, n]}
      %y = Softmax(%padded) {axis = 0}
      return %y)";
  const Model model = model_of(text, {.device = "CPU", .jit_compile = compiles()});
  for (const Ints& dims : {Ints{0, 3}, {1, 1}, {3, 0}, {40, 70}, {2, 1025}}) {
    EXPECT_TRUE(matches_reference(text, model, {tensor(DType::float32, dims)}));
  }
}

}  // namespace
}  // namespace tenon::test
