#include "plugins/cpu/products/winograd.h"

#include <algorithm>
#include <optional>
#include <string>

#include "plugins/cpu/denormals.h"
#include "plugins/cpu/processor.h"
#include "plugins/cpu/products/product.h"
#include "plugins/cpu/products/results.h"
#include "plugins/cpu/products/winograd_transforms.h"
#include "plugins/cpu/threads.h"

namespace tenon::cpu {
namespace {

// With fewer channels the transforms cost about what they save.
constexpr int64_t kMinChannels = 32;
// The channels that are transformed and summed at a time. The output's transform magnifies the
// rounding of those sums, so they are kept short.
constexpr int64_t kSliceChannels = 64;
// Fewer tiles to a strip would not repay the transform of the weights.
constexpr int64_t kFewestTiles = 48;
// What a vector of filters costs to transform, in multiply-adds.
constexpr int64_t kWeightsCost = 130;

// An extra cache line keeps the points' matrices from competing for the same places in the cache.
int64_t plane_of(int64_t floats) { return round_up(floats, 1024) + kWinogradChannelStep; }

// A task is a strip of tiles times a panel, as in a Product.
class Winograd {
 public:
  Winograd(const Call& call, const Panels& panels)
      : panels_(&panels),
        transforms_(WinogradTransforms::of(panels.instruction_set())),
        windows_(call),
        activation_(Activation::of(call)),
        down_(divide_up(windows_.y.outputs, kTileOutputs)),
        across_(divide_up(windows_.x.outputs, kTileOutputs)),
        tiles_(windows_.images * down_ * across_),
        threads_(thread_count(call)) {
    const int64_t width = panels[0].width;
    const int64_t tile_bytes = kTilePoints * (windows_.channels + width) * sizeof(float);
    strips_ = divide_up(tiles_, std::max(second_level_cache_size() / tile_bytes, kFewestTiles));
    // Decided before the threads are counted, so that they cannot change the result.
    const int64_t pixels = windows_.images * windows_.y.outputs * windows_.x.outputs;
    gains_ = tiles_ * kTilePoints + strips_ * kWeightsCost < pixels * 9;
    const int64_t wanted = tiles_ >= threads_ * kFewestTiles ? round_up(strips_, threads_)
                                                             : divide_up(threads_, panels.size());
    strips_ = std::max(strips_, std::min(wanted, divide_up(tiles_, TileKernel::kRows)));
    const int64_t most = divide_up(tiles_, strips_);
    slice_ = divide_up(windows_.channels, divide_up(windows_.channels, kSliceChannels));
    input_plane_ = plane_of(most * windows_.channels);
    weight_plane_ = plane_of(slice_ * width);
    output_plane_ = plane_of(most * width);
  }

  bool gains() const { return gains_; }

  size_t scratch_size() const { return threads_ * room() * sizeof(float); }

  void operator()(const Call& call) const {
    const Results results(call, activation_);
    const float* const input = call.input(0).data<float>();
    const int64_t panels = panels_->size();
    parallel_tasks(threads_, strips_ * panels, [&](int thread, Tasks& tasks) {
      const FlushDenormals flushing;
      float* const inputs = static_cast<float*>(call.scratch()) + thread * room();
      float* const outputs = inputs + kTilePoints * input_plane_;
      int64_t strip = -1;
      while (const std::optional<int64_t> task = tasks.next()) {
        const bool is_new = strip != *task / panels;
        strip = *task / panels;
        const int64_t first = tiles_ * strip / strips_;
        const int64_t count = tiles_ * (strip + 1) / strips_ - first;
        for (int64_t i = 0; is_new && i < count; ++i) {
          transforms_.input(windows_, input, corner(first + i), inputs + i * windows_.channels,
                            input_plane_);
        }
        const Panel panel = (*panels_)[*task % panels];
        multiply(inputs, count, panel, outputs, outputs + kTilePoints * output_plane_);
        for (int64_t i = 0; i < count; ++i)
          store(outputs + i * panel.width, corner(first + i), panel, results);
      }
    });
  }

