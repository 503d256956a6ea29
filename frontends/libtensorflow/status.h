// Where exceptions stop, and how bytes reach the caller.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <type_traits>

#include "core/error.h"
#include "tensorflow/c/tf_buffer.h"
#include "tensorflow/c/tf_status.h"

struct TF_Status {
  TF_Code code = TF_OK;
  std::string message;
};

namespace tenon::capi {

// Sets the status, unless it is null, from the exception being handled.
void report_exception(TF_Status* status) noexcept;

// Runs the body of a call and sets its status, which may be null. A failure gives `otherwise`.
template <typename Body, typename Result = std::invoke_result_t<Body>>
Result guarded(TF_Status* status, const Body& body,
               std::type_identity_t<Result> otherwise) noexcept {
  try {
    if (status != nullptr) *status = {};
    return body();
  } catch (...) {
    report_exception(status);
    return otherwise;
  }
}

// The same, with null or zero for a failure.
template <typename Body, typename Result = std::invoke_result_t<Body>>
Result guarded(TF_Status* status, const Body& body) noexcept {
  try {
    if (status != nullptr) *status = {};
    return body();
  } catch (...) {
    report_exception(status);
    return Result();
  }
}

// INVALID_ARGUMENT for null, which is what a failed call or lookup leaves a caller with.
template <typename T>
T& required(T* pointer, const char* what) {
  if (pointer == nullptr) invalid(what, " is null");
  return *pointer;
}

template <typename T>
std::span<T> array_of(T* first, int count) {
  if (count < 0) invalid("an array cannot have ", count, " elements");
  if (count > 0) required(first, "an array");
  return {first, static_cast<size_t>(count)};
}

// Runs a parser of a message that the caller passed. Damage is INVALID_ARGUMENT, as in TensorFlow.
template <typename Parser>
auto parse_argument(const char* what, const Parser& parser) {
  auto result = catching(parser);
  if (!result.ok()) invalid("the bytes are not a serialised ", what);
  return *std::move(result);
}

// INVALID_ARGUMENT unless the buffer is there and has no data.
void expect_empty(const TF_Buffer* buffer);
void fill(TF_Buffer* buffer, std::string_view bytes);

}  // namespace tenon::capi
