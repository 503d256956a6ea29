#include "core/ops/sliding.h"

#include <algorithm>
#include <utility>

#include "core/error.h"
#include "core/ops/checks.h"
#include "core/ops/indices.h"
#include "core/ops/ops.h"

namespace tenon {
namespace {

// Both ways of computing it multiply no inserted zeros.
class TransposedConv {
 public:
  TransposedConv(Value w, Value bias, Sliding windows, int64_t groups, Shape sizes)
      : window_(to_shape(w.graph().fixed(subshape(w.shape(), 2, w.rank())))),
        spatial_(std::ssize(window_)),
        windows_(std::move(windows)),
        groups_(groups),
        bias_(bias),
        inputs_(floor_div(w.dim(0), groups)),
        filters_(w.dim(1)),
        w_(reshape(w, concatenated({groups_, inputs_, filters_}, window_))),
        sizes_(std::move(sizes)) {}

  Value applied_to(Value x) const {
    bool has_phases = true;
    for (int64_t i = 0; i < spatial_; ++i) {
      const int64_t stride = windows_.strides[i];
      has_phases &= stride == 1 || (windows_.dilations[i] == 1 && window_[i].value() % stride == 0);
    }
    return has_phases ? by_phases(x) : by_overlapping(x);
  }

 private:
  Value convolve(Value x, Value w, const Ints& dilations, const Shape& low,
                 const Shape& high) const {
    return emit("Conv", {x, w},
                {{"groups", groups_},
                 {"strides", Ints(dilations.size(), 1)},
                 {"dilations", dilations},
                 {"low", low},
                 {"high", high}});
  }

  // y[s * q + r] = sum over j of x[q - j] * w[s * j + r]: one convolution, with a set of output
  // channels for each phase r. They are then interleaved.
  Value by_phases(Value x) const {
    const Shape phases = to_shape(windows_.strides);
    Shape taps, low, high, starts = {0};
    Shape split = {groups_, inputs_, filters_};
    Ints phase_axes, tap_axes;
    for (int64_t i = 0; i < spatial_; ++i) {
      taps.push_back(floor_div(window_[i], phases[i]));
      split.insert(split.end(), {taps[i], phases[i]});
      tap_axes.push_back(3 + 2 * i);
      phase_axes.push_back(4 + 2 * i);
      // Whole steps of the padding are never computed.
      const Dim reach = (taps[i] - 1) * windows_.dilations[i];
      const Dim skipped = min(floor_div(windows_.low[i], phases[i]), reach);
      low.push_back(reach - skipped);
      high.push_back(max(ceil_div(windows_.low[i] + sizes_[i], phases[i]) - x.dim(1 + i), 0));
      starts.push_back(windows_.low[i] - skipped * phases[i]);
    }
    Value w = reshape(w_, split);
    for (const int64_t axis : tap_axes) w = reversed(w, axis);
    Ints order = {0};
    for (const Ints& axes : {phase_axes, Ints{2, 1}, tap_axes})
      order.insert(order.end(), axes.begin(), axes.end());
    const Dim channels = product(phases) * filters_ * groups_;
    Value y = convolve(x, reshape(transpose(w, order), concatenated({channels, inputs_}, taps)),
                       windows_.dilations, low, high);
    if (bias_) {
      const Value each = reshape(bias_, {groups_, 1, filters_});
      y = y + reshape(broadcast(each, {groups_, product(phases), filters_}), {channels});
    }

    // [N, q..., group, r..., filter] becomes [N, (q, r)..., (group, filter)].
    Shape parts = subshape(y.shape(), 0, 1 + spatial_);
    parts = concatenated(concatenated(concatenated(parts, {groups_}), phases), {filters_});
    Ints interleaved = {0};
    Shape joined = {x.dim(0)};
    for (int64_t i = 0; i < spatial_; ++i) {
      interleaved.insert(interleaved.end(), {1 + i, 2 + spatial_ + i});
      joined.push_back(parts[1 + i] * phases[i]);
    }
    interleaved.insert(interleaved.end(), {1 + spatial_, 2 + 2 * spatial_});
    joined.push_back(filters_ * groups_);
    const bool is_in_order = product(phases) == 1 || (spatial_ == 1 && groups_ == 1);
    y = reshape(is_in_order ? y : transpose(reshape(y, parts), interleaved), joined);
    const Shape kept = concatenated(concatenated({x.dim(0)}, sizes_), {joined.back()});
    return emit(
        "Slice", {y},
        {{"starts", concatenated(starts, {0})}, {"sizes", kept}, {"steps", Ints(y.rank(), 1)}});
  }

