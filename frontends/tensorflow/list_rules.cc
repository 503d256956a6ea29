#include <algorithm>

#include "core/ops/indices.h"
#include "frontends/tensorflow/lists.h"

namespace tenon::tensorflow {
namespace {

// A list whose elements have no shape yet is blank: a tensor [length, 0] of this type, which marks
// it in branches and loops too.
constexpr DType kBlank = DType::quint16;

bool is_blank(Value list) { return list.dtype() == kBlank; }

Value blank(Graph& graph, const Dim& length) {
  return reshape(graph.add_constant(unwrap(Tensor::allocate(kBlank, {0}))), {length, 0});
}

Value zeros(Graph& graph, DType dtype, const Shape& shape) {
  const Value empty = graph.add_constant(unwrap(Tensor::allocate(dtype, {0})));
  return broadcast(zero_like(empty), shape);
}

Shape item_shape(Value list) { return without_axes(list.shape(), {0}); }
Value as_list(Value item) { return reshape(item, concatenated({1}, item.shape())); }

Value list_input(TfNode& n, size_t index) {
  expect_rank_at_least(n.input(index), 1);
  return n.input(index);
}

Dim count_input(TfNode& n, size_t index) {
  const Shape sizes = n.sizes(index);
  if (sizes.size() != 1) invalid("expected one length, got ", to_string(n.input(index).type()));
  expect_non_negative(n.graph(), "the length", sizes);
  return sizes[0];
}

// What a node says of the elements.
struct Elements {
  DType dtype;
  std::function<std::optional<Shape>()> shape;  // none unless it is wholly known
};

DType element_dtype(TfNode& n, const char* attribute) {
  const DType dtype = n.dtype(attribute);
  if (dtype == kBlank || dtype == DType::variant || dtype == DType::resource)
    unimplemented("a list of ", name(dtype), " is not supported");
  return dtype;
}

// From an input, in which -1 stands for an unknown size, or as a scalar for an unknown rank.
Elements elements_of(TfNode& n, size_t index) {
  n.ignore("shape_type");
  const bool has_rank = n.input(index).rank() > 0;
  return {element_dtype(n, "element_dtype"), [&n, index, has_rank]() -> std::optional<Shape> {
            if (!has_rank) return std::nullopt;
            const Shape sizes = n.sizes(index);
            const auto is_size = [&](const Dim& size) { return n.graph().assume_at_most(0, size); };
            return std::ranges::all_of(sizes, is_size) ? std::optional(sizes) : std::nullopt;
          }};
}

// From the attributes of an op on a tensor array.
Elements array_elements(TfNode& n) {
  const std::optional<Ints> dims =
      n.find<PartialShape>("element_shape").value_or(PartialShape()).dims;
  return {element_dtype(n, "dtype"), [dims]() -> std::optional<Shape> {
            if (!dims || std::ranges::any_of(*dims, [](int64_t size) { return size < 0; }))
              return std::nullopt;
            return to_shape(*dims);
          }};
}

Value new_list(Graph& graph, const Dim& length, const Elements& elements) {
  const std::optional<Shape> shape = elements.shape();
  return shape ? zeros(graph, elements.dtype, concatenated({length}, *shape))
               : blank(graph, length);
}

// A list that is about to be read.
Value readable(Value list, const Elements& elements) {
  if (is_blank(list)) list = new_list(list.graph(), list.dim(0), elements);
  if (is_blank(list)) invalid("the list has no element that is set, and their shape is not known");
  if (list.dtype() != elements.dtype)
    invalid("expected a list of ", name(elements.dtype), ", got one of ", name(list.dtype()));
  return list;
}

Value pick(Value list, Value indices) {
  return gather(list, without_wrapping(indices, list.dim(0)), 0);
}

Value resized(Value list, const Dim& length) {
  if (is_blank(list)) return blank(list.graph(), length);
  const Value kept = slice_axis(list, 0, 0, min(length, list.dim(0)));
  const Shape none(list.rank(), 0);
  Shape after = none;
  after[0] = length - kept.dim(0);
  return pad(kept, zero_like(list), none, after);
}

Values concatenation(Value list) {
  expect_rank_at_least(list, 2);
  const Shape shape =
      concatenated({list.dim(0) * list.dim(1)}, subshape(list.shape(), 2, list.rank()));
  const Value length = dim_value(list.graph(), list.dim(1));
  return {reshape(list, shape), broadcast(length, {list.dim(0)})};
}

Value length_of(Value list) { return cast(dim_value(list.graph(), list.dim(0)), DType::int32); }

Results import_write(TfNode& n) {
  for (const char* name : {"element_dtype", "resize_if_index_out_of_bounds"}) n.ignore(name);
  const std::optional<ListWrite> write = as_list_write(n.step());
  if (!write) invalid("it cannot take ", n.num_inputs(), " inputs");
  const bool grows = write->handle ? may_grow(n.input(*write->handle)) : write->may_grow;
  return write_items(list_input(n, write->list),
                     write->index ? reshape(n.input(*write->index), {1}) : Value(),
                     as_list(n.input(write->item)), grows, n.key());
}

Results import_empty(TfNode& n) {
  if (scalar_literal(n.input(1)) != -1.0) unimplemented("a limit on the length is not supported");
  return new_list(n.graph(), 0, elements_of(n, 0));
}

Results import_from_tensor(TfNode& n) {
  elements_of(n, 1);
  return list_input(n, 0);
}

Results import_stack(TfNode& n) {
  const Value list = readable(list_input(n, 0), elements_of(n, 1));
  const int64_t length = n.integer("num_elements", -1);
  if (length == -1) return list;
  if (!n.graph().assume_equal(list.dim(0), length))
    invalid("expected a list of ", length, " elements, not ", list.dim(0).to_string());
  return reshape(list, concatenated({length}, item_shape(list)));
}

Results import_get(TfNode& n) {
  return pick(readable(list_input(n, 0), elements_of(n, 2)), n.input(1));
}

Results import_pop(TfNode& n) {
  const Value list = readable(list_input(n, 0), elements_of(n, 1));
  if (!n.graph().assume_at_most(1, list.dim(0))) invalid("the list is empty");
  const Dim last = list.dim(0) - 1;
  return Values{slice_axis(list, 0, 0, last),
                reshape(slice_axis(list, 0, last, 1), item_shape(list))};
}

Results import_scatter(TfNode& n) {
  elements_of(n, 2);
  const Dim length = n.num_inputs() > 3 ? max(n.sizes(3).at(0), 0) : 0;
  return write_items(blank(n.graph(), length), n.input(1), n.input(0), true, n.key());
}

Results import_scatter_into(TfNode& n) {
  return write_items(list_input(n, 0), n.input(2), n.input(1), true, n.key());
}

Results import_concat(TfNode& n) {
  n.input(2);  // the lengths of elements that are not set, which are those of the others
  return concatenation(readable(list_input(n, 0), elements_of(n, 1)));
}

Results import_element_shape(TfNode& n) {
  const Value list = list_input(n, 0);
  if (is_blank(list)) unimplemented("the shape of the elements is not known yet");
  return n.graph().add_sizes({n.dtype("shape_type"), {list.rank() - 1}}, item_shape(list));
}

// The ops on a tensor array take its handle first, and last its "flow", a number that orders them.
// Here the flow is the list itself, and the handle says whether it may grow.
Results import_array(TfNode& n) {
  for (const char* name : {"clear_after_read", "identical_element_shapes", "tensor_array_name"})
    n.ignore(name);
  return Values{dim_value(n.graph(), n.flag("dynamic_size") ? 1 : 0),
                new_list(n.graph(), count_input(n, 0), array_elements(n))};
}

Value flow(TfNode& n) {
  n.input(0);
  return list_input(n, n.num_inputs() - 1);
}

Results import_array_read(TfNode& n) {
  return pick(readable(flow(n), array_elements(n)), n.input(1));
}

Results import_array_scatter(TfNode& n) {
  return write_items(flow(n), n.input(1), n.input(2), may_grow(n.input(0)), n.key());
}

Results import_array_concat(TfNode& n) {
  n.ignore("element_shape_except0");
  return concatenation(readable(flow(n), array_elements(n)));
}

}  // namespace

std::optional<ListWrite> as_list_write(const Step& step) {
  const std::string& op = step.def.op;
  const size_t count = step.inputs.size();
  if (op == "TensorListPushBack" && count == 2) return ListWrite{.list = 0, .item = 1};
  if (op == "TensorArrayWriteV3" && count == 4)
    return ListWrite{.list = 3, .index = 1, .item = 2, .handle = 0};
  if (op != "TensorListSetItem" || count != 3) return std::nullopt;
  const bool* grows = step.def.find<bool>("resize_if_index_out_of_bounds");
  return ListWrite{.list = 0, .index = 1, .item = 2, .may_grow = grows != nullptr && *grows};
}

bool may_grow(Value handle) { return scalar_literal(handle) != 0.0; }

Value write_items(Value list, Value indices, Value items, bool grows, const std::string& key) {
  Graph& graph = list.graph();
  expect_rank_at_least(list, 1);
  expect_rank_at_least(items, 1);
  if (is_blank(list))
    list = zeros(graph, items.dtype(), concatenated({list.dim(0)}, item_shape(items)));
  const auto are_equal = [&](const Dim& a, const Dim& b) { return graph.assume_equal(a, b); };
  if (!std::ranges::equal(item_shape(list), item_shape(items), are_equal)) {
    // A loop that made no turn cannot know the shape of what it would have written.
    if (items.dim(0) == 0) return list;
    invalid("the elements of a list must have one shape, not ", to_string(item_shape(list)),
            " and ", to_string(item_shape(items)));
  }
  if (!indices) return emit("Concat", {list, items}, {{"axis", 0}});
  if (grows) {
    const Value last = reduce(cast(indices, DType::int64), "max", axis_range(0, indices.rank()));
    const Value end = maximum(last, scalar_like(last, -1)) + 1;
    list = resized(list, max(list.dim(0), read_count(end, key + "end")));
  }
  return emit("Scatter", {list, without_wrapping(indices, list.dim(0)), items});
}

RuleTable list_rules() {
  return {
      {"EmptyTensorList", import_empty},
      {"TensorListConcatV2", {import_concat, {"tensor", "lengths"}}},
      {"TensorListElementShape", import_element_shape},
      {"TensorListFromTensor", import_from_tensor},
      {"TensorListGather", import_get},
      {"TensorListGetItem", import_get},
      {"TensorListLength", [](TfNode& n) { return length_of(list_input(n, 0)); }},
      {"TensorListPopBack", {import_pop, {"output_handle", "tensor"}}},
      {"TensorListPushBack", import_write},
      {"TensorListReserve",
       [](TfNode& n) { return new_list(n.graph(), count_input(n, 1), elements_of(n, 0)); }},
      {"TensorListResize", [](TfNode& n) { return resized(list_input(n, 0), count_input(n, 1)); }},
      {"TensorListScatter", import_scatter},
      {"TensorListScatterIntoExistingList", import_scatter_into},
      {"TensorListScatterV2", import_scatter},
      {"TensorListSetItem", import_write},
      {"TensorListStack", import_stack},
      {"TensorArrayV3", {import_array, {"handle", "flow"}}},
      {"TensorArrayConcatV3", {import_array_concat, {"value", "lengths"}}},
      {"TensorArrayGatherV3", import_array_read},
      {"TensorArrayReadV3", import_array_read},
      {"TensorArrayScatterV3", import_array_scatter},
      {"TensorArraySizeV3", [](TfNode& n) { return length_of(flow(n)); }},
      {"TensorArrayWriteV3", import_write},
  };
}

}  // namespace tenon::tensorflow
