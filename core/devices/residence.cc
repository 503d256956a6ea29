#include "core/devices/residence.h"

#include "core/devices/device.h"
#include "core/error.h"
#include "core/fork_guard.h"
#include "core/tensor_parts.h"

namespace tenon {
namespace {

void download(const DeviceMemory& from, void* to, size_t size) {
  if (from.is_shared) from.device->wait_for_all();
  from.device->run_and_wait(
      [&](Queue& queue) { queue.copy(TENON_COPY_TO_HOST, to, {from.block.get()}, size); });
}

// The elements, with their gaps, are brought over in one piece.
Tensor strided_on_host(const Device& device, const TensorLayout& layout, char* address) {
  const auto [before, size] = reach_of(layout);
  const Block whole = allocate_host(size);
  download({&device, Block(Block(), address - before), true}, whole.get(), size);
  return unwrap(Tensor::borrow(layout.dtype, layout.shape, static_cast<char*>(whole.get()) + before,
                               whole, layout.strides));
}

}  // namespace

DeviceMemory Residence::memory() const {
  const ForkGuard guard;
  const std::lock_guard lock(mutex_);
  return {memory_.device, memory_.block, memory_.is_shared || (memory_ && loans_.use_count() > 1)};
}

Block Residence::lend() const {
  const DeviceMemory lent = memory();
  if (!lent)
    fail(StatusCode::kFailedPrecondition, "another thread has moved the tensor to the host");
  return {lent.block.get(), [lent, loan = loans_](void* /*address*/) {
            // A device that cannot be waited for will do no more work.
            catching([&] { lent.device->wait_for_all(); }).IgnoreError();
          }};
}

void* Residence::move_to_host() {
  const ForkGuard guard;
  DeviceMemory left;  // freed after the lock is released
  const std::lock_guard lock(mutex_);
  if (memory_) {
    on_host_ = HostMemory(size_);
    memory_.is_shared |= loans_.use_count() > 1;
    download(memory_, on_host_.data(), size_);
    std::swap(left, memory_);
  }
  return on_host_.data();
}

DeviceMemory device_memory(const Tensor& tensor) {
  return tensor && storage_of(tensor).residence ? storage_of(tensor).residence->memory()
                                                : DeviceMemory();
}

const void* location_of(const Tensor& tensor) {
  const DeviceMemory memory = device_memory(tensor);
  return memory ? memory.block.get() : tensor.data();
}

std::shared_ptr<TensorStorage> storage_in(DeviceMemory memory, size_t size) {
  auto storage = std::make_shared<TensorStorage>();
  storage->residence = std::make_unique<Residence>(std::move(memory), size);
  return storage;
}

Tensor copy_to(const Tensor& tensor, const Device* device) {
  expect_values(tensor);
  if (info(tensor.dtype()).bits == 0) return unwrap(tensor.copy());
  auto layout =
      tensor.is_dense() ? TensorParts::layout(tensor) : make_layout(tensor.dtype(), tensor.shape());
  const size_t size = layout->byte_size;
  const bool stays = device != nullptr && device->keeps_tensors() && size > 0;
  Tensor result = TensorParts::join(
      std::move(layout),
      stays ? storage_in({device, device->allocate(size)}, size) : allocate_storage(size));
  transfer(tensor, result);
  return result;
}

void transfer(const Tensor& from, const Tensor& to) {
  const DeviceMemory source = device_memory(from);
  const DeviceMemory target = device_memory(to);
  const size_t size = from.byte_size();
  if (!source && !target) return copy_elements(from, to);
  if (target.is_shared) target.device->wait_for_all();
  if (source.device == target.device) {
    if (source.is_shared) source.device->wait_for_all();
    return source.device->run_and_wait(
        [&](Queue& queue) { queue.copy_within({target.block.get()}, {source.block.get()}, size); });
  }
  if (!target && to.is_dense()) return download(source, to.data(), size);
  if (source || !from.is_dense()) return transfer(copy_to(from, nullptr), to);
  target.device->run_and_wait([&](Queue& queue) {
    queue.copy(TENON_COPY_TO_DEVICE, from.data(), {target.block.get()}, size);
  });
}

Tensor borrow_from_device(const Device& device, std::shared_ptr<const TensorLayout> layout,
                          void* address, const std::shared_ptr<void>& owner) {
  if (layout->size == 0) return unwrap(Tensor::allocate(layout->dtype, layout->shape));
  if (!layout->is_dense)
    return copy_to(strided_on_host(device, *layout, static_cast<char*>(address)), &device);
  const size_t size = layout->byte_size;
  Tensor view = TensorParts::join(std::move(layout),
                                  storage_in({&device, Block(owner, address), true}, size));
  if (reinterpret_cast<uintptr_t>(address) % device.alignment() != 0) return copy_to(view, &device);
  storage_of(view).is_borrowed = true;
  return view;
}

Block lend_from_device(const Tensor& tensor) { return storage_of(tensor).residence->lend(); }

}  // namespace tenon
