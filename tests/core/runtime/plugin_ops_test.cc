// Ops that plugins define.
#include "core/devices/registry.h"
#include "core/graph/source.h"
#include "tenon/plugin/registrar.h"
#include "tests/support/models.h"

namespace tenon::test {
namespace {

// Repeats each element of a row. Its second output is its first input.
void infer_repeat(const plugin::Node& node, std::span<TenonType> outputs) {
  const plugin::Operand x = node.input(0);
  if (x.rank() != 2) throw plugin::Error(TENON_INVALID_ARGUMENT, "expected a matrix");
  if (node.input(1) && node.input(1).dim(0) != x.dim(0))
    throw plugin::Error(TENON_INVALID_ARGUMENT, "expected one shift for each row");
  const int64_t rows = node.flag("careless") ? std::max<int64_t>(x.dim(0), 1) : x.dim(0);
  outputs[0] = {x.dtype(), 2, {rows, x.dim(1) * node.integer("times")}};
  outputs[1] = {x.dtype(), 2, {x.dim(0), x.dim(1)}};
}

void run_repeat(const plugin::Call& call) {
  const auto* x = call.input(0).data<int32_t>();
  for (int64_t i = 0; i < call.output().size(); ++i) {
    const int32_t shift =
        call.input(1) ? call.input(1).data<int32_t>()[i / call.output().dim(1)] : 0;
    call.output().data<int32_t>()[i] = x[i / call.integer("times")] + shift;
  }
  std::copy_n(x, call.input(0).size(), call.output(1).data<int32_t>());
}

constexpr int64_t kFalse = 0;
constexpr std::array<TenonAttr, 2> kAttrs = {
    {{"times", TENON_ATTR_INT}, {"careless", TENON_ATTR_BOOL, 0, 1, &kFalse}}};
constexpr TenonOp kRepeat{.name = "test.Repeat",
                          .num_inputs = 2,
                          .num_optional_inputs = 1,
                          .num_outputs = 2,
                          .num_attrs = 2,
                          .attrs = kAttrs.data()};

// Loads a plugin that does `body`.
Status load(Registry& registry, const char* name,
            const std::function<void(plugin::Registrar&)>& body) {
  static std::function<void(const TenonHost*)> current;
  current = [&](const TenonHost* host) {
    plugin::Registrar registrar(host, {.name = name});
    body(registrar);
  };
  const PluginEntry entry = [](const TenonHost* host, TenonError* error) {
    return plugin::guard(error, [&] { current(host); });
  };
  Status status = registry.add(name, [&] { return entry; }).status;
  current = nullptr;
  return status;
}

class PluginOps : public testing::Test {
 protected:
  // The device's kernel comes before the definition.
  void SetUp() override {
    check(load(Registry::global(), "borrower", [](plugin::Registrar& registrar) {
      registrar.add_device_type({.name = "BORROWER"});
      registrar.add_function<run_repeat>({.op = "test.Repeat", .name = "borrowed"});
    }));
    check(load(Registry::global(), "repeat", [](plugin::Registrar& registrar) {
      registrar.add_op<infer_repeat>(kRepeat);
      registrar.add_function<run_repeat>(
          {.op = "test.Repeat", .name = "own", .dtype = TENON_DT_INT32});
    }));
  }

  static std::string repeat(const std::string& shape, const std::string& attrs = "times = 2") {
    return cat("input %x: int32", shape, R"( %y, %same = "test.Repeat"(%x) {)", attrs,
               "} return %y, %same");
  }
};

TEST_F(PluginOps, RunOnTheHostsDevicesAndOnAnyThatHasAKernel) {
  for (const auto& [device, kernel] :
       {std::pair("CPU", "own"), {"REFERENCE", "own"}, {"BORROWER", "borrowed"}}) {
    const Model model =
        model_of(repeat("[n, 2]"), {.device = device, .fallback = Fallback::kError});
    EXPECT_EQ(unwrap(model.explain())[0].kernel, kernel);
    EXPECT_EQ(run_text(model, {"int32[1, 2]{1, 2}"}), "int32[1, 4]{1, 1, 2, 2}, int32[1, 2]{1, 2}");
  }
}

TEST_F(PluginOps, KeepCopiedDimensionsSymbolicAndPrintAsTheyParse) {
  const Model model = model_of(repeat("[n, 2]"));
  EXPECT_EQ(type_string(model.outputs()[0]), "int32[n, 4]");
  EXPECT_NE(unwrap(model.graph_text()).find(R"("test.Repeat"()"), std::string::npos);
}

// Graph text cannot hold a node whose type is known only for real sizes.
class ShiftedRepeat : public Source {
 public:
  const Signature& signature() const override { return signature_; }
  Values trace(Graph& graph, const Values& inputs) const override {
    return {graph.add_node(*find_any_op("test.Repeat"), inputs, {{"times", int64_t{2}}})[0]};
  }

