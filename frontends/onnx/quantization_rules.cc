// Conversions between floats and codes, and the ops that are a float op between two of those.
#include <algorithm>

#include "frontends/onnx/quantization_parameters.h"
#include "frontends/onnx/tensor_proto.h"

namespace tenon::onnx {
namespace {

// Which elements of a tensor share a scale and a zero point.
class Granularity {
 public:
  explicit Granularity(OnnxNode& node)
      : axis_(node.integer("axis", 1)), block_(node.integer("block_size", 0)) {
    if (block_ < 0) invalid("the block_size ", block_, " must not be negative");
  }
  Granularity(int64_t axis, int64_t block) : axis_(axis), block_(block) {}

  // The parameter, shaped to broadcast against `x`.
  Value spread(Value parameter, Value x) const {
    if (is_single(parameter)) return reshape(parameter, {});
    const int64_t axis = normalize_axis(axis_, x.rank());
    if (block_ == 0) {
      expect_shape(parameter, "a scale or zero point", {x.dim(axis)});
      return reshape(parameter, concatenated(parameter.shape(), Shape(x.rank() - axis - 1, 1)));
    }
    Shape blocks = x.shape();
    blocks[axis] = ceil_div(x.dim(axis), block_);
    expect_shape(parameter, "a scale or zero point", blocks);
    return repeat(parameter, axis, block_, x.dim(axis));
  }

