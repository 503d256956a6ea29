// How failures travel inside the library.
//
// Type rules, decompositions and importer rules should read as formulas, so they throw `Error`
// rather than check a result at each step. No exception leaves the library: every public function
// runs its body under `catching`, which makes a Status of it.
#pragma once

#include <exception>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>

#include "absl/strings/str_cat.h"
#include "tenon/status.h"

namespace tenon {

class Error : public std::runtime_error {
 public:
  Error(StatusCode code, const std::string& message) : std::runtime_error(message), code_(code) {}
  StatusCode code() const { return code_; }

 private:
  StatusCode code_;
};

namespace internal {
// Some builds of Abseil have a string_view of their own.
inline absl::string_view printable(std::string_view text) { return {text.data(), text.size()}; }
template <typename T>
const T& printable(const T& value) {
  return value;
}
}  // namespace internal

// Joins strings and numbers.
template <typename... Parts>
std::string cat(const Parts&... parts) {
  return absl::StrCat(internal::printable(parts)...);
}

// Joins `format(item)` for each item, with ", " between.
template <typename Range, typename Format>
std::string join(const Range& items, const Format& format) {
  std::string text;
  const char* separator = "";
  for (const auto& item : items) text += cat(std::exchange(separator, ", "), format(item));
  return text;
}

template <typename Range>
std::string join(const Range& items) {
  return join(items, [](const auto& item) { return cat(item); });
}

template <typename... Parts>
[[noreturn]] void fail(StatusCode code, const Parts&... parts) {
  throw Error(code, cat(parts...));
}

template <typename... Parts>
[[noreturn]] void invalid(const Parts&... parts) {
  fail(StatusCode::kInvalidArgument, parts...);
}

template <typename... Parts>
[[noreturn]] void unimplemented(const Parts&... parts) {
  fail(StatusCode::kUnimplemented, parts...);
}

// Throws unless the status is OK.
void check(const Status& status);

template <typename T>
T unwrap(StatusOr<T> result) {
  check(result.status());
  return *std::move(result);
}

// Throws if a CancellationScope or a DeadlineScope of this thread says so.
void stop_if_cancelled();

// The exception being handled, as a status.
Status current_status();

// Runs `body`, and returns its result or its failure.
template <typename Body, typename Result = std::invoke_result_t<Body>>
auto catching(const Body& body)
    -> std::conditional_t<std::is_void_v<Result>, Status, StatusOr<Result>> {
  try {
    if constexpr (std::is_void_v<Result>) {
      body();
      return absl::OkStatus();
    } else {
      return body();
    }
  } catch (const std::exception&) {
    return current_status();
  }
}

// Runs `body`; an Error from it gains `context()` at the front of its message.
template <typename Context, typename Body>
decltype(auto) with_context(const Context& context, const Body& body) {
  try {
    return body();
  } catch (const Error& error) {
    fail(error.code(), context(), ": ", error.what());
  }
}

// `catching`, with the path of a file at the front of any message.
template <typename Body>
auto catching_in(const std::string& path, const Body& body) {
  return catching([&] { return with_context([&] { return path; }, body); });
}

}  // namespace tenon
