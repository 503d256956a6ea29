// Counts the memory that a model takes, and refuses what is over its limit before it is allocated.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

namespace tenon {

enum class MemoryKind { kHost, kDevice };

class MemoryBudget {
 public:
  // The limit holds for each kind of memory. Without one, the host's is the machine's memory.
  explicit MemoryBudget(std::optional<int64_t> limit);

  bool has_room(MemoryKind kind, size_t size) const;
  // Throws RESOURCE_EXHAUSTED, and takes nothing, if there is no room.
  void take(MemoryKind kind, size_t size);
  void give_back(MemoryKind kind, size_t size) { used_[static_cast<size_t>(kind)] -= size; }

 private:
  size_t limit_of(MemoryKind kind) const;

  std::optional<int64_t> limit_;
  std::array<std::atomic<size_t>, 2> used_{};
};

// While it lives, this thread's charges go to a budget.
class BudgetScope {
 public:
  enum Term {
    kUntilFreed,  // for what the model keeps: weights, constants and arenas
    kForThisRun,  // what is left at the end, which is the outputs, belongs to the caller
  };

  // `budget` must outlive the scope. It may be null, and nothing is then counted.
  BudgetScope(const std::shared_ptr<MemoryBudget>& budget, Term term);
  // With the budget of the scope around it.
  explicit BudgetScope(Term term) : BudgetScope(budget(), term) {}
  BudgetScope(const BudgetScope&) = delete;
  BudgetScope& operator=(const BudgetScope&) = delete;
  ~BudgetScope();

  // Of this thread's innermost scope, or null.
  static const std::shared_ptr<MemoryBudget>& budget();
  // Whether that has one, and charges until freed.
  static bool is_loading();

 private:
  friend class Charge;

  const std::shared_ptr<MemoryBudget>& budget_;
  Term term_;
  uint64_t id_;
  BudgetScope* outer_;
  std::array<size_t, 2> owed_{};
};

// Stands around the reading of a file and the making of its model. A scope inside
// another has the outer one's budget, so a model's includes the weights that its importer has read.
class LoadScope {
 public:
  explicit LoadScope(std::optional<int64_t> limit = std::nullopt)
      : budget_(BudgetScope::is_loading() ? BudgetScope::budget()
                                          : std::make_shared<MemoryBudget>(limit)),
        scope_(budget_, BudgetScope::kUntilFreed) {}

  const std::shared_ptr<MemoryBudget>& budget() const { return budget_; }

 private:
  std::shared_ptr<MemoryBudget> budget_;
  BudgetScope scope_;
};

// Stands for an allocation, and is made before it. Throws RESOURCE_EXHAUSTED if that is over the
// thread's budget or, without one, larger than the machine's memory.
class Charge {
 public:
  Charge() = default;
  explicit Charge(size_t size, MemoryKind kind = MemoryKind::kHost);
  Charge(Charge&& other) noexcept { swap(other); }
  Charge& operator=(Charge&& other) noexcept {
    swap(other);
    return *this;
  }
  ~Charge();

 private:
  void swap(Charge& other) noexcept;

  std::shared_ptr<MemoryBudget> budget_;  // if it lasts until freed
  uint64_t scope_id_ = 0;                 // if it lasts for a run
  size_t size_ = 0;
  MemoryKind kind_ = MemoryKind::kHost;
};

// For memory outside tensors whose size a file has declared: throws as a charge would.
void expect_room(size_t count, size_t size_of_each);

}  // namespace tenon
