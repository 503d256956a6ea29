#include "plugins/cuda/epilogue.h"

#include <array>
#include <string>

#include "tenon/plugin/scalar_source.h"

namespace tenon::cuda {
namespace {

using plugin::SourceType;

constexpr int kThreads = 256;

// $a is the type of an element and $b that of a sum. $c widens `x`, and $d narrows it.
constexpr std::string_view kSource = R"(
static __device__ $b widen($a x) { return $c; }
static __device__ $a narrow($b x) { return $d; }

extern "C" __global__ void __launch_bounds__(256) tenon_epilogue(
    $a* out, const $a* bias, i64 size, i64 columns) {
  const i64 i = (i64)blockIdx.x * 256 + threadIdx.x;
  if (i >= size) return;
  $b sum = widen(out[i]);
  if (bias != 0) sum += widen(bias[i % columns]);
  out[i] = narrow($e && sum < 0 ? 0 : sum);
}
)";

std::string source_for(TenonDType dtype, bool has_relu) {
  plugin::ScalarSource scalars(plugin::kCudaCpp);
  const SourceType element = SourceType::of(dtype);
  const SourceType sum = element.bits < 32 ? SourceType::of(TENON_DT_FLOAT) : element;
  const std::string kernel =
      plugin::substitute(kSource, {element.name, sum.name, scalars.cast(element, sum, "x"),
                                   scalars.cast(sum, element, "x"), has_relu ? "true" : "false"});
  return scalars.definitions() + kernel;
}

}  // namespace

Epilogue::Epilogue(const plugin::Call& call, bool has_relu)
    : program_(Device::of(call).compiler().program(source_for(call.output().dtype(), has_relu),
                                                   "tenon_epilogue")),
      size_(call.output().size()),
      columns_(call.output().dim(-1)) {}

void Epilogue::enqueue(char* out, const char* bias, cudaStream_t stream) const {
  int64_t size = size_;
  int64_t columns = columns_;
  std::array<void*, 4> arguments = {&out, &bias, &size, &columns};
  program_->launch((size + kThreads - 1) / kThreads, kThreads, arguments.data(), stream);
}

}  // namespace tenon::cuda
