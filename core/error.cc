#include "core/error.h"

#include <new>

#include "tenon/plugin.h"

namespace tenon {
namespace {

Status describe_current_exception() {
  try {
    throw;
  } catch (const Error& error) {
    return {error.code(), error.what()};
  } catch (const std::bad_alloc&) {
    return absl::ResourceExhaustedError("out of host memory");
  } catch (const std::length_error&) {
    return absl::ResourceExhaustedError("a list is too long for the host's memory");
  } catch (const std::exception& error) {
    return absl::InternalError(error.what());
  }
}

}  // namespace

// Codes cross the ABI by a cast.
static_assert(static_cast<int>(StatusCode::kInvalidArgument) == TENON_INVALID_ARGUMENT);
static_assert(static_cast<int>(StatusCode::kUnauthenticated) == TENON_UNAUTHENTICATED);

void check(const Status& status) {
  if (!status.ok()) throw Error(status.code(), std::string(status.message()));
}

Status current_status() {
  try {
    return describe_current_exception();
  } catch (const std::bad_alloc&) {
    return {StatusCode::kResourceExhausted, ""};  // without a message, this allocates nothing
  }
}

}  // namespace tenon
