// Python's subscripts.
#include <algorithm>

#include "core/eager/operands.h"
#include "core/ops/slicer.h"

namespace tenon {
namespace {

// Each subscript is this many params: kind, start, stop and step.
constexpr size_t kWidth = 4;

Value sliced(const RuleCall& call) {
  const Ints& params = call.params;
  int64_t spare_axes = call.in[0].rank();
  int ellipses = 0;
  for (size_t i = 0; i < params.size(); i += kWidth) {
    if (params[i] == Subscript::kRange || params[i] == Subscript::kIndex) --spare_axes;
    if (params[i] == Subscript::kEllipsis) ++ellipses;
  }
  if (spare_axes < 0) invalid("too many subscripts for ", to_string(call.in[0].shape()));
  if (ellipses > 1) invalid("a subscript may have only one ellipsis");

  Slicer slicer(call.in[0]);
  for (size_t i = 0; i < params.size(); i += kWidth) {
    if (params[i] == Subscript::kRange)
      slicer.keep_range(params[i + 1], params[i + 2], params[i + 3]);
    if (params[i] == Subscript::kIndex) slicer.pick(params[i + 1]);
    if (params[i] == Subscript::kNewAxis) slicer.add_axis();
    if (params[i] == Subscript::kEllipsis) slicer.keep_whole(spare_axes);
  }
  return slicer.finish();
}

}  // namespace

StatusOr<Tensor> strided_slice(const TensorLike& x, const std::vector<Subscript>& subscripts) {
  Ints params;
  for (const Subscript& item : subscripts) {
    const bool forward = item.step > 0;
    params.push_back(item.kind);
    for (const int64_t value :
         {item.start.value_or(forward ? 0 : -1),
          item.stop.value_or(forward ? Slicer::kFar : -Slicer::kFar), item.step}) {
      params.push_back(std::clamp(value, -Slicer::kFar, Slicer::kFar));
    }
  }
  return call_op({"StridedSlice", sliced}, params, x);
}

}  // namespace tenon
