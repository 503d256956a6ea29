// Arrays, in the host's memory or a device's.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tenon/dtype.h"
#include "tenon/status.h"

namespace tenon {

using Ints = std::vector<int64_t>;

inline constexpr int kMaxRank = 32;
inline constexpr int64_t kMaxElements = int64_t{1} << 40;

// What an element of a resource or variant tensor refers to. Copies of the tensor share it.
class Object : public std::enable_shared_from_this<Object> {
 public:
  virtual ~Object() = default;
  virtual std::string to_string() const = 0;
};

struct TensorLayout;
struct TensorStorage;

// A typed view of shared storage. Copying a Tensor shares the storage.
//
// While `function` traces, its arguments and what is computed from them are symbolic: they have a
// type and a shape but no values. Reading a dimension of one ties the trace to that size.
//
// The result of an op or a function may be in the memory of the device that computed it, where the
// next one finds it. Any device can take it as an input.
class Tensor {
 public:
  // No tensor: what an optional input that is left out looks like.
  Tensor() = default;

  // A dense tensor whose numbers are not initialised. Strings are empty, and objects null.
  static StatusOr<Tensor> allocate(DType dtype, Ints shape);

  // Dense copies of the values, which must fill the shape.
  template <typename T>
  static StatusOr<Tensor> from_values(const Ints& shape, const std::vector<T>& values) {
    if constexpr (std::is_convertible_v<T, std::string_view>) {
      return from_strings(shape, {values.begin(), values.end()});
    } else if constexpr (std::is_same_v<T, bool>) {
      const std::vector<uint8_t> bytes(values.begin(), values.end());
      return from_bytes(DType::bool_, shape, std::as_bytes(std::span(bytes)));
    } else {
      static_assert(dtype_of<T> != DType::invalid, "there is no tensor of this type");
      return from_bytes(dtype_of<T>, shape, std::as_bytes(std::span(values)));
    }
  }
  static StatusOr<Tensor> from_bytes(DType dtype, Ints shape, std::span<const std::byte> bytes);
  static StatusOr<Tensor> from_strings(Ints shape, const std::vector<std::string_view>& values);
  // `dtype` is `resource` or `variant`.
  static StatusOr<Tensor> from_objects(DType dtype, Ints shape,
                                       const std::vector<std::shared_ptr<Object>>& values);

  // A view of the caller's numbers, which must be aligned for the type and stay valid while `owner`
  // lives. Strides count elements, may be zero or negative, and default to row-major.
  static StatusOr<Tensor> borrow(DType dtype, Ints shape, void* data,
                                 std::shared_ptr<void> owner = nullptr, Ints strides = {});

  explicit operator bool() const { return storage_ != nullptr; }

  DType dtype() const;
  int rank() const;
  // In a symbolic tensor, a dimension that depends on data is -1, and so is the size then.
  const Ints& shape() const;
  // A negative axis counts from the end; one that is out of range gives -1.
  int64_t dim(int axis) const;
  int64_t size() const;
  const Ints& strides() const;
  // Of the dense form.
  size_t byte_size() const;
  bool is_dense() const;
  bool is_symbolic() const;
  // Its memory must not be written: a variable's value, for one.
  bool is_read_only() const;

  // The device in whose own memory it is, such as "CUDA:0"; empty for the host's.
  std::string device() const;
  // This tensor if it is there already, otherwise a copy. A device that works on host memory, or
  // keeps no tensors, stands for the host; and strings, objects and empty tensors stay there.
  StatusOr<Tensor> to_device(const std::string& name) const;
  StatusOr<Tensor> to_host() const;

  // The first element, in host memory; null in a symbolic tensor. A tensor on a device moves to the
  // host for good. If that fails, the reason is logged and this is null: `to_host` gives a status.
  void* data() const;
  // The elements of a dense tensor of `T`, as `data` gives them; empty for any other tensor.
  template <typename T>
  std::span<T> values() const {
    T* const first = dtype() == dtype_of<std::remove_const_t<T>> && is_dense()
                         ? static_cast<T*>(data())
                         : nullptr;
    return {first, first != nullptr ? static_cast<size_t>(size()) : 0};
  }
  // The elements of a string tensor, valid while it lives; empty for any other tensor.
  std::vector<std::string_view> strings() const;
  // The same for a resource or variant tensor.
  std::vector<std::shared_ptr<Object>> objects() const;

  // A dense tensor with storage of its own, in the same memory.
  StatusOr<Tensor> copy() const;
  // This tensor if it is dense, otherwise a dense copy.
  StatusOr<Tensor> dense() const;
  // The same elements under another shape; a view if this tensor is dense.
  StatusOr<Tensor> reshaped(Ints shape) const;

  // Tells storages, and versions of one, apart. It is never reused, even when an address is.
  uint64_t storage_id() const;
  // Call this after changing the elements in place. It gives the storage a new id, so that work
  // which rests on a guarantee about it is done again.
  void mark_changed() const;

 private:
  friend struct TensorParts;

  std::shared_ptr<const TensorLayout> layout_;
  std::shared_ptr<TensorStorage> storage_;
};

// Such as "float32[2, 3]".
std::string type_string(const Tensor& tensor);

// Such as "float32[2, 2]{{1, 2}, {3, 4}}". A large tensor shows only the ends of each axis.
std::string to_string(const Tensor& tensor);
std::ostream& operator<<(std::ostream& out, const Tensor& tensor);

}  // namespace tenon
