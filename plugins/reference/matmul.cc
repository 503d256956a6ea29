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

template <typename T>
void multiply(const Call& call) {
  const Operand out = call.output();
  const int64_t rows = out.dim(-2);
  const int64_t columns = out.dim(-1);
  const int64_t depth = call.input(0).dim(call.flag("transpose_a") ? -2 : -1);
  const std::vector<T> a = read_matrices<T>(call.input(0), call.flag("transpose_a"));
  const std::vector<T> b = read_matrices<T>(call.input(1), call.flag("transpose_b"));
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

void matmul(const Call& call) {
  with_wide_type(call.output().dtype(), [&]<typename T>(T) { multiply<T>(call); });
}

}  // namespace

void add_matmul_kernels(Registrar& registrar) { add<matmul>(registrar, "MatMul"); }

}  // namespace tenon::reference
