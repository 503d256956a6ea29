// A queue: a stream, with pinned memory for its copies.
#pragma once

#include <memory>
#include <vector>

#include "plugins/cuda/runtime.h"
#include "tenon/plugin/call.h"

namespace tenon::cuda {

// For one thread at a time, within a DeviceScope.
class Queue {
 public:
  explicit Queue(int gpu) : gpu_(gpu), stream_(gpu) {}
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  ~Queue();

  // That of a kernel's `run`.
  static Queue& of(const plugin::Call& call) { return *call.queue<Queue>(); }

  cudaStream_t stream() const { return stream_.get(); }
  // For a library whose handle serves one stream.
  std::shared_ptr<void>& dnn_handle() { return dnn_handle_; }

  void upload(void* to, const char* from, size_t size);
  void download(char* to, const void* from, size_t size);
  void wait();

 private:
  struct Download {
    char* to;
    const char* staged;  // null if it goes straight there
    size_t size;
  };

  void finish_downloads_to(const char* host, size_t size);
  char* stage(size_t size);

  int gpu_;
  Stream stream_;
  std::shared_ptr<void> dnn_handle_;
  bool has_asked_to_pin_ = false;
  char* pinned_ = nullptr;
  size_t staged_size_ = 0;  // since the last wait
  std::vector<Download> downloads_;
};

}  // namespace tenon::cuda
