#include "core/elements.h"
#include "core/error.h"
#include "core/ops/assertion.h"
#include "core/ops/draws.h"
#include "core/ops/op_def.h"
#include "core/ops/sequences.h"
#include "core/ops/strings.h"
#include "core/runtime/call.h"
#include "core/sequence.h"

namespace tenon {
namespace {

using Operands = std::vector<Tensor>;
using Work = Tensor (*)(const Node& node, const Operands& operands);

int64_t position_in(const Operands& in, bool may_be_end) {
  return sequence_position(read_integer(in[1]), Sequence::in(in[0]).size(), may_be_end);
}

Tensor construct(const Node& /*node*/, const Operands& in) { return Sequence::of(in); }

Tensor append(const Node& /*node*/, const Operands& in) {
  return Sequence::in(in[0]).appended(in[1]);
}

Tensor insert(const Node& /*node*/, const Operands& in) {
  const Sequence& sequence = Sequence::in(in[0]);
  const int64_t position = position_in(in, true);
  if (position == sequence.size()) return sequence.appended(in[2]);
  std::vector<Tensor> elements = sequence.elements();
  elements.insert(elements.begin() + position, in[2]);
  return Sequence::of(elements);
}

Tensor erase(const Node& /*node*/, const Operands& in) {
  std::vector<Tensor> elements = Sequence::in(in[0]).elements();
  elements.erase(elements.begin() + position_in(in, false));
  return Sequence::of(elements);
}

Tensor length(const Node& /*node*/, const Operands& in) {
  return integer_scalar(DType::int64, Sequence::in(in[0]).size());
}

Tensor element_at(const Node& /*node*/, const Operands& in) {
  return Sequence::in(in[0]).at(position_in(in, false));
}

Tensor split_up(const Node& node, const Operands& in) {
  const auto axis = node.attr<int64_t>("axis");
  const Tensor given = unwrap(in[1].to_host());
  Ints sizes(given.size());
  for (int64_t i = 0; i < given.size(); ++i) sizes[i] = element_as_int(given, i);
  std::vector<Tensor> parts =
      split(in[0], axis, part_sizes(in[0].shape()[axis], sizes, given.rank() == 0));
  if (!node.attr<bool>("keeps_axis")) {
    Ints shape = in[0].shape();
    shape.erase(shape.begin() + axis);
    for (Tensor& part : parts) part = unwrap(part.reshaped(shape));
  }
  return Sequence::of(parts);
}

Tensor concat(const Node& node, const Operands& in) {
  const std::vector<Tensor> elements = Sequence::in(in[0]).elements();
  if (elements.empty()) invalid("the sequence is empty");
  return concatenate(elements, node.attr<int64_t>("axis"), node.attr<bool>("is_new_axis"));
}

Tensor no_value(const Node& /*node*/, const Operands& /*in*/) { return make_none(); }

Tensor test_value(const Node& /*node*/, const Operands& in) {
  return integer_scalar(DType::bool_, is_none(in[0]) ? 0 : 1);
}

Tensor draw_key(const Node& node, const Operands& /*in*/) {
  return integer_scalar(DType::int64, static_cast<int64_t>(DrawScope::next_key(node)));
}

Tensor convert_text(const Node& node, const Operands& in) {
  return cast_text(in[0], node.types[0].dtype);
}

Tensor assert_true(const Node& node, const Operands& in) {
  run_assert(node, in);
  return integer_scalar(DType::bool_, 1);
}

class SequenceCall final : public Call {
 public:
  SequenceCall(const Node& node, Work work) : node_(node), work_(work) {}

  std::vector<Tensor> run(Operands operands, const CallContext& /*context*/) const override {
    return {work_(node_, operands)};
  }

 private:
  const Node& node_;
  Work work_;
};

}  // namespace

std::shared_ptr<const Call> make_sequence_call(const Node& node) {
  const std::map<std::string_view, Work> works = {
      {"SequenceEmpty", construct}, {"SequenceOf", construct},   {"SequenceAppend", append},
      {"SequenceInsert", insert},   {"SequenceErase", erase},    {"SequenceLength", length},
      {"SequenceAt", element_at},   {"SequenceSplit", split_up}, {"SequenceConcat", concat},
      {"None", no_value},           {"HasValue", test_value},    {"RandomKey", draw_key},
      {"CastText", convert_text},   {"Assert", assert_true}};
  return std::make_shared<SequenceCall>(node, works.at(node.op->name));
}

int64_t read_integer(const Tensor& tensor) { return element_as_int(unwrap(tensor.to_host()), 0); }

Tensor integer_scalar(DType dtype, int64_t value) {
  Tensor tensor = unwrap(Tensor::allocate(dtype, {}));
  set_element(tensor, 0, value);
  return tensor;
}

}  // namespace tenon
