// Runs loop programs a tile at a time, so that what an operation writes is still in the first-level
// cache when the next one reads it.
#include <algorithm>
#include <span>

#include "plugins/cpu/kernels.h"
#include "plugins/cpu/schedule.h"
#include "plugins/cpu/threads.h"
#include "plugins/cpu/tiles.h"

namespace tenon::cpu {
namespace {

constexpr int64_t kTileSize = 1024;
constexpr int64_t kRegisterBytes = kTileSize * sizeof(int64_t);
// A tile that is read across its rows is square, so that each cache line that it touches is used
// up.
constexpr int64_t kSquareTileSide = 32;
// Below this many elements times operations, waking a thread costs more than it saves.
constexpr int64_t kMinParallelWork = 1 << 15;

using Sizes = std::vector<int64_t>;

// The loops with their values for one shape. A loop of one step is put in front, so that there is
// always one that counts the rows of a tile.
struct Geometry {
  struct Access {
    int64_t offset;
    Sizes strides;
    Sizes begin;  // both empty if there is no window
    Sizes end;
  };

  Geometry(const TenonLoopProgram& program, const int64_t* params);

  Sizes extents;
  std::vector<Access> accesses;
  int row_loop;     // those after it make up a row
  int column_loop;  // the last
  Sizes steps;      // how far each loop advances from one tile to the next
  int task_loops;   // the loops that threads share out
  int64_t num_tasks = 1;
};

Geometry::Geometry(const TenonLoopProgram& program, const int64_t* params)
    : row_loop(program.rank - std::max(program.row_rank, 1)),
      column_loop(program.rank),
      steps(program.rank + 1, 1),
      task_loops(program.row_rank > 0 ? row_loop + 1 : column_loop + 1) {
  const auto values = [&](int64_t front, const TenonLoopParam* list) {
    if (list == nullptr) return Sizes();
    Sizes result = {front};
    for (const TenonLoopParam param : std::span(list, program.rank))
      result.push_back(params[param]);
    return result;
  };
  extents = values(1, program.extents);
  bool reads_across = false;
  for (const TenonLoopAccess* access : std::span(program.accesses, program.num_accesses)) {
    accesses.push_back({params[access->offset], values(0, access->strides),
                        values(0, access->begin), values(1, access->end)});
    const Sizes& strides = accesses.back().strides;
    reads_across = reads_across || (strides[row_loop] == 1 && strides[column_loop] > 1);
  }
  const int64_t widest =
      reads_across ? kTileSize / std::clamp<int64_t>(extents[row_loop], 1, kSquareTileSide)
                   : kTileSize;
  steps[column_loop] = std::clamp<int64_t>(extents[column_loop], 1, widest);
  steps[row_loop] = kTileSize / steps[column_loop];
  for (int loop = 0; loop < task_loops; ++loop)
    num_tasks *= (extents[loop] + steps[loop] - 1) / steps[loop];
}

// One thread's walk over its tiles.
class Walker {
 public:
  // The registers, and then the walker's own lists, in whole cache lines.
  static int64_t scratch_size(const Schedule& schedule, const Geometry& geometry) {
    const int64_t operations = std::ssize(schedule.operations);
    return operations * kRegisterBytes + (operations + std::ssize(geometry.extents) + 7) / 8 * 64;
  }

  Walker(const Schedule& schedule, const Geometry& geometry, const Call& call, std::byte* scratch)
      : schedule_(schedule),
        geometry_(geometry),
        call_(call),
        registers_(scratch),
        values_(
            reinterpret_cast<std::byte**>(scratch + schedule.operations.size() * kRegisterBytes)),
        counters_(reinterpret_cast<int64_t*>(values_ + schedule.operations.size()),
                  geometry.extents.size()) {
    std::ranges::fill(counters_, 0);
  }

  void run(int64_t first_task, int64_t end_task) {
    int64_t rest = first_task;
    for (int loop = geometry_.task_loops; loop-- > 0;) {
      const int64_t count =
          (geometry_.extents[loop] + geometry_.steps[loop] - 1) / geometry_.steps[loop];
      counters_[loop] = rest % count * geometry_.steps[loop];
      rest /= count;
    }
    for (int64_t task = first_task; task < end_task; ++task) {
      rows_ = span_of(geometry_.row_loop);
      for (const Pass& pass : schedule_.reductions) {
        values_[pass.back()] = own_register(pass.back());
        schedule_.operations[pass.back()].reduction.start(values_[pass.back()], rows_);
        run_along_rows(pass);
      }
      run_pass(schedule_.row_stores);
      run_along_rows(schedule_.stores);
      advance(0, geometry_.task_loops);
    }
  }

