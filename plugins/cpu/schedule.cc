#include "plugins/cpu/schedule.h"

#include <algorithm>
#include <span>

#include "tenon/plugin/error.h"
#include "tenon/plugin/scalar.h"

namespace tenon::cpu {
namespace {

// Without a reduction, the innermost loop plays the row.
bool varies_along_rows(const TenonLoopProgram& program, const TenonLoopAccess& access) {
  for (int loop = program.rank - std::max(program.row_rank, 1); loop < program.rank; ++loop) {
    const bool is_open = access.begin == nullptr || (access.begin[loop] == TENON_LOOP_ZERO &&
                                                     access.end[loop] == program.extents[loop]);
    if (access.strides[loop] != TENON_LOOP_ZERO || !is_open) return true;
  }
  return false;
}

int cost_of(TenonLoopOp op) {
  if (op >= TENON_LOOP_EXP && op <= TENON_LOOP_ERF) return 24;
  if (op == TENON_LOOP_SIN || op == TENON_LOOP_COS || op == TENON_LOOP_POW || op == TENON_LOOP_REM)
    return 128;
  return op == TENON_LOOP_SQRT || op == TENON_LOOP_DIV ? 6 : 1;
}

Operation with_routines(const TenonLoopProgram& program, const TenonLoopInstruction& instruction) {
  Operation operation{instruction};
  operation.width = plugin::bit_width(instruction.dtype) / 8;
  operation.cost = cost_of(instruction.op);
  if (operation.width < 1 || operation.width > 8) plugin::decline_type(instruction.dtype);
  if (operation.is_arithmetic()) {
    const int last =
        *std::ranges::find_if(std::rbegin(instruction.args), std::rend(instruction.args),
                              [](int arg) { return arg >= 0; });
    const TenonDType operand = program.instructions[last].dtype;
    operation.routine = find_routine(instruction.op, operand, instruction.dtype);
    if (operation.routine == nullptr) plugin::decline_type(operand);
  } else if (instruction.op == TENON_LOOP_REDUCE) {
    operation.reduction =
        find_reduction(static_cast<TenonLoopOp>(instruction.immediate), instruction.dtype);
    if (operation.reduction.add == nullptr) plugin::decline_type(instruction.dtype);
  } else if (instruction.op > TENON_LOOP_WINDOW) {
    plugin::decline("an unknown loop instruction");
  }
  return operation;
}

}  // namespace

Schedule::Schedule(const TenonLoopProgram& program) {
  operations.reserve(program.num_instructions);
  for (const TenonLoopInstruction& instruction :
       std::span(program.instructions, program.num_instructions)) {
    Operation operation = with_routines(program, instruction);
    bool varies = instruction.access >= 0 &&
                  varies_along_rows(program, *program.accesses[instruction.access]);
    for (const int arg : instruction.args) {
      if (arg < 0) continue;
      ++operations[arg].readers;
      varies = varies || !operations[arg].per_row;
    }
    operation.per_row = !varies || instruction.op == TENON_LOOP_REDUCE;
    const int index = static_cast<int>(operations.size());
    if (instruction.op == TENON_LOOP_REDUCE) reductions.push_back(index);
    if (instruction.op == TENON_LOOP_STORE_ROW) row_stores.push_back(index);
    if (instruction.op == TENON_LOOP_STORE) stores.push_back(index);
    operations.push_back(operation);
  }
}

}  // namespace tenon::cpu
