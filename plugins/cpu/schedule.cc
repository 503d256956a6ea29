#include "plugins/cpu/schedule.h"

#include <algorithm>
#include <span>

#include "tenon/plugin/error.h"
#include "tenon/plugin/scalar.h"

namespace tenon::cpu {
namespace {

// Without a reduction, the innermost loop plays the row.
bool varies_along_rows(const TenonLoopProgram& program, const TenonLoopAccess& access) {
  const auto strides = std::span(access.strides, program.rank).last(std::max(program.row_rank, 1));
  return access.begin != nullptr || std::ranges::any_of(strides, [](TenonLoopParam stride) {
           return stride != TENON_LOOP_ZERO;
         });
}

Operation with_routines(const TenonLoopProgram& program, const TenonLoopInstruction& instruction) {
  Operation operation{.op = instruction.op,
                      .width = plugin::bit_width(instruction.dtype) / 8,
                      .args = {-1, -1, -1},
                      .access = instruction.access,
                      .immediate = instruction.immediate};
  if (operation.width < 1 || operation.width > 8) plugin::decline_type(instruction.dtype);
  if (instruction.op > TENON_LOOP_BEFORE_ARITHMETIC) {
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
  } else if (instruction.op > TENON_LOOP_STORE_ROW) {
    plugin::decline("an unknown loop instruction");
  }
  return operation;
}

// What the `goals` need, short of the reductions that earlier passes have finished.
Pass pass_for(const std::vector<Operation>& operations, const std::vector<int>& goals) {
  std::vector<bool> needed(operations.size());
  for (const int goal : goals) needed[goal] = true;
  Pass pass;
  for (int i = static_cast<int>(operations.size()); i-- > 0;) {
    if (!needed[i]) continue;
    pass.push_back(i);
    for (const int arg : operations[i].args) {
      if (arg >= 0 && operations[arg].op != TENON_LOOP_REDUCE) needed[arg] = true;
    }
  }
  std::ranges::reverse(pass);
  return pass;
}

}  // namespace

Schedule::Schedule(const TenonLoopProgram& program) {
  const auto add = [&](const Operation& operation) {
    operations.push_back(operation);
    return static_cast<int>(operations.size()) - 1;
  };
  std::vector<int> places;  // of each instruction among the operations
  std::vector<int> store_goals;
  std::vector<int> row_store_goals;
  for (const TenonLoopInstruction& instruction :
       std::span(program.instructions, program.num_instructions)) {
    Operation operation = with_routines(program, instruction);
    const auto varies = [&](int arg) { return arg >= 0 && !operations[places[arg]].per_row; };
    const bool reads_tile = instruction.op == TENON_LOOP_REDUCE ||
                            instruction.op == TENON_LOOP_STORE ||
                            std::ranges::any_of(instruction.args, varies) ||
                            (instruction.access >= 0 &&
                             varies_along_rows(program, *program.accesses[instruction.access]));
    operation.per_row = !reads_tile || instruction.op == TENON_LOOP_REDUCE;
    for (size_t k = 0; k < operation.args.size(); ++k) {
      if (instruction.args[k] < 0) continue;
      const int arg = places[instruction.args[k]];
      // A load takes a per-row offset as it is, and copies whole rows.
      const bool spread =
          reads_tile && operations[arg].per_row && (instruction.op != TENON_LOOP_LOAD || k > 0);
      operation.args[k] =
          spread ? add({Operation::kSpread, operations[arg].width, {arg, -1, -1}}) : arg;
    }
    places.push_back(add(operation));
    if (instruction.op == TENON_LOOP_REDUCE)
      reductions.push_back(pass_for(operations, {places.back()}));
    if (instruction.op == TENON_LOOP_STORE) store_goals.push_back(places.back());
    if (instruction.op == TENON_LOOP_STORE_ROW) row_store_goals.push_back(places.back());
  }
  stores = pass_for(operations, store_goals);
  row_stores = pass_for(operations, row_store_goals);
}

}  // namespace tenon::cpu
