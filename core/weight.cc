#include "core/weight.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/fork_guard.h"
#include "core/large_blocks.h"
#include "core/tensor_parts.h"

namespace tenon {
namespace {

// A part at a time, so that a large weight is never in memory twice.
void copy_out(const Weight::Loan& loan, void* values) {
  constexpr size_t kPart = size_t{4} << 20;
  for (size_t done = 0; done < loan.bytes.size(); done += kPart) {
    const auto part = loan.bytes.subspan(done, std::min(kPart, loan.bytes.size() - done));
    std::memcpy(static_cast<std::byte*>(values) + done, part.data(), part.size());
    if (loan.done_with) loan.done_with(part);
  }
}

}  // namespace

Weight::Weight(Loan loan, size_t alignment)
    : size_(loan.bytes.size()),
      can_use_in_place_(reinterpret_cast<uintptr_t>(loan.bytes.data()) % alignment == 0),
      loan_(std::move(loan)) {}

Weight::Weight(Block values, size_t size) : size_(size), own_(std::move(values)), shared_(own_) {}

Block Weight::in_memory(const std::function<Block(size_t)>& allocate) {
  Block block = shared_.lock();
  if (block) return block;
  block = allocate(size_);
  loan_.bytes.empty() ? restore_(block.get()) : copy_out(loan_, block.get());
  shared_ = block;
  return block;
}

Block Weight::look(const std::function<Block(size_t)>& allocate) {
  const ForkGuard guard;
  const std::lock_guard lock(mutex_);
  if (loan_.bytes.empty() || !can_use_in_place_ || !shared_.expired()) return in_memory(allocate);
  return {const_cast<std::byte*>(loan_.bytes.data()), [loan = loan_](void* /*values*/) {
            if (loan.done_with) loan.done_with(loan.bytes);
          }};
}

Block Weight::keep() {
  const ForkGuard guard;
  const std::lock_guard lock(mutex_);
  Block block = in_memory(allocate_pages);
  if (!restore_) own_ = block;
  return block;
}

void* Weight::pin() {
  const ForkGuard guard;
  const std::lock_guard lock(mutex_);
  if (!own_) own_ = in_memory(allocate_pages);
  is_pinned_ = true;
  restore_ = nullptr;
  return own_.get();
}

// The newest is the one to keep: the program that an older one came from may be dropped first.
void Weight::rely_on(Restore restore) {
  const ForkGuard guard;
  const std::lock_guard lock(mutex_);
  if (is_pinned_) return;
  restore_ = std::move(restore);
  own_ = nullptr;
}

void Weight::end_loan() {
  const ForkGuard guard;
  const std::lock_guard lock(mutex_);
  if (!restore_) own_ = in_memory(allocate_pages);
  loan_ = {};
}

bool suits_weight(DType dtype, size_t size) {
  return size >= kMinWeightBytes && info(dtype).bits > 0 && dtype != DType::bool_;
}

Tensor lent_weight(DType dtype, Ints shape, Weight::Loan loan) {
  auto storage = std::make_shared<TensorStorage>();
  storage->owner = std::make_unique<Weight>(std::move(loan), info(dtype).size());
  return TensorParts::join(make_layout(dtype, std::move(shape)), std::move(storage));
}

void turn_into_weight(const Tensor& tensor) {
  if (!tensor || !tensor.is_dense() || !suits_weight(tensor.dtype(), tensor.byte_size())) return;
  TensorStorage& storage = storage_of(tensor);
  if (storage.data == nullptr || storage.data != storage.memory.data() || storage.owner) return;
  const size_t size = tensor.byte_size();
  // malloc would keep the pages for itself, and kernels pack into pages of their own.
  const Block values(std::exchange(storage.data, nullptr),
                     [size, memory = std::make_shared<HostMemory>(std::move(storage.memory))](
                         void* address) mutable {
                       discard_pages(address, size);
                       memory = nullptr;
                     });
  storage.owner = std::make_unique<Weight>(values, size);
}

// An owner that came from a unique_ptr shows its type by its deleter.
Weight* weight_of(const Tensor& tensor) {
  if (!tensor) return nullptr;
  const std::shared_ptr<void>& owner = storage_of(tensor).owner;
  const bool is_weight = std::get_deleter<std::default_delete<Weight>>(owner) != nullptr;
  return is_weight ? static_cast<Weight*>(owner.get()) : nullptr;
}

}  // namespace tenon
