// The layers of a network: convolutions, pools and norms.
#include <algorithm>
#include <cmath>

#include "core/ops/arrays.h"
#include "core/ops/functions.h"
#include "core/ops/indices.h"
#include "core/ops/sliding.h"
#include "frontends/tensorflow/operands.h"

namespace tenon::tensorflow {
namespace {

// The order of the axes of an image, and of the lists that have a value for each.
class Layout {
 public:
  explicit Layout(TfNode& node)
      : node_(node),
        rank_(node.op().find("3D") == std::string::npos ? 4 : 5),
        channels_last_(has_channels_last(node)) {}

  int64_t rank() const { return rank_; }
  bool channels_last() const { return channels_last_; }
  int64_t channel_axis() const { return channels_last_ ? rank_ - 1 : 1; }

  Value image(size_t index) const {
    expect_rank(node_.input(index), "an image", rank_);
    return node_.input(index);
  }
  Shape shape(const Dim& batch, const Shape& sizes, const Dim& channels) const {
    Shape all = concatenated({batch}, sizes);
    all.insert(all.begin() + channel_axis(), channels);
    return all;
  }
  Shape spatial(const Shape& shape) const { return without_axes(shape, {0, channel_axis()}); }
  // The values for the batch and the channels must be `neutral`.
  Ints spatial(const std::string& what, const Ints& values, int64_t neutral = 1) const {
    expect_length(what, std::ssize(values), rank_);
    if (values[0] != neutral || values[channel_axis()] != neutral)
      unimplemented(what, " of [", join(values),
                    "], across the batch or the channels, is not supported");
    return evaluate(spatial(to_shape(values)));
  }
  Ints attribute(const std::string& name) const {
    return spatial(name, node_.list(name, Ints(rank_, 1)));
  }

  // With the attribute `padding`, over an image of `shape`.
  Sliding windows(const Shape& shape, const Shape& window, const Ints& strides,
                  const Ints& dilations) const {
    Sliding sliding(node_.graph(), window, strides, dilations);
    const auto padding = node_.required<std::string>("padding");
    const Ints amounts = node_.list("explicit_paddings");
    expect_length("explicit_paddings", std::ssize(amounts), padding == "EXPLICIT" ? 2 * rank_ : 0);
    if (padding == "SAME") {
      sliding.pad_to_cover(spatial(shape));
    } else if (padding == "EXPLICIT") {
      const auto side = [&](int64_t offset) {
        Ints own;
        for (int64_t axis = 0; axis < rank_; ++axis) own.push_back(amounts[2 * axis + offset]);
        return to_shape(spatial("explicit_paddings", own, 0));
      };
      sliding.low = side(0);
      sliding.high = side(1);
      expect_non_negative(node_.graph(), "the padding", to_shape(amounts));
    } else if (padding != "VALID") {
      invalid("unknown padding '", padding, "'");
    }
    return sliding;
  }

  // How many windows there are along each spatial axis. One that is too large by less than two
  // strides is no error, and leaves none.
  Shape counts(const Sliding& windows, const Shape& shape) const {
    Shape sizes = spatial(shape);
    for (int64_t i = 0; i < std::ssize(sizes); ++i) {
      const Dim count = windows.count(sizes[i], i);
      const bool fits = node_.graph().assume_at_most(1, count);
      if (!fits &&
          !node_.graph().assume_at_most(0, windows.count(sizes[i] + windows.strides[i] - 1, i)))
        invalid("a window of ", to_string(windows.spans), " does not fit ", to_string(shape));
      sizes[i] = fits ? count : 0;
    }
    return sizes;
  }

  // The result of a Conv or a pool, which themselves need at least one window.
  Value slide(const char* op, const Values& in, const Sliding& windows, const Attrs& own,
              const Dim& channels) const {
    const Shape sizes = counts(windows, in[0].shape());
    if (product(sizes) == 0)
      return broadcast(zero_like(in[0]), shape(in[0].dim(0), sizes, channels));
    return emit(op, in, windows.attrs(channels_last_).with(own));
  }

