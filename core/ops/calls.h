// Calls whose results have types that only a run can show.
//
// Such a node has the types as its attribute `types`, in which a symbol that is new is defined by
// the result. If its `key` is empty, a result of another type is an error. Otherwise they are a
// guess, and the program is traced again with the element type and the rank that the result had.
// A node with `is_probe` has no guess, so that always happens.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/ops/op_def.h"

namespace tenon {

// What is expected of a result. A dimension may be left open, and so may the whole of it.
struct Guess {
  Guess() = default;
  explicit Guess(const TensorType& type)
      : dtype(type.dtype), dims(type.shape.begin(), type.shape.end()) {}
  Guess(DType type, int64_t rank) : dtype(type), dims(rank) {}

  // Leaves open the dimensions on which the two differ. False if their types or ranks do.
  bool merge(const Guess& other);

  DType dtype = DType::invalid;
  std::vector<std::optional<Dim>> dims;
};

// `key` must identify the node each time that the program is traced. If the type of a result is
// wholly open, the trace ends here until a run has shown it.
Values add_call(Graph& graph, std::string_view op, const Values& inputs, const Attrs& attrs,
                std::vector<Guess> guesses, const std::string& key);

// Gives the op the attributes and the traits of such a call.
OpDef with_guessed_types(OpDef op);

// The entry of TraceContext::choices which says that a result had this type and rank.
std::pair<std::string, int64_t> result_choice(const std::string& key, size_t index, DType dtype,
                                              int64_t rank);

}  // namespace tenon
