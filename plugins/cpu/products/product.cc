#include "plugins/cpu/products/product.h"

#include <algorithm>
#include <string>
#include <utility>

#include "plugins/cpu/denormals.h"
#include "plugins/cpu/processor.h"
#include "plugins/cpu/products/results.h"
#include "plugins/cpu/products/window_rows.h"
#include "plugins/cpu/threads.h"

namespace tenon::cpu {
namespace {

constexpr int64_t kMinParallelProducts = 1 << 17;
// With fewer rows than this to a strip, the weights could not be fetched as fast as they are used.
constexpr int64_t kFewestRows = 64;
constexpr int64_t kMostRows = 192;
// What a thread may take for the windows of one strip.
constexpr int64_t kMostCopiedFloats = 1 << 19;
// The weights that meet all the rows of a strip before the next do.
constexpr int64_t kSliceFloats = 1 << 15;

// A task is a strip of rows times a panel. A thread takes its strip through one panel after
// another, so the strip stays in its cache and the weights stream past.
class Product {
 public:
  Product(const Call& call, const Panels& panels, const std::optional<ImageWindows>& windows)
      : panels_(&panels),
        windows_(windows),
        window_rows_(find_window_rows(panels.instruction_set())),
        activation_(Activation::of(call)),
        depth_(panels.plain().depth()),
        slice_(divide_up(depth_, divide_up(depth_ * panels[0].width, kSliceFloats))),
        rows_(call.output().size() / panels.plain().columns) {
    if (call.output().size() >= kMinParallelProducts / depth_) threads_ = thread_count(call);
    const int64_t fitting = second_level_cache_size() / 2 / (depth_ * sizeof(float));
    int64_t most = std::clamp<int64_t>(fitting, kFewestRows, kMostRows);
    if (windows_) most = std::clamp(kMostCopiedFloats / depth_, TileKernel::kRows, most);
    int64_t strips = divide_up(rows_, most);
    // Each thread gets strips of its own if they are long enough, or the panels too few to share.
    const int64_t tasks = strips * panels.size();
    const bool has_enough_tasks = tasks % threads_ == 0 || tasks >= 4 * threads_;
    if (!has_enough_tasks || (strips > 1 && 2 * strips > threads_))
      strips = round_up(strips, threads_);
    blocks_ = divide_up(rows_, TileKernel::kRows);
    strips_ = std::min(strips, blocks_);
    if (strips_ * panels.size() == 1) threads_ = 1;
    if (windows_) {
      const int64_t longest = std::min(divide_up(blocks_, strips_) * TileKernel::kRows, rows_);
      room_ = longest * window_row_stride(depth_);
    }
  }

  size_t scratch_size() const { return threads_ * room_ * sizeof(float); }

  void operator()(const Call& call) const {
    const Results results(call, activation_);
    const float* const input = call.input(0).data<float>();
    const int64_t panels = panels_->size();
    const int64_t channels = panels_->plain().channels;
    const int64_t stride = channels * panels_->plain().groups;
    parallel_tasks(threads_, strips_ * panels, [&](int thread, Tasks& tasks) {
      const FlushDenormals flushing;
      std::pair<int64_t, int64_t> held = {-1, -1};  // the strip and the group of `rows`
      int64_t first = 0;
      int64_t count = 0;
      Rows<const float> rows{};
      while (const std::optional<int64_t> task = tasks.next()) {
        const int64_t strip = *task / panels;
        const Panel panel = (*panels_)[*task % panels];
        if (held != std::pair(strip, panel.group)) {
          held = {strip, panel.group};
          first = first_row(strip);
          count = first_row(strip + 1) - first;
          const float* const start = input + panel.group * channels;
          float* const room = static_cast<float*>(call.scratch()) + thread * room_;
          rows = windows_ ? window_rows_(*windows_, start, channels, first, count, room)
                          : Rows<const float>{start + first * stride, stride};
        }
        multiply(rows, first, count, panel, results);
      }
    });
  }

 private:
  // Whole blocks of rows, unless that would give the threads unequal shares of few.
  int64_t first_row(int64_t strip) const {
    if (strips_ <= threads_) return rows_ * strip / strips_;
    return std::min(blocks_ * strip / strips_ * TileKernel::kRows, rows_);
  }

  void multiply(Rows<const float> rows, int64_t first, int64_t count, const Panel& panel,
                const Results& results) const {
    const Finish whole =
        results.finish.from(panel.first_column, first * results.columns + panel.first_column);
    // The next panel, or the first of the next strip.
    const bool is_last = panel.first_column + panel.columns == results.columns;
    const int64_t next_place =
        is_last ? count * results.columns - panel.first_column : panel.columns;
    for (int64_t k = 0; k < depth_; k += slice_) {
      const int64_t depth = std::min(slice_, depth_ - k);
      // The residual may be where the output is, so it joins the first slice.
      Finish finish = k == 0 ? whole : Finish{.output = whole.output, .addend = whole.output};
      finish.low = k + depth == depth_ ? whole.low : -INFINITY;
      finish.high = k + depth == depth_ ? whole.high : INFINITY;
      const float* weights = panel.weights + k * panel.width;
      const int64_t size = depth * panel.width;
      panels_->kernel().multiply(
          {.input = rows.data + k,
           .input_stride = rows.stride,
           .weights = weights,
           .rows = count,
           .depth = depth,
           .columns = panel.columns,
           .finish = finish,
           .output_stride = results.columns,
           .ahead = weights + size,
           // A single block reads steadily, which the processor follows by itself.
           .ahead_size = count > TileKernel::kRows ? size : 0,
           .next_place = k + depth == depth_ ? next_place : 0});
    }
    results.activate(first, count, panel.first_column, panel.columns);
  }

  const Panels* panels_;
  std::optional<ImageWindows> windows_;
  WindowRows window_rows_;
  Activation activation_;
  int64_t depth_;
  int64_t slice_;  // also for a narrower last panel, so that equal columns give equal bits
  int64_t rows_;
  int64_t blocks_;
  int64_t strips_;
  int64_t room_ = 0;  // the floats of a thread's scratch memory
  int threads_ = 1;
};

}  // namespace

Launch bind_product(const Call& call, const Panels& panels,
                    const std::optional<ImageWindows>& windows) {
  const Product product(call, panels, windows && is_pointwise(*windows) ? std::nullopt : windows);
  return {.run = product,
          .scratch_size = product.scratch_size(),
          .algorithm = std::string(name_of(panels.instruction_set())) + " panels"};
}

}  // namespace tenon::cpu
