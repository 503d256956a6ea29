#include "plugins/cuda/batches.h"

#include <algorithm>

namespace tenon::cuda {
namespace {

// Along an axis that is counted from the end, as broadcasting does.
int64_t stride_along(const plugin::Operand& operand, int axis) {
  if (-axis > operand.rank() || operand.dim(axis) == 1) return 0;
  return operand.strides()[operand.rank() + axis];
}

// Innermost first. Neighbours that every operand walks as one axis are merged.
std::vector<BatchAxis> batch_axes(const plugin::Call& call) {
  const plugin::Operand out = call.output();
  std::vector<BatchAxis> axes;
  for (int axis = -3; axis >= -out.rank(); --axis) {
    if (out.dim(axis) == 1) continue;
    const Offsets stride{stride_along(call.input(0), axis), stride_along(call.input(1), axis),
                         stride_along(out, axis)};
    if (!axes.empty() && axes.back().stride * axes.back().count == stride) {
      axes.back().count *= out.dim(axis);
    } else {
      axes.push_back({out.dim(axis), stride});
    }
  }
  return axes;
}

}  // namespace

Batches Batches::of(const plugin::Call& call) {
  const bool transpose_a = call.flag("transpose_a");
  Batches batches{.rows = call.output().dim(-2),
                  .depth = call.input(0).dim(transpose_a ? -2 : -1),
                  .columns = call.output().dim(-1),
                  .transpose_a = transpose_a,
                  .transpose_b = call.flag("transpose_b"),
                  .loops = batch_axes(call)};
  std::vector<BatchAxis>& loops = batches.loops;
  // Consecutive matrices that meet the same right operand are one tall matrix.
  if (!loops.empty() && !transpose_a && loops.front().stride.b == 0 &&
      loops.front().count * batches.rows <= kMaxExtent) {
    batches.rows *= loops.front().count;
    loops.erase(loops.begin());
  }
  const auto longest = std::ranges::max_element(loops, {}, &BatchAxis::count);
  if (longest != loops.end() && longest->count <= kMaxExtent) {
    batches.strided = *longest;
    loops.erase(longest);
  }
  return batches;
}

Batches Batches::unbatched() const {
  Batches result = *this;
  result.loops.push_back(strided);
  result.strided = {};
  return result;
}

int64_t Batches::num_calls() const {
  int64_t count = 1;
  for (const BatchAxis& loop : loops) count *= loop.count;
  return count;
}

Offsets Batches::start_of(int64_t call) const {
  Offsets start;
  for (const BatchAxis& loop : loops) {
    start = start + loop.stride * (call % loop.count);
    call /= loop.count;
  }
  return start;
}

}  // namespace tenon::cuda
