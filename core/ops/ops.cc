#include "core/ops/ops.h"

#include <algorithm>

#include "core/elements.h"

namespace tenon {

Value scalar_like(Value like, double value) {
  return like.graph().add_constant(scalar_tensor(like.dtype(), value));
}

Value dim_value(Graph& graph, const Dim& dim) { return graph.add_sizes({DType::int64, {}}, {dim}); }

Value cast(Value x, DType dtype) {
  return x.dtype() == dtype ? x : emit("Cast", {x}, {{"to", dtype}});
}

Value reshape(Value x, const Shape& shape) {
  return x.shape() == shape ? x : emit("Reshape", {x}, {{"shape", shape}});
}

Value transpose(Value x, const Ints& perm) {
  return perm == axis_range(0, x.rank()) ? x : emit("Transpose", {x}, {{"perm", perm}});
}

Value broadcast(Value x, const Shape& shape) {
  return x.shape() == shape ? x : emit("Broadcast", {x}, {{"shape", shape}});
}

Value pad(Value x, Value fill, const Shape& low, const Shape& high) {
  const Shape none(x.rank(), 0);
  return low == none && high == none ? x : emit("Pad", {x, fill}, {{"low", low}, {"high", high}});
}

Value widened(Value x) {
  return is_floating(x.dtype()) && info(x.dtype()).bits < 32 ? cast(x, DType::float32) : x;
}

Value slice_axis(Value x, int64_t axis, const Dim& start, const Dim& size) {
  Shape starts(x.rank(), 0);
  Shape sizes = x.shape();
  starts.at(axis) = start;
  sizes.at(axis) = size;
  return emit("Slice", {x}, {{"starts", starts}, {"sizes", sizes}, {"steps", Ints(x.rank(), 1)}});
}

Value gather(Value x, Value indices, int64_t axis) {
  return emit("Gather", {x, indices}, {{"axis", axis}});
}

Value iota(Graph& graph, const Dim& size) { return graph.add("Iota", {}, {{"size", Shape{size}}}); }

Value reduce(Value x, const std::string& kind, const Ints& axes) {
  return emit("Reduce", {x}, {{"kind", kind}, {"axes", axes}});
}

Value mean(Value x, const Ints& axes) { return emit("Mean", {x}, {{"axes", axes}}); }

Ints to_channels_last(int64_t rank) {
  Ints perm = axis_range(0, rank);
  std::rotate(perm.begin() + 1, perm.begin() + 2, perm.end());
  return perm;
}

Ints to_channels_first(int64_t rank) { return inverse_permutation(to_channels_last(rank)); }

}  // namespace tenon
