#include "tenon/tensor.h"

#include <atomic>
#include <cstring>
#include <utility>

#include "core/error.h"
#include "core/host_memory.h"

namespace tenon {

struct Tensor::Storage {
  Storage(void* address, std::shared_ptr<void> keeper) : data(address), owner(std::move(keeper)) {
    static std::atomic<uint64_t> last_id;
    id = ++last_id;
  }

  void* data;
  std::shared_ptr<void> owner;
  uint64_t id;
};

namespace {

// Copies the part of `source` that starts at `from` and spans the axes from `axis` on.
std::byte* copy_strided(const Tensor& source, int axis, const std::byte* from, std::byte* to) {
  const int64_t width = info(source.dtype()).bits / 8;
  if (axis == source.rank()) {
    std::memcpy(to, from, width);
    return to + width;
  }
  for (int64_t i = 0; i < source.shape()[axis]; ++i) {
    to = copy_strided(source, axis + 1, from + i * source.strides()[axis] * width, to);
  }
  return to;
}

}  // namespace

Tensor::Tensor(DType dtype, Ints shape)
    : dtype_(dtype),
      size_(element_count(shape)),
      shape_(std::move(shape)),
      strides_(dense_strides(shape_)) {
  if (info(dtype).bits == 0) unimplemented("tensors of type ", name(dtype), " are not supported");
}

StatusOr<Tensor> Tensor::allocate(DType dtype, Ints shape) {
  return catching([&] {
    Tensor tensor(dtype, std::move(shape));
    const Block block = allocate_host(tensor.byte_size());
    tensor.storage_ = std::make_shared<Storage>(block.get(), block);
    return tensor;
  });
}

StatusOr<Tensor> Tensor::from_bytes(DType dtype, Ints shape, std::span<const std::byte> bytes) {
  return catching([&] {
    const Tensor wanted(dtype, shape);
    if (bytes.size() != wanted.byte_size()) {
      invalid(type_string(wanted), " takes ", wanted.byte_size(), " bytes, but there are ",
              bytes.size());
    }
    Tensor tensor = unwrap(allocate(dtype, std::move(shape)));
    std::copy(bytes.begin(), bytes.end(), static_cast<std::byte*>(tensor.data()));
    if (dtype == DType::bool_) {
      // Files may hold any non-zero byte for true; kernels rely on 1.
      for (auto& byte : std::span(static_cast<uint8_t*>(tensor.data()), bytes.size())) {
        byte = byte != 0 ? 1 : 0;
      }
    }
    return tensor;
  });
}

StatusOr<Tensor> Tensor::borrow(DType dtype, Ints shape, void* data, std::shared_ptr<void> owner,
                                Ints strides) {
  return catching([&] {
    Tensor tensor(dtype, std::move(shape));
    if (data == nullptr && tensor.size() > 0) invalid("no memory for ", type_string(tensor));
    if (!strides.empty()) {
      if (std::ssize(strides) != tensor.rank()) {
        invalid(strides.size(), " strides for ", type_string(tensor));
      }
      tensor.strides_ = std::move(strides);
      if (info(dtype).bits < 8 && !tensor.is_dense()) {
        invalid(name(dtype), " is stored packed, so it must be dense");
      }
    }
    tensor.storage_ = std::make_shared<Storage>(data, std::move(owner));
    return tensor;
  });
}

size_t Tensor::byte_size() const { return (size_ * info(dtype_).bits + 7) / 8; }

bool Tensor::is_dense() const {
  if (size_ == 0) return true;
  int64_t expected = 1;
  for (int axis = rank(); axis-- > 0;) {
    if (shape_[axis] != 1 && strides_[axis] != expected) return false;
    expected *= shape_[axis];
  }
  return true;
}

void* Tensor::data() const { return storage_ ? storage_->data : nullptr; }

StatusOr<Tensor> Tensor::dense() const {
  if (is_dense()) return *this;
  StatusOr<Tensor> copy = allocate(dtype_, shape_);
  if (copy.ok()) {
    copy_strided(*this, 0, static_cast<std::byte*>(data()), static_cast<std::byte*>(copy->data()));
  }
  return copy;
}

StatusOr<Tensor> Tensor::reshaped(Ints shape) const {
  return catching([&] {
    Tensor view(dtype_, std::move(shape));
    if (view.size() != size_) {
      invalid("cannot reshape ", type_string(*this), " to [", join(view.shape()), "]");
    }
    view.storage_ = unwrap(dense()).storage_;
    return view;
  });
}

uint64_t Tensor::storage_id() const { return storage_ ? storage_->id : 0; }

std::string type_string(const Tensor& tensor) {
  return cat(name(tensor.dtype()), "[", join(tensor.shape()), "]");
}

}  // namespace tenon
