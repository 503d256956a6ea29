// Sequences and optionals, for front ends. A sequence is a variant scalar. An optional is its
// value, or else the variant scalar that None gives.
//
// Where the elements of a sequence are values of the graph, these leave no op that works on it.
// Each `key` must identify the node each time that the program is traced.
#pragma once

#include <string>

#include "core/graph/graph.h"

namespace tenon {

Value sequence_of(Graph& graph, const Values& elements);
// An int64 scalar.
Value sequence_length(Value sequence);

// A position is one integer, and counts from the end if it is negative. If absent, it is the end.
Value sequence_at(Value sequence, Value position, const std::string& key);
Value sequence_insert(Value sequence, Value element, Value position);
Value sequence_erase(Value sequence, Value position);

// `sizes` is a list, or a scalar for all parts but a shorter last one. If it is absent each part
// has size 1, and may lose the axis.
Value split_to_sequence(Value x, Value sizes, int64_t axis, bool keeps_axis);
Value concat_sequence(Value sequence, int64_t axis, bool is_new_axis, const std::string& key);

Value none(Graph& graph);
// A bool scalar.
Value has_value(Value optional);

// What the ops and their shorthands share. Both throw INVALID_ARGUMENT.
// The non-negative form of a position among `count` elements. `may_be_end` allows `count` itself.
int64_t sequence_position(int64_t position, int64_t count, bool may_be_end);
// The sizes of the parts of an axis of size `total`.
Ints part_sizes(int64_t total, const Ints& sizes, bool is_scalar);

}  // namespace tenon
