#include "frontends/onnx/scan.h"

#include "core/error.h"
#include "core/ops/checks.h"
#include "core/ops/ops.h"

namespace tenon::onnx {

Values add_scan(Graph& graph, const Scan& scan, const std::string& key) {
  Loop loop{.carried = scan.states, .stacked = scan.stacked};
  std::vector<std::pair<int64_t, bool>> ways;
  std::optional<Dim> length;
  for (const auto& [value, given_axis, is_reversed] : scan.inputs) {
    const int64_t axis = normalize_axis(given_axis, value.rank());
    if (!length) length = value.dim(axis);
    if (!graph.assume_equal(*length, value.dim(axis)))
      invalid("cannot scan lengths ", length->to_string(), " and ", value.dim(axis).to_string(),
              " together");
    ways.emplace_back(axis, is_reversed);
    loop.captured.push_back(value);
  }
  loop.count = dim_value(graph, length.value_or(0));
  loop.captured.insert(loop.captured.end(), scan.captured.begin(), scan.captured.end());
  loop.body = [ways, first = scan.states.size(), body = scan.body](Graph& inner, const Values& in) {
    Values arguments = subrange(in, 1, in.size());
    for (size_t i = 0; i < ways.size(); ++i) {
      const auto [axis, is_reversed] = ways[i];
      arguments[first + i] = gather(arguments[first + i], is_reversed ? -in[0] - 1 : in[0], axis);
    }
    Values results = body(inner, arguments);
    results.insert(results.begin(), bool_value(inner, true));
    return results;
  };
  return add_loop(graph, loop, key);
}

Value reverse_rows(Value x) {
  Shape starts(x.rank(), 0);
  Ints steps(x.rank(), 1);
  starts.at(0) = x.dim(0) - 1;
  steps.at(0) = -1;
  return emit("Slice", {x}, {{"starts", starts}, {"sizes", x.shape()}, {"steps", steps}});
}

}  // namespace tenon::onnx
