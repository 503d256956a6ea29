#include "core/limits.h"

#include <algorithm>
#include <array>
#include <atomic>

#include "core/error.h"
#include "core/nearest.h"
#include "tenon/limits.h"

namespace tenon {
namespace {

struct Setting {
  std::string_view name;
  std::atomic<int64_t> value;
};

// In the order of Limit.
constinit std::array<Setting, 10> settings = {{
    {"nodes", 4'000'000},
    {"operands", 65'536},
    {"subgraph_depth", 64},
    {"call_depth", 100},
    {"functions", 100'000},
    {"name_bytes", 65'536},
    {"tensor_bytes", int64_t{1} << 40},
    {"protobuf_bytes", INT32_MAX},
    {"npy_header_bytes", 1 << 20},
    {"safetensors_header_bytes", 100'000'000},
}};

}  // namespace

void check_limit(Limit limit, uint64_t value, std::string_view what) {
  const Setting& setting = settings[static_cast<size_t>(limit)];
  const auto most = static_cast<uint64_t>(setting.value.load(std::memory_order_relaxed));
  if (value <= most) return;
  fail(StatusCode::kResourceExhausted, what, " is ", value, ", over the limit of ", most,
       "; raise '", setting.name, "' with --limit or config.set_limit");
}

std::map<std::string, int64_t> config::limits() {
  std::map<std::string, int64_t> all;
  for (const Setting& setting : settings) all.emplace(setting.name, setting.value);
  return all;
}

Status config::set_limit(std::string_view name, int64_t value) {
  return catching([&] {
    auto* const found = std::ranges::find(settings, name, &Setting::name);
    if (found == settings.end()) {
      invalid("there is no limit '", name, "'", did_you_mean(name, settings, &Setting::name),
              "; the limits are ", join(settings, [](const Setting& one) { return one.name; }));
    }
    if (value < 0) invalid("the limit '", name, "' cannot be ", value);
    found->value = value;
  });
}

}  // namespace tenon
