// The prologue: all the work that depends on constants alone, packing and uploading included.
#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/runtime/plan.h"

namespace tenon {

// A model's one reference to a guaranteed input. It keeps the tensor's owner alive, so no other can
// take its place unnoticed.
struct GuaranteedTensor {
  // Whether no caller can pass it again as it was.
  bool is_abandoned() const;

  Tensor tensor;
  // As they were when it was first seen.
  uint64_t storage_id;
  size_t fingerprint;
};

// Lets the prologues of one model share their results. Each result is known by how it was made:
// the op, its attributes and the identities of its operands. The cache keeps nothing alive, so its
// size is that of the prologues in use.
class ConstantCache {
 public:
  struct Entry {
    uint64_t id;  // never reused
    std::weak_ptr<void> block;
    std::weak_ptr<const PreparedKernel> prepared;
    std::shared_ptr<const GuaranteedTensor> guaranteed;
  };

  // Hold this while using the cache or its entries.
  std::mutex& mutex() { return mutex_; }

  std::shared_ptr<Entry> entry(const std::string& recipe);
  void forget_unused();

 private:
  std::mutex mutex_;
  uint64_t last_id_ = 0;
  std::unordered_map<std::string, std::weak_ptr<Entry>> entries_;
};

struct Prologue {
  struct Guarantee {
    const Node* node;
    std::shared_ptr<const GuaranteedTensor> input;
  };

  std::vector<Guarantee> guarantees;
  // By buffer; set for the constants that runs read.
  std::vector<Block> blocks;
  // By step; set for kernels.
  std::vector<std::shared_ptr<const PreparedKernel>> kernels;
  // By step: the first step of its segment that has the same prepared kernel and the same shapes.
  // The layers of a model repeat, and each such family is bound only once.
  std::vector<int> first_alike;
  // Keeps the identities of intermediate results, whose values are gone.
  std::vector<std::shared_ptr<ConstantCache::Entry>> entries;
};

// The positions of the inputs that the graph guarantees to be constant.
std::vector<int> guaranteed_inputs(const Graph& graph);

// Throws FAILED_PRECONDITION if a guaranteed input no longer holds what the prologue saw.
void verify_guarantees(const Prologue& prologue);

// Only the guaranteed ones of `inputs` are read.
Prologue run_prologue(const Plan& plan, std::span<const Tensor> inputs, ConstantCache& cache,
                      const TenonSettings& settings);

}  // namespace tenon
