// The traces of one function, and the choice among them.
#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "core/runtime/lru_cache.h"
#include "tenon/model.h"

namespace tenon {

// Any number of threads may use one at once. What the body throws passes through.
class TraceCache {
 public:
  struct Results {
    std::vector<Tensor> tensors;
    // Whatever a front end wants back with each call of the trace, such as how the results nest.
    std::shared_ptr<void> note;
  };
  using Body = std::function<Results(std::span<const Tensor>)>;

  explicit TraceCache(std::optional<bool> jit_compile) : jit_compile_(jit_compile) {}

  // The body is given with each call, so that the cache keeps nothing of the caller's alive. Inside
  // another trace it is simply called.
  Results call(std::span<const Tensor> arguments, const Body& body,
               std::vector<StepInfo>* steps = nullptr);

  int64_t tracing_count() const { return tracing_count_; }

 private:
  struct Compiled;

  std::shared_ptr<const Compiled> find_or_trace(std::span<const Tensor> arguments,
                                                const Ints& signature, const Body& body);

  std::optional<bool> jit_compile_;
  LruCache<Ints, const Compiled> by_shapes_;
  std::mutex tracing_mutex_;
  std::list<std::shared_ptr<const Compiled>> traces_;  // newest first
  std::atomic<int64_t> tracing_count_ = 0;
};

}  // namespace tenon
