// Failures in a plugin written in C++: throw inside, and let `guard` make a code at the boundary.
#pragma once

#include <exception>
#include <new>
#include <stdexcept>
#include <string>

#include "tenon/plugin.h"

namespace tenon::plugin {

class Error : public std::runtime_error {
 public:
  Error(TenonCode code, const std::string& message) : std::runtime_error(message), code_(code) {}
  TenonCode code() const { return code_; }

 private:
  TenonCode code_;
};

// Declines the node that `accept` was asked about.
[[noreturn]] inline void decline(const std::string& reason) {
  throw Error(TENON_UNIMPLEMENTED, reason);
}

[[noreturn]] inline void decline_type(TenonDType dtype) {
#define TENON_DECLINE(NAME, number, bits, kind) \
  if (dtype == (number)) decline("no kernel for DT_" #NAME);
  TENON_DTYPES(TENON_DECLINE)
#undef TENON_DECLINE
  decline("no kernel for type " + std::to_string(dtype));
}

// The faults of a kernel that works at once, in the words that every device uses.
[[noreturn]] inline void fail_index(int64_t index, int64_t size) {
  throw Error(TENON_INVALID_ARGUMENT, "index " + std::to_string(index) +
                                          " is out of range for an axis of size " +
                                          std::to_string(size));
}

// The non-negative form of an index.
inline int64_t checked_index(int64_t index, int64_t size) {
  if (index < -size || index >= size) fail_index(index, size);
  return index < 0 ? index + size : index;
}

[[noreturn]] inline void fail_division() {
  throw Error(TENON_INVALID_ARGUMENT, "integer division by zero");
}

// Calls `body`, and turns whatever it throws into a code and a message.
template <typename Body>
TenonCode guard(TenonError* error, const Body& body) noexcept {
  try {
    body();
    return TENON_OK;
  } catch (const Error& e) {
    return tenon_fail(error, e.code(), e.what());
  } catch (const std::bad_alloc&) {
    return tenon_fail(error, TENON_RESOURCE_EXHAUSTED, "out of host memory");
  } catch (const std::exception& e) {
    return tenon_fail(error, TENON_INTERNAL, e.what());
  } catch (...) {
    return tenon_fail(error, TENON_INTERNAL, "an exception of unknown type");
  }
}

}  // namespace tenon::plugin
