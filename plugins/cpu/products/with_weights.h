// A kernel for a product by constant weights, on one of two engines.
#pragma once

#include <optional>

#include "plugins/cpu/kernels.h"
#include "plugins/cpu/onednn.h"
#include "plugins/cpu/products/panels.h"
#include "plugins/cpu/threads.h"

namespace tenon::cpu {

// `Own` describes the weights and binds the panels made from them. `Library` is a kernel on oneDNN,
// which has the code for bfloat16, and for processors without AVX2.
template <typename Own, typename Library>
class WithWeights {
 public:
  static void accept(const Call& call) {
    Own::accept(call);
    (void)Activation::of(call);
  }

  explicit WithWeights(const Call& call) {
    const PlainWeights plain = Own::weights(call);
    if (chosen_instruction_set() == InstructionSet::kPortable ||
        gains_from_bfloat16(call, plain.channels)) {
      library_.emplace(call);
    } else {
      panels_.emplace(plain, call.input(kWeights).constant<float>(), thread_count(call));
    }
  }

  static uint64_t copied_inputs() { return 1 << kWeights; }
  uint64_t restorable_inputs() const { return panels_ ? 1 << kWeights : 0; }
  void restore(int /*input*/, void* values) const { panels_->restore(static_cast<float*>(values)); }

  Launch bind(const Call& call) const {
    return panels_ ? Own::bind(call, *panels_) : library_->bind(call);
  }

 private:
  std::optional<Panels> panels_;
  std::optional<Library> library_;
};

}  // namespace tenon::cpu
