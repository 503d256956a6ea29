// A loop program, arranged for the evaluator: which routines run over each tile, and in which
// passes.
//
// A tile is a few rows by a stretch of the innermost loop. Each operation has a register that holds
// its value for the whole tile, or just one element per row if it does not vary along the rows.
#pragma once

#include <array>
#include <vector>

#include "plugins/cpu/routines.h"
#include "tenon/plugin.h"

namespace tenon::cpu {

struct Operation {
  // Repeats each element of the per-row register args[0] along its row.
  static constexpr TenonLoopOp kSpread = -1;

  TenonLoopOp op;
  int width;                // of an element, in bytes
  std::array<int, 3> args;  // operations; -1 where there is none
  int access = -1;
  int64_t immediate = 0;
  bool per_row = false;
  Routine routine = nullptr;
  Reduction reduction;
};

// The operations that lead to one reduction or to the stores, in order.
using Pass = std::vector<int>;

struct Schedule {
  // Declines a program with an instruction or a type that has no routine.
  explicit Schedule(const TenonLoopProgram& program);

  std::vector<Operation> operations;
  std::vector<Pass> reductions;  // each ends with its REDUCE
  Pass row_stores;
  Pass stores;
};

}  // namespace tenon::cpu
