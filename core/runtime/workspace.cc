#include "core/runtime/workspace.h"

#include <algorithm>

#include "core/large_blocks.h"

namespace tenon {

void* Workspace::arena(size_t segment, Memory memory, size_t size) {
  if (arenas_.size() <= segment) arenas_.resize(segment + 1);
  Arena& arena = arenas_[segment][memory];
  if (size > arena.size) {
    const BudgetScope kept(BudgetScope::kUntilFreed);
    // Pages that are never touched cost nothing, and fresh ones are slow to touch. They do count
    // against a limit, so they must leave most of it.
    const auto& budget = BudgetScope::budget();
    if (memory == kHostMemory && (!budget || budget->has_room(MemoryKind::kHost, 8 * size)))
      size = std::max(size, 2 * arena.size);
    if (memory == kDeviceMemory) device_arenas_ = std::make_shared<bool>();
    arena = {};  // the old block goes first, so that the two never add up
    arena.block = memory == kHostMemory ? allocate_pages(size) : device_.allocate(size);
    arena.size = size;
  }
  return arena.block.get();
}

TenonMemory Workspace::fault_word() {
  if (!device_.has_own_memory()) return {&fault_on_host_};
  if (fault_word_.use_count() == 0) {
    const BudgetScope kept(BudgetScope::kUntilFreed);
    fault_word_ = device_.allocate(sizeof(int32_t));
    clear_fault_word();
  }
  return {fault_word_.get()};
}

int32_t Workspace::wait_for_fault() {
  if (device_.has_own_memory())
    queue_.copy(TENON_COPY_TO_HOST, &fault_on_host_, fault_word(), sizeof(int32_t));
  queue_.wait();
  const int32_t fault = fault_on_host_;
  if (fault != 0) clear_fault_word();
  return fault;
}

void Workspace::clear_fault_word() {
  fault_on_host_ = 0;
  if (!device_.has_own_memory()) return;
  queue_.copy(TENON_COPY_TO_DEVICE, &fault_on_host_, {fault_word_.get()}, sizeof(int32_t));
  queue_.wait();
}

WorkspacePool::WorkspacePool(const Device& device) : device_(device) {
  if (device.has_own_memory()) device.add_spare(*this);
}

WorkspacePool::~WorkspacePool() {
  if (device_.has_own_memory()) device_.remove_spare(*this);
}

std::unique_ptr<Workspace> WorkspacePool::take() {
  std::unique_lock lock(mutex_);
  if (idle_.empty()) {
    lock.unlock();
    return std::make_unique<Workspace>(device_);
  }
  std::unique_ptr<Workspace> workspace = std::move(idle_.back());
  idle_.pop_back();
  return workspace;
}

void WorkspacePool::give_back(std::unique_ptr<Workspace> workspace) {
  const std::lock_guard lock(mutex_);
  idle_.push_back(std::move(workspace));
}

void WorkspacePool::clear() {
  std::vector<std::unique_ptr<Workspace>> freed;  // after the lock is released
  const std::lock_guard lock(mutex_);
  freed.swap(idle_);
}

}  // namespace tenon
