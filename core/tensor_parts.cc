#include "core/tensor_parts.h"

#include <cstring>

#include "core/devices/device.h"
#include "core/error.h"

namespace tenon {
namespace {

bool are_dense(const Ints& shape, const Ints& strides) {
  int64_t expected = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] != 1 && strides[axis] != expected) return false;
    expected *= shape[axis];
  }
  return true;
}

// Copies the part that spans the axes from `axis` on. A width that is known here makes each memcpy
// one move.
template <int64_t kWidth>
void copy_strided(const TensorLayout& source, const std::byte* from, const TensorLayout& target,
                  std::byte* to, size_t axis) {
  const int64_t count = source.shape[axis];
  const int64_t from_step = source.strides[axis] * kWidth;
  const int64_t to_step = target.strides[axis] * kWidth;
  if (axis + 1 < source.shape.size()) {
    for (int64_t i = 0; i < count; ++i) {
      copy_strided<kWidth>(source, from + i * from_step, target, to + i * to_step, axis + 1);
    }
  } else if (from_step == kWidth && to_step == kWidth) {
    std::memcpy(to, from, count * kWidth);
  } else {
    for (int64_t i = 0; i < count; ++i) std::memcpy(to + i * to_step, from + i * from_step, kWidth);
  }
}

struct Bytes {
  const Device* device;
  uintptr_t begin;
  uintptr_t end;
};

Bytes extent_in_memory(const Tensor& tensor) {
  const Device* const device = device_memory(tensor).device;
  const auto first = reinterpret_cast<uintptr_t>(location_of(tensor));
  // Handles that are no addresses are equal or apart.
  if (device != nullptr && device->dlpack_device().first == 0) return {device, first, first + 1};
  const auto [before, size] = reach_of(layout_of(tensor));
  return {device, first - before, first - before + size};
}

void append_addresses(const Tensor& tensor, std::vector<std::pair<uintptr_t, int>>& elements) {
  const int width = info(tensor.dtype()).size();
  for (int64_t position = 0; position < tensor.size(); ++position) {
    auto address = reinterpret_cast<uintptr_t>(tensor.data());
    int64_t rest = position;
    for (int axis = tensor.rank(); axis-- > 0; rest /= tensor.dim(axis)) {
      address += rest % tensor.dim(axis) * tensor.strides()[axis] * width;
    }
    elements.emplace_back(address, width);
  }
}

}  // namespace

uint64_t TensorStorage::next_id() {
  static std::atomic<uint64_t> last_id;
  return ++last_id;
}

std::shared_ptr<const TensorLayout> make_layout(DType dtype, Ints shape, Ints strides) {
  expect_base_dtype(dtype);
  auto layout = std::make_shared<TensorLayout>();
  layout->dtype = dtype;
  layout->size = element_count(shape);
  layout->byte_size = byte_size(dtype, shape);
  if (!strides.empty() && strides.size() != shape.size()) {
    invalid(strides.size(), " strides for ", name(dtype), "[", join(shape), "]");
  }
  layout->is_dense = strides.empty() || layout->size == 0 || are_dense(shape, strides);
  if (info(dtype).bits < 8 && !layout->is_dense) {
    invalid(name(dtype), " is stored packed, so it must be dense");
  }
  layout->strides = strides.empty() ? dense_strides(shape) : std::move(strides);
  layout->shape = std::move(shape);
  return layout;
}

std::shared_ptr<TensorStorage> allocate_storage(size_t size) {
  auto storage = std::make_shared<TensorStorage>();
  storage->memory = HostMemory(size);
  storage->data = storage->memory.data();
  return storage;
}

Tensor allocate_tensor(std::shared_ptr<const TensorLayout> layout) {
  auto storage = allocate_storage(layout->byte_size);
  return TensorParts::join(std::move(layout), std::move(storage));
}

void expect_values(const Tensor& tensor) {
  if (!tensor) invalid("expected a tensor, got an empty Tensor object");
  if (tensor.is_symbolic()) {
    fail(StatusCode::kFailedPrecondition, "this ", type_string(tensor),
         " is symbolic: it comes from tracing a function, and has no values");
  }
}

std::pair<size_t, size_t> reach_of(const TensorLayout& layout) {
  if (layout.is_dense) return {0, layout.byte_size};
  const int64_t width = info(layout.dtype).size();
  size_t before = 0;
  size_t after = width;
  for (size_t axis = 0; axis < layout.shape.size(); ++axis) {
    const int64_t reach = (layout.shape[axis] - 1) * layout.strides[axis] * width;
    (reach < 0 ? before : after) += std::abs(reach);
  }
  return {before, before + after};
}

void copy_elements(const Tensor& from, const Tensor& to) {
  const TensorLayout& source = layout_of(from);
  const TensorLayout& target = layout_of(to);
  if (source.size == 0) return;
  const auto* in = static_cast<const std::byte*>(from.data());
  auto* out = static_cast<std::byte*>(to.data());
  if (source.is_dense && target.is_dense) {
    std::memcpy(out, in, source.byte_size);
    return;
  }
  switch (info(source.dtype).size()) {
    case 1:
      return copy_strided<1>(source, in, target, out, 0);
    case 2:
      return copy_strided<2>(source, in, target, out, 0);
    case 4:
      return copy_strided<4>(source, in, target, out, 0);
    case 8:
      return copy_strided<8>(source, in, target, out, 0);
    default:
      return copy_strided<16>(source, in, target, out, 0);
  }
}

bool overlap(const Tensor& a, const Tensor& b) {
  if (!may_overlap(a, b)) return false;
  if (a.is_dense() && b.is_dense()) return true;
  std::vector<std::pair<uintptr_t, int>> elements;
  append_addresses(a, elements);
  append_addresses(b, elements);
  std::ranges::sort(elements);
  const auto meet = [](const auto& x, const auto& y) { return x.first + x.second > y.first; };
  return std::ranges::adjacent_find(elements, meet) != elements.end();
}

bool may_overlap(const Tensor& a, const Tensor& b) {
  const Bytes x = extent_in_memory(a);
  const Bytes y = extent_in_memory(b);
  return x.device == y.device && std::max(x.begin, y.begin) < std::min(x.end, y.end);
}

}  // namespace tenon
