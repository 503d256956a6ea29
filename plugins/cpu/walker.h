// One thread's walk over its tiles.
//
// A value is computed when a store or a reduction asks for it, and kept for the rest of the tile.
// So of the two sides of a window only the one that counts is computed, and a load that needs no
// rearranging is read where it is.
#pragma once

#include <span>

#include "plugins/cpu/geometry.h"
#include "plugins/cpu/tiles.h"
#include "tenon/plugin/call.h"

namespace tenon::cpu {

class Walker {
 public:
  static int64_t scratch_size(const Schedule& schedule, const Geometry& geometry);

  Walker(const Schedule& schedule, const Geometry& geometry, const plugin::Call& call,
         std::byte* scratch);

  void run(int64_t first_task, int64_t end_task);

 private:
  struct State {
    TileView view;
    int64_t moment;  // of the tile or the rows that `view` is for
  };

  void run_rows();
  template <typename Body>
  void for_each_tile(const Body& body);
  bool advance(int first, int end);
  int64_t span_at(int loop, int64_t end, const Geometry::Sizes& cuts) const;

  // A value may be computed straight into `target`, if nothing else reads it.
  TileView view(int index, const TileView* target = nullptr);
  TileView compute(int index, const TileView* target);
  void reduce(int index);
  void store(const Operation& operation);
  void run_compiled(const Operation& operation, TileView result);
  std::array<const void*, 3> dense_operands(const Operation& operation, int64_t columns);
  void write_positions(const Operation& operation, TileView result) const;
  void write_offsets(const Operation& operation, TileView result);

  TileView own_register(int index) const;
  int64_t columns_of(const Operation& operation) const { return operation.per_row ? 1 : columns_; }
  bool is_dense(TileView view, int64_t columns) const;
  bool is_inside(const Operation& operation) const;
  int64_t position_of(const Geometry::Access& access) const;
  TileView view_in(const plugin::Operand& tensor, const Operation& operation) const;

  const Schedule& schedule_;
  const Geometry& geometry_;
  const plugin::Call& call_;
  std::byte* scratch_;
  std::span<State> states_;  // by operation
  Stream* streams_;
  std::span<int64_t> counters_;  // at the tile's first element
  int64_t rows_ = 0;
  int64_t columns_ = 0;
  int64_t rows_moment_ = 0;
  int64_t tile_moment_ = 0;
};

}  // namespace tenon::cpu
