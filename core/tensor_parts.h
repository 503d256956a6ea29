// What a Tensor is made of, for the code that makes or traces tensors.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <utility>

#include "core/devices/residence.h"
#include "core/host_memory.h"
#include "tenon/tensor.h"

namespace tenon {

// Immutable, so that the outputs of many runs share one.
struct TensorLayout {
  DType dtype = DType::invalid;
  int64_t size = 0;
  size_t byte_size = 0;
  Ints shape;
  Ints strides;
  bool is_dense = true;
};

// Row-major unless `strides` are given. Throws if no tensor can have this type and shape.
std::shared_ptr<const TensorLayout> make_layout(DType dtype, Ints shape, Ints strides = {});

// Stands for the values of a symbolic tensor.
class Symbol {
 public:
  virtual ~Symbol() = default;
  // The program that is being traced has read this dimension.
  virtual void pin(int axis) const = 0;
};

struct TensorStorage {
  static uint64_t next_id();

  void* data = nullptr;
  HostMemory memory;            // unless it is borrowed
  std::shared_ptr<void> owner;  // of borrowed memory, or of what strings and objects point to
  std::shared_ptr<const Symbol> symbol;
  std::unique_ptr<Residence> residence;  // in place of `data`, if it was made on a device
  // For a lender that makes new tensors over this storage: whether it might still make one.
  std::function<bool()> may_be_lent_again;
  std::atomic<uint64_t> id = next_id();
  bool is_borrowed = false;
  bool is_read_only = false;
};

struct TensorParts {
  static Tensor join(std::shared_ptr<const TensorLayout> layout,
                     std::shared_ptr<TensorStorage> storage) {
    Tensor tensor;
    tensor.layout_ = std::move(layout);
    tensor.storage_ = std::move(storage);
    return tensor;
  }
  static void set_layout(Tensor& tensor, std::shared_ptr<const TensorLayout> layout) {
    tensor.layout_ = std::move(layout);
  }
  static const std::shared_ptr<const TensorLayout>& layout(const Tensor& tensor) {
    return tensor.layout_;
  }
  static const std::shared_ptr<TensorStorage>& storage(const Tensor& tensor) {
    return tensor.storage_;
  }
};

// Neither pins a dimension. The tensor must not be empty.
inline const TensorLayout& layout_of(const Tensor& tensor) { return *TensorParts::layout(tensor); }
inline TensorStorage& storage_of(const Tensor& tensor) { return *TensorParts::storage(tensor); }

// Neither initialises the elements.
std::shared_ptr<TensorStorage> allocate_storage(size_t size);
Tensor allocate_tensor(std::shared_ptr<const TensorLayout> layout);

// Throws unless there is a tensor, with values.
void expect_values(const Tensor& tensor);

// How many bytes lie before the first element, and between the lowest byte and the end of the
// highest.
std::pair<size_t, size_t> reach_of(const TensorLayout& layout);

// Between host tensors of one type and shape, with any strides. Strings and objects are only
// pointed to.
void copy_elements(const Tensor& from, const Tensor& to);

// Whether the spans of memory between their first and last bytes meet.
bool may_overlap(const Tensor& a, const Tensor& b);
// Whether they have a byte in common. It visits each element of views that may overlap.
bool overlap(const Tensor& a, const Tensor& b);

}  // namespace tenon
