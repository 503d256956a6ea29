// How the samples end on an error. They take results with `value()`, which throws on a bad status.
#pragma once

#include <iostream>

#include "absl/status/statusor.h"
#include "hub.h"

namespace samples {

// Prints the error, and gives the exit status: 3 if a download failed, or else 1.
inline int report(const std::exception& error) {
  const auto* const bad = dynamic_cast<const absl::BadStatusOrAccess*>(&error);
  std::cerr << "error: " << (bad != nullptr ? bad->status().ToString() : error.what()) << '\n';
  return dynamic_cast<const DownloadError*>(&error) != nullptr ? 3 : 1;
}

}  // namespace samples
