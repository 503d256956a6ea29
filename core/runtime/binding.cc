#include "core/runtime/binding.h"

#include <algorithm>

#include "core/elements.h"
#include "core/error.h"
#include "core/growth.h"
#include "core/ops/op_def.h"
#include "core/runtime/memory_planner.h"
#include "core/tensor_parts.h"

namespace tenon {
namespace {

SymbolValues values_in(const Dim& dim, const SymbolValues& symbols) {
  std::set<std::string> names;
  dim.collect_symbols(names);
  SymbolValues values;
  for (const std::string& name : names) values[name] = symbols.at(name);
  return values;
}

// Assumptions mostly fail because a dimension is 0 or 1. Fixing only those keeps the rest general.
Miss miss_on(const Dim& dim, const SymbolValues& symbols) {
  const SymbolValues all = values_in(dim, symbols);
  SymbolValues special = all;
  std::erase_if(special, [](const auto& symbol) { return symbol.second > 1; });
  return {special.empty() ? all : special};
}

std::optional<Miss> check_guards(const std::vector<Guard>& guards, const SymbolValues& symbols) {
  Miss wanted;
  for (const Guard& guard : guards) {
    if (guard.kind == Guard::kFixed) {
      wanted.symbols.merge(values_in(guard.dim, symbols));
    } else if (!guard.holds(symbols)) {
      if (guard.chosen) {
        const Dim chosen = guard.dim + *guard.chosen;
        const StatusOr<int64_t> value = catching([&] { return chosen.evaluate(symbols); });
        if (value.ok()) return Miss{.choices = {{chosen.to_string(), *value}}};
      }
      Miss miss = miss_on(guard.dim, symbols);
      miss.symbols.merge(degenerate_symbols(guards, symbols));
      return miss;
    }
  }
  return wanted.symbols.empty() ? std::nullopt : std::optional(wanted);
}

class Binder {
 public:
  Binder(const Plan& plan, const Prologue& prologue, const Segment& segment,
         const Settings& settings, const Loans& loans, const BoundSegment* earlier,
         BoundSegment& bound)
      : plan_(plan),
        prologue_(prologue),
        segment_(segment),
        settings_(settings),
        loans_(loans),
        earlier_(earlier),
        changes_(earlier != nullptr ? bound.step_symbols->changes(earlier->symbols, bound.symbols)
                                    : 0),
        bound_(bound),
        planners_{MemoryPlanner(kHostAlignment), MemoryPlanner(plan.device->alignment())} {}

  std::optional<Miss> run() {
    bound_.steps.reserve(segment_.end_step - segment_.first_step);
    bound_.buffers.resize(segment_.end_buffer - segment_.first_buffer);
    for (int index = segment_.first_step; index < segment_.end_step; ++index) {
      if (is_unchanged(index)) {
        keep_step(index);
      } else if (std::optional<Miss> miss = add_step(index)) {
        return miss;
      }
      place_buffers(index);
    }
    for (const Memory memory : {kHostMemory, kDeviceMemory})
      bound_.arena_sizes[memory] = planners_[memory].arena_size();
    if (plan_.device->can_record()) find_spans();
    return std::nullopt;
  }

 private:
  BoundBuffer& slot(int buffer) { return bound_.buffers[buffer - segment_.first_buffer]; }

  bool is_unchanged(int index) const {
    return earlier_ != nullptr && plan_.steps[index].kind == Step::kKernel &&
           (bound_.step_symbols->of_step(index - segment_.first_step) & changes_) == 0;
  }

  void keep_step(int index) {
    for (const int buffer : plan_.steps[index].outputs)
      slot(buffer).size = earlier_->buffers[buffer - segment_.first_buffer].size;
    bound_.steps.push_back({.kernel = earlier_->steps[index - segment_.first_step].kernel});
  }

  std::optional<Miss> add_step(int index) {
    const Step& step = plan_.steps[index];
    with_context([&] { return describe(*step.node); },
                 [&] {
                   for (const int buffer : step.outputs)
                     slot(buffer).size = size_of(plan_.buffers[buffer].value);
                 });
    const bool writes =
        std::ranges::any_of(step.outputs, [&](int buffer) { return slot(buffer).size > 0; });
    if (step.kind == Step::kKernel && writes && prologue_.first_alike[index] == index) {
      if (std::optional<Miss> miss = unexpected_empty_input(*step.node)) return miss;
    }
    const bool has_work = step.kind == Step::kCall || step.kind == Step::kAppend ||
                          (writes && !loans_.skips(plan_, index));
    bound_.steps.push_back(has_work ? bind_step(index) : BoundStep());
    return std::nullopt;
  }

