// The kernels that take each channel by itself: depthwise convolution and max pooling.
#include <algorithm>
#include <optional>

#include "plugins/cpu/denormals.h"
#include "plugins/cpu/kernels.h"
#include "plugins/cpu/products/channel_windows.h"
#include "plugins/cpu/products/results.h"
#include "plugins/cpu/threads.h"
#include "plugins/cpu/weight_memory.h"

namespace tenon::cpu {
namespace {

constexpr int64_t kMinParallelTaps = 1 << 16;
// A long row, as a signal has, is cut into pieces of about this many outputs.
constexpr int64_t kPieceSize = 1 << 14;

void transpose(const float* from, int64_t rows, int64_t columns, float* to) {
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column)
      to[column * rows + row] = from[row * columns + column];
  }
}

void accept_image(const Call& call) {
  if (call.input(0).rank() > 4) plugin::decline("more than two spatial axes");
  if (chosen_instruction_set() == InstructionSet::kPortable) plugin::decline("there is no AVX2");
}

// A task is a row of the output, or a piece of a long one.
Launch bind_rows(const Call& call, const float* weights) {
  const InstructionSet set = chosen_instruction_set();
  const ImageWindows windows(call);
  const int64_t work = call.output().size() * windows.y.taps * windows.x.taps;
  const auto run = [weights, windows, kernel = find_channel_kernel(set),
                    threads = work < kMinParallelTaps ? 1 : thread_count(call),
                    activation = Activation::of(call)](const Call& step) {
    const Results results(step, activation);
    const int64_t width = windows.x.outputs;
    const int64_t pieces = std::min(divide_up(width * windows.channels, kPieceSize), width);
    const int64_t rows = windows.images * windows.y.outputs;
    parallel_tasks(threads, rows * pieces, [&](int /*thread*/, Tasks& tasks) {
      std::optional<FlushDenormals> flushing;
      if (weights != nullptr) flushing.emplace();
      while (const std::optional<int64_t> task = tasks.next()) {
        const int64_t row = *task / pieces;
        const int64_t begin = width * (*task % pieces) / pieces;
        const int64_t end = width * (*task % pieces + 1) / pieces;
        kernel(windows, {.input = step.input(0).data<float>(),
                         .weights = weights,
                         .image = row / windows.y.outputs,
                         .y = row % windows.y.outputs,
                         .begin = begin,
                         .end = end,
                         .finish = results.finish.from(0, row * width * windows.channels)});
        results.activate(row * width + begin, end - begin, 0, windows.channels);
      }
    });
  };
  return {.run = run, .algorithm = name_of(set)};
}

struct MaxPool {
  static void accept(const Call& call) { accept_image(call); }
  static Launch bind(const Call& call) { return bind_rows(call, nullptr); }
};

class Depthwise {
 public:
  static void accept(const Call& call) {
    const Operand weights = call.input(1);
    if (!weights.is_constant() || weights.dim(1) != 1 || weights.dim(0) != call.integer("groups") ||
        weights.dim(0) == 1) {
      plugin::decline("not one constant filter for each channel");
    }
    accept_image(call);
    (void)Activation::of(call);
  }

  explicit Depthwise(const Call& call)
      : channels_(call.input(1).dim(0)),
        taps_(call.input(1).size() / channels_),
        weights_(channels_ * taps_ * sizeof(float)) {
    transpose(call.input(1).constant<float>(), channels_, taps_, weights_.data<float>());
  }

  static uint64_t copied_inputs() { return 1 << kWeights; }
  static uint64_t restorable_inputs() { return 1 << kWeights; }
  void restore(int /*input*/, void* values) const {
    transpose(weights_.data<float>(), taps_, channels_, static_cast<float*>(values));
  }

  Launch bind(const Call& call) const { return bind_rows(call, weights_.data<float>()); }

 private:
  int64_t channels_;
  int64_t taps_;
  WeightMemory weights_;
};

}  // namespace

void add_depthwise_kernels(Registrar& registrar) {
  for (const char* op : {"Conv", "FusedConv"}) {
    registrar.add_kernel<Depthwise>({.op = op,
                                     .name = "depthwise",
                                     .dtype = TENON_DT_FLOAT,
                                     .priority = 1,
                                     .overwritable_inputs = 1 << kResidual});
  }
  registrar.add_kernel<MaxPool>(
      {.op = "MaxPool", .name = "max_pool", .dtype = TENON_DT_FLOAT, .priority = 1});
}

}  // namespace tenon::cpu
