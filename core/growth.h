// Tensors with room to grow along one axis, as a decoder's cache does.
//
// Such tensors share one block of host memory, and each sees its first rows. None is ever changed:
// rows are only added behind the longest one that is alive. Any thread may use them.
#pragma once

#include <memory>
#include <span>

#include "tenon/tensor.h"

namespace tenon {

// The strides of a tensor of this shape that has room along `axis`. They follow from the shape
// alone, so what is bound to a shape holds for them too.
Ints strides_with_room(std::span<const int64_t> shape, int64_t axis);

// A read-only tensor with `layout`, whose strides are as above, that starts with the elements of
// `past`. The caller must write the rest before anyone else sees it. `past` is copied unless it
// came from here, has the room, and is the longest in its block.
Tensor grow(const Tensor& past, std::shared_ptr<const TensorLayout> layout, int64_t axis);

// Writes `count` indices of `axis`, from `first` on, with dense `values`.
void write_rows(const Tensor& grown, int64_t axis, int64_t first, int64_t count,
                const void* values);

// Whether `grow` made this very tensor.
bool is_grown(const Tensor& tensor);

}  // namespace tenon
