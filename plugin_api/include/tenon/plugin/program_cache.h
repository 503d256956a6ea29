// Compiles each source once: programs are kept in memory, and their binaries on disk.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "tenon/plugin/disk_cache.h"

namespace tenon::plugin {

// Any thread may use it.
template <typename Program>
class ProgramCache {
 public:
  // `name` is that of its DiskCache.
  explicit ProgramCache(std::string_view name) : disk_(name) {}

  // `key` is as for DiskCache. `restore(binary)` gives the program, or null if the driver refuses
  // it. `compile(binary)` gives the program too, and its binary unless that pointer is null.
  template <typename Restore, typename Compile>
  std::shared_ptr<Program> get(const std::string& key, const Restore& restore,
                               const Compile& compile) {
    const std::lock_guard lock(mutex_);
    if (const auto found = programs_.find(key); found != programs_.end()) return found->second;
    if (programs_.size() >= kMostPrograms)
      std::erase_if(programs_, [](const auto& entry) { return entry.second.use_count() == 1; });

    std::shared_ptr<Program> program;
    if (const std::optional<std::string> binary = disk_.find(key)) program = restore(*binary);
    if (!program) {
      std::string binary;
      program = compile(disk_.is_on() ? &binary : nullptr);
      if (!binary.empty()) disk_.store(key, binary);
    }
    return programs_[key] = program;
  }

 private:
  // Past this many, those that no model uses leave memory.
  static constexpr size_t kMostPrograms = 256;

  DiskCache disk_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Program>> programs_;
};

}  // namespace tenon::plugin
