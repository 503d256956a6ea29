// Leaks, as far as the process shows them. Caches and pools grow too, but they stop.
#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>

#include "frontends/conformance/checks.h"

namespace tenon::conformance {
namespace {

constexpr int kCyclesPerRound = 4;
constexpr int kRounds = 24;

int64_t heap_bytes() {
  const struct mallinfo2 heap = mallinfo2();
  return static_cast<int64_t>(heap.uordblks + heap.hblkhd);
}

int64_t mapped_bytes() {
  int64_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  return pages * sysconf(_SC_PAGESIZE);
}

int64_t open_files() {
  std::error_code error;
  return std::distance(std::filesystem::directory_iterator("/proc/self/fd", error), {});
}

struct Gauge {
  const char* unit;
  int64_t (*read)();
  int64_t last = 0;
  int64_t least_growth = INT64_MAX;
};

}  // namespace

void expect_no_leak(const Bench& bench, const std::function<void()>& cycle) {
  std::array gauges = {Gauge{"bytes of heap", heap_bytes}, Gauge{"bytes of mappings", mapped_bytes},
                       Gauge{"open files", open_files}};
  const auto grows = [](const Gauge& gauge) { return gauge.least_growth > 0; };
  cycle();
  for (int round = 0; round < kRounds && std::ranges::any_of(gauges, grows); ++round) {
    for (Gauge& gauge : gauges) gauge.last = gauge.read();
    for (int i = 0; i < kCyclesPerRound; ++i) {
      bench.doing("looking for leaks");
      cycle();
    }
    for (Gauge& gauge : gauges)
      gauge.least_growth = std::min(gauge.least_growth, gauge.read() - gauge.last);
  }
  const auto* leak = std::ranges::find_if(gauges, grows);
  if (leak == gauges.end()) return;
  fail_case(FailureKind::kLeak, "each of ", kRounds * kCyclesPerRound, " repeats left about ",
            std::max<int64_t>(leak->least_growth / kCyclesPerRound, 1), " ", leak->unit, " behind");
}

}  // namespace tenon::conformance
