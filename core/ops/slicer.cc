#include "core/ops/slicer.h"

#include <algorithm>

#include "core/error.h"
#include "core/ops/checks.h"
#include "core/ops/ops.h"

namespace tenon {

void Slicer::keep_whole(int64_t count) {
  for (int64_t i = 0; i < count; ++i) keep_range(0, kFar, 1);
}

void Slicer::keep_range(const Dim& start, const Dim& stop, int64_t step) {
  if (step == 0) invalid("the step of a slice must not be 0");
  step = std::clamp(step, -kFar, kFar);
  const Dim& size = x_.dim(std::ssize(starts_));
  const int64_t back = step < 0 ? 1 : 0;
  const auto clamped = [&](const Dim& index) {
    return counts_from_back(index) ? max(size + max(index, -kFar), -back)
                                   : min(min(index, kFar), size - back);
  };
  const Dim first = clamped(start);
  const Dim distance = step > 0 ? clamped(stop) - first : first - clamped(stop);
  add(first, max(ceil_div(distance, std::abs(step)), 0), step);
  shape_.push_back(sizes_.back());
}

void Slicer::pick(const Dim& index) {
  const Dim& size = x_.dim(std::ssize(starts_));
  const bool from_back = counts_from_back(index);
  if (!(from_back ? x_.graph().assume_at_most(-size, index)
                  : x_.graph().assume_at_most(index, size - 1))) {
    invalid("index ", index.to_string(), " is out of range for axis ", starts_.size(), " of ",
            to_string(x_.shape()));
  }
  add(from_back ? size + index : index, 1, 1);
}

Value Slicer::finish() {
  keep_whole(x_.rank() - std::ssize(starts_));
  return reshape(emit("Slice", {x_}, {{"starts", starts_}, {"sizes", sizes_}, {"steps", steps_}}),
                 shape_);
}

// A symbolic index is assumed to count from the front, unless it is never positive.
bool Slicer::counts_from_back(const Dim& index) const {
  return index.upper_bound() <= 0 ? x_.graph().assume_at_most(index, -1)
                                  : !x_.graph().assume_at_most(0, index);
}

// A step that is never taken may be too large to multiply by a stride.
void Slicer::add(const Dim& start, const Dim& size, int64_t step) {
  starts_.push_back(start);
  sizes_.push_back(size);
  steps_.push_back(size.upper_bound() > 1 ? step : 1);
}

}  // namespace tenon
