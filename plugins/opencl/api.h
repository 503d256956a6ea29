// OpenCL 1.2: its functions, its errors, and owners for its objects.
#pragma once

#include <CL/cl.h>

#include <memory>
#include <string>
#include <string_view>
#include <type_traits>

#include "tenon/plugin/library.h"

namespace tenon::opencl {

struct Api {
  plugin::Library library{"libOpenCL.so.1", "install an OpenCL driver, such as pocl-opencl-icd"};
  TENON_LIBRARY_FUNCTION(clBuildProgram);
  TENON_LIBRARY_FUNCTION(clCreateBuffer);
  TENON_LIBRARY_FUNCTION(clCreateCommandQueue);
  TENON_LIBRARY_FUNCTION(clCreateContext);
  TENON_LIBRARY_FUNCTION(clCreateKernel);
  TENON_LIBRARY_FUNCTION(clCreateProgramWithBinary);
  TENON_LIBRARY_FUNCTION(clCreateProgramWithSource);
  TENON_LIBRARY_FUNCTION(clEnqueueFillBuffer);
  TENON_LIBRARY_FUNCTION(clEnqueueCopyBuffer);
  TENON_LIBRARY_FUNCTION(clEnqueueNDRangeKernel);
  TENON_LIBRARY_FUNCTION(clEnqueueReadBuffer);
  TENON_LIBRARY_FUNCTION(clEnqueueWriteBuffer);
  TENON_LIBRARY_FUNCTION(clFinish);
  TENON_LIBRARY_FUNCTION(clGetDeviceIDs);
  TENON_LIBRARY_FUNCTION(clGetDeviceInfo);
  TENON_LIBRARY_FUNCTION(clGetPlatformIDs);
  TENON_LIBRARY_FUNCTION(clGetPlatformInfo);
  TENON_LIBRARY_FUNCTION(clGetProgramBuildInfo);
  TENON_LIBRARY_FUNCTION(clGetProgramInfo);
  TENON_LIBRARY_FUNCTION(clReleaseCommandQueue);
  TENON_LIBRARY_FUNCTION(clReleaseContext);
  TENON_LIBRARY_FUNCTION(clReleaseKernel);
  TENON_LIBRARY_FUNCTION(clReleaseMemObject);
  TENON_LIBRARY_FUNCTION(clReleaseProgram);
  TENON_LIBRARY_FUNCTION(clSetKernelArg);
};

// Loads the library at the first call. FAILED_PRECONDITION in a process that was forked after that,
// where the driver's threads are gone.
const Api& api();

// Throws if `result` is an error of OpenCL or CLBlast. `action` completes "cannot ...".
void check(cl_int result, std::string_view action);

// In a forked child it does nothing.
struct Release {
  void operator()(cl_command_queue queue) const;
  void operator()(cl_context context) const;
  void operator()(cl_kernel kernel) const;
  void operator()(cl_mem memory) const;
  void operator()(cl_program program) const;
};

template <typename Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release>;

// Calls one of the clCreate functions, whose last argument takes the result.
template <typename Function, typename... Arguments>
auto create(std::string_view action, Function function, Arguments... arguments) {
  cl_int result = CL_SUCCESS;
  const auto handle = function(arguments..., &result);
  check(result, action);
  return Owned<decltype(handle)>(handle);
}

// Calls one of the clGet...Info functions for a string.
template <typename Function, typename... Arguments>
std::string text_info(Function function, Arguments... arguments) {
  size_t size = 0;
  check(function(arguments..., 0, nullptr, &size), "ask the driver for a property");
  std::string text(size, '\0');
  check(function(arguments..., size, text.data(), nullptr), "ask the driver for a property");
  return text.substr(0, text.find('\0'));
}

}  // namespace tenon::opencl
