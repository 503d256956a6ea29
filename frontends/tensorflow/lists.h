// Tensor lists, and TensorFlow 1's tensor arrays. A list is held as one tensor, with its elements
// along the first axis, so they must have one shape. An element that is not set is zeros.
#pragma once

#include <optional>

#include "frontends/tensorflow/routine.h"
#include "frontends/tensorflow/rules.h"

namespace tenon::tensorflow {

// Which inputs of a step that writes one element are what.
struct ListWrite {
  size_t list;
  std::optional<size_t> index;  // none if it appends
  size_t item;
  // A list's write says itself whether it may grow; a tensor array's handle does.
  bool may_grow = false;
  std::optional<size_t> handle;
};

// None for any other step.
std::optional<ListWrite> as_list_write(const Step& step);

bool may_grow(Value handle);

// The list after writes that are stacked along a first axis, in order. `indices` is absent for
// writes that append.
Value write_items(Value list, Value indices, Value items, bool grows, const std::string& key);

}  // namespace tenon::tensorflow
