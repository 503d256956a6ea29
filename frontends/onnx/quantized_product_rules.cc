// Matmuls and convolutions of quantised operands. Each is written as integer sums and then float
// arithmetic, which a pass joins into one op.
#include <bit>

#include "frontends/onnx/quantization_parameters.h"
#include "frontends/onnx/windows.h"

namespace tenon::onnx {
namespace {

Codes codes_at(OnnxNode& node, size_t values, size_t zero) {
  const Value codes = node.input(values);
  return {codes, zero_point(node, zero, codes.dtype())};
}

Value as_float32(Value x) { return cast(x, DType::float32); }

// The operands of NumPy's matmul as matrices: a vector is a row on the left and a column on the
// right.
class Matrices {
 public:
  Matrices(const Codes& a, const Codes& b)
      : a_(a), b_(b), a_is_vector_(a.values.rank() == 1), b_is_vector_(b.values.rank() == 1) {
    if (a_is_vector_) a_.values = reshape(a.values, {1, a.values.dim(0)});
    if (b_is_vector_) b_.values = reshape(b.values, {b.values.dim(0), 1});
    expect_rank_at_least(a_.values, 2);
    expect_rank_at_least(b_.values, 2);
    a_.zero = for_rows(a.zero);
    b_.zero = for_columns(b.zero);
  }

  Value sums() const {
    for (const Codes& codes : {a_, b_}) {
      expect_dtype({codes.values, codes.zero}, Domain::kIntegers);
      if (!is_byte(codes.values.dtype()))
        invalid("expected int8 or uint8, got ", name(codes.values.dtype()));
    }
    if (a_.zero.rank() > 0 || b_.zero.rank() > 1) return multiply_in(DType::int32);
    Codes a = a_;
    Codes b = b_;
    if (!fit_integer_matmul(a.values, b.values)) {
      const auto batch_of = [](Value x) { return subshape(x.shape(), 0, x.rank() - 2); };
      const Shape batch =
          broadcast_shapes(a.values.graph(), batch_of(a.values), batch_of(b.values));
      for (Value* x : {&a.values, &b.values}) {
        const Shape shape = concatenated(batch, {x->dim(-2), x->dim(-1)});
        *x = broadcast(reshape(*x, with_rank(x->shape(), std::ssize(shape))), shape);
      }
    }
    return integer_product("IntegerMatMul", a, b);
  }

  // In float32.
  Value scaled(Value a_scale, Value b_scale) const {
    const bool are_integers = is_integer(a_.values.dtype()) && is_integer(b_.values.dtype());
    return (are_integers ? as_float32(sums()) : multiply_in(DType::float32)) *
           (for_rows(as_float32(a_scale)) * for_columns(as_float32(b_scale)));
  }

  // Without the axes that vectors were given.
  Value result(Value y) const {
    Ints added;
    if (a_is_vector_) added.push_back(y.rank() - 2);
    if (b_is_vector_) added.push_back(y.rank() - 1);
    return reshape(y, without_axes(y.shape(), added));
  }

 private:
  // A parameter of `x` that may vary along every axis but `depth`, shaped to broadcast against it.
  static Value checked(Value parameter, Value x, int64_t depth) {
    Shape expected = x.shape();
    expected[x.rank() + depth] = 1;
    const int64_t rank = std::min(parameter.rank(), x.rank());
    expect_shape(parameter, "a scale or zero point", subshape(expected, x.rank() - rank, x.rank()));
    return parameter;
  }

  Value for_rows(Value parameter) const {
    if (is_single(parameter)) return reshape(parameter, {});
    if (parameter.rank() == 1) parameter = reshape(parameter, {parameter.dim(0), 1});
    return checked(parameter, a_.values, -1);
  }

  Value for_columns(Value parameter) const {
    if (is_single(parameter)) return reshape(parameter, {});
    if (product(parameter.shape()) == parameter.dim(-1))
      parameter = reshape(parameter, {parameter.dim(-1)});
    return checked(parameter, b_.values, -2);
  }

  Value multiply_in(DType dtype) const {
    const auto centred = [&](const Codes& x) {
      return cast(x.values, dtype) - cast(x.zero, dtype);
    };
    return emit("MatMul", {centred(a_), centred(b_)});
  }

