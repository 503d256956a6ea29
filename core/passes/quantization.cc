// Makes products read quantised operands as they are stored, so that no float copy of them exists.
#include "core/ops/quantization.h"

#include <algorithm>

#include "core/passes/channels.h"
#include "core/passes/matrices.h"
#include "core/passes/passes.h"

namespace tenon {
namespace {

// The most products of two centred bytes whose sum surely fits in 32 bits.
constexpr int64_t kMaxIntegerDepth = INT32_MAX / (255 * 255);

bool is_single(Value value) { return product(value.shape()) == 1; }

// The operands of a Dequantize whose codes are not broadcast.
struct Quantized {
  static std::optional<Quantized> of(Value value) {
    if (!value.is("Dequantize") || value.node().inputs[0].shape() != value.shape())
      return std::nullopt;
    const Values& in = value.node().inputs;
    return Quantized{in[0], in[1], in[2]};
  }

  bool is_per_tensor() const { return is_single(scale) && is_single(zero); }
  // Whether neither the scale nor the zero varies along any other axis.
  bool varies_only_along(int64_t axis) const {
    const auto fits = [&](Value value) {
      return product(without_axes(with_rank(value.shape(), codes.rank()), {axis})) == 1;
    };
    return fits(scale) && fits(zero);
  }

