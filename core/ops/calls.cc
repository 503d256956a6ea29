#include "core/ops/calls.h"

#include "core/error.h"

namespace tenon {
namespace {

constexpr int64_t kNumRanks = kMaxRank + 1;

std::string result_name(const std::string& key, size_t index) { return cat(key, index); }

}  // namespace

bool Guess::merge(const Guess& other) {
  const bool agree = dtype == other.dtype && dims.size() == other.dims.size();
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (!agree || dims[axis] != other.dims[axis]) dims[axis].reset();
  }
  return agree;
}

Values add_call(Graph& graph, std::string_view op, const Values& inputs, const Attrs& attrs,
                std::vector<Guess> guesses, const std::string& key) {
  const TraceContext& context = graph.context();
  Types types;
  bool is_known = true;
  for (Guess& guess : guesses) {
    const std::string name = result_name(key, types.size());
    if (const auto seen = context.choices.find(name); seen != context.choices.end())
      guess = Guess(static_cast<DType>(seen->second / kNumRanks), seen->second % kNumRanks);
    if (guess.dtype == DType::invalid) {
      is_known = false;
      guess = Guess(DType::float32, 1);
    }
    Shape shape;
    for (const std::optional<Dim>& dim : guess.dims)
      shape.push_back(dim.value_or(Dim::symbol(cat(name, ".shape[", shape.size(), "]"))));
    types.push_back({guess.dtype, substitute(shape, context.fixed)});
  }
  Values results = graph.add_node(
      op_named(op), inputs, attrs.with({{"types", types}, {"key", key}, {"is_probe", !is_known}}));
  // The key is a symbol too, which has a value once the results have passed their check. The guard
  // marks what follows as resting on a guess.
  const Dim checked = Dim::signed_symbol(key).substitute(context.fixed);
  (void)graph.assume({.kind = Guard::kTested,
                      .dim = checked,
                      .test = [](const SymbolValues& /*values*/) { return true; }});
  if (!is_known) graph.fixed({checked});
  if (context.static_shapes) {
    for (const TensorType& type : types) graph.prefer_fixed(type.shape);
  }
  return results;
}

OpDef with_guessed_types(OpDef op) {
  op.attrs.push_back(required<Types>("types"));
  op.attrs.push_back({"key", std::string()});
  op.attrs.push_back({"is_probe", false});
  op.traits = kBuiltIn | kRunTime | kCall | kStateful;
  return op;
}

std::pair<std::string, int64_t> result_choice(const std::string& key, size_t index, DType dtype,
                                              int64_t rank) {
  return {result_name(key, index), static_cast<int64_t>(dtype) * kNumRanks + rank};
}

}  // namespace tenon
