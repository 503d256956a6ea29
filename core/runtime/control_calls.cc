// If and Loop. Each subgraph is a small model, with a runner of its own.
#include <algorithm>
#include <array>

#include "core/error.h"
#include "core/ops/control.h"
#include "core/runtime/call.h"
#include "core/runtime/profile.h"
#include "core/runtime/runner.h"
#include "core/runtime/simple_calls.h"
#include "core/runtime/steady_loop.h"
#include "core/sequence.h"
#include "core/tensor_parts.h"

namespace tenon {
namespace {

class SubgraphSource final : public Source {
 public:
  SubgraphSource(SubgraphPtr subgraph, const Types& inputs, size_t num_outputs)
      : subgraph_(std::move(subgraph)) {
    for (const TensorType& type : inputs)
      signature_.inputs.push_back(
          {cat("arg", signature_.inputs.size()), type.dtype, to_extents(type.shape)});
    signature_.outputs.resize(num_outputs);
  }

  const Signature& signature() const override { return signature_; }

  Values trace(Graph& graph, const Values& inputs) const override {
    Values outputs = subgraph_->body(graph, inputs);
    if (outputs.size() != signature_.outputs.size())
      invalid("a subgraph gives ", outputs.size(), " results, not ", signature_.outputs.size());
    return outputs;
  }

 private:
  SubgraphPtr subgraph_;
  Signature signature_;
};

bool fits(const Tensor& tensor, const TensorType& type) {
  const auto allows = [](const Dim& dim, int64_t size) {
    return !dim.is_constant() || dim.value() == size;
  };
  return tensor.dtype() == type.dtype && std::ranges::equal(type.shape, tensor.shape(), allows);
}

// One subgraph of a node. It is compiled at once for the types that it is expected to be given, and
// later for any others that a loop comes to carry.
class CompiledSubgraph {
 public:
  CompiledSubgraph(const Node& node, const char* name, size_t num_outputs, Runner& owner)
      : name_(name),
        subgraph_(node.attr<SubgraphPtr>(name)),
        expected_(subgraph_->declared.value_or(as_input_types(argument_types(node)))),
        num_outputs_(num_outputs),
        owner_(owner) {
    try {
      runner_ = compile(expected_);
    } catch (const Error& error) {
      // It may never be run.
      if (error.code() != StatusCode::kInvalidArgument) throw;
      fault_ = current_status();
    }
  }

  std::vector<Tensor> run(std::span<const Tensor> arguments, const CallContext& context,
                          Sequel* sequel = nullptr) const {
    if (context.profile != nullptr) context.profile->enter_subgraph(name_);
    if (!std::ranges::equal(arguments, expected_, fits))
      return runner_for(arguments)->run_within(arguments, context.settings, context.profile,
                                               sequel);
    check(fault_);
    return runner_->run_within(arguments, context.settings, context.profile, sequel);
  }

  void explain(std::vector<StepInfo>& steps) const {
    const size_t first = steps.size();
    if (runner_ && runner_->has_general_plan()) runner_->explain(steps);
    for (StepInfo& step : std::span(steps).subspan(first)) {
      if (step.depth++ == 0) step.subgraph = name_;
    }
  }

  size_t byte_size() const { return runner_ ? runner_->byte_size() : 0; }

  void release_memory() const {
    if (runner_) runner_->forget_bindings();
    for (const auto& runner : others_.items()) runner->forget_bindings();
  }

 private:
  std::shared_ptr<Runner> compile(const Types& inputs) const {
    return std::make_shared<Runner>(
        std::make_shared<SubgraphSource>(subgraph_, inputs, num_outputs_), owner_);
  }

  // Takes any dimensions for the arguments that are not as expected.
  std::shared_ptr<Runner> runner_for(std::span<const Tensor> arguments) const {
    Types types = expected_;
    Ints key;
    for (int64_t i = 0; i < std::ssize(arguments); ++i) {
      const Tensor& argument = arguments[i];
      if (fits(argument, types[i])) continue;
      if (subgraph_->declared)
        invalid("input ", i, " of '", name_, "': expected ", to_string(types[i]), ", got ",
                type_string(argument));
      key.insert(key.end(), {i, static_cast<int64_t>(argument.dtype()), argument.rank()});
      types[i] = {argument.dtype(), {}};
      for (int axis = 0; axis < argument.rank(); ++axis)
        types[i].shape.push_back(Dim::symbol(cat("arg", i, ".shape[", axis, "]")));
    }
    if (std::shared_ptr<Runner> known = others_.find(key)) return known;
    const std::shared_ptr<Runner> runner = compile(types);
    return others_.insert(key, runner, runner->byte_size());
  }

  const char* name_;
  SubgraphPtr subgraph_;
  Types expected_;
  size_t num_outputs_;
  Runner& owner_;
  std::shared_ptr<Runner> runner_;
  Status fault_;  // why there is none
  mutable LruCache<Ints, Runner> others_;
};

bool is_true(const Tensor& condition) {
  if (condition.dtype() != DType::bool_ || condition.size() != 1)
    invalid("expected one bool for the condition, got ", type_string(condition));
  return read_integer(condition) != 0;
}

class IfCall final : public Call {
 public:
  IfCall(const Node& node, Runner& owner)
      : then_(node, "then", node.types.size(), owner),
        else_(node, "else", node.types.size(), owner) {}

