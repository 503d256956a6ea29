// Making and comparing tensors, graphs and errors in tests.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <memory>
#include <random>
#include <string>

#include "core/error.h"
#include "core/graph/graph.h"
#include "core/host_memory.h"
#include "tenon/tensor.h"

namespace tenon::test {

// The text form without its first line.
std::unique_ptr<Graph> graph_of(const std::string& text);
// Such as "float32[2]{1, nan}".
Tensor tensor_of(const std::string& text);
std::string text_of(const Tensor& tensor);

// Floats between -2 and 2, or integers between -9 and 9 (wrapped, for an unsigned type).
Tensor random_tensor(DType dtype, const Ints& shape, std::mt19937& random);

// The same type and shape, with NaN and infinities in the same places, and other elements within
// `tolerance` times the largest expected one. Integers must be equal.
testing::AssertionResult is_close(const Tensor& actual, const Tensor& expected,
                                  double tolerance = 0);

testing::AssertionResult is_error(const Status& status, StatusCode code,
                                  const std::string& fragment);
testing::AssertionResult is_invalid(const std::function<void()>& body, const std::string& fragment);

}  // namespace tenon::test
