// Where the keys of random ops come from. A key follows from a seed, the number of the model's run,
// and how often its node has drawn in that run; all else about a random op is pure arithmetic.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

namespace tenon {

struct Node;

// Numbers those runs of one model that draw.
class RunCounter {
 private:
  friend class DrawScope;

  int64_t epoch_ = 0;  // how often the seed had been set when the count began
  uint64_t runs_ = 0;
};

// Lives for one run of a whole model, on its thread.
class DrawScope {
 public:
  explicit DrawScope(RunCounter& counter);
  DrawScope(const DrawScope&) = delete;
  DrawScope& operator=(const DrawScope&) = delete;
  ~DrawScope();

  // The result of a RandomKey node. Throws FAILED_PRECONDITION if it has no seed and op determinism
  // is enabled.
  static uint64_t next_key(const Node& node);

 private:
  friend class DrawAttempt;

  using Counts = std::map<std::string, uint64_t>;  // by stream

  void number_run();

  RunCounter& counter_;
  DrawScope* const enclosing_;  // a callback may run another model
  Counts counts_;
  std::optional<uint64_t> run_;
  std::optional<int64_t> seed_;
  uint64_t entropy_ = 0;
};

// Takes back the draws of its lifetime, unless they are kept. A program that starts again must meet
// the same numbers, as it may have read sizes from them.
class DrawAttempt {
 public:
  DrawAttempt();
  DrawAttempt(const DrawAttempt&) = delete;
  DrawAttempt& operator=(const DrawAttempt&) = delete;
  ~DrawAttempt();

  void keep() { scope_ = nullptr; }

 private:
  DrawScope* scope_;
  DrawScope::Counts counts_;
};

}  // namespace tenon
