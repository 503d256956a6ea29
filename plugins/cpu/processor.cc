#include "plugins/cpu/processor.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <fstream>
#include <limits>
#include <locale>

namespace tenon::cpu {
namespace {

std::ifstream open(const std::string& path) {
  std::ifstream file(path);
  file.imbue(std::locale::classic());
  return file;
}

// No limit reads as "max" in version 2 of control groups, and as -1 in version 1.
std::optional<int> quota_in(const std::string& folder, bool is_version_2) {
  int64_t quota = 0;
  int64_t period = 0;
  if (is_version_2) {
    open(folder + "/cpu.max") >> quota >> period;
  } else {
    open(folder + "/cpu.cfs_quota_us") >> quota;
    open(folder + "/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return std::min<int64_t>((quota - 1) / period + 1, std::numeric_limits<int>::max());
}

}  // namespace

std::string processor_name() {
  std::ifstream file = open("/proc/cpuinfo");
  for (std::string line; std::getline(file, line);) {
    const size_t colon = line.find(": ");
    if (line.starts_with("model name") && colon != std::string::npos) return line.substr(colon + 2);
  }
  return "this processor";
}

int64_t second_level_cache_size() {
  constexpr int64_t kTypical = 512 << 10;
  static const int64_t reported = sysconf(_SC_LEVEL2_CACHE_SIZE);
  return reported > 0 ? reported : kTypical;
}

int affinity_count() {
  std::array<cpu_set_t, 16> masks{};  // one holds 1,024 processors
  if (sched_getaffinity(0, sizeof masks, masks.data()) != 0) return 1;
  return std::max(CPU_COUNT_S(sizeof masks, masks.data()), 1);
}

std::optional<int> cgroup_quota(const std::string& root) {
  std::optional<int> tightest;
  std::ifstream groups = open(root + "/proc/self/cgroup");
  // Each line is "id:controllers:path"; version 2 lists no controllers.
  for (std::string line; std::getline(groups, line);) {
    const size_t first = line.find(':');
    const size_t second = line.find(':', first + 1);
    if (second == std::string::npos) continue;
    const std::string controllers = line.substr(first + 1, second - first - 1);
    if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos)
      continue;
    const std::string mount =
        root + (controllers.empty() ? "/sys/fs/cgroup" : "/sys/fs/cgroup/cpu");
    // A container may see only the top of the path, so every level is tried.
    for (std::string path = line.substr(second + 1) + "/"; path.find('/') != std::string::npos;) {
      path.erase(path.rfind('/'));
      const std::optional<int> quota = quota_in(mount + path, controllers.empty());
      if (quota && (!tightest || *quota < *tightest)) tightest = quota;
    }
  }
  return tightest;
}

}  // namespace tenon::cpu
