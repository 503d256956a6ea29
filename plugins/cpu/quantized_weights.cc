#include "plugins/cpu/quantized_weights.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <utility>

#include "plugins/cpu/threads.h"

namespace tenon::cpu {
namespace {

constexpr int64_t kStepBytes = 4 * kTileColumns;
// The instructions of AVX2 for one step of a row, and for two that are widened together.
constexpr int64_t kSingleCost = 6;
constexpr int64_t kDoubleCost = 10;
// On Zen 3, products in 16 bits take 1.28 times as long as single steps.
constexpr double kCentredCost = 1.25 * kSingleCost;

using Step = std::array<int8_t, kStepBytes>;

Step step_at(const int8_t* weights) {
  Step step;
  std::memcpy(step.data(), weights, kStepBytes);
  return step;
}

// Whether some bytes, times a pair of weights of one step plus the same pair of another, have a sum
// outside 16 bits.
bool can_saturate(const Step& step, const Step& other = {}) {
  std::array<uint8_t, kStepBytes> above;
  std::array<uint8_t, kStepBytes> below;
  for (int64_t i = 0; i < kStepBytes; ++i) {
    above[i] = std::max<int8_t>(step[i], 0) + std::max<int8_t>(other[i], 0);
    // Only two weights of -128 pass a byte.
    below[i] = std::min(-std::min<int8_t>(step[i], 0) - std::min<int8_t>(other[i], 0), UINT8_MAX);
  }
  int16_t most = 0;
  for (int64_t i = 0; i < kStepBytes; i += 2) {
    most = std::max(most, std::max(static_cast<int16_t>(above[i] + above[i + 1]),
                                   static_cast<int16_t>(below[i] + below[i + 1])));
  }
  return most > INT16_MAX / UINT8_MAX;
}

// A step from four rows of a matrix, with sizes that the compiler can vectorise.
void interleave(const uint8_t* __restrict from, int64_t stride, int offset, int8_t* __restrict to) {
  for (int64_t i = 0; i < kTileColumns; ++i) {
#pragma GCC unroll 4
    for (int64_t j = 0; j < 4; ++j)
      to[4 * i + j] = static_cast<int8_t>(from[j * stride + i] - offset);
  }
}

}  // namespace

WeightShape::WeightShape(const Call& call) {
  const Operand weights = call.input(kWeights);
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

template <typename Move>
void WeightShape::visit_terms(int64_t panel, int64_t run, const Move& move) const {
  const int64_t first =
      panel / panels() * columns * depth() + panel % panels() * kTileColumns * column_step_;
  for (int64_t tap = 0, k = 0; tap < taps; ++tap) {
    for (int64_t channel = 0; channel < channels; ++channel, ++k) {
      const int64_t within = k & (run - 1);
      move(first + channel * channel_step_ + tap, (k - within) * kTileColumns + within);
    }
  }
}

void WeightShape::pack(const uint8_t* codes, int64_t run, int threads, int8_t* packed) const {
  const int64_t size = panel_bytes(run);
  // Copies, which the bytes that are written cannot be taken to change.
  const auto pack_panel = [=, this, offset = offset_, step = column_step_](int64_t panel) {
    int8_t* const weights = packed + panel * size;
    const int64_t count = columns_of(panel);
    if (run == 4 && step == 1 && taps == 1 && channels % 4 == 0 && count == kTileColumns) {
      return visit_terms(panel, run, [&](int64_t from, int64_t to) {
        if (to % 4 == 0) interleave(codes + from, channel_step_, offset, weights + to);
      });
    }
    std::fill_n(weights, size, 0);
    visit_terms(panel, run, [=](int64_t from, int64_t to) {
      for (int64_t i = 0; i < count; ++i)
        weights[to + i * run] = static_cast<int8_t>(codes[from + i * step] - offset);
    });
  };
  parallel_for(threads, groups * panels(), [&](int /*thread*/, int64_t begin, int64_t end) {
    for (int64_t panel = begin; panel < end; ++panel) pack_panel(panel);
  });
}

void WeightShape::unpack(const int8_t* weights, int64_t panel, int64_t run, uint8_t* codes) const {
  const int64_t count = columns_of(panel);
  visit_terms(panel, run, [&](int64_t to, int64_t from) {
    for (int64_t i = 0; i < count; ++i)
      codes[to + i * column_step_] = static_cast<uint8_t>(weights[from + i * run] + offset_);
  });
}

PackedWeights::PackedWeights(const Call& call)
    : shape_(call),
      steps_(divide_up(shape_.depth(), 4)),
      panels_(shape_.bytes(shape_.is_depthwise ? 1 : 4)) {
  const auto* const codes = call.input(kWeights).constant<uint8_t>();
  const int threads = packing_threads(call, shape_.bytes(1));
  const int64_t panels = shape_.groups * shape_.panels();
  if (!shape_.is_depthwise) {
    shape_.pack(codes, 4, threads, panels_.data<int8_t>());
    notes_.resize(panels);
    std::atomic<int64_t> cost = 0;
    if (!routines_->has_vnni) {
      parallel_for(threads, panels, [&](int /*thread*/, int64_t begin, int64_t end) {
        for (int64_t panel = begin; panel < end; ++panel) cost += plan(panel);
      });
    }
    if (static_cast<double>(cost) <= kCentredCost * static_cast<double>(panels * steps_)) {
      parallel_for(threads, panels, [&](int /*thread*/, int64_t begin, int64_t end) {
        for (int64_t panel = begin; panel < end; ++panel) make_safe(panel);
      });
      return;
    }
    notes_ = std::vector<Notes>();
  }
  shape_.pack(codes, shape_.usual_run(), threads, panels_.data<int8_t>());
}

int64_t PackedWeights::plan(int64_t panel) {
  const int8_t* const weights = weights_of(panel);
  int64_t unsafe_doubles = 0;
  int64_t unsafe_steps = 0;
  for (int64_t step = 0; step < steps_; step += 2) {
    const Step even = step_at(weights + step * kStepBytes);
    const Step odd = step + 1 < steps_ ? step_at(weights + (step + 1) * kStepBytes) : Step();
    if (!can_saturate(even, odd)) continue;
    ++unsafe_doubles;
    unsafe_steps += (can_saturate(even) ? 1 : 0) + (can_saturate(odd) ? 1 : 0);
  }
  const int64_t single = steps_ * kSingleCost;
  const int64_t doubled = steps_ / 2 * kDoubleCost + (steps_ % 2 + unsafe_doubles) * kSingleCost;
  notes_[panel].is_doubled = doubled < single;
  return std::min(single, doubled) + unsafe_steps * kSingleCost;
}

void PackedWeights::make_safe(int64_t panel) {
  Notes& notes = notes_[panel];
  int8_t* const weights = weights_of(panel);
  std::array<uint32_t, kStepBytes> sums{};
  for (int64_t step = 0; step < steps_; ++step) {
    const Step own = step_at(weights + step * kStepBytes);
    for (int64_t i = 0; i < kStepBytes; ++i) sums[i] += own[i];
  }
  for (int64_t i = 0; i < kTileColumns; ++i) {
    notes.column_sums[i] =
        static_cast<int32_t>(sums[4 * i] + sums[4 * i + 1] + sums[4 * i + 2] + sums[4 * i + 3]);
  }
  if (routines_->has_vnni) return;
  for (int64_t step = 0; step < steps_; ++step) {
    int8_t* const own = weights + step * kStepBytes;
    if (!notes.is_doubled || step + 1 == steps_) {
      notes.split_if_unsafe(own, step);
      continue;
    }
    int8_t* const next = own + kStepBytes;
    if (can_saturate(step_at(own), step_at(next))) {
      notes.split_if_unsafe(own, step);
      notes.split_if_unsafe(next, step + 1);
      notes.set_aside(next, step + 1);
      std::fill_n(next, kStepBytes, 0);
    }
    ++step;
  }
}

void PackedWeights::Notes::set_aside(const int8_t* weights, int64_t step) {
  extra_steps.push_back(step);
  extra_weights.insert(extra_weights.end(), weights, weights + kStepBytes);
}

// One product alone always fits, so the second weight of each pair moves to an extra step.
void PackedWeights::Notes::split_if_unsafe(int8_t* weights, int64_t step) {
  if (!can_saturate(step_at(weights))) return;
  Step seconds{};
  for (int64_t i = 1; i < kStepBytes; i += 2) std::swap(seconds[i], weights[i]);
  set_aside(seconds.data(), step);
}

FoursPanel PackedWeights::fours(int64_t panel) const {
  const Notes& notes = notes_[panel];
  return {.weights = weights_of(panel),
          .steps = steps_,
          .column_sums = notes.column_sums.data(),
          .extra_weights = notes.extra_weights.data(),
          .extra_steps = notes.extra_steps.data(),
          .extras = std::ssize(notes.extra_steps),
          .is_doubled = notes.is_doubled};
}

void PackedWeights::restore(uint8_t* codes) const {
  const int64_t run = is_in_fours() ? 4 : shape_.usual_run();
  std::vector<int8_t> whole(shape_.panel_bytes(run));
  for (int64_t panel = 0; panel < shape_.groups * shape_.panels(); ++panel) {
    std::copy_n(data() + panel * std::ssize(whole), whole.size(), whole.begin());
    if (is_in_fours()) {
      // Each weight is in one place, and 0 in the others.
      const Notes& notes = notes_[panel];
      for (size_t i = 0; i < notes.extra_weights.size(); ++i) {
        int8_t& weight = whole[notes.extra_steps[i / kStepBytes] * kStepBytes + i % kStepBytes];
        weight = static_cast<int8_t>(weight + notes.extra_weights[i]);
      }
    }
    shape_.unpack(whole.data(), panel, run, codes);
  }
}

}  // namespace tenon::cpu
