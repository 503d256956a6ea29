#include "core/loops/region.h"

#include <algorithm>

#include "core/graph/analysis.h"
#include "core/loops/loop_program.h"
#include "core/ops/op_def.h"

namespace tenon {
namespace {

// A member is computed once for each map, so this bounds the work that fusing can add.
constexpr size_t kMaxEvaluations = 2;

bool is_costly(const Node& node) {
  const std::optional<TenonLoopOp> op = arithmetic_op(node.op->name);
  if (!op) return node.op->decompose != nullptr;
  return (*op >= TENON_LOOP_SQRT && *op <= TENON_LOOP_COS) ||
         (*op >= TENON_LOOP_DIV && *op <= TENON_LOOP_POW);
}

bool can_fault(const Node& node) {
  const Value result = node.output();
  if (result.is("Gather")) return true;
  return (result.is("Div") || result.is("Rem")) && !is_floating(result.dtype()) &&
         scalar_literal(node.inputs[1]).value_or(0) == 0;
}

}  // namespace

bool has_loop_form(const Node& node) {
  if (!node.op->has(kElementwise)) return has_index_rule(node);
  return node.op->decompose != nullptr || arithmetic_op(node.op->name);
}

Region::Region(const Node& root, ShapeOf shape_of)
    : shape_of_(std::move(shape_of)),
      root_shape_(shape_of_(root.output())),
      extents_(root_shape_),
      row_begin_(static_cast<int>(extents_.size())) {
  // Each axis has a loop of its own, so this cannot fail.
  try_add(root, true);
}

bool Region::reads(Value value) const { return requests_.contains(viewed(value).id()); }

bool Region::try_add(const Node& node, bool is_output) {
  const Value value = node.output();
  const auto requested = requests_.find(value.id());
  if (wanted_in_memory_.contains(value.id())) return false;
  if (requested == requests_.end() && shape_of_(value) != root_shape_) return false;
  const std::vector maps =
      requested != requests_.end() ? requested->second : std::vector{root_map()};
  if (maps.size() > (value.is("Reduce") ? 1 : kMaxEvaluations)) return false;

  const auto stored =
      std::ranges::find_if(maps, [&](const IndexMap& map) { return can_store(map); });
  if (is_output && stored == maps.end()) return false;
  Member member{&node};
  for (const IndexMap& map : maps) {
    auto operands = is_worth_fusing(node, map) ? operand_maps(node, map, shape_of_) : std::nullopt;
    if (!operands || (value.is("Reduce") && !run_along_row(node, operands->front()))) return false;
    member.evaluations.push_back({map, *std::move(operands)});
  }
  if (can_fault(node)) faulting_ = &node;
  request_operands(member);
  members_.push_back(std::move(member));
  if (is_output) outputs_.push_back({value, *stored});
  return true;
}

IndexMap Region::root_map() const {
  IndexMap map;
  for (int loop = 0; loop < std::ssize(root_shape_); ++loop)
    map.axes.push_back(Index::of_loop(loop));
  return map;
}

bool Region::is_worth_fusing(const Node& node, const IndexMap& map) const {
  if (members_.empty()) return true;
  // A fault must be met exactly when the node on its own would meet it.
  const bool faults = can_fault(node);
  if (faults && (faulting_ != nullptr || !map.is_exact)) return false;
  bool has_skipped = false;
  for (int loop = 0; loop < std::ssize(extents_); ++loop) {
    if (skips(map, loop)) {
      if (faults && extents_[loop].lower_bound() < 1) return false;
      has_skipped = true;
    } else if (has_skipped && extents_[loop] != 1 && is_costly(node)) {
      return false;  // each turn of the skipped loop would compute all of it again
    }
  }
  return true;
}

// Once at each point, or once in each row.
bool Region::can_store(const IndexMap& map) const {
  int skipped_in_row = 0;
  int used_in_row = 0;
  for (int loop = 0; loop < std::ssize(extents_); ++loop) {
    if (loop < row_begin_ && skips(map, loop)) return false;
    if (loop >= row_begin_ && extents_[loop] != 1)
      ++(map.uses(loop) ? used_in_row : skipped_in_row);
  }
  return map.is_exact && (skipped_in_row == 0 || used_in_row == 0);
}

// Gives the reduced axes the loops of the row. The first reduction makes the row: of the innermost
// loops that its result skips, or else of new ones.
bool Region::run_along_row(const Node& reduce, IndexMap& operand) {
  const Shape shape = shape_of_(reduce.inputs[0]);
  Ints axes = reduce.attr<Ints>("axes");
  std::erase_if(axes, [&](int64_t axis) { return shape[axis] == 1; });
  if (axes.empty()) return true;
  Ints skipped;
  for (int loop = 0; loop < std::ssize(extents_); ++loop) {
    if (skips(operand, loop)) {
      skipped.push_back(loop);
    } else if (!skipped.empty() && extents_[loop] != 1) {
      return false;
    }
  }
  if (!operand.is_exact) return false;
  if (skipped.empty() && !has_row_) {
    skipped = axis_range(std::ssize(extents_), std::ssize(extents_) + std::ssize(axes));
    extents_ = concatenated(extents_, permuted(shape, axes));
  }
  if (permuted(extents_, skipped) != permuted(shape, axes) ||
      (has_row_ && skipped[0] != row_begin_))
    return false;
  has_row_ = true;
  row_begin_ = static_cast<int>(skipped[0]);
  for (size_t i = 0; i < axes.size(); ++i)
    operand.axes[axes[i]] = Index::of_loop(static_cast<int>(skipped[i]));
  return true;
}

void Region::request_operands(const Member& member) {
  const Node& node = *member.node;
  for (const Evaluation& evaluation : member.evaluations) {
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const Value source = viewed(node.inputs[i]);
      std::vector<IndexMap>& maps = requests_[source.id()];
      const auto map =
          through_reshape(evaluation.operands[i], shape_of_(node.inputs[i]), shape_of_(source));
      if (!map || (i == 0 && node.output().is("Gather"))) {
        wanted_in_memory_.insert(source.id());
      } else if (maps.size() <= kMaxEvaluations && std::ranges::count(maps, *map) == 0) {
        maps.push_back(*map);
      }
    }
  }
}

}  // namespace tenon
