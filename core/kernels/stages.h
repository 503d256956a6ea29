// The host's side of a kernel's life: accept, prepare, bind, run, destroy.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "core/devices/device.h"
#include "core/kernels/abi_node.h"

namespace tenon {

class StringStore;

// A kernel that has accepted a node.
struct KernelChoice : KernelForm {
  // A graph compiler has claimed the node, which has yet to be put in a partition.
  bool is_claim() const { return !partition && kernel != nullptr && kernel->op == TENON_OP_GRAPH; }

  // Whether a run must read the fault word after it.
  bool may_fault() const;

  const Device* device = nullptr;
  const Kernel* kernel = nullptr;
};

// Asks the device's kernels for the op, then its graph compiler, and then its loop compiler. A
// refusal carries the reason.
// Only with `jit` are those asked that generate code optionally.
StatusOr<KernelChoice> offer(const Node& node, const Device& device, bool jit = false);
// The same for a region, whose inputs and outputs `node` has.
StatusOr<KernelChoice> offer_loop(const Node& node, const Device& device,
                                  std::shared_ptr<const LoopProgram> loop);

class PreparedKernel {
 public:
  // `constants` has the host address of each constant input, and null for the others.
  PreparedKernel(const Node& node, const KernelChoice& choice,
                 std::span<const void* const> constants, const TenonSettings& settings);
  PreparedKernel(const PreparedKernel&) = delete;
  PreparedKernel& operator=(const PreparedKernel&) = delete;
  ~PreparedKernel();

  void* state() const { return result_.state; }
  const TenonPrepared& abi() const { return result_; }
  // Whether the state holds the constant, so that runs need not be given it.
  bool has_copied(size_t input) const {
    return holds_all_ || (input < 64 && (result_.copied_inputs >> input & 1) != 0);
  }

 private:
  TenonPrepared result_{.struct_size = sizeof(TenonPrepared)};
  bool holds_all_;
};

// Where one run of a kernel finds its data.
struct KernelArguments {
  const TenonMemory* inputs = nullptr;
  const TenonMemory* outputs = nullptr;
  TenonMemory scratch{};
  void* queue = nullptr;
  TenonMemory fault_word{};
  int32_t fault_id = 0;
  StringStore* strings = nullptr;
};

// Immutable, so any number of threads may run it. `node` and `choice` must outlive it.
class BoundKernel {
 public:
  BoundKernel(const Node& node, const KernelChoice& choice,
              std::shared_ptr<const PreparedKernel> prepared, const SymbolValues& symbols,
              const TenonSettings& settings);
  BoundKernel(const BoundKernel&) = delete;
  BoundKernel& operator=(const BoundKernel&) = delete;
  ~BoundKernel();

  size_t scratch_size() const { return result_.scratch_size; }
  // Empty where the kernel does not say.
  std::string algorithm() const { return result_.algorithm != nullptr ? result_.algorithm : ""; }
  std::string precision() const { return result_.precision != nullptr ? result_.precision : ""; }

  // `node` is named in errors. It is the one that was bound, or one just like it.
  void run(const Node& node, const KernelArguments& arguments) const;

 private:
  const KernelChoice& choice_;
  std::shared_ptr<const PreparedKernel> prepared_;
  AbiNode abi_node_;
  TenonSettings settings_;
  TenonCall call_;
  TenonBound result_{.struct_size = sizeof(TenonBound)};
};

}  // namespace tenon
