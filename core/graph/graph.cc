#include "core/graph/graph.h"

#include <algorithm>

#include "absl/cleanup/cleanup.h"
#include "core/elements.h"
#include "core/error.h"
#include "core/host_memory.h"
#include "core/limits.h"
#include "core/ops/op_def.h"

namespace tenon {
namespace {

// Constant work whose result is much larger than its operands is left to each run, where its
// memory is reused.
constexpr int64_t kMaxNodeGrowth = int64_t{64} << 20;
constexpr int64_t kMaxTotalGrowth = int64_t{512} << 20;

// An expression that names its predecessor twice doubles with each layer of a model. Past this size
// it is cheaper to specialise.
constexpr size_t kMaxComplexity = 4096;

constexpr size_t kNodesBetweenPolls = 1024;

int64_t static_bytes(const TensorType& type) {
  return static_cast<int64_t>(byte_size(type.dtype, evaluate(type.shape)));
}

bool can_hold_sizes(const TensorType& type) {
  const bool integral =
      type.dtype == DType::int64 || type.dtype == DType::int32 || type.dtype == DType::bool_;
  return integral && is_static(type.shape) && product(type.shape).value() <= kMaxLiteralSize;
}

// The node's result, if its operands' elements are all known and its op can work on dimensions.
std::optional<Shape> track_sizes(const Node& node) {
  if (node.op->track == nullptr || !can_hold_sizes(node.types[0])) return std::nullopt;
  std::vector<Shape> operands;
  for (const Value input : node.inputs) {
    std::optional<Shape> sizes = known_sizes(input);
    if (!sizes) return std::nullopt;
    operands.push_back(*std::move(sizes));
  }
  // What overflows or divides by zero is left to the kernel, which defines the result.
  return catching([&] { return node.op->track(node, operands); }).value_or(std::nullopt);
}

Shape input_dims(const Node& node) {
  Shape dims;
  for (const Value input : node.inputs) {
    if (input) dims = concatenated(std::move(dims), input.shape());
  }
  return dims;
}

}  // namespace

bool Value::is(std::string_view op) const { return node_ != nullptr && node_->op->name == op; }

Values Node::outputs() const {
  Values values;
  for (int i = 0; i < std::ssize(types); ++i) values.push_back(output(i));
  return values;
}

std::string describe(const Node& node) {
  if (node.sources.empty()) return node.op->name;
  return cat("node '", node.sources.front(), "' (", node.op->name, ")");
}

bool Guard::holds(const SymbolValues& values) const {
  if (kind == kFixed) return false;
  if (kind == kTested) return test(values);
  // After an overflow, the trace with the numbers in place says which node is at fault.
  const StatusOr<int64_t> value = catching([&] { return dim.evaluate(values); });
  return value.ok() && (kind == kZero ? *value == 0 : *value >= 0);
}

Value Graph::add_input(const std::string& name, const TensorType& type) {
  inputs_.push_back(
      add("Input", {}, {{"name", name}, {"dtype", type.dtype}, {"shape", type.shape}}));
  return inputs_.back();
}

Values Graph::add_node(const OpDef& op, Values inputs, const Attrs& attrs) {
  check_limit(Limit::kNodes, nodes_.size() + 1, "the number of nodes");
  check_limit(Limit::kOperands, inputs.size(), "the number of a node's inputs");
  if (nodes_.size() % kNodesBetweenPolls == kNodesBetweenPolls - 1) stop_if_cancelled();
  Node node{.graph = this, .op = &op, .inputs = std::move(inputs)};
  complete_node(node, attrs);
  {
    is_inferring_ = true;
    const absl::Cleanup done = [this] { is_inferring_ = false; };
    try {
      node.types = op.infer(node);
    } catch (const Error& error) {
      // A dimension whose expression is too large can still be a number.
      if (error.code() == StatusCode::kResourceExhausted) prefer_fixed(input_dims(node));
      throw;
    }
  }
  for (const TensorType& type : node.types) {
    expect_base_dtype(type.dtype);
    if (type.shape.size() > kMaxRank) {
      invalid("rank ", type.shape.size(), " is over the limit of ", kMaxRank);
    }
    if (is_static(type.shape)) static_bytes(type);  // checks the limits
    limit_complexity(type.shape);
  }
  const std::optional<Shape> sizes = track_sizes(node);
  if (sizes && (node.types[0].dtype != DType::int32 || fit_in_int32(*sizes))) {
    limit_complexity(*sizes);
    return {add_sizes(node.types[0], *sizes)};
  }
  node.sources = sources_;
  node.is_constant = runs_in_prologue(node);
  node.first_value_id = num_values_;
  num_values_ += static_cast<int>(node.types.size());
  return nodes_.emplace_back(std::move(node)).outputs();
}

bool Graph::fit_in_int32(const Shape& values) {
  return std::ranges::all_of(values, [&](const Dim& value) {
    return assume_at_most(INT32_MIN, value) && assume_at_most(value, INT32_MAX);
  });
}

void Graph::limit_complexity(const Shape& dims) {
  for (const Dim& dim : dims) {
    if (dim.complexity() > kMaxComplexity) prefer_fixed({dim});
  }
}

bool Graph::runs_in_prologue(const Node& node) {
  const auto static_type = [](const TensorType& type) { return is_static(type.shape); };
  if (node.op->has(kRunTime) || !std::ranges::all_of(node.types, static_type)) return false;
  if (node.op->name == "Constant") return true;
  if (node.op->name == "GuaranteeConst" && node.inputs[0].is("Input")) return true;

  for (const auto& [name, value] : node.attrs) {
    const auto* shape = std::get_if<Shape>(&value);
    if (shape != nullptr && !is_static(*shape)) return false;
  }
  int64_t growth = 0;
  for (const Value input : node.inputs) {
    if (input && !input.is_constant()) return false;
    if (input) growth -= static_bytes(input.type());
  }
  for (const TensorType& type : node.types) growth += static_bytes(type);
  if (growth <= 0) return true;
  if (growth > kMaxNodeGrowth || prologue_growth_ + growth > kMaxTotalGrowth) return false;
  prologue_growth_ += growth;
  return true;
}

Value Graph::add(std::string_view op, Values inputs, const Attrs& attrs) {
  return add_node(op_named(op), std::move(inputs), attrs).at(0);
}

Value Graph::add_constant(const Tensor& tensor) {
  return add("Constant", {}, {{"value", unwrap(unwrap(tensor.to_host()).dense())}});
}

Value Graph::add_sizes(const TensorType& type, const Shape& values) {
  if (!is_static(values)) {
    return add("Sizes", {}, {{"values", values}, {"dtype", type.dtype}, {"shape", type.shape}});
  }
  const Tensor tensor = unwrap(Tensor::allocate(type.dtype, evaluate(type.shape)));
  for (int64_t i = 0; i < tensor.size(); ++i) set_element(tensor, i, values.at(i).value());
  return add_constant(tensor);
}

bool Graph::assume(const Guard& guard) {
  const int64_t low = guard.dim.lower_bound();
  const int64_t high = guard.dim.upper_bound();
  if (guard.kind == Guard::kFixed || guard.kind == Guard::kTested) {
    if (guard.dim.is_constant()) return true;
  } else {
    if (high < 0 || (guard.kind == Guard::kZero && low > 0)) return false;
    if (low >= 0 && (guard.kind == Guard::kNonNegative || high == 0)) return true;
  }
  // a == b and b == a are one guard.
  std::string text = guard.dim.to_string() + guard.test_key;
  if (guard.kind == Guard::kZero) text = std::max(text, (-guard.dim).to_string());
  const auto [entry, is_new] = guard_positions_.emplace(cat(guard.kind, ":", text), guards_.size());
  if (is_new) guards_.emplace_back(guard).is_implied = true;
  if (!is_inferring_ && guard.kind != Guard::kTested) guards_[entry->second].is_implied = false;
  return true;
}

bool Graph::assume_equal(const Dim& a, const Dim& b) {
  return a == b || assume({Guard::kZero, a - b});
}

bool Graph::assume_at_most(const Dim& a, const Dim& b) {
  return a.upper_bound() <= b.lower_bound() || assume({Guard::kNonNegative, b - a});
}

Shape Graph::read_sizes(Value value, const std::string& key) {
  if (!is_integer(value.dtype())) invalid("expected integers, got ", to_string(value.type()));
  if (std::optional<Shape> sizes = known_sizes(value)) return *sizes;
  const int64_t count = fixed({product(value.shape())})[0];
  check_limit(Limit::kOperands, count, "the length of a list of sizes");
  Shape sizes;
  if (value.is_constant() && context_.evaluate) {
    if (const Tensor tensor = context_.evaluate(value)) {
      for (int64_t i = 0; i < count; ++i) sizes.emplace_back(element_as_int(tensor, i));
      return sizes;
    }
  }
  for (int64_t i = 0; i < count; ++i) sizes.push_back(Dim::signed_symbol(cat(key, "[", i, "]")));
  Shape specialised = substitute(sizes, context_.fixed);
  if (!is_static(specialised)) add_node(op_named("ReadSizes"), {value}, {{"symbols", sizes}});
  if (context_.static_shapes) prefer_fixed(specialised);
  return specialised;
}

Ints Graph::fixed(const Shape& dims) {
  if (is_static(dims)) return evaluate(dims);
  prefer_fixed(dims);
  invalid("the values of ", to_string(dims), " must be known");
}

void Graph::prefer_fixed(const Shape& dims) {
  if (is_static(dims) || !context_.can_retrace) return;
  for (const Dim& dim : dims) (void)assume({Guard::kFixed, dim});
  throw TraceNeedsValues{};
}

int64_t Graph::choose(const Dim& dim, int64_t guess) {
  if (const auto known = context_.choices.find(dim.to_string()); known != context_.choices.end())
    guess = known->second;
  guess = std::clamp(guess, dim.lower_bound(), dim.upper_bound());
  if (!assume({.kind = Guard::kZero, .dim = dim - guess, .chosen = guess}))
    invalid(dim.to_string(), " cannot be ", guess);
  return guess;
}

const Tensor* literal(Value value) {
  if (!value.is("Constant")) return nullptr;
  const auto& tensor = value.node().attr<Tensor>("value");
  return tensor.size() <= kMaxLiteralSize && is_real(tensor.dtype()) ? &tensor : nullptr;
}

std::optional<double> scalar_literal(Value value) {
  const Tensor* tensor = literal(value);
  if (tensor == nullptr || tensor->size() != 1) return std::nullopt;
  return element_as_double(*tensor, 0);
}

std::optional<Shape> known_sizes(Value value) {
  if (value.is("Sizes")) return value.node().attr<Shape>("values");
  const Tensor* tensor = literal(value);
  if (tensor == nullptr || !can_hold_sizes(value.type())) return std::nullopt;
  Shape sizes;
  for (int64_t i = 0; i < tensor->size(); ++i) sizes.emplace_back(element_as_int(*tensor, i));
  return sizes;
}

}  // namespace tenon