  // Each point of `x` times the weights is a window of the result; overlapping windows add up.
  Value by_overlapping(Value x) const {
    const Shape counts = subshape(x.shape(), 1, 1 + spatial_);
    const Dim &batch = x.dim(0), points = product(counts), taps = product(window_);
    const Dim channels = filters_ * groups_;
    const Value w = transpose(reshape(w_, {groups_, inputs_, filters_, taps}), {0, 3, 2, 1});
    const Value products =
        convolve(reshape(widened(x), {batch, points, x.dim(-1)}),
                 reshape(widened(w), {taps * channels, inputs_, 1}), {1}, {0}, {0});
    const Value rows =
        transpose(reshape(products, {batch, points, groups_, taps, filters_}), {0, 1, 3, 2, 4});
    const Value y = interpolate(reshape(rows, {batch, points * taps, channels}),
                                overlaps(x.graph(), windows_, window_, counts, sizes_, taps, 1), 1);
    return cast(bias_ ? y + widened(bias_) : y, x.dtype());
  }

  Shape window_;
  int64_t spatial_;
  Sliding windows_;
  int64_t groups_;
  Value bias_;
  Dim inputs_;   // of one group
  Dim filters_;  // of one group
  Value w_;      // [groups, inputs, filters, window...]
  Shape sizes_;  // the result's spatial axes
};

void expect_positive(const char* name, const Ints& values, int64_t count) {
  expect_length(name, std::ssize(values), count);
  if (std::ranges::any_of(values, [](int64_t value) { return value < 1; }))
    invalid("the ", name, " [", join(values), "] must be positive");
}

}  // namespace

Sliding::Sliding(Graph& graph, const Shape& window, Ints given_strides, Ints given_dilations)
    : strides(std::move(given_strides)),
      dilations(std::move(given_dilations)),
      low(window.size(), 0),
      high(window.size(), 0) {
  expect_positive("strides", strides, std::ssize(window));
  expect_positive("dilations", dilations, std::ssize(window));
  for (size_t i = 0; i < window.size(); ++i) {
    if (!graph.assume_at_most(1, window[i]))
      invalid("the window ", to_string(window), " must be positive");
    spans.push_back((window[i] - 1) * dilations[i] + 1);
  }
}

void Sliding::pad_to_cover(const Shape& sizes, bool odd_first) {
  for (size_t i = 0; i < sizes.size(); ++i) {
    const Dim total =
        max((ceil_div(sizes[i], strides[i]) - 1) * strides[i] + spans[i] - sizes[i], 0);
    low[i] = odd_first ? ceil_div(total, 2) : floor_div(total, 2);
    high[i] = total - low[i];
  }
}

Dim Sliding::count(const Dim& size, int64_t i) const {
  return floor_div(size + low[i] + high[i] - spans[i], strides[i]) + 1;
}

Attrs Sliding::attrs(bool channels_last) const {
  return {{"strides", strides},
          {"dilations", dilations},
          {"low", low},
          {"high", high},
          {"channels_last", channels_last}};
}

Taps overlaps(Graph& graph, const Sliding& windows, const Shape& window, const Shape& counts,
              const Shape& sizes, Dim window_pitch, Dim element_pitch) {
  const int64_t spatial = std::ssize(window);
  Taps all;
  for (int64_t axis = spatial; axis-- > 0;) {
    const auto number = [&](const Dim& dim) { return dim_value(graph, dim); };
    const Value stride = number(windows.strides[axis]);
    const Value point =
        iota_along(graph, sizes[axis], 1 + axis, 1 + spatial) + number(windows.low[axis]);
    // Without dilation, only one in `stride` of a window's elements can land on a given point.
    const bool is_dense = windows.dilations[axis] == 1;
    const Value tap =
        iota_along(graph, is_dense ? ceil_div(window[axis], windows.strides[axis]) : window[axis],
                   0, 1 + spatial);
    const Value element = is_dense ? emit("Rem", {point, stride}) + tap * stride : tap;
    const Value start = point - element * number(windows.dilations[axis]);
    const Value index = start / stride;
    const Value lands =
        emit("And", {equal(index * stride, start), less(element, number(window[axis]))});
    Taps own = clamped(zeroed_outside({index, cast(lands, DType::float32)}, counts[axis]),
                       counts[axis], window_pitch);
    own.places = own.places + clamped({element, {}}, window[axis], element_pitch).places;
    all = all.places ? crossed(own, all) : own;
    window_pitch = window_pitch * counts[axis];
    element_pitch = element_pitch * window[axis];
  }
  return all;
}

Value transposed_conv(Value x, Value w, Value bias, const Sliding& windows, int64_t groups,
                      const Shape& sizes) {
  Graph& graph = x.graph();
  if (groups < 1 || !graph.assume_equal(x.dim(-1), w.dim(0)) ||
      !graph.assume_equal(w.dim(0), floor_div(w.dim(0), groups) * groups)) {
    invalid("weights ", to_string(w.shape()), " in ", groups, " groups do not fit an input of ",
            x.dim(-1).to_string(), " channels");
  }
  if (bias) expect_shape(bias, "a bias", {w.dim(1) * groups});
  return TransposedConv(w, bias, windows, groups, sizes).applied_to(x);
}

}  // namespace tenon