 private:
  int64_t span_of(int loop) const {
    return std::min(geometry_.steps[loop], geometry_.extents[loop] - counters_[loop]);
  }
  std::byte* own_register(int index) const { return registers_ + index * kRegisterBytes; }

  // Steps the loops from `first` up to `end` to their next tile. False when they start over.
  bool advance(int first, int end) {
    for (int loop = end; loop-- > first;) {
      counters_[loop] += geometry_.steps[loop];
      if (counters_[loop] < geometry_.extents[loop]) return true;
      counters_[loop] = 0;
    }
    return false;
  }

  void run_along_rows(const Pass& pass) {
    if (pass.empty() || std::ranges::count(geometry_.extents, 0) > 0) return;
    do {
      columns_ = span_of(geometry_.column_loop);
      run_pass(pass);
    } while (advance(geometry_.task_loops, geometry_.column_loop + 1));
  }

  void run_pass(const Pass& pass) {
    // What feeds a last store is computed in the output itself, if the tile is one piece there.
    int direct = -1;
    std::byte* output = nullptr;
    if (pass.size() > 1 && schedule_.operations[pass.back()].args[0] == pass[pass.size() - 2]) {
      const Operation& last = schedule_.operations[pass.back()];
      if (last.op == TENON_LOOP_STORE) {
        const TileView view = view_of(last, call_.output(last.immediate));
        output = view.data;
        if (is_dense(view, columns_)) direct = last.args[0];
      }
    }
    for (const int index : pass) execute(index, index == direct ? output : own_register(index));
  }

  bool is_dense(TileView view, int64_t columns) const {
    return (columns == 1 || view.column_stride == 1) && (rows_ == 1 || view.row_stride == columns);
  }

  int64_t position_of(const Geometry::Access& access) const {
    int64_t position = access.offset;
    for (size_t loop = 0; loop < counters_.size(); ++loop)
      position += access.strides[loop] * counters_[loop];
    return position;
  }

  // The tile in a tensor, from its element (row, column) on.
  TileView view_of(const Operation& operation, const Operand& tensor, int64_t row = 0,
                   int64_t column = 0) const {
    const Geometry::Access& access = geometry_.accesses[operation.access];
    const int64_t row_stride = access.strides[geometry_.row_loop];
    const int64_t column_stride = access.strides[geometry_.column_loop];
    const int64_t position = position_of(access) + row * row_stride + column * column_stride;
    return {tensor.data<std::byte>() + position * operation.width, row_stride, column_stride};
  }

  // The register of an operation, as a whole tile.
  TileView view_of(int index) const {
    return schedule_.operations[index].per_row ? TileView{values_[index], 1, 0}
                                               : TileView{values_[index], columns_, 1};
  }

  // Leaves the result at `target`, or points the register at where it already is.
  void execute(int index, std::byte* target) {
    const Operation& operation = schedule_.operations[index];
    const int64_t columns = operation.per_row ? 1 : columns_;
    const TileView result{target, columns, 1};
    const int arg = operation.args[0];
    values_[index] = target;
    switch (operation.op) {
      case TENON_LOOP_CONSTANT: {
        int64_t bytes = operation.immediate;
        return copy_tile(operation.width, {reinterpret_cast<std::byte*>(&bytes), 0, 0}, result,
                         rows_, columns);
      }
      case Operation::kSpread:
        return copy_tile(operation.width, view_of(arg), result, rows_, columns);
      case TENON_LOOP_POSITION:
        return write_positions(geometry_.accesses[operation.access], result);
      case TENON_LOOP_LOAD:
        values_[index] = load(operation, result);
        return;
      case TENON_LOOP_INDEX:
        return write_offsets(operation, result);
      case TENON_LOOP_REDUCE:
        return operation.reduction.add(values_[arg], rows_, columns_, target);
      case TENON_LOOP_STORE:
      case TENON_LOOP_STORE_ROW: {
        const TileView output = view_of(operation, call_.output(operation.immediate));
        if (output.data != values_[arg])
          copy_tile(operation.width, view_of(arg), output, rows_, columns);
        return;
      }
      default: {
        std::array<const void*, 3> args{};
        for (size_t k = 0; k < args.size() && operation.args[k] >= 0; ++k)
          args[k] = values_[operation.args[k]];
        return operation.routine(args.data(), target, rows_ * columns);
      }
    }
  }