 private:
  TfNode& node_;
  int64_t rank_;
  bool channels_last_;
};

// [window..., inputs, outputs] becomes [outputs, inputs, window...].
Value conv_weights(Value filter) {
  Ints perm = axis_range(0, filter.rank() - 2);
  perm.insert(perm.begin(), {filter.rank() - 1, filter.rank() - 2});
  return transpose(filter, perm);
}

Sliding conv_windows(TfNode& node, const Layout& layout, const Shape& shape, Value w) {
  node.ignore("use_cudnn_on_gpu");
  return layout.windows(shape, subshape(w.shape(), 2, w.rank()), layout.attribute("strides"),
                        layout.attribute("dilations"));
}

// The filter takes some of the channels, and so says into how many groups they fall.
int64_t count_groups(const Dim& channels, Value w) {
  return w.graph().choose(floor_div(channels, max(w.dim(1), 1)), 1);
}

Value convolved(TfNode& node, const Layout& layout, Value w, int64_t groups) {
  const Value x = layout.image(0);
  return layout.slide("Conv", {x, w}, conv_windows(node, layout, x.shape(), w),
                      {{"groups", groups}}, w.dim(0));
}

Value import_conv(TfNode& node) {
  const Layout layout(node);
  expect_rank(node.input(1), "a filter", layout.rank());
  const Value w = conv_weights(node.input(1));
  return convolved(node, layout, w, count_groups(layout.image(0).dim(layout.channel_axis()), w));
}

// The filter is [height, width, channels, outputs of each].
Value import_depthwise_conv(TfNode& node) {
  const Value filter = node.input(1);
  expect_rank(filter, "a filter", 4);
  const int64_t channels = node.graph().fixed({filter.dim(2)})[0];
  const Value w = reshape(filter, {filter.dim(0), filter.dim(1), 1, filter.dim(3) * channels});
  return convolved(node, Layout(node), conv_weights(w), channels);
}

// Input 0 is the shape of the result, or its spatial part.
Value import_transposed_conv(TfNode& node) {
  const Layout layout(node);
  const Value x = layout.image(2);
  expect_rank(node.input(1), "a filter", layout.rank());
  const Value w = conv_weights(node.input(1));
  Shape shape = shape_input(node, 0);
  if (std::ssize(shape) == layout.rank() - 2) shape = layout.shape(x.dim(0), shape, w.dim(1));
  expect_length("input_sizes", std::ssize(shape), layout.rank());
  const Dim& channels = shape[layout.channel_axis()];
  const int64_t groups = count_groups(channels, w);
  if (!node.graph().assume_equal(channels, w.dim(1) * groups))
    invalid("a filter of ", to_string(node.input(1).shape()), " cannot make ", to_string(shape));
  const Sliding windows = conv_windows(node, layout, shape, w);
  const Shape counts = layout.counts(windows, shape);
  expect_shape(x, "an input", layout.shape(shape[0], counts, w.dim(0)));
  if (product(counts) == 0) return broadcast(zero_like(x), shape);
  const auto turned = [&](Value image, const Ints& perm) {
    return layout.channels_last() ? image : transpose(image, perm);
  };
  const Value y = transposed_conv(turned(x, to_channels_last(x.rank())), w, {}, windows, groups,
                                  layout.spatial(shape));
  return turned(y, to_channels_first(x.rank()));
}

auto pool(const char* op) {
  return [op](TfNode& node) {
    const Layout layout(node);
    const Value x = layout.image(0);
    const bool has_inputs = node.op() == "MaxPoolV2";
    const Ints window =
        has_inputs ? layout.spatial("ksize", node.ints(1)) : layout.attribute("ksize");
    const Ints strides =
        has_inputs ? layout.spatial("strides", node.ints(2)) : layout.attribute("strides");
    const Sliding windows =
        layout.windows(x.shape(), to_shape(window), strides, Ints(window.size(), 1));
    for (size_t i = 0; i < window.size(); ++i) {
      if (node.text("padding", "") == "EXPLICIT" &&
          max(windows.low[i], windows.high[i]).value() >= window[i])
        invalid("the padding must be less than the window [", join(window), "]");
    }
    return layout.slide(op, {x}, windows, {{"window", window}}, x.dim(layout.channel_axis()));
  };
}

// [N, rows, columns, window's rows, window's columns, C]
Value patches(TfNode& node, const Layout& layout, Value x, const Shape& window, double fill) {
  Graph& graph = node.graph();
  const Sliding windows =
      layout.windows(x.shape(), window, layout.attribute("strides"), layout.attribute("rates"));
  const Shape counts = layout.counts(windows, x.shape());
  x = pad(x, scalar_like(x, fill), layout.shape(0, windows.low, 0),
          layout.shape(0, windows.high, 0));
  const auto along = [&](int64_t i) {
    return iota_along(graph, counts[i], i, 4) * dim_value(graph, windows.strides[i]) +
           iota_along(graph, window[i], 2 + i, 4) * dim_value(graph, windows.dilations[i]);
  };
  return gather(reshape(x, {x.dim(0), x.dim(1) * x.dim(2), x.dim(3)}),
                along(0) * dim_value(graph, x.dim(2)) + along(1), 1);
}

Value import_image_patches(TfNode& node) {
  const Layout layout(node);
  const Value all = patches(node, layout, layout.image(0), to_shape(layout.attribute("ksizes")), 0);
  return reshape(all,
                 concatenated(subshape(all.shape(), 0, 3), {product(subshape(all.shape(), 3, 6))}));
}

Value import_dilation(TfNode& node) {
  const Layout layout(node);
  const Value filter = node.input(1);
  expect_rank(filter, "a filter", 3);
  expect_shape(filter, "a filter", {filter.dim(0), filter.dim(1), layout.image(0).dim(3)});
  if (!is_floating(filter.dtype())) unimplemented(name(filter.dtype()), " is not supported");
  const Value all =
      patches(node, layout, layout.image(0), subshape(filter.shape(), 0, 2), -HUGE_VAL);
  return squeezed(reduce(all + filter, "max", {3, 4}), {3, 4});
}

// The second result is where in the flattened image, or batch, each maximum is first found.
Values import_max_pool_with_argmax(TfNode& node) {
  const Layout layout(node);
  const Value x = layout.image(0);
  const Shape window = to_shape(layout.attribute("ksize"));
  Shape numbered = x.shape();
  if (!node.flag("include_batch_in_index")) numbered[0] = 1;
  const Value numbers = reshape(iota(node.graph(), product(numbered)), numbered);
  const Value values = patches(node, layout, x, window, -HUGE_VAL);
  const Value largest = reduce(values, "max", {3, 4});
  const Value places = select(less(values, largest), scalar_like(numbers, HUGE_VAL),
                              patches(node, layout, numbers, window, HUGE_VAL));
  const Value firsts = squeezed(reduce(places, "min", {3, 4}), {3, 4});
  return {squeezed(largest, {3, 4}), cast(firsts, node.dtype("Targmax", DType::int64))};
}

// A vector, shaped to broadcast along the channels of `x`.
Value per_channel(Value vector, Value x, bool channels_last) {
  expect_rank_at_least(x, 2);
  expect_shape(vector, "a vector", {x.dim(channels_last ? -1 : 1)});
  return channels_last ? vector : leading(vector, x.rank() - 1);
}

Value import_bias_add(TfNode& node) {
  return node.input(0) + per_channel(node.input(1), node.input(0), has_channels_last(node));
}

// With constant statistics the factor and the shift are constant too, and a pass folds them away.
// The results that only gradients read are left out.
Values import_batch_norm(TfNode& node) {
  const Value x = float_input(node, 0);
  if (x.rank() != 5) expect_rank(x, "an image", 4);
  const bool channels_last = has_channels_last(node);
  const auto vector = [&](size_t index) {
    return per_channel(cast(node.input(index), x.dtype()), x, channels_last);
  };
  const double epsilon = node.real("epsilon", 1e-4F);
  const double weight = node.real("exponential_avg_factor", 1);
  const DType dtype = node.input(0).dtype();
  const Values given = node.inputs(3, 5);
  if (!node.flag("is_training", true)) {
    const Value factor = vector(1) / sqrt(vector(4) + epsilon);
    return {cast(x * factor + (vector(2) - vector(3) * factor), dtype), given[0], given[1]};
  }
  Ints axes = axis_range(0, x.rank());
  axes.erase(channels_last ? axes.end() - 1 : axes.begin() + 1);
  const Value centre = mean(x, axes);
  const Value spread = variance(x, axes);
  const Dim count = product(permuted(x.shape(), axes));
  const Value unbiased = spread * (dim_like(x, count) / dim_like(x, max(count - 1, 1)));
  const auto averaged = [&](Value fresh, size_t index) {
    return weight == 1 ? flat(fresh) : flat(fresh) * weight + flat(vector(index)) * (1 - weight);
  };
  return {cast((x - centre) * (vector(1) / sqrt(spread + epsilon)) + vector(2), dtype),
          averaged(centre, 3), averaged(unbiased, 4)};
}

Value import_lrn(TfNode& node) {
  const Value x = float_input(node, 0);
  expect_rank(x, "an image", 4);
  const int64_t radius = node.integer("depth_radius", 5);
  if (radius < 0) invalid("the depth_radius ", radius, " must not be negative");
  const Value base =
      neighbourhood_sums(x * x, 3, radius, radius) * node.real("alpha", 1) + node.real("bias", 1);
  return cast(x / emit("Pow", {base, scalar_like(x, node.real("beta", 0.5F))}),
              node.input(0).dtype());
}

// Rounds to evenly spaced levels from about `low` to `high`, which are moved so that 0 is a level.
// Each step is TensorFlow's, since its rounding decides between two levels.
Value fake_quantized(TfNode& node, Value low, Value high) {
  const Value x = node.input(0);
  const int64_t bits = node.integer("num_bits", 8);
  if (bits < 2 || bits > 16) invalid("num_bits is ", bits, ", and must be from 2 to 16");
  const Value first = scalar_like(x, node.flag("narrow_range") ? 1 : 0);
  const Value last = scalar_like(x, (1 << bits) - 1);
  const auto nearest = [](Value value) { return emit("Floor", {value + 0.5}); };
  const Value step = (high - low) / (last - first);
  const Value per_unit = (last - first) / (high - low);
  const Value zero_level = nearest(clamp(first - low / step, first, last));
  const Value least = (first - zero_level) * step;
  const Value kept = clamp(x, least, (last - zero_level) * step);
  const Value y = nearest((kept - least) * per_unit - nearest(-least * per_unit)) * step;
  return select(both(is_zero(low), is_zero(high)), zero_like(x), y);
}

Value import_fake_quant_args(TfNode& node) {
  const double low = node.real("min", -6);
  const double high = node.real("max", 6);
  if (!(low < high)) invalid("there is no range from ", low, " to ", high);
  return fake_quantized(node, scalar_like(node.input(0), low), scalar_like(node.input(0), high));
}

Value import_fake_quant_vars(TfNode& node) {
  const bool is_per_channel = node.op().ends_with("PerChannel");
  if (is_per_channel) expect_rank_at_least(node.input(0), 1);
  for (const Value bound : node.inputs(1))
    expect_shape(bound, "a bound", is_per_channel ? Shape{node.input(0).dim(-1)} : Shape());
  return fake_quantized(node, node.input(1), node.input(2));
}

}  // namespace

RuleTable nn_rules() {
  const Strings statistics = {"y", "batch_mean", "batch_variance", "reserve_space_1",
                              "reserve_space_2"};
  Strings more_statistics = statistics;
  more_statistics.emplace_back("reserve_space_3");
  return {
      {"Conv2D", import_conv},
      {"Conv3D", import_conv},
      {"DepthwiseConv2dNative", import_depthwise_conv},
      {"Conv2DBackpropInput", import_transposed_conv},
      {"Conv3DBackpropInputV2", import_transposed_conv},
      {"MaxPool", pool("MaxPool")},
      {"MaxPoolV2", pool("MaxPool")},
      {"MaxPool3D", pool("MaxPool")},
      {"MaxPoolWithArgmax", {import_max_pool_with_argmax, {"output", "argmax"}}},
      {"AvgPool", pool("AveragePool")},
      {"AvgPool3D", pool("AveragePool")},
      {"ExtractImagePatches", import_image_patches},
      {"Dilation2D", import_dilation},
      {"BiasAdd", import_bias_add},
      {"BiasAddV1", import_bias_add},
      {"FusedBatchNorm", {import_batch_norm, statistics}},
      {"FusedBatchNormV2", {import_batch_norm, statistics}},
      {"FusedBatchNormV3", {import_batch_norm, more_statistics}},
      {"LRN", import_lrn},
      {"FakeQuantWithMinMaxArgs", import_fake_quant_args},
      {"FakeQuantWithMinMaxVars", import_fake_quant_vars},
      {"FakeQuantWithMinMaxVarsPerChannel", import_fake_quant_vars},
  };
}

}  // namespace tenon::tensorflow