 private:
  int64_t axis_;
  int64_t block_;
};

DType type_attribute(OnnxNode& node, const char* name, DType otherwise) {
  const int64_t number = node.integer(name, 0);
  return number == 0 ? otherwise : to_dtype(number);
}

// The type in which a scale divides or multiplies. Integers divide as real numbers.
DType precision_of(DType dtype) {
  if (is_integer(dtype)) return DType::float64;
  return is_floating(dtype) && info(dtype).bits < 16 ? DType::float32 : dtype;
}

Value import_quantize(OnnxNode& node) {
  const Granularity granularity(node);
  const DType precision = precision_of(type_attribute(node, "precision", node.input(1).dtype()));
  const Value x = cast(node.input(0), precision);
  const Value given = node.optional_input(2);
  const DType dtype = type_attribute(node, "output_dtype", given ? given.dtype() : DType::uint8);
  if (given && given.dtype() != dtype)
    invalid("the output_dtype is ", name(dtype), ", and the zero point ", name(given.dtype()));
  const Value scale = granularity.spread(cast(node.input(1), precision), x);
  const Value zero = granularity.spread(zero_point(node, 2, dtype), x);
  if (node.flag("saturate", true) || !is_floating(dtype) || info(dtype).bits != 8)
    return quantize(x, scale, zero);
  const Value steps = widened(x / scale);
  return cast(steps + cast(zero, steps.dtype()), dtype);
}

Value import_dequantize(OnnxNode& node) {
  const Granularity granularity(node);
  const Value x = node.input(0);
  const DType dtype = type_attribute(node, "output_dtype", node.input(1).dtype());
  return dequantize(x, granularity.spread(cast(node.input(1), dtype), x),
                    granularity.spread(zero_point(node, 2, x.dtype()), x));
}

// In uint8 the codes are packed along the last axis, and are centred on half their range.
Value import_gather_blocks(OnnxNode& node) {
  Value codes = node.input(0);
  const Value indices = node.input(1);
  Value scale = node.input(2);
  Value zero = node.optional_input(3);
  const int64_t axis = normalize_axis(node.integer("gather_axis", 0), codes.rank());
  int64_t blocked = normalize_axis(node.integer("quantize_axis", 1), codes.rank());
  const int64_t block = node.integer("block_size", 128);
  const int64_t bits = node.integer("bits", 4);
  const bool is_packed = codes.dtype() == DType::uint8;
  if (block < 1) invalid("the block_size ", block, " must be positive");
  if (bits != 4 && (!is_packed || (bits != 2 && bits != 8)))
    unimplemented("bits=", bits, " is not supported for ", name(codes.dtype()));
  if (is_packed && (axis != 0 || blocked == 0 || blocked != codes.rank() - 1))
    unimplemented("uint8 data needs gather_axis=0 and another, last axis as its quantize_axis");
  expect_rank_at_least(scale, codes.rank());

  // Picking first leaves the table as it is.
  const bool picks_first = axis != blocked;
  if (picks_first) {
    const auto pick = [&](Value table) {
      if (!node.graph().assume_equal(table.dim(axis), node.input(0).dim(axis)))
        invalid(to_string(table.shape()), " does not fit ", to_string(node.input(0).shape()));
      return gather(table, indices, axis);
    };
    codes = pick(codes);
    scale = pick(scale);
    if (zero) expect_rank_at_least(zero, is_packed ? 2 : axis + 1);
    if (zero) zero = pick(zero);
    if (blocked > axis) blocked += indices.rank() - 1;
  }
  if (is_packed) {
    codes = unpack_codes(codes, bits);
    zero = zero ? unpack_row(zero, bits, scale.dim(-1)) : scalar_like(codes, 1 << (bits - 1));
  }
  if (!zero) zero = zero_of(node.graph(), codes.dtype());
  const Granularity granularity(blocked, block);
  const Value y =
      dequantize(codes, granularity.spread(scale, codes), granularity.spread(zero, codes));
  return picks_first ? y : gather(y, indices, axis);
}

// The input at `index`, whose scale and zero point follow it.
Value real_input(OnnxNode& node, size_t index) {
  const Value codes = node.input(index);
  return dequantize(codes, as_scalar(node.input(index + 1)),
                    as_scalar(zero_point(node, index + 2, codes.dtype())));
}

template <Value (*function)(OnnxNode&, Value)>
Value import_unary(OnnxNode& node) {
  return quantized(node, function(node, real_input(node, 0)), 3, node.input(0).dtype());
}

Value import_binary(OnnxNode& node, const char* op) {
  const Value y = emit(op, {real_input(node, 0), real_input(node, 3)});
  return quantized(node, y, 6, node.input(0).dtype());
}

Value sigmoid(OnnxNode& /*node*/, Value x) { return emit("Sigmoid", {x}); }

Value leaky_relu(OnnxNode& node, Value x) {
  return select(less(x, scalar_like(x, 0)), x * node.real("alpha", 0.01F), x);
}

Value global_average(OnnxNode& node, Value x) {
  expect_rank_at_least(x, 3);
  const int64_t first = node.flag("channels_last") ? 1 : 2;
  return mean(x, axis_range(first, first + x.rank() - 2));
}

Value softmax(OnnxNode& node, Value x) {
  const int64_t axis = normalize_axis(node.integer("axis", -1), x.rank());
  if (node.required<int64_t>("opset") >= 13) return emit("Softmax", {x}, {{"axis", axis}});
  const Value rows = reshape(x, flattened(x.shape(), axis));
  return reshape(emit("Softmax", {rows}, {{"axis", 1}}), x.shape());
}

Value import_concat(OnnxNode& node) {
  Values parts = {real_input(node, 2)};
  for (int64_t index = 5; index < node.num_inputs(); index += 3)
    parts.push_back(real_input(node, index));
  const int64_t axis = normalize_axis(node.required<int64_t>("axis"), parts[0].rank());
  return quantized(node, emit("Concat", parts, {{"axis", axis}}), 0, node.input(2).dtype());
}

Value import_where(OnnxNode& node) {
  const Value y = select(node.input(0), real_input(node, 1), real_input(node, 4));
  return quantized(node, y, 7, node.input(1).dtype());
}

// The float op that a node computes between its conversions, imported by that op's own rule.
class FloatOp {
 public:
  FloatOp(OnnxNode& node, const char* op, int64_t opset)
      : node_(node), proto_{.op = op, .opset = opset} {
    for (int64_t i = 0; i < node.num_outputs(); ++i)
      proto_.outputs.push_back(node.wants_output(i) ? node.key(cat(i)) : "");
  }

  // Gives it those of the node's attributes.
  template <typename T>
  FloatOp& with(const Strings& names) {
    for (const std::string& name : names) {
      if (const std::optional<T> value = node_.find<T>(name)) proto_.attributes[name] = *value;
    }
    return *this;
  }

  Values of(const Values& inputs) {
    proto_.inputs.resize(inputs.size());
    OnnxNode inner(proto_, node_.scope(), inputs);
    Values results = all_rules().at(proto_.op)(inner).values;
    inner.refuse_unread();
    return results;
  }

