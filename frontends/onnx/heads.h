// What the rules for attention share. Operands are [batch, heads, length, size] unless a comment
// says otherwise; the optimiser takes the transposes into the core's op.
#pragma once

#include "frontends/onnx/rules.h"

namespace tenon::onnx {

void expect_rank(Value x, std::string_view what, int64_t rank);
// A required attribute that counts heads.
int64_t count_of_heads(OnnxNode& node, const std::string& attribute);

// From [batch, length, heads * size], and back.
Value split_heads(Value x, const Dim& heads);
Value join_heads(Value x);

// 1 / sqrt(size)
double default_scale(Value q);
// The attribute `scale`, of an op for which 0 stands for the default.
double scale_unless_zero(OnnxNode& node, Value q);

// `x` behind `past`, which may be absent.
Value appended(Value past, Value x);
// `cache` with `update` written along `axis`, from `starts[b]` on for batch b. Unless it wraps
// around, a start at which the update does not fit is an error.
Value written_into(Value cache, Value update, Value starts, int64_t axis, bool wraps);

// The numbers from 0 up to `size`, along one axis of four.
Value positions(Graph& graph, const Dim& size, int64_t axis);
// A vector with an element for each batch, as [batch, 1, 1, 1] in int64.
Value for_each_batch(Value vector, std::string_view what, const Dim& batch);
// Whether each key lies after each query, the first of which has the position `offset`.
Value is_future(Value q, Value k, const Dim& offset);
// The additive `mask` with `fill` where `hidden` holds. An absent mask counts as zeros.
Value hide(Value mask, Value hidden, Value fill);

// softmax(scale * q k^T + mask) v, as the core's op. `k` and `v` may have fewer heads than `q`, and
// the mask may be absent.
Value attend(Value q, Value k, Value v, Value mask, double scale);

// Its steps, for a rule that needs what lies between them.
Value scores_of(Value q, Value k, double scale);
Value soft_capped(Value scores, double cap);
Value masked(Value scores, Value mask);
Value softmax(Value scores);
Value mixed(Value weights, Value v);

// Turns pairs among the first elements of each head by the angles whose cosines and sines are
// given, as [batch, length, pairs]. A pair is two neighbours, or else an element of each half.
Value rotated(Value x, Value cos, Value sin, bool is_interleaved);

}  // namespace tenon::onnx
