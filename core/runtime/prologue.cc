#include "core/runtime/prologue.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "core/error.h"
#include "core/graph/analysis.h"
#include "core/kernels/string_store.h"
#include "core/large_blocks.h"
#include "core/ops/op_def.h"
#include "core/runtime/restoring.h"
#include "core/tensor_parts.h"

namespace tenon {
namespace {

using Entry = ConstantCache::Entry;

size_t static_size(Value value) { return byte_size(value.dtype(), evaluate(value.shape())); }

Tensor dense_on_host(const Tensor& tensor) { return unwrap(unwrap(tensor.to_host()).dense()); }

Block block_of(const Tensor& tensor) {
  const auto dense = std::make_shared<Tensor>(dense_on_host(tensor));
  return {dense, dense->data()};
}

Block block_of(const std::shared_ptr<const GuaranteedTensor>& input) {
  const Tensor& tensor = input->tensor;
  return tensor.is_dense() && !device_memory(tensor) ? Block(input, tensor.data())
                                                     : block_of(tensor);
}

// The strings in `block` point into the operands of the kernel that made them, or into its store.
Block with_own_strings(const Block& block, Value value) {
  const Ints shape = evaluate(value.shape());
  std::vector<std::string_view> texts;
  for (const TenonString& text :
       std::span(static_cast<const TenonString*>(block.get()), element_count(shape)))
    texts.emplace_back(text.data, text.size);
  return block_of(unwrap(Tensor::from_strings(shape, texts)));
}

size_t fingerprint_of(const Tensor& tensor) {
  const Tensor dense = dense_on_host(tensor);
  return std::hash<std::string_view>()({static_cast<const char*>(dense.data()), dense.byte_size()});
}

bool is_guarantee(const Node& node) {
  return node.op->name == "GuaranteeConst" && node.is_constant && node.inputs[0].is("Input");
}

int input_position(const Node& guarantee) {
  const Values& inputs = guarantee.graph->inputs();
  return static_cast<int>(std::ranges::find(inputs, guarantee.inputs[0]) - inputs.begin());
}

// What a kernel learns at bind, beyond what it knew when it was prepared.
std::string shapes_of(const Node& node, const KernelChoice& choice) {
  std::string shapes = choice.loop ? to_string(choice.loop->params()) : "";
  for (const Value input : node.inputs) shapes += input ? to_string(input.type()) : "_";
  for (const TensorType& type : node.types) shapes += to_string(type);
  for (const auto& [name, value] : node.attrs) shapes += identity_key(value);
  for (const auto& [input, axis] : choice.grown_inputs) shapes += cat(" ", input, ":", axis);
  return shapes;
}

void find_alike_steps(const Plan& plan, Prologue& prologue) {
  for (const Segment& segment : plan.segments) {
    std::map<std::pair<const PreparedKernel*, std::string>, int> firsts;
    for (int index = segment.first_step; index < segment.end_step; ++index) {
      const Node& node = *plan.steps[index].node;
      const PreparedKernel* kernel = prologue.kernels[index].get();
      prologue.first_alike.push_back(
          kernel == nullptr
              ? index
              : firsts.try_emplace({kernel, shapes_of(node, plan.assignment(node).choice)}, index)
                    .first->second);
    }
  }
}

bool can_restore(const TenonPrepared& kernel, size_t input) {
  return kernel.restore != nullptr && input < 64 && (kernel.restorable_inputs >> input & 1) != 0;
}

Restore restorer_of(const std::shared_ptr<const PreparedKernel>& kernel, size_t input) {
  return [kernel, input = static_cast<int32_t>(input)](void* values) {
    TenonError error{};
    const TenonCode code = kernel->abi().restore(kernel->state(), input, values, &error);
    with_context([] { return "a kernel cannot give back its weights"; },
                 [&] { check(plugin_status(code, error)); });
  };
}

// What a kernel makes of a constant is taken to be as large as that.
std::shared_ptr<const PreparedKernel> prepare_within_budget(const Node& node,
                                                            const KernelChoice& choice,
                                                            std::span<const void* const> constants,
                                                            const TenonSettings& settings) {
  const auto size_of_constants = [&](const auto& counts) {
    size_t size = 0;
    for (size_t i = 0; i < constants.size(); ++i)
      size += constants[i] != nullptr && counts(i) ? static_size(node.inputs[i]) : 0;
    return size;
  };
  expect_room(1, size_of_constants([](size_t /*input*/) { return true; }));
  auto kernel = std::make_unique<PreparedKernel>(node, choice, constants, settings);
  auto charge = std::make_shared<Charge>(
      size_of_constants([&](size_t input) { return kernel->has_copied(input); }));
  return {kernel.release(), [charge = std::move(charge)](const PreparedKernel* done) mutable {
            delete done;
            charge = nullptr;
          }};
}

// The steps by the size of their constants. A weight is in memory twice while it is packed, and
// that adds nothing to the peak if the large ones come while little else is there.
std::vector<size_t> largest_first(const Plan& plan) {
  std::vector<size_t> sizes;
  for (const Step& step : plan.steps) {
    size_t& size = sizes.emplace_back();
    for (const int buffer : step.inputs) {
      if (buffer != kNoBuffer && plan.buffers[buffer].kind == Buffer::kConstant)
        size = std::max(size, static_size(plan.buffers[buffer].value));
    }
  }
  std::vector<size_t> order(sizes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](size_t step) { return sizes[step]; });
  return order;
}

// Layers repeat, so the memory that one weight has passed through serves the next. Fresh pages
// would take as long to touch as the weight takes to copy.
class BlockPool : public std::enable_shared_from_this<BlockPool> {
 public:
  Block take(size_t size) {
    if (size < kMinWeightBytes) return allocate_host(size);
    // Not under the lock: if the result cannot be made, its deleter is called at once.
    Block block = idle_or_new(size);
    return {block.get(), [block, size, weak = weak_from_this()](void* /*address*/) mutable {
              if (const auto pool = weak.lock()) pool->give_back(size, block);
              block = nullptr;  // this function lives as long as any weak pointer does
            }};
  }

