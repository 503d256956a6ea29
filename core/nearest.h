// Hints for mistyped names.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace tenon {

// " (did you mean 'NAME'?)", to follow `typed` in a message, or nothing if no name is near it or
// one equals it. Case aside, a name is near if at most a third of it must be edited, or else if
// `typed` is a part of it. Of equally near names the first wins.
std::string did_you_mean(std::string_view typed, const std::vector<std::string>& names);

// The same for `name_of(item)` of each item.
template <typename Range, typename NameOf>
std::string did_you_mean(std::string_view typed, const Range& items, const NameOf& name_of) {
  std::vector<std::string> names;
  names.reserve(std::size(items));
  for (const auto& item : items) names.emplace_back(std::invoke(name_of, item));
  return did_you_mean(typed, names);
}

}  // namespace tenon