 private:
  OnnxNode& node_;
  NodeProto proto_;
};

Value average_pool(OnnxNode& node, Value x) {
  expect_rank_at_least(x, 3);
  Ints perm = axis_range(0, x.rank());
  if (node.flag("channels_last")) std::rotate(perm.begin() + 1, perm.end() - 1, perm.end());
  const Values y = FloatOp(node, "AveragePool", 11)
                       .with<Ints>({"kernel_shape", "strides", "pads"})
                       .with<int64_t>({"ceil_mode", "count_include_pad"})
                       .with<std::string>({"auto_pad"})
                       .of({transpose(x, perm)});
  return transpose(y[0], inverse_permutation(perm));
}

// An input whose scale and zero point are for the whole or for each column. It may be absent.
Value real_columns(OnnxNode& node, size_t index, size_t scale, size_t zero) {
  const Value codes = node.optional_input(index);
  if (!codes) return {};
  const Granularity columns(-1, 0);
  return dequantize(codes, columns.spread(node.input(scale), codes),
                    columns.spread(zero_point(node, zero, codes.dtype()), codes));
}

Values import_attention(OnnxNode& node) {
  const Value x = dequantize(node.input(0), as_scalar(node.input(3)),
                             as_scalar(zero_point(node, 6, node.input(0).dtype())));
  return FloatOp(node, "com.microsoft.Attention", 1)
      .with<int64_t>({"num_heads", "unidirectional", "do_rotary", "past_present_share_buffer"})
      .with<double>({"scale", "mask_filter_value"})
      .of({x, real_columns(node, 1, 4, 7), node.input(2), node.optional_input(5),
           node.optional_input(8)});
}

Values import_embed_layer_norm(OnnxNode& node) {
  Values inputs = {node.input(0), node.optional_input(1)};
  for (size_t i = 2; i < 7; ++i) inputs.push_back(real_columns(node, i, i + 6, i + 11));
  inputs.push_back(node.optional_input(7));
  return FloatOp(node, "com.microsoft.EmbedLayerNormalization", 1)
      .with<double>({"epsilon"})
      .of(inputs);
}

}  // namespace

Values quantize_dynamically(Value x) {
  const Value origin = scalar_like(x, 0);
  const auto extreme = [&](const char* kind) {
    // By rows first, which threads can share, and which the op that makes them can do as it goes.
    const Value rows = x.rank() == 2 || x.rank() == 3 ? reduce(x, kind, {x.rank() - 1}) : x;
    return reshape(reduce(rows, kind, axis_range(0, x.rank())), {});
  };
  const Value low = minimum(extreme("min"), origin);
  const Value range = maximum(extreme("max"), origin) - low;
  // The formula divides by 0 where all elements are 0. ONNX Runtime then takes the scale 1.
  const Value scale = select(equal(range, origin), scalar_like(x, 1), range / scalar_like(x, 255));
  const Value zero = quantize(-low, scale, zero_of(x.graph(), DType::uint8));
  return {quantize(x, scale, zero), scale, zero};
}

RuleTable quantization_rules() {
  return {
      {"QuantizeLinear", import_quantize},
      {"DequantizeLinear", import_dequantize},
      {"DynamicQuantizeLinear", [](OnnxNode& n) { return quantize_dynamically(n.input(0)); }},
      {"com.microsoft.QuantizeLinear", import_quantize},
      {"com.microsoft.DequantizeLinear", import_dequantize},
      {"com.microsoft.GatherBlockQuantized", import_gather_blocks},
      {"com.microsoft.QLinearAdd", [](OnnxNode& n) { return import_binary(n, "Add"); }},
      {"com.microsoft.QLinearMul", [](OnnxNode& n) { return import_binary(n, "Mul"); }},
      {"com.microsoft.QLinearSigmoid", import_unary<sigmoid>},
      {"com.microsoft.QLinearLeakyRelu", import_unary<leaky_relu>},
      {"com.microsoft.QLinearGlobalAveragePool", import_unary<global_average>},
      {"com.microsoft.QLinearAveragePool", import_unary<average_pool>},
      {"com.microsoft.QAttention", import_attention},
      {"com.microsoft.QEmbedLayerNormalization", import_embed_layer_norm},
      {"com.microsoft.QLinearSoftmax", import_unary<softmax>},
      {"com.microsoft.QLinearConcat", import_concat},
      {"com.microsoft.QLinearWhere", import_where},
  };
}

}  // namespace tenon::onnx