 private:
  Block idle_or_new(size_t size) {
    const std::lock_guard lock(mutex_);
    if (const auto found = idle_.find(size); found != idle_.end())
      return idle_.extract(found).mapped();
    idle_.clear();
    return allocate_pages(size);
  }

  // A deleter calls this, so a block that there is no room to note is freed.
  void give_back(size_t size, Block block) {
    const std::lock_guard lock(mutex_);
    catching([&] { idle_.emplace(size, std::move(block)); }).IgnoreError();
  }

  std::mutex mutex_;  // a weight shares its block with any thread that reads it
  std::multimap<size_t, Block> idle_;
};

// Computes constants on demand, and lets go of each after its last reader, so that the folded and
// the packed form of all weights are never in memory together.
class PrologueRun {
 public:
  PrologueRun(const Plan& plan, std::span<const Tensor> inputs, ConstantCache& cache,
              const TenonSettings& settings)
      : plan_(plan),
        inputs_(inputs),
        cache_(cache),
        settings_(settings),
        constants_(plan.graph->num_values()) {}

  Prologue run() {
    for (const Node* node : live_nodes(*plan_.graph)) {
      if (node->is_constant) identify(*node);
    }
    for (const Buffer& buffer : plan_.buffers) {
      if (buffer.kind == Buffer::kConstant) ++state(buffer.value).readers_left;
    }
    result_.blocks.resize(plan_.buffers.size());
    result_.kernels.resize(plan_.steps.size());
    for (const size_t index : largest_first(plan_)) {
      stop_if_cancelled();
      supply(plan_.steps[index], result_.kernels[index]);
      restorers_.forget_operands();
    }
    find_alike_steps(plan_, result_);
    return std::move(result_);
  }

 private:
  struct Constant {
    Entry* entry = nullptr;
    Block held;
    int readers_left = 0;
  };

  Constant& state(Value value) { return constants_[viewed(value).id()]; }

  Entry& entry(const std::string& recipe) {
    return *result_.entries.emplace_back(cache_.entry(recipe));
  }

  // Gives the step its kernel, and the constants that the kernel does not hold itself.
  void supply(const Step& step, std::shared_ptr<const PreparedKernel>& kernel) {
    if (step.kind == Step::kKernel) kernel = prepare(*step.node);
    if (kernel && plan_.debugger.dumps()) dump(step, *kernel);
    for (size_t i = 0; i < step.inputs.size(); ++i) {
      if (step.inputs[i] == kNoBuffer) continue;
      const Buffer& buffer = plan_.buffers[step.inputs[i]];
      if (buffer.kind != Buffer::kConstant) continue;
      if (!kernel || !kernel->has_copied(i)) {
        result_.blocks[step.inputs[i]] =
            buffer.memory == kHostMemory ? kept_on_host(buffer.value) : on_device(buffer.value);
      }
      release(buffer.value);
    }
  }

  // Views share their operand's state, so an operand is known by its identity and its own type.
  std::string operand_key(Value value) {
    return cat(state(value).entry->id, ":", to_string(value.type()));
  }

