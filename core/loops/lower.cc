#include "core/loops/lower.h"

#include <algorithm>
#include <cstring>
#include <map>

#include "core/graph/analysis.h"
#include "core/ops/op_def.h"

namespace tenon {
namespace {

constexpr int kNone = -1;

// Each method that adds instructions returns the position of the last.
class Lowering {
 public:
  // With `absorbs_scalars`, it reads only what it must, and adds that to `inputs`.
  Lowering(const Region& region, Values& inputs, bool absorbs_scalars)
      : region_(region), inputs_(inputs), absorbs_scalars_(absorbs_scalars) {
    nest_.extents = region.extents();
    nest_.row_rank = rank() - region.row_begin();
    for (const Region::Member& member : region.members()) members_[member.node] = &member;
    for (int64_t i = 0; i < std::ssize(inputs); ++i) {
      if (inputs[i]) positions_.emplace(inputs[i].id(), i);
    }
  }

  std::unique_ptr<const LoopProgram> lower() {
    for (int i = 0; i < std::ssize(region_.outputs()); ++i) {
      const auto& [output, map] = region_.outputs()[i];
      // The first loop of a row never has the extent 1.
      const bool per_row = nest_.row_rank > 0 && !map.uses(region_.row_begin());
      add(per_row ? TENON_LOOP_STORE_ROW : TENON_LOOP_STORE, output.dtype(), {value(output, map)},
          i, access(output, map));
    }
    return std::make_unique<LoopProgram>(std::move(nest_));
  }

 private:
  using Access = LoopNest::Access;

  int rank() const { return static_cast<int>(nest_.extents.size()); }
  DType dtype_of(int instruction) const {
    return static_cast<DType>(nest_.instructions[instruction].dtype);
  }

  int add(TenonLoopOp op, DType dtype, std::vector<int> args, int64_t immediate = 0,
          std::optional<Access> access = std::nullopt) {
    args.resize(3, kNone);
    const int position = access ? static_cast<int>(nest_.accesses.size()) : kNone;
    if (access) nest_.accesses.push_back(*std::move(access));
    nest_.instructions.push_back(
        {op, as_datatype_enum(dtype), {args[0], args[1], args[2]}, position, immediate});
    return static_cast<int>(nest_.instructions.size()) - 1;
  }

  Access access(const Index& position, const Window& window) const {
    Access result{position.offset, Shape(rank(), 0)};
    for (const auto& [loop, step] : position.steps) result.strides[loop] = step;
    if (window.empty()) return result;
    result.begin.resize(rank(), 0);
    result.end = nest_.extents;
    for (const auto& [loop, range] : window) std::tie(result.begin[loop], result.end[loop]) = range;
    return result;
  }

  Access access(Value tensor, const IndexMap& map) const {
    return access(map.position(region_.shape_of(tensor)), map.window);
  }

  int value(Value wanted, const IndexMap& wanted_map) {
    const Value source = viewed(wanted);
    const auto member = members_.find(&source.node());
    const bool is_member = member != members_.end();
    const IndexMap map =
        is_member ? *through_reshape(wanted_map, region_.shape_of(wanted), region_.shape_of(source))
                  : wanted_map;
    auto& known = known_[(is_member ? source : wanted).id()];
    for (const auto& [earlier, instruction] : known) {
      if (earlier == map) return instruction;
    }
    const int instruction = is_member ? evaluate(*member->second, map) : read(wanted, map);
    return known.emplace_back(map, instruction).second;
  }

  int read(Value tensor, const IndexMap& map) {
    const Value source = viewed(tensor);
    if (absorbs_scalars_ && scalar_literal(source)) return constant(*literal(source));
    if (absorbs_scalars_ && source.is("Sizes") && product(source.shape()) == 1) {
      const Index size{source.node().attr<Shape>("values")[0]};
      return cast(add(TENON_LOOP_POSITION, DType::int64, {}, 0, access(size, {})), source.dtype());
    }
    return add(TENON_LOOP_LOAD, tensor.dtype(), {}, input_position(tensor), access(tensor, map));
  }

  int64_t input_position(Value tensor) {
    if (absorbs_scalars_) tensor = viewed(tensor);
    const auto [entry, is_new] = positions_.emplace(tensor.id(), std::ssize(inputs_));
    if (is_new) inputs_.push_back(tensor);
    return entry->second;
  }

