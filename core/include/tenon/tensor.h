// Arrays in host memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "tenon/dtype.h"
#include "tenon/status.h"

namespace tenon {

using Ints = std::vector<int64_t>;

inline constexpr int kMaxRank = 32;
inline constexpr int64_t kMaxElements = int64_t{1} << 40;

// A typed view of shared storage. Copying a Tensor shares the storage.
class Tensor {
 public:
  // No tensor: what an optional input that is left out looks like.
  Tensor() = default;

  // A dense tensor whose values are not initialised.
  static StatusOr<Tensor> allocate(DType dtype, Ints shape);

  // A dense copy of `values`, which must fill the shape.
  template <typename T>
  static StatusOr<Tensor> from_values(const Ints& shape, const std::vector<T>& values) {
    return from_bytes(dtype_of<T>, shape, std::as_bytes(std::span(values)));
  }
  static StatusOr<Tensor> from_bytes(DType dtype, Ints shape, std::span<const std::byte> bytes);

  // A view of the caller's memory, which must be aligned for the type and stay valid while `owner`
  // lives. Strides count elements, may be zero or negative, and default to row-major.
  static StatusOr<Tensor> borrow(DType dtype, Ints shape, void* data,
                                 std::shared_ptr<void> owner = nullptr, Ints strides = {});

  explicit operator bool() const { return storage_ != nullptr; }

  DType dtype() const { return dtype_; }
  const Ints& shape() const { return shape_; }
  const Ints& strides() const { return strides_; }
  int rank() const { return static_cast<int>(shape_.size()); }
  int64_t size() const { return size_; }
  // Of the dense form.
  size_t byte_size() const;
  bool is_dense() const;

  // The first element.
  void* data() const;
  // The elements of a dense tensor of `T`; empty for any other tensor.
  template <typename T>
  std::span<T> values() const {
    if (dtype_ != dtype_of<std::remove_const_t<T>> || !is_dense()) return {};
    return {static_cast<T*>(data()), static_cast<size_t>(size_)};
  }

  // This tensor if it is dense, otherwise a dense copy.
  StatusOr<Tensor> dense() const;
  // The same elements under another shape; a view if this tensor is dense.
  StatusOr<Tensor> reshaped(Ints shape) const;

  // Tells storages apart. It is never reused, even when an address is.
  uint64_t storage_id() const;

 private:
  struct Storage;

  Tensor(DType dtype, Ints shape);

  DType dtype_ = DType::invalid;
  int64_t size_ = 0;
  Ints shape_;
  Ints strides_;
  std::shared_ptr<Storage> storage_;
};

// Such as "float32[2, 3]".
std::string type_string(const Tensor& tensor);

struct MemoryInfo {
  int64_t current = 0;      // bytes in use
  int64_t peak = 0;         // the most that `current` has been
  int64_t allocations = 0;  // how many have ever been made
};

// Counts the tensors and arenas that the core has allocated in host memory.
MemoryInfo host_memory_info();

}  // namespace tenon
