#include "plugins/cpu/jit/compiler.h"

#include <algorithm>
#include <string>

#include "plugins/cpu/jit/vectorizer.h"
#include "plugins/cpu/jit/x86.h"
#include "tenon/plugin/error.h"

namespace tenon::cpu {
namespace {

// A value that several pieces of code need is computed in each if it costs no more than this, which
// is about what storing and loading it would.
constexpr int kMaxRepeatedCost = 3;

constexpr int kNoReader = -1;
constexpr int kSeveralReaders = -2;

// Decides which operations have code of their own, and folds the others into their readers.
std::vector<int> fold(std::vector<Operation>& operations) {
  const int count = static_cast<int>(operations.size());
  std::vector<bool> has_code(count);
  std::vector<bool> is_constant(count);
  std::vector<int> costs(count);
  for (int i = 0; i < count; ++i) {
    const Operation& operation = operations[i];
    has_code[i] = can_vectorize(operations, i);
    is_constant[i] =
        operation.op == TENON_LOOP_CONSTANT || (has_code[i] && operation.is_arithmetic());
    costs[i] = has_code[i] && operation.is_arithmetic() ? operation.cost : 0;
    for (const int arg : operation.args) {
      if (arg < 0) continue;
      is_constant[i] = is_constant[i] && is_constant[arg];
      const bool is_folded_in = costs[i] > 0 && operations[arg].per_row == operation.per_row;
      if (is_folded_in) costs[i] = std::min(costs[i] + costs[arg], kMaxRepeatedCost + 1);
    }
  }

  std::vector<int> roots;
  std::vector<int> reader(count, kNoReader);  // the root whose code needs it
  std::vector<bool> is_needed_in_memory(count);
  for (int i = count; i-- > 0;) {
    Operation& operation = operations[i];
    operation.is_folded = has_code[i] && operation.is_arithmetic() && !is_needed_in_memory[i] &&
                          (reader[i] != kSeveralReaders || costs[i] <= kMaxRepeatedCost);
    if (has_code[i] && !operation.is_folded) roots.push_back(i);
    const int root = operation.is_folded ? reader[i] : i;
    const bool reads_rows = operation.per_row && operation.op != TENON_LOOP_REDUCE;
    for (const int arg : operation.args) {
      if (arg < 0) continue;
      if (!has_code[i] || (operations[arg].per_row != reads_rows && !is_constant[arg]))
        is_needed_in_memory[arg] = true;
      reader[arg] = reader[arg] == kNoReader || reader[arg] == root ? root : kSeveralReaders;
    }
  }
  return roots;
}

}  // namespace

std::unique_ptr<CodePages> compile(Schedule& schedule, InstructionSet set) {
  if (set == InstructionSet::kPortable) return nullptr;
  std::vector<Operation> operations = schedule.operations;
  const std::vector<int> roots = fold(operations);
  if (roots.empty()) return nullptr;

  std::vector<VectorLoop> loops;
  loops.reserve(roots.size());
  for (const int root : roots) loops.push_back(vectorize(operations, root));
  const MachineCode code = emit_x86(loops, set);
  auto pages = std::make_unique<CodePages>(code.bytes);
  for (size_t i = 0; i < roots.size(); ++i) {
    operations[roots[i]].compiled = {pages->function<decltype(Compiled::run)>(code.entries[i]),
                                     loops[i].operands};
  }
  schedule.operations = std::move(operations);
  return pages;
}

}  // namespace tenon::cpu
