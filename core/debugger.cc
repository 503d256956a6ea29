#include "core/debugger.h"

#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "absl/strings/numbers.h"
#include "core/error.h"
#include "tenon/config.h"

namespace tenon {
namespace {

std::string variable(const char* name) {
  const char* value = secure_getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace

Debugger Debugger::from_environment() {
  static std::atomic<int> programs;
  Debugger debugger;
  if (const std::string folder = variable("TENON_DUMP"); !folder.empty()) {
    debugger.folder_ = cat(folder, "/program_", getpid(), "_", programs++);
  }
  const std::string limit = variable("TENON_MAX_REWRITES");
  if (!limit.empty() &&
      (!absl::SimpleAtoi(limit, &debugger.rewrites_left_) || debugger.rewrites_left_ < 0)) {
    invalid("TENON_MAX_REWRITES must be a count, not '", limit, "'");
  }
  return debugger;
}

void Debugger::dump(const std::string& file, std::string_view contents) const {
  std::error_code ignored;  // the write below fails too
  std::filesystem::create_directories(folder_, ignored);
  std::ofstream out(folder_ + "/" + file, std::ios::binary);
  if (!(out << contents).flush())
    log_message(LogLevel::kWarning, cat("cannot write ", folder_, "/", file));
}

void Debugger::count_rewrite(std::string_view what, const Node& node) {
  if (rewrites_left_ > 0 && --rewrites_left_ == 0) {
    log_message(LogLevel::kInfo, cat("the last rewrite was by ", what, ", of ", describe(node)));
  }
}

}  // namespace tenon
