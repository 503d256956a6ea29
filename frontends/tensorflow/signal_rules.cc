// Fourier transforms over the last one, two or three axes.
#include <utility>

#include "core/ops/arrays.h"
#include "core/ops/spectra.h"
#include "frontends/tensorflow/operands.h"

namespace tenon::tensorflow {
namespace {

// With a last axis for the one or two parts of each number.
Value parts_of(Value x) {
  const Value real = expanded(cast(x, real_dtype(x.dtype())), x.rank());
  if (!is_complex(x.dtype())) return real;
  return emit("Concat", {real, expanded(emit("Imag", {x}), x.rank())}, {{"axis", x.rank()}});
}

Value numbers_of(Value parts) {
  const int64_t axis = parts.rank() - 1;
  const auto part = [&](int64_t index) {
    return squeezed(slice_axis(parts, axis, index, 1), {axis});
  };
  return parts.dim(axis) == 1 ? part(0) : emit("Complex", {part(0), part(1)});
}

// Transforms the axes that `lengths` are for, but for the last `skipped` of them.
Value transformed(Value parts, const Shape& lengths, int64_t skipped, bool inverse) {
  const int64_t first = parts.rank() - 1 - std::ssize(lengths);
  for (int64_t i = 0; i < std::ssize(lengths) - skipped; ++i) {
    Ints swap = axis_range(0, parts.rank());
    std::swap(swap[first + i], swap[parts.rank() - 2]);
    const Value x = transpose(parts, swap);
    parts = transpose(inverse ? signal_of(x, lengths[i]) : spectrum(x, lengths[i], false), swap);
  }
  return parts;
}

auto complex_transform(int64_t count, bool inverse) {
  return [=](TfNode& node) {
    const Value x = node.input(0);
    expect_rank_at_least(x, count);
    const Shape lengths = subshape(x.shape(), x.rank() - count, x.rank());
    if (!node.graph().assume_at_most(1, product(lengths))) return x;
    return numbers_of(transformed(parts_of(x), lengths, 0, inverse));
  };
}

// The operand may be longer than `fft_length` asks for, but not shorter.
auto real_transform(int64_t count, bool inverse) {
  return [=](TfNode& node) {
    const Value x = node.input(0);
    expect_rank_at_least(x, count);
    expect_shape(node.input(1), "an fft_length", {count});
    const Shape lengths = shape_input(node, 1);
    if (!node.graph().assume_at_most(1, product(lengths)))
      unimplemented("an fft_length of 0 is not supported");
    for (int64_t i = 0; i < count; ++i) {
      const Dim needed = inverse && i == count - 1 ? floor_div(lengths[i], 2) + 1 : lengths[i];
      if (!node.graph().assume_at_most(needed, x.dim(i - count)))
        invalid(to_string(x.shape()), " is too short for an fft_length of ", to_string(lengths));
    }
    const Value parts = parts_of(x);
    return numbers_of(inverse
                          ? signal_of_one_side(transformed(parts, lengths, 1, true), lengths.back())
                          : transformed(spectrum(parts, lengths.back(), true), lengths, 1, false));
  };
}

}  // namespace

RuleTable signal_rules() {
  RuleTable rules;
  for (const int64_t count : {1, 2, 3}) {
    const std::string suffix = count == 1 ? "" : cat(count, "D");
    rules.emplace("FFT" + suffix, complex_transform(count, false));
    rules.emplace("IFFT" + suffix, complex_transform(count, true));
    rules.emplace("RFFT" + suffix, real_transform(count, false));
    rules.emplace("IRFFT" + suffix, real_transform(count, true));
  }
  return rules;
}

}  // namespace tenon::tensorflow