  Codes a_;
  Codes b_;
  bool a_is_vector_;
  bool b_is_vector_;
};

Value with_bias(Value y, Value bias) {
  if (!bias) return y;
  expect_shape(bias, "a bias", {y.dim(-1)});
  return y + cast(bias, y.dtype());
}

Value import_matmul_integer(OnnxNode& node) {
  const Matrices matrices(codes_at(node, 0, 2), codes_at(node, 1, 3));
  return matrices.result(matrices.sums());
}

Value import_qlinear_matmul(OnnxNode& node) {
  const Matrices matrices(codes_at(node, 0, 2), codes_at(node, 3, 5));
  const Value y = matrices.scaled(node.input(1), node.input(4));
  return matrices.result(quantized(node, y, 6, node.input(7).dtype()));
}

Value import_matmul_to_float(OnnxNode& node) {
  const Matrices matrices(codes_at(node, 0, 4), codes_at(node, 1, 5));
  const Value y = with_bias(matrices.scaled(node.input(2), node.input(3)), node.optional_input(6));
  return matrices.result(cast(y, node.input(2).dtype()));
}

Value import_dynamic_matmul(OnnxNode& node) {
  const Values x = quantize_dynamically(node.input(0));
  const Matrices matrices({x[0], x[2]}, codes_at(node, 1, 3));
  return matrices.result(with_bias(matrices.scaled(x[1], node.input(2)), node.optional_input(4)));
}

Value import_qgemm(OnnxNode& node) {
  const auto operand = [&](size_t index, const char* flag) {
    Codes codes = codes_at(node, index, index + 2);
    if (codes.values.rank() != 2)
      invalid("expected a matrix, got ", to_string(codes.values.shape()));
    if (node.flag(flag)) codes.values = transpose(codes.values, {1, 0});
    return codes;
  };
  const Matrices matrices(operand(0, "transA"), operand(3, "transB"));
  const Value a_scale = as_scalar(node.input(1)) * node.real("alpha", 1);
  Value y = matrices.scaled(a_scale, node.input(4));
  if (const Value addend = node.optional_input(6)) {
    const Shape shape = y.shape();
    y = y + as_float32(addend) * (a_scale * node.input(4));
    expect_shape(y, "a result", shape);
  }
  return node.optional_input(7) ? quantized(node, y, 7, node.input(8).dtype()) : y;
}

Value convolve(OnnxNode& node, const Codes& x, const Codes& weights) {
  expect_rank_at_least(x.values, 3);
  const Windows windows(node, x.values, kernel_shape(node, weights.values));
  return integer_product("IntegerConv", {x.values, as_scalar(x.zero)}, weights,
                         windows.attrs().with({{"groups", node.integer("group", 1)}}));
}

Value import_qlinear_conv(OnnxNode& node) {
  const Value sums = convolve(node, codes_at(node, 0, 2), codes_at(node, 3, 5));
  Value scale = as_scalar(node.input(1)) * node.input(4);
  scale = is_single(scale) ? reshape(scale, {}) : per_channel(scale, sums);
  Value y = as_float32(sums) * scale;
  if (const Value bias = node.optional_input(8)) y = y + per_channel(as_float32(bias), y) * scale;
  return quantized(node, y, 6, node.input(7).dtype());
}

Value import_matmul_n_bits(OnnxNode& node) {
  const Value x = node.input(0);
  const auto depth = node.required<int64_t>("K");
  const auto columns = node.required<int64_t>("N");
  const auto block = node.required<int64_t>("block_size");
  const int64_t bits = node.integer("bits", 4);
  node.ignore("accuracy_level");  // the least accuracy that is wanted of x, which stays as it is
  if (bits != 2 && bits != 4 && bits != 8) unimplemented("bits=", bits, " is not supported");
  if (block < 16 || !std::has_single_bit(static_cast<uint64_t>(block)))
    invalid("the block_size must be a power of 2 from 16 on, not ", block);
  expect_rank_at_least(x, 1);
  if (!node.graph().assume_equal(x.dim(-1), depth))
    invalid("K is ", depth, ", and the input is ", to_string(x.shape()));
  if (node.input(1).dtype() != DType::uint8)
    invalid("expected uint8 weights, got ", name(node.input(1).dtype()));

  // Older files have flat scales and zero points.
  const Dim blocks = ceil_div(Dim(depth), block);
  const Value codes = reshape(node.input(1), {columns, blocks * (block / (8 / bits))});
  const Value scale = reshape(node.input(2), {columns, blocks});
  Value zero = node.optional_input(3);
  if (!zero) {
    zero = scalar_like(codes, 1 << (bits - 1));
  } else if (zero.dtype() == DType::uint8) {
    zero = unpack_row(reshape(zero, {columns, ceil_div(blocks * bits, 8)}), bits, blocks);
  } else {
    zero = reshape(zero, scale.shape());
  }
  const Attrs attrs = {
      {"block", block}, {"packed_bits", bits == 8 ? 0 : bits}, {"transpose_b", true}};
  const Value y = block_matmul(widened(x), {codes, zero}, scale, attrs);
  return cast(with_bias(y, node.optional_input(5)), x.dtype());
}

}  // namespace

RuleTable quantized_product_rules() {
  return {
      {"MatMulInteger", import_matmul_integer},
      {"QLinearMatMul", import_qlinear_matmul},
      {"ConvInteger",
       [](OnnxNode& n) { return convolve(n, codes_at(n, 0, 2), codes_at(n, 1, 3)); }},
      {"QLinearConv", import_qlinear_conv},
      {"com.microsoft.DynamicQuantizeMatMul", import_dynamic_matmul},
      {"com.microsoft.MatMulIntegerToFloat", import_matmul_to_float},
      {"com.microsoft.MatMulNBits", import_matmul_n_bits},
      {"com.microsoft.QGemm", import_qgemm},
  };
}

}  // namespace tenon::onnx