  int evaluate(const Region::Member& member, const IndexMap& map) {
    const Node& node = *member.node;
    const Value result = node.output();
    const std::vector<IndexMap>& maps =
        std::ranges::find(member.evaluations, map, &Region::Evaluation::result)->operands;
    if (result.is("Iota"))
      return add(TENON_LOOP_POSITION, DType::int64, {}, 0, access(map.axes[0], {}));
    if (result.is("Gather")) return gather(node, maps);
    std::vector<int> operands;
    operands.reserve(maps.size());
    for (size_t i = 0; i < maps.size(); ++i) operands.push_back(value(node.inputs[i], maps[i]));
    if (node.op->has(kElementwise)) return compute(node, operands);
    if (result.is("Reduce")) return reduce(node, operands[0]);
    // The operands of a Pad or a Concat take turns. Any other movement has only one.
    int chosen = operands.back();
    for (size_t i = operands.size() - 1; i-- > 0;) {
      chosen = maps[i].window.empty()
                   ? operands[i]
                   : add(TENON_LOOP_WINDOW, result.dtype(), {operands[i], chosen}, 0,
                         access(Index(), maps[i].window));
    }
    return chosen;
  }

  int gather(const Node& node, const std::vector<IndexMap>& maps) {
    const auto axis = node.attr<int64_t>("axis");
    const Value data = node.inputs[0];
    const Shape shape = region_.shape_of(data);
    const int index = cast(value(node.inputs[1], maps[1]), DType::int64);
    const int offset = add(TENON_LOOP_INDEX, DType::int64, {index}, std::ssize(nest_.params));
    nest_.params.insert(nest_.params.end(),
                        {shape[axis], product(subshape(shape, axis + 1, data.rank()))});
    return add(TENON_LOOP_LOAD, data.dtype(), {offset}, input_position(data),
               access(data, maps[0]));
  }

  int reduce(const Node& node, int element) {
    static const auto* const ops = new std::map<std::string, TenonLoopOp>{{"sum", TENON_LOOP_ADD},
                                                                          {"prod", TENON_LOOP_MUL},
                                                                          {"min", TENON_LOOP_MIN},
                                                                          {"max", TENON_LOOP_MAX}};
    if (region_.shape_of(node.inputs[0]) == region_.shape_of(node.output())) return element;
    const int wide = widened(element);
    const int total =
        add(TENON_LOOP_REDUCE, dtype_of(wide), {wide}, ops->at(node.attr<std::string>("kind")));
    return cast(total, node.types[0].dtype);
  }

  int constant(const Tensor& scalar) {
    int64_t bytes = 0;
    std::memcpy(&bytes, scalar.data(), scalar.byte_size());
    return add(TENON_LOOP_CONSTANT, scalar.dtype(), {}, bytes);
  }

  int cast(int instruction, DType dtype) {
    return dtype_of(instruction) == dtype ? instruction
                                          : add(TENON_LOOP_CAST, dtype, {instruction});
  }

  // Each op still rounds its result, so that fusing changes no value.
  int widened(int instruction) {
    const DType dtype = dtype_of(instruction);
    return dtype == DType::float16 || dtype == DType::bfloat16 ? cast(instruction, DType::float32)
                                                               : instruction;
  }

  // An elementwise node on scalars. A composite is decomposed in a graph of its own.
  int compute(const Node& node, std::vector<int> operands) {
    const DType dtype = node.types[0].dtype;
    if (const Tensor* tensor = literal(node.output())) return constant(*tensor);
    if (const std::optional<TenonLoopOp> op = arithmetic_op(node.op->name)) {
      if (*op == TENON_LOOP_CAST || *op == TENON_LOOP_SELECT) return add(*op, dtype, operands);
      const bool keeps_type = dtype_of(operands[0]) == dtype;
      for (int& operand : operands) operand = widened(operand);
      return cast(add(*op, keeps_type ? dtype_of(operands[0]) : dtype, operands), dtype);
    }

    Graph scalars;
    for (const Value input : node.inputs) scalars.add_input("", {input.dtype(), {}});
    const Value result = node.op->decompose(scalars.inputs(), node.attrs)[0];
    operands.resize(scalars.num_values());
    for (const Node* part : ancestors(result)) {
      if (part->output().is("Input")) continue;
      std::vector<int> args;
      for (const Value input : part->inputs) args.push_back(operands[input.id()]);
      operands[part->first_value_id] = compute(*part, args);
    }
    return operands[result.id()];
  }

  const Region& region_;
  Values& inputs_;
  std::map<int, int64_t> positions_;  // in those, by value id
  bool absorbs_scalars_;
  std::map<const Node*, const Region::Member*> members_;
  std::map<int, std::vector<std::pair<IndexMap, int>>> known_;  // by value id
  LoopNest nest_;
};

}  // namespace

std::unique_ptr<const LoopProgram> lower_to_loops(const Node& node) {
  if (!has_loop_form(node)) return nullptr;
  Values inputs = node.inputs;
  return Lowering(Region(node, &Value::shape), inputs, false).lower();
}

std::unique_ptr<const LoopProgram> lower_to_loops(const Region& region, Values& inputs) {
  return Lowering(region, inputs, true).lower();
}

}  // namespace tenon
