// Routes the edges of a graph whose steps are drawn one below the other.
#pragma once

#include <vector>

#include "tenon/model.h"

namespace tenon::cli {

// For each step, the later ones that read it, in order.
std::vector<std::vector<int>> readers_of(const std::vector<StepInfo>& steps);

// For each step, the lane in which its result runs down beside the steps to its last reader; 0 if
// no step but the next reads it. Results that overlap get different lanes, and shorter ones lie
// nearer to the steps, so that few lines cross.
std::vector<int> assign_lanes(const std::vector<std::vector<int>>& readers);

}  // namespace tenon::cli
