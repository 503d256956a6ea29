#include "frontends/libtensorflow/devices.h"

#include <algorithm>

#include "frontends/libtensorflow/status.h"
#include "frontends/wire.h"
#include "tenon/device.h"

struct TF_DeviceList {
  struct Entry {
    std::string name;
    std::string type;
    int64_t memory;
  };
  std::vector<Entry> entries;
};

namespace tenon::capi {
namespace {

constexpr std::string_view kThisProcess = "/job:localhost/replica:0/task:0/device:";
// What TensorFlow says of a device that it does not measure, such as the CPU.
constexpr int64_t kNominalMemory = int64_t{256} << 20;

// Calls `visit` with each device as TensorFlow would list it, and as the core does.
template <typename Visit>
void for_each_device(const Visit& visit) {
  int gpus = 0;
  for (const DeviceInfo& device : tenon::list_devices()) {
    const bool is_gpu = device.has("gpu");
    const auto memory = device.capabilities.find("memory");
    const auto* bytes =
        memory != device.capabilities.end() ? std::get_if<int64_t>(&memory->second) : nullptr;
    visit({cat(kThisProcess, is_gpu ? cat("GPU:", gpus++) : device.name),
           is_gpu ? "GPU" : device.type, bytes != nullptr ? *bytes : kNominalMemory},
          device);
  }
}

const TF_DeviceList::Entry& entry_of(const TF_DeviceList* list, int index) {
  const auto& entries = required(list, "the list").entries;
  if (index < 0 || index >= std::ssize(entries)) invalid("the list has no device ", index);
  return entries[index];
}

}  // namespace

ModelOptions read_config(const void* config, size_t length) {
  const std::string_view bytes(static_cast<const char*>(config), length);
  return parse_argument("ConfigProto", [&] {
    ModelOptions options;
    if (const auto threads = static_cast<int>(find_integer(bytes, 2)); threads > 0)
      options.threads = threads;
    const std::string_view visible_gpus = find_bytes(find_bytes(bytes, 6), 5);
    if (!visible_gpus.empty() && !config::get_visible_devices("GPU").empty())
      options.device = cat("GPU:", visible_gpus.substr(0, visible_gpus.find(',')));
    for (const std::string_view count : all_bytes(bytes, 1)) {
      if (find_bytes(count, 1) == "GPU" && find_integer(count, 2) == 0) options.device = "CPU";
    }
    return options;
  });
}

std::string full_device_name(const std::string& device) {
  std::string name = cat(kThisProcess, device.empty() ? "CPU:0" : device);
  if (name.ends_with(":CPU:0")) return name;
  for_each_device([&](const TF_DeviceList::Entry& entry, const DeviceInfo& info) {
    if (info.name == device) name = entry.name;
  });
  return name;
}

TF_DeviceList* list_devices(const ModelOptions& options) {
  auto list = std::make_unique<TF_DeviceList>();
  for_each_device([&](const TF_DeviceList::Entry& entry, const DeviceInfo& /*info*/) {
    // Clients take what is listed for somewhere to run fast.
    if (entry.type == "REFERENCE" || (entry.type == "GPU" && options.device == "CPU")) return;
    list->entries.push_back(entry);
  });
  std::stable_partition(list->entries.begin(), list->entries.end(),
                        [](const auto& entry) { return entry.type == "CPU"; });
  return list.release();
}

}  // namespace tenon::capi

using namespace tenon::capi;

void TF_DeleteDeviceList(TF_DeviceList* list) { delete list; }
int TF_DeviceListCount(const TF_DeviceList* list) { return static_cast<int>(list->entries.size()); }

const char* TF_DeviceListName(const TF_DeviceList* list, int index, TF_Status* status) {
  return guarded(status, [&] { return entry_of(list, index).name.c_str(); });
}

const char* TF_DeviceListType(const TF_DeviceList* list, int index, TF_Status* status) {
  return guarded(status, [&] { return entry_of(list, index).type.c_str(); });
}

int64_t TF_DeviceListMemoryBytes(const TF_DeviceList* list, int index, TF_Status* status) {
  return guarded(
      status, [&] { return entry_of(list, index).memory; }, -1);
}

// It tells a device from what had its name before a restart, which within a process never happens.
uint64_t TF_DeviceListIncarnation(const TF_DeviceList* list, int index, TF_Status* status) {
  return guarded(status, [&] { return std::hash<std::string>()(entry_of(list, index).name) | 1; });
}
