// The debug switches, which are read from the environment for each program that is compiled.
//
//   TENON_DUMP=DIR         writes the graph after each pass, each loop program and generated code
//   TENON_MAX_REWRITES=N   stops optimising after N rewrites and fusions, and logs the last
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/graph/graph.h"

namespace tenon {

class Debugger {
 public:
  // With both switches off.
  Debugger() = default;
  static Debugger from_environment();

  bool dumps() const { return !folder_.empty(); }
  // Each program has a folder of its own. A file that cannot be written is a warning.
  void dump(const std::string& file, std::string_view contents) const;

  bool may_rewrite() const { return rewrites_left_ != 0; }
  void count_rewrite(std::string_view what, const Node& node);

 private:
  std::string folder_;
  int64_t rewrites_left_ = -1;  // negative for no limit
};

}  // namespace tenon
