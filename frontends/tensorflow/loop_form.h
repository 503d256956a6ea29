// What the body of a While does with each of its variables.
#pragma once

#include <vector>

#include "frontends/tensorflow/lists.h"

namespace tenon::tensorflow {

struct LoopForm {
  // A list that each turn writes once, and that nothing in the loop reads. The turns only give the
  // index and the element, and the list is written after the loop, so it is never copied.
  struct Written {
    size_t variable;
    ListWrite write;
    // For a tensor array, the variable that is its handle.
    std::optional<size_t> handle;
  };

  std::vector<size_t> carried;
  // These come back as they went in, so a constant stays one.
  std::vector<size_t> unchanged;
  std::vector<Written> written;
  // Without the writes, and with the index, if any, and the element of each after its other
  // results.
  RoutinePtr body;
};

// `is_handle` says of each variable whether it is one. Those count as unchanged.
LoopForm analyse_loop(const Routine& condition, const Routine& body,
                      const std::vector<bool>& is_handle);

}  // namespace tenon::tensorflow