  void write_positions(const Geometry::Access& access, TileView result) const {
    auto* out = reinterpret_cast<int64_t*>(result.data);
    for (int64_t row = 0; row < rows_; ++row) {
      const int64_t start = position_of(access) + row * access.strides[geometry_.row_loop];
      for (int64_t i = 0; i < result.row_stride; ++i)
        *out++ = start + i * access.strides[geometry_.column_loop];
    }
  }

  void write_offsets(const Operation& operation, TileView result) const {
    const int64_t size = call_.node().loop_params[operation.immediate];
    const int64_t stride = call_.node().loop_params[operation.immediate + 1];
    auto* out = reinterpret_cast<int64_t*>(result.data);
    const auto* indices = reinterpret_cast<const int64_t*>(values_[operation.args[0]]);
    for (const int64_t index : std::span(indices, rows_ * result.row_stride)) {
      if (index < -size || index >= size) plugin::fail_index(index, size);
      *out++ = (index < 0 ? index + size : index) * stride;
    }
  }

  // The part of the tile's span of `loop` that is inside the window, counted from the tile's start.
  std::pair<int64_t, int64_t> window(const Geometry::Access& access, int loop, int64_t span) const {
    if (access.begin.empty()) return {0, span};
    return {std::max<int64_t>(access.begin[loop] - counters_[loop], 0),
            std::min(access.end[loop] - counters_[loop], span)};
  }

  std::byte* load(const Operation& operation, TileView result) const {
    const Geometry::Access& access = geometry_.accesses[operation.access];
    const int64_t columns = result.row_stride;
    const auto [top, bottom] = window(access, geometry_.row_loop, rows_);
    const auto [left, right] = window(access, geometry_.column_loop, columns);
    bool overlaps = top < bottom && left < right;
    for (int loop = 0; loop < geometry_.column_loop && !access.begin.empty(); ++loop) {
      const auto [begin, end] = window(access, loop, 1);
      overlaps = overlaps && (loop == geometry_.row_loop || begin < end);
    }
    if (!overlaps) return values_[operation.args[1]];

    const TileView source = view_of(operation, call_.input(operation.immediate), top, left);
    const bool whole = bottom - top == rows_ && right - left == columns;
    if (whole && operation.args[0] < 0 && is_dense(source, columns)) return source.data;
    if (!whole) copy_tile(operation.width, view_of(operation.args[1]), result, rows_, columns);
    const TileView part{result.data + (top * columns + left) * operation.width, columns, 1};
    if (operation.args[0] < 0) {
      copy_tile(operation.width, source, part, bottom - top, right - left);
    } else {
      TileView offsets = view_of(operation.args[0]);
      offsets.data += (top * offsets.row_stride + left * offsets.column_stride) * sizeof(int64_t);
      gather_tile(operation.width, source, offsets, part, bottom - top, right - left);
    }
    return result.data;
  }

  const Schedule& schedule_;
  const Geometry& geometry_;
  const Call& call_;
  std::byte* registers_;
  std::byte** values_;           // where each operation's result is
  std::span<int64_t> counters_;  // at the tile's first element
  int64_t rows_ = 0;
  int64_t columns_ = 0;
};

class Evaluator {
 public:
  static void accept(const Call& call) { (void)Schedule(*call.node().loop); }

  explicit Evaluator(const Call& call) : schedule_(*call.node().loop) {}

  Launch bind(const Call& call) const {
    Geometry geometry(*call.node().loop, call.node().loop_params);
    const int64_t operations = std::ssize(schedule_.operations);
    const bool parallel = geometry.num_tasks > 1 &&
                          plugin::product(geometry.extents) * operations >= kMinParallelWork;
    // All the threads or one: OpenMP rebuilds its pool whenever the size of the team changes.
    const int threads = parallel ? thread_count(call) : 1;
    const int64_t thread_bytes = Walker::scratch_size(schedule_, geometry);
    const auto run = [this, geometry = std::move(geometry), threads,
                      thread_bytes](const Call& step) {
      const auto walk = [&](int thread, int64_t begin, int64_t end) {
        Walker(schedule_, geometry, step,
               static_cast<std::byte*>(step.scratch()) + thread * thread_bytes)
            .run(begin, end);
      };
      parallel_for(threads, geometry.num_tasks, std::ref(walk));
    };
    return {run, static_cast<size_t>(threads * thread_bytes), vector_instruction_set()};
  }

 private:
  Schedule schedule_;
};

}  // namespace

void add_loop_kernel(Registrar& registrar) {
  registrar.add_kernel<Evaluator>({.op = TENON_OP_LOOP,
                                   .name = "loop_evaluator",
                                   .flags = TENON_KERNEL_EMPTY_INPUTS,
                                   .overwritable_inputs = ~uint64_t{0}});
}

}  // namespace tenon::cpu
