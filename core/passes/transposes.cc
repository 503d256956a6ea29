// Moves transposes towards the outputs. Those around neighbouring convolutions then meet and
// cancel.
#include <algorithm>
#include <set>

#include "core/ops/op_def.h"
#include "core/ops/ops.h"
#include "core/passes/matrices.h"
#include "core/passes/passes.h"

namespace tenon {
namespace {

const Ints& perm_of(Value transposed) { return transposed.node().attr<Ints>("perm"); }
Value before(Value transposed) { return transposed.node().inputs[0]; }

// A transpose of a constant costs nothing at run time, so it is left to the prologue.
bool is_moving(Value value) { return value.is("Transpose") && !value.is_constant(); }

bool moves_no_element(const Shape& shape, Ints perm) {
  std::erase_if(perm, [&](int64_t axis) { return shape[axis] == 1; });
  return std::ranges::is_sorted(perm);
}

// The operands in the order of axes that they had before `perm`, if that adds no work to a run.
std::optional<Values> untransposed(const Values& operands, const Ints& perm) {
  const int64_t rank = std::ssize(perm);
  const Ints inverse = inverse_permutation(perm);
  const auto undoes = [&](Value operand) { return is_moving(operand) && perm_of(operand) == perm; };
  const auto is_free = [&](Value operand) {
    return undoes(operand) || operand.is_constant() ||
           moves_no_element(with_rank(operand.shape(), rank), inverse);
  };
  if (!std::ranges::all_of(operands, is_free)) return std::nullopt;
  Values result;
  for (const Value operand : operands) {
    const Shape shape = with_rank(operand.shape(), rank);
    if (undoes(operand)) {
      result.push_back(before(operand));
    } else if (operand.rank() == 0) {
      result.push_back(operand);
    } else if (moves_no_element(shape, inverse)) {
      result.push_back(reshape(operand, permuted(shape, inverse)));
    } else {
      result.push_back(transpose(reshape(operand, shape), inverse));
    }
  }
  return result;
}

// op(transpose(a), transpose(b)) = transpose(op(a, b)), for an elementwise op or a concat
Value sink_through_elementwise(Value root, const Uses& /*uses*/) {
  const Node& node = root.node();
  if (!node.op->has(kElementwise) && !root.is("Concat")) return {};
  std::set<Ints> tried;
  for (const Value operand : node.inputs) {
    // A transpose of an operand that is broadcast would grow by sinking.
    if (!is_moving(operand) || (!root.is("Concat") && operand.shape() != root.shape())) continue;
    const Ints& perm = perm_of(operand);
    if (!tried.insert(perm).second) continue;
    const std::optional<Values> inputs = untransposed(node.inputs, perm);
    if (!inputs) continue;
    const Attrs changes =
        root.is("Concat") ? Attrs{{"axis", perm[node.attr<int64_t>("axis")]}} : Attrs{};
    return transpose(rebuild(root, *inputs, changes), perm);
  }
  return {};
}

// op(transpose(x)) = transpose(op(x)), with the axes of a reduction, pad or slice renumbered
Value sink_through_axes(Value root, const Uses& /*uses*/) {
  const Node& node = root.node();
  const bool reduces = root.is("Reduce") || root.is("Mean");
  if ((!reduces && !root.is("Pad") && !root.is("Slice")) || !is_moving(node.inputs[0])) return {};
  const Ints& perm = perm_of(node.inputs[0]);
  const Ints inverse = inverse_permutation(perm);
  Attrs changes;
  if (reduces) {
    Ints axes = permuted(perm, node.attr<Ints>("axes"));
    std::ranges::sort(axes);
    changes.set("axes", axes);
  } else {
    // Every attribute of these ops has one element for each axis.
    for (const auto& [name, value] : node.attrs) {
      if (const auto* dims = std::get_if<Shape>(&value))
        changes.set(name, permuted(*dims, inverse));
      if (const auto* ints = std::get_if<Ints>(&value)) changes.set(name, permuted(*ints, inverse));
    }
  }
  Values inputs = node.inputs;
  inputs[0] = before(inputs[0]);
  return transpose(rebuild(root, inputs, changes), perm);
}

// interpolate(transpose(x)) = transpose(interpolate(x)), where one axis replaces another
Value sink_through_interpolation(Value root, const Uses& /*uses*/) {
  if (!root.is("Interpolate")) return {};
  Values inputs = root.node().inputs;
  if (!is_moving(inputs[0]) || inputs[0].rank() != root.rank()) return {};
  const Ints& perm = perm_of(inputs[0]);
  inputs[0] = before(inputs[0]);
  return transpose(rebuild(root, inputs, {{"axis", perm[root.node().attr<int64_t>("axis")]}}),
                   perm);
}

// matmul(transpose(a), b) = matmul(a, b) with transpose_a, where just the last two axes swap
Value absorb_into_matmul(Value root, const Uses& /*uses*/) {
  if (!root.is("MatMul")) return {};
  for (const int side : {0, 1}) {
    Values inputs = root.node().inputs;
    if (!inputs[side].is("Transpose")) continue;
    if (perm_of(inputs[side]) != swap_of_last_axes(inputs[side].rank())) continue;
    inputs[side] = before(inputs[side]);
    const char* flag = side == 0 ? "transpose_a" : "transpose_b";
    return rebuild(root, inputs, {{flag, !root.node().attr<bool>(flag)}});
  }
  return {};
}

// transpose(x) = reshape(x), where only axes of size 1 change places
Value transpose_as_reshape(Value root, const Uses& /*uses*/) {
  if (!root.is("Transpose") || !moves_no_element(before(root).shape(), perm_of(root))) return {};
  return reshape(before(root), root.shape());
}

}  // namespace

Rules transpose_sinking_rules() {
  return {sink_through_elementwise, sink_through_axes, sink_through_interpolation,
          absorb_into_matmul};
}

Rules transpose_cleanup_rules() { return {transpose_as_reshape}; }

}  // namespace tenon
