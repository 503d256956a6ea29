// Errors are values: Abseil's status, whose codes are TensorFlow's.
#pragma once

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace tenon {

using Status = absl::Status;
using StatusCode = absl::StatusCode;
template <typename T>
using StatusOr = absl::StatusOr<T>;

}  // namespace tenon