 private:
  Signature signature_{.inputs = {{"x", DType::int32, std::vector<Extent>(2)},
                                  {"shift", DType::int32, std::vector<Extent>(1)}},
                       .outputs = {{"y"}}};
};

TEST_F(PluginOps, GetRealSizesForArithmeticAndForComparisons) {
  const Model model = unwrap(Model::create(std::make_shared<ShiftedRepeat>()));
  EXPECT_EQ(run_text(model, {"int32[2, 1]{1, 2}", "int32[2]{10, 20}"}),
            "int32[2, 2]{11, 11, 22, 22}");
  EXPECT_EQ(run_text(model, {"int32[1, 2]{1, 2}", "int32[1]{10}"}), "int32[1, 4]{11, 11, 12, 12}");
  EXPECT_TRUE(is_invalid(
      [&] {
        run_text(model, {"int32[2, 1]{1, 2}", "int32[1]{10}"});
      },
      "one shift for each row"));
}

TEST_F(PluginOps, AShapeThatWasWrongWhileUnknownIsAskedForAgain) {
  const std::string careless = R"(input %x: int32[n, 1]
                                  %y, %same = "test.Repeat"(%x) {times = 2, careless = true} )";
  EXPECT_EQ(run_text(model_of(careless + "return %y"), {"int32[3, 1]{1, 2, 3}"}),
            "int32[3, 2]{1, 1, 2, 2, 3, 3}");
}

// The op `name` of a matrix of any shape. With `only_its_size`, the op itself is never run.
class Resizing : public Source {
 public:
  explicit Resizing(const char* name, bool only_its_size = false)
      : name_(name), only_its_size_(only_its_size) {}

  const Signature& signature() const override { return signature_; }
  Values trace(Graph& graph, const Values& inputs) const override {
    const Value y = graph.add_node(*find_any_op(name_), inputs, {})[0];
    return {only_its_size_ ? graph.add_sizes({DType::int64, {1}}, y.shape()) : y};
  }

 private:
  const char* name_;
  bool only_its_size_;
  Signature signature_{.inputs = {{"x", DType::int32, std::vector<Extent>(2)}}, .outputs = {{"y"}}};
};

template <int64_t (*size)(const plugin::Operand&), TenonDType kType>
void infer_prefix(const plugin::Node& node, std::span<TenonType> outputs) {
  outputs[0] = {kType, 1, {size(node.input(0))}};
}

void run_prefix(const plugin::Call& call) {
  std::copy_n(call.input(0).data<int32_t>(), call.output().size(), call.output().data<int32_t>());
}

template <int64_t (*size)(const plugin::Operand&), TenonDType kType = TENON_DT_INT32>
void add_prefix_op(plugin::Registrar& registrar, const char* name) {
  registrar.add_op<infer_prefix<size, kType>>({.name = name, .num_inputs = 1, .num_outputs = 1});
  registrar.add_function<run_prefix>({.op = name});
}

int64_t all_elements(const plugin::Operand& x) { return x.size(); }
int64_t at_most_two(const plugin::Operand& x) { return std::min<int64_t>(x.dim(1), 2); }
int64_t all_but_one(const plugin::Operand& x) { return std::max<int64_t>(x.dim(1) - 1, 0); }

class ResizingOps : public testing::Test {
 protected:
  void SetUp() override {
    check(load(Registry::global(), "resizing", [](plugin::Registrar& registrar) {
      add_prefix_op<all_elements>(registrar, "test.Flatten");
      add_prefix_op<at_most_two>(registrar, "test.Head");
      add_prefix_op<all_but_one>(registrar, "test.DropLast");
      add_prefix_op<all_elements, TENON_DT_RESOURCE>(registrar, "test.Handles");
      registrar.add_device_type({.name = "KEEPER"});
      add_prefix_op<all_elements>(registrar, "test.OnDeviceOnly");
    }));
  }

