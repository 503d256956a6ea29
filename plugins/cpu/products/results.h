// The output of a product or convolution with its epilogue, as a matrix with a column for each
// channel.
#pragma once

#include <cstdint>

#include "plugins/cpu/activation.h"
#include "plugins/cpu/kernels.h"
#include "plugins/cpu/products/finish.h"

namespace tenon::cpu {

// A clamp is part of `finish`. Any other activation follows while the values are still in cache.
struct Results {
  // During a run.
  Results(const Call& call, const Activation& wanted)
      : finish{call.output().data<float>(),
               static_cast<const float*>(address_of(call.input(kBias))),
               static_cast<const float*>(address_of(call.input(kResidual))), wanted.low,
               wanted.high},
        columns(call.output().dim(-1)),
        activation(wanted) {}

  void activate(int64_t row, int64_t rows, int64_t column, int64_t count) const {
    if (!activation.is_clamp())
      cpu::activate(activation, finish.output + row * columns + column, count, rows, columns);
  }

  Finish finish;
  int64_t columns;
  Activation activation;
};

}  // namespace tenon::cpu
