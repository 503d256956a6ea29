#include "core/eager/dispatch.h"

#include <algorithm>
#include <map>
#include <optional>

#include "absl/container/inlined_vector.h"
#include "core/devices/registry.h"
#include "core/eager/trace.h"
#include "core/error.h"
#include "core/fork_guard.h"
#include "core/tensor_parts.h"
#include "tenon/ops.h"

namespace tenon {
namespace {

using Key = absl::InlinedVector<int64_t, 16>;

struct Shared {
  LruCache<Key, const TapeRunner> ops;
  std::mutex pools_mutex;
  std::map<const Device*, std::shared_ptr<WorkspacePool>> pools;
};

// Never destroyed: drivers may be gone by the time that static destructors run.
Shared& shared() {
  static auto* const instance = new Shared;
  return *instance;
}

std::shared_ptr<WorkspacePool> pool_for(const Device& device) {
  const std::lock_guard lock(shared().pools_mutex);
  std::shared_ptr<WorkspacePool>& pool = shared().pools[&device];
  if (!pool) pool = std::make_shared<WorkspacePool>(device);
  return pool;
}

// A wrong type or shape is reported with the operands' own sizes.
template <typename Body>
auto with_concrete_errors(const Tape& tape, std::span<const Tensor> inputs, const Body& body) {
  try {
    return body();
  } catch (const Error& error) {
    if (error.code() == StatusCode::kInvalidArgument) tape.fits(inputs);
    throw;
  }
}

Tensor view(const OpRule& rule, std::span<const Tensor> operands, const Ints& params,
            const std::string& name) {
  Tape tape;
  std::vector<int> positions = {tape.add_input("", operands[0])};
  for (const Tensor& sizes : operands.subspan(1)) {
    positions.push_back(tape.add({.kind = Tape::Entry::kConstant, .constant = sizes}));
  }
  tape.add({Tape::Entry::kCall, 0, {}, rule, positions, params, name});
  Graph graph;
  const Value result = tape.replay(graph, {add_input_like(graph, operands[0])}).back();
  const Ints shape = graph.fixed(result.shape());
  return shape == operands[0].shape() ? operands[0] : unwrap(operands[0].reshaped(shape));
}

std::shared_ptr<const TapeRunner> runner_for(const OpRule& rule, std::span<const Tensor> operands,
                                             const Ints& params) {
  const Device& device = current_device();
  const Fallback fallback = config::fallback();
  Key key = {reinterpret_cast<intptr_t>(rule.name), reinterpret_cast<intptr_t>(rule.build),
             reinterpret_cast<intptr_t>(&device), static_cast<int64_t>(fallback),
             std::ssize(operands)};
  for (const Tensor& operand : operands) {
    key.push_back(as_datatype_enum(operand.dtype()));
    key.push_back(operand.rank());
  }
  key.insert(key.end(), params.begin(), params.end());
  if (std::shared_ptr<const TapeRunner> known = shared().ops.find(key)) return known;

  const auto tape = std::make_shared<Tape>();
  std::vector<int> positions;
  for (const Tensor& operand : operands) {
    positions.push_back(tape->add_input(cat("x", positions.size()), operand));
  }
  tape->outputs = {tape->add({Tape::Entry::kCall, 0, {}, rule, positions, params})};
  const auto runner =
      std::make_shared<TapeRunner>(tape, device, ModelOptions{.fallback = fallback}, operands);
  return shared().ops.insert(key, runner, runner->byte_size());
}

}  // namespace

Tensor dispatch(const OpRule& rule, std::span<const Tensor> operands, const Ints& params,
                const std::string& name) {
  const ForkGuard guard;
  Trace* const trace = Trace::current();
  std::optional<config::TensorFloat32Scope> full_precision;
  if (trace != nullptr) {
    if (std::ranges::any_of(operands, &Tensor::is_symbolic)) {
      return trace->record(rule, operands, params, name);
    }
    full_precision.emplace(false);  // this is constant folding
  }
  for (const Tensor& operand : operands) expect_values(operand);
  if (rule.is_view) return view(rule, operands, params, name);
  return std::move(runner_for(rule, operands, params)->run(operands)[0]);
}

TapeRunner::TapeRunner(std::shared_ptr<const Tape> tape, const Device& device,
                       const ModelOptions& options, std::span<const Tensor> examples)
    : tape_(std::move(tape)), runner_(with_concrete_errors(*tape_, examples, [&] {
        return std::make_unique<Runner>(tape_source(tape_), options, pool_for(device), examples);
      })) {}

std::vector<Tensor> TapeRunner::run(std::span<const Tensor> inputs,
                                    std::vector<StepInfo>* steps) const {
  return with_concrete_errors(*tape_, inputs, [&] {
    return runner_->run(inputs, {.keeps_outputs = true, .steps = steps});
  });
}

void release_memory() {
  shared().ops.clear();
  {
    const std::lock_guard lock(shared().pools_mutex);
    for (const auto& [device, pool] : shared().pools) pool->clear();
  }
  trim_host_memory();
}

}  // namespace tenon
