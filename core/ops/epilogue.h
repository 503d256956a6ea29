// The fused forms of MatMul and Conv: activation(op(x, w) + bias + residual).
//
// They are ops of their own, so that a kernel for the plain op never meets an epilogue. The
// quantised products have no plain form, and take the same operands and attributes.
#pragma once

#include <cstdint>
#include <string>

#include "core/ops/op_def.h"

namespace tenon {

// The positions of the optional operands.
inline constexpr int kBiasInput = 2;
inline constexpr int kResidualInput = 3;

// The definition of the fused form of `plain`.
OpDef with_epilogue(const OpDef& plain);

// The fused form of a plain or fused op, if it has one.
const OpDef* fused_form(const OpDef& op);

// MatMul or Conv: the op behind a fused or quantised product with these attributes.
const OpDef& plain_form(const Attrs& attrs);

// `attrs`, and those of an epilogue.
std::vector<AttrDef> with_epilogue_attrs(std::vector<AttrDef> attrs);
// Checks the epilogue of a node whose product has the type of `like` and this shape.
void expect_epilogue(const Node& node, Value like, const Shape& shape);
// The epilogue of a node with these operands and attributes, written out.
Value apply_epilogue(Value product, const Values& inputs, const Attrs& attrs);

// Those of `attrs` that `op` has.
Attrs attrs_for(const OpDef& op, const Attrs& attrs);

// The axis of the result along which the bias runs.
int64_t bias_axis(const Attrs& attrs, int64_t rank);

}  // namespace tenon
