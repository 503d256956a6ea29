// Packs: four neighbouring elements that a work-item loads or stores with one instruction.
#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <string_view>

#include "tenon/plugin/dialect.h"
#include "tenon/plugin/scalar_source.h"

namespace tenon::plugin::detail {

// For a type T there are T_pack, whose elements are `at`, and load_T and store_T. Those move the
// first `count` elements, one by one if they are fewer than four or their position is not aligned.
// So one kernel serves every shape.
class PackSource {
 public:
  static constexpr int kSize = 4;

  explicit PackSource(const Dialect& dialect) : dialect_(dialect) {}

  void define(SourceType type) { alignments_[type.name] = std::min(kSize * type.bits / 8, 16); }

  std::string definitions() const {
    std::string text;
    for (const auto& [type, bytes] : alignments_) {
      const std::string aligned = substitute(dialect_.aligned, {std::to_string(bytes)});
      text += substitute(kDefinitions, {type, aligned, dialect_.function, dialect_.global});
    }
    return text;
  }

 private:
  static constexpr std::string_view kDefinitions = R"(typedef struct $b {
  $a at[4];
} $a_pack;
$c$a_pack load_$a($dconst $a* from, i64 first, int count) {
  if (count == 4 && (first & 3) == 0) return *($dconst $a_pack*)(from + first);
  $a_pack pack;
#pragma unroll
  for (int e = 0; e < 4; ++e) pack.at[e] = e < count ? from[first + e] : 0;
  return pack;
}
$cvoid store_$a($d$a* to, i64 first, int count, $a_pack pack) {
  if (count == 4 && (first & 3) == 0) {
    *($d$a_pack*)(to + first) = pack;
    return;
  }
#pragma unroll
  for (int e = 0; e < 4; ++e) {
    if (e < count) to[first + e] = pack.at[e];
  }
}
)";

  Dialect dialect_;
  std::map<std::string_view, int> alignments_;  // by type
};

}  // namespace tenon::plugin::detail
