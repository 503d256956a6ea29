#include "frontends/cli/page/lanes.h"

#include <algorithm>
#include <map>

namespace tenon::cli {

std::vector<std::vector<int>> readers_of(const std::vector<StepInfo>& steps) {
  std::vector<std::vector<int>> readers(steps.size());
  for (int reader = 0; reader < std::ssize(steps); ++reader) {
    for (const int step : steps[reader].reads) readers.at(step).push_back(reader);
  }
  return readers;
}

std::vector<int> assign_lanes(const std::vector<std::vector<int>>& readers) {
  std::vector<int> far_read;
  for (int step = 0; step < std::ssize(readers); ++step) {
    if (!readers[step].empty() && readers[step].back() > step + 1) far_read.push_back(step);
  }
  std::ranges::stable_sort(far_read, {}, [&](int step) { return readers[step].back() - step; });

  std::vector<int> lanes(readers.size());
  std::vector<std::map<int, int>> taken;  // in each lane, from the end of a stretch to its start
  for (const int start : far_read) {
    const int end = readers[start].back();
    auto lane = std::ranges::find_if(taken, [&](const std::map<int, int>& stretches) {
      const auto next = stretches.upper_bound(start);
      return next == stretches.end() || next->second >= end;
    });
    if (lane == taken.end()) lane = taken.emplace(lane);
    lane->emplace(end, start);
    lanes[start] = static_cast<int>(lane - taken.begin()) + 1;
  }
  return lanes;
}

}  // namespace tenon::cli
