// A schedule for one shape: its tiles, its share for each thread, and its scratch memory.
#pragma once

#include <cstdint>
#include <vector>

#include "plugins/cpu/schedule.h"

namespace tenon::cpu {

// A loop of one step is put in front, so that there is always one that counts the rows of a tile.
struct Geometry {
  using Sizes = std::vector<int64_t>;

  struct Access {
    int64_t offset;
    Sizes strides;
    Sizes begin;  // both empty if there is no window
    Sizes end;
  };

  Geometry(const Schedule& schedule, const TenonLoopProgram& program, const int64_t* params,
           int most_threads);

  Sizes extents;
  std::vector<Access> accesses;
  int row_loop;     // those after it make up a row
  int column_loop;  // the last
  Sizes steps;      // how far each loop advances from one tile to the next
  // Where windows begin or end, in order. Tiles are cut there, so each is wholly in or out of each.
  Sizes row_cuts;
  Sizes column_cuts;
  // So what one pass along the row computes, the next can use.
  bool row_is_one_tile;

  int threads = 1;
  int task_loops;  // the loops that threads share out
  int64_t num_tasks = 1;

  // Offsets in a thread's scratch memory.
  Sizes registers;          // by operation: room for its values in one tile
  int64_t temporaries = 0;  // room for a routine's three operands
  int64_t temporary_bytes = 0;
  int64_t scratch_size = 0;

 private:
  void choose_tile(const Schedule& schedule);
  void place_registers(const Schedule& schedule);
};

}  // namespace tenon::cpu
