// How a case ends early.
#pragma once

#include "core/error.h"
#include "frontends/conformance/report.h"

namespace tenon::conformance {

class Failure : public Error {
 public:
  Failure(FailureKind kind, const std::string& message)
      : Error(StatusCode::kInternal, message), kind_(kind) {}
  FailureKind kind() const { return kind_; }

 private:
  FailureKind kind_;
};

template <typename... Parts>
[[noreturn]] void fail_case(FailureKind kind, const Parts&... parts) {
  throw Failure(kind, cat(parts...));
}

// "CODE: message"
inline std::string status_text(const Status& status) {
  return cat(absl::StatusCodeToString(status.code()), ": ", status.message());
}

inline Verdict declined(const std::string& reason) {
  return {.outcome = Outcome::kDeclined, .message = reason};
}

}  // namespace tenon::conformance
