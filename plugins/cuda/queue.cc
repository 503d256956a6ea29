// A copy with pageable memory holds the host up, and a download until the stream has drained. So
// small ones pass through pinned memory, and a run waits once. Large ones go to the driver as they
// are: it overlaps its own staging with the transfer.
#include "plugins/cuda/queue.h"

#include <algorithm>
#include <cstring>
#include <functional>

namespace tenon::cuda {
namespace {

constexpr size_t kPinnedSize = size_t{4} << 20;
constexpr size_t kCacheLine = 64;

}  // namespace

Queue::~Queue() {
  if (pinned_ != nullptr) release_on(gpu_, [&] { return runtime().cudaFreeHost(pinned_); });
}

void Queue::upload(void* to, const char* from, size_t size) {
  finish_downloads_to(from, size);
  if (char* const staged = stage(size)) from = static_cast<char*>(std::memcpy(staged, from, size));
  check(runtime().cudaMemcpyAsync(to, from, size, cudaMemcpyHostToDevice, stream()),
        "copy to the GPU");
}

void Queue::download(char* to, const void* from, size_t size) {
  finish_downloads_to(to, size);
  char* const staged = stage(size);
  check(runtime().cudaMemcpyAsync(staged != nullptr ? staged : to, from, size,
                                  cudaMemcpyDeviceToHost, stream()),
        "copy from the GPU");
  downloads_.push_back({to, staged, size});
}

void Queue::wait() {
  staged_size_ = 0;
  const cudaError_t result = runtime().cudaStreamSynchronize(stream());
  for (const Download& download : downloads_) {
    if (result == cudaSuccess && download.staged != nullptr)
      std::memcpy(download.to, download.staged, download.size);
  }
  downloads_.clear();
  check(result, "finish the queued work");
}

// Staging touches the host's memory out of the stream's order.
void Queue::finish_downloads_to(const char* host, size_t size) {
  const auto overlaps = [&](const Download& download) {
    return std::less<>()(download.to, host + size) &&
           std::less<>()(host, download.to + download.size);
  };
  if (std::ranges::any_of(downloads_, overlaps)) wait();
}

// Null if there is no room, or if the system pins no more memory.
char* Queue::stage(size_t size) {
  if (size > kPinnedSize - staged_size_) return nullptr;
  if (!has_asked_to_pin_) {
    has_asked_to_pin_ = true;
    void* memory = nullptr;
    if (runtime().cudaMallocHost(&memory, kPinnedSize) == cudaSuccess) {
      pinned_ = static_cast<char*>(memory);
    } else {
      (void)runtime().cudaGetLastError();
    }
  }
  if (pinned_ == nullptr) return nullptr;
  char* const place = pinned_ + staged_size_;
  staged_size_ += (size + kCacheLine - 1) / kCacheLine * kCacheLine;
  return place;
}

}  // namespace tenon::cuda
