// Undoes the scaling of float32 weights, such as a folded batch norm, to the bit.
//
// Dividing the product by its scale gives the weight or a neighbour of it, so the weight's two
// lowest bits settle which. The few for which that fails, as where the product underflowed, are
// kept whole.
#pragma once

#include <cstdint>
#include <vector>

namespace tenon {

// A dense tensor as [outer, count, inner], with one scale for each position on the middle axis.
struct Channels {
  int64_t outer;
  int64_t count;
  int64_t inner;
};

class Unscaler {
 public:
  Unscaler(Channels channels, const float* weights, const float* scales, const float* products);

  // Not so if too many weights would have to be kept whole.
  bool is_usable() const { return is_usable_; }
  // Turns the products into the weights.
  void undo(float* values) const;

 private:
  struct Exception {
    int64_t position;
    uint32_t bits;
  };

  Channels channels_;
  std::vector<float> scales_;
  std::vector<uint8_t> low_bits_;  // of four weights each
  std::vector<Exception> exceptions_;
  bool is_usable_ = true;
};

}  // namespace tenon