  void identify(const Node& node) {
    if (viewed(node.output()) != node.output()) return;
    std::string recipe = node.op->name;
    if (is_guarantee(node)) {
      const Tensor& tensor = inputs_[input_position(node)];
      recipe += cat(" ", tensor.storage_id(), type_string(tensor), join(tensor.strides()));
    } else {
      for (const auto& [name, value] : node.attrs) recipe += " " + identity_key(value);
      for (const Value input : node.inputs) {
        recipe += " " + (input ? operand_key(input) : "_");
        if (input) ++state(input).readers_left;
      }
    }
    for (const Value output : node.outputs())
      state(output).entry = &entry(cat(recipe, " #", output.index()));
    if (is_guarantee(node)) {
      const Tensor& tensor = inputs_[input_position(node)];
      auto& shared = state(node.output()).entry->guaranteed;
      if (!shared) {
        shared = std::make_shared<GuaranteedTensor>(
            GuaranteedTensor{tensor, tensor.storage_id(), fingerprint_of(tensor)});
      }
      result_.guarantees.push_back({&node, shared});
    }
  }

  void release(Value value) {
    if (--state(value).readers_left == 0) state(value).held = nullptr;
  }

  bool is_ready(Value value) {
    Constant& constant = state(value);
    if (constant.held.use_count() == 0) constant.held = constant.entry->block.lock();
    return constant.held.use_count() != 0;
  }

  void hold(Value value, const Block& block) {
    state(value).held = block;
    state(value).entry->block = block;
  }

  Block kept_on_host(Value value) {
    if (Weight* const weight = weight_of(viewed(value))) return weight->keep();
    Block block = on_host(value);
    restorers_.offer(value, [block, size = static_size(value)](void* values) {
      std::memcpy(values, block.get(), size);
    });
    return block;
  }

  // A weight may be in the loader's memory, so it is not for runs to keep.
  // Without recursion: a chain of constants may be as long as the graph.
  Block on_host(Value wanted) {
    Values stack = {viewed(wanted)};
    while (!stack.empty()) {
      const Value value = stack.back();
      const Node& node = value.node();
      const size_t depth = stack.size();
      if (is_ready(value)) {
        stack.pop_back();
      } else if (Weight* const weight = weight_of(value)) {
        state(value).held = weight->look([this](size_t size) { return pool_->take(size); });
      } else if (node.op->has(kBuiltIn)) {
        hold(value, is_guarantee(node) ? block_of(state(value).entry->guaranteed)
                                       : block_of(node.attr<Tensor>("value")));
      } else {
        for (const Value input : node.inputs) {
          if (input && !is_ready(input)) stack.push_back(viewed(input));
        }
        if (stack.size() == depth) compute(node);
      }
    }
    return state(wanted).held;
  }

  void compute(const Node& node) {
    std::vector<TenonMemory> inputs;
    std::vector<Block> operands;
    for (const Value input : node.inputs)
      inputs.push_back({operands.emplace_back(input ? state(input).held : nullptr).get()});
    std::vector<TenonMemory> outputs;
    size_t total = 0;
    std::vector<Block> blocks;
    for (const Value output : node.outputs()) {
      total += static_size(output);
      outputs.push_back({blocks.emplace_back(pool_->take(static_size(output))).get()});
    }
    StringStore strings;
    if (total > 0) {
      const KernelChoice& choice = plan_.assignment(node).choice;
      const auto prepared =
          std::make_shared<PreparedKernel>(node, choice, std::span<const void*>(), settings_);
      const BoundKernel kernel(node, choice, prepared, {}, settings_);
      const Block scratch = allocate_host(kernel.scratch_size());
      kernel.run(node, {.inputs = inputs.data(),
                        .outputs = outputs.data(),
                        .scratch = {scratch.get()},
                        .strings = &strings});
    }
    for (const Value output : node.outputs()) {
      const Block& block = blocks[output.index()];
      hold(output, output.dtype() == DType::string ? with_own_strings(block, output) : block);
    }
    restorers_.note(node, operands, blocks[0]);
    for (const Value input : node.inputs) {
      if (input) release(input);
    }
  }

  Block on_device(Value value) {
    if (const auto& input = state(value).entry->guaranteed) {
      const DeviceMemory memory = device_memory(input->tensor);
      if (memory.device == plan_.device) return memory.block;
    }
    Entry& uploaded = entry(cat("upload ", state(value).entry->id));
    Block block = uploaded.block.lock();
    if (block.use_count() != 0) return block;
    const Block source = on_host(value);
    block = plan_.device->allocate(static_size(value));
    plan_.device->run_and_wait([&](Queue& queue) {
      queue.copy(TENON_COPY_TO_DEVICE, source.get(), {block.get()}, static_size(value));
    });
    uploaded.block = block;
    restorers_.offer(value, [device = plan_.device, block, size = static_size(value)](void* to) {
      device->run_and_wait(
          [&](Queue& queue) { queue.copy(TENON_COPY_TO_HOST, to, {block.get()}, size); });
    });
    return block;
  }