 private:
  int64_t room() const {
    return kTilePoints * (input_plane_ + output_plane_) + kTileSide * weight_plane_;
  }

  TileCorner corner(int64_t tile) const {
    return {tile / across_ / down_, tile / across_ % down_ * kTileOutputs,
            tile % across_ * kTileOutputs};
  }

  void multiply(const float* inputs, int64_t tiles, const Panel& panel, float* outputs,
                float* weights) const {
    const int64_t channels = windows_.channels;
    const int64_t tap_stride = channels * panel.width;
    for (int64_t c = 0; c < channels; c += slice_) {
      const int64_t depth = std::min(slice_, channels - c);
      const int64_t size = depth * panel.width;
      const float* filters = panel.weights + c * panel.width;
      const float* next = c + depth < channels ? filters + size : panel.weights + 9 * tap_stride;
      for (int64_t point = 0; point < kTilePoints; ++point) {
        if (point % kTileSide == 0)
          transforms_.weights(filters, tap_stride, size, point / kTileSide, weights, weight_plane_);
        float* const sums = outputs + point * output_plane_;
        // The first 18 points each fetch half of one of the next slice's nine taps.
        panels_->kernel().multiply({.input = inputs + point * input_plane_ + c,
                                    .input_stride = channels,
                                    .weights = weights + point % kTileSide * weight_plane_,
                                    .rows = tiles,
                                    .depth = depth,
                                    .columns = panel.width,
                                    .finish = {.output = sums, .addend = c > 0 ? sums : nullptr},
                                    .output_stride = panel.width,
                                    .ahead = next + point / 2 * tap_stride + point % 2 * size / 2,
                                    .ahead_size = point < 18 ? size / 2 : 0});
      }
    }
  }

  void store(const float* points, TileCorner at, const Panel& panel, const Results& results) const {
    transforms_.output(windows_, points, output_plane_, panel.columns, at,
                       results.finish.from(panel.first_column, panel.first_column),
                       results.columns);
    for (int64_t y = at.y; y < std::min(at.y + kTileOutputs, windows_.y.outputs); ++y) {
      results.activate((at.image * windows_.y.outputs + y) * windows_.x.outputs + at.x,
                       std::min(kTileOutputs, windows_.x.outputs - at.x), panel.first_column,
                       panel.columns);
    }
  }

  const Panels* panels_;
  WinogradTransforms transforms_;
  ImageWindows windows_;
  Activation activation_;
  int64_t down_;  // the tiles of an image
  int64_t across_;
  int64_t tiles_;
  int threads_;
  bool gains_;
  int64_t strips_;
  int64_t slice_;  // in channels
  // The floats from one point's matrix to the next.
  int64_t input_plane_;
  int64_t weight_plane_;
  int64_t output_plane_;
};

}  // namespace

bool suits_winograd(const Call& call) {
  const Operand weights = call.input(1);
  const auto all_ones = [&](const char* name) { return plugin::product(call.integers(name)) == 1; };
  const auto are_enough = [](int64_t channels) {
    return channels >= kMinChannels && channels % kWinogradChannelStep == 0;
  };
  return weights.rank() == 4 && weights.dim(2) == 3 && weights.dim(3) == 3 && all_ones("strides") &&
         all_ones("dilations") && all_ones("groups") && are_enough(weights.dim(0)) &&
         are_enough(weights.dim(1));
}

Launch bind_winograd(const Call& call, const Panels& panels) {
  const Winograd winograd(call, panels);
  if (!winograd.gains()) return bind_product(call, panels, ImageWindows(call));
  return {.run = winograd,
          .scratch_size = winograd.scratch_size(),
          .algorithm = std::string(name_of(panels.instruction_set())) + " F(3x3, 3x3)"};
}

}  // namespace tenon::cpu
