#include "plugins/opencl/device.h"

#include <algorithm>
#include <array>
#include <bit>
#include <csignal>
#include <vector>

#include "tenon/plugin/capabilities.h"

namespace tenon::opencl {
namespace {

using plugin::Error;
using plugin::guard;

// The kernels are not tuned, so a GPU comes after CPU and CUDA. A processor behind OpenCL takes
// seconds to compile what the others start on at once, so it comes after REFERENCE too.
constexpr int32_t kGpuPreference = 20;
constexpr int32_t kOtherPreference = -200;

template <typename T>
T property(cl_device_id id, cl_device_info name) {
  T value{};
  // NOLINTNEXTLINE(bugprone-sizeof-expression): some properties are handles
  check(api().clGetDeviceInfo(id, name, sizeof value, &value, nullptr), "read a device's property");
  return value;
}

std::string text_property(cl_device_id id, cl_device_info name) {
  return text_info(api().clGetDeviceInfo, id, name);
}

std::string platform_property(cl_device_id id, cl_platform_info name) {
  return text_info(api().clGetPlatformInfo, property<cl_platform_id>(id, CL_DEVICE_PLATFORM), name);
}

bool has_type(cl_device_id id, cl_device_type type) {
  return (property<cl_device_type>(id, CL_DEVICE_TYPE) & type) != 0;
}

// The full profile promises 64-bit integers.
bool is_usable(cl_device_id id) {
  const std::string version = text_property(id, CL_DEVICE_VERSION);
  return property<cl_bool>(id, CL_DEVICE_AVAILABLE) != 0 &&
         property<cl_bool>(id, CL_DEVICE_COMPILER_AVAILABLE) != 0 &&
         text_property(id, CL_DEVICE_PROFILE) == "FULL_PROFILE" &&
         !version.starts_with("OpenCL 1.0") && !version.starts_with("OpenCL 1.1");
}

// As PoCL starts, it and its LLVM take over SIGINT, SIGUSR1, SIGFPE and a dozen more. They are the
// application's, and no kernel here relies on a handler.
class KeepSignalHandlers {
 public:
  KeepSignalHandlers() {
    for (int signal = 1; signal <= SIGSYS; ++signal) sigaction(signal, nullptr, &saved_[signal]);
  }
  ~KeepSignalHandlers() {
    for (int signal = 1; signal <= SIGSYS; ++signal) {
      struct sigaction now {};
      sigaction(signal, nullptr, &now);
      if (now.sa_handler != saved_[signal].sa_handler) sigaction(signal, &saved_[signal], nullptr);
    }
  }

 private:
  std::array<struct sigaction, SIGSYS + 1> saved_{};
};

std::vector<cl_device_id> find_devices() {
  const KeepSignalHandlers keep;
  cl_uint count = 0;
  if (api().clGetPlatformIDs(0, nullptr, &count) != CL_SUCCESS || count == 0) {
    throw Error(TENON_UNAVAILABLE,
                "there is no OpenCL platform; install a driver, such as pocl-opencl-icd");
  }
  std::vector<cl_platform_id> platforms(count);
  check(api().clGetPlatformIDs(count, platforms.data(), nullptr), "list the platforms");
  std::vector<cl_device_id> devices;
  for (cl_platform_id platform : platforms) {
    // A driver without its hardware fails here, and must not hide the others.
    if (api().clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count) != CL_SUCCESS)
      continue;
    std::vector<cl_device_id> ids(count);
    check(api().clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count, ids.data(), nullptr),
          "list the devices");
    std::ranges::copy_if(ids, std::back_inserter(devices), is_usable);
  }
  if (devices.empty()) {
    throw Error(
        TENON_UNAVAILABLE,
        "no OpenCL platform has a device with version 1.2, the full profile and a compiler");
  }
  std::stable_partition(devices.begin(), devices.end(),
                        [](cl_device_id id) { return has_type(id, CL_DEVICE_TYPE_GPU); });
  return devices;
}

