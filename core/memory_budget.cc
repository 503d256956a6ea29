#include "core/memory_budget.h"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <locale>
#include <utility>

#include "core/error.h"

namespace tenon {
namespace {

constinit thread_local BudgetScope* innermost = nullptr;
std::atomic<uint64_t> last_scope_id;
constinit const std::shared_ptr<MemoryBudget> kNoBudget;

// Past this, the system would grant the pages and end the process when they are touched.
size_t machine_memory() {
  static const size_t size = [] {
    auto bytes = static_cast<size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
    for (const char* path :
         {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
      std::ifstream file(path);
      file.imbue(std::locale::classic());
      if (size_t most = 0; file >> most) bytes = std::min(bytes, most);
    }
    return bytes;
  }();
  return size;
}

}  // namespace

MemoryBudget::MemoryBudget(std::optional<int64_t> limit) : limit_(limit) {
  if (limit && *limit < 0) invalid("the memory limit must not be negative");
}

size_t MemoryBudget::limit_of(MemoryKind kind) const {
  if (limit_) return *limit_;
  return kind == MemoryKind::kHost ? machine_memory() : INT64_MAX;
}

bool MemoryBudget::has_room(MemoryKind kind, size_t size) const {
  return size <= limit_of(kind) - used_[static_cast<size_t>(kind)];
}

void MemoryBudget::take(MemoryKind kind, size_t size) {
  std::atomic<size_t>& used = used_[static_cast<size_t>(kind)];
  const size_t limit = limit_of(kind);
  size_t before = used;
  while (size <= limit - before) {
    if (used.compare_exchange_weak(before, before + size)) return;
  }
  fail(StatusCode::kResourceExhausted, size, " bytes of ",
       kind == MemoryKind::kHost ? "host" : "device", " memory are needed beside the ", before,
       " in use, over the limit of ", limit, limit_ ? "" : ", which is this machine's memory",
       "; a model's limit is set with --memory-limit or memory_limit");
}

BudgetScope::BudgetScope(const std::shared_ptr<MemoryBudget>& budget, Term term)
    : budget_(budget), term_(term), id_(++last_scope_id), outer_(std::exchange(innermost, this)) {}

BudgetScope::~BudgetScope() {
  innermost = outer_;
  for (const MemoryKind kind : {MemoryKind::kHost, MemoryKind::kDevice}) {
    if (const size_t owed = owed_[static_cast<size_t>(kind)]) budget_->give_back(kind, owed);
  }
}

const std::shared_ptr<MemoryBudget>& BudgetScope::budget() {
  return innermost != nullptr ? innermost->budget_ : kNoBudget;
}

bool BudgetScope::is_loading() { return budget() && innermost->term_ == kUntilFreed; }

Charge::Charge(size_t size, MemoryKind kind) : size_(size), kind_(kind) {
  BudgetScope* const scope = innermost;
  if (scope == nullptr || !scope->budget_) {
    if (kind == MemoryKind::kHost && size > machine_memory()) {
      fail(StatusCode::kResourceExhausted, "cannot allocate ", size,
           " bytes of host memory: this machine has ", machine_memory());
    }
    return;
  }
  scope->budget_->take(kind, size);
  if (scope->term_ == BudgetScope::kUntilFreed) {
    budget_ = scope->budget_;
  } else {
    scope_id_ = scope->id_;
    scope->owed_[static_cast<size_t>(kind)] += size;
  }
}

Charge::~Charge() {
  if (budget_) budget_->give_back(kind_, size_);
  if (scope_id_ == 0) return;
  for (BudgetScope* scope = innermost; scope != nullptr; scope = scope->outer_) {
    if (scope->id_ != scope_id_) continue;
    scope->owed_[static_cast<size_t>(kind_)] -= size_;
    scope->budget_->give_back(kind_, size_);
  }
}

void Charge::swap(Charge& other) noexcept {
  std::swap(budget_, other.budget_);
  std::swap(scope_id_, other.scope_id_);
  std::swap(size_, other.size_);
  std::swap(kind_, other.kind_);
}

void expect_room(size_t count, size_t size_of_each) {
  size_t size = 0;
  const Charge charge(__builtin_mul_overflow(count, size_of_each, &size) ? SIZE_MAX : size);
}

}  // namespace tenon
