#include "core/ops/sequences.h"

#include "core/error.h"
#include "core/memory_budget.h"
#include "core/ops/checks.h"
#include "core/ops/control.h"
#include "core/ops/ops.h"

namespace tenon {
namespace {

// A split into more parts than this is left to the run, so that the graph stays small.
constexpr int64_t kMaxKnownParts = 256;
// So is an edit of a longer sequence, since each would make a node with all the elements.
constexpr size_t kMaxEditedElements = 1024;
// About what a tensor takes besides its elements, of which a part may have none.
constexpr size_t kBytesPerPart = 256;

void expect_sequence(Value value) {
  if (value.type() != TensorType{DType::variant, {}})
    invalid("expected a sequence, got ", to_string(value.type()));
}

void expect_position(Value position) {
  if (!is_integer(position.dtype()) || !position.graph().assume_equal(product(position.shape()), 1))
    invalid("expected one integer for the position, got ", to_string(position.type()));
}

Types infer_variant(const Node& /*node*/) { return {{DType::variant, {}}}; }

Types infer_sequence_of(const Node& node) {
  expect_dtype(node.inputs, Domain::kValues);
  return infer_variant(node);
}

// The sequence and a position come first.
Types infer_edit(const Node& node) {
  expect_sequence(node.inputs[0]);
  expect_position(node.inputs[1]);
  return infer_variant(node);
}

Types infer_append(const Node& node) {
  expect_sequence(node.inputs[0]);
  return infer_variant(node);
}

Types infer_split(const Node& node) {
  expect_axis(node.attr<int64_t>("axis"), node.inputs[0].rank());
  const Value sizes = node.inputs[1];
  if (!is_integer(sizes.dtype()) || sizes.rank() > 1)
    invalid("expected an integer or a list of them for the sizes, got ", to_string(sizes.type()));
  return infer_variant(node);
}

template <DType dtype>
Types infer_question(const Node& node) {
  expect_sequence(node.inputs[0]);
  return {{dtype, {}}};
}

Types infer_extraction(const Node& node) {
  expect_sequence(node.inputs[0]);
  if (node.inputs.size() > 1) expect_position(node.inputs[1]);
  if (node.attr<Types>("types").size() != 1) invalid("there must be one type");
  return node.attr<Types>("types");
}

std::optional<Values> known_elements(Value sequence) {
  const bool is_known = sequence.is("SequenceOf") || sequence.is("SequenceEmpty");
  return is_known ? std::optional(sequence.node().inputs) : std::nullopt;
}

std::optional<Values> editable_elements(Value sequence) {
  if (sequence.node().inputs.size() > kMaxEditedElements) return std::nullopt;
  return known_elements(sequence);
}

std::optional<int64_t> known_position(Value position, int64_t otherwise) {
  if (!position) return otherwise;
  expect_position(position);
  const std::optional<Shape> sizes = known_sizes(position);
  return sizes && is_static(*sizes) ? std::optional((*sizes)[0].value()) : std::nullopt;
}

Guess guess_element(Value sequence) {
  while (sequence.is("SequenceErase")) sequence = sequence.node().inputs[0];
  const Node& node = sequence.node();
  if (sequence.is("SequenceOf")) {
    Guess guess(node.inputs[0].type());
    for (const Value element : node.inputs) guess.merge(Guess(element.type()));
    return guess;
  }
  if (sequence.is("SequenceInsert") || sequence.is("SequenceAppend"))
    return {node.inputs.back().dtype(), node.inputs.back().rank()};
  if (!sequence.is("SequenceSplit")) return {};
  Guess guess(node.inputs[0].type());
  const auto axis = guess.dims.begin() + node.attr<int64_t>("axis");
  axis->reset();
  if (!node.attr<bool>("keeps_axis")) guess.dims.erase(axis);
  return guess;
}

// The sizes of the parts, if it is known how many there are.
std::optional<Shape> known_parts(const Dim& total, Value sizes) {
  std::optional<Shape> parts = known_sizes(sizes);
  if (!parts) return std::nullopt;
  if (is_static(*parts) && total.is_constant()) {
    if (sizes.rank() == 0 && total.value() / kMaxKnownParts > (*parts)[0].value())
      return std::nullopt;
    return to_shape(part_sizes(total.value(), evaluate(*parts), sizes.rank() == 0));
  }
  if (sizes.rank() != 1) return std::nullopt;
  Dim sum = 0;
  for (const Dim& part : *parts) sum = sum + part;
  if (!sizes.graph().assume_equal(sum, total))
    invalid("the sizes ", to_string(*parts), " do not add up to ", total.to_string());
  return parts;
}

OpDef call(const char* name, int num_inputs, decltype(OpDef::infer) infer,
           std::vector<AttrDef> attrs = {}) {
  return {.name = name,
          .num_inputs = num_inputs,
          .attrs = std::move(attrs),
          .traits = kBuiltIn | kRunTime | kCall,
          .infer = infer};
}

}  // namespace

int64_t sequence_position(int64_t position, int64_t count, bool may_be_end) {
  if (position < -count || position > count || (position == count && !may_be_end))
    invalid("the position ", position, " is out of range for a sequence of ", count);
  return position < 0 ? position + count : position;
}

Ints part_sizes(int64_t total, const Ints& sizes, bool is_scalar) {
  if (is_scalar) {
    if (sizes[0] <= 0) invalid("cannot split into parts of size ", sizes[0]);
    expect_room(total / sizes[0], kBytesPerPart);
    Ints parts(total / sizes[0], sizes[0]);
    if (total % sizes[0] != 0) parts.push_back(total % sizes[0]);
    return parts;
  }
  int64_t left = total;
  for (const int64_t size : sizes) left = size < 0 || size > left ? -1 : left - size;
  if (left != 0) invalid("the sizes [", join(sizes), "] do not add up to ", total);
  return sizes;
}

Value sequence_of(Graph& graph, const Values& elements) {
  return graph.add(elements.empty() ? "SequenceEmpty" : "SequenceOf", elements);
}

Value sequence_length(Value sequence) {
  const std::optional<Values> elements = known_elements(sequence);
  return elements ? dim_value(sequence.graph(), std::ssize(*elements))
                  : emit("SequenceLength", {sequence});
}

Value sequence_at(Value sequence, Value position, const std::string& key) {
  const std::optional<Values> elements = known_elements(sequence);
  const std::optional<int64_t> index = known_position(position, -1);
  if (elements && index)
    return (*elements)[sequence_position(*index, std::ssize(*elements), false)];
  Graph& graph = sequence.graph();
  return add_call(graph, "SequenceAt", {sequence, position ? position : dim_value(graph, -1)}, {},
                  {guess_element(sequence)}, key)[0];
}

Value sequence_insert(Value sequence, Value element, Value position) {
  std::optional<Values> elements = editable_elements(sequence);
  const int64_t count = elements ? std::ssize(*elements) : 0;
  if (const std::optional<int64_t> index = known_position(position, count); elements && index) {
    elements->insert(elements->begin() + sequence_position(*index, count, true), element);
    return sequence_of(sequence.graph(), *elements);
  }
  return position ? emit("SequenceInsert", {sequence, position, element})
                  : emit("SequenceAppend", {sequence, element});
}

Value sequence_erase(Value sequence, Value position) {
  std::optional<Values> elements = editable_elements(sequence);
  if (const std::optional<int64_t> index = known_position(position, -1); elements && index) {
    elements->erase(elements->begin() + sequence_position(*index, std::ssize(*elements), false));
    return sequence_of(sequence.graph(), *elements);
  }
  return emit("SequenceErase", {sequence, position ? position : dim_value(sequence.graph(), -1)});
}

Value split_to_sequence(Value x, Value sizes, int64_t axis, bool keeps_axis) {
  Graph& graph = x.graph();
  axis = normalize_axis(axis, x.rank());
  if (sizes) keeps_axis = true;
  if (!sizes) sizes = dim_value(graph, 1);
  const Value whole =
      emit("SequenceSplit", {x, sizes}, {{"axis", axis}, {"keeps_axis", keeps_axis}});
  const std::optional<Shape> parts = known_parts(x.dim(axis), sizes);
  if (!parts) return whole;
  Values elements;
  Dim start = 0;
  for (const Dim& size : *parts) {
    const Value part = slice_axis(x, axis, start, size);
    elements.push_back(keeps_axis ? part : reshape(part, without_axes(x.shape(), {axis})));
    start = start + size;
  }
  return sequence_of(graph, elements);
}

Value concat_sequence(Value sequence, int64_t axis, bool is_new_axis, const std::string& key) {
  if (std::optional<Values> elements = known_elements(sequence); elements && !elements->empty()) {
    axis = normalize_axis(axis, (*elements)[0].rank() + (is_new_axis ? 1 : 0));
    for (Value& element : *elements) {
      Shape shape = element.shape();
      if (is_new_axis) shape.insert(shape.begin() + std::min(axis, element.rank()), 1);
      element = reshape(element, shape);
    }
    return emit("Concat", *elements, {{"axis", axis}});
  }
  Guess guess = guess_element(sequence);
  guess = Guess(guess.dtype, std::ssize(guess.dims) + (is_new_axis ? 1 : 0));
  return add_call(sequence.graph(), "SequenceConcat", {sequence},
                  {{"axis", axis}, {"is_new_axis", is_new_axis}}, {guess}, key)[0];
}

Value none(Graph& graph) { return graph.add("None", {}); }

Value has_value(Value optional) {
  const bool is_known =
      optional.dtype() != DType::variant || optional.is("None") || known_elements(optional);
  return is_known ? bool_value(optional.graph(), !optional.is("None"))
                  : emit("HasValue", {optional});
}

std::vector<OpDef> sequence_ops() {
  return {
      call("SequenceEmpty", 0, infer_variant),
      call("SequenceOf", OpDef::kAnyNumber, infer_sequence_of),
      call("SequenceAppend", 2, infer_append),
      call("SequenceInsert", 3, infer_edit),
      call("SequenceErase", 2, infer_edit),
      call("SequenceLength", 1, infer_question<DType::int64>),
      call("SequenceSplit", 2, infer_split, {{"axis", 0}, {"keeps_axis", true}}),
      with_guessed_types(call("SequenceAt", 2, infer_extraction)),
      with_guessed_types(
          call("SequenceConcat", 1, infer_extraction, {{"axis", 0}, {"is_new_axis", false}})),
      call("None", 0, infer_variant),
      call("HasValue", 1, infer_question<DType::bool_>),
  };
}

}  // namespace tenon
