// The scopes of one kind that are open on a thread.
#pragma once

#include <utility>
#include <vector>

namespace tenon {

// Coroutines close their scopes in any order, so each removes its own entry.
template <typename Value>
class ScopeStack {
 public:
  void open(const void* scope, Value value) { entries_.emplace_back(scope, value); }
  void close(const void* scope) {
    std::erase_if(entries_, [&](const auto& entry) { return entry.first == scope; });
  }
  void rename(const void* scope, const void* moved_to) {
    for (auto& entry : entries_) {
      if (entry.first == scope) entry.first = moved_to;
    }
  }

  Value innermost_or(Value otherwise) const {
    return entries_.empty() ? otherwise : entries_.back().second;
  }
  int depth() const { return static_cast<int>(entries_.size()); }

 private:
  std::vector<std::pair<const void*, Value>> entries_;
};

}  // namespace tenon
