// Loops along an axis, which Scan and the recurrent layers share.
#pragma once

#include <string>
#include <vector>

#include "core/ops/control.h"

namespace tenon::onnx {

// For each position: states..., stacked... = body(states..., a slice of each input..., captured...)
struct Scan {
  struct Input {
    Value value;
    int64_t axis = 0;  // which the slices lose; it may count from the end
    bool is_reversed = false;
  };

  Values states;
  std::vector<Input> inputs;  // at least one
  Values captured;
  Body body;
  std::vector<Guess> stacked;
};

// The results, and the key, are as for add_loop.
Values add_scan(Graph& graph, const Scan& scan, const std::string& key);

// Along the first axis.
Value reverse_rows(Value x);

inline Values subrange(const Values& values, size_t begin, size_t end) {
  return {values.begin() + begin, values.begin() + end};
}

}  // namespace tenon::onnx
