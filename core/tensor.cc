#include "tenon/tensor.h"

#include <cstring>
#include <utility>

#include "core/devices/registry.h"
#include "core/error.h"
#include "core/tensor_parts.h"
#include "core/weight.h"
#include "tenon/config.h"

namespace tenon {
namespace {

constinit const TensorLayout kNoLayout;

const TensorLayout& layout_or_none(const std::shared_ptr<const TensorLayout>& layout) {
  return layout ? *layout : kNoLayout;
}

bool holds_objects(DType dtype) { return dtype == DType::resource || dtype == DType::variant; }

std::shared_ptr<const TensorLayout> flat_layout(DType dtype, Ints shape, Ints strides = {}) {
  auto layout = make_layout(dtype, std::move(shape), std::move(strides));
  if (info(dtype).bits == 0) invalid("a tensor of type ", name(dtype), " is not made of bytes");
  return layout;
}

Tensor with_room_for(DType dtype, Ints shape, size_t count) {
  auto layout = make_layout(dtype, std::move(shape));
  if (std::cmp_not_equal(count, layout->size)) {
    invalid(name(dtype), "[", join(layout->shape), "] takes ", layout->size,
            " values, but there are ", count);
  }
  return allocate_tensor(std::move(layout));
}

}  // namespace

StatusOr<Tensor> Tensor::allocate(DType dtype, Ints shape) {
  return catching([&] {
    Tensor tensor = allocate_tensor(make_layout(dtype, std::move(shape)));
    if (info(dtype).bits < 8) std::memset(tensor.data(), 0, tensor.byte_size());
    return tensor;
  });
}

StatusOr<Tensor> Tensor::from_bytes(DType dtype, Ints shape, std::span<const std::byte> bytes) {
  return catching([&] {
    const auto layout = flat_layout(dtype, std::move(shape));
    if (bytes.size() != layout->byte_size) {
      invalid(name(dtype), "[", join(layout->shape), "] takes ", layout->byte_size,
              " bytes, but there are ", bytes.size());
    }
    Tensor tensor = allocate_tensor(layout);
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

StatusOr<Tensor> Tensor::from_strings(Ints shape, const std::vector<std::string_view>& values) {
  return catching([&] {
    Tensor tensor = with_room_for(DType::string, std::move(shape), values.size());
    size_t size = 0;
    for (const std::string_view value : values) size += value.size();
    const Block text = allocate_host(size);
    auto* next = static_cast<char*>(text.get());
    auto* element = static_cast<TenonString*>(tensor.data());
    for (const std::string_view value : values) {
      *element++ = {next, value.size()};
      next += value.copy(next, value.size());
    }
    tensor.storage_->owner = text;
    return tensor;
  });
}

StatusOr<Tensor> Tensor::from_objects(DType dtype, Ints shape,
                                      const std::vector<std::shared_ptr<Object>>& values) {
  return catching([&] {
    if (!holds_objects(dtype)) invalid("a tensor of type ", name(dtype), " holds no objects");
    Tensor tensor = with_room_for(dtype, std::move(shape), values.size());
    std::ranges::transform(values, static_cast<Object**>(tensor.data()),
                           [](const auto& object) { return object.get(); });
    tensor.storage_->owner = std::make_shared<std::vector<std::shared_ptr<Object>>>(values);
    return tensor;
  });
}

StatusOr<Tensor> Tensor::borrow(DType dtype, Ints shape, void* data, std::shared_ptr<void> owner,
                                Ints strides) {
  return catching([&] {
    Tensor tensor = TensorParts::join(flat_layout(dtype, std::move(shape), std::move(strides)),
                                      std::make_shared<TensorStorage>());
    if (data == nullptr && tensor.size() > 0) invalid("no memory for ", type_string(tensor));
    if (reinterpret_cast<uintptr_t>(data) % info(real_dtype(dtype)).size() != 0) {
      invalid("the memory for ", type_string(tensor), " is not aligned for its type");
    }
    tensor.storage_->data = data;
    tensor.storage_->owner = std::move(owner);
    tensor.storage_->is_borrowed = true;
    return tensor;
  });
}

DType Tensor::dtype() const { return layout_or_none(layout_).dtype; }

int Tensor::rank() const { return static_cast<int>(layout_or_none(layout_).shape.size()); }

const Ints& Tensor::shape() const {
  if (is_symbolic()) {
    for (int axis = 0; axis < rank(); ++axis) storage_->symbol->pin(axis);
  }
  return layout_or_none(layout_).shape;
}

int64_t Tensor::dim(int axis) const {
  if (axis < -rank() || axis >= rank()) return -1;
  if (axis < 0) axis += rank();
  if (is_symbolic()) storage_->symbol->pin(axis);
  return layout_->shape[axis];
}

int64_t Tensor::size() const {
  shape();  // pins the dimensions
  return layout_or_none(layout_).size;
}

const Ints& Tensor::strides() const { return layout_or_none(layout_).strides; }

size_t Tensor::byte_size() const { return layout_or_none(layout_).byte_size; }

bool Tensor::is_dense() const { return layout_or_none(layout_).is_dense; }

bool Tensor::is_symbolic() const { return storage_ && storage_->symbol; }

bool Tensor::is_read_only() const { return storage_ && storage_->is_read_only; }

std::string Tensor::device() const {
  const DeviceMemory memory =
      catching([&] { return device_memory(*this); }).value_or(DeviceMemory());
  return memory ? memory.device->name() : "";
}

StatusOr<Tensor> Tensor::to_device(const std::string& name) const {
  return catching([&] {
    expect_values(*this);
    const Device& device = device_named(name);
    if (!device.keeps_tensors() || info(dtype()).bits == 0) return unwrap(to_host());
    return device_memory(*this).device == &device ? *this : copy_to(*this, &device);
  });
}

StatusOr<Tensor> Tensor::to_host() const {
  return catching([&] { return device_memory(*this) ? copy_to(*this, nullptr) : *this; });
}

void* Tensor::data() const {
  if (!storage_) return nullptr;
  if (storage_->data != nullptr) return storage_->data;
  Weight* const weight = weight_of(*this);
  if (weight == nullptr && !storage_->residence) return nullptr;
  const StatusOr<void*> moved = catching(
      [&] { return weight != nullptr ? weight->pin() : storage_->residence->move_to_host(); });
  if (!moved.ok())
    log_message(LogLevel::kError,
                cat("cannot read ", type_string(*this), ": ", moved.status().message()));
  return moved.value_or(nullptr);
}

std::vector<std::string_view> Tensor::strings() const {
  std::vector<std::string_view> texts;
  if (dtype() != DType::string || is_symbolic()) return texts;
  for (const TenonString& text : std::span(static_cast<TenonString*>(data()), size())) {
    texts.emplace_back(text.data, text.size);
  }
  return texts;
}

std::vector<std::shared_ptr<Object>> Tensor::objects() const {
  std::vector<std::shared_ptr<Object>> found;
  if (!holds_objects(dtype()) || is_symbolic()) return found;
  for (Object* object : std::span(static_cast<Object**>(data()), size())) {
    found.push_back(object != nullptr ? object->shared_from_this() : nullptr);
  }
  return found;
}

StatusOr<Tensor> Tensor::copy() const {
  return catching([&] {
    expect_values(*this);
    if (dtype() == DType::string) return unwrap(from_strings(shape(), strings()));
    if (holds_objects(dtype())) return unwrap(from_objects(dtype(), shape(), objects()));
    return copy_to(*this, device_memory(*this).device);
  });
}

StatusOr<Tensor> Tensor::dense() const { return is_dense() ? *this : copy(); }

StatusOr<Tensor> Tensor::reshaped(Ints shape) const {
  return catching([&] {
    expect_values(*this);
    auto layout = make_layout(dtype(), std::move(shape));
    if (layout->size != size()) {
      invalid("cannot reshape ", type_string(*this), " to [", join(layout->shape), "]");
    }
    return TensorParts::join(std::move(layout), unwrap(dense()).storage_);
  });
}

uint64_t Tensor::storage_id() const { return storage_ ? storage_->id.load() : 0; }

void Tensor::mark_changed() const {
  if (storage_) storage_->id = TensorStorage::next_id();
}

}  // namespace tenon
