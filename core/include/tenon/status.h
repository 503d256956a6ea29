// Errors are values: Abseil's status, whose codes are TensorFlow's.
#pragma once

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "tenon/plugin.h"

namespace tenon {

using Status = absl::Status;
using StatusCode = absl::StatusCode;
template <typename T>
using StatusOr = absl::StatusOr<T>;

// The codes under TensorFlow's names: errors::INVALID_ARGUMENT and so on.
namespace errors {
#define TENON_CONSTANT(NAME, number) inline constexpr auto NAME = static_cast<StatusCode>(number);
TENON_CODES(TENON_CONSTANT)
#undef TENON_CONSTANT
}  // namespace errors

}  // namespace tenon
