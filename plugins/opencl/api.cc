#include "plugins/opencl/api.h"

#include <pthread.h>

#include <atomic>

namespace tenon::opencl {
namespace {

std::atomic<bool> is_forked_child = false;

template <typename Function, typename Handle>
void release(Function Api::*function, Handle handle) {
  if (!is_forked_child) (void)(api().*function)(handle);
}

}  // namespace

const Api& api() {
  if (is_forked_child) {
    throw plugin::Error(TENON_FAILED_PRECONDITION,
                        "this process was forked after OpenCL had started; spawn it instead");
  }
  static const Api* const loaded = [] {
    const auto* const functions = new Api;
    pthread_atfork(nullptr, nullptr, [] { is_forked_child = true; });
    return functions;
  }();
  return *loaded;
}

void check(cl_int result, std::string_view action) {
  if (result == CL_SUCCESS) return;
  const bool exhausted = result == CL_MEM_OBJECT_ALLOCATION_FAILURE ||
                         result == CL_OUT_OF_RESOURCES || result == CL_OUT_OF_HOST_MEMORY ||
                         result == CL_INVALID_BUFFER_SIZE;
  throw plugin::Error(exhausted ? TENON_RESOURCE_EXHAUSTED : TENON_INTERNAL,
                      "cannot " + std::string(action) + ": " +
                          (exhausted ? "out of memory or other resources, " : "") +
                          "OpenCL error " + std::to_string(result));
}

void Release::operator()(cl_command_queue queue) const {
  release(&Api::clReleaseCommandQueue, queue);
}
void Release::operator()(cl_context context) const { release(&Api::clReleaseContext, context); }
void Release::operator()(cl_kernel kernel) const { release(&Api::clReleaseKernel, kernel); }
void Release::operator()(cl_mem memory) const { release(&Api::clReleaseMemObject, memory); }
void Release::operator()(cl_program program) const { release(&Api::clReleaseProgram, program); }

}  // namespace tenon::opencl
