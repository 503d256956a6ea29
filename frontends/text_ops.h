// The ops of the text plugin (docs/text.md), for importers' rules. Each of these throws
// UNIMPLEMENTED, naming the plugin, if it is not loaded.
#pragma once

#include <string>
#include <string_view>

#include "core/graph/graph.h"

namespace tenon {

// `op` is without its domain. This gives the first result.
Value text_op(std::string_view op, const Values& inputs, const Attrs& attrs = {});

// A scalar.
Value text_constant(Graph& graph, std::string_view text);

// The broadcast strings of `parts`, one after another.
Value join_text(const Values& parts, const std::string& separator = "");

// The value of the last of `keys` that each element of `x` equals, or else `otherwise`. The keys
// are a vector of strings or integers.
Value look_up(Value x, Value keys, Value values, Value otherwise);

// What an op makes a varying number of for each element, in order.
struct Pieces {
  Value counts;
  Values values;  // a vector for each of the op's results
  Dim total;
  Dim longest;
};

// Runs the op's counterpart that counts, reads the total under `key`, and runs the op.
Pieces text_pieces(std::string_view op, Values inputs, const Attrs& attrs, const std::string& key);

}  // namespace tenon
