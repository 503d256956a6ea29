// The discrete Fourier transform. spectra.h builds the other transforms from it.
#include "core/error.h"
#include "core/ops/checks.h"
#include "core/ops/op_def.h"

namespace tenon {
namespace {

Types infer_fourier(const Node& node) {
  const Value x = node.inputs[0];
  if (x.dtype() != DType::float32 && x.dtype() != DType::float64)
    invalid("expected float32 or float64, got ", name(x.dtype()));
  expect_rank_at_least(x, 2);
  expect_shape(x, "signals", concatenated(subshape(x.shape(), 0, x.rank() - 1), {2}));
  return {x.type()};
}

}  // namespace

std::vector<OpDef> fourier_ops() {
  return {
      {.name = "Fourier", .attrs = {{"inverse", false}}, .infer = infer_fourier},
  };
}

}  // namespace tenon
