#include "core/loops/lower.h"

#include <algorithm>
#include <cstring>
#include <map>

#include "core/graph/analysis.h"
#include "core/ops/op_def.h"

namespace tenon {
namespace {

using Access = LoopNest::Access;
constexpr int kNone = -1;

// Row-major strides.
Shape strides_of(const Shape& shape) {
  Shape strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis-- > 1;) strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

// The strides that read `shape` as if it were broadcast to `rank` axes.
Shape broadcast_strides(const Shape& shape, int64_t rank) {
  const Shape padded = with_rank(shape, rank);
  Shape strides = strides_of(padded);
  for (int64_t axis = 0; axis < rank; ++axis) {
    if (padded[axis] == 1) strides[axis] = 0;
  }
  return strides;
}

Dim dot(const Shape& a, const Shape& b) {
  Dim sum = 0;
  for (size_t i = 0; i < a.size(); ++i) sum = sum + a[i] * b[i];
  return sum;
}

const std::map<std::string, TenonLoopOp>& arithmetic_ops() {
  static const auto* const ops = new std::map<std::string, TenonLoopOp>{
#define TENON_ROW(NAME, Op, operands) {#Op, TENON_LOOP_##NAME},
      TENON_LOOP_ARITHMETIC(TENON_ROW)
#undef TENON_ROW
  };
  return *ops;
}

// Builds a nest whose loops are, unless changed, the axes of the node's result. Each method that
// adds an instruction returns its position.
class Lowering {
 public:
  explicit Lowering(const Node& node)
      : node_(node), shape_(node.types[0].shape), rank_(std::ssize(shape_)) {
    nest_.extents = shape_;
  }

  LoopNest take() { return std::move(nest_); }

  void elementwise() {
    std::vector<int> operands(node_.inputs.size());
    for (int i = 0; i < std::ssize(operands); ++i) operands[i] = load_broadcast(i);
    store(compute(node_, operands));
  }

  void broadcast() { store(load_broadcast(0)); }

  void transpose() { store(load(0, {0, permuted(input_strides(0), node_.attr<Ints>("perm"))})); }

  void slice() {
    Access access{dot(node_.attr<Shape>("starts"), input_strides(0)), input_strides(0)};
    for (int64_t axis = 0; axis < rank_; ++axis) {
      access.strides[axis] = access.strides[axis] * node_.attr<Ints>("steps")[axis];
    }
    store(load(0, access));
  }

  void pad() {
    const int fill = load_broadcast(1);
    store(load_placed(0, node_.attr<Shape>("low"), fill));
  }

  void concat() {
    const auto axis = node_.attr<int64_t>("axis");
    int value = add(TENON_LOOP_CONSTANT, node_.types[0].dtype, {});
    Shape corner(rank_, 0);
    for (int i = 0; i < std::ssize(node_.inputs); ++i) {
      value = load_placed(i, corner, value);
      corner[axis] = corner[axis] + node_.inputs[i].dim(axis);
    }
    store(value);
  }

  void gather() {
    const auto axis = node_.attr<int64_t>("axis");
    const Value data = node_.inputs[0];
    const Value indices = node_.inputs[1];
    Shape index_strides = concatenated(Shape(axis, 0), input_strides(1));
    index_strides.resize(rank_, 0);
    int index = load(1, {0, index_strides});
    if (indices.dtype() != DType::int64) index = add(TENON_LOOP_CAST, DType::int64, {index});

    Shape strides = input_strides(0);
    const int offset = add(TENON_LOOP_INDEX, DType::int64, {index}, std::ssize(nest_.params));
    nest_.params.insert(nest_.params.end(), {data.dim(axis), strides[axis]});
    strides.insert(strides.erase(strides.begin() + axis), indices.rank(), 0);
    store(add(TENON_LOOP_LOAD, data.dtype(), {offset}, 0, Access{0, strides}));
  }

  void iota() { store(add(TENON_LOOP_POSITION, DType::int64, {}, 0, Access{0, {1}})); }