  static std::string result(const Resizing& source, const char* x = "int32[1, 4]{1, 2, 3, 4}") {
    return run_text(unwrap(Model::create(std::make_shared<Resizing>(source))), {x});
  }
};

TEST_F(ResizingOps, MayComputeAnythingFromUnknownDimensions) {
  EXPECT_EQ(result(Resizing("test.Flatten")), "int32[4]{1, 2, 3, 4}");
  EXPECT_EQ(result(Resizing("test.Head")), "int32[2]{1, 2}");
  EXPECT_EQ(result(Resizing("test.DropLast")), "int32[3]{1, 2, 3}");
  EXPECT_EQ(result(Resizing("test.Head", true)), "int64[1]{2}");
  EXPECT_EQ(result(Resizing("test.Flatten"), "int32[0, 4]{}"), "int32[0]{}");
}

TEST_F(ResizingOps, CannotMakeResources) {
  EXPECT_TRUE(is_error(catching([] { result(Resizing("test.Handles")); }), errors::INTERNAL,
                       "a type that no kernel can write"));
}

TEST_F(ResizingOps, WithoutAHostKernelTakeConstantsOnTheirDevice) {
  const std::string text = R"(%y = "test.OnDeviceOnly"(int32[1, 2]{5, 6}) return %y)";
  EXPECT_EQ(run_text(model_of(text, {.device = "KEEPER"})), "int32[2]{5, 6}");
}

TEST_F(PluginOps, OnConstantsAreComputedOnce) {
  const Model model =
      model_of(R"(%y, %same = "test.Repeat"(int32[1, 1]{7}) {times = 3} return %y)");
  EXPECT_EQ(ops_of(model), "copy");
  EXPECT_EQ(run_text(model), "int32[1, 3]{7, 7, 7}");
}

TEST_F(PluginOps, BadUsesAreNamed) {
  EXPECT_TRUE(is_invalid([] { model_of(repeat("[2]")); }, "expected a matrix"));
  EXPECT_TRUE(is_invalid([] { model_of(repeat("[2, 2]", "careless = true")); },
                         "needs the attribute 'times'"));
  EXPECT_TRUE(is_error(
      try_model_of(R"(input %x: float32[1, 1] %y, %z = "test.Repeat"(%x) {times = 1} return %y)")
          .status(),
      errors::UNIMPLEMENTED, "no kernel for float32"));
}

// The first `count` multiples of a number, as text.
void infer_multiples(const plugin::Node& node, std::span<TenonType> outputs) {
  outputs[0] = {TENON_DT_STRING, 1, {*node.input(1).constant<int64_t>()}};
}

void run_multiples(const plugin::Call& call) {
  for (int64_t i = 0; i < call.output().size(); ++i) {
    call.output().data<TenonString>()[i] =
        call.make_string(std::to_string(i * *call.input(0).data<int64_t>()));
  }
}

// As many multiples of the input as it says.
class Multiples : public Source {
 public:
  explicit Multiples(bool reads_count) : reads_count_(reads_count) {}
  const Signature& signature() const override { return signature_; }
  Values trace(Graph& graph, const Values& inputs) const override {
    const Value count = reads_count_
                            ? graph.add_sizes(inputs[0].type(), graph.read_sizes(inputs[0], "n"))
                            : inputs[0];
    return graph.add_node(*find_any_op("test.Multiples"), {inputs[0], count}, {});
  }

 private:
  bool reads_count_;
  Signature signature_{.inputs = {{"n", DType::int64, std::vector<Extent>()}}, .outputs = {{"y"}}};
};

TEST_F(PluginOps, MakeStringsAndTakeSizesFromData) {
  check(load(Registry::global(), "multiples", [](plugin::Registrar& registrar) {
    registrar.add_op<infer_multiples>(
        {.name = "test.Multiples", .num_inputs = 2, .num_outputs = 1, .size_inputs = 1 << 1});
    registrar.add_function<run_multiples>({.op = "test.Multiples"});
  }));
  const Model model = unwrap(Model::create(std::make_shared<Multiples>(true)));
  EXPECT_EQ(model.outputs()[0].shape->at(0).size, -1);
  EXPECT_EQ(run_text(model, {"int64[]{3}"}), R"(string[3]{"0", "3", "6"})");
  EXPECT_EQ(run_text(model, {"int64[]{0}"}), "string[0]{}");
  EXPECT_EQ(run_text(model, {"int64[]{2}"}), R"(string[2]{"0", "2"})");
  EXPECT_TRUE(is_invalid([&] { run_text(model, {"int64[]{-1}"}); }, "negative size"));
  EXPECT_TRUE(is_error(Model::create(std::make_shared<Multiples>(false)).status(),
                       errors::INVALID_ARGUMENT, "sizes that have been read"));

  const Model constant = model_of(R"(%y = "test.Multiples"(int64[]{50}, int64[]{2}) return %y)");
  EXPECT_EQ(ops_of(constant), "copy");
  EXPECT_EQ(run_text(constant), R"(string[2]{"0", "50"})");
}

TEST(PluginOpDefinitions, BadOnesAreRefusedWhole) {
  Registry registry;
  const auto adding = [&](const char* plugin_name, TenonOp op) {
    return load(registry, plugin_name,
                [&](plugin::Registrar& registrar) { registrar.add_op<infer_repeat>(op); });
  };
  EXPECT_TRUE(
      is_error(adding("a", {.name = "Repeat"}), errors::INVALID_ARGUMENT, "needs a domain"));
  EXPECT_TRUE(is_error(adding("a", {.name = "a.B", .num_inputs = 1}), errors::INVALID_ARGUMENT,
                       "at least one output"));
  const TenonAttr function{"body", TENON_ATTR_FUNC};
  EXPECT_TRUE(is_error(
      adding(
          "a",
          {.name = "a.B", .num_inputs = 1, .num_outputs = 1, .num_attrs = 1, .attrs = &function}),
      errors::INVALID_ARGUMENT, "the attribute 'body'"));
  EXPECT_EQ(registry.find_op("a.B"), nullptr);
  EXPECT_TRUE(adding("first", kRepeat).ok());
  EXPECT_TRUE(is_error(adding("second", kRepeat), errors::ALREADY_EXISTS,
                       "test.Repeat is defined by the plugin 'first'"));
  EXPECT_TRUE(is_error(
      load(registry, "b",
           [](plugin::Registrar& registrar) { registrar.add_function<run_repeat>({.op = "Add"}); }),
      errors::INVALID_ARGUMENT, "names no device type"));
}

}  // namespace
}  // namespace tenon::test
