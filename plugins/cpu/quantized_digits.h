// A few rows of floats times 4-bit weights, as when a decoder makes a token.
//
// Turning each code into a float takes longer than fetching it. So each run of a row is written in
// fixed point instead, as three signed bytes for each element, and the instruction that multiplies
// bytes takes 32 codes at a time. The sums are exact. An element is rounded by at most 2^-22 of the
// largest in its run.
#pragma once

#include <array>
#include <cstdint>

#include "plugins/cpu/quantized_block_tiles.h"

namespace tenon::cpu {

// The elements that one word of codes meets.
inline constexpr int64_t kDigitWord = 8;
// Sums of more words could pass 16 bits.
inline constexpr int64_t kMostRunWords = 4;

struct alignas(16) DigitRun {
  // For each word, its even elements and then its odd ones. Of each four: their lowest digits,
  // their middle ones, their highest, and four bytes that are not used.
  std::array<std::array<int32_t, 8>, kMostRunWords> digits;
  float unit;      // what the lowest digit counts
  float low_sum;   // of the two lower digits of all elements, in units
  float high_sum;  // of the highest
};

// These need AVX2.
class DigitProduct {
 public:
  // Whether it takes the weights of which this is a panel.
  static bool takes(const BlockPanel& panel, InstructionSet set);

  DigitProduct(const BlockPanel& panel, int64_t depth);

  // For one row.
  int64_t runs() const { return runs_; }

  // False if the row has a number that is not finite, or a run too small for a float to be its
  // unit.
  bool split(const float* x, DigitRun* runs) const;
  // Writes 16 sums.
  void multiply(const DigitRun* runs, const BlockPanel& panel, float* sums) const;

 private:
  int64_t depth_;
  int64_t run_words_;
  int64_t runs_;
};

}  // namespace tenon::cpu
