// If and Loop, and what can be decided of them while a program is traced.
#include "core/ops/control.h"

#include <algorithm>
#include <unordered_set>

#include "core/elements.h"
#include "core/error.h"
#include "core/ops/ops.h"

namespace tenon {
namespace {

// Of the ops behind a condition, and of sketches, that are worth following.
constexpr int kMaxDepth = 8;
// Stands for any dimension when a condition is guessed. Exporters test for 0 and 1.
constexpr int64_t kTypicalSize = 16;

void expect_scalar(Value value, const char* what, DType dtype) {
  if (value.type() != TensorType{dtype, {}})
    invalid("expected ", name(dtype), "[] for ", what, ", got ", to_string(value.type()));
}

Value as_scalar(Value value, const char* what, DType dtype) {
  if (value.dtype() != dtype || !value.graph().assume_equal(product(value.shape()), 1))
    invalid("expected one ", name(dtype), " for ", what, ", got ", to_string(value.type()));
  return reshape(value, {});
}

void check_arguments(const Node& node, const char* attr, size_t count) {
  const std::optional<Types>& declared = node.attr<SubgraphPtr>(attr)->declared;
  if (declared && declared->size() != count)
    invalid("'", attr, "' is given ", count, " arguments, and takes ", declared->size());
}

Types infer_if(const Node& node) {
  expect_scalar(node.inputs[0], "the condition", DType::bool_);
  for (const char* branch : {"then", "else"}) check_arguments(node, branch, node.inputs.size() - 1);
  return node.attr<Types>("types");
}

Types infer_loop(const Node& node) {
  const auto& types = node.attr<Types>("types");
  const auto carried = node.attr<int64_t>("carried");
  if (carried < 0 || carried > std::ssize(node.inputs) - 2 || carried > std::ssize(types))
    invalid("there are too few operands or results to carry ", carried, " values");
  expect_scalar(node.inputs[0], "the count", DType::int64);
  expect_scalar(node.inputs[1], "the condition", DType::bool_);
  check_arguments(node, "body", node.inputs.size() - 1);
  return types;
}

// The one element of an integer or a bool, if it follows from the symbols.
std::optional<Dim> as_dim(Value value, int depth = 0) {
  if (const std::optional<Shape> sizes = known_sizes(value))
    return sizes->size() == 1 ? std::optional((*sizes)[0]) : std::nullopt;
  if (depth == kMaxDepth || value.node().inputs.size() > 2) return std::nullopt;
  Shape x;
  for (const Value input : value.node().inputs) {
    const std::optional<Dim> operand = input ? as_dim(input, depth + 1) : std::nullopt;
    if (!operand) return std::nullopt;
    x.push_back(*operand);
  }
  const auto is_positive = [](const Dim& dim) { return min(max(dim, 0), 1); };
  const auto is_not_zero = [&](const Dim& dim) { return is_positive(max(dim, -dim)); };
  if (value.is("Reshape")) return x[0];
  if (value.dtype() != DType::bool_) return std::nullopt;
  if (value.is("Cast")) return is_not_zero(x[0]);
  if (value.is("Equal")) return 1 - is_not_zero(x[0] - x[1]);
  if (value.is("Less")) return is_positive(x[1] - x[0]);
  if (value.is("LessEqual")) return 1 - is_positive(x[0] - x[1]);
  if (value.is("Not")) return 1 - x[0];
  if (value.is("And")) return min(x[0], x[1]);
  if (value.is("Or")) return max(x[0], x[1]);
  return std::nullopt;
}

// It stops at the nearest node that needs a run, so a chain of Ifs is not walked once for each.
bool follows_from_shapes(Value value) {
  if (value.is_constant()) return true;
  std::vector<const Node*> nodes = {&value.node()};
  std::unordered_set<const Node*> seen;
  for (size_t i = 0; i < nodes.size(); ++i) {
    const Node& node = *nodes[i];
    if (node.op->has(kRunTime) && node.op->name != "Sizes") return false;
    for (const Value input : node.inputs) {
      if (input && seen.insert(&input.node()).second) nodes.push_back(&input.node());
    }
  }
  return true;
}

bool choose(Value condition, const std::string& key) {
  Graph& graph = condition.graph();
  // Arithmetic that overflows is left to the kernels.
  const std::optional<Dim> dim = catching([&] { return as_dim(condition); }).value_or(std::nullopt);
  if (!dim)
    return graph.choose(graph.read_sizes(cast(condition, DType::int64), key + "condition")[0], 1) !=
           0;
  std::set<std::string> names;
  dim->collect_symbols(names);
  SymbolValues typical;
  for (const std::string& name : names) typical[name] = kTypicalSize;
  return graph.choose(*dim, catching([&] { return dim->evaluate(typical); }).value_or(1)) != 0;
}

Types types_of(const Values& values) {
  Types types;
  for (const Value value : values) types.push_back(value.type());
  return types;
}

// The results of a whole sketch, in terms of the dimensions of the arguments.
std::vector<Guess> results_of(const Sketch& sketch, const Types& arguments, size_t count) {
  const Values& outputs = sketch.graph->outputs();
  if (outputs.size() != count)
    invalid("a subgraph gives ", outputs.size(), " results, not ", count);
  std::map<std::string, Dim> outer;
  for (size_t i = 0; i < arguments.size(); ++i) {
    for (size_t axis = 0; axis < arguments[i].shape.size(); ++axis) {
      if (const std::string* symbol = sketch.graph->inputs()[i].dim(axis).as_symbol())
        outer.emplace(*symbol, arguments[i].shape[axis]);
    }
  }
  const auto is_same_outside = [&](const std::string& symbol) {
    return outer.contains(symbol) && outer.at(symbol) == Dim::symbol(symbol);
  };
  std::vector<Guess> guesses;
  for (const Value output : outputs) {
    for (std::optional<Dim>& dim : guesses.emplace_back(output.type()).dims) {
      std::set<std::string> symbols;
      dim->collect_symbols(symbols);
      if (dim->as_symbol() != nullptr && outer.contains(*symbols.begin())) {
        dim = outer.at(*symbols.begin());
      } else if (!std::ranges::all_of(symbols, is_same_outside)) {
        dim.reset();
      }
    }
  }
  return guesses;
}

Values joined(Values first, const Values& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

bool is_true(Value condition) { return scalar_literal(condition) == 1.0; }

Values inline_iteration(Graph& graph, const Loop& loop) {
  const Sources sources = graph.sources();
  Values results =
      loop.body(graph, joined(joined({dim_value(graph, 0)}, loop.carried), loop.captured));
  graph.set_sources(sources);
  const size_t count = 1 + loop.carried.size() + loop.stacked.size();
  if (results.size() != count)
    invalid("a subgraph gives ", results.size(), " results, not ", count);
  results.erase(results.begin());
  for (size_t i = loop.carried.size(); i < results.size(); ++i)
    results[i] = reshape(results[i], concatenated({1}, results[i].shape()));
  return results;
}

}  // namespace

Value bool_value(Graph& graph, bool value) {
  return graph.add_constant(scalar_tensor(DType::bool_, value ? 1 : 0));
}

Values add_if(Value condition, const Body& then_body, const Body& else_body, const Values& captured,
              size_t num_results, const std::string& key) {
  Graph& graph = condition.graph();
  condition = as_scalar(condition, "the condition", DType::bool_);
  const auto inlined = [&] {
    return (choose(condition, key) ? then_body : else_body)(graph, captured);
  };
  if (follows_from_shapes(condition)) return inlined();

  // That traces a branch a second time, and so would double the work at each level of nesting.
  const auto inlined_after_all = [&] {
    if (graph.context().sketch_depth > kMaxDepth) throw TraceNeedsValues{};
    return inlined();
  };
  const Closure closure(captured);
  const Types arguments = types_of(closure.operands());
  Attrs branches;
  std::optional<std::vector<Guess>> guesses;
  int faults = 0;
  for (const auto& [name, body] : {std::pair("then", &then_body), std::pair("else", &else_body)}) {
    const SubgraphPtr branch = closure.close(*body);
    branches.set(name, branch);
    const Sketch sketch = sketch_of(*branch, arguments, graph.context());
    if (!sketch.fault.ok() && ++faults == 2) check(sketch.fault);
    if (!sketch.is_whole && !sketch.fault.ok()) continue;
    if (!sketch.is_whole) return inlined_after_all();
    const std::vector<Guess> results = results_of(sketch, arguments, num_results);
    if (!guesses) guesses = results;
    for (size_t i = 0; i < num_results; ++i) {
      if (!(*guesses)[i].merge(results[i])) return inlined_after_all();
    }
  }
  return add_call(graph, "If", joined({condition}, closure.operands()), branches, *guesses, key);
}

Values add_loop(Graph& graph, const Loop& loop, const std::string& key) {
  const Value count =
      loop.count ? as_scalar(loop.count, "the count", DType::int64) : dim_value(graph, INT64_MAX);
  const Value condition = loop.condition ? as_scalar(loop.condition, "the condition", DType::bool_)
                                         : bool_value(graph, true);
  const std::optional<Shape> known_count = known_sizes(count);
  if (is_true(condition) && known_count == Shape{1}) return inline_iteration(graph, loop);

  const Closure closure(loop.captured);
  const SubgraphPtr body = closure.close(loop.body);
  const Values operands = joined(loop.carried, closure.operands());
  const Types arguments = types_of(joined({count}, operands));
  const Sketch sketch = sketch_of(*body, arguments, graph.context());
  std::vector<Guess> next(loop.carried.size() + 1);
  next.insert(next.end(), loop.stacked.begin(), loop.stacked.end());
  if (sketch.is_whole) next = results_of(sketch, arguments, next.size());

  std::optional<Dim> trips;
  if (known_count && is_true(condition) && sketch.is_whole && is_true(sketch.graph->outputs()[0]))
    trips = max((*known_count)[0], 0);
  std::vector<Guess> guesses;
  for (size_t i = 0; i + 1 < next.size(); ++i) {
    if (i < loop.carried.size()) {
      guesses.emplace_back(loop.carried[i].type()).merge(next[i + 1]);
    } else {
      auto& dims = guesses.emplace_back(next[i + 1]).dims;
      dims.insert(dims.begin(), trips);
    }
  }
  return add_call(graph, "Loop", joined({count, condition}, operands),
                  {{"carried", std::ssize(loop.carried)}, {"body", body}}, guesses, key);
}

// A carried dimension is taken to stay as it is if it ends as it began.
Types argument_types(const Node& node) {
  Types types = types_of(node.inputs);
  const bool is_loop = node.op->name == "Loop";
  types.erase(types.begin() + (is_loop ? 1 : 0));
  for (int64_t i = 0; is_loop && i < node.attr<int64_t>("carried"); ++i) {
    Shape& shape = types[i + 1].shape;
    const Shape& last = node.types[i].shape;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (last.size() != shape.size() || last[axis] != shape[axis])
        shape[axis] =
            Dim::symbol(cat(node.attr<std::string>("key"), "carried", i, ".shape[", axis, "]"));
    }
  }
  return types;
}

std::vector<OpDef> control_ops() {
  return {
      with_guessed_types({.name = "If",
                          .num_inputs = OpDef::kAnyNumber,
                          .attrs = {required<SubgraphPtr>("then"), required<SubgraphPtr>("else")},
                          .infer = infer_if}),
      with_guessed_types({.name = "Loop",
                          .num_inputs = OpDef::kAnyNumber,
                          .attrs = {{"carried", 0}, required<SubgraphPtr>("body")},
                          .infer = infer_loop}),
  };
}

}  // namespace tenon
