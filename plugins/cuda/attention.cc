// Attention, as one kernel.
#include <array>
#include <string>
#include <utility>

#include "plugins/cuda/attention_source.h"
#include "plugins/cuda/device.h"
#include "plugins/cuda/kernels.h"
#include "plugins/cuda/queue.h"
#include "tenon/plugin/scalar_source.h"

namespace tenon::cuda {
namespace {

using plugin::Call;
using plugin::SourceType;

constexpr int kMask = 3;

// An operand as [batch, heads, length, size].
struct Heads {
  // An axis that is missing or has one element gets the stride 0, so that a mask broadcasts.
  Heads(const plugin::Operand& operand, bool is_heads_first) {
    for (int axis = 0; operand && axis < operand.rank(); ++axis) {
      if (operand.dim(axis) == 1) continue;
      // Of the axes that make up the batch, the last has its stride.
      const int place = std::max(axis + 4 - operand.rank(), 0);
      dims[place] *= operand.dim(axis);
      steps[place] = operand.strides()[axis];
    }
    if (is_heads_first) return;
    std::swap(dims[1], dims[2]);
    std::swap(steps[1], steps[2]);
  }

  attention::Strides strides() const { return {steps[0], steps[1], steps[2], steps[3]}; }

  std::array<int64_t, 4> dims{1, 1, 1, 1};
  std::array<int64_t, 4> steps{};
};

int64_t divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }

// For an operand whose last dimension may not be known yet.
int64_t tile_columns(const plugin::Operand& operand) {
  const int64_t size = operand.dim(-1) > 0 ? operand.dim(-1) : 2 * attention::kWarp;
  return std::min(divide_up(size, attention::kWarp) * attention::kWarp, attention::kMostColumns);
}

std::string source_for(TenonDType dtype, int64_t depth, int64_t columns) {
  plugin::ScalarSource scalars(plugin::kCudaCpp);
  const SourceType element = SourceType::of(dtype);
  const SourceType wide = SourceType::of(TENON_DT_FLOAT);
  const std::string kernel =
      plugin::substitute(attention::kSource, {element.name, scalars.cast(element, wide, "x"),
                                              scalars.cast(wide, element, "x"),
                                              std::to_string(depth), std::to_string(columns)});
  return scalars.definitions() + kernel;
}

class Attention {
 public:
  static void accept(const Call& call) {
    const TenonDType dtype = call.output().dtype();
    if (dtype != TENON_DT_FLOAT && dtype != TENON_DT_HALF && dtype != TENON_DT_BFLOAT16)
      plugin::decline_type(dtype);
    if (call.input(kMask) && call.output().rank() > 4)
      plugin::decline("a mask over more than one batch axis");
  }

  explicit Attention(const Call& call)
      : columns_(tile_columns(call.input(2))),
        source_(source_for(call.output().dtype(), tile_columns(call.input(0)), columns_)),
        program_(Device::of(call).compiler().program(source_, attention::kEntry)) {}

  plugin::GeneratedCode generated_code() const { return {plugin::kCudaCpp.format, source_}; }

  plugin::Launch bind(const Call& call) const {
    const Heads q(call.input(0), call.flag("q_heads_first"));
    const Heads k(call.input(1), call.flag("k_heads_first"));
    const Heads v(call.input(2), call.flag("v_heads_first"));
    const attention::Problem problem{
        .q = q.strides(),
        .k = k.strides(),
        .v = v.strides(),
        .mask = Heads(call.input(kMask), true).strides(),
        .out = Heads(call.output(), call.flag("result_heads_first")).strides(),
        .heads = q.dims[1],
        .queries = q.dims[2],
        .keys = k.dims[2],
        .depth = q.dims[3],
        .width = v.dims[3],
        .q_scale = static_cast<float>(call.real("q_scale")),
        .k_scale = static_cast<float>(call.real("k_scale")),
        .scale = static_cast<float>(call.real("scale"))};
    const int64_t blocks = q.dims[0] * problem.heads *
                           divide_up(problem.queries, attention::kQueries) *
                           divide_up(problem.width, columns_);
    return {.run = [this, problem, blocks](const Call& step) { run(problem, blocks, step); },
            .algorithm = std::to_string(blocks) + " blocks"};
  }

 private:
  void run(attention::Problem problem, int64_t blocks, const Call& call) const {
    char* q = address_of(call.input(0));
    char* k = address_of(call.input(1));
    char* v = address_of(call.input(2));
    char* mask = address_of(call.input(kMask));
    char* out = address_of(call.output());
    std::array<void*, 6> arguments = {&q, &k, &v, &mask, &out, &problem};
    const DeviceScope scope(Device::of(call).index());
    program_->launch(blocks, attention::kThreads, arguments.data(), Queue::of(call).stream());
  }

  int64_t columns_;
  std::string source_;
  std::shared_ptr<const Program> program_;
};

}  // namespace

void add_attention_kernel(plugin::Registrar& registrar) {
  registrar.add_kernel<Attention>({.op = "Attention", .name = "tiled_attention"});
}

}  // namespace tenon::cuda