  size_t size_of(Value value) {
    dims_.clear();
    for (const Dim& dim : value.shape()) dims_.push_back(dim.evaluate(bound_.symbols));
    return byte_size(value.dtype(), dims_);
  }

  std::shared_ptr<const TensorLayout> dense_layout(Value value) const {
    return make_layout(value.dtype(), evaluate(value.shape(), bound_.symbols));
  }

  // Once the dimension is a constant 0, placement finds a kernel that can cope.
  std::optional<Miss> unexpected_empty_input(const Node& node) const {
    const KernelChoice& choice = plan_.assignment(node).choice;
    if ((choice.kernel->abi.flags & TENON_KERNEL_EMPTY_INPUTS) != 0) return std::nullopt;
    if (!choice.partition) return empty_input(node);
    for (const Partition::Member& member : choice.partition->members) {
      if (std::optional<Miss> miss = empty_input(*member.node)) return miss;
    }
    return std::nullopt;
  }

  std::optional<Miss> empty_input(const Node& node) const {
    for (const Value input : node.inputs) {
      if (!input) continue;
      for (const Dim& dim : input.shape()) {
        if (!dim.is_constant() && dim.evaluate(bound_.symbols) == 0)
          return miss_on(dim, bound_.symbols);
      }
    }
    return std::nullopt;
  }

  BoundStep bind_step(int index) {
    const Step& step = plan_.steps[index];
    const Node& node = *step.node;
    BoundStep bound;
    if (const int first = prologue_.first_alike[index]; first != index) {
      bound.kernel = bound_.steps[first - segment_.first_step].kernel;
      return bound;
    }
    if (step.kind == Step::kKernel) {
      bound.kernel = std::make_shared<BoundKernel>(node, plan_.assignment(node).choice,
                                                   prologue_.kernels[index], bound_.symbols,
                                                   settings_.for_step(plan_, node));
      return bound;
    }
    if (step.kind == Step::kCall) {
      for (const Value input : node.inputs) bound.layouts.push_back(dense_layout(input));
      return bound;
    }
    if (step.kind == Step::kAppend)
      return bind_append(plan_.appends[plan_.buffers[step.outputs[0]].index]);
    bound.copy_size = slot(step.outputs[0]).size;
    if (step.kind == Step::kCopy && plan_.buffers[step.inputs[0]].kind == Buffer::kGrown)
      bound.layouts = {dense_layout(node.output())};
    if (step.kind == Step::kWriteSizes) {
      const Ints values = evaluate(node.attr<Shape>("values"), bound_.symbols);
      bound.sizes = unwrap(Tensor::allocate(node.types[0].dtype, {std::ssize(values)}));
      for (int64_t i = 0; i < std::ssize(values); ++i) set_element(bound.sizes, i, values[i]);
    }
    return bound;
  }

  BoundStep bind_append(const Append& append) const {
    const Value result = append.node->output();
    Ints shape = evaluate(result.shape(), bound_.symbols);
    Ints strides = strides_with_room(shape, append.axis);
    BoundStep bound{.layouts = {make_layout(result.dtype(), std::move(shape), std::move(strides))}};
    bound.ends.reserve(append.node->inputs.size());
    int64_t end = 0;
    for (const Value input : append.node->inputs)
      bound.ends.push_back(end += input.dim(append.axis).evaluate(bound_.symbols));
    return bound;
  }

  bool is_in_arena(int buffer) const {
    return plan_.buffers[buffer].kind == Buffer::kArena && !loans_.replaces(plan_, buffer);
  }

  bool can_be_recorded(const Step& step) const {
    const auto is_fixed = [&](int buffer) {
      return buffer == kNoBuffer || plan_.buffers[buffer].kind == Buffer::kConstant ||
             is_in_arena(buffer);
    };
    return step.kind == Step::kKernel &&
           plan_.assignment(*step.node).choice.device == plan_.device &&
           std::ranges::all_of(step.inputs, is_fixed) &&
           std::ranges::all_of(step.outputs, is_fixed);
  }

  // Replaying a single kernel would save nothing.
  void find_spans() {
    for (int index = segment_.first_step; index < segment_.end_step; ++index) {
      Span span{.first_step = index};
      int kernels = 0;
      for (; index < segment_.end_step && can_be_recorded(plan_.steps[index]); ++index) {
        if (!bound_.steps[index - segment_.first_step].kernel) continue;
        ++kernels;
        span.may_fault |= plan_.assignment(*plan_.steps[index].node).choice.may_fault();
      }
      span.end_step = index;
      if (kernels > 1) bound_.spans.push_back(span);
    }
  }

  // Whether the buffer is in this segment's arena, and free after step `index`.
  bool dies_at(int buffer, int index) const {
    return buffer >= segment_.first_buffer && is_in_arena(buffer) &&
           plan_.buffers[buffer].last_step == index;
  }

