#include "frontends/conformance/data.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "core/elements.h"
#include "core/error.h"

namespace tenon::conformance {
namespace {

// SplitMix64. The standard distributions differ between libraries.
class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}

  uint64_t bits() {
    uint64_t z = state_ += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
  }
  int64_t below(int64_t limit) {
    return static_cast<int64_t>(bits() % std::max<int64_t>(limit, 1));
  }
  double unit() { return static_cast<double>(static_cast<int64_t>(bits())) * 0x1p-63; }

 private:
  uint64_t state_;
};

double ordinary_float(Fill fill, Random& random) {
  switch (fill) {
    case Fill::kWide:
    case Fill::kDivisor:
      return 10 * random.unit();
    case Fill::kPositive:
      return 5.01 + 4.99 * random.unit();
    case Fill::kNearOne:
      return std::copysign(std::exp2(random.unit() / 16), random.below(2) - 0.5);
    case Fill::kFew:
      return 0.5 * (random.below(11) - 5);
    default:
      return random.unit();
  }
}

// Of every length, since small ones would leave the upper bits untried.
int64_t ordinary_integer(Fill fill, int bits, int64_t bound, Random& random) {
  if (fill == Fill::kIndex) return random.below(2 * bound) - bound;
  if (fill == Fill::kShift) return random.below(bits);
  if (fill == Fill::kFew) return random.below(7) - 3;
  const auto any = static_cast<int64_t>(random.bits());
  const int64_t value = any >> (63 - random.below(bits));
  return fill == Fill::kNearOne ? value | 1 : value;
}

// Subnormal numbers are left out, since a device may flush them to zero.
std::vector<double> special_floats(const FloatFormat& format) {
  const double below_half = 0.5 - format.epsilon / 4;
  const double large_odd = 1 / format.epsilon + 1;
  std::vector<double> values = {NAN, HUGE_VAL, 0.0, 0.5, 1, 2.5, 3, 20, 100, 3e9, format.largest};
  for (size_t i = values.size(); i-- > 1;) values.push_back(-values[i]);
  values.insert(values.end(),
                {1.5, 2, below_half, large_odd, 300.7, 1e19, 1e-6, format.smallest_normal});
  return values;
}

std::vector<int64_t> special_integers(int bits) {
  const auto top = static_cast<int64_t>(uint64_t{1} << (bits - 1));
  const auto below_top = static_cast<int64_t>(static_cast<uint64_t>(top) - 1);
  return {0,           1,
          -1,          2,
          -2,          3,
          7,           -7,
          bits - 1,    bits,
          64,          255,
          256,         65536,
          top,         top + 1,
          below_top,   0x1000001,
          -129,        0x80000000,
          0x100000001, 0x20000000000001};
}

Tensor make_strings(const Ints& shape, int64_t size, Random& random) {
  constexpr std::array<std::string_view, 5> kWords = {"", "a", "ab", "b", {"a\0b", 3}};
  std::vector<std::string_view> words(size);
  for (std::string_view& word : words) word = kWords[random.below(kWords.size())];
  return unwrap(Tensor::from_strings(shape, words));
}

class Filler {
 public:
  Filler(const Form& form, size_t position, const Draw& draw, DType grid)
      : form_(form),
        operand_(form.operands[position]),
        position_(position),
        content_(operand_.is_constant ? Content::kOrdinary : draw.content),
        shape_(dims_at(form, operand_.dims, draw.sizes)),
        bound_(form.bound.empty() ? 0 : dims_at(form, form.bound, draw.sizes)[0]),
        grid_(grid),
        random_((operand_.is_constant ? 0 : draw.seed + 1) * 64 + position) {}

  Tensor make(DType dtype) {
    Tensor tensor = unwrap(Tensor::allocate(dtype, shape_));
    if (tensor.size() == 0) return tensor;
    if (dtype == DType::string) return make_strings(shape_, tensor.size(), random_);
    std::memset(tensor.data(), 0, tensor.byte_size());
    if (is_complex(dtype)) {
      fill_floats(unwrap(Tensor::borrow(real_dtype(dtype), {2 * tensor.size()}, tensor.data())));
    } else if (is_floating(dtype)) {
      fill_floats(tensor);
    } else {
      fill_integers(tensor);
    }
    return tensor;
  }

 private:
  bool has_all_pairs() const { return content_ == Content::kSpecial && form_.terms.empty(); }

  // Operands take turns at running through the list fast and slowly.
  template <typename T>
  T paired(const std::vector<T>& values, int64_t index) const {
    return values[(position_ % 2 == 0 ? index : index / values.size()) % values.size()];
  }

