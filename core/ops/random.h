// Random numbers as functions of a key, so that every device gives the same ones.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/graph/graph.h"

namespace tenon {

// An int64 scalar that is new each time that it is computed. `stream` must tell this draw from all
// others in the model, and be the same in each trace.
Value random_key(Graph& graph, const std::string& stream, std::optional<int64_t> seed);

// Floats in [0, 1), on an even grid as fine as the type has near 1.
Value random_uniform(Value key, const Shape& shape, DType dtype);
// With mean 0 and variance 1. The type is float32 or float64.
Value random_normal(Value key, const Shape& shape, DType dtype);
// For each row of a matrix of logarithms of weights, `count` int64 positions in it.
Value random_classes(Value key, Value scores, const Dim& count);

}  // namespace tenon