  std::vector<Tensor> run(std::vector<Tensor> operands, const CallContext& context) const override {
    return (is_true(operands[0]) ? then_ : else_).run(std::span(operands).subspan(1), context);
  }

  bool takes_gaps() const override { return true; }

  void explain(std::vector<StepInfo>& steps) const override {
    then_.explain(steps);
    else_.explain(steps);
  }
  size_t byte_size() const override { return then_.byte_size() + else_.byte_size(); }
  void release_memory() const override {
    then_.release_memory();
    else_.release_memory();
  }

 private:
  CompiledSubgraph then_;
  CompiledSubgraph else_;
};

class LoopCall final : public Call {
 public:
  LoopCall(const Node& node, Runner& owner)
      : node_(node),
        num_carried_(node.attr<int64_t>("carried")),
        num_guaranteed_(node.attr<SubgraphPtr>("body")->num_guaranteed),
        device_(owner.device()),
        body_(node, "body", node.types.size() + 1, owner) {}

  std::vector<Tensor> run(std::vector<Tensor> operands, const CallContext& context) const override {
    const int64_t count = read_integer(operands[0]);
    bool goes_on = is_true(operands[1]);
    const std::span arguments = std::span(operands).subspan(1);
    if (goes_on && count > 1)
      prepare(arguments.first(arguments.size() - num_guaranteed_).subspan(1 + num_carried_));
    std::vector<std::vector<Tensor>> stacks(node_.types.size() - num_carried_);
    for (int64_t i = 0; i < count && goes_on; ++i) {
      stop_if_cancelled();
      arguments[0] = integer_scalar(DType::int64, i);
      SteadyLoop rest(i, count, arguments.subspan(1, num_carried_));
      std::vector<Tensor> results = body_.run(arguments, context, &rest);
      if (rest.has_ended_loop()) return with_earlier_rows(std::move(results), stacks);
      goes_on = is_true(results[0]);
      auto next = results.begin() + 1;
      for (Tensor& carried : arguments.subspan(1, num_carried_)) carried = std::move(*next++);
      for (std::vector<Tensor>& stack : stacks) stack.push_back(unwrap(next++->dense()));
    }
    std::vector<Tensor> results(arguments.begin() + 1, arguments.begin() + 1 + num_carried_);
    for (const std::vector<Tensor>& stack : stacks) {
      results.push_back(stack.empty() ? empty_stack(node_.types[results.size()], context.symbols)
                                      : concatenate(stack, 0, true));
    }
    return results;
  }

  bool takes_gaps() const override { return true; }

  void explain(std::vector<StepInfo>& steps) const override { body_.explain(steps); }
  size_t byte_size() const override { return body_.byte_size(); }
  void release_memory() const override { body_.release_memory(); }

 private:
  // The loop's results, from those of a SteadyLoop and what was stacked before it.
  std::vector<Tensor> with_earlier_rows(std::vector<Tensor> results,
                                        std::span<const std::vector<Tensor>> stacks) const {
    results.erase(results.begin());
    for (size_t i = 0; i < stacks.size() && !stacks[i].empty(); ++i) {
      Tensor& rows = results[num_carried_ + i];
      rows = concatenate(std::array{concatenate(stacks[i], 0, true), rows}, 0, false);
    }
    return results;
  }

  // Closes gaps and uploads once, rather than in each iteration. Small tensors are as likely to be
  // read by the host.
  void prepare(std::span<Tensor> captured) const {
    for (Tensor& tensor : captured) {
      if (!tensor.is_dense()) tensor = unwrap(tensor.dense());
      if (device_.keeps_tensors() && info(tensor.dtype()).bits > 0 &&
          tensor.size() > kMaxLiteralSize && !device_memory(tensor))
        tensor = copy_to(tensor, &device_);
    }
  }

  // A dimension that only an iteration could have shown is 0.
  static Tensor empty_stack(const TensorType& type, const SymbolValues& symbols) {
    Ints shape = {0};
    for (size_t axis = 1; axis < type.shape.size(); ++axis) {
      const Dim dim = type.shape[axis].substitute(symbols);
      shape.push_back(dim.is_constant() ? dim.value() : 0);
    }
    return unwrap(Tensor::allocate(type.dtype, shape));
  }

  const Node& node_;
  size_t num_carried_;
  size_t num_guaranteed_;
  const Device& device_;
  CompiledSubgraph body_;
};

}  // namespace

std::shared_ptr<const Call> make_call(const Node& node, Runner* owner) {
  if (node.op->name == "If") return std::make_shared<IfCall>(node, *owner);
  if (node.op->name == "Loop") return std::make_shared<LoopCall>(node, *owner);
  return make_simple_call(node);
}

}  // namespace tenon