  void fill_floats(const Tensor& tensor) {
    const int64_t size = tensor.size();
    const bool on_grid = grid_ != DType::invalid && tensor.dtype() == float32;
    const Tensor cell = scalar_tensor(on_grid ? grid_ : float32, 0);
    const std::vector<double> specials =
        special_floats(*float_format(name(on_grid ? grid_ : tensor.dtype())));
    for (int64_t i = 0; i < size; ++i) {
      double value = has_all_pairs() ? paired(specials, i) : ordinary_float(operand_.fill, random_);
      if (on_grid) {
        set_element(cell, 0, value);
        value = element_as_double(cell, 0);
      }
      set_element(tensor, i, value);
    }
    if (content_ != Content::kSpecial || has_all_pairs()) return;
    if (operand_.fill == Fill::kMask) {
      // All of the first row too.
      for (int64_t i = 0; i < size; ++i) {
        if (i < tensor.dim(-1) || random_.below(4) == 0) set_element(tensor, i, -HUGE_VAL);
      }
    } else if (position_ == 0) {
      for (const double value : {HUGE_VAL, -HUGE_VAL, double{NAN}})
        set_element(tensor, random_.below(size), value);
    }
  }

  void fill_integers(const Tensor& tensor) {
    const int64_t size = tensor.size();
    const int bits = info(tensor.dtype()).bits;
    const Fill fill = operand_.fill;
    const std::vector<int64_t> specials = special_integers(bits);
    for (int64_t i = 0; i < size; ++i) {
      if (tensor.dtype() == bool_) {
        set_element(tensor, i, random_.below(2));
      } else if (has_all_pairs() && fill != Fill::kIndex) {
        set_element(tensor, i, paired(specials, i));
      } else {
        set_element(tensor, i, ordinary_integer(fill, bits, bound_, random_));
      }
      if (fill == Fill::kDivisor && element_as_int(tensor, i) == 0)
        set_element(tensor, i, int64_t{1});
    }
    if (const std::optional<int64_t> value = bad_value()) set_element(tensor, size / 2, *value);
  }

  std::optional<int64_t> bad_value() const {
    if (operand_.fill == Fill::kDivisor && content_ == Content::kZeroDivisor) return 0;
    if (operand_.fill != Fill::kIndex) return std::nullopt;
    if (content_ == Content::kIndexPastEnd) return bound_;
    if (content_ == Content::kIndexBeforeStart) return -bound_ - 1;
    if (content_ == Content::kIndexPast32Bits) return int64_t{1} << 32;
    return std::nullopt;
  }

  const Form& form_;
  const Operand& operand_;
  size_t position_;
  Content content_;
  Ints shape_;
  int64_t bound_;
  DType grid_;
  Random random_;
};

}  // namespace

// The ops do not define what complex arithmetic makes of infinities.
bool has_special_values(const Form& form, DType dtype) {
  if (is_floating(dtype)) return true;
  return (is_integer(dtype) || is_quantized(dtype)) && form.terms.empty();
}

std::vector<Content> faults_of(const Form& form, DType dtype) {
  std::vector<Content> faults;
  for (const Operand& operand : form.operands) {
    if (operand.is_constant) continue;
    if (operand.fill == Fill::kDivisor && (is_integer(dtype) || is_quantized(dtype)))
      faults.push_back(Content::kZeroDivisor);
    if (operand.fill != Fill::kIndex) continue;
    faults.insert(faults.end(), {Content::kIndexPastEnd, Content::kIndexBeforeStart});
    if (operand.dtype == int64) faults.push_back(Content::kIndexPast32Bits);
  }
  return faults;
}

std::vector<Tensor> make_inputs(const Form& form, DType dtype, const Draw& draw, DType grid) {
  std::vector<Tensor> inputs;
  for (size_t i = 0; i < form.operands.size(); ++i) {
    const Operand& operand = form.operands[i];
    if (operand.fill == Fill::kAbsent) continue;
    inputs.push_back(
        Filler(form, i, draw, grid).make(operand.dtype == DType::invalid ? dtype : operand.dtype));
  }
  return inputs;
}

std::string describe(const Form& form, const Draw& draw) {
  constexpr std::array kContents = {"",
                                    "special values",
                                    "an index past the end",
                                    "an index before the start",
                                    "an index of 2^32",
                                    "a divisor of 0"};
  std::vector<std::string> parts;
  parts.reserve(form.symbols.size() + 1);
  for (size_t i = 0; i < form.symbols.size(); ++i)
    parts.push_back(cat(form.symbols.substr(i, 1), " = ", draw.sizes[i]));
  if (draw.content != Content::kOrdinary)
    parts.emplace_back(kContents.at(static_cast<size_t>(draw.content)));
  return parts.empty() ? "scalars" : join(parts);
}

}  // namespace tenon::conformance
