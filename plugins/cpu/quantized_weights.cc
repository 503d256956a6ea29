#include "plugins/cpu/quantized_weights.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "plugins/cpu/threads.h"

namespace tenon::cpu {
namespace {

constexpr int64_t kStepBytes = 4 * kTileColumns;
// On Zen 3 runs of four are 1.28 times as fast, so they win up to about one extra step in four.
constexpr int64_t kStepsPerExtra = 4;

void pack_run(const uint8_t* from, int64_t from_step, int64_t count, int offset, int8_t* to,
              int64_t to_step) {
  for (int64_t i = 0; i < count; ++i)
    to[i * to_step] = static_cast<int8_t>(from[i * from_step] - offset);
}

}  // namespace

WeightShape::WeightShape(const Call& call) {
  const Operand weights = call.input(1);
  offset_ = weights.dtype() == TENON_DT_UINT8 ? 128 : 0;
  if (!is_conv(call)) {
    groups = plugin::product(weights.dims().first(weights.rank() - 2));
    channels = weights.dim(-2);
    columns = channel_step_ = weights.dim(-1);
    return;
  }
  groups = call.integer("groups");
  taps = channel_step_ = plugin::product(weights.dims().subspan(2));
  channels = weights.dim(1);
  column_step_ = depth();
  is_depthwise = groups > 1 && channels == 1 && weights.dim(0) == groups;
  if (is_depthwise) groups = 1;
  columns = weights.dim(0) / groups;
}

void WeightShape::pack(const uint8_t* codes, int64_t run, int threads, int8_t* packed) const {
  const int64_t size = panel_bytes(run);
  parallel_for(threads, groups * panels(), [&](int /*thread*/, int64_t begin, int64_t end) {
    std::fill(packed + begin * size, packed + end * size, 0);
    for (int64_t panel = begin; panel < end; ++panel) {
      const int64_t column = panel % panels() * kTileColumns;
      const uint8_t* first = codes + panel / panels() * columns * depth() + column * column_step_;
      const int64_t count = std::min(kTileColumns, columns - column);
      for (int64_t tap = 0, k = 0; tap < taps; ++tap) {
        for (int64_t channel = 0; channel < channels; ++channel, ++k) {
          const int64_t within = k & (run - 1);
          pack_run(first + channel * channel_step_ + tap, column_step_, count, offset_,
                   packed + panel * size + (k - within) * kTileColumns + within, run);
        }
      }
    }
  });
}

PackedWeights::PackedWeights(const WeightShape& shape, const uint8_t* codes)
    : steps_(ceil_div(shape.depth(), 4)) {
  const auto pack = [&](int64_t run) {
    panels_.resize(shape.bytes(run));
    shape.pack(codes, run, 1, panels_.data());
  };
  if (!shape.is_depthwise) {
    pack(4);
    const int64_t steps = std::ssize(panels_) / kStepBytes;
    int64_t unsafe = 0;
    for (int64_t step = 0; step < steps; ++step)
      unsafe += can_saturate(panels_.data() + step * kStepBytes) ? 1 : 0;
    if (unsafe * kStepsPerExtra <= steps) {
      set_aside_unsafe_pairs(shape.groups * shape.panels());
      return;
    }
  }
  pack(shape.usual_run());
}

// Whether some bytes, times a pair of these weights, have a sum outside 16 bits.
bool PackedWeights::can_saturate(const int8_t* step) const {
  if (routines_->has_vnni) return false;
  int unsafe = 0;
  for (int64_t i = 0; i < kStepBytes; i += 2)
    unsafe += std::abs(step[i] + step[i + 1]) > INT16_MAX / UINT8_MAX ? 1 : 0;
  return unsafe > 0;
}

// One product alone always fits, so the second weight of each pair moves to an extra step.
void PackedWeights::set_aside_unsafe_pairs(int64_t panels) {
  column_sums_.resize(panels * kTileColumns);
  first_extras_.push_back(0);
  for (int64_t panel = 0; panel < panels; ++panel) {
    std::array<uint32_t, kTileColumns> sums{};
    for (int64_t step = 0; step < steps_; ++step) {
      int8_t* weights = panels_.data() + (panel * steps_ + step) * kStepBytes;
      for (int64_t i = 0; i < kTileColumns; ++i)
        sums[i] += weights[4 * i] + weights[4 * i + 1] + weights[4 * i + 2] + weights[4 * i + 3];
      if (!can_saturate(weights)) continue;
      extra_steps_.push_back(step);
      for (int64_t i = 0; i < kStepBytes; ++i)
        extra_weights_.push_back(i % 2 == 0 ? int8_t{0} : std::exchange(weights[i], 0));
    }
    std::ranges::copy(sums, column_sums_.begin() + panel * kTileColumns);
    first_extras_.push_back(std::ssize(extra_steps_));
  }
}

FoursPanel PackedWeights::fours(int64_t panel) const {
  const int64_t first = first_extras_[panel];
  return {.weights = panels_.data() + panel * steps_ * kStepBytes,
          .steps = steps_,
          .column_sums = column_sums_.data() + panel * kTileColumns,
          .extra_weights = extra_weights_.data() + first * kStepBytes,
          .extra_steps = extra_steps_.data() + first,
          .extras = first_extras_[panel + 1] - first};
}

}  // namespace tenon::cpu