  // Steps are numbered as in `explain`.
  void dump(const Step& step, const PreparedKernel& kernel) const {
    const std::string name = cat("step_", &step - plan_.steps.data() + 1, ".");
    if (const auto& loop = plan_.assignment(*step.node).choice.loop)
      plan_.debugger.dump(name + "loops.txt", loop->to_text());
    const TenonPrepared& abi = kernel.abi();
    if (abi.code != nullptr && abi.code_format != nullptr)
      plan_.debugger.dump(name + abi.code_format, {abi.code, abi.code_size});
  }

  // All that the ABI lets a prepared state depend on.
  std::string kernel_recipe(const Node& node, const KernelChoice& choice) {
    std::string recipe = cat("prepare ", choice.device->name(), " ",
                             reinterpret_cast<uintptr_t>(choice.kernel), " ");
    if (choice.loop) return recipe + choice.loop->key();
    if (choice.partition) recipe += choice.partition->key;
    for (const auto& [name, value] : node.attrs) {
      if (!std::holds_alternative<Shape>(value)) recipe += identity_key(value) + " ";
    }
    for (const Value input : node.inputs) {
      if (!input) {
        recipe += "_ ";
      } else {
        recipe += (input.is_constant() ? operand_key(input)
                                       : cat(name(input.dtype()), "/", input.rank())) +
                  " ";
      }
    }
    for (const TensorType& type : node.types)
      recipe += cat(name(type.dtype), "/", type.shape.size(), " ");
    return recipe;
  }

  std::shared_ptr<const PreparedKernel> prepare(const Node& node) {
    const KernelChoice& choice = plan_.assignment(node).choice;
    Entry& shared = entry(kernel_recipe(node, choice));
    std::shared_ptr<const PreparedKernel> kernel = shared.prepared.lock();
    if (kernel) return kernel;
    std::vector<const void*> constants(node.inputs.size());
    if (!choice.loop && choice.kernel->abi.prepare != nullptr) {
      for (size_t i = 0; i < constants.size(); ++i) {
        if (is_constant_input(node, i)) constants[i] = on_host(node.inputs[i]).get();
      }
    }
    TenonSettings settings = settings_;
    settings.precision = permitted_precision(plan_, node);
    kernel = prepare_within_budget(node, choice, constants, settings);
    shared.prepared = kernel;
    for (size_t i = 0; i < constants.size(); ++i) {
      if (constants[i] != nullptr && can_restore(kernel->abi(), i))
        restorers_.offer(node.inputs[i], restorer_of(kernel, i));
    }
    return kernel;
  }

  const Plan& plan_;
  std::span<const Tensor> inputs_;
  ConstantCache& cache_;
  const TenonSettings& settings_;
  std::vector<Constant> constants_;  // by value id
  std::shared_ptr<BlockPool> pool_ = std::make_shared<BlockPool>();
  WeightRestorers restorers_;
  Prologue result_;
};

}  // namespace

bool GuaranteedTensor::is_abandoned() const {
  const std::shared_ptr<TensorStorage>& storage = TensorParts::storage(tensor);
  return storage->id != storage_id || (storage.use_count() == 1 && !(storage->may_be_lent_again &&
                                                                     storage->may_be_lent_again()));
}

std::shared_ptr<Entry> ConstantCache::entry(const std::string& recipe) {
  std::weak_ptr<Entry>& slot = entries_[recipe];
  std::shared_ptr<Entry> found = slot.lock();
  if (!found) slot = found = std::make_shared<Entry>(Entry{++last_id_});
  return found;
}

void ConstantCache::forget_unused() {
  std::erase_if(entries_, [](const auto& item) { return item.second.expired(); });
}

std::vector<int> guaranteed_inputs(const Graph& graph) {
  std::vector<int> positions;
  for (const Node* node : live_nodes(graph)) {
    if (is_guarantee(*node)) positions.push_back(input_position(*node));
  }
  return positions;
}

void verify_guarantees(const Prologue& prologue) {
  for (const auto& [node, input] : prologue.guarantees) {
    if (fingerprint_of(input->tensor) == input->fingerprint) continue;
    fail(StatusCode::kFailedPrecondition, describe(*node), ": the input '",
         node->inputs[0].node().attr<std::string>("name"),
         "' is guaranteed to be constant, and was changed in place; pass a new tensor instead");
  }
}

Prologue run_prologue(const Plan& plan, std::span<const Tensor> inputs, ConstantCache& cache,
                      const TenonSettings& settings) {
  const BudgetScope kept(BudgetScope::kUntilFreed);
  const std::lock_guard lock(cache.mutex());
  cache.forget_unused();
  return PrologueRun(plan, inputs, cache, settings).run();
}

}  // namespace tenon
