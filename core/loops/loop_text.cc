// Loop programs as text, for people.
#include <span>

#include "core/error.h"
#include "core/loops/loop_program.h"

namespace tenon {
namespace {

std::string_view op_name(TenonLoopOp op) {
#define TENON_NAME(NAME, Op, operands) \
  if (op == TENON_LOOP_##NAME) return #Op;
  TENON_LOOP_ARITHMETIC(TENON_NAME)
#undef TENON_NAME
  constexpr std::array kNames = {"Constant", "Position", "Load",     "Index",
                                 "Reduce",   "Store",    "StoreRow", "Window"};
  return kNames.at(op);
}

}  // namespace

std::string LoopProgram::to_text() const {
  const auto list = [&](const TenonLoopParam* params) {
    return cat("[",
               join(std::span(params, abi_.rank),
                    [&](TenonLoopParam param) { return params_[param].to_string(); }),
               "]");
  };
  std::string text =
      cat("loops ", list(abi_.extents), ", of which ", abi_.row_rank, " make a row\n");
  for (size_t i = 0; i < instructions_.size(); ++i) {
    const TenonLoopInstruction& instruction = instructions_[i];
    text += cat("%", i, " = ", op_name(instruction.op), " ",
                name(static_cast<DType>(instruction.dtype)));
    for (const int arg : instruction.args) text += arg >= 0 ? cat(" %", arg) : "";
    if (instruction.op == TENON_LOOP_REDUCE) {
      text += cat(" by ", op_name(static_cast<TenonLoopOp>(instruction.immediate)));
    } else if (instruction.op < TENON_LOOP_WINDOW && instruction.op != TENON_LOOP_POSITION) {
      text += cat(" #", instruction.immediate);
    }
    if (instruction.access >= 0) {
      const TenonLoopAccess& access = accesses_[instruction.access];
      text += cat(" at ", params_[access.offset].to_string(), " + ", list(access.strides));
      if (access.begin != nullptr)
        text += cat(" from ", list(access.begin), " to ", list(access.end));
    }
    text += "\n";
  }
  return text;
}

}  // namespace tenon
