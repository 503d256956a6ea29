// What the ops on sequences do.
#include "core/elements.h"
#include "core/error.h"
#include "core/ops/sequences.h"
#include "core/runtime/simple_calls.h"
#include "core/sequence.h"

namespace tenon {
namespace {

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

}  // namespace

std::map<std::string_view, Work> sequence_works() {
  return {{"SequenceEmpty", construct}, {"SequenceOf", construct},   {"SequenceAppend", append},
          {"SequenceInsert", insert},   {"SequenceErase", erase},    {"SequenceLength", length},
          {"SequenceAt", element_at},   {"SequenceSplit", split_up}, {"SequenceConcat", concat}};
}

}  // namespace tenon
