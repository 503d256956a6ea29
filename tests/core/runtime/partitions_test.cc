// What a graph compiler is given, and what goes round it.
#include <cmath>

#include "core/devices/registry.h"
#include "tenon/plugin/capabilities.h"
#include "tenon/plugin/registrar.h"
#include "tests/support/models.h"

namespace tenon::test {
namespace {

std::set<std::string> bound_keys;

// Takes Neg, Relu, Add without broadcasting, and a MatMul of matrices. It works in full precision.
// It also claims Slice of a matrix and Reduce, which it must never have to run.
class Interpreter {
 public:
  static void accept(const plugin::Call& call) {
    const std::set<std::string_view> ops = {"Neg", "Relu", "Add", "MatMul", "Slice", "Reduce"};
    if (!ops.contains(call.op()) || (call.op() == "Slice" && call.output().rank() != 2))
      plugin::decline("no such layer");
  }

  explicit Interpreter(const plugin::Call& call) : constants_(call.node().graph->num_values) {
    const TenonGraph& graph = *call.node().graph;
    for (const TenonGraphNode* member : std::span(graph.nodes, graph.num_nodes)) {
      const plugin::Node node(member->node);
      for (int i = 0; i < node.num_inputs(); ++i) {
        const auto* values = node.input(i).constant<float>();
        if (values != nullptr)
          constants_[member->inputs[i]].assign(values, values + node.input(i).size());
      }
    }
  }

  plugin::Launch bind(const plugin::Call& call) const {
    const TenonGraph& graph = *call.node().graph;
    bound_keys.insert(graph.key);
    for (const TenonGraphNode* member : std::span(graph.nodes, graph.num_nodes))
      EXPECT_GT(plugin::Node(member->node).input(0).size(), 0);
    return {.run = [this](const plugin::Call& step) { run(step); },
            .algorithm = std::string(name(static_cast<DType>(call.settings().precision)))};
  }

 private:
  using Floats = std::vector<float>;

  static float element(const plugin::Node& node, const Floats& a, const Floats& b, int64_t i) {
    if (node.op() == "Neg") return -a[i];
    if (node.op() == "Relu") return std::max(a[i], 0.0F);
    if (node.op() == "Add") return a[i] + b[i];
    const int64_t depth = node.input(1).dim(0);
    const int64_t columns = node.input(1).dim(1);
    float sum = 0;
    for (int64_t k = 0; k < depth; ++k)
      sum += a[i / columns * depth + k] * b[k * columns + i % columns];
    return sum;
  }

  void run(const plugin::Call& call) const {
    const TenonGraph& graph = *call.node().graph;
    std::vector<Floats> values = constants_;
    for (int i = 0; i < call.num_inputs(); ++i) {
      const auto* data = call.input(i).data<float>();
      EXPECT_EQ(data == nullptr, call.input(i).is_constant());
      if (data != nullptr) values[i].assign(data, data + call.input(i).size());
    }
    for (const TenonGraphNode* member : std::span(graph.nodes, graph.num_nodes)) {
      const plugin::Node node(member->node);
      for (int64_t i = 0; i < node.output().size(); ++i) {
        values[member->outputs[0]].push_back(element(
            node, values[member->inputs[0]], values[member->inputs[node.num_inputs() - 1]], i));
      }
    }
    for (int i = 0; i < call.num_outputs(); ++i)
      std::ranges::copy(values[graph.outputs[i]], call.output(i).data<float>());
  }

  std::vector<Floats> constants_;  // by value
};

class StaticInterpreter : public Interpreter {
 public:
  using Interpreter::Interpreter;

