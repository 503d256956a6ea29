#include "frontends/tensorflow/operands.h"

#include <cmath>

#include "core/limits.h"

namespace tenon::tensorflow {

void expect_rank(Value x, std::string_view what, int64_t rank) {
  if (x.rank() != rank)
    invalid("expected ", what, " of rank ", rank, ", got ", to_string(x.type()));
}

Value scalar_input(TfNode& node, size_t index, std::string_view what) {
  expect_rank(node.input(index), what, 0);
  return node.input(index);
}

Dim size_input(TfNode& node, size_t index, std::string_view what) {
  scalar_input(node, index, what);
  return node.sizes(index)[0];
}

Shape shape_input(TfNode& node, size_t index) {
  if (node.input(index).rank() > 1) expect_rank(node.input(index), "a shape", 1);
  Shape shape = node.sizes(index);
  expect_non_negative(node.graph(), "the shape", shape);
  return shape;
}

Margins margins_input(TfNode& node, size_t index, int64_t count) {
  expect_shape(node.input(index), "margins", {count, 2});
  const Shape amounts = node.sizes(index);
  expect_non_negative(node.graph(), "the margins", amounts);
  Margins margins;
  for (int64_t i = 0; i < count; ++i) {
    margins.low.push_back(amounts[2 * i]);
    margins.high.push_back(amounts[2 * i + 1]);
  }
  return margins;
}

int64_t result_count(TfNode& node, const std::string& attribute) {
  const auto count = node.required<int64_t>(attribute);
  if (count < 0) invalid(attribute, " is ", count, ", and must not be negative");
  check_limit(Limit::kOperands, count, attribute);
  return count;
}

bool has_channels_last(TfNode& node) {
  const std::string format = node.text("data_format", "NHWC");
  if (format == "NHWC" || format == "NDHWC") return true;
  if (format != "NCHW" && format != "NCDHW")
    unimplemented("the data_format '", format, "' is not supported");
  return false;
}

Value float_input(TfNode& node, size_t index) {
  const Value x = node.input(index);
  if (is_complex(x.dtype())) unimplemented(name(x.dtype()), " is not supported");
  expect_dtype({x}, Domain::kFloats);
  return widened(x);
}

Value is_finite(Value x) { return less(abs(x), scalar_like(x, HUGE_VAL)); }

Value is_within(Value indices, const Dim& size) {
  return both(less(scalar_like(indices, -1), indices),
              less(indices, dim_value(indices.graph(), size)));
}

Value expanded(Value x, int64_t axis) {
  Shape shape = x.shape();
  shape.insert(shape.begin() + axis, 1);
  return reshape(x, shape);
}

Value leading(Value x, int64_t rank) {
  return reshape(x, concatenated(x.shape(), Shape(rank - x.rank(), 1)));
}

}  // namespace tenon::tensorflow
