// The weights of IntegerMatMul and IntegerConv, as the tile routines read them: signed, in panels.
#pragma once

#include <cstdint>
#include <vector>

#include "plugins/cpu/quantized.h"
#include "plugins/cpu/weight_memory.h"

namespace tenon::cpu {

inline bool is_conv(const Call& call) { return call.op() == "IntegerConv"; }

class WeightShape {
 public:
  explicit WeightShape(const Call& call);

  int64_t depth() const { return taps * channels; }
  int64_t panels() const { return divide_up(columns, kTileColumns); }
  // A run is the successive weights of a column that lie together.
  int64_t usual_run() const { return is_depthwise ? 1 : 2; }
  int64_t panel_bytes(int64_t run) const { return divide_up(depth(), run) * run * kTileColumns; }
  int64_t bytes(int64_t run) const { return groups * panels() * panel_bytes(run); }
  // A zero point of the packed weights.
  int packed_zero(int zero) const { return zero - offset_; }

  // Writes [groups, panels, depth / run, 16, run], padded with 0.
  void pack(const uint8_t* codes, int64_t run, int threads, int8_t* packed) const;
  // The reverse, for one panel. Panels are numbered through all groups.
  void unpack(const int8_t* weights, int64_t panel, int64_t run, uint8_t* codes) const;

  int64_t groups = 1;  // or batches
  int64_t taps = 1;
  int64_t channels = 0;  // that a column reads at each tap
  int64_t columns = 0;   // in a group
  // Then all channels count as one group, in which each column reads its own.
  bool is_depthwise = false;

 private:
  // Calls `move(place among the codes, place in the panel)` for each term of the first column.
  template <typename Move>
  void visit_terms(int64_t panel, int64_t run, const Move& move) const;
  int64_t columns_of(int64_t panel) const {
    return std::min(kTileColumns, columns - panel % panels() * kTileColumns);
  }

  int offset_;
  int64_t channel_step_;
  int64_t column_step_ = 1;
};

// Constant weights, for the instruction set that is chosen when they are packed. They are in runs
// of four if few pairs of them could saturate with it, and otherwise in the usual runs.
class PackedWeights {
 public:
  explicit PackedWeights(const Call& call);

  const TileRoutines& routines() const { return *routines_; }
  bool is_in_fours() const { return !notes_.empty(); }
  const int8_t* data() const { return panels_.data<int8_t>(); }
  // Only if they are in fours. Panels are numbered through all groups.
  FoursPanel fours(int64_t panel) const;

  // Writes the codes that they were packed from.
  void restore(uint8_t* codes) const;

 private:
  // What a panel in fours has besides its weights: see FoursPanel.
  struct Notes {
    void set_aside(const int8_t* weights, int64_t step);
    void split_if_unsafe(int8_t* weights, int64_t step);

    std::array<int32_t, kTileColumns> column_sums{};
    std::vector<int8_t> extra_weights;
    std::vector<int64_t> extra_steps;
    bool is_doubled = false;
  };

  int8_t* weights_of(int64_t panel) const {
    return panels_.data<int8_t>() + panel * shape_.panel_bytes(4);
  }
  // Decides whether the panel is doubled, and gives the instructions that it would then take.
  int64_t plan(int64_t panel);
  void make_safe(int64_t panel);

  const TileRoutines* routines_ = &tile_routines();
  WeightShape shape_;
  int64_t steps_;
  WeightMemory panels_;
  std::vector<Notes> notes_;
};

}  // namespace tenon::cpu