  static void accept(const plugin::Call& call) {
    EXPECT_EQ(std::ranges::count(call.output().dims(), TENON_UNKNOWN_DIM), 0) << call.op();
    Interpreter::accept(call);
  }
};

TenonCode describe_rigid(void* /*user_data*/, int32_t index, TenonDeviceInfo* info,
                         TenonError* /*error*/) {
  plugin::Capabilities()
      .flag("static_shapes", true)
      .text("needs_precision", "float16")
      .describe("", info, 1000);
  return index == 0 ? TENON_OK : TENON_NOT_FOUND;
}

TenonCode init(const TenonHost* host, TenonError* error) {
  return plugin::guard(error, [&] {
    plugin::Registrar registrar(host, {.name = "partitions"});
    registrar.add_device_type({.name = "SUPPLE"});
    registrar.add_kernel<Interpreter>({.op = TENON_OP_GRAPH, .dtype = TENON_DT_FLOAT});
    registrar.add_device_type({.name = "RIGID", .describe = describe_rigid});
    registrar.add_kernel<StaticInterpreter>({.op = TENON_OP_GRAPH, .dtype = TENON_DT_FLOAT});
  });
}

class Partitions : public testing::Test {
 protected:
  void SetUp() override {
    check(Registry::global().add("partitions", [] { return init; }).status);
  }

  static Model load(const std::string& text, const char* device = "SUPPLE",
                    DType precision = DType::float32) {
    return model_of(text, {.device = device,
                           .fallback = Fallback::kAllow,
                           .jit_compile = false,
                           .precision = precision});
  }

