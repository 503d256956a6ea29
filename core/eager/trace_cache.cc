#include "core/eager/trace_cache.h"

#include <algorithm>

#include "core/devices/registry.h"
#include "core/eager/dispatch.h"
#include "core/eager/trace.h"
#include "core/error.h"
#include "core/fork_guard.h"
#include "core/tensor_parts.h"
#include "tenon/function.h"

namespace tenon {
namespace {

// A body that reads a dimension has a trace for each size, and a new shape is tried against all.
constexpr size_t kMaxTraces = 64;

std::vector<Tensor> inputs_of(const Recording& recording, std::span<const Tensor> arguments) {
  std::vector<Tensor> inputs(arguments.begin(), arguments.end());
  for (const auto& variable : recording.read) inputs.push_back(variable->value());
  return inputs;
}

// In the order of their addresses, so that two functions cannot wait for each other.
std::vector<std::unique_lock<std::recursive_mutex>> lock_for_update(Variables variables) {
  std::ranges::sort(variables);
  std::vector<std::unique_lock<std::recursive_mutex>> locks;
  for (const auto& variable : variables) locks.emplace_back(variable->update_mutex());
  return locks;
}

}  // namespace

struct TraceCache::Compiled {
  Ints signature;
  Recording recording;
  std::shared_ptr<void> note;
  TapeRunner runner;
};

TraceCache::Results TraceCache::call(std::span<const Tensor> arguments, const Body& body,
                                     std::vector<StepInfo>* steps) {
  const ForkGuard guard;
  if (Trace* outer = Trace::current()) {
    if (jit_compile_.value_or(false)) outer->require_compilation();
    return body(arguments);
  }

  Ints key = {reinterpret_cast<intptr_t>(&current_device()),
              static_cast<int64_t>(config::fallback()), std::ssize(arguments)};
  for (const Tensor& argument : arguments) {
    expect_values(argument);
    key.insert(key.end(), {as_datatype_enum(argument.dtype()), argument.rank()});
  }
  const auto signature_size = std::ssize(key);
  for (const Tensor& argument : arguments) {
    key.insert(key.end(), argument.shape().begin(), argument.shape().end());
  }
  std::shared_ptr<const Compiled> compiled = by_shapes_.find(key);
  if (!compiled) {
    compiled = find_or_trace(arguments, {key.begin(), key.begin() + signature_size}, body);
    if (!compiled->recording.is_first_call)
      by_shapes_.insert(key, compiled, key.size() * sizeof(int64_t));
  }

  const Recording& recording = compiled->recording;
  const auto locks = lock_for_update(recording.assigned);
  std::vector<Tensor> results = compiled->runner.run(inputs_of(recording, arguments), steps);
  for (size_t i = recording.assigned.size(); i-- > 0; results.pop_back()) {
    recording.assigned[i]->set_value(results.back());
  }
  return {std::move(results), compiled->note};
}

std::shared_ptr<const TraceCache::Compiled> TraceCache::find_or_trace(
    std::span<const Tensor> arguments, const Ints& signature, const Body& body) {
  const std::lock_guard lock(tracing_mutex_);
  for (const std::shared_ptr<const Compiled>& known : traces_) {
    const Tape& tape = known->runner.tape();
    const auto fits = [&] { return tape.fits(inputs_of(known->recording, arguments)); };
    if (known->signature == signature && (tape.pins.empty() || catching(fits).value_or(false))) {
      return known;
    }
  }

  Results results;
  const Recording recording = [&] {
    Trace trace;
    std::vector<Tensor> symbols;
    for (const Tensor& argument : arguments) symbols.push_back(trace.add_argument(argument));
    ++tracing_count_;
    results = body(symbols);
    return trace.finish(results.tensors);
  }();
  const ModelOptions options{.tf32 = recording.tf32,
                             .jit_compile = recording.must_compile ? true : jit_compile_};
  TapeRunner runner(recording.tape, *recording.device, options, inputs_of(recording, arguments));
  auto compiled =
      std::make_shared<Compiled>(Compiled{signature, recording, results.note, std::move(runner)});
  if (recording.is_first_call) return compiled;
  traces_.push_front(compiled);
  if (traces_.size() > kMaxTraces) {
    traces_.pop_back();
    by_shapes_.clear();
  }
  return compiled;
}

namespace {

std::vector<Tensor> call_with(TraceCache& traces, const Function::Body& body,
                              std::span<const Tensor> arguments, std::vector<StepInfo>* steps) {
  const auto unwrapped = [&](std::span<const Tensor> symbols) {
    return TraceCache::Results{unwrap(body(symbols))};
  };
  return traces.call(arguments, unwrapped, steps).tensors;
}

}  // namespace

Function::Function(Body body, std::optional<bool> jit_compile)
    : body_(std::move(body)), traces_(std::make_shared<TraceCache>(jit_compile)) {}

StatusOr<std::vector<Tensor>> Function::run(std::span<const Tensor> arguments) const {
  return catching([&] { return call_with(*traces_, body_, arguments, nullptr); });
}

StatusOr<std::vector<StepInfo>> Function::profile(std::span<const Tensor> arguments) const {
  return catching([&] {
    std::vector<StepInfo> steps;
    call_with(*traces_, body_, arguments, &steps);
    return steps;
  });
}

int64_t Function::tracing_count() const { return traces_->tracing_count(); }

}  // namespace tenon