  void reduce() {
    static const auto* const ops = new std::map<std::string, TenonLoopOp>{{"sum", TENON_LOOP_ADD},
                                                                          {"prod", TENON_LOOP_MUL},
                                                                          {"min", TENON_LOOP_MIN},
                                                                          {"max", TENON_LOOP_MAX}};
    const auto& axes = node_.attr<Ints>("axes");
    Ints order = axis_range(0, rank_);
    std::stable_partition(order.begin(), order.end(),
                          [&](int64_t axis) { return !std::ranges::binary_search(axes, axis); });
    nest_.extents = permuted(node_.inputs[0].shape(), order);
    nest_.row_rank = static_cast<int>(axes.size());

    const DType dtype = node_.types[0].dtype;
    const int element = load(0, {0, permuted(input_strides(0), order)});
    const int total =
        add(TENON_LOOP_REDUCE, dtype, {element}, ops->at(node_.attr<std::string>("kind")));
    add(TENON_LOOP_STORE_ROW, dtype, {total}, 0,
        Access{0, permuted(broadcast_strides(shape_, rank_), order)});
  }

 private:
  Shape input_strides(int input) const { return strides_of(node_.inputs[input].shape()); }

  int add(TenonLoopOp op, DType dtype, std::vector<int> args, int64_t immediate = 0,
          std::optional<Access> access = std::nullopt) {
    args.resize(3, kNone);
    const int position = access ? static_cast<int>(nest_.accesses.size()) : kNone;
    if (access) nest_.accesses.push_back(*std::move(access));
    nest_.instructions.push_back(
        {op, static_cast<TenonDType>(dtype), {args[0], args[1], args[2]}, position, immediate});
    return static_cast<int>(nest_.instructions.size()) - 1;
  }

  int load(int input, const Access& access, int outside = kNone) {
    return add(TENON_LOOP_LOAD, node_.inputs[input].dtype(), {kNone, outside}, input, access);
  }

  int load_broadcast(int input) {
    return load(input, {0, broadcast_strides(node_.inputs[input].shape(), rank_)});
  }

  // The input with its first element at `corner` of the result, and `outside` around it.
  int load_placed(int input, const Shape& corner, int outside) {
    Access access{-dot(corner, input_strides(input)), input_strides(input), corner, corner};
    for (int64_t axis = 0; axis < rank_; ++axis) {
      access.end[axis] = corner[axis] + node_.inputs[input].dim(axis);
    }
    return load(input, access, outside);
  }

  void store(int value) {
    add(TENON_LOOP_STORE, node_.types[0].dtype, {value}, 0, Access{0, strides_of(shape_)});
  }

  // An elementwise node on scalars. A composite is decomposed in a graph of its own.
  int compute(const Node& node, const std::vector<int>& operands) {
    const DType dtype = node.types[0].dtype;
    if (const Tensor* tensor = literal(node.output())) {
      int64_t bytes = 0;
      std::memcpy(&bytes, tensor->data(), tensor->byte_size());
      return add(TENON_LOOP_CONSTANT, dtype, {}, bytes);
    }
    if (node.op->decompose == nullptr)
      return add(arithmetic_ops().at(node.op->name), dtype, operands);

    Graph scalars;
    for (const Value input : node.inputs) scalars.add_input("", {input.dtype(), {}});
    const Value result = node.op->decompose(scalars.inputs(), node.attrs)[0];
    std::vector<int> positions = operands;
    positions.resize(scalars.num_values());
    for (const Node* part : ancestors(result)) {
      if (part->output().is("Input")) continue;
      std::vector<int> args;
      for (const Value input : part->inputs) args.push_back(positions[input.id()]);
      positions[part->first_value_id] = compute(*part, args);
    }
    return positions[result.id()];
  }

  const Node& node_;
  const Shape& shape_;
  int64_t rank_;
  LoopNest nest_;
};

}  // namespace

std::unique_ptr<const LoopProgram> lower_to_loops(const Node& node) {
  using Rule = void (Lowering::*)();
  static const auto* const rules =
      new std::map<std::string, Rule>{{"Broadcast", &Lowering::broadcast},
                                      {"Concat", &Lowering::concat},
                                      {"Gather", &Lowering::gather},
                                      {"Iota", &Lowering::iota},
                                      {"Pad", &Lowering::pad},
                                      {"Reduce", &Lowering::reduce},
                                      {"Slice", &Lowering::slice},
                                      {"Transpose", &Lowering::transpose}};
  const auto found = rules->find(node.op->name);
  const bool is_arithmetic =
      node.op->has(kElementwise) &&
      (node.op->decompose != nullptr || arithmetic_ops().contains(node.op->name));
  if (found == rules->end() && !is_arithmetic) return nullptr;
  Lowering lowering(node);
  (lowering.*(found != rules->end() ? found->second : &Lowering::elementwise))();
  return std::make_unique<LoopProgram>(lowering.take());
}

}  // namespace tenon
