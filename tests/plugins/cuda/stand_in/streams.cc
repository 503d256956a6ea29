// The stand-in's libcudart: streams, captures and graphs.
#include <map>
#include <memory>
#include <optional>
#include <thread>
#include <utility>

#include "tests/plugins/cuda/stand_in/machine.h"

namespace tenon::stand_in {
namespace {

using Work = std::vector<std::function<void()>>;

struct Capture {
  std::thread::id thread = std::this_thread::get_id();
  bool is_valid = true;
  Work work;
};

struct Stream {
  int gpu;
  Work work;
  std::optional<Capture> capture;
};

// It stands for an executable graph too.
struct Graph {
  int gpu;
  Work work;
};

std::map<cudaStream_t, std::unique_ptr<Stream>>& streams() {
  static auto* const instance = new std::map<cudaStream_t, std::unique_ptr<Stream>>;
  return *instance;
}

Stream& find_stream(cudaStream_t handle) {
  const auto found = streams().find(handle);
  require(found != streams().end(), "the stream must be a created one");
  require(found->second->gpu == current_gpu(), "the stream's GPU must be current");
  return *found->second;
}

cudaError_t spoil(Capture& capture) {
  log("capture spoilt");
  capture.is_valid = false;
  return cudaErrorStreamCaptureUnsupported;
}

cudaError_t drain(Stream& stream) {
  if (stream.capture) return spoil(*stream.capture);
  try {
    for (const auto& work : std::exchange(stream.work, {})) work();
  } catch (const Violation& violation) {
    report(violation);
    machine().sticky_error = cudaErrorIllegalAddress;
  }
  release_spare_memory();
  return machine().sticky_error;
}

}  // namespace

bool enqueue(cudaStream_t stream, std::function<void()> work) {
  const std::lock_guard lock(machine().mutex);
  Stream& found = find_stream(stream);
  if (!found.capture) {
    log("queued");
    found.work.push_back(std::move(work));
    return true;
  }
  if (setting("NO_CAPTURE", 0) != 0) spoil(*found.capture);
  found.capture->work.push_back(std::move(work));
  return found.capture->is_valid;
}

cudaError_t result_of_enqueue(cudaStream_t stream, std::function<void()> work) {
  return enqueue(stream, std::move(work)) ? cudaSuccess : cudaErrorStreamCaptureInvalidated;
}

cudaError_t entry_outside_capture(const std::function<cudaError_t()>& body) {
  return entry_on_gpu([&] {
    for (const auto& [handle, stream] : streams()) {
      if (stream->capture && stream->capture->thread == std::this_thread::get_id())
        return spoil(*stream->capture);
    }
    return body();
  });
}

}  // namespace tenon::stand_in

using namespace tenon::stand_in;

// The names are NVIDIA's.
// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* handle, unsigned int flags) {
  return entry_on_gpu([&] {
    require(flags == cudaStreamNonBlocking, "a stream must not block on the default one");
    auto stream = std::make_unique<Stream>(Stream{current_gpu()});
    *handle = reinterpret_cast<cudaStream_t>(stream.get());
    streams()[*handle] = std::move(stream);
    return cudaSuccess;
  });
}

cudaError_t cudaStreamDestroy(cudaStream_t handle) {
  return entry_on_gpu([&] {
    const Stream& stream = find_stream(handle);
    require(stream.work.empty() && !stream.capture, "a stream must be idle when it is destroyed");
    streams().erase(handle);
    return cudaSuccess;
  });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return entry_on_gpu([&] {
    log("wait");
    return drain(find_stream(stream));
  });
}

cudaError_t cudaDeviceSynchronize() {
  return entry_on_gpu([&] {
    for (const auto& [handle, stream] : streams()) {
      const cudaError_t result = stream->gpu == current_gpu() ? drain(*stream) : cudaSuccess;
      if (result != cudaSuccess) return result;
    }
    return cudaSuccess;
  });
}

cudaError_t cudaStreamBeginCapture(cudaStream_t handle, cudaStreamCaptureMode mode) {
  return entry_on_gpu([&] {
    require(mode == cudaStreamCaptureModeThreadLocal, "a capture must leave other threads alone");
    require(!find_stream(handle).capture, "a stream must be captured once at a time");
    find_stream(handle).capture = Capture();
    return cudaSuccess;
  });
}

cudaError_t cudaStreamEndCapture(cudaStream_t handle, cudaGraph_t* graph) {
  return entry_on_gpu([&] {
    std::optional<Capture> capture = std::exchange(find_stream(handle).capture, std::nullopt);
    require(capture && capture->thread == std::this_thread::get_id(),
            "a capture must end on the thread that began it");
    *graph = nullptr;
    if (!capture->is_valid) return cudaErrorStreamCaptureInvalidated;
    *graph = reinterpret_cast<cudaGraph_t>(new Graph{current_gpu(), std::move(capture->work)});
    return cudaSuccess;
  });
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph,
                                 unsigned long long flags) {  // NOLINT(google-runtime-int)
  return entry_on_gpu([&] {
    require(graph != nullptr && flags == 0, "there must be a graph, and no flags");
    log("graph made");
    *executable = reinterpret_cast<cudaGraphExec_t>(new Graph(*reinterpret_cast<Graph*>(graph)));
    return cudaSuccess;
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  delete reinterpret_cast<Graph*>(graph);
  return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  log("graph destroyed");
  return cudaGraphDestroy(reinterpret_cast<cudaGraph_t>(executable));
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  return entry_outside_capture([&] {
    const Graph& graph = *reinterpret_cast<Graph*>(executable);
    require(graph.gpu == current_gpu(), "the graph's GPU must be current");
    return result_of_enqueue(stream, [all = graph.work] {
      log("replay");
      for (const auto& work : all) work();
    });
  });
}

// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
