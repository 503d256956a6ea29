// Loop programs on the host's side. tenon/plugin.h defines what they mean.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "core/graph/type.h"
#include "tenon/plugin.h"

namespace tenon {

// The instruction for the op of this name, if there is one.
std::optional<TenonLoopOp> arithmetic_op(const std::string& name);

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
  // Bit i: there is one output, and each point reads of input i just the element that it writes.
  uint64_t overwritable_inputs() const { return overwritable_inputs_; }
  // Whether it has an index or an integer division.
  bool can_fault() const { return can_fault_; }
  std::string to_text() const;

 private:
  TenonLoopParam add_param(const Dim& value);
  // Where a value equals the one in `known`, the list takes that one's param.
  const TenonLoopParam* add_params(const Shape& values, const TenonLoopParam* known = nullptr);

  Shape params_;
  std::vector<TenonLoopInstruction> instructions_;
  std::deque<std::vector<TenonLoopParam>> lists_;
  std::deque<TenonLoopAccess> accesses_;
  std::vector<const TenonLoopAccess*> access_pointers_;
  TenonLoopProgram abi_{};
  std::string key_;
  uint64_t overwritable_inputs_ = 0;
  bool can_fault_ = false;
};

}  // namespace tenon