  // The input whose memory the kernel's first output can take over, or kNoBuffer.
  int overwritable_input(int index) {
    const Step& step = plan_.steps[index];
    if (step.kind != Step::kKernel || !is_in_arena(step.outputs[0])) return kNoBuffer;
    const Node& node = *step.node;
    const KernelChoice& choice = plan_.assignment(node).choice;
    uint64_t candidates = choice.kernel->abi.overwritable_inputs;
    if (choice.loop) candidates &= choice.loop->overwritable_inputs();
    for (size_t i = 0; i < std::min<size_t>(step.inputs.size(), 64); ++i) {
      const int buffer = step.inputs[i];
      if ((candidates >> i & 1) == 0 || !dies_at(buffer, index) ||
          std::ranges::count(step.inputs, buffer) > 1)
        continue;
      // A loop program sees only memory, whatever shape the value had.
      if (choice.loop ? node.inputs[i].dtype() == node.types[0].dtype &&
                            slot(buffer).size == slot(step.outputs[0]).size
                      : node.inputs[i].type() == node.types[0]) {
        return buffer;
      }
    }
    return kNoBuffer;
  }

  void place_buffers(int index) {
    const Step& step = plan_.steps[index];
    const int overwritten = overwritable_input(index);
    for (const int buffer : step.outputs) {
      if (!is_in_arena(buffer)) continue;
      const bool in_place = buffer == step.outputs[0] && overwritten != kNoBuffer;
      slot(buffer).offset =
          in_place ? slot(overwritten).offset : planner(buffer).take(slot(buffer).size);
    }
    if (BoundStep& bound = bound_.steps.back(); bound.kernel) {
      bound.scratch_offset = planner(step.outputs[0]).take(bound.kernel->scratch_size());
      planner(step.outputs[0]).give_back(bound.scratch_offset, bound.kernel->scratch_size());
    }
    for (const std::vector<int>* buffers : {&step.inputs, &step.outputs}) {
      for (const int& buffer : *buffers) {
        if (buffer != overwritten && dies_at(buffer, index) &&
            std::find(buffers->data(), &buffer, buffer) == &buffer)
          planner(buffer).give_back(slot(buffer).offset, slot(buffer).size);
      }
    }
  }

  MemoryPlanner& planner(int buffer) { return planners_[plan_.buffers[buffer].memory]; }

  const Plan& plan_;
  const Prologue& prologue_;
  const Segment& segment_;
  const Settings& settings_;
  const Loans& loans_;
  const BoundSegment* earlier_;
  StepSymbols::Set changes_;  // since then
  BoundSegment& bound_;
  std::array<MemoryPlanner, kNumMemories> planners_;
  Ints dims_;  // spares `size_of` an allocation
};

}  // namespace

SymbolValues degenerate_symbols(const std::vector<Guard>& guards, const SymbolValues& symbols) {
  SymbolValues found;
  for (const Guard& guard : guards) {
    if (guard.kind == Guard::kFixed) continue;
    std::set<std::string> names;
    guard.dim.collect_symbols(names);
    const auto is_known = [&](const std::string& name) { return symbols.contains(name); };
    if (std::ranges::all_of(names, is_known) && !guard.holds(symbols))
      found.merge(values_in(guard.dim, symbols));
  }
  std::erase_if(found, [](const auto& symbol) { return symbol.second > 1; });
  return found;
}

std::variant<std::shared_ptr<const BoundSegment>, Miss> bind_segment(
    const Plan& plan, const Prologue& prologue, const Segment& segment, SymbolValues symbols,
    const Settings& settings, const Loans& loans, const BoundSegment* earlier) {
  if (std::optional<Miss> miss = check_guards(segment.guards, symbols)) return *miss;
  auto bound = std::make_shared<BoundSegment>();
  bound->segment = &segment;
  bound->settings = settings;
  bound->symbols = std::move(symbols);
  if (earlier != nullptr) {
    bound->step_symbols = earlier->step_symbols ? earlier->step_symbols
                                                : std::make_shared<StepSymbols>(plan, segment);
  }
  if (std::optional<Miss> miss =
          Binder(plan, prologue, segment, settings, loans, earlier, *bound).run())
    return *miss;
  if (&segment == &plan.segments.back()) {
    auto& layouts = bound->output_layouts;
    const TensorType* last = nullptr;  // the outputs of a decoder's layers are alike
    for (const Value output : plan.graph->outputs()) {
      layouts.push_back(
          last != nullptr && *last == output.type()
              ? layouts.back()
              : make_layout(output.dtype(), evaluate(output.shape(), bound->symbols)));
      last = &output.type();
    }
  }
  return bound;
}

}  // namespace tenon
