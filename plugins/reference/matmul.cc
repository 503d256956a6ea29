#include "plugins/reference/indexing.h"
#include "plugins/reference/numbers.h"

namespace tenon::reference {
namespace {

// The operand's matrices, each row-major after the transpose that the node asks for.
template <typename T>
std::vector<T> read_matrices(const Operand& operand, bool transposed) {
  std::vector<T> values = read<T>(operand);
  if (!transposed || values.empty()) return values;
  const int64_t rows = operand.dim(-2);
  const int64_t columns = operand.dim(-1);
  std::vector<T> result;
  result.reserve(values.size());
  for (const int64_t position :
       positions(Positions{operand.size() / (rows * columns), columns, rows},
                 Positions{rows * columns, 1, columns})) {
    result.push_back(values[position]);
  }
  return result;
}

plugin::Dims batch_of(const Operand& operand) { return operand.dims().first(operand.rank() - 2); }

// To 10 bits of mantissa, with ties away from zero, as CUDA's __float_to_tf32 does.
double round_to_tf32(double value) {
  if (!std::isfinite(value)) return value;
  const auto bits = std::bit_cast<uint32_t>(static_cast<float>(value));
  return std::bit_cast<float>((bits + 0x1000) & ~uint32_t{0x1fff});
}

template <typename T>
void multiply(const Call& call) {
  const Operand out = call.output();
  const int64_t rows = out.dim(-2);
  const int64_t columns = out.dim(-1);
  const int64_t depth = call.input(0).dim(call.flag("transpose_a") ? -2 : -1);
  std::vector<T> a = read_matrices<T>(call.input(0), call.flag("transpose_a"));
  std::vector<T> b = read_matrices<T>(call.input(1), call.flag("transpose_b"));
  if constexpr (std::is_same_v<T, double>) {
    if (call.settings().tf32 != 0) {
      std::ranges::transform(a, a.begin(), round_to_tf32);
      std::ranges::transform(b, b.begin(), round_to_tf32);
    }
  }
  const Positions a_matrix = broadcast_positions(batch_of(call.input(0)), batch_of(out));
  const Positions b_matrix = broadcast_positions(batch_of(call.input(1)), batch_of(out));

  std::vector<T> c(out.size());
  for (size_t matrix = 0; matrix < a_matrix.size(); ++matrix) {
    for (int64_t i = 0; i < rows; ++i) {
      T* c_row = &c[(matrix * rows + i) * columns];
      for (int64_t k = 0; k < depth; ++k) {
        const T factor = a[(a_matrix[matrix] * rows + i) * depth + k];
        const T* b_row = &b[(b_matrix[matrix] * depth + k) * columns];
        for (int64_t j = 0; j < columns; ++j) c_row[j] = plus(c_row[j], times(factor, b_row[j]));
      }
    }
  }
  write(out, c);
}

struct MatMul {
  static void accept(const Call& call) { accept_numbers(call); }

  static plugin::Launch bind(const Call& call) {
    return {.run = run, .precision = call.settings().tf32 != 0 ? "tf32" : ""};
  }

  static void run(const Call& call) {
    with_wide_type(call.output().dtype(), [&]<typename T>(T) { multiply<T>(call); });
  }
};

}  // namespace

void add_matmul_kernels(Registrar& registrar) {
  registrar.add_kernel<MatMul>({.op = "MatMul",
                                .name = "reference",
                                .flags = TENON_KERNEL_EMPTY_INPUTS | TENON_KERNEL_USES_TF32});
}

}  // namespace tenon::reference
