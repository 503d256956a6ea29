#include "plugins/cpu/walker.h"

#include <algorithm>

namespace tenon::cpu {
namespace {

// Views are never written through, except those of outputs and registers.
TileView uniform(const int64_t& value) {
  return {reinterpret_cast<std::byte*>(const_cast<int64_t*>(&value)), 0, 0};
}

}  // namespace

// The registers, and then the walker's own lists, in whole cache lines.
int64_t Walker::scratch_size(const Schedule& schedule, const Geometry& geometry) {
  const size_t lists = schedule.operations.size() * (sizeof(State) + sizeof(Stream)) +
                       geometry.extents.size() * sizeof(int64_t);
  return geometry.scratch_size + static_cast<int64_t>(lists + 63) / 64 * 64;
}

Walker::Walker(const Schedule& schedule, const Geometry& geometry, const plugin::Call& call,
               std::byte* scratch)
    : schedule_(schedule),
      geometry_(geometry),
      call_(call),
      scratch_(scratch),
      states_(reinterpret_cast<State*>(scratch + geometry.scratch_size),
              schedule.operations.size()),
      streams_(reinterpret_cast<Stream*>(states_.data() + states_.size())),
      counters_(reinterpret_cast<int64_t*>(streams_ + states_.size()), geometry.extents.size()) {
  for (State& state : states_) state.moment = 0;
  std::ranges::fill(counters_, 0);
}

void Walker::run(int64_t first_task, int64_t end_task) {
  int64_t rest = first_task;
  for (int loop = geometry_.task_loops; loop-- > 0 && rest > 0;) {
    const int64_t count =
        (geometry_.extents[loop] + geometry_.steps[loop] - 1) / geometry_.steps[loop];
    counters_[loop] = rest % count * geometry_.steps[loop];
    rest /= count;
  }
  const int loop = geometry_.row_loop;
  for (int64_t task = first_task; task < end_task; ++task) {
    const int64_t first = counters_[loop];
    const int64_t end = std::min(first + geometry_.steps[loop], geometry_.extents[loop]);
    for (; counters_[loop] < end; counters_[loop] += rows_) {
      rows_ = span_at(loop, end, geometry_.row_cuts);
      run_rows();
    }
    counters_[loop] = first;
    advance(0, geometry_.task_loops);
  }
}

void Walker::run_rows() {
  rows_moment_ = ++tile_moment_;
  for (const int index : schedule_.reductions) reduce(index);
  for (const int index : schedule_.row_stores) store(schedule_.operations[index]);
  if (schedule_.stores.empty()) return;
  for_each_tile([&] {
    for (const int index : schedule_.stores) store(schedule_.operations[index]);
  });
}

// Along whole rows if any are reduced, and otherwise along the task's stretch of them.
template <typename Body>
void Walker::for_each_tile(const Body& body) {
  const int loop = geometry_.column_loop;
  const int64_t first = counters_[loop];
  int64_t end = geometry_.extents[loop];
  if (loop < geometry_.task_loops) end = std::min(end, first + geometry_.steps[loop]);
  for (int middle = geometry_.row_loop + 1; middle < loop; ++middle) {
    if (geometry_.extents[middle] == 0) return;
  }
  do {
    for (; counters_[loop] < end; counters_[loop] += columns_) {
      columns_ = span_at(loop, end, geometry_.column_cuts);
      if (!geometry_.row_is_one_tile) ++tile_moment_;
      body();
    }
    counters_[loop] = first;
  } while (advance(geometry_.row_loop + 1, loop));
}

// Steps the loops from `first` up to `end` to their next tile. False when they start over.
bool Walker::advance(int first, int end) {
  for (int loop = end; loop-- > first;) {
    counters_[loop] += geometry_.steps[loop];
    if (counters_[loop] < geometry_.extents[loop]) return true;
    counters_[loop] = 0;
  }
  return false;
}

int64_t Walker::span_at(int loop, int64_t end, const Geometry::Sizes& cuts) const {
  const auto cut = std::ranges::upper_bound(cuts, counters_[loop]);
  if (cut != cuts.end()) end = std::min(end, *cut);
  return std::min(geometry_.steps[loop], end - counters_[loop]);
}

TileView Walker::view(int index, const TileView* target) {
  const Operation& operation = schedule_.operations[index];
  const int64_t now = operation.per_row ? rows_moment_ : tile_moment_;
  State& state = states_[index];
  if (state.moment != now) {
    state = {compute(index, operation.readers == 1 && !operation.per_row ? target : nullptr), now};
  }
  return state.view;
}

TileView Walker::compute(int index, const TileView* target) {
  static constexpr int64_t kZero = 0;
  const Operation& operation = schedule_.operations[index];
  const int64_t columns = columns_of(operation);
  TileView result = own_register(index);
  switch (operation.op) {
    case TENON_LOOP_CONSTANT:
      return uniform(operation.immediate);
    case TENON_LOOP_POSITION:
      write_positions(operation, result);
      return result;
    case TENON_LOOP_INDEX:
      write_offsets(operation, result);
      return result;
    case TENON_LOOP_WINDOW:
      // Without recursion: a Concat is a chain as long as its list of operands.
      while (schedule_.operations[index].op == TENON_LOOP_WINDOW) {
        const Operation& window = schedule_.operations[index];
        if (window.readers > 1) target = nullptr;
        index = window.args[is_inside(window) ? 0 : 1];
      }
      return view(index, target);
    case TENON_LOOP_LOAD: {
      if (!is_inside(operation)) return uniform(kZero);
      const TileView source = view_in(call_.input(operation.immediate), operation);
      if (operation.args[0] < 0) return source;
      if (target != nullptr) result = *target;
      gather_tile(operation.width, source, view(operation.args[0]), result, rows_, columns);
      return result;
    }
    default:
      break;
  }
  if (operation.compiled.run != nullptr) {
    if (target != nullptr && (target->column_stride == 1 || columns == 1)) result = *target;
    run_compiled(operation, result);
  } else {
    if (target != nullptr && is_dense(*target, columns)) result = *target;
    operation.routine(dense_operands(operation, columns).data(), result.data, rows_ * columns);
  }
  return result;
}

void Walker::reduce(int index) {
  const Operation& operation = schedule_.operations[index];
  const TileView totals = own_register(index);
  operation.reduction.start(totals.data, rows_);
  for_each_tile([&] {
    if (operation.compiled.run != nullptr) return run_compiled(operation, totals);
    operation.reduction.add(dense_operands(operation, columns_)[0], rows_, columns_, totals.data);
  });
  states_[index] = {totals, rows_moment_};
}

void Walker::store(const Operation& operation) {
  const TileView output = view_in(call_.output(operation.immediate), operation);
  const TileView values = view(operation.args[0], &output);
  if (values.data == output.data) return;
  copy_tile(operation.width, values, output, rows_,
            operation.op == TENON_LOOP_STORE ? columns_ : 1);
}

void Walker::run_compiled(const Operation& operation, TileView result) {
  const Compiled& compiled = operation.compiled;
  // First, since computing one may use the streams.
  for (const int operand : compiled.operands) view(operand);

  // The values of a per-row operation lie along one row of the code's.
  const bool reduces = operation.op == TENON_LOOP_REDUCE;
  const bool is_per_row = operation.per_row && !reduces;
  bool is_one_run = !reduces && (is_per_row || is_dense(result, columns_));
  Stream* stream = streams_;
  *stream++ = {result.data, result.row_stride * operation.width};
  for (const int index : compiled.operands) {
    const Operation& operand = schedule_.operations[index];
    TileView& values = states_[index].view;
    const bool fits = is_per_row ? is_dense(values, 1)
                                 : operand.per_row || values.column_stride == 1 || columns_ == 1;
    if (!fits) {
      copy_tile(operand.width, values, own_register(index), rows_, columns_of(operand));
      values = own_register(index);
    }
    if (!is_per_row)
      is_one_run =
          is_one_run && (operand.per_row ? values.row_stride == 0 : is_dense(values, columns_));
    *stream++ = {values.data, values.row_stride * operand.width};
  }
  if (is_one_run) return compiled.run(1, rows_ * columns_of(operation), streams_);
  compiled.run(rows_, columns_, streams_);
}

std::array<const void*, 3> Walker::dense_operands(const Operation& operation, int64_t columns) {
  // First, since computing one may use the temporaries.
  std::array<TileView, 3> views{};
  size_t count = 0;
  for (; count < views.size() && operation.args[count] >= 0; ++count)
    views[count] = view(operation.args[count]);
  std::array<const void*, 3> operands{};
  for (size_t k = 0; k < count; ++k) {
    operands[k] = views[k].data;
    if (is_dense(views[k], columns)) continue;
    std::byte* const copy = scratch_ + geometry_.temporaries + k * geometry_.temporary_bytes;
    copy_tile(schedule_.operations[operation.args[k]].width, views[k], {copy, columns, 1}, rows_,
              columns);
    operands[k] = copy;
  }
  return operands;
}

void Walker::write_positions(const Operation& operation, TileView result) const {
  const Geometry::Access& access = geometry_.accesses[operation.access];
  const int64_t first = position_of(access);
  const int64_t step = access.strides[geometry_.column_loop];
  auto* out = reinterpret_cast<int64_t*>(result.data);
  for (int64_t row = 0; row < rows_; ++row) {
    const int64_t start = first + row * access.strides[geometry_.row_loop];
    for (int64_t i = 0; i < result.row_stride; ++i) *out++ = start + i * step;
  }
}

void Walker::write_offsets(const Operation& operation, TileView result) {
  const int64_t size = call_.node().loop_params[operation.immediate];
  const int64_t stride = call_.node().loop_params[operation.immediate + 1];
  const TileView indices = view(operation.args[0]);
  auto* out = reinterpret_cast<int64_t*>(result.data);
  for (int64_t row = 0; row < rows_; ++row) {
    const int64_t* line = reinterpret_cast<const int64_t*>(indices.data) + row * indices.row_stride;
    for (int64_t i = 0; i < result.row_stride; ++i) {
      const int64_t index = line[i * indices.column_stride];
      *out++ = plugin::checked_index(index, size) * stride;
    }
  }
}

TileView Walker::own_register(int index) const {
  std::byte* const data = scratch_ + geometry_.registers[index];
  return schedule_.operations[index].per_row ? TileView{data, 1, 0} : TileView{data, columns_, 1};
}

bool Walker::is_dense(TileView view, int64_t columns) const {
  return (columns == 1 || view.column_stride == 1) && (rows_ == 1 || view.row_stride == columns);
}

bool Walker::is_inside(const Operation& operation) const {
  const Geometry::Access& access = geometry_.accesses[operation.access];
  // A per-row operation's window is open along the row, which may be empty.
  const size_t loops = std::min<size_t>(
      access.begin.size(), operation.per_row ? geometry_.row_loop + 1 : counters_.size());
  for (size_t loop = 0; loop < loops; ++loop) {
    if (counters_[loop] < access.begin[loop] || counters_[loop] >= access.end[loop]) return false;
  }
  return true;
}

int64_t Walker::position_of(const Geometry::Access& access) const {
  int64_t position = access.offset;
  for (size_t loop = 0; loop < counters_.size(); ++loop)
    position += access.strides[loop] * counters_[loop];
  return position;
}

TileView Walker::view_in(const plugin::Operand& tensor, const Operation& operation) const {
  const Geometry::Access& access = geometry_.accesses[operation.access];
  return {tensor.data<std::byte>() + position_of(access) * operation.width,
          access.strides[geometry_.row_loop], access.strides[geometry_.column_loop]};
}

}  // namespace tenon::cpu
