// Conversions between floats and codes, and the products that read codes as they are.
#include "core/ops/quantization.h"

#include <algorithm>

#include "core/elements.h"
#include "core/error.h"
#include "core/ops/checks.h"

namespace tenon {
namespace {

constexpr int kBlockScaleInput = 4;
constexpr int kBlockZeroInput = 5;

bool is_narrow_number(DType dtype, int most_integer_bits) {
  return is_integer(dtype) ? info(dtype).bits <= most_integer_bits
                           : is_floating(dtype) && info(dtype).bits <= 8;
}

void expect_codes(Value codes, int most_integer_bits) {
  if (is_narrow_number(codes.dtype(), most_integer_bits)) return;
  invalid("expected integers of at most ", most_integer_bits, " bits or floats of at most 8, got ",
          name(codes.dtype()));
}

void expect_scale(Value scale) {
  if (!is_floating(scale.dtype()) || info(scale.dtype()).bits < 16)
    invalid("expected a scale that is a float of 16 bits or more, got ", name(scale.dtype()));
}

Value required_input(const Node& node, int index) {
  if (!node.inputs[index]) invalid("input ", index, " of ", node.op->name, " is missing");
  return node.inputs[index];
}

Types infer_quantize(const Node& node) {
  expect_dtype({node.inputs[0], node.inputs[1]}, Domain::kFloats);
  expect_scale(node.inputs[1]);
  expect_codes(node.inputs[2], 16);
  return {{node.inputs[2].dtype(), broadcast_inputs(node)}};
}

double largest_float(DType dtype) {
  switch (dtype) {
    case DType::float4_e2m1fn:
      return 6;
    case DType::float8_e4m3b11fnuz:
      return 30;
    case DType::float8_e4m3fnuz:
      return 240;
    case DType::float8_e4m3fn:
      return 448;
    default:
      return 57344;
  }
}

Values decompose_quantize(const Values& in, const Attrs& /*attrs*/) {
  const DType dtype = in[2].dtype();
  const Value steps = widened(in[0] / in[1]);
  const Value zero = cast(in[2], steps.dtype());
  // A cast to an integer saturates.
  if (is_integer(dtype)) return {cast(emit("Round", {steps}) + zero, dtype)};
  const double limit = largest_float(dtype);
  return {cast(emit("Clip", {steps + zero}, {{"min", -limit}, {"max", limit}}), dtype)};
}

Types infer_dequantize(const Node& node) {
  expect_dtype({node.inputs[0], node.inputs[2]}, Domain::kAny);
  expect_codes(node.inputs[0], 32);
  expect_scale(node.inputs[1]);
  return {{node.inputs[1].dtype(), broadcast_inputs(node)}};
}

Value centred(Value codes, Value zero, DType dtype) {
  return cast(codes, dtype) - cast(zero, dtype);
}

Values decompose_dequantize(const Values& in, const Attrs& /*attrs*/) {
  const Value scale = widened(in[1]);
  return {cast(centred(in[0], in[2], scale.dtype()) * scale, in[1].dtype())};
}

Types infer_repeat(const Node& node) {
  TensorType type = node.inputs[0].type();
  const auto axis = node.attr<int64_t>("axis");
  const auto count = node.attr<int64_t>("count");
  const auto& size = node.attr<Shape>("size");
  expect_dtype(node.inputs, Domain::kOrdered);
  expect_axis(axis, node.inputs[0].rank());
  expect_length("size", std::ssize(size), 1);
  expect_non_negative(*node.graph, "the size", size);
  if (count < 1 || !node.graph->assume_equal(type.shape[axis], ceil_div(size[0], count))) {
    invalid(to_string(type.shape), " does not have one element along axis ", axis,
            " for each block of ", count, " in ", size[0].to_string());
  }
  type.shape[axis] = size[0];
  return {type};
}

Values decompose_repeat(const Values& in, const Attrs& attrs) {
  Graph& graph = in[0].graph();
  const Value places = iota(graph, attrs.get<Shape>("size")[0]);
  return {gather(in[0], places / dim_value(graph, attrs.get<int64_t>("count")),
                 attrs.get<int64_t>("axis"))};
}

// The shape of the float op that has the node's first two operands and its attributes.
Shape product_shape(const Node& node, const OpDef& plain) {
  // Only types matter here, so the operands are nodes that no graph holds.
  const auto as_floats = [&](int index) {
    return Node{.graph = node.graph, .types = {{DType::float32, node.inputs[index].shape()}}};
  };
  const Node x = as_floats(0);
  const Node weights = as_floats(1);
  const Node whole = {.graph = node.graph,
                      .op = &plain,
                      .inputs = {x.output(), weights.output()},
                      .attrs = attrs_for(plain, node.attrs)};
  return plain.infer(whole)[0].shape;
}

void expect_per_channel(Value value, const char* what, const Dim& channels) {
  if (value.rank() != 0) expect_shape(value, what, {channels});
}

void expect_bytes(Value codes, Value zero) {
  expect_dtype({codes, zero}, Domain::kAny);
  if (!is_byte(codes.dtype())) invalid("expected int8 or uint8, got ", name(codes.dtype()));
}

void expect_float32(Value value) {
  if (value.dtype() != DType::float32) invalid("expected float32, got ", name(value.dtype()));
}

Types infer_integer_product(const Node& node) {
  const Values& in = node.inputs;
  expect_bytes(in[0], required_input(node, kInputZeroInput));
  expect_bytes(in[1], required_input(node, kWeightZeroInput));
  const Shape shape = product_shape(node, plain_form(node.attrs));
  if (node.op->name == "IntegerMatMul" && in[1].rank() > 2) {
    expect_shape(
        in[1], "a matrix, or a batch",
        concatenated(subshape(in[0].shape(), 0, in[0].rank() - 2), {in[1].dim(-2), in[1].dim(-1)}));
  }
  const Dim& channels = shape[bias_axis(node.attrs, std::ssize(shape))];
  expect_shape(in[kInputZeroInput], "a zero point", {});
  expect_per_channel(in[kWeightZeroInput], "a zero point", channels);
  if (!in[kScaleInput]) {
    if (in[kBiasInput] || in[kResidualInput] || in[kResultScaleInput] || in[kResultZeroInput] ||
        !node.attr<std::string>("activation").empty()) {
      invalid("an epilogue needs a scale");
    }
    return {{DType::int32, shape}};
  }
  expect_float32(in[kScaleInput]);
  expect_per_channel(in[kScaleInput], "a scale", channels);
  expect_epilogue(node, in[kScaleInput], shape);
  if (!in[kResultScaleInput] && !in[kResultZeroInput]) return {{DType::float32, shape}};
  const Value zero = required_input(node, kResultZeroInput);
  expect_float32(required_input(node, kResultScaleInput));
  expect_bytes(zero, zero);
  expect_shape(in[kResultScaleInput], "a scale", {});
  expect_shape(zero, "a zero point", {});
  return {{zero.dtype(), shape}};
}

// A scalar, or a vector shaped to run along `axis` of `like`.
Value along(Value value, Value like, int64_t axis) {
  if (value.rank() == 0) return value;
  return reshape(value, concatenated(value.shape(), Shape(like.rank() - axis - 1, 1)));
}

// Devices multiply floats. Codes are exact in those, TF32 included, and so are sums in float64.
Values decompose_integer_product(const Values& in, const Attrs& attrs) {
  const OpDef& plain = plain_form(attrs);
  const DType dtype = in[kScaleInput] ? DType::float32 : DType::float64;
  const int64_t axis = plain.name == "Conv" ? 0 : in[1].rank() - 1;
  const Value x = centred(in[0], in[kInputZeroInput], dtype);
  const Value weights = centred(in[1], along(in[kWeightZeroInput], in[1], axis), dtype);
  const Value sums = emit(plain.name, {x, weights}, attrs_for(plain, attrs));
  if (!in[kScaleInput]) return {cast(cast(sums, DType::int64), DType::int32)};
  const Value scale = along(in[kScaleInput], sums, bias_axis(attrs, sums.rank()));
  const Value y = apply_epilogue(sums * scale, in, attrs);
  return {in[kResultScaleInput] ? quantize(y, in[kResultScaleInput], in[kResultZeroInput]) : y};
}

Types infer_block_matmul(const Node& node) {
  const Value x = node.inputs[0];
  const Value weights = node.inputs[1];
  const Value scale = required_input(node, kBlockScaleInput);
  const Value zero = required_input(node, kBlockZeroInput);
  const auto block = node.attr<int64_t>("block");
  const auto bits = node.attr<int64_t>("packed_bits");
  expect_float32(x);
  expect_rank_at_least(x, 1);
  expect_codes(weights, 16);
  expect_scale(scale);
  expect_dtype({zero}, Domain::kNumbers);
  if (weights.rank() != 2) invalid("expected a matrix, got ", to_string(weights.type()));
  if (block < 1) invalid("the block size ", block, " must be positive");
  if (bits != 0 && (weights.dtype() != DType::uint8 || (bits != 2 && bits != 4)))
    invalid("cannot unpack codes of ", bits, " bits from ", name(weights.dtype()));

  const bool transposed = node.attr<bool>("transpose_b");
  const Shape codes = {weights.dim(0), weights.dim(1) * (bits == 0 ? 1 : 8 / bits)};
  const Dim& columns = codes[transposed ? 0 : 1];
  if (!node.graph->assume_at_most(x.dim(-1), codes[transposed ? 1 : 0])) {
    invalid("cannot multiply ", to_string(x.shape()), " by ", to_string(codes),
            transposed ? " transposed" : "");
  }
  const Dim blocks = ceil_div(x.dim(-1), block);
  expect_shape(scale, "scales", transposed ? Shape{columns, blocks} : Shape{blocks, columns});
  if (zero.rank() != 0) expect_shape(zero, "zero points", scale.shape());
  const Shape shape = concatenated(subshape(x.shape(), 0, x.rank() - 1), {columns});
  expect_epilogue(node, x, shape);
  return {{DType::float32, shape}};
}

Values decompose_block_matmul(const Values& in, const Attrs& attrs) {
  const Value x = in[0];
  const bool transposed = attrs.get<bool>("transpose_b");
  const int64_t axis = transposed ? 1 : 0;
  const auto spread = [&](Value value) {
    value = cast(value, DType::float32);
    return value.rank() == 0 ? value : repeat(value, axis, attrs.get<int64_t>("block"), x.dim(-1));
  };
  const auto bits = attrs.get<int64_t>("packed_bits");
  Value codes = bits == 0 ? in[1] : unpack_codes(in[1], bits);
  if (codes.dim(axis) != x.dim(-1)) codes = slice_axis(codes, axis, 0, x.dim(-1));
  const Value weights =
      centred(codes, spread(in[kBlockZeroInput]), DType::float32) * spread(in[kBlockScaleInput]);
  const Value rows = reshape(x, with_rank(x.shape(), 2));
  const Value y = emit("MatMul", {rows, weights}, {{"transpose_b", transposed}});
  return {apply_epilogue(x.rank() == 1 ? reshape(y, {y.dim(1)}) : y, in, attrs)};
}

Dim quantized_multiply_adds(const Node& node) {
  if (node.attrs.find("channels_last") != nullptr) return op_named("Conv").multiply_adds(node);
  return product(node.types[0].shape) * node.inputs[0].dim(-1);
}

Value scalar_or_vector(Value value) {
  const Dim size = product(value.shape());
  return reshape(value, size == 1 ? Shape() : Shape{size});
}

OpDef integer_product_op(const char* name, std::vector<AttrDef> attrs, uint32_t traits) {
  return {.name = name,
          .num_inputs = 9,
          .num_optional = 7,
          .attrs = with_epilogue_attrs(std::move(attrs)),
          .traits = traits,
          .infer = infer_integer_product,
          .decompose = decompose_integer_product,
          .multiply_adds = quantized_multiply_adds};
}

}  // namespace

Value zero_of(Graph& graph, DType dtype) { return graph.add_constant(scalar_tensor(dtype, 0)); }

Value repeat(Value x, int64_t axis, int64_t count, const Dim& size) {
  return emit("Repeat", {x}, {{"axis", axis}, {"count", count}, {"size", Shape{size}}});
}

Value unpack_codes(Value bytes, int64_t bits) {
  expect_rank_at_least(bytes, 1);
  if (bits == 8) return bytes;
  const int64_t count = 8 / bits;
  const Value shifts = cast(iota(bytes.graph(), count), DType::uint8) * static_cast<double>(bits);
  const Value shifted =
      emit("ShiftRight", {reshape(bytes, concatenated(bytes.shape(), {1})), shifts});
  Shape shape = bytes.shape();
  shape.back() = shape.back() * count;
  return reshape(emit("And", {shifted, scalar_like(bytes, (1 << bits) - 1)}), shape);
}

Value integer_product(std::string_view op, const Codes& x, const Codes& weights,
                      const Attrs& attrs) {
  return emit(op,
              {x.values, weights.values, Value(), Value(), reshape(x.zero, {}),
               scalar_or_vector(weights.zero)},
              attrs);
}

bool fit_integer_matmul(Value a, Value b) {
  return b.rank() == 2 ||
         subshape(a.shape(), 0, a.rank() - 2) == subshape(b.shape(), 0, b.rank() - 2);
}

Value block_matmul(Value x, const Codes& weights, Value scale, const Attrs& attrs) {
  const Value y = emit("BlockMatMul",
                       {widened(x), weights.values, Value(), Value(), scale, weights.zero}, attrs);
  return cast(y, x.dtype());
}

std::vector<OpDef> quantization_ops() {
  const std::vector<OpDef> windows = window_ops();
  return {
      {.name = "Quantize",
       .num_inputs = 3,
       .traits = kElementwise,
       .infer = infer_quantize,
       .decompose = decompose_quantize},
      {.name = "Dequantize",
       .num_inputs = 3,
       .traits = kElementwise,
       .infer = infer_dequantize,
       .decompose = decompose_dequantize},
      {.name = "Repeat",
       .attrs = {required<int64_t>("axis"), required<int64_t>("count"), required<Shape>("size")},
       .infer = infer_repeat,
       .decompose = decompose_repeat},
      integer_product_op("IntegerMatMul", {}, 0),
      integer_product_op("IntegerConv", std::ranges::find(windows, "Conv", &OpDef::name)->attrs,
                         kImage),
      {.name = "BlockMatMul",
       .num_inputs = 6,
       .num_optional = 4,
       .attrs = with_epilogue_attrs(
           {required<int64_t>("block"), {"packed_bits", 0}, {"transpose_b", false}}),
       .infer = infer_block_matmul,
       .decompose = decompose_block_matmul,
       .multiply_adds = quantized_multiply_adds},
  };
}

}  // namespace tenon
