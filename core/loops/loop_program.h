// Loop programs on the host's side. tenon/plugin.h defines what they mean.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "core/graph/type.h"
#include "tenon/plugin.h"

namespace tenon {

// A loop program as it is built: with symbolic extents and strides, and one loop for each axis.
struct LoopNest {
  struct Access {
    Dim offset;
    Shape strides;
    Shape begin;  // both empty if there is no window
    Shape end;
  };

  Shape extents;
  int row_rank = 0;
  std::vector<TenonLoopInstruction> instructions;
  std::vector<Access> accesses;
  Shape params = {0, 1};  // those that instructions refer to
};

// A loop program in the form that crosses the ABI, with as few loops as its accesses allow.
class LoopProgram {
 public:
  explicit LoopProgram(LoopNest nest);
  LoopProgram(const LoopProgram&) = delete;
  LoopProgram& operator=(const LoopProgram&) = delete;

  const TenonLoopProgram& abi() const { return abi_; }
  const Shape& params() const { return params_; }
  // Equal for programs that differ only in the values of their params.
  const std::string& key() const { return key_; }

 private:
  TenonLoopParam add_param(const Dim& value);
  const TenonLoopParam* add_params(const Shape& values);

  Shape params_;
  std::vector<TenonLoopInstruction> instructions_;
  std::deque<std::vector<TenonLoopParam>> lists_;
  std::deque<TenonLoopAccess> accesses_;
  std::vector<const TenonLoopAccess*> access_pointers_;
  TenonLoopProgram abi_{};
  std::string key_;
};

}  // namespace tenon
