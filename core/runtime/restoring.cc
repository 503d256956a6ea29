#include "core/runtime/restoring.h"

#include <algorithm>

#include "core/error.h"
#include "core/graph/analysis.h"
#include "core/large_blocks.h"
#include "core/runtime/unscaler.h"
#include "core/tensor_parts.h"

namespace tenon {
namespace {

// Passes leave short chains. A long one only keeps its weight in memory.
constexpr int kMaxDepth = 8;

bool is_worth_following(Value value, int depth) {
  return depth < kMaxDepth && byte_size(value.dtype(), evaluate(value.shape())) >= kMinWeightBytes;
}

bool only_moves(Value value) {
  return (value.is("Transpose") || value.is("Concat")) && info(value.dtype()).bits >= 8;
}

bool is_moved_weight(Value value, int depth = 0) {
  value = viewed(value);
  if (weight_of(value) != nullptr) return true;
  return only_moves(value) && is_worth_following(value, depth) &&
         std::ranges::any_of(value.node().inputs,
                             [&](Value input) { return is_moved_weight(input, depth + 1); });
}

// The elements of an operand, as they lie in the result that it was moved to.
struct Placement {
  Ints shape;
  Ints strides;
  int64_t offset = 0;
};

Placement placement_of(const Node& node, size_t input) {
  const Ints strides = dense_strides(evaluate(node.types[0].shape));
  Placement placement{evaluate(node.inputs[input].shape()), strides};
  if (node.output().is("Transpose")) {
    const Ints& perm = node.attr<Ints>("perm");
    for (size_t axis = 0; axis < perm.size(); ++axis) placement.strides[perm[axis]] = strides[axis];
    return placement;
  }
  const int64_t axis = node.attr<int64_t>("axis");
  for (size_t i = 0; i < input; ++i)
    placement.offset += node.inputs[i].dim(axis).value() * strides[axis];
  return placement;
}

// The result outlives the graph, so it refers to none of it.
Restore before_move(const Node& node, size_t input, Restore restore) {
  const DType dtype = node.types[0].dtype;
  return [dtype, size = byte_size(dtype, evaluate(node.types[0].shape)),
          place = placement_of(node, input), restore = std::move(restore)](void* values) {
    const Block moved = allocate_pages(size);
    restore(moved.get());
    void* const first = static_cast<std::byte*>(moved.get()) + place.offset * info(dtype).size();
    copy_elements(unwrap(Tensor::borrow(dtype, place.shape, first, nullptr, place.strides)),
                  unwrap(Tensor::borrow(dtype, place.shape, values)));
  };
}

// Nothing if the scales vary along more than one axis.
std::optional<Channels> channels_of(const Node& product, Value scales) {
  const Ints shape = evaluate(product.types[0].shape);
  const Ints dims = evaluate(with_rank(scales.shape(), std::ssize(shape)));
  const int64_t count = element_count(dims);
  const auto axis = std::ranges::find(dims, count) - dims.begin();
  if (count == 1) return Channels{1, 1, element_count(shape)};
  if (axis == std::ssize(dims)) return std::nullopt;
  return Channels{element_count(std::span(shape).first(axis)), count,
                  element_count(std::span(shape).subspan(axis + 1))};
}

const float* floats_in(const Block& block) { return static_cast<const float*>(block.get()); }

}  // namespace

Weight* weight_of(Value value) {
  return value.is("Constant") ? weight_of(value.node().attr<Tensor>("value")) : nullptr;
}

void WeightRestorers::note(const Node& node, std::span<const Block> inputs, const Block& output) {
  if (!node.output().is("Mul") || node.types[0].dtype != DType::float32) return;
  for (const int side : {0, 1}) {
    const Value operand = node.inputs[side];
    if (operand.type() == node.types[0] && is_moved_weight(operand) &&
        channels_of(node, node.inputs[1 - side])) {
      scalings_[&node] = {side, inputs[side], inputs[1 - side], output};
    }
  }
}

void WeightRestorers::offer(Value value, const Restore& restore, int depth) const {
  value = viewed(value);
  const Node& node = value.node();
  if (Weight* const weight = weight_of(value)) return weight->rely_on(restore);
  if (!is_worth_following(value, depth)) return;
  for (size_t i = 0; only_moves(value) && i < node.inputs.size(); ++i)
    offer(node.inputs[i], before_move(node, i, restore), depth + 1);

  const auto found = scalings_.find(&node);
  if (found == scalings_.end()) return;
  const auto& [side, operand, scales, product] = found->second;
  const auto unscaler =
      std::make_shared<const Unscaler>(channels_of(node, node.inputs[1 - side]).value(),
                                       floats_in(operand), floats_in(scales), floats_in(product));
  if (!unscaler->is_usable()) return;
  const auto unscale = [unscaler, restore](void* values) {
    restore(values);
    unscaler->undo(static_cast<float*>(values));
  };
  offer(node.inputs[side], unscale, depth + 1);
}

}  // namespace tenon
