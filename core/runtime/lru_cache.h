// A thread-safe cache that forgets the least recently used entries.
#pragma once

#include <cstddef>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

namespace tenon {

template <typename Key, typename Item>
class LruCache {
 public:
  static constexpr size_t kMaxEntries = 1024;

  explicit LruCache(size_t max_bytes = size_t{256} << 20) : max_bytes_(max_bytes) {}

  // Null if there is no entry.
  std::shared_ptr<Item> find(const Key& key) {
    const std::lock_guard lock(mutex_);
    const auto found = index_.find(key);
    if (found == index_.end()) return nullptr;
    entries_.splice(entries_.begin(), entries_, found->second);
    return found->second->item;
  }

  // The item that was used last among those that pass the test, or null.
  template <typename Test>
  std::shared_ptr<Item> newest(const Test& test) {
    const std::lock_guard lock(mutex_);
    for (const Entry& entry : entries_) {
      if (test(*entry.item)) return entry.item;
    }
    return nullptr;
  }

  // Returns what the cache now holds for `key`, which another thread may have put there first. The
  // newest entry stays even if it is over the cap by itself.
  std::shared_ptr<Item> insert(const Key& key, std::shared_ptr<Item> item, size_t bytes) {
    std::list<Entry> evicted;  // destroyed after the lock is released
    const std::lock_guard lock(mutex_);
    if (const auto found = index_.find(key); found != index_.end()) return found->second->item;
    // Both allocations come before either change.
    std::list<Entry> fresh;
    fresh.push_back({key, item, bytes});
    index_.emplace(key, fresh.begin());
    entries_.splice(entries_.begin(), fresh);
    bytes_ += bytes;
    while (entries_.size() > 1 && (bytes_ > max_bytes_ || entries_.size() > kMaxEntries)) {
      bytes_ -= entries_.back().bytes;
      index_.erase(entries_.back().key);
      evicted.splice(evicted.end(), entries_, std::prev(entries_.end()));
    }
    return item;
  }

  void erase(const Key& key) {
    std::list<Entry> evicted;  // destroyed after the lock is released
    const std::lock_guard lock(mutex_);
    const auto found = index_.find(key);
    if (found == index_.end()) return;
    bytes_ -= found->second->bytes;
    evicted.splice(evicted.end(), entries_, found->second);
    index_.erase(found);
  }

  std::vector<std::shared_ptr<Item>> items() {
    const std::lock_guard lock(mutex_);
    std::vector<std::shared_ptr<Item>> all;
    for (const Entry& entry : entries_) all.push_back(entry.item);
    return all;
  }

  // `test` is given each item, newest first.
  template <typename Test>
  void erase_if(const Test& test) {
    std::list<Entry> evicted;  // destroyed after the lock is released
    const std::lock_guard lock(mutex_);
    for (auto next = entries_.begin(); next != entries_.end();) {
      const auto entry = next++;
      if (!test(*entry->item)) continue;
      bytes_ -= entry->bytes;
      index_.erase(entry->key);
      evicted.splice(evicted.end(), entries_, entry);
    }
  }

  void clear() {
    erase_if([](const Item& /*item*/) { return true; });
  }

 private:
  struct Entry {
    Key key;
    std::shared_ptr<Item> item;
    size_t bytes;
  };

  size_t max_bytes_;
  size_t bytes_ = 0;
  std::mutex mutex_;
  std::list<Entry> entries_;  // newest first
  std::map<Key, typename std::list<Entry>::iterator> index_;
};

}  // namespace tenon