  // Such as "(Neg Add) Sin", after checking the results.
  static std::string steps_of(const std::string& text) {
    const Model model = load(text);
    for (const int64_t size : {3, 1, 8})
      EXPECT_TRUE(matches_reference(text, model, random_inputs(model, size)));
    std::string steps;
    for (const StepInfo& step : unwrap(model.explain())) {
      std::string ops;
      for (const std::string& op : step.fused_ops) ops += (ops.empty() ? "" : " ") + op;
      steps += (steps.empty() ? "" : " ") + (step.op == "Partition" ? "(" + ops + ")" : step.op);
    }
    return steps;
  }
};

TEST_F(Partitions, HoldCompositesWholeAndGoThroughReshapes) {
  EXPECT_EQ(steps_of(R"(
      input %x: float32[n, 2, 2]
      %a = Relu(%x)  %r = Reshape(%a) {shape = [2*n, 2]}
      %p = MatMul(%r, float32[2, 2]{1, 2, 3, 4})  %y = Neg(%p)
      return %y, %a)"),
            "(Relu MatMul Neg)");
}

TEST_F(Partitions, NeverFormACycleThroughTheHost) {
  EXPECT_EQ(steps_of(R"(
      input %x: float32[n, n]
      %a = MatMul(%x, %x)  %s = Sin(%a)  %b = Neg(%a)  %y = MatMul(%s, %b)
      return %y)"),
            "(MatMul Neg) Sin (MatMul)");
}

TEST_F(Partitions, NoTensorIsBouncedForOneCheapOp) {
  const std::string start = "input %x: float32[n, n] %s = Sin(%x) ";
  const std::string end = " %y = Cos(%m) return %y";
  EXPECT_EQ(steps_of(start + "%m = Neg(%s)" + end), "Sin Neg Cos");
  EXPECT_EQ(steps_of(start + "%m = MatMul(%s, %s)" + end), "Sin (MatMul) Cos");
  EXPECT_EQ(steps_of(start + "%a = Neg(%s) %b = Add(%a, %a) %m = Relu(%b)" + end),
            "Sin (Neg Add Relu) Cos");
  EXPECT_EQ(steps_of("input %x: float32[n] %y = Neg(%x) return %y"), "(Neg)");
  // Neg is stranded only once Add has gone.
  EXPECT_EQ(steps_of(start + "%a = Neg(%x) %m = Add(%a, %s)" + end), "Sin Neg Add Cos");
}

TEST_F(Partitions, NoMemberIsBoundToAnEmptyInput) {
  const Model model = load(R"(input %x: float32[2, n]
                              %a = Slice(%x) {starts = [0, 1], sizes = [2, n - 1], steps = [1, 1]}
                              %b = Reduce(%a) {kind = "sum", axes = [1]} return %b)");
  EXPECT_EQ(run_text(model, {"float32[2, 1]{1, 2}"}), "float32[2, 1]{0, 0}");
}

TEST_F(Partitions, HaveAKeyForEachBoundShape) {
  const Model model = load("input %x: float32[n] %y = Neg(%x) return %y");
  bound_keys.clear();
  for (const int64_t size : {2, 3}) run(model, random_inputs(model, size));
  EXPECT_EQ(bound_keys.size(), 2);
}

TEST_F(Partitions, OfRandomGraphsMatchTheReference) {
  std::mt19937 random(0);
  const std::array ops = {"Neg", "Relu", "Sin", "Cos", "Add", "MatMul", "Min"};
  for (int round = 0; round < 60; ++round) {
    std::string text = "input %v0: float32[n, n] ";
    const int count = 2 + static_cast<int>(random() % 12);
    for (int i = 1; i <= count; ++i) {
      const size_t op = random() % ops.size();
      text += cat("%v", i, " = ", ops[op], "(%v", random() % i);
      text += op < 4 ? ") " : cat(", %v", random() % i, ") ");
    }
    text += cat("return %v", count, ", %v", random() % count);
    const Model model = load(text);
    EXPECT_TRUE(matches_reference(text, model, random_inputs(model), 1e-3));
  }
}

TEST_F(Partitions, MayHaveAnyNumberOfConstants) {
  std::string text = "input %v0: float32[2] ";
  for (int i = 1; i <= 100; ++i)
    text += cat("%v", i, " = Add(%v", i - 1, ", float32[2]{1, ", i, "}) ");
  EXPECT_EQ(run_text(load(text + "return %v100"), {"float32[2]{0, 0}"}), "float32[2]{100, 5050}");
}

TEST_F(Partitions, DoNotSpanAReadOfSizesAndAreStaticOnRequest) {
  const std::string text = R"(
      input %x: float32[1]  input %v: float32[m]
      %minus = Neg(%x)  %twice = Add(%minus, %minus)  %count = Cast(%twice) {to = int64}
      ReadSizes(%count) {symbols = [$n]}
      %part = Slice(%v) {starts = [0], sizes = [$n], steps = [1]}  %a = Neg(%part)  %y = Add(%a, %a)
      return %y)";
  for (const Model& model : {load(text), load(text, "RIGID", DType::float16)}) {
    EXPECT_EQ(run_text(model, {"float32[1]{-1}", "float32[3]{1, 2, 3}"}), "float32[2]{-2, -4}");
    EXPECT_EQ(run_text(model, {"float32[1]{-0.5}", "float32[3]{1, 2, 3}"}), "float32[1]{-2}");
    EXPECT_EQ(run_text(model, {"float32[1]{-0.5}", "float32[1]{4}"}), "float32[1]{-8}");
  }
}

TEST_F(Partitions, ALowerPrecisionIsOnRequestOnly) {
  const std::string text = "input %x: float32[2] %y = Neg(%x) return %y";
  for (const DType other : {DType::float32, DType::bfloat16}) {
    EXPECT_TRUE(is_error(try_model_of(text, {.device = "RIGID", .precision = other}).status(),
                         errors::FAILED_PRECONDITION, "RIGID:0 computes only in float16"));
  }
  EXPECT_TRUE(is_error(try_model_of(text, {.precision = DType::int8}).status(),
                       errors::INVALID_ARGUMENT, "not int8"));
  EXPECT_EQ(unwrap(find_device("auto")).type, "CPU");
  EXPECT_EQ(unwrap(load(text, "RIGID", DType::float16).explain())[0].precision, "float16");

  const NamedTensors inputs = {{"x", tensor_of("float32[2]{1, 2}")}};
  EXPECT_EQ(unwrap(load(text).profile(inputs))[0].algorithm, "invalid");
  EXPECT_EQ(unwrap(load(text, "SUPPLE", DType::bfloat16).profile(inputs))[0].algorithm, "bfloat16");
}

}  // namespace
}  // namespace tenon::test
