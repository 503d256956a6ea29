// What Linux says about the processor, and about this process's share of it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace tenon::cpu {

std::string processor_name();

// In bytes, for one core.
int64_t second_level_cache_size();

// The number of processors in the calling thread's affinity mask.
int affinity_count();

// The tightest CPU quota of this process's control group and those above it, in processors, rounded
// up. `root` stands for "/".
std::optional<int> cgroup_quota(const std::string& root = "");

}  // namespace tenon::cpu
