// Builds the list of capabilities that `describe` returns.
#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <utility>
#include <vector>

#include "tenon/plugin.h"
#include "tenon/plugin/struct_size.h"

namespace tenon::plugin {

class Capabilities {
 public:
  // Names must be string literals.
  Capabilities& flag(const char* name, bool value) {
    return add(name, TENON_ATTR_BOOL, false, {value ? 1 : 0});
  }
  Capabilities& integer(const char* name, int64_t value) {
    return add(name, TENON_ATTR_INT, false, {value});
  }
  Capabilities& integers(const char* name, std::vector<int64_t> values) {
    return add(name, TENON_ATTR_INT, true, std::move(values));
  }
  Capabilities& text(const char* name, std::string value) {
    const std::string& kept = texts_.emplace_back(std::move(value));
    attrs_.push_back({name, TENON_ATTR_STRING, 0, std::ssize(kept), kept.c_str()});
    return *this;
  }

  // Gives the host the list, the description and the preference. They are kept until this thread's
  // next call, by when the host has copied them.
  void describe(std::string description, TenonDeviceInfo* info, int32_t preference = 0) {
    thread_local Capabilities kept;
    kept = std::move(*this);
    TenonDeviceInfo ours = adopt(info);
    ours.description = kept.texts_.emplace_back(std::move(description)).c_str();
    ours.capabilities = kept.attrs_.data();
    ours.num_capabilities = static_cast<int32_t>(kept.attrs_.size());
    ours.preference = preference;
    hand_back(ours, info);
  }

 private:
  Capabilities& add(const char* name, TenonAttrType type, bool is_list,
                    std::vector<int64_t> values) {
    const std::vector<int64_t>& kept = numbers_.emplace_back(std::move(values));
    attrs_.push_back({name, type, is_list ? 1 : 0, std::ssize(kept), kept.data()});
    return *this;
  }

  std::vector<TenonAttr> attrs_;
  std::deque<std::string> texts_;
  std::deque<std::vector<int64_t>> numbers_;
};

}  // namespace tenon::plugin
