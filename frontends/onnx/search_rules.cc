// The ops that find elements by their values.
#include "core/ops/indices.h"
#include "core/ops/search.h"
#include "frontends/onnx/rules.h"

namespace tenon::onnx {
namespace {

auto arg(const char* kind) {
  return [kind](OnnxNode& node) {
    const Value x = node.input(0);
    const int64_t axis = normalize_axis(node.integer("axis", 0), x.rank());
    const Value found = arg_extreme(x, kind, axis, node.flag("select_last_index"));
    return node.flag("keepdims", true) ? found : reshape(found, without_axes(x.shape(), {axis}));
  };
}

Values import_top_k(OnnxNode& node) {
  const Value x = node.input(0);
  const int64_t axis = normalize_axis(node.integer("axis", -1), x.rank());
  const Shape count = node.opset() < 10 ? Shape{node.required<int64_t>("k")} : node.sizes(1);
  expect_length("K", std::ssize(count), 1);
  node.ignore("sorted");  // any order will do without it
  const Value indices =
      emit("ArgTop", {x},
           {{"axis", axis}, {"count", count}, {"descending", node.flag("largest", true)}});
  return {take_along(x, indices, axis), indices};
}

// The data and its axis, or without an axis the data as a vector.
std::pair<Value, int64_t> data_and_axis(OnnxNode& node) {
  const Value x = node.input(0);
  const std::optional<int64_t> axis = node.find<int64_t>("axis");
  return {axis ? x : flat(x), axis ? normalize_axis(*axis, x.rank()) : 0};
}

Value import_compress(OnnxNode& node) {
  const auto [x, axis] = data_and_axis(node);
  return gather(x, true_positions(node.input(1), node.key("count")), axis);
}

Values import_unique(OnnxNode& node) {
  const auto [x, axis] = data_and_axis(node);
  const Distinct found = distinct(x, axis, node.flag("sorted", true), node.key("count"));
  return {gather(x, found.firsts, axis), found.firsts, found.inverse, found.counts};
}

}  // namespace

RuleTable search_rules() {
  return {
      {"ArgMax", arg("max")},
      {"ArgMin", arg("min")},
      {"TopK", import_top_k},
      {"NonZero", [](OnnxNode& n) { return nonzero_coordinates(n.input(0), n.key("count")); }},
      {"Compress", import_compress},
      {"Unique", import_unique},
  };
}

}  // namespace tenon::onnx
