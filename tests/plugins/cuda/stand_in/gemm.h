// The arithmetic of the stand-in's libcublasLt.
#pragma once

#include <library_types.h>

#include <cstddef>
#include <cstdint>

namespace tenon::stand_in {

// Column-major matrices.
struct Layout {
  bool operator==(const Layout&) const = default;

  cudaDataType_t type;
  int64_t rows;
  int64_t columns;
  int64_t leading;
  int32_t batch_count = 1;
  int64_t batch_stride = 0;
};

size_t element_size(cudaDataType_t type);

struct Matrices {
  int64_t rows() const { return transposed ? layout.columns : layout.rows; }
  int64_t columns() const { return transposed ? layout.rows : layout.columns; }
  // From the first byte to the last.
  size_t byte_size() const;

  const void* address;  // on the GPU
  Layout layout;
  bool transposed = false;
};

// d = relu(alpha * a * b + beta * c + bias), where the bias has an element for each row.
struct Gemm {
  // For queued work only.
  void compute() const;

  Matrices a;
  Matrices b;
  Matrices c;  // not read if beta is 0
  Matrices d;
  double alpha = 1;
  double beta = 0;
  const void* bias = nullptr;
  bool relu = false;
  bool tf32 = false;
};

}  // namespace tenon::stand_in
