#include "core/runtime/program.h"

#include <algorithm>
#include <atomic>
#include <unordered_map>
#include <utility>

#include "core/error.h"
#include "core/graph/analysis.h"
#include "core/ops/calls.h"
#include "core/ops/draws.h"
#include "core/runtime/call.h"
#include "core/runtime/runner.h"

namespace tenon {
namespace {

// What a node, or a bound step with its kernel's state, is taken to weigh in a cache.
constexpr size_t kBytesPerStep = 4096;

std::atomic<int64_t> last_program_id;

// Gives `dims` the values `sizes`. False if a symbol already has another.
bool define_symbols(const Shape& dims, const Ints& sizes, SymbolValues& symbols) {
  for (size_t i = 0; i < dims.size(); ++i) {
    const std::string* name = dims[i].as_symbol();
    if (name != nullptr && symbols.emplace(*name, sizes[i]).first->second != sizes[i]) return false;
  }
  return true;
}

// The same for the results of a call, which `sizes` describes. Gives what the next trace should
// choose for those that do not have the node's types.
SymbolValues define_results(const Node& node, const Ints& sizes, SymbolValues& symbols) {
  const AttrValue* attr = node.attrs.find("key");
  const std::string key = attr != nullptr ? std::get<std::string>(*attr) : "";
  const bool is_probe = !key.empty() && node.attr<bool>("is_probe");
  SymbolValues choices;
  auto next = sizes.begin();
  for (size_t i = 0; i < node.types.size(); ++i) {
    const auto dtype = static_cast<DType>(next[0]);
    const Ints dims(next + 2, next + 2 + next[1]);
    next += 2 + next[1];
    const TensorType& type = node.types[i];
    if (!is_probe && type.dtype == dtype && type.shape.size() == dims.size() &&
        define_symbols(type.shape, dims, symbols) &&
        catching([&] { return evaluate(type.shape, symbols) == dims; }).value_or(false))
      continue;
    if (key.empty()) {
      invalid(describe(node), ": result ", i, " is ", name(dtype), "[", join(dims), "], not ",
              to_string(type));
    }
    choices.insert(result_choice(key, i, dtype, std::ssize(dims)));
  }
  if (!key.empty()) symbols[key] = 0;
  return choices;
}

}  // namespace

void SharedCaches::release_memory() {
  bool is_newest = true;
  instances.erase_if(
      [&](const Instance& /*instance*/) { return !std::exchange(is_newest, false); });
  for (const auto& instance : instances.items()) instance->bindings.clear();
}

Program::Program(const Graph& graph, const Placer& placer, bool optimize, SharedCaches& caches,
                 const Settings& settings, Debugger debugger, Runner* owner)
    : plan_(make_plan(graph, placer, optimize, std::move(debugger),
                      owner != nullptr && owner->options().grow_caches)),
      guaranteed_(guaranteed_inputs(*plan_.graph)),
      caches_(caches),
      id_(++last_program_id) {
  for (Step& step : plan_.steps) {
    if (step.kind != Step::kCall) continue;
    step.call = with_context([&] { return describe(*step.node); },
                             [&] { return make_call(*step.node, owner); });
  }
  if (!guaranteed_.empty()) return;
  only_instance_ = std::make_shared<Instance>();
  only_instance_->prologue =
      run_prologue(plan_, {}, caches_.constants, settings.for_prologue(plan_));
}

size_t Program::byte_size() const {
  size_t bytes = plan_.graph->nodes().size() * kBytesPerStep;
  for (const Step& step : plan_.steps) bytes += step.call ? step.call->byte_size() : 0;
  return bytes;
}

std::shared_ptr<Instance> Program::instance_for(std::span<const Tensor> inputs,
                                                const Settings& settings) const {
  if (only_instance_) return only_instance_;
  Ints identity = {id_};
  size_t bytes = byte_size();
  for (const int position : guaranteed_) {
    const Tensor& tensor = inputs[position];
    identity.push_back(static_cast<int64_t>(tensor.storage_id()));
    identity.insert(identity.end(), tensor.strides().begin(), tensor.strides().end());
    bytes += 2 * tensor.byte_size();  // itself, and what is made of it
  }
  if (std::shared_ptr<Instance> known = caches_.instances.find(identity)) return known;

  // Older instances live until the new one is whole, so that what they share is not redone.
  auto fresh = std::make_shared<Instance>();
  fresh->prologue = run_prologue(plan_, inputs, caches_.constants, settings.for_prologue(plan_));
  caches_.instances.erase_if([](const Instance& old) {
    return std::ranges::any_of(old.prologue.guarantees, [](const auto& guarantee) {
      return guarantee.input->is_abandoned();
    });
  });
  return caches_.instances.insert(identity, fresh, bytes);
}

void Program::forget_bindings() const {
  if (only_instance_) only_instance_->bindings.clear();
  for (const Step& step : plan_.steps) {
    if (step.call) step.call->release_memory();
  }
}

Outcome Program::run(const Request& request, Workspace& workspace) const {
  const std::span<const Tensor> inputs = request.inputs;
  const Settings& settings = request.settings;
  const std::shared_ptr<Instance> instance = instance_for(inputs, settings);
  if (settings.verify_constants) verify_guarantees(instance->prologue);
  DrawAttempt draws;
  Execution execution(plan_, instance->prologue, workspace, request);

  // A binding is known by the settings, the loans, the input shapes and all the sizes read so far.
  Ints& key = workspace.lists().binding_key;
  key = {0, settings.threads, settings.tf32 ? 1 : 0, settings.deterministic ? 1 : 0,
         settings.options_version};
  const Loans& loans = workspace.lists().loans;
  loans.append_to_key(key);
  for (const Tensor& input : inputs)
    for (const int64_t dim : input.shape()) key.push_back(dim);
  std::shared_ptr<const BoundSegment> previous;
  Ints sizes;
  for (const Segment& segment : plan_.segments) {
    std::shared_ptr<const BoundSegment> bound = instance->bindings.find(key);
    if (!bound) {
      SymbolValues symbols;
      if (previous) {
        symbols = previous->symbols;
        const Node& read = *plan_.steps[segment.first_step - 1].node;
        if (read.op->has(kCall)) {
          SymbolValues choices = define_results(read, sizes, symbols);
          if (!choices.empty()) return Miss{.choices = std::move(choices), .rests_on_data = true};
        } else if (!define_symbols(read.attr<Shape>("symbols"), sizes, symbols)) {
          invalid(describe(read), ": [", join(sizes), "] gives a dimension a second value");
        }
      }
      for (size_t i = 0; i < inputs.size() && !previous; ++i) {
        if (!define_symbols(plan_.graph->inputs()[i].shape(), inputs[i].shape(), symbols)) {
          return Miss{.names_clash = true};
        }
      }
      const auto last = instance->bindings.newest([&](const BoundSegment& other) {
        return other.segment == &segment && other.settings == settings;
      });
      auto result = bind_segment(plan_, instance->prologue, segment, std::move(symbols), settings,
                                 loans, last.get());
      if (Miss* miss = std::get_if<Miss>(&result)) {
        miss->rests_on_data = previous != nullptr;
        return *miss;
      }
      const size_t bytes = (segment.end_step - segment.first_step + 1) * kBytesPerStep;
      bound = instance->bindings.insert(key, std::get<0>(std::move(result)), bytes);
    }
    sizes = execution.run(bound);
    previous = std::move(bound);
    ++key[0];
    key.insert(key.end(), sizes.begin(), sizes.end());
  }
  draws.keep();
  std::vector<Tensor> outputs = execution.outputs();
  if (request.sequel != nullptr) request.sequel->follow(execution, outputs);
  return outputs;
}

Tensor evaluate_constant(Value value, const Placer& placer) {
  Graph graph;
  std::unordered_map<int, Value> copies;
  for (const Node* node : ancestors(value)) {
    if (!node->is_constant) return {};
    Values inputs;
    for (const Value input : node->inputs)
      inputs.push_back(input ? copies.at(input.id()) : Value());
    graph.set_sources(node->sources);
    const Values results = graph.add_node(*node->op, inputs, node->attrs);
    for (int i = 0; i < std::ssize(results); ++i) copies[node->output(i).id()] = results[i];
  }
  graph.add_output(copies.at(value.id()));

  const Settings settings{.threads = 1};
  const Signature signature;
  SharedCaches caches;
  Workspace workspace(placer.device());
  return std::get<0>(Program(graph, placer, false, caches, settings)
                         .run({{}, {}, signature, settings}, workspace))[0];
}

}  // namespace tenon
