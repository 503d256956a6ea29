// Python's subscripts, as one Slice and one Reshape.
#include <algorithm>

#include "core/eager/operands.h"
#include "core/ops/ops.h"

namespace tenon {
namespace {

// Anything past the largest dimension means the same, and cannot overflow.
constexpr int64_t kFar = 2 * kMaxElements;
// Each subscript is this many params: kind, start, stop and step.
constexpr size_t kWidth = 4;

class Slicer {
 public:
  explicit Slicer(Value x) : x_(x) {}

  void keep_whole(int64_t count) {
    for (int64_t i = 0; i < count; ++i) keep_range(0, kFar, 1);
  }

  void keep_range(int64_t start, int64_t stop, int64_t step) {
    if (step == 0) invalid("the step of a slice must not be 0");
    const Dim& size = x_.dim(std::ssize(starts_));
    const int64_t back = step < 0 ? 1 : 0;
    const auto clamped = [&](int64_t index) {
      return index < 0 ? max(size + index, -back) : min(index, size - back);
    };
    const Dim distance = step > 0 ? clamped(stop) - clamped(start) : clamped(start) - clamped(stop);
    add(clamped(start), max(ceil_div(distance, std::abs(step)), 0), step);
    shape_.push_back(sizes_.back());
  }

  void pick(int64_t index) {
    const Dim& size = x_.dim(std::ssize(starts_));
    if (!x_.graph().assume_at_most(index < 0 ? -index : index + 1, size)) {
      invalid("index ", index, " is out of range for axis ", starts_.size(), " of ",
              to_string(x_.shape()));
    }
    add(index < 0 ? size + index : index, 1, 1);
  }

  void add_axis() { shape_.emplace_back(1); }

  Value finish() {
    keep_whole(x_.rank() - std::ssize(starts_));
    return reshape(emit("Slice", {x_}, {{"starts", starts_}, {"sizes", sizes_}, {"steps", steps_}}),
                   shape_);
  }

 private:
  void add(const Dim& start, const Dim& size, int64_t step) {
    starts_.push_back(start);
    sizes_.push_back(size);
    steps_.push_back(step);
  }

  Value x_;
  Shape starts_;
  Shape sizes_;
  Ints steps_;
  Shape shape_;  // of the result
};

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
    for (const int64_t value : {item.start.value_or(forward ? 0 : -1),
                                item.stop.value_or(forward ? kFar : -kFar), item.step}) {
      params.push_back(std::clamp(value, -kFar, kFar));
    }
  }
  return call_op({"StridedSlice", sliced}, params, x);
}

}  // namespace tenon
