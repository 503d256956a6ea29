// The memory and the queue of a run, kept for the next one.
#pragma once

#include <array>
#include <memory>
#include <mutex>
#include <vector>

#include "core/devices/device.h"
#include "core/runtime/loans.h"
#include "core/runtime/plan.h"

namespace tenon {

struct BoundSegment;

// What one run owns while it lasts: arenas and a queue. It serves any plan for its device.
class Workspace {
 public:
  explicit Workspace(const Device& device) : device_(device), queue_(device) {}

  // Lists that each run fills anew. Their capacity is kept, so that a warm run does not allocate.
  struct Lists {
    Loans loans;
    Ints binding_key;
    std::vector<std::shared_ptr<const BoundSegment>> segments;
    std::vector<TenonMemory> places;
    std::vector<TenonMemory> operands;
    std::vector<Tensor> held;  // by value id: the operands and results of calls
  };

  Lists& lists() { return lists_; }
  Queue& queue() { return queue_; }
  // The handle of at least `size` bytes. Each segment has its own, which outlive it.
  void* arena(size_t segment, Memory memory, size_t size);
  // Stands for the device's arenas, until one of them moves.
  const std::shared_ptr<void>& device_arenas() const { return device_arenas_; }
  // An int32 in the device's memory that is 0 between runs.
  TenonMemory fault_word();
  // After the queued work: what a kernel wrote to the fault word, which is then 0 again.
  int32_t wait_for_fault();

 private:
  struct Arena {
    Block block;
    size_t size = 0;
  };

  void clear_fault_word();

  const Device& device_;
  Lists lists_;
  std::vector<std::array<Arena, kNumMemories>> arenas_;
  std::shared_ptr<void> device_arenas_;
  Block fault_word_;
  int32_t fault_on_host_ = 0;
  Queue queue_;
};

// Keeps the workspaces of finished runs for later ones.
class WorkspacePool final : public SpareMemory {
 public:
  explicit WorkspacePool(const Device& device);
  ~WorkspacePool() override;

  const Device& device() const { return device_; }

  std::unique_ptr<Workspace> take();
  void give_back(std::unique_ptr<Workspace> workspace);
  // Frees those that no run is using.
  void clear() override;

 private:
  const Device& device_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Workspace>> idle_;
};

}  // namespace tenon
