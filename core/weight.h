// Weights: the large constants of a loaded model, whose values need not stay in host memory.
//
// A model may be traced again, so it must always be able to find them. They are first read from
// the loader's bytes. Once something that the model keeps anyway can write them again, such as a
// kernel that has packed them, no other copy is held.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <span>

#include "core/host_memory.h"
#include "tenon/tensor.h"

namespace tenon {

// Smaller constants are not worth the trouble.
inline constexpr size_t kMinWeightBytes = 16384;

// Writes the values, dense and equal to the bit. Any thread may call it. Failures are thrown.
using Restore = std::function<void(void* values)>;

// The `owner` of a storage that has no `data`. Any thread may use it.
class Weight {
 public:
  // The loader's bytes, which are valid until `end_loan`.
  struct Loan {
    std::span<const std::byte> bytes;
    // Optional: told of each part that has been read, whose pages may then go.
    std::function<void(std::span<const std::byte>)> done_with;
  };

  // The values are used where they are if their address is a multiple of `alignment`.
  Weight(Loan loan, size_t alignment);
  Weight(Block values, size_t size);

  // The values, for a moment: the block must be dropped before the loan ends. `allocate` gives the
  // memory if they have to be written out.
  Block look(const std::function<Block(size_t)>& allocate);
  // The values, for as long as the caller likes. All who keep them share one copy.
  Block keep();
  // The same for as long as the weight lives, which is what `Tensor::data` promises.
  void* pin();

  // From now on the values are in memory only while someone keeps them.
  void rely_on(Restore restore);
  // Copies the values, unless they can be restored.
  void end_loan();

 private:
  Block in_memory(const std::function<Block(size_t)>& allocate);

  std::mutex mutex_;
  size_t size_;
  bool can_use_in_place_ = false;
  Loan loan_;
  Restore restore_;
  Block own_;  // while there is no other way to them, or once they are pinned
  bool is_pinned_ = false;
  std::weak_ptr<void> shared_;
};

// Whether a dense tensor of this type and size can be a weight. Booleans are left out, since a
// file's have to be made 0 or 1.
bool suits_weight(DType dtype, size_t size);

// A tensor over the loan, whose size must be that of the type and shape.
Tensor lent_weight(DType dtype, Ints shape, Weight::Loan loan);
// Makes a weight of a tensor that suits it and owns its memory. Nothing may be using the tensor.
void turn_into_weight(const Tensor& tensor);

// Null if the tensor is no weight.
Weight* weight_of(const Tensor& tensor);

}  // namespace tenon
