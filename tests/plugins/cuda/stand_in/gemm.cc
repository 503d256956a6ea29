#include "tests/plugins/cuda/stand_in/gemm.h"

#include <bit>
#include <cmath>
#include <type_traits>
#include <vector>

#include "tenon/plugin/scalar.h"
#include "tests/plugins/cuda/stand_in/gpu.h"

namespace tenon::stand_in {
namespace {

using plugin::convert;

// To 10 bits of mantissa, with ties away from zero, as the instruction cvt.rna does.
float round_to_tf32(float value) {
  if (!std::isfinite(value)) return value;
  return std::bit_cast<float>((std::bit_cast<uint32_t>(value) + 0x1000) & ~uint32_t{0x1fff});
}

template <typename T>
T* matrix_at(const Matrices& matrices, int index) {
  return reinterpret_cast<T*>(resolve(matrices.address, matrices.byte_size())) +
         index * matrices.layout.batch_stride;
}

// One matrix after its transpose, dense and column-major.
template <typename T, typename Sum>
std::vector<Sum> read(const Matrices& matrices, int index, bool tf32 = false) {
  const T* data = matrix_at<T>(matrices, index);
  const int64_t leading = matrices.layout.leading;
  std::vector<Sum> values;
  values.reserve(matrices.rows() * matrices.columns());
  for (int64_t j = 0; j < matrices.columns(); ++j) {
    for (int64_t i = 0; i < matrices.rows(); ++i) {
      const Sum value = convert<Sum>(data[matrices.transposed ? j + i * leading : i + j * leading]);
      values.push_back(tf32 ? round_to_tf32(value) : value);
    }
  }
  return values;
}

template <typename T>
void multiply(const Gemm& gemm, int index) {
  using Sum = std::conditional_t<std::is_same_v<T, double>, double, float>;
  const int64_t rows = gemm.d.rows();
  const int64_t depth = gemm.a.columns();
  const std::vector<Sum> a = read<T, Sum>(gemm.a, index, gemm.tf32);
  const std::vector<Sum> b = read<T, Sum>(gemm.b, index, gemm.tf32);
  std::vector<Sum> c;
  if (gemm.beta != 0) c = read<T, Sum>(gemm.c, index);
  std::vector<Sum> bias;
  if (gemm.bias != nullptr)
    bias = read<T, Sum>({gemm.bias, {gemm.d.layout.type, rows, 1, rows}}, 0);

  T* const d = matrix_at<T>(gemm.d, index);
  for (int64_t j = 0; j < gemm.d.columns(); ++j) {
    std::vector<Sum> sums(rows);
    for (int64_t k = 0; k < depth; ++k) {
      const Sum factor = b[k + j * depth];
      for (int64_t i = 0; i < rows; ++i) sums[i] += a[i + k * rows] * factor;
    }
    for (int64_t i = 0; i < rows; ++i) {
      Sum value = static_cast<Sum>(gemm.alpha) * sums[i];
      if (!c.empty()) value += static_cast<Sum>(gemm.beta) * c[i + j * rows];
      if (!bias.empty()) value += bias[i];
      d[i + j * gemm.d.layout.leading] = convert<T>(gemm.relu && value < 0 ? 0 : value);
    }
  }
}

}  // namespace

size_t element_size(cudaDataType_t type) {
  if (type == CUDA_R_64F) return 8;
  if (type == CUDA_R_32F) return 4;
  require(type == CUDA_R_16F || type == CUDA_R_16BF, "the element type must be a real float");
  return 2;
}

size_t Matrices::byte_size() const {
  const int64_t last_matrix = (layout.batch_count - 1) * layout.batch_stride;
  return (last_matrix + (layout.columns - 1) * layout.leading + layout.rows) *
         element_size(layout.type);
}

void Gemm::compute() const {
  for (int index = 0; index < d.layout.batch_count; ++index) {
    if (d.layout.type == CUDA_R_64F) multiply<double>(*this, index);
    if (d.layout.type == CUDA_R_32F) multiply<float>(*this, index);
    if (d.layout.type == CUDA_R_16F) multiply<plugin::Half>(*this, index);
    if (d.layout.type == CUDA_R_16BF) multiply<plugin::BFloat16>(*this, index);
  }
}

}  // namespace tenon::stand_in
