// Where the windows of a convolution or a pool lie, and the convolution that runs backwards.
#pragma once

#include <cstdint>

#include "core/graph/graph.h"
#include "core/ops/taps.h"

namespace tenon {

// Each member has one value for each spatial axis.
struct Sliding {
  // Checks the values, and leaves the padding at 0.
  Sliding(Graph& graph, const Shape& window, Ints given_strides, Ints given_dilations);

  // Pads so that there is a window for each stride of an image of `sizes`. An odd element goes at
  // the end, unless `odd_first`.
  void pad_to_cover(const Shape& sizes, bool odd_first = false);
  // How many windows fit along spatial axis `i`, whose size without padding is `size`.
  Dim count(const Dim& size, int64_t i) const;
  // For Conv and the pools.
  Attrs attrs(bool channels_last = false) const;

  Ints strides;
  Ints dilations;
  Shape low;
  Shape high;
  Shape spans;  // from a window's first element to its last, both included
};

// For each point of an image of `sizes`, the elements of the windows that cover it. There are
// `counts` windows. Element t of window i, both in row-major order, is at the place
// i * window_pitch + t * element_pitch.
Taps overlaps(Graph& graph, const Sliding& windows, const Shape& window, const Shape& counts,
              const Shape& sizes, Dim window_pitch, Dim element_pitch);

// The transpose of the Conv with weights `w` over an image of spatial `sizes`. `x` and the result
// have their channels last, and `bias` may be absent.
Value transposed_conv(Value x, Value w, Value bias, const Sliding& windows, int64_t groups,
                      const Shape& sizes);

}  // namespace tenon
