#include "core/loops/index_map.h"

#include <algorithm>
#include <string>

#include "core/ops/op_def.h"

namespace tenon {
namespace {

using Maps = std::optional<std::vector<IndexMap>>;

// The axes of `result` from `first` on, for an operand whose axes of size 1 may be stretched.
IndexMap aligned(const IndexMap& result, const Shape& shape, int64_t first) {
  IndexMap map{{}, result.window, result.is_exact};
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    map.axes.push_back(shape[axis] == 1 ? Index() : result.axes[first + axis]);
  }
  return map;
}

Maps broadcast_maps(const Node& node, const IndexMap& result, const ShapeOf& /*shape_of*/) {
  std::vector<IndexMap> maps;
  for (const Value input : node.inputs) {
    maps.push_back(aligned(result, input.shape(), std::ssize(result.axes) - input.rank()));
  }
  return maps;
}

Maps transpose_maps(const Node& node, const IndexMap& result, const ShapeOf& /*shape_of*/) {
  IndexMap map = result;
  map.axes = permuted(result.axes, inverse_permutation(node.attr<Ints>("perm")));
  return {{map}};
}

Maps slice_maps(const Node& node, const IndexMap& result, const ShapeOf& /*shape_of*/) {
  IndexMap map{{}, result.window, false};
  for (size_t axis = 0; axis < result.axes.size(); ++axis) {
    Index& index = map.axes.emplace_back(Index{node.attr<Shape>("starts")[axis]});
    index.add(result.axes[axis], node.attr<Ints>("steps")[axis]);
  }
  return {{map}};
}

// Makes it the map of an operand that fills `size` elements of an axis, from `corner` on.
bool place(IndexMap& map, int64_t axis, const Dim& corner, const Dim& size) {
  Index& index = map.axes[axis];
  if (index.steps.size() != 1 || index.steps.begin()->second != 1) return false;
  index.offset = index.offset - corner;
  const Dim begin = -index.offset;
  const auto [entry, is_new] =
      map.window.try_emplace(index.steps.begin()->first, begin, begin + size);
  auto& [low, high] = entry->second;
  if (!is_new) entry->second = {max(low, begin), min(high, begin + size)};
  map.is_exact = false;
  return true;
}

Maps pad_maps(const Node& node, const IndexMap& result, const ShapeOf& shape_of) {
  const auto& low = node.attr<Shape>("low");
  const Shape shape = shape_of(node.inputs[0]);
  IndexMap map = result;
  for (int64_t axis = 0; axis < std::ssize(low); ++axis) {
    const bool is_padded = low[axis] != 0 || node.attr<Shape>("high")[axis] != 0;
    if (is_padded && !place(map, axis, low[axis], shape[axis])) return std::nullopt;
  }
  return {{map, {{}, result.window, false}}};
}

Maps concat_maps(const Node& node, const IndexMap& result, const ShapeOf& shape_of) {
  const auto axis = node.attr<int64_t>("axis");
  std::vector<IndexMap> maps(node.inputs.size(), result);
  Dim corner = 0;
  for (size_t i = 0; i < maps.size(); ++i) {
    const Dim size = shape_of(node.inputs[i])[axis];
    if (!place(maps[i], axis, corner, size)) return std::nullopt;
    corner = corner + size;
  }
  return maps;
}

Maps gather_maps(const Node& node, const IndexMap& result, const ShapeOf& /*shape_of*/) {
  const auto axis = node.attr<int64_t>("axis");
  IndexMap data{result.axes, result.window, false};
  const auto first = data.axes.begin() + axis;
  data.axes.emplace(data.axes.erase(first, first + node.inputs[1].rank()));
  return {{data, aligned(result, node.inputs[1].shape(), axis)}};
}

Maps reduce_maps(const Node& node, const IndexMap& result, const ShapeOf& /*shape_of*/) {
  return {{aligned(result, node.types[0].shape, 0)}};
}

const auto& index_rules() {
  using Rule = Maps (*)(const Node&, const IndexMap&, const ShapeOf&);
  static const auto* const rules = new std::map<std::string, Rule>{{"Broadcast", broadcast_maps},
                                                                   {"Concat", concat_maps},
                                                                   {"Gather", gather_maps},
                                                                   {"Iota", broadcast_maps},
                                                                   {"Pad", pad_maps},
                                                                   {"Reduce", reduce_maps},
                                                                   {"Slice", slice_maps},
                                                                   {"Transpose", transpose_maps}};
  return *rules;
}

}  // namespace

void Index::add(const Index& other, const Dim& factor) {
  if (other.offset != 0) offset = offset + other.offset * factor;
  for (const auto& [loop, step] : other.steps) {
    const Dim scaled = step == 1 ? factor : step * factor;
    const auto [entry, is_new] = steps.try_emplace(loop, scaled);
    if (!is_new) entry->second = entry->second + scaled;
  }
}

bool IndexMap::uses(int loop) const {
  return std::ranges::any_of(axes, [&](const Index& index) { return index.steps.contains(loop); });
}

Index IndexMap::position(const Shape& shape) const {
  Index total;
  Dim stride = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] == 1) continue;
    total.add(axes[axis], stride);
    if (axis > 0) stride = stride * shape[axis];
  }
  return total;
}

bool has_index_rule(const Node& node) { return index_rules().contains(node.op->name); }

Maps operand_maps(const Node& node, const IndexMap& result, const ShapeOf& shape_of) {
  const auto rule = node.op->has(kElementwise) ? broadcast_maps : index_rules().at(node.op->name);
  return rule(node, result, shape_of);
}

std::optional<IndexMap> through_reshape(const IndexMap& map, const Shape& view,
                                        const Shape& source) {
  if (view == source) return map;
  IndexMap behind{{}, map.window, map.is_exact};
  size_t next = 0;
  for (const Dim& size : source) {
    Index index;
    for (Dim covered = 1; covered != size; ++next) {
      if (next == view.size()) return std::nullopt;
      if (view[next] == 1) continue;
      Index finer = map.axes[next];
      finer.add(index, view[next]);
      index = std::move(finer);
      covered = covered * view[next];
    }
    behind.axes.push_back(std::move(index));
  }
  const bool is_whole =
      std::all_of(view.begin() + next, view.end(), [](const Dim& dim) { return dim == 1; });
  return is_whole ? std::optional(behind) : std::nullopt;
}

}  // namespace tenon