  Value codes;
  Value scale;
  Value zero;
};

int64_t axis_of(Value value) { return value.node().attr<int64_t>("axis"); }

// Each of these does to a scale or a zero, of the codes' rank, what `root` does to the codes. It
// gives nothing if it cannot.

Value transposed_parameter(Value root, Value parameter) {
  const auto& perm = root.node().attr<Ints>("perm");
  if (!parameter.is("Repeat")) return transpose(parameter, perm);
  return rebuild(parameter, {transpose(parameter.node().inputs[0], perm)},
                 {{"axis", inverse_permutation(perm)[axis_of(parameter)]}});
}

Value gathered_parameter(Value root, Value parameter) {
  const Value indices = root.node().inputs[1];
  const int64_t axis = axis_of(root);
  if (parameter.dim(axis) == 1) {
    Shape shape = without_axes(parameter.shape(), {axis});
    shape.insert(shape.begin() + axis, indices.rank(), 1);
    return reshape(parameter, shape);
  }
  if (!parameter.is("Repeat")) return gather(parameter, indices, axis);
  const Value blocks = parameter.node().inputs[0];
  if (const int64_t repeated = axis_of(parameter); repeated != axis) {
    return rebuild(parameter, {gather(blocks, indices, axis)},
                   {{"axis", repeated < axis ? repeated : repeated + indices.rank() - 1}});
  }
  Graph& graph = root.graph();
  const Value block_of_each =
      iota(graph, parameter.dim(axis)) / dim_value(graph, parameter.node().attr<int64_t>("count"));
  return gather(blocks, gather(block_of_each, indices, 0), axis);
}

Value sliced_parameter(Value root, Value parameter) {
  auto starts = root.node().attr<Shape>("starts");
  auto sizes = root.node().attr<Shape>("sizes");
  auto steps = root.node().attr<Ints>("steps");
  const auto keep_all = [&](int64_t axis, const Dim& size) {
    starts[axis] = 0;
    sizes[axis] = size;
    steps[axis] = 1;
  };
  const auto slice = [&](Value value) {
    return emit("Slice", {value}, {{"starts", starts}, {"sizes", sizes}, {"steps", steps}});
  };
  for (int64_t axis = 0; axis < parameter.rank(); ++axis) {
    if (parameter.dim(axis) == 1) keep_all(axis, 1);
  }
  if (!parameter.is("Repeat")) return slice(parameter);
  const int64_t axis = axis_of(parameter);
  if (sizes[axis] != parameter.dim(axis) || steps[axis] != 1) return {};
  const Value blocks = parameter.node().inputs[0];
  keep_all(axis, blocks.dim(axis));
  return rebuild(parameter, {slice(blocks)});
}

// The reshape must keep the one axis along which it varies, which is the first or the last.
Value reshaped_parameter(Value root, Value parameter) {
  const Dim size = product(parameter.shape());
  if (root.rank() == 0) return {};
  if (parameter.dim(0) == size && root.dim(0) == size)
    return reshape(parameter, concatenated({size}, Shape(root.rank() - 1, 1)));
  return parameter.dim(-1) == size && root.dim(-1) == size ? reshape(parameter, {size}) : Value();
}

// move(dequantize(codes)) = dequantize(move(codes)), for constant codes or a reshape
Value move_codes(Value root, const Uses& /*uses*/) {
  auto* move = root.is("Transpose") ? transposed_parameter : nullptr;
  if (root.is("Gather")) move = gathered_parameter;
  if (root.is("Slice")) move = sliced_parameter;
  if (root.is("Reshape")) move = reshaped_parameter;
  if (move == nullptr) return {};
  Values inputs = root.node().inputs;
  const std::optional<Quantized> source = Quantized::of(inputs[0]);
  if (!source || (!source->codes.is_constant() && !root.is("Reshape"))) return {};
  const auto moved = [&](Value parameter) {
    if (is_single(parameter)) return reshape(parameter, {});
    return move(root, reshape(parameter, with_rank(parameter.shape(), source->codes.rank())));
  };
  const Value scale = moved(source->scale);
  const Value zero = moved(source->zero);
  if (!scale || !zero) return {};
  inherit_sources({inputs[0]});
  inputs[0] = source->codes;
  return dequantize(rebuild(root, inputs), scale, zero);
}

bool is_integer_product(Value value) {
  return value.is("IntegerMatMul") || value.is("IntegerConv");
}

Value with_scale(Value sums, Value scale) {
  Values inputs = sums.node().inputs;
  inputs[kScaleInput] = reshape(scale, is_single(scale) ? Shape() : Shape{product(scale.shape())});
  return rebuild(sums, inputs);
}

Value last_two_swapped(Value x) { return transpose(x, swap_of_last_axes(x.rank())); }

// op(dequantize(x), dequantize(w)) = IntegerOp(x, w) * scale of x * scale of w
Value multiply_integers(Value root, const Uses& /*uses*/) {
  const bool is_conv = root.is("Conv");
  if ((!is_conv && !root.is("MatMul")) || root.dtype() == DType::float64) return {};
  const Node& node = root.node();
  const std::optional<Quantized> x = Quantized::of(node.inputs[0]);
  const std::optional<Quantized> w = Quantized::of(node.inputs[1]);
  if (!x || !w || !is_byte(x->codes.dtype()) || !is_byte(w->codes.dtype())) return {};
  const bool transpose_a = !is_conv && node.attr<bool>("transpose_a");
  const bool transpose_b = !is_conv && node.attr<bool>("transpose_b");
  const int64_t channels = is_conv ? 0 : w->codes.rank() - (transpose_b ? 2 : 1);
  const Dim depth =
      is_conv ? product(without_axes(w->codes.shape(), {0})) : w->codes.dim(transpose_b ? -1 : -2);
  if (!x->is_per_tensor() || !w->varies_only_along(channels) ||
      depth.upper_bound() > kMaxIntegerDepth ||
      (!is_conv && !fit_integer_matmul(x->codes, w->codes))) {
    return {};
  }
  inherit_sources(node.inputs);
  const Value sums = integer_product(is_conv ? "IntegerConv" : "IntegerMatMul",
                                     {transpose_a ? last_two_swapped(x->codes) : x->codes, x->zero},
                                     {transpose_b ? last_two_swapped(w->codes) : w->codes, w->zero},
                                     is_conv ? node.attrs : Attrs());
  return cast(with_scale(sums, widened(x->scale) * widened(w->scale)), root.dtype());
}

// The other operand of a Mul, if that scales the channels of `result` or all of it.
Value factor_of(Value root, int side, Value result) {
  const Value factor = root.node().inputs[1 - side];
  const bool fits = root.dtype() == DType::float32 && root.shape() == result.shape() &&
                    (is_single(factor) || is_per_channel(factor, result));
  return fits ? factor : Value();
}

// float(IntegerOp(x, w)) * scale = IntegerOp(x, w, scale)
Value attach_scale(Value root, const Uses& uses) {
  if (!root.is("Mul")) return {};
  for (const int side : {0, 1}) {
    const Value floats = root.node().inputs[side];
    if (!floats.is("Cast") || uses(floats) > 1) continue;
    const Value sums = floats.node().inputs[0];
    if (!is_integer_product(sums) || sums.dtype() != DType::int32 || uses(sums) > 1) continue;
    if (const Value scale = factor_of(root, side, sums)) {
      inherit_sources({sums, floats});
      return with_scale(sums, scale);
    }
  }
  return {};
}

// matmul(x, dequantize(constant)) = BlockMatMul(x, constant)
Value multiply_blocks(Value root, const Uses& /*uses*/) {
  if (!root.is("MatMul") || root.dtype() == DType::float64) return {};
  const Node& node = root.node();
  const std::optional<Quantized> w = Quantized::of(node.inputs[1]);
  if (!w || !w->codes.is_constant() || w->codes.rank() != 2 || info(w->codes.dtype()).bits > 16 ||
      product(w->codes.shape()) == 0) {
    return {};
  }
  const bool transposed = node.attr<bool>("transpose_b");
  const int64_t along = transposed ? 1 : 0;
  const Dim& depth = w->codes.dim(along);
  const auto is_blocked = [&](Value parameter) {
    return parameter.is("Repeat") && parameter.rank() == 2 && axis_of(parameter) == along;
  };
  // How many elements of a column share a value; 0 if each has its own.
  const auto block_of = [&](Value parameter) -> int64_t {
    if (is_blocked(parameter)) return parameter.node().attr<int64_t>("count");
    return with_rank(parameter.shape(), 2)[along] == 1 ? depth.value() : 0;
  };
  const int64_t block = block_of(w->scale);
  if (block == 0 || (!is_single(w->zero) && block_of(w->zero) != block)) return {};

  inherit_sources({node.inputs[1]});
  // Turning the codes would cost a copy of them.
  const bool turns = w->codes.is("Transpose") && w->codes.node().attr<Ints>("perm") == Ints{1, 0};
  const auto per_block = [&](Value parameter) {
    Shape shape = w->codes.shape();
    shape[along] = ceil_div(depth, block);
    if (is_blocked(parameter)) parameter = parameter.node().inputs[0];
    parameter = broadcast(parameter, shape);
    return turns ? last_two_swapped(parameter) : parameter;
  };
  const Value x = node.inputs[0];
  const Value zero = is_single(w->zero) ? reshape(w->zero, {}) : per_block(w->zero);
  return block_matmul(node.attr<bool>("transpose_a") ? last_two_swapped(x) : x,
                      {turns ? w->codes.node().inputs[0] : w->codes, zero}, per_block(w->scale),
                      {{"block", block}, {"transpose_b", transposed != turns}});
}

// conv(x, dequantize(constant)) = matmul(windows of x, dequantize(constant)), in one group
Value convolve_blocks(Value root, const Uses& /*uses*/) {
  if (!root.is("Conv") || root.dtype() == DType::float64) return {};
  const Node& node = root.node();
  const std::optional<Quantized> w = Quantized::of(node.inputs[1]);
  if (!w || !w->codes.is_constant() || !w->varies_only_along(0) ||
      info(w->codes.dtype()).bits > 16 || node.attr<int64_t>("groups") != 1) {
    return {};
  }
  return node.op->decompose(node.inputs, node.attrs)[0];
}

// quantize(IntegerOp(x, w, scale)) = IntegerOp(x, w, scale, result's scale and zero)
Value attach_quantize(const Placer& placer, Value root, const Uses& uses) {
  if (!root.is("Quantize") || !is_byte(root.dtype())) return {};
  const Values& in = root.node().inputs;
  if (!is_integer_product(in[0]) || uses(in[0]) > 1 || in[0].shape() != root.shape() ||
      !is_single(in[1]) || !is_single(in[2])) {
    return {};
  }
  const Sources own = root.graph().sources();
  inherit_sources({in[0]});
  Values inputs = in[0].node().inputs;
  inputs[kResultScaleInput] = reshape(in[1], {});
  inputs[kResultZeroInput] = reshape(in[2], {});
  const Value fused = rebuild(in[0], inputs);
  root.graph().set_sources(own);
  const StatusOr<Assignment> plain = placer.try_assign(in[0].node());
  return plain.ok() && offer(fused.node(), *plain->choice.device).ok() ? fused : Value();
}

}  // namespace

Rules quantization_rules() {
  return {move_codes, multiply_integers, attach_scale, multiply_blocks, convolve_blocks};
}

Rule requantization_rule(const Placer& placer) {
  return [&](Value root, const Uses& uses) { return attach_quantize(placer, root, uses); };
}

}  // namespace tenon
