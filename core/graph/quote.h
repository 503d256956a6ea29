// Names and strings as the graph's text form writes them.
#pragma once

#include <algorithm>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"

namespace tenon {

inline bool is_name_character(char c) { return absl::ascii_isalnum(c) || c == '_'; }

inline std::string quote(const std::string& text) { return '"' + absl::CEscape(text) + '"'; }

// Quotes a name unless it is an identifier.
inline std::string quote_name(const std::string& name) {
  const bool plain = !name.empty() && !absl::ascii_isdigit(name[0]) &&
                     std::all_of(name.begin(), name.end(), is_name_character);
  return plain ? name : quote(name);
}

}  // namespace tenon
