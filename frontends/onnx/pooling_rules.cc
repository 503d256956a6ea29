// The pools that slide a window, and the inverse of MaxPool.
#include <cmath>
#include <utility>

#include "core/ops/indices.h"
#include "core/ops/taps.h"
#include "frontends/onnx/windows.h"

namespace tenon::onnx {
namespace {

struct Pool {
  explicit Pool(OnnxNode& node)
      : window(node.required<Ints>("kernel_shape")),
        windows(node, node.input(0), to_shape(window)),
        overhang(window.size(), 0) {
    if (!node.flag("ceil_mode") || windows.is_automatic()) return;
    // Room for one more window, if that starts before the trailing padding.
    for (int64_t i = 0; i < std::ssize(window); ++i) {
      const Dim before = node.input(0).dim(2 + i) + windows.low[i];
      const Dim room = before + windows.high[i] - windows.spans[i];
      const int64_t stride = windows.strides[i];
      overhang[i] =
          max(min(ceil_div(room, stride), floor_div(before - 1, stride)) * stride - room, 0);
    }
  }

  void pad_overhang() {
    for (size_t i = 0; i < window.size(); ++i)
      windows.high[i] = windows.high[i] + std::exchange(overhang[i], 0);
  }

  // Makes the padding so far part of the image, so that an average counts it.
  Value with_zeros(Value x) {
    const Shape none(window.size(), 0);
    return pad(x, scalar_like(x, 0), concatenated({0, 0}, std::exchange(windows.low, none)),
               concatenated({0, 0}, std::exchange(windows.high, none)));
  }

  Value apply(const char* op, Value x) {
    pad_overhang();
    return emit(op, {x}, windows.attrs().with({{"window", window}}));
  }

  Ints window;
  Windows windows;
  Shape overhang;  // what ceil_mode adds at the end of each axis
};

// The place in its plane of each element of each window, [elements, counts...]. Padding has the
// weight 0.
Taps window_elements(const Pool& pool, Value x, const Shape& counts, bool is_column_major) {
  Graph& graph = x.graph();
  const Shape sizes = spatial_shape(x);
  const int64_t spatial = std::ssize(sizes);
  Taps all;
  for (int64_t i = 0; i < spatial; ++i) {
    const Value places = iota_along(graph, counts[i], 1 + i, 1 + spatial) *
                             dim_value(graph, pool.windows.strides[i]) +
                         iota_along(graph, pool.window[i], 0, 1 + spatial) *
                             dim_value(graph, pool.windows.dilations[i]) -
                         dim_value(graph, pool.windows.low[i]);
    const Dim pitch =
        product(is_column_major ? subshape(sizes, 0, i) : subshape(sizes, i + 1, spatial));
    const Taps own =
        clamped(zeroed_outside({places, scalar_like(places, 1)}, sizes[i]), sizes[i], pitch);
    all = i == 0 ? own : crossed(all, own);
  }
  return all;
}

// Where in `x` each window's first greatest element is; -1 for a window that holds only padding.
Value max_places(const Pool& pool, Value x, const Shape& shape, bool is_column_major) {
  Graph& graph = x.graph();
  const Shape counts = subshape(shape, 2, x.rank());
  const Dim planes = shape[0] * shape[1];
  const Dim plane = product(spatial_shape(x));
  const Taps elements = window_elements(pool, x, counts, false);
  const Value is_inside = cast(elements.weights, DType::bool_);
  const Value values = select(is_inside, gather(reshape(x, {planes, plane}), elements.places, 1),
                              scalar_like(x, -HUGE_VAL));
  const Value is_nan = emit("Not", {equal(values, values)});
  const Value is_greatest = emit("Or", {equal(values, reduce(values, "max", {1})), is_nan});

  // A key that orders by position in the window, and then gives the place.
  const Value places = window_elements(pool, x, counts, is_column_major).places;
  const Value keys = iota_along(graph, places.dim(0), 0, places.rank()) * dim_like(places, plane);
  const Value none = dim_like(places, places.dim(0) * plane);
  const Value first =
      reduce(select(emit("And", {is_inside, is_greatest}), keys + places, none), "min", {1});
  const Value start = iota_along(graph, planes, 0, first.rank()) * dim_like(first, plane);
  const Value place = start + emit("Rem", {first, dim_like(first, max(plane, 1))});
  return reshape(select(equal(first, none), scalar_like(first, -1), place), shape);
}

Values import_max_pool(OnnxNode& node) {
  const Value x = node.input(0);
  const int64_t order = node.integer("storage_order", 0);
  if (order != 0 && order != 1) invalid("unknown storage_order ", order);
  Pool pool(node);
  const Value y = pool.apply("MaxPool", x);
  if (!node.wants_output(1)) return {y};
  return {y, max_places(pool, x, y.shape(), order == 1)};
}

Value import_average_pool(OnnxNode& node) {
  Pool pool(node);
  const Value x = node.input(0);
  return pool.apply("AveragePool", node.flag("count_include_pad") ? pool.with_zeros(x) : x);
}

// (sum of |x|^p)^(1 / p)
template <typename Sum>
Value norm(OnnxNode& node, const Sum& sum) {
  const double p = node.opset() < 2 ? node.real("p", 2) : static_cast<double>(node.integer("p", 2));
  if (!(p > 0)) invalid("p must be positive, got ", p);
  const Value given = node.input(0);
  expect_dtype({given}, Domain::kFloats);
  const Value x = widened(given);
  const auto power = [](Value base, double exponent) {
    return emit("Pow", {base, scalar_like(base, exponent)});
  };
  return cast(p == 2 ? sqrt(sum(x * x)) : power(sum(power(abs(x), p)), 1 / p), given.dtype());
}

Value import_lp_pool(OnnxNode& node) {
  Pool pool(node);
  pool.pad_overhang();
  return norm(node, [&](Value x) {
    return pool.apply("AveragePool", pool.with_zeros(x)) *
           dim_like(x, product(to_shape(pool.window)));
  });
}

Value import_global_lp_pool(OnnxNode& node) {
  expect_rank_at_least(node.input(0), 2);
  return norm(node, [](Value x) { return reduce(x, "sum", axis_range(2, x.rank())); });
}

// The indices count in the result, whose shape is that of the input of the pool that made them.
Value import_max_unpool(OnnxNode& node) {
  const Value x = node.input(0);
  const Value indices = node.input(1);
  const Shape window = to_shape(node.required<Ints>("kernel_shape"));
  expect_length("kernel_shape", std::ssize(window), std::ssize(spatial_shape(x)));
  expect_shape(indices, "indices", x.shape());
  const Windows windows(node, window);
  Shape shape = x.shape();
  for (size_t i = 0; i < window.size(); ++i) {
    shape[2 + i] = (shape[2 + i] - 1) * windows.strides[i] + windows.spans[i] - windows.low[i] -
                   windows.high[i];
  }
  if (node.optional_input(2)) shape = node.sizes(2);
  expect_length("output_shape", std::ssize(shape), x.rank());
  expect_non_negative(node.graph(), "the output_shape", shape);
  const Value zeros = broadcast(scalar_like(x, 0), {product(shape)});
  return reshape(emit("Scatter", {zeros, without_wrapping(indices, product(shape)), x}), shape);
}

}  // namespace

RuleTable pooling_rules() {
  return {
      {"MaxPool", import_max_pool},     {"AveragePool", import_average_pool},
      {"LpPool", import_lp_pool},       {"GlobalLpPool", import_global_lp_pool},
      {"MaxUnpool", import_max_unpool},
  };
}

}  // namespace tenon::onnx
