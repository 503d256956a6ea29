#include "core/devices/device.h"

#include <algorithm>
#include <cstring>

#include "core/error.h"
#include "core/fork_guard.h"

namespace tenon {
namespace {

// Ends the listing of a plugin that never reports its last device.
constexpr int kMaxDevicesOfType = 1024;

Capability to_capability(const TenonAttr& attr) {
  const bool is_scalar = attr.is_list == 0 && attr.type != TENON_ATTR_STRING;
  if (attr.count < (is_scalar ? 1 : 0) || (attr.count > 0 && attr.values == nullptr)) {
    invalid("the capability '", attr.name, "' has no value");
  }
  if (attr.type == TENON_ATTR_STRING) {
    return std::string(static_cast<const char*>(attr.values), attr.count);
  }
  if (attr.type == TENON_ATTR_FLOAT && is_scalar) return *static_cast<const double*>(attr.values);
  const std::span ints(static_cast<const int64_t*>(attr.values), attr.count);
  if (attr.type == TENON_ATTR_BOOL && is_scalar) return ints[0] != 0;
  if (attr.type == TENON_ATTR_INT) {
    return is_scalar ? Capability(ints[0]) : Ints(ints.begin(), ints.end());
  }
  if (attr.type != TENON_ATTR_TYPE) invalid("the capability '", attr.name, "' has no usable type");
  std::vector<DType> types;
  for (const int64_t number : ints) types.push_back(static_cast<DType>(number));
  return types;
}

std::map<std::string, Capability> capabilities_in(const TenonDeviceInfo& info) {
  std::map<std::string, Capability> capabilities;
  for (const TenonAttr& attr : std::span(info.capabilities, std::max(info.num_capabilities, 0))) {
    if (attr.name == nullptr) invalid("a capability has no name");
    capabilities[attr.name] = to_capability(attr);
  }
  return capabilities;
}

TenonDeviceInfo describe(const TenonDeviceType& abi, int index) {
  TenonDeviceInfo info{.struct_size = sizeof info};
  TenonError error{};
  if (abi.describe != nullptr) {
    check(plugin_status(abi.describe(abi.user_data, index, &info, &error), error));
  }
  return info;
}

void check_device(const Device& device, TenonCode code, const TenonError& error) {
  if (code == TENON_OK) return;
  with_context([&] { return device.name(); }, [&] { check(plugin_status(code, error)); });
}

}  // namespace

Status plugin_status(TenonCode code, const TenonError& error) {
  if (code == TENON_OK) return absl::OkStatus();
  const bool known = code > TENON_OK && code <= TENON_UNAUTHENTICATED;
  const std::string message(error.message, strnlen(error.message, sizeof error.message));
  return {known ? static_cast<StatusCode>(code) : StatusCode::kUnknown,
          message.empty() ? "the plugin gave no reason" : message};
}

Device::Device(const DeviceType& type, int index, const TenonDeviceInfo& info)
    : type_(type),
      index_(index),
      preference_(info.preference),
      info_{cat(type.name(), ":", index), type.name(), type.plugin(),
            info.description != nullptr ? info.description : "", capabilities_in(info)} {}

Device::~Device() {
  queue_ = nullptr;
  if (is_open_ && type_.abi().close != nullptr) type_.abi().close(handle_);
}

DeviceInfo Device::info() const {
  const std::lock_guard lock(capabilities_mutex_);
  return info_;
}

bool Device::has(const std::string& capability) const {
  const std::lock_guard lock(capabilities_mutex_);
  return info_.has(capability);
}

void Device::refresh() {
  auto capabilities = capabilities_in(describe(type_.abi(), index_));
  const std::lock_guard lock(capabilities_mutex_);
  info_.capabilities = std::move(capabilities);
}

std::string Device::text(const std::string& capability) const {
  const std::lock_guard lock(capabilities_mutex_);
  const auto found = info_.capabilities.find(capability);
  return found == info_.capabilities.end() ? "" : to_string(found->second);
}

int64_t Device::integer(const std::string& capability) const {
  const std::lock_guard lock(capabilities_mutex_);
  const auto found = info_.capabilities.find(capability);
  const auto* value =
      found != info_.capabilities.end() ? std::get_if<int64_t>(&found->second) : nullptr;
  return value != nullptr ? *value : 0;
}

void* Device::handle() const {
  const std::lock_guard lock(mutex_);
  const TenonDeviceType& abi = type_.abi();
  if (!is_open_ && abi.open != nullptr) {
    TenonError error{};
    check_device(*this, abi.open(abi.user_data, index_, &handle_, &error), error);
  }
  is_open_ = true;
  return handle_;
}

bool Device::has_own_memory() const { return type_.abi().allocate != nullptr; }

size_t Device::alignment() const { return std::max(type_.abi().alignment, kHostAlignment); }

Block Device::allocate(size_t size) const {
  void* const device = handle();
  auto charge = std::make_shared<Charge>(size, MemoryKind::kDevice);
  void* memory = nullptr;
  TenonError error{};
  const auto attempt = [&] {
    return type_.abi().allocate(device, std::max<size_t>(size, 1), &memory, &error);
  };
  TenonCode code = attempt();
  if (code == TENON_RESOURCE_EXHAUSTED) {
    const ForkGuard guard;
    const std::lock_guard lock(spares_mutex_);
    for (SpareMemory* spare : spares_) spare->clear();
    code = attempt();
  }
  check_device(*this, code, error);
  memory_counter_.add(size);
  return {memory, [this, device, size, charge = std::move(charge)](void* handle) mutable {
            charge = nullptr;  // this function lives as long as any weak pointer does
            type_.abi().free(device, handle);
            memory_counter_.remove(size);
          }};
}

void Device::add_spare(SpareMemory& spare) const {
  const std::lock_guard lock(spares_mutex_);
  spares_.insert(&spare);
}

void Device::remove_spare(SpareMemory& spare) const {
  const std::lock_guard lock(spares_mutex_);
  spares_.erase(&spare);
}

MemoryCounter& Device::memory_counter() const {
  return has_own_memory() ? memory_counter_ : host_memory_counter();
}

bool Device::keeps_tensors() const { return type_.abi().copy_within != nullptr; }

bool Device::can_record() const { return type_.abi().begin_recording != nullptr; }

std::pair<int32_t, int32_t> Device::dlpack_device() const {
  return {type_.abi().dlpack_type, index_};
}

void Device::wait_for_all() const {
  TenonError error{};
  check_device(*this, type_.abi().wait_for_all(handle(), &error), error);
}

void Device::run_and_wait(const std::function<void(Queue&)>& work) const {
  const ForkGuard guard;
  const std::lock_guard lock(queue_mutex_);
  // One that has failed is not used again.
  std::unique_ptr<Queue> queue = queue_ ? std::move(queue_) : std::make_unique<Queue>(*this);
  work(*queue);
  queue->wait();
  queue_ = std::move(queue);
}

Queue::Queue(const Device& device) : device_(device), device_handle_(device.handle()) {
  if (const auto create = device.type().abi().create_queue) {
    TenonError error{};
    check_device(device, create(device_handle_, &handle_, &error), error);
  }
}

Queue::~Queue() {
  if (const auto destroy = device_.type().abi().destroy_queue) destroy(device_handle_, handle_);
}

void Queue::copy(TenonCopyKind kind, void* host, TenonMemory memory, size_t size) {
  if (size == 0) return;
  const TenonCopy copy{sizeof copy, kind, host, memory, size};
  TenonError error{};
  check_device(device_, device_.type().abi().copy(device_handle_, handle_, &copy, &error), error);
}

void Queue::copy_within(TenonMemory to, TenonMemory from, size_t size) {
  TenonError error{};
  check_device(device_,
               device_.type().abi().copy_within(device_handle_, handle_, to, from, size, &error),
               error);
}

Block Queue::record(const std::function<void()>& work) {
  const TenonDeviceType& abi = device_.type().abi();
  TenonError error{};
  if (abi.begin_recording(device_handle_, handle_, &error) != TENON_OK) return {};
  const Status outcome = catching(work);
  void* handle = nullptr;
  if (abi.end_recording(device_handle_, handle_, &handle, &error) != TENON_OK) return {};
  const Block recording(handle, [destroy = abi.destroy_recording,
                                 device = device_handle_](void* one) { destroy(device, one); });
  return outcome.ok() ? recording : Block();
}

void Queue::replay(const Block& recording) {
  TenonError error{};
  check_device(device_,
               device_.type().abi().replay(device_handle_, handle_, recording.get(), &error),
               error);
}

void Queue::wait() {
  if (const auto wait = device_.type().abi().wait) {
    TenonError error{};
    check_device(device_, wait(device_handle_, handle_, &error), error);
  }
}

DeviceType::DeviceType(std::string plugin, const TenonDeviceType& abi)
    : name_(abi.name), plugin_(std::move(plugin)), abi_(abi) {
  abi_.name = nullptr;
}

void insert_kernel(std::vector<Kernel>& kernels, Kernel kernel) {
  const auto place = std::ranges::find_if(
      kernels, [&](const Kernel& other) { return other.abi.priority < kernel.abi.priority; });
  kernels.insert(place, std::move(kernel));
}

void DeviceType::add_kernel(Kernel kernel) {
  std::vector<Kernel>& list = kernels_[kernel.op];
  insert_kernel(list, std::move(kernel));
}

std::span<const Kernel> DeviceType::kernels(std::string_view op) const {
  const auto found = kernels_.find(op);
  return found == kernels_.end() ? std::span<const Kernel>() : found->second;
}

const std::vector<std::unique_ptr<Device>>& DeviceType::devices() const {
  std::call_once(described_, [&] {
    end_of_devices_ = catching([&] {
      for (int index = 0; index < (abi_.describe != nullptr ? kMaxDevicesOfType : 1); ++index) {
        devices_.push_back(std::make_unique<Device>(*this, index, describe(abi_, index)));
      }
    });
  });
  return devices_;
}

Status DeviceType::why_no_device() const {
  return devices().empty() ? end_of_devices_ : absl::OkStatus();
}

}  // namespace tenon
