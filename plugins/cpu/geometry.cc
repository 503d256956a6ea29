#include "plugins/cpu/geometry.h"

#include <algorithm>
#include <span>

#include "tenon/plugin/call.h"

namespace tenon::cpu {
namespace {

// In elements. What one operation writes should still be in the first-level cache for the next.
constexpr int64_t kSmallestTile = 1024;
constexpr int64_t kLargestTile = 8192;
// A longer row is still one tile, from the second-level cache, rather than computed in each pass.
constexpr int64_t kLongestRow = 1 << 16;
// A tile that is read across its rows is square, so that each cache line that it touches is used
// up.
constexpr int64_t kSquareTileSide = 64;
// Below this many elements times their cost, waking a thread costs more than it saves. On Zen 3,
// two threads draw level with one at 2^15 elements of x + y, and at 2^13 of tanh(erf(x) * y).
constexpr int64_t kMinParallelWork = 1 << 17;
// A routine also loads and stores its operands, where generated code has them in registers.
constexpr int kRoutineCost = 3;

int64_t in_cache_lines(int64_t bytes) { return (bytes + 63) / 64 * 64; }

// Whether the values go through the operation's register, rather than being read where they are.
bool is_computed(const Operation& operation) {
  if (operation.op == TENON_LOOP_LOAD) return operation.args[0] >= 0;
  return !operation.is_folded && operation.op != TENON_LOOP_CONSTANT &&
         operation.op != TENON_LOOP_WINDOW && operation.readers > 0;
}

bool uses_routine(const Operation& operation) {
  return (operation.is_arithmetic() || operation.op == TENON_LOOP_REDUCE) && !operation.is_folded &&
         operation.compiled.run == nullptr;
}

int64_t cost_of_a_point(const Schedule& schedule) {
  int64_t cost = 0;
  for (const Operation& operation : schedule.operations) {
    if (operation.per_row && operation.op != TENON_LOOP_REDUCE) continue;
    cost += operation.cost + (uses_routine(operation) ? kRoutineCost : 0);
  }
  return cost;
}

}  // namespace

Geometry::Geometry(const Schedule& schedule, const TenonLoopProgram& program, const int64_t* params,
                   int most_threads)
    : row_loop(program.rank - std::max(program.row_rank, 1)),
      column_loop(program.rank),
      steps(program.rank + 1, 1),
      task_loops(program.row_rank > 0 ? row_loop + 1 : column_loop + 1) {
  const auto values = [&](int64_t front, const TenonLoopParam* list) {
    if (list == nullptr) return Sizes();
    Sizes result(program.rank + 1, front);
    for (int loop = 0; loop < program.rank; ++loop) result[loop + 1] = params[list[loop]];
    return result;
  };
  extents = values(1, program.extents);
  for (const TenonLoopAccess* access : std::span(program.accesses, program.num_accesses)) {
    accesses.push_back({params[access->offset], values(0, access->strides),
                        values(0, access->begin), values(1, access->end)});
  }
  for (const auto& [loop, cuts] : {std::pair(row_loop, &row_cuts), {column_loop, &column_cuts}}) {
    for (const Access& access : accesses) {
      if (!access.begin.empty()) cuts->insert(cuts->end(), {access.begin[loop], access.end[loop]});
    }
    std::erase_if(*cuts,
                  [&, extent = extents[loop]](int64_t cut) { return cut <= 0 || cut >= extent; });
    std::ranges::sort(*cuts);
  }

  // All the threads or one: OpenMP rebuilds its pool whenever the size of the team changes.
  if (plugin::product(extents) * cost_of_a_point(schedule) >= kMinParallelWork)
    threads = most_threads;
  choose_tile(schedule);
  for (int loop = 0; loop < task_loops; ++loop)
    num_tasks *= (extents[loop] + steps[loop] - 1) / steps[loop];
  if (num_tasks < 2) threads = 1;
  row_is_one_tile =
      program.row_rank == 1 && steps[column_loop] >= extents[column_loop] && column_cuts.empty();
  place_registers(schedule);
}

void Geometry::choose_tile(const Schedule& schedule) {
  const bool reads_across = std::ranges::any_of(accesses, [&](const Access& access) {
    return access.strides[row_loop] == 1 && access.strides[column_loop] > 1;
  });
  // What is stored is computed in the output itself. A row that is reduced is read again.
  int64_t in_cache = 1 - std::ssize(schedule.stores) + (schedule.reductions.empty() ? 0 : 1) +
                     (reads_across ? 1 : 0);
  for (const Operation& operation : schedule.operations)
    in_cache += !operation.per_row && is_computed(operation) ? 1 : 0;
  int64_t size = kLargestTile / std::max<int64_t>(in_cache, 1);
  if (threads > 1) size = std::min(size, plugin::product(extents) / (4 * threads));
  size = std::max(size / kSmallestTile, int64_t{1}) * kSmallestTile;

  int64_t widest = schedule.reductions.empty() ? size : kLongestRow;
  if (reads_across) widest = size / std::clamp<int64_t>(extents[row_loop], 1, kSquareTileSide);
  steps[column_loop] = std::clamp<int64_t>(extents[column_loop], 1, widest);
  steps[row_loop] = std::max<int64_t>(std::min(size / steps[column_loop], extents[row_loop]), 1);
}

void Geometry::place_registers(const Schedule& schedule) {
  const std::vector<Operation>& operations = schedule.operations;
  // An operand of generated code is copied if it does not have the layout that the code expects.
  std::vector<bool> is_streamed(operations.size());
  for (const Operation& operation : operations) {
    for (const int operand : operation.compiled.operands) is_streamed[operand] = true;
  }
  const int64_t points = steps[row_loop] * steps[column_loop];
  for (size_t i = 0; i < operations.size(); ++i) {
    registers.push_back(scratch_size);
    if (!is_streamed[i] && !is_computed(operations[i])) continue;
    scratch_size +=
        in_cache_lines((operations[i].per_row ? steps[row_loop] : points) * operations[i].width);
  }
  temporaries = scratch_size;
  if (std::ranges::any_of(operations, uses_routine)) temporary_bytes = in_cache_lines(points * 8);
  scratch_size += 3 * temporary_bytes;
}

}  // namespace tenon::cpu
