// Convolution, its transpose, and the folding of windows back into an image.
#include "core/ops/indices.h"
#include "frontends/onnx/taps.h"
#include "frontends/onnx/windows.h"

namespace tenon::onnx {
namespace {

Value import_conv(OnnxNode& node) {
  const Value x = node.input(0);
  const Value w = node.input(1);
  const Windows windows(node, x, kernel_shape(node, w));
  const Value y =
      emit("Conv", {x, w}, windows.attrs().with({{"groups", node.integer("group", 1)}}));
  const Value bias = node.optional_input(2);
  return bias ? y + per_channel(bias, y) : y;
}

// For each point of an image of `sizes`, the elements of the windows that cover it. There are
// `counts` windows. Element t of window i, both in row-major order, is at the place
// i * window_pitch + t * element_pitch.
Taps overlaps(Graph& graph, const Windows& windows, const Shape& window, const Shape& counts,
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

Value import_col2im(OnnxNode& node) {
  const Value x = node.input(0);
  const Shape sizes = node.sizes(1);
  const Shape window = node.sizes(2);
  expect_length("block_shape", std::ssize(window), std::ssize(sizes));
  if (x.rank() != 3 || sizes.empty())
    invalid("cannot fold ", to_string(x.shape()), " into an image of ", to_string(sizes));
  const Windows windows(node, window);
  Shape counts;
  for (int64_t i = 0; i < std::ssize(sizes); ++i) counts.push_back(windows.count(sizes[i], i));
  expect_non_negative(node.graph(), "the numbers of blocks", counts);
  const Dim channels = floor_div(x.dim(1), max(product(window), 1));
  expect_shape(x, "blocks", {x.dim(0), channels * product(window), product(counts)});
  const Value planes = reshape(as_float(x), {x.dim(0), channels, product(window) * x.dim(2)});
  const Taps taps = overlaps(node.graph(), windows, window, counts, sizes, 1, x.dim(2));
  return cast(interpolate(planes, taps, 2), x.dtype());
}

// Both ways of computing it work with channels last, and multiply no inserted zeros.
class TransposedConv {
 public:
  explicit TransposedConv(OnnxNode& node)
      : x_(node.input(0)),
        window_(to_shape(node.graph().fixed(kernel_shape(node, node.input(1))))),
        spatial_(std::ssize(window_)),
        windows_(node, window_),
        groups_(node.integer("group", 1)),
        bias_(node.optional_input(2)) {
    const Value w = node.input(1);
    if (w.rank() != x_.rank() || groups_ < 1 || !node.graph().assume_equal(x_.dim(1), w.dim(0)) ||
        !node.graph().assume_equal(w.dim(0), floor_div(w.dim(0), groups_) * groups_)) {
      invalid("weights ", to_string(w.shape()), " in ", groups_, " groups do not fit an input of ",
              to_string(x_.shape()));
    }
    inputs_ = floor_div(w.dim(0), groups_);
    filters_ = w.dim(1);
    w_ = reshape(w, concatenated({groups_, inputs_, filters_}, window_));
    if (bias_) expect_shape(bias_, "a bias", {filters_ * groups_});
    find_sizes(node);
  }

  Value result() const {
    bool has_phases = true;
    for (int64_t i = 0; i < spatial_; ++i) {
      const int64_t stride = windows_.strides[i];
      has_phases &= stride == 1 || (windows_.dilations[i] == 1 && window_[i].value() % stride == 0);
    }
    const Value x = transpose(x_, to_channels_last(x_.rank()));
    return transpose(has_phases ? by_phases(x) : by_overlapping(x), to_channels_first(x_.rank()));
  }

 private:
  // A size that is asked for sets the padding. Where it is more than the windows reach, the rest
  // lies at the end.
  void find_sizes(OnnxNode& node) {
    const Ints extra = node.find<Ints>("output_padding").value_or(Ints(spatial_, 0));
    expect_length("output_padding", std::ssize(extra), spatial_);
    expect_non_negative(node.graph(), "the output_padding", to_shape(extra));
    std::optional<Ints> asked = node.find<Ints>("output_shape");
    if (asked && std::ssize(*asked) == x_.rank()) asked->erase(asked->begin(), asked->begin() + 2);
    if (asked) expect_length("output_shape", std::ssize(*asked), spatial_);
    for (int64_t i = 0; i < spatial_; ++i) {
      const Dim& size = x_.dim(2 + i);
      const Dim full = (size - 1) * windows_.strides[i] + windows_.spans[i] + extra[i];
      if (asked || windows_.auto_pad.starts_with("SAME")) {
        sizes_.push_back(asked ? Dim((*asked)[i]) : size * windows_.strides[i]);
        const Dim total = max(full - sizes_[i], 0);
        windows_.low[i] = floor_div(windows_.auto_pad == "SAME_UPPER" ? total : total + 1, 2);
      } else {
        sizes_.push_back(full - windows_.low[i] - windows_.high[i]);
      }
      if (!node.graph().assume_at_most(1, size) || !node.graph().assume_at_most(1, sizes_[i]))
        invalid("an input of ", to_string(x_.shape()), " leaves no output along axis ", 2 + i);
    }
  }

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
    const Shape counts = spatial_shape(x_);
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

  Value x_;
  Shape window_;
  int64_t spatial_;
  Windows windows_;
  int64_t groups_;
  Value bias_;
  Dim inputs_;   // of one group
  Dim filters_;  // of one group
  Value w_;      // [groups, inputs, filters, window...]
  Shape sizes_;  // the result's spatial axes
};

}  // namespace

RuleTable convolution_rules() {
  return {
      {"Conv", import_conv},
      {"ConvTranspose", [](OnnxNode& n) { return TransposedConv(n).result(); }},
      {"Col2Im", import_col2im},
  };
}

}  // namespace tenon::onnx