cl_device_id device_at(int32_t index) {
  static const auto* const devices = new std::vector(find_devices());
  if (index >= std::ssize(*devices)) throw Error(TENON_NOT_FOUND, "there are no more devices");
  return (*devices)[index];
}

plugin::LoopTarget target_of(cl_device_id id) {
  // A processor runs a work-group on one thread, so it does better with few, long work-items.
  const bool is_cpu = has_type(id, CL_DEVICE_TYPE_CPU);
  const size_t largest = std::bit_floor(property<size_t>(id, CL_DEVICE_MAX_WORK_GROUP_SIZE));
  return {.dialect = plugin::kOpenClC,
          .group_size = static_cast<int>(std::min<size_t>(largest, is_cpu ? 32 : 256)),
          .points_per_item = is_cpu ? 128 : 4,
          .max_argument_bytes = property<size_t>(id, CL_DEVICE_MAX_PARAMETER_SIZE),
          .has_double = property<cl_device_fp_config>(id, CL_DEVICE_DOUBLE_FP_CONFIG) != 0};
}

// Empty if the driver gives none.
std::string binary_of(cl_program program) {
  size_t size = 0;
  (void)api().clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, nullptr);
  std::string binary(size, '\0');
  char* place = binary.data();
  const cl_int result =
      api().clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof place, &place, nullptr);
  return result == CL_SUCCESS ? binary : "";
}

TenonCode describe(void* /*user_data*/, int32_t index, TenonDeviceInfo* info, TenonError* error) {
  return guard(error, [&] {
    cl_device_id id = device_at(index);
    const bool is_gpu = has_type(id, CL_DEVICE_TYPE_GPU);
    plugin::Capabilities()
        .flag("gpu", is_gpu)
        .flag("xla", true)
        // No kernel uses atomics, and each sum's order follows from the shapes.
        .flag("determinism", true)
        .integer("memory", static_cast<int64_t>(property<cl_ulong>(id, CL_DEVICE_GLOBAL_MEM_SIZE)))
        .describe(text_property(id, CL_DEVICE_NAME) + " (" +
                      platform_property(id, CL_PLATFORM_NAME) + ")",
                  info, is_gpu ? kGpuPreference : kOtherPreference);
  });
}

TenonCode open_device(void* /*user_data*/, int32_t index, void** device, TenonError* error) {
  return guard(error, [&] { *device = new Device(device_at(index)); });
}

void close_device(void* device) { delete static_cast<Device*>(device); }

TenonCode allocate(void* device, size_t size, void** handle, TenonError* error) {
  return guard(error, [&] { *handle = static_cast<Device*>(device)->allocate(size).release(); });
}

void free_memory(void* /*device*/, void* handle) { Release()(static_cast<cl_mem>(handle)); }

TenonCode enqueue_copy(void* /*device*/, void* queue, const TenonCopy* copy, TenonError* error) {
  return guard(error, [&] {
    const auto enqueue = [&](auto function) {
      return function(static_cast<cl_command_queue>(queue),
                      static_cast<cl_mem>(copy->device.handle), CL_FALSE, copy->device.offset,
                      copy->size, copy->host, 0, nullptr, nullptr);
    };
    if (copy->kind == TENON_COPY_TO_DEVICE) {
      check(enqueue(api().clEnqueueWriteBuffer), "copy to the device");
    } else {
      check(enqueue(api().clEnqueueReadBuffer), "copy from the device");
    }
  });
}

TenonCode copy_within(void* /*device*/, void* queue, TenonMemory to, TenonMemory from, size_t size,
                      TenonError* error) {
  return guard(error, [&] {
    check(api().clEnqueueCopyBuffer(
              static_cast<cl_command_queue>(queue), static_cast<cl_mem>(from.handle),
              static_cast<cl_mem>(to.handle), from.offset, to.offset, size, 0, nullptr, nullptr),
          "copy within the device");
  });
}

TenonCode create_queue(void* device, void** queue, TenonError* error) {
  return guard(error, [&] { *queue = static_cast<Device*>(device)->create_queue().release(); });
}

