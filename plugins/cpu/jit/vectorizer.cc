#include "plugins/cpu/jit/vectorizer.h"

#include <algorithm>
#include <map>

#include "plugins/cpu/jit/vector_builder.h"

namespace tenon::cpu {
namespace {

using enum VectorOp;
using Value = VectorBuilder::Value;

// Several vectors at a time hide the latency of a chain, but a long body has not the registers.
int turns_for(size_t body_size) {
  if (body_size <= 12) return 4;
  return body_size <= 256 ? 2 : 1;
}

TenonDType last_operand_type(const std::vector<Operation>& operations, const Operation& operation) {
  const auto last = std::find_if(std::rbegin(operation.args), std::rend(operation.args),
                                 [](int arg) { return arg >= 0; });
  return operations[*last].dtype;
}

class Vectorizer {
 public:
  Vectorizer(const std::vector<Operation>& operations, int root)
      : operations_(operations), root_(operations[root]) {
    loop_.reduces = root_.op == TENON_LOOP_REDUCE;
  }

  VectorLoop run() {
    write_body(loop_.body, false);
    write_body(loop_.tail, true);
    loop_.turns = turns_for(loop_.body.size());
    if (loop_.reduces) write_row_ends();
    for (const VectorBlock* block : {&loop_.row_start, &loop_.body}) {
      loop_.has_wide_lanes =
          loop_.has_wide_lanes || std::ranges::any_of(*block, &VectorInstruction::is_wide);
    }
    return std::move(loop_);
  }

 private:
  bool is_wide() const { return root_.dtype == TENON_DT_INT64; }

  void write_body(VectorBlock& block, bool is_tail) {
    VectorBuilder builder(block);
    values_.clear();
    if (!loop_.reduces) return builder.store(kStore, root_.dtype, compute(builder, root_));
    Value element = value(builder, root_.args[0]);
    if (is_tail) element = builder.select(builder.push({kTailMask}), element, identity(builder));
    set_accumulator(builder, 0, combine(builder, accumulator(builder, 0), element));
  }

  void write_row_ends() {
    VectorBuilder start(loop_.row_start);
    for (int turn = 0; turn < loop_.turns; ++turn) set_accumulator(start, turn, identity(start));

    VectorBuilder end(loop_.row_end);
    std::vector<Value> parts;
    parts.reserve(2 * loop_.turns);
    for (int turn = 0; turn < loop_.turns; ++turn) parts.push_back(accumulator(end, turn));
    for (size_t i = 0; i + 1 < parts.size(); i += 2)
      parts.push_back(combine(end, parts[i], parts[i + 1]));
    Value total = parts.back();
    for (int level = 0; level < 4; ++level) {
      total = combine(end, total, end.push({kSwap, is_wide(), {total, identity(end), -1}, level}));
    }
    end.store(kStoreFirst, root_.dtype, combine(end, end.load(kBroadcast, 0, root_.dtype), total));
  }

  Value identity(VectorBuilder& builder) const {
    int64_t bits = 0;
    root_.reduction.start(&bits, 1);
    return builder.constant(root_.dtype, bits);
  }

  Value combine(VectorBuilder& builder, Value a, Value b) const {
    return builder.arithmetic(static_cast<TenonLoopOp>(root_.immediate), root_.dtype, root_.dtype,
                              {a, b, -1});
  }

  Value accumulator(VectorBuilder& builder, int number) const {
    return builder.push({.op = kAccumulator, .is_wide = is_wide(), .immediate = number});
  }

  void set_accumulator(VectorBuilder& builder, int number, Value total) const {
    builder.push({kSetAccumulator, is_wide(), {total, -1, -1}, number});
  }

  Value value(VectorBuilder& builder, int index) {
    if (const auto known = values_.find(index); known != values_.end()) return known->second;
    const Operation& operation = operations_[index];
    if (operation.op == TENON_LOOP_CONSTANT)
      return builder.constant(operation.dtype, operation.immediate);
    const Value result = operation.is_folded ? compute(builder, operation) : read(builder, index);
    return values_[index] = result;
  }

  Value compute(VectorBuilder& builder, const Operation& operation) {
    std::array<Value, 3> args = {-1, -1, -1};
    for (size_t k = 0; k < args.size() && operation.args[k] >= 0; ++k)
      args[k] = value(builder, operation.args[k]);
    return builder.arithmetic(operation.op, last_operand_type(operations_, operation),
                              operation.dtype, args);
  }

  Value read(VectorBuilder& builder, int index) {
    const Operation& operand = operations_[index];
    const bool is_new = std::ranges::count(loop_.operands, index) == 0;
    if (is_new) loop_.operands.push_back(index);
    const int stream =
        1 + static_cast<int>(std::ranges::find(loop_.operands, index) - loop_.operands.begin());
    if (!operand.per_row || (root_.per_row && !loop_.reduces))
      return builder.load(kLoad, stream, operand.dtype);
    const bool wide = operand.dtype == TENON_DT_INT64;
    if (is_new) {
      VectorBuilder start(loop_.row_start);
      start.push({kSave, wide, {start.load(kBroadcast, stream, operand.dtype), -1, -1}, stream});
    }
    return builder.push({.op = kSaved, .is_wide = wide, .immediate = stream});
  }

  const std::vector<Operation>& operations_;
  const Operation& root_;
  VectorLoop loop_;
  std::map<int, Value> values_;  // by operation, in the block that is being written
};

}  // namespace

bool can_vectorize(const std::vector<Operation>& operations, int index) {
  const Operation& operation = operations[index];
  if (operation.op == TENON_LOOP_REDUCE) {
    return VectorBuilder::supports(static_cast<TenonLoopOp>(operation.immediate), operation.dtype,
                                   operation.dtype);
  }
  return operation.is_arithmetic() &&
         VectorBuilder::supports(operation.op, last_operand_type(operations, operation),
                                 operation.dtype);
}

VectorLoop vectorize(const std::vector<Operation>& operations, int root) {
  return Vectorizer(operations, root).run();
}

}  // namespace tenon::cpu
