#include "core/nearest.h"

#include <algorithm>
#include <numeric>
#include <optional>

#include "absl/strings/ascii.h"
#include "core/error.h"

namespace tenon {
namespace {

// Nobody types a longer name, and comparing two takes the product of their lengths.
constexpr size_t kLongestTyped = 256;
constexpr size_t kShortestPart = 3;

// The fewest insertions, deletions, replacements and swaps of neighbours that make `a` into `b`.
size_t edit_distance(const std::string& a, const std::string& b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<size_t> above = row;
  std::vector<size_t> two_above = row;
  for (size_t i = 1; i <= a.size(); ++i) {
    two_above.swap(above);
    above.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t replaced = above[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1);
      row[j] = std::min({replaced, above[j] + 1, row[j - 1] + 1});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        row[j] = std::min(row[j], two_above[j - 2] + 1);
    }
  }
  return row.back();
}

// None if the two are not near.
std::optional<size_t> distance(const std::string& typed, const std::string& name) {
  const size_t longer = std::max(typed.size(), name.size());
  const size_t difference = longer - std::min(typed.size(), name.size());
  if (difference <= longer / 3) {
    if (const size_t edits = edit_distance(typed, name); edits <= longer / 3) return edits;
  }
  if (typed.size() >= kShortestPart && name.find(typed) != std::string::npos) return difference;
  return std::nullopt;
}

}  // namespace

std::string did_you_mean(std::string_view typed, const std::vector<std::string>& names) {
  if (typed.size() > kLongestTyped || std::ranges::count(names, typed) > 0) return "";
  const std::string lower = absl::AsciiStrToLower(std::string(typed));
  const std::string* nearest = nullptr;
  size_t least = 0;
  for (const std::string& name : names) {
    const std::optional<size_t> found = distance(lower, absl::AsciiStrToLower(name));
    if (!found || (nearest != nullptr && *found >= least)) continue;
    nearest = &name;
    least = *found;
  }
  return nearest != nullptr ? cat(" (did you mean '", *nearest, "'?)") : "";
}

}  // namespace tenon
