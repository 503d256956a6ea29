// The host's structs, which are shorter than the plugin's if the host is older.
#pragma once

#include <algorithm>
#include <cstring>

namespace tenon::plugin {

// A copy in which each member that the host lacks is zero, its default.
template <typename T>
T adopt(const T* theirs) {
  if (theirs->struct_size >= sizeof(T)) return *theirs;
  T ours{};
  std::memcpy(&ours, theirs, theirs->struct_size);
  return ours;
}

// Writes back what `adopt` gave, without the members that the host lacks.
template <typename T>
void hand_back(const T& ours, T* theirs) {
  std::memcpy(theirs, &ours, std::min(theirs->struct_size, sizeof ours));
}

}  // namespace tenon::plugin
