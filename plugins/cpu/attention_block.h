// Attention for a few queries of one head, from their scores to their results, without leaving the
// cache.
#pragma once

#include <cstdint>

#include "plugins/cpu/rows.h"

namespace tenon::cpu {

inline constexpr int64_t kAttentionBlockQueries = 32;

// result = softmax((q * q_scale) k^T * scale + mask) v
struct AttentionBlock {
  // In floats, and a whole number of cache lines. The scores have two rows of padding.
  int64_t scratch_size() const {
    return (key_size + value_size + keys + 2) * kAttentionBlockQueries;
  }

  Rows<const float> q;     // [queries, key_size]
  Rows<const float> k;     // [keys, key_size]
  Rows<const float> v;     // [keys, value_size]
  Rows<const float> mask;  // may be null; its stride is 0 if all queries share a row
  Rows<const bool> keep;   // likewise; where it is false, the score is `fill`
  int64_t mask_step;       // from key to key: 1, or 0 if they share an element
  Rows<float> result;      // [queries, value_size]
  int64_t queries;         // at most kAttentionBlockQueries
  int64_t keys;
  int64_t key_size;
  int64_t value_size;
  float q_scale;
  float scale;
  float fill;
  bool zeroes_masked;  // where `keep` is false, so is the weight 0
  bool is_safe;        // weights that are NaN count as 0
};

// No size may be 0.
void attend(const AttentionBlock& block, float* scratch);

}  // namespace tenon::cpu
