// The weights of IntegerMatMul and IntegerConv, as the tile routines read them: signed, in panels.
#pragma once

#include <cstdint>
#include <vector>

#include "plugins/cpu/quantized.h"

namespace tenon::cpu {

inline bool is_conv(const Call& call) { return call.op() == "IntegerConv"; }

class WeightShape {
 public:
  explicit WeightShape(const Call& call);

  int64_t depth() const { return taps * channels; }
  int64_t panels() const { return ceil_div(columns, kTileColumns); }
  // A run is the successive weights of a column that lie together.
  int64_t usual_run() const { return is_depthwise ? 1 : 2; }
  int64_t panel_bytes(int64_t run) const { return ceil_div(depth(), run) * run * kTileColumns; }
  int64_t bytes(int64_t run) const { return groups * panels() * panel_bytes(run); }
  // A zero point of the packed weights.
  int packed_zero(int zero) const { return zero - offset_; }

  // Writes [groups, panels, depth / run, 16, run], padded with 0.
  void pack(const uint8_t* codes, int64_t run, int threads, int8_t* packed) const;

  int64_t groups = 1;  // or batches
  int64_t taps = 1;
  int64_t channels = 0;  // that a column reads at each tap
  int64_t columns = 0;   // in a group
  // Then all channels count as one group, in which each column reads its own.
  bool is_depthwise = false;

 private:
  int offset_;
  int64_t channel_step_;
  int64_t column_step_ = 1;
};

// Constant weights, for the instruction set that is chosen when they are packed. They are in runs
// of four if few pairs of them could saturate with it, and otherwise in the usual runs.
class PackedWeights {
 public:
  PackedWeights(const WeightShape& shape, const uint8_t* codes);

  const TileRoutines& routines() const { return *routines_; }
  bool is_in_fours() const { return !first_extras_.empty(); }
  const int8_t* data() const { return panels_.data(); }
  // Only if they are in fours. Panels are numbered through all groups.
  FoursPanel fours(int64_t panel) const;

 private:
  bool can_saturate(const int8_t* step) const;
  void set_aside_unsafe_pairs(int64_t panels);

  const TileRoutines* routines_ = &tile_routines();
  AlignedVector<int8_t> panels_;
  int64_t steps_;
  std::vector<int32_t> column_sums_;
  std::vector<int8_t> extra_weights_;
  std::vector<int64_t> extra_steps_;
  std::vector<int64_t> first_extras_;  // by panel, and one more
};

}  // namespace tenon::cpu