void destroy_queue(void* /*device*/, void* queue) {
  Release()(static_cast<cl_command_queue>(queue));
}

TenonCode wait_for_queue(void* /*device*/, void* queue, TenonError* error) {
  return guard(error, [&] {
    check(api().clFinish(static_cast<cl_command_queue>(queue)), "finish the queued work");
  });
}

}  // namespace

Device::Device(cl_device_id id)
    : id_(id),
      context_(
          create("create a context", api().clCreateContext, nullptr, 1, &id, nullptr, nullptr)),
      target_(target_of(id)),
      options_(target_.dialect.options) {
  // Some drivers print warnings, such as for a comparison with a constant, to standard error.
  options_ += " -w";
  const auto floats = property<cl_device_fp_config>(id, CL_DEVICE_SINGLE_FP_CONFIG);
  if ((floats & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0)
    options_ += " -cl-fp32-correctly-rounded-divide-sqrt";
  compiler_ = options_ + "\n" + platform_property(id, CL_PLATFORM_VERSION) + "\n";
  for (const cl_device_info name :
       {CL_DEVICE_VENDOR, CL_DEVICE_NAME, CL_DEVICE_VERSION, CL_DRIVER_VERSION})
    compiler_ += text_property(id, name) + "\n";
}

Owned<cl_mem> Device::allocate(size_t size, const void* values) const {
  const cl_mem_flags flags = CL_MEM_READ_WRITE | (values != nullptr ? CL_MEM_COPY_HOST_PTR : 0);
  return create("allocate " + std::to_string(size) + " bytes", api().clCreateBuffer, context_.get(),
                flags, size, const_cast<void*>(values));
}

Owned<cl_command_queue> Device::create_queue() const {
  return create("create a queue", api().clCreateCommandQueue, context_.get(), id_, 0);
}

std::shared_ptr<_cl_program> Device::program(const std::string& source) const {
  const auto build = [&](std::string* binary) {
    Owned<cl_program> compiled = compile(source);
    // Asking for it can cost as much as the compilation.
    if (binary != nullptr) *binary = binary_of(compiled.get());
    return compiled;
  };
  return cache_.get(
      compiler_ + source, [&](const std::string& binary) { return restore(binary); }, build);
}

// Null if the driver refuses it.
Owned<cl_program> Device::restore(const std::string& binary) const {
  const size_t size = binary.size();
  const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
  Owned<cl_program> program(
      api().clCreateProgramWithBinary(context_.get(), 1, &id_, &size, &bytes, nullptr, nullptr));
  if (program && api().clBuildProgram(program.get(), 1, &id_, options_.c_str(), nullptr, nullptr) !=
                     CL_SUCCESS) {
    program.reset();
  }
  return program;
}

Owned<cl_program> Device::compile(const std::string& source) const {
  const char* text = source.c_str();
  Owned<cl_program> program = create("create a program", api().clCreateProgramWithSource,
                                     context_.get(), 1, &text, nullptr);
  const cl_int result =
      api().clBuildProgram(program.get(), 1, &id_, options_.c_str(), nullptr, nullptr);
  if (result == CL_BUILD_PROGRAM_FAILURE) {
    throw Error(TENON_INTERNAL, "the driver cannot compile the kernel: " +
                                    text_info(api().clGetProgramBuildInfo, program.get(), id_,
                                              CL_PROGRAM_BUILD_LOG));
  }
  check(result, "compile the kernel");
  return program;
}

TenonDeviceType device_type() {
  return {.name = "OPENCL",
          .describe = describe,
          .open = open_device,
          .close = close_device,
          .alignment = 128,
          .allocate = allocate,
          .free = free_memory,
          .copy = enqueue_copy,
          .create_queue = create_queue,
          .destroy_queue = destroy_queue,
          .wait = wait_for_queue,
          .highest_preference = kGpuPreference,
          .copy_within = copy_within};
}

}  // namespace tenon::opencl
