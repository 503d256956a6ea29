// A loop program, arranged to be run a tile at a time.
//
// A tile is a few rows by a stretch of the innermost loop. An operation has a value at each point
// of the tile, or just one for each row if it does not vary along them.
#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "plugins/cpu/routines.h"
#include "tenon/plugin.h"

namespace tenon::cpu {

// Where generated code finds an operand or puts its result. The code advances `data` past each row.
struct Stream {
  std::byte* data;
  int64_t row_bytes;
};

// Generated code for an operation and all that is folded into it.
struct Compiled {
  // streams[0] is the result, and the operands follow. The elements of a row are contiguous, except
  // that an operand which is per row, in an operation that is not, has just one. So has the result
  // of a reduction, which is combined with what is there.
  void (*run)(int64_t rows, int64_t columns, Stream* streams) = nullptr;
  std::vector<int> operands;
};

struct Operation : TenonLoopInstruction {
  bool is_arithmetic() const { return op > TENON_LOOP_BEFORE_ARITHMETIC; }

  int width = 0;  // of an element, in bytes
  bool per_row = false;
  int readers = 0;
  // About the number of vector instructions that it takes.
  int cost = 1;
  Routine routine = nullptr;
  Reduction reduction;
  // At most one of these two is set, and then the routine is not used.
  Compiled compiled;
  bool is_folded = false;  // into the code of each of its readers
};

struct Schedule {
  // Declines a program with an instruction or a type that has no routine.
  explicit Schedule(const TenonLoopProgram& program);

  std::vector<Operation> operations;  // one for each instruction
  std::vector<int> reductions;
  std::vector<int> row_stores;
  std::vector<int> stores;
};

}  // namespace tenon::cpu
